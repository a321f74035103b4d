"""Writes the findings as Markdown, HTML and review.json."""
