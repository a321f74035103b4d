"""Recognises a list of values or a sweep function in an option's text."""

import os
import re

HYDRA_PREFIXES = ("hydra.", "hydra/")
SWEEP_FUNCTION = re.compile(r"(choice|range|interval|glob|tag|int|float|sort|shuffle)\(.*\)")
"""Matches a call of one of the functions of Hydra's override grammar."""


def split_sweep_values(text: str) -> list[str]:
    """Split `text` at the commas outside brackets and quotes. Hydra's own parser rejects many file names."""
    values, bracket_depth, open_quote = [""], 0, ""
    for character in text:
        if character == "," and not bracket_depth and not open_quote:
            values.append("")
            continue
        if character == open_quote or (not open_quote and not values[-1] and character in "'\""):
            open_quote = "" if open_quote else character
        elif not open_quote:
            bracket_depth += (character in "[{(") - (character in "]})")
        values[-1] += character
    return values


def _is_existing_path(key: str, text: str) -> bool:
    return (key in ("run", "world.roads") or key.endswith(".path")) and os.path.lexists(text)


def is_swept(key: str, text: str) -> bool:
    """Return whether `key=text` has several values in a sweep. A path with a comma is one if it exists."""
    if key == "out" or key.startswith(HYDRA_PREFIXES) or _is_existing_path(key, text):
        return False
    return bool(SWEEP_FUNCTION.fullmatch(text) or len(split_sweep_values(text)) > 1)
