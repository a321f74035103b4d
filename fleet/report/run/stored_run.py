"""Reads a finished run once for all sections of its report."""

from datetime import date
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.report.page import PlotlyJson
from fleet.report.units import DisplayUnits
from fleet.storage.run_directory import RunDirectory

BOUND_FILE = "bound.json"


class StoredRun:
    """A finished run's files. docs/reports.md describes its tables, in which rows are in driver order.

    Attributes:
        dates: The ISO date of each of the run's days.
        read_table: Returns the table with a given name, which is read only on the first call.
    """

    def __init__(self, directory: RunDirectory) -> None:
        self.directory = directory
        self.manifest, self.summary = directory.read_manifest(), directory.read_summary()
        self.drivers, self.days = self.summary["drivers"], self.summary["days"]
        self.clock = Clock(date.fromisoformat(self.summary["start"]), self.days)
        self.units = DisplayUnits.from_summary(self.summary, self.manifest.get("distance_unit", "km"))
        self.driver_ids = [driver["driver_id"] for driver in self.drivers]
        self.dates = np.datetime_as_string(np.datetime64(self.summary["start"]) + np.arange(self.days))
        self.read_table = cache(lambda table_name: directory.read_table(table_name).combine_chunks())

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The Outcome of each row of the `steps` table."""
        outcome_names = [outcome.name.lower() for outcome in Outcome]
        return _find_indexes(self.read_table("steps")["outcome"], outcome_names)

    @cached_property
    def upper_bounds(self) -> dict[str, float]:
        """The maximum net income by driver id. It is empty unless `fleet bound` has been run."""
        if not self.directory.contains_file(BOUND_FILE):
            return {}
        return {row["driver_id"]: row["bound"] for row in self.directory.read_json(BOUND_FILE)["drivers"]}

    def has_table(self, table_name: str) -> bool:
        return self.directory.contains_file(f"{table_name}.parquet")

    def get_column(self, table_name: str, column_name: str) -> np.ndarray:
        """Return a numeric column as an array that may be read-only."""
        return self.read_table(table_name)[column_name].to_numpy()

    def get_columns(self, table_name: str, *column_names: str) -> list[np.ndarray]:
        return [self.get_column(table_name, name) for name in column_names]

    def find_driver_offsets(self, table_name: str) -> np.ndarray:
        """Return the index of each driver's first row in a table, followed by the table's row count."""
        driver_indexes = _find_indexes(self.read_table(table_name)["driver_id"], self.driver_ids)
        return np.searchsorted(driver_indexes, np.arange(len(self.drivers) + 1))

    def find_step_rows(self, table_name: str) -> np.ndarray:
        """Return the row of `steps` for each row of a table, or -1 for a step that its driver never took."""
        offsets, row_counts = self.find_driver_offsets("steps"), np.diff(self.find_driver_offsets(table_name))
        rows = offsets[:-1].repeat(row_counts) + self.get_column(table_name, "step")
        return np.where(rows < offsets[1:].repeat(row_counts), rows, -1)

    def sum_by_day(self, minutes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum `weights`, or count events, by the day of `minutes`. Later minutes count on the last day."""
        return np.bincount(np.minimum(minutes // DAY_MINUTES, self.days - 1), weights, self.days)

    def build_daily_figure(self, traces: list[PlotlyJson], **layout: object) -> PlotlyJson:
        """Return a figure of `traces`, each with one `y` value for each day. `layout` adds Plotly options."""
        # By default Plotly puts several ticks in each day of a short run.
        tick_interval = {"dtick": DAY_MINUTES * 60_000} if self.days < 8 else {}
        x_axis = {"type": "date", "tickformat": "%b %-d", **tick_interval}
        layout |= {"xaxis": x_axis, "hovermode": "x unified", "legend": {"traceorder": "normal"}}
        return {"data": [trace | {"x": self.dates} for trace in traces], "layout": layout}


def divide_or_zero(numerator: float, denominator: float) -> float:
    """Return the ratio, or zero if `denominator` is zero."""
    return numerator / denominator if denominator else 0.0


def _find_indexes(dictionary_column: pa.ChunkedArray, names: list[str]) -> np.ndarray:
    """Return the index in `names` of each of the column's values."""
    array = dictionary_column.combine_chunks()
    return pc.index_in(array.dictionary, pa.array(names, pa.string())).take(array.indices).to_numpy()
