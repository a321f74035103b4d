"""The directory of one run."""

from pathlib import Path
from typing import Self

import pyarrow as pa

from fleet.core.currency_columns import rename_columns, to_internal_name, to_stored_name
from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.storage.schemas import RUN_FORMAT, RunManifest, RunSummary

MANIFEST_FILE, SUMMARY_FILE = "run.json", "summary.json"


class RunDirectory(Directory):
    """A run's files. The manifest is written first and the summary last."""

    @classmethod
    def open(cls, location: str | Path, finished: bool = True) -> Self:
        """Return an existing run.

        Raises:
            FleetError: `location` has no run, the run has a newer format, or `finished` is true and the
                run is unfinished.
        """
        directory = cls(location)
        if not directory.is_started:
            raise FleetError(f"{location} is not a run directory: it has no {MANIFEST_FILE}")
        directory.read_manifest()
        if finished and not directory.is_finished:
            raise FleetError(f"{location} is unfinished; continue it with: fleet resume run={location}")
        return directory

    @property
    def is_started(self) -> bool:
        return self.contains_file(MANIFEST_FILE)

    @property
    def is_finished(self) -> bool:
        return self.contains_file(SUMMARY_FILE)

    def ensure_empty(self) -> None:
        if not (self.path and self.path.is_file()) and self.is_started and not self.is_finished:
            raise FleetError(f"{self} holds an unfinished run; use fleet resume run={self}, or another out=")
        super().ensure_empty()

    def create_run(self, manifest: RunManifest) -> None:
        """Write the manifest, or raise FleetError if the directory is not empty."""
        self.ensure_empty()
        self.write_manifest(manifest)

    def write_manifest(self, manifest: RunManifest) -> None:
        self.write_json(MANIFEST_FILE, manifest)

    def read_manifest(self) -> RunManifest:
        return self.read_versioned_json(MANIFEST_FILE, RUN_FORMAT)

    def read_summary(self) -> RunSummary:
        return self.read_versioned_json(SUMMARY_FILE, RUN_FORMAT)

    def read_currency(self) -> str:
        """Return the ISO code of the run's amounts, which is CNY unless its manifest has another."""
        world = self.read_manifest()["options"].get("world", {}) if self.is_started else {}
        return str(world.get("currency", "CNY"))

    def write_table(self, name: str, table: pa.Table) -> None:
        """Write `table`, with the run's currency in place of `yuan` in its column names."""
        currency = self.read_currency()
        stored_names = [to_stored_name(column, currency) for column in table.column_names]
        super().write_table(name, rename_columns(table, stored_names))

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return the given `columns`, or all columns, under the `yuan` names that the code uses."""
        currency = self.read_currency()
        table = super().read_table(name, columns and [to_stored_name(column, currency) for column in columns])
        return rename_columns(table, [to_internal_name(column, currency) for column in table.column_names])

    def read_stored_table(self, name: str) -> pa.Table:
        """Return a table with the column names of its file, which are those that users see."""
        return super().read_table(name)
