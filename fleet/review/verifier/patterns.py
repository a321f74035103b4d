"""Matches text against the regular expressions in patterns.toml."""

import re
import tomllib
from pathlib import Path

PATTERNS = tomllib.loads(Path(__file__).with_name("patterns.toml").read_text("utf-8"))


def search_text(pattern: str, text: str) -> re.Match[str] | None:
    """Return the first case-insensitive match of `pattern` in `text`."""
    return re.search(pattern, text, re.IGNORECASE)


def classify_text(text: str, table_name: str) -> str | None:
    """Return the first key of a table in patterns.toml whose pattern `text` matches."""
    return next((key for key, pattern in PATTERNS[table_name].items() if search_text(pattern, text)), None)


def get_check_pattern(check_name: str) -> str:
    """Return the pattern of a check's heading. A check that has none is matched by its name."""
    return PATTERNS["checks"].get(check_name, check_name.replace("_", " "))
