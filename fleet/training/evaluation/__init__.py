"""`fleet eval`: a fixed, seeded and versioned benchmark of a model. See docs/evaluation.md."""
