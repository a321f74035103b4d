"""Reads a user's switchback table, and assigns each row to its block."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.io.columns import InputTable
from fleet.io.tables import open_table
from fleet.review.data.periods import VOCABULARY, PeriodFormat
from fleet.review.data.totals import drop_labelled_rows, find_total_labels
from fleet.review.experiments.options import SwitchbackRequest


def read_switchback_rows(request: SwitchbackRequest) -> tuple[pd.DataFrame, bool]:
    """Return each row's `unit`, `time`, `block`, `treated` and `outcome`, and whether `time` is in minutes.

    Totals and rows before `request.start` are omitted. A missing outcome is NaN.

    Raises:
        FleetError: A column is missing or invalid, or a unit's treatment changes within a block.
    """
    names = [name for name in (request.time, request.treated, request.outcome, request.unit) if name]
    table = open_table(request.panel, request, expected_names=names)
    time, treated, outcome, *unit = columns = [table.require_column(name) for name in names]
    if len(set(columns)) < len(columns):
        raise FleetError(f"time=, treated=, outcome= and unit= must be different columns (got {names})")
    for column in (*unit, time):
        table = drop_labelled_rows(table, column, find_total_labels(table, column))
    times, is_clock_time = _read_times(table, time, request.start)
    rows = pd.DataFrame(
        {
            "unit": table.read_texts(unit[0], required=True).to_pandas() if unit else "",
            "time": times,
            "block": np.floor(times / request.block + 1e-9).astype(int),
            "treated": _read_arms(table, treated, request.treated_value),
            "outcome": _read_outcomes(table, outcome),
        }
    )
    first_arms = rows.groupby(["unit", "block"])["treated"].transform("first")
    table.reject_rows(
        ((rows["treated"] != first_arms) & (times >= 0)).to_numpy(),
        treated,
        f"changes within a block; check block={request.block:g}, give the first block's time as start=, or "
        "name the column of units that switch separately as unit=",
    )
    return rows[times >= 0], is_clock_time


def _read_times(table: InputTable, column: str, start: str | None) -> tuple[np.ndarray, bool]:
    """Return the time since `start`, which is by default the first midnight or the lowest number."""
    period_format = PeriodFormat.from_column(table, column)
    if period_format.kind != "dates":
        period_format = PeriodFormat("numbers")
    keys = period_format.read_keys(table, column)
    table.reject_rows(np.isnan(keys), column, "is missing")
    is_clock_time = period_format.kind == "dates"
    origin = keys.min() - (keys.min() % (DAY_MINUTES * 60) if is_clock_time else 0)
    if start:
        option = InputTable(pa.table({"start": [start]}), table.input_file, lambda _: "option")
        origin = period_format.read_keys(option, "start")[0]
    return (keys - origin) / (60 if is_clock_time else 1), is_clock_time


def _read_arms(table: InputTable, column: str, treated_value: str | None) -> np.ndarray:
    labels = _normalize_labels(table.read_texts(column, required=True))
    if treated_value is None:
        is_known = labels.isin([*VOCABULARY["on"], *VOCABULARY["off"]]).to_numpy()
        table.reject_rows(~is_known, column, "must be 0 or 1; or name the treated arm as treated_value=")
        return labels.isin(VOCABULARY["on"]).to_numpy()
    if labels.nunique() != 2 or treated_value.lower() not in set(labels):
        raise FleetError(
            f"treated_value={treated_value} must be one of two labels in {column}, which has "
            f"{', '.join(sorted(set(labels))[:5])}"
        )
    return (labels == treated_value.lower()).to_numpy()


def _read_outcomes(table: InputTable, column: str) -> np.ndarray:
    """Return a numeric column, or a column of values such as true and false as 1 and 0."""
    labels = _normalize_labels(table.read_texts(column))
    flags = labels.map(dict.fromkeys(VOCABULARY["on"], 1.0) | dict.fromkeys(VOCABULARY["off"], 0.0))
    return flags.to_numpy(float) if flags.count() == labels.count() else table.read_numbers(column)


def _normalize_labels(texts: pa.Array) -> pd.Series:
    return texts.to_pandas().str.lower().str.replace(r"^([01])[.,]0+$", r"\1", regex=True)
