"""Reading the periods of a listing in fleet's own format: its lifetime and its load window."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.columns import TIMESTAMP_TYPE, InputTable
from fleet.io.datetimes import DAY_SECONDS
from fleet.io.texts import normalize_texts
from fleet.io.vocabulary import get_field_aliases

_ALIASES = get_field_aliases("cargo")
_WINDOW_PATTERN = (
    r"""^[\[(\s"']*(?P<opens>[^"']+?)["']?"""
    r"""\s*(?:[,;|~至到–—]|\s-\s|\sto\s|["']\s+["'])\s*"""
    r"""["']?(?P<closes>\d[^"']*?)[\])\s"']*$"""
)


def read_lifetimes(table: InputTable, columns: dict[str, str]) -> tuple[pa.Array, pa.Array]:
    """Return when each listing is created and removed."""
    created, removed = (table.read_datetimes(columns[end], required=True) for end in ("created", "removed"))
    table.reject_rows(pc.less(removed, created), columns["removed"], f"is before {columns['created']}")
    _reject_date_only_periods(table, columns["removed"], created, removed)
    return created, removed


def read_load_windows(table: InputTable, columns: dict[str, str]) -> tuple[pa.Array, pa.Array]:
    """Return when each load window opens and closes, from two columns or one. Null means no window."""
    if "opens" in columns or "closes" in columns:
        opens_column, closes_column = (table.require_column(*_ALIASES[end]) for end in ("opens", "closes"))
    elif window_column := columns.get("window"):
        opens_column, closes_column = f"{window_column}'s start", f"{window_column}'s end"
        starts, ends = split_windows(table, window_column)
        table = table.add_columns({opens_column: starts, closes_column: ends})
    else:
        return pa.nulls(len(table), TIMESTAMP_TYPE), pa.nulls(len(table), TIMESTAMP_TYPE)
    opens, closes = table.read_datetimes(opens_column), table.read_datetimes(closes_column)
    has_opens, has_closes = np.asarray(opens.is_valid()), np.asarray(closes.is_valid())
    table.reject_rows(has_closes & ~has_opens, opens_column, f"is missing, though {closes_column} is given")
    table.reject_rows(has_opens & ~has_closes, closes_column, f"is missing, though {opens_column} is given")
    _reject_date_only_periods(table, closes_column, opens, closes)
    return opens, closes


def _reject_date_only_periods(table: InputTable, end_column: str, starts: pa.Array, ends: pa.Array) -> None:
    """If no cell has a time of day, reject a period that starts and ends on the same date.

    Such a period may mean the full day, but would be read as having no duration.
    """
    seconds = (timestamps.cast(pa.int64()).fill_null(0).to_numpy() for timestamps in (starts, ends))
    if not any((values % DAY_SECONDS).any() for values in seconds):
        is_same_date = pc.equal(starts, ends).fill_null(False)
        table.reject_rows(is_same_date, end_column, "needs a time of day, such as 23:59")


def split_windows(table: InputTable, column: str) -> list[pa.Array]:
    """Return the starts and the ends in a column of two-item lists, or of texts such as `start ~ end`."""
    message = "should be two times, a start and an end"
    cells = table.table[column].combine_chunks()
    if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        table.reject_rows((lengths != 0) & (lengths != 2), column, message)
        times, start_indexes = cells.flatten(), np.cumsum(lengths) - 2
        return [times.take(pa.array(start_indexes + offset, mask=lengths == 0)) for offset in (0, 1)]
    texts = normalize_texts(pc.replace_substring_regex(table.read_texts(column), r"^\[[\snul,\"]*\]$", ""))
    windows = pc.extract_regex(texts, _WINDOW_PATTERN)
    table.reject_rows(pc.and_(windows.is_null(), texts.is_valid()), column, message)
    return [pc.utf8_upper(times) for times in windows.flatten()]
