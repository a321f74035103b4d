"""Reads which units are treated, and in which periods."""

import numpy as np
import pyarrow as pa

from fleet.core.errors import FleetError
from fleet.review.data.panel_index import PanelIndex
from fleet.review.data.periods import VOCABULARY
from fleet.review.panel import NEVER
from fleet.review.request import Request


def read_treatment(index: PanelIndex, request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit's first treated period and its first later untreated period, as indexes or NEVER.

    Raises:
        FleetError: The treatment column is invalid, or it contradicts `start=`.
    """
    never = np.full(len(index.units), NEVER)
    if request.first_treated:
        return _read_first_treated(index, index.table.require_column(request.first_treated)), never
    if not request.treated:
        is_treated = index.get_unit_mask(request.treated_units, "treated_units")
        return np.where(is_treated, _parse_start(index, str(request.start)), NEVER), never
    column = index.table.require_column(request.treated)
    flags = index.collapse_by_cell(_read_flags(index, column), column, "remove one")
    periods, is_off = np.arange(len(index.periods)), flags == 0
    # If rows are missing just before a unit's first treated row, it started between `earliest` and `latest`.
    latest = _find_first_period(flags == 1)
    earliest = np.where(is_off & (periods < latest[:, None]), periods + 1, 0).max(axis=1)
    starts, is_treated = latest.copy(), latest < NEVER
    if request.start:
        start = _parse_start(index, request.start)
        # A unit whose flag is never 0 is only marked as a member of the treated group.
        is_contradicted = is_treated & is_off.any(axis=1) & ((start < earliest) | (start > latest))
        if len(rows := np.flatnonzero(is_contradicted)):
            raise FleetError(
                f"start={request.start} disagrees with {column}, by which {index.units[rows[0]]!r} starts in "
                f"{index.periods[latest[rows[0]]]}; leave start= out"
            )
        starts[is_treated] = start
    else:  # Within its range, a unit gets the period in which most units start.
        start_counts = np.bincount(latest[is_treated], minlength=len(periods))
        for row in np.flatnonzero((earliest < latest) & is_treated).tolist():
            starts[row] = earliest[row] + start_counts[earliest[row] : latest[row] + 1].argmax()
    return starts, _find_first_period(is_off & (periods > starts[:, None]))


def _find_first_period(mask: np.ndarray) -> np.ndarray:
    return np.where(mask.any(axis=1), mask.argmax(axis=1), NEVER)


def _parse_start(index: PanelIndex, text: str) -> int:
    start = int(np.searchsorted(index.period_keys, index.parse_period(text, "start")))
    if start == len(index.periods):
        raise FleetError(f"start={text} is after the panel's last period, {index.periods[-1]}")
    return start


def _read_flags(index: PanelIndex, column: str) -> np.ndarray:
    """Return 1 for each treated row, 0 for each untreated row, and NaN for a row with no flag or outcome."""
    table = index.table
    texts = table.read_texts(column).to_pandas().str.lower().str.replace(r"[.,]0+$", "", regex=True)
    is_on, is_off = (np.asarray(texts.isin(VOCABULARY[state])) for state in ("on", "off"))
    is_empty = np.asarray(texts.isna())
    message = "must be 0 or 1; for a column of start dates use first_treated="
    table.reject_rows(~(is_on | is_off | is_empty), column, message)
    if not is_off.any():  # Only the treated rows are marked, so an empty cell means untreated.
        return is_on.astype(float)
    is_unknown = is_empty & ~np.isnan(table.read_numbers(index.outcome_column))
    table.reject_rows(is_unknown, column, "is missing, so it is not known whether the unit was treated")
    return np.where(is_empty, np.nan, is_on)


def _read_first_treated(index: PanelIndex, column: str) -> np.ndarray:
    """Return each unit's start index, or NEVER, from a column of first treated periods."""
    cells = index.table.table[column]
    if pa.types.is_floating(cells.type):
        cells = pa.array(np.where(np.isfinite(values := cells.to_numpy()), values, np.nan), from_pandas=True)
    texts = index.table.add_columns({column: cells}).read_texts(column).to_pandas()
    is_never = texts.isna() | texts.str.lower().isin(VOCABULARY["never"])
    is_zero = texts.str.fullmatch(r"0([.,]0+)?")
    if index.period_format.kind != "numbers" or index.period_keys[0] >= 0:
        is_never |= is_zero | texts.str.fullmatch(r"-1([.,]0+)?")
    elif is_zero.any() and not is_never.any():
        raise FleetError(f"first_treated={column}: 0 is a period here, so leave a control's cell empty")
    table = index.table.add_columns({column: pa.array(texts.mask(is_never), pa.string())})
    row_keys = index.period_format.read_keys(table, column)
    unit_keys = index.collapse_by_unit(row_keys, column, "a unit can have only one first treated period")
    starts = np.searchsorted(index.period_keys, unit_keys)
    return np.where(starts < len(index.periods), starts, NEVER)
