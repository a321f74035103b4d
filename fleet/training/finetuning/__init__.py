"""Fine-tunes a language model for the team's jobs. `student` and `student_server` need the `train` extra."""
