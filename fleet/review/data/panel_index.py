"""Maps each row of a user's table to a unit and a period."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from fleet.core.errors import FleetError, suggest_names
from fleet.core.limits import check_limit
from fleet.io.columns import InputTable
from fleet.review.data.periods import PeriodFormat
from fleet.review.request import Request

MAX_CELLS = 2_000_000
MAX_UNITS = 50_000
MAX_PERIODS = 2_000


class PanelIndex:
    """A table's units and periods, through which its columns are read as matrices of units by periods.

    Attributes:
        units: The unit names. They are sorted, so that the order of the rows does not affect a result.
        periods: The period labels in time order. `period_keys` holds the sort key of each.
        row_units: Each row's unit index. `row_periods` and `row_cells` hold its period and flat cell index.
    """

    def __init__(self, table: InputTable, request: Request) -> None:
        """Index `table`, or raise FleetError if its units or periods are invalid or exceed a limit."""
        self.table, self._duplicates, path = table, request.duplicates, table.input_file.path
        names = (request.unit, request.time, request.outcome)
        unit, time, self.outcome_column = (table.require_column(str(name)) for name in names)
        if len({unit, time, self.outcome_column}) < 3:
            raise FleetError(f"unit=, time= and outcome= must be three different columns (got {names})")
        self.period_format = PeriodFormat.from_column(table, time)
        row_keys = self.period_format.read_keys(table, time)
        table.reject_rows(np.isnan(row_keys), time, "is missing")
        keys, first_rows, self.row_periods = np.unique(row_keys, return_index=True, return_inverse=True)
        unit_names = _merge_spellings(table.read_texts(unit, required=True).to_pandas(), self.row_periods)
        self.row_units, units = pd.factorize(unit_names, sort=True)
        check_limit(len(units), MAX_UNITS, "units", path)
        check_limit(len(keys), MAX_PERIODS, "periods; total the rows by day or week", path)
        check_limit(len(units) * len(keys), MAX_CELLS, "units times periods", path)
        self.units, self.period_keys, self._shape = tuple(units), keys, (len(units), len(keys))
        period_texts = table.read_texts(time).take(first_rows).to_pylist()
        self.periods = self.period_format.format_labels(keys, period_texts)
        self.row_cells = self.row_units * len(keys) + self.row_periods
        if self._is_crossing_new_year():
            raise FleetError(
                f"{path}: {time} seems to run on from {self.periods[-1]} to {self.periods[0]} of the next "
                "year; add the year, as in 2026-01 or 2026-W01"
            )

    def read_matrix(self, column: str) -> np.ndarray:
        """Return a numeric column as units by periods, with duplicate rows handled as `duplicates=` says."""
        values = self.table.read_numbers(self.table.require_column(column))
        if self._duplicates == "stop":
            return self.collapse_by_cell(values, column, "remove one, or set duplicates=sum or mean")
        has_value = ~np.isnan(values)
        counts = np.bincount(self.row_cells[has_value], minlength=math.prod(self._shape)).astype(float)
        totals = np.bincount(self.row_cells[has_value], values[has_value], len(counts))
        counts[counts == 0] = np.nan
        return (totals / (counts if self._duplicates == "mean" else np.sign(counts))).reshape(self._shape)

    def read_unit_labels(self, column: str) -> tuple[str, ...]:
        """Return each unit's value in a text column, or raise FleetError if a unit has several."""
        codes, labels = pd.factorize(self.table.read_texts(column).to_pandas())
        hint = "a segment must be the same in all of a unit's rows"
        unit_codes = self.collapse_by_unit(np.where(codes < 0, np.nan, codes), column, hint)
        return tuple("" if np.isnan(code) else labels[int(code)] for code in unit_codes)

    def collapse_by_cell(self, values: np.ndarray, column: str, hint: str) -> np.ndarray:
        """Return the rows' `values` as units by periods, or raise FleetError if two rows of a cell differ."""
        return self._collapse_rows(values, self.row_cells, self._shape, column, hint)

    def collapse_by_unit(self, values: np.ndarray, column: str, hint: str) -> np.ndarray:
        """Return the rows' `values` by unit, or raise FleetError if two rows of a unit differ."""
        return self._collapse_rows(values, self.row_units, (len(self.units),), column, hint)

    def get_unit_mask(self, names: Sequence[str], option: str) -> np.ndarray:
        """Return a mask of the units in `names`, or raise FleetError naming `option` if one is unknown."""
        if unknown := set(names).difference(self.units):
            name = min(unknown)
            raise FleetError(f"{option}: the panel has no unit {name!r}; {suggest_names(name, self.units)}")
        return np.isin(self.units, names)

    def parse_period(self, text: str, option: str) -> float:
        """Return the key of the period `text`, which `option` gives and need not be in the table."""
        if text in self.periods:
            return float(self.period_keys[self.periods.index(text)])
        table = InputTable(pa.table({option: [text]}), self.table.input_file, lambda _: "option")
        return float(self.period_format.read_keys(table, option)[0])

    def _collapse_rows(
        self, values: np.ndarray, groups: np.ndarray, shape: tuple[int, ...], column: str, hint: str
    ) -> np.ndarray:
        """Return the common value of each group's rows, or NaN. `groups` are flat indexes into `shape`."""
        rows = np.flatnonzero(~np.isnan(values))
        filled_groups, first_indexes = np.unique(groups[rows], return_index=True)
        collapsed = np.full(math.prod(shape), np.nan)
        collapsed[filled_groups] = values[rows[first_indexes]]
        if len(conflicts := rows[values[rows] != collapsed[groups[rows]]]):
            row = int(conflicts[0])
            first_row = int(rows[groups[rows] == groups[row]][0])
            subject = f"unit {self.units[self.row_units[row]]!r}"
            if self.row_periods[row] == self.row_periods[first_row]:
                subject = f"duplicate rows for {subject} in {self.periods[self.row_periods[row]]}"
            message = f"{subject}: {column} differs from {self.table.locate_row(first_row)}; {hint}"
            raise self.table.input_file.build_error(message, self.table.locate_row(row))
        return collapsed.reshape(shape)

    def _is_crossing_new_year(self) -> bool:
        """Detect quarters, months or weeks without a year that restart from 1 or skip most of the year."""
        keys = self.period_keys
        year_lengths = {"numbers": (12, 52, 53), "ordinals": (4, 12, 52, 53)}.get(self.period_format.kind, ())
        if len(keys) < 4 or keys[0] != 1 or keys[-1] not in year_lengths:
            return False
        periods = pd.Series(self.row_periods).groupby(self.row_units)
        decrease_counts = (periods.diff() < 0).groupby(self.row_units).sum()
        has_restart = decrease_counts.max() == 1 and (periods.first() > periods.last()).mean() > 0.5
        return bool(has_restart or np.diff(keys).max() > keys[-1] / 2)


def _merge_spellings(names: pd.Series, periods: np.ndarray) -> pd.Series:
    """Replace variants such as "LYON" and "Lyon." by the most common one, unless two share a period."""
    spellings = names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    normalised = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".。")
    if not normalised.has_duplicates:
        return names
    canonical = pd.Series(spellings, spellings).groupby(normalised).transform("first")
    rows = pd.DataFrame({"name": names, "merged": names.map(canonical), "period": periods}).drop_duplicates()
    conflicting = rows["merged"][rows.duplicated(["merged", "period"])]
    return names.map(canonical.where(~canonical.isin(conflicting), canonical.index))
