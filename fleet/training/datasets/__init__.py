"""`fleet dataset`: stored runs as training data for the `datasets` library. See docs/datasets.md."""
