"""Semantic search over the user's documents, which are grouped by industry."""
