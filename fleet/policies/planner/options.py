"""The searches and actions that the planner proposes, to itself and to agents that choose among them."""

import struct
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fleet.core.jit import Record

MAX_OPTIONS = 6
RECORDED_OPTIONS = 3
TAKE, WAIT, REPOSITION, ERRAND = range(4)
OPTION_KINDS = ("take", "wait", "reposition", "errand")


class SearchPlan(NamedTuple):
    """A search for the `k` listings nearest to (`lat`, `lng`)."""

    lat: float
    lng: float
    k: int
    gain_yuan: float
    """The expected improvement of the decision, less the value of the search's time."""


SEARCH_PLAN = np.dtype([("lat", "f8"), ("lng", "f8"), ("gain_yuan", "f8"), ("share", "f8")])
"""A `SearchPlan` as kernels see it, with the share of the nearby listings' value that it would reveal."""


class Option(NamedTuple):
    """An action that the driver can take, where value = net - fine - time + place + duty.

    The value is relative to what a driver at this position and minute can expect before it searches.
    """

    kind: str
    """One of OPTION_KINDS."""
    row: int
    """A take's listing row, and otherwise -1."""
    starts: int
    """The start minute. For a take that starts later, the driver waits and then decides again."""
    ends: int
    spare_minutes: int
    """The delay after which a take's claim would still succeed."""
    source_index: int
    """A take's index in the cargo memory, or an errand's index in the forecast."""
    lat: float
    lng: float
    """With `lat`, the position at which the option ends, or an errand's first stop."""
    value_yuan: float
    net_yuan: float
    """The fare less the running cost, and less the expected losses from the listing's note."""
    fine_yuan: float
    time_yuan: float
    """The value of the time that the option takes, given the rests and errands ahead."""
    place_yuan: float
    """The value of the end position less that of the current position."""
    duty_yuan: float
    """A bonus for progress on a quota, or a negative amount for using up an allowance."""
    gain_yuan: float = 0.0
    """net - fine + place, without follow-on orders or the fine for a rest that it leaves no time for."""
    listing: Record = None
    """A take's LISTING record."""


_FIELD_TYPES = {str: "i4", int: "i4", float: "f8"}
OPTION = np.dtype([(name, _FIELD_TYPES[Option.__annotations__[name]]) for name in Option._fields[:-1]])
"""An `Option` without its listing, as kernels see it. `kind` is an index into OPTION_KINDS."""

_FLOAT_COLUMNS = ("lat", "lng", "value_yuan", "net_yuan", "fine_yuan", "time_yuan", "place_yuan", "duty_yuan")
_COLUMNS = {"kind": "S10", "row": "i4", "starts": "i4", "ends": "i4"} | dict.fromkeys(_FLOAT_COLUMNS, "f4")
DECISION_ROW = np.dtype([("rank", "i4"), *_COLUMNS.items()])
"""The stored schema of the `decisions` table."""
# `struct` converts between bytes and tuples several times as fast as NumPy does.
_DECISION_STRUCT = struct.Struct(f"=i10s3i{len(_FLOAT_COLUMNS)}f")
_OPTION_STRUCT = struct.Struct("=" + "".join(OPTION[name].char for name in OPTION.names or ()))
_SOURCE = Option._fields.index("source_index")
_get_numbers = attrgetter(*list(_COLUMNS)[1:])


def to_options(records: memoryview, listings: np.ndarray) -> list[Option]:
    """Convert the bytes of OPTION `records`. `listings` are those of the cargo memory."""
    return [
        Option._make((OPTION_KINDS[row[0]], *row[1:], listings[row[_SOURCE]] if row[0] == TAKE else None))
        for row in _OPTION_STRUCT.iter_unpack(records)
    ]


def to_rows(options: Sequence[Option]) -> np.ndarray:
    """Return the first RECORDED_OPTIONS of `options` as rows of the `decisions` table."""
    rows = [
        _DECISION_STRUCT.pack(rank, option.kind.encode(), *_get_numbers(option))
        for rank, option in enumerate(options[:RECORDED_OPTIONS])
    ]
    return np.frombuffer(b"".join(rows), DECISION_ROW)
