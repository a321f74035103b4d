"""One module for each command of `fleet`.

A module's docstring is its help text, and its `main(arguments)` returns the exit code. `main` imports the
simulator only after it has parsed the options, because those imports would make `--help` slow.
"""
