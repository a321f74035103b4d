"""Reading a listing's times, and deriving those that a load-board export or a trip record lacks.

Times are float seconds since 1970 on the local clock, with NaN for an empty cell.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.columns import TIMESTAMP_TYPE
from fleet.io.datetimes import DAY_SECONDS
from fleet.io.field_table import FieldTable
from fleet.io.headings import (
    CLOCK_PATTERN,
    CLOCK_SUFFIX,
    DATE_PATTERN,
    has_cells,
    has_clock_cells,
    sample_texts,
)
from fleet.io.load_windows import split_windows
from fleet.io.options import CargoOptions
from fleet.io.texts import normalize_texts

_MAX_ON_DEMAND_KM = 25
_ON_DEMAND_WINDOW_MINUTES = 10
_FREIGHT_NOTICE_MINUTES, _FREIGHT_WINDOW_MINUTES = 1440, 120
_LAST_MINUTE_SECONDS = DAY_SECONDS - 60
_CLOCK_RANGE = rf"^(?P<date>.*\s|)(?P<start>{CLOCK_PATTERN})\s*(?:[-~–—至到]|to)\s*(?P<end>{CLOCK_PATTERN})$"
_DATE_RANGE = rf"(?:{DATE_PATTERN}).*(?:{DATE_PATTERN})"


class ListingTimes(NamedTuple):
    created: np.ndarray
    removed: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    deadline: np.ndarray
    trip_minutes: np.ndarray
    """The duration of a completed trip."""


def read_listing_times(fields: FieldTable, options: CargoOptions, straight_km: np.ndarray) -> ListingTimes:
    """Return the times of a file that has a posting time or a pickup time. docs/inputs.md has the rules."""
    table, columns = fields.table, fields.columns
    start_field = "opens" if columns.keys() & {"opens", "opens" + CLOCK_SUFFIX} else "window"
    created, _ = _read_period(fields, "created")
    opens, window_closes = _read_period(fields, start_field, created)
    dates = np.where(np.isnan(opens), created, opens)
    table.reject_rows(np.isnan(dates), _get_column(fields, start_field, "created"), "is missing")
    closes, removed, ended, deadline = (
        _read_end(fields, field, dates) for field in ("closes", "removed", "ended", "deadline")
    )
    closes = np.fmax(closes, _extend_dates(window_closes))
    if _has_only_dates(opens) or _has_only_dates(ended - _LAST_MINUTE_SECONDS):
        deadline, ended = np.where(np.isnan(deadline), ended, deadline), fields.create_empty_values()
    for field, seconds in (("closes", closes), ("ended", ended), ("deadline", deadline)):
        table.reject_rows(
            seconds < opens, _get_column(fields, field, start_field), "is before the pickup time"
        )
    trip_minutes = (ended - opens) / 60

    is_on_demand = np.median(straight_km) < _MAX_ON_DEMAND_KM and not _has_only_dates(dates)
    is_on_demand &= not columns.keys() & {"closes", "weight", "equipment"} and np.isnan(closes).all()
    notice, window = options.notice_minutes, options.window_minutes
    notice = (0 if is_on_demand else _FREIGHT_NOTICE_MINUTES) if notice is None else notice
    if window is None and _has_only_dates(opens):
        window, rule = _LAST_MINUTE_SECONDS // 60, "the end of the pickup date"
    else:
        window = window or (_ON_DEMAND_WINDOW_MINUTES if is_on_demand else _FREIGHT_WINDOW_MINUTES)
        rule = f"{window:,} minutes after the pickup time"
    notice_rule = f"{notice:,} minutes before the pickup time" if notice else "the pickup time"
    is_request = np.isnan(created) & np.isnan(closes) & (notice == 0)
    created = fields.fill_values("created", created, opens - notice * 60, notice_rule)
    opens = np.where(is_request, np.nan, opens)
    closes = fields.fill_values("closes", closes, opens + window * 60, rule)
    opens = np.where(np.isnan(opens) & ~np.isnan(closes), created, opens)
    table.reject_rows(
        closes < created, _get_column(fields, "created", start_field), "is after the load window"
    )
    removed = fields.fill_values("removed", removed, closes, "when the load window closes")
    lifetime = window if is_on_demand or options.window_minutes or not notice else _FREIGHT_NOTICE_MINUTES
    lifetime_rule = f"{lifetime:,} minutes after the listing is created"
    removed = fields.fill_values("removed", removed, created + lifetime * 60, lifetime_rule)
    table.reject_rows(removed < created, _get_column(fields, "removed"), "is before the listing is created")
    return ListingTimes(created, removed, opens, closes, deadline, trip_minutes)


def read_deadlines(fields: FieldTable) -> np.ndarray:
    return _read_end(fields, "deadline", fields.create_empty_values())


def to_timestamps(seconds: np.ndarray) -> pa.Array:
    return pa.array(np.nan_to_num(seconds).astype(np.int64), TIMESTAMP_TYPE, mask=np.isnan(seconds))


def _get_column(fields: FieldTable, *names: str) -> str:
    """Return the column of the first of the fields `names` that the file has, or else ""."""
    keys = (name + suffix for name in names for suffix in ("", CLOCK_SUFFIX))
    return next((fields.columns[key] for key in keys if key in fields.columns), "")


def _has_only_dates(seconds: np.ndarray) -> bool:
    seconds = seconds[~np.isnan(seconds)]
    return len(seconds) > 0 and not (seconds % DAY_SECONDS).any()


def _extend_dates(seconds: np.ndarray) -> np.ndarray:
    """Move the times to 23:59 if none has a time of day."""
    return seconds + _LAST_MINUTE_SECONDS * _has_only_dates(seconds)


def _read_end(fields: FieldTable, field: str, earlier: np.ndarray) -> np.ndarray:
    """Return the end of a field's period. A date without a time ends at 23:59."""
    starts, ends = _read_period(fields, field, earlier)
    return _extend_dates(np.where(np.isnan(ends), starts, ends))


def _read_period(
    fields: FieldTable, field: str, earlier: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a field's times, and their ends where a cell is a range. It may have a separate time of day.

    A time of day without a date is its first occurrence from the time in `earlier`.
    """
    starts, ends = fields.create_empty_values(), fields.create_empty_values()
    column, clock_column = fields.columns.get(field), fields.columns.get(field + CLOCK_SUFFIX)
    if column and has_clock_cells(fields.table, column):
        column, clock_column = None, column
    if column:
        starts, ends = _read_column(fields, column, "")
    if clock_column and (not column or _has_only_dates(starts)):
        if not column and (earlier is None or np.isnan(earlier).all()):
            option = fields.format_option("columns")
            message = f"{clock_column} has no dates; set '{option}={{{field}:COLUMN,{field}_clock:COLUMN}}'"
            raise fields.table.input_file.build_error(message)
        base = starts if column or earlier is None else earlier
        clock_starts, clock_ends = _read_column(fields, clock_column, "1970-01-01 ")
        if column:  # A date whose time of day is empty stands for the whole day.
            clock_ends = np.where(np.isnan(clock_starts), _LAST_MINUTE_SECONDS, clock_ends)
            clock_starts = np.nan_to_num(clock_starts)
        starts = base + (clock_starts - base) % DAY_SECONDS
        ends = starts + (clock_ends - clock_starts) % DAY_SECONDS
    return starts, ends


def _read_column(fields: FieldTable, column: str, date_prefix: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's start and end, with `date_prefix` before its text. An instant has no end."""

    def convert_cells(cells: pa.Array, prefix: str = "") -> np.ndarray:
        if prefix:
            cells = pc.binary_join_element_wise(prefix, cells, "")
        return np.asarray(table.add_columns({column: cells}).read_datetimes(column).cast(pa.int64()), float)

    table = fields.table
    cells = table.table[column].combine_chunks()
    if pa.types.is_nested(cells.type) or has_cells(table, column, _DATE_RANGE):
        starts, ends = split_windows(table, column)
        return convert_cells(starts), convert_cells(ends)
    if date_prefix or _has_clock_ranges(fields, column):
        cells = normalize_texts(cells.cast(pa.string()))
        if date_prefix:
            cells = pc.replace_substring_regex(cells, r"(^|[-\s])(\d\d?)(\d\d)\b", r"\1\2:\3")
        dates, starts, ends = pc.extract_regex(cells, _CLOCK_RANGE).flatten()
        start_seconds = convert_cells(
            pc.coalesce(pc.binary_join_element_wise(dates, starts, ""), cells), date_prefix
        )
        return start_seconds, start_seconds + (
            convert_cells(ends, "1970-01-01 ") - start_seconds
        ) % DAY_SECONDS
    return convert_cells(cells), fields.create_empty_values()


def _has_clock_ranges(fields: FieldTable, column: str) -> bool:
    """Return whether cells are like `2026-06-01 08:00-12:00`, and what follows the dash is no UTC offset."""
    texts = sample_texts(fields.table, column)
    _, starts, ends = (
        part.drop_null().to_pylist() for part in pc.extract_regex(texts, _CLOCK_RANGE).flatten()
    )
    is_offset = pc.match_substring_regex(texts, r":\d\d-(0\d|1[01]):[03]0$").true_count == len(ends)
    is_ascending = all(
        start.zfill(len(end)) < end and len(start) <= 5 for start, end in zip(starts, ends, strict=True)
    )
    return bool(ends) and (is_ascending or not is_offset)
