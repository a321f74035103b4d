# Fixed steps in code, and one model call that decides.
name: workflow
