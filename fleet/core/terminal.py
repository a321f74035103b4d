"""Prints text from users' files, whose control characters a terminal would otherwise execute."""

import re
from typing import TextIO

# C0 and C1 controls except tab and newline, and the controls that reorder bidirectional text.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Replace each control character with its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def print_escaped(text: str, file: TextIO | None = None) -> None:
    """Print `text`, with its control characters escaped, to `file` or to standard output."""
    print(escape_control_characters(text), file=file)
