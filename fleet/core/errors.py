"""Errors that are reported to the user as one line."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_LISTED_NAMES = 20


class FleetError(Exception):
    """An error that the user can correct. The command line prints its message without a traceback."""


class RunAbortedError(FleetError):
    """A failure that stops the whole run instead of one driver. The run can be resumed."""


def suggest_names(name: str, known_names: Iterable[str]) -> str:
    """Return a hint for an unknown `name`: the closest of `known_names`, or else the first 20 of them."""
    names = sorted(known_names)
    if matches := get_close_matches(name, names, n=3):
        return f"did you mean {' or '.join(matches)}?"
    return f"choose from {', '.join(names[:_MAX_LISTED_NAMES])}{', ...' * (len(names) > _MAX_LISTED_NAMES)}"
