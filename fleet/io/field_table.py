"""A user's table together with the column of each field."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fleet.io.columns import InputTable
from fleet.io.import_report import ImportReport
from fleet.io.vocabulary import DECIMAL_POINT_COUNTRIES


@dataclass(frozen=True)
class FieldTable:
    """The input of the functions that read fields. They add what they derive to `report`."""

    table: InputTable
    columns: dict[str, str]
    """The column of each field that the file has."""
    is_native: bool
    """Whether the file has every required field under fleet's own names, so that nothing is derived."""
    option_keys: dict[str, str] = field(default_factory=dict)
    """For each field that the `columns` option sets, the user's key, which may name a unit."""
    country_code: str = ""
    """The country of most rows, which decides what the file leaves unstated. It is empty if `is_native`."""
    report: ImportReport = field(default_factory=ImportReport)

    def with_country(self, country_code: str) -> Self:
        mark = "point" if country_code in DECIMAL_POINT_COUNTRIES else "comma"
        return replace(self, table=replace(self.table, local_decimal_mark=mark), country_code=country_code)

    def format_option(self, name: str) -> str:
        """Return the option `name` as the user types it, such as cargo.columns."""
        return self.table.input_file.option_prefix + name

    def create_empty_values(self) -> np.ndarray:
        """Return NaN for each row."""
        return np.full(len(self.table), np.nan)

    def fill_values(self, name: str, values: np.ndarray, defaults: np.ndarray, rule: str) -> np.ndarray:
        """Return `values` with `defaults` in place of NaN, and report `rule` for the field `name` if used."""
        self.report_derived_rows(name, np.isnan(values) & ~np.isnan(defaults), rule)
        return np.where(np.isnan(values), defaults, values)

    def report_derived_rows(self, name: str, is_derived: np.ndarray, rule: str) -> None:
        if row_count := int(is_derived.sum()):
            scope = "" if is_derived.all() else f" (in {row_count:,} of {len(is_derived):,} rows)"
            self.report.add_derivation(name, rule + scope)
