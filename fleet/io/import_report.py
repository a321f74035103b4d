"""What a reader detected in a file and derived for it, which a run prints and stores."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import pyarrow as pa

from fleet.core.errors import FleetError

DEFAULT_CURRENCY = "CNY"
_METADATA_KEY = b"fleet.import_report"


@dataclass
class ImportReport:
    """The result of reading one file, beside its records. It is empty for a file in fleet's own format."""

    lines: list[str] = field(default_factory=list)
    """One printable line for each fact that was derived or assumed."""
    currency: str | None = None
    """The likeliest ISO code of the amounts."""
    stated_currencies: list[str] = field(default_factory=list)
    """The codes that agree with the file's headings and symbols. It is empty if the file names none."""
    distance_unit: str | None = None
    """The unit of the file's distances: km or mi."""
    derived_fields: list[str] = field(default_factory=list)
    """The fields that were derived for at least one row, such as `haul_minutes`."""

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Return the report that `attach_to` stored in a cargo table, or else an empty one."""
        return cls(**json.loads((table.schema.metadata or {}).get(_METADATA_KEY, "{}")))

    def attach_to(self, table: pa.Table) -> pa.Table:
        """Return `table` with this report in its metadata, which the cache preserves."""
        return table.replace_schema_metadata({_METADATA_KEY: json.dumps(asdict(self))})

    def add_derivation(self, field_name: str, rule: str) -> None:
        self.derived_fields.append(field_name)
        self.lines.append(f"{field_name}: {rule}")


def resolve_currency(option: str | None, cargo_report: ImportReport, drivers_report: ImportReport) -> str:
    """Return a run's currency: `option`, which is `world.currency` if the user set it, or else the cargo's.

    Raises:
        FleetError: The cargo file or the drivers file states another currency.
    """
    cargo_currency = cargo_report.currency or DEFAULT_CURRENCY
    reports = {"cargo": cargo_report, "drivers": drivers_report}
    stated = {name: report.stated_currencies for name, report in reports.items() if report.stated_currencies}
    for currency in [option] if option else [cargo_currency, *cargo_report.stated_currencies]:
        if all(currency in codes for codes in stated.values()):
            return currency
    name = next(name for name, codes in stated.items() if (option or cargo_currency) not in codes)
    expected = f"world.currency={option}" if option else f"the cargo is in {cargo_currency}"
    hint = "" if option or "cargo" in stated else "; set world.currency if the cargo's is another"
    raise FleetError(
        f"{expected}, but the {name} file is in {reports[name].currency}, and no amount is converted{hint}"
    )
