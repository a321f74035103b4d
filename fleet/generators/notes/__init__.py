"""Generating notes on listings from phrasings, which are data. See docs/notes.md."""

from fleet.generators.notes.phrasings import Phrasing, Split, load_phrasings, read_phrasings

__all__ = ["Phrasing", "Split", "load_phrasings", "read_phrasings"]
