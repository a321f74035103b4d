"""The options of a run, and the inputs that they name."""
