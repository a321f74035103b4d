"""One driver's mutable state during a run, and the log that remains after it."""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fleet.domain.records import STEP, STEP_EFFECT_NAMES, HaulEffect, Listing, Outcome, concatenate_records
from fleet.domain.regulation import RESTED, DutyState
from fleet.market.event_keys import build_event_key

MAX_STEPS_PER_MINUTE = 1000
"""A missed load window at the truck's own position takes no time, so a policy could repeat it forever."""
NO_LISTING = Listing._make([0] * len(Listing._fields))
NO_EFFECT = HaulEffect()


def _build_struct_format(dtype: np.dtype) -> str:
    return "".join(_build_struct_format(dtype[name]) for name in dtype.names) if dtype.names else dtype.char


_STEP_STRUCT = struct.Struct("=" + _build_struct_format(STEP))
"""Writes a STEP record faster than NumPy, which looks up each field by name."""
_STEP_EFFECT_COUNT = len(STEP_EFFECT_NAMES)


Note = tuple[int | np.ndarray, object]
"""A step index and a row or an array of rows, or else an array of rows with the step index of each."""


class TableRows(NamedTuple):
    """The rows that one driver added to one of the run's tables."""

    step_indexes: np.ndarray
    rows: np.ndarray | list[object]
    """A structured array, or a list of dataclasses or mappings."""

    @classmethod
    def from_notes(cls, notes: list[Note]) -> Self:
        """Combine the notes of one table, whose rows must be all arrays or all other objects."""
        step_indexes: list[int] = []
        arrays = [rows for _, rows in notes if isinstance(rows, np.ndarray)]
        for index, rows in notes:
            row_count = len(rows) if isinstance(rows, np.ndarray) else 1
            step_indexes += index.tolist() if isinstance(index, np.ndarray) else [index] * row_count
        combined_rows = concatenate_records(arrays) if arrays else [row for _, row in notes]
        return cls(np.array(step_indexes, np.int32), combined_rows)


@dataclass(repr=False)  # asyncio formats a finished task's result, and formatting arrays is slow
class DriverLog:
    """The result of one driver's run, before scoring."""

    driver_index: int
    steps: np.ndarray
    """STEP records."""
    tables: dict[str, TableRows] = field(default_factory=dict)
    counters: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    """The reason why the driver was terminated before the horizon."""


@dataclass(slots=True, eq=False)
class DriverState:
    """All that the engine knows about a running driver, as plain data. The policy keeps its own state."""

    driver_index: int
    lat: float
    lng: float
    minute: int = 0
    step_start_minute: int = 0
    duty: DutyState = RESTED
    step_buffer: np.ndarray = field(default_factory=lambda: np.zeros(64, STEP))
    step_count: int = 0
    """The number of records of `step_buffer` that are in use."""
    searches_this_step: int = 0
    calls_this_step: int = 0
    """Model calls and lookups."""
    requests_this_minute: int = 0
    steps_this_minute: int = 0
    question_count: int = 0
    order_count: int = 0
    margin_yuan: float = 0.0
    """Fares less running costs so far, for the progress display and the reservation income."""
    shift_start_minute: int = 0
    shift_start_margin_yuan: float = 0.0
    known_preference_indexes: tuple[int, ...] = ()
    """The preferences that have been visible, in the order in which they appeared."""
    notes: dict[str, list[Note]] = field(default_factory=dict)
    """By table name."""
    counters: dict[str, float] = field(default_factory=dict)
    random_streams: dict[str, np.random.Generator] = field(default_factory=dict)
    stored_step_count: int = 0
    """With `stored_note_counts`, the part of the log that earlier checkpoints hold."""
    stored_note_counts: dict[str, int] = field(default_factory=dict)

    @property
    def steps(self) -> np.ndarray:
        return self.step_buffer[: self.step_count]

    def allocate_event_key(self, seed: int, is_search: bool) -> int:
        """Return the event key of the driver's next market request."""
        self.requests_this_minute += 1
        return build_event_key(seed, self.driver_index, self.minute, self.requests_this_minute - 1, is_search)

    def advance_clock(self, minute: int) -> None:
        if minute > self.minute:
            self.minute, self.requests_this_minute, self.steps_this_minute = minute, 0, 0

    def append_step(
        self,
        outcome: Outcome,
        arrived: int,
        ended: int,
        to_lat: float,
        to_lng: float,
        deadhead_km: float = 0.0,
        haul_km: float = 0.0,
        listing: Listing = NO_LISTING,
        effect: HaulEffect = NO_EFFECT,
    ) -> None:
        """Log an action that starts now, and move the driver to its end. The arguments are STEP's fields."""
        self.steps_this_minute += 1
        if self.steps_this_minute > MAX_STEPS_PER_MINUTE:
            raise RuntimeError(f"more than {MAX_STEPS_PER_MINUTE} steps in one minute")
        if self.step_count == len(self.step_buffer):
            self.step_buffer = concatenate_records([self.step_buffer, self.step_buffer])
        route = self.lat, self.lng, to_lat, to_lng, deadhead_km, haul_km
        progress = outcome, self.step_start_minute, self.minute, arrived, ended, self.searches_this_step
        fields = route + progress + listing + effect[:_STEP_EFFECT_COUNT]
        offset = self.step_count * _STEP_STRUCT.size
        _STEP_STRUCT.pack_into(self.step_buffer, offset, *fields)  # type: ignore[arg-type]
        self.step_count += 1
        self.advance_clock(ended)
        self.step_start_minute, self.lat, self.lng, self.searches_this_step = ended, to_lat, to_lng, 0

    def finish_log(self, error: str | None) -> DriverLog:
        """Move the notes into the driver's log, and release the unused part of `step_buffer`."""
        tables = {name: TableRows.from_notes(notes) for name, notes in self.notes.items()}
        self.step_buffer, self.notes = concatenate_records([self.steps]), {}
        return DriverLog(self.driver_index, self.step_buffer, tables, self.counters, error)
