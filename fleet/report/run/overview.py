"""The report's title, headline figures and settings, and its tables of drivers and preferences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from fleet.core.currency_columns import to_stored_name
from fleet.core.errors import FleetError, suggest_names
from fleet.report.run.freight import TruckSummary, compute_lateness, sum_note_effects
from fleet.report.run.packets import PacketTable
from fleet.report.run.stored_run import StoredRun, divide_or_zero
from fleet.storage.schemas import PreferenceSummary, RunManifest

MAX_LISTED_DRIVERS, MAX_PRIORITY_DROPPED_DRIVERS = 5000, 20
MAX_PREFERENCE_CHARACTERS = 800_000
PREFERENCE_KEYS = ("content", "understood", "violations", "fine")
_TOTAL_KEYS = ("gross", "cost", "fines", "net", "orders", "lost_claims", "missed_windows")
_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2
_PRIVATE_OPTIONS = {"out", "url", "command", "flags", "key_variable", "others"}
"""Users share the page, so it shows no directory, server address or command line."""


class _PreferenceRow(PreferenceSummary):
    driver_id: str


@dataclass(frozen=True)
class RunOverview:
    """The values of the report's header and of its table of settings."""

    title: str
    subtitle: str
    deadhead_share: float
    fixed_cost_yuan: float
    late_order_count: int
    late_charges_yuan: float
    note_minutes: float
    note_cost_yuan: float
    upper_bound_yuan: float | None
    """The sum of the drivers' upper bounds, or None unless `fleet bound` has been run."""
    upper_bound_share: float
    settings_by_section: dict[str, str]


@dataclass(frozen=True)
class PreferenceOverview:
    """Counts of all drivers' preferences, and a table of the first `listed_count` of them."""

    total_count: int
    unparsed_count: int
    violated_count: int
    listed_count: int
    table: PacketTable


def summarize_run(run: StoredRun, trucks: Sequence[TruckSummary]) -> RunOverview:
    """Return the header values that `summary.json` does not hold."""
    driver_count = f"{len(run.drivers):,} driver{'s' * (len(run.drivers) != 1)}"
    deadhead_km, haul_km = (column.sum() for column in run.get_columns("steps", "deadhead_km", "haul_km"))
    bounded_drivers = [driver for driver in run.drivers if driver["driver_id"] in run.upper_bounds]
    upper_bound_yuan = sum(run.upper_bounds[driver["driver_id"]] for driver in bounded_drivers)
    lateness, (note_minutes, note_cost_yuan) = compute_lateness(run), sum_note_effects(run)
    return RunOverview(
        title=f"{driver_count}, {run.days:,} day{'s' * (run.days != 1)} from {run.dates[0]}",
        subtitle=_format_subtitle(run),
        deadhead_share=divide_or_zero(deadhead_km, deadhead_km + haul_km),
        fixed_cost_yuan=sum(truck.fixed_cost_yuan for truck in trucks),
        late_order_count=int(np.sum(lateness.late_minutes > 0)) if lateness else 0,
        late_charges_yuan=float(np.nansum(lateness.charges_yuan)) if lateness else 0,
        note_minutes=note_minutes,
        note_cost_yuan=note_cost_yuan,
        upper_bound_yuan=upper_bound_yuan if bounded_drivers else None,
        upper_bound_share=divide_or_zero(sum(driver["net"] for driver in bounded_drivers), upper_bound_yuan),
        settings_by_section=_format_settings(run.manifest, run.units.currency),
    )


def select_drivers(run: StoredRun, requested_ids: Sequence[str]) -> list[int]:
    """Return the indexes of the drivers that the page lists, in order of priority for its limited size.

    The order is `requested_ids`, the median, worst and best drivers by net income, the dropped drivers, and
    then a low-discrepancy sequence of ranks, so that any prefix is spread evenly by net income.

    Raises:
        FleetError: One of `requested_ids` is not in the run.
    """
    for unknown_id in set(requested_ids).difference(run.driver_ids):
        hint = suggest_names(unknown_id, run.driver_ids)
        raise FleetError(f"{run.directory} has no driver {unknown_id!r}; {hint}")
    ranked = np.argsort([driver["net"] for driver in run.drivers], kind="stable")
    indexes = [*map(run.driver_ids.index, requested_ids), *ranked[[len(ranked) // 2, 0, -1]].tolist()]
    dropped_indexes = [index for index, driver in enumerate(run.drivers) if driver["error"]]
    indexes += dropped_indexes[:MAX_PRIORITY_DROPPED_DRIVERS]
    indexes += ranked[np.argsort(np.arange(len(ranked)) * _GOLDEN_RATIO_CONJUGATE % 1)].tolist()
    return list(dict.fromkeys(indexes))[:MAX_LISTED_DRIVERS]


def build_driver_table(
    run: StoredRun, driver_indexes: list[int], trucks: Sequence[TruckSummary]
) -> PacketTable:
    """Return each listed driver's totals, policy, error, truck and upper bound."""
    rows = []
    for driver, truck in ((run.drivers[index], trucks[index]) for index in driver_indexes):
        texts = {"policy": PurePath(driver["policy"]).name, "error": (driver["error"] or "")[:300]}
        numbers = {
            "distance": round(driver["distance_km"] / run.units.km_per_unit, 2),
            "fixed_cost": truck.fixed_cost_yuan,
            "bound": run.upper_bounds.get(driver["driver_id"]),
        }
        rows.append({**driver, **texts, **numbers, "truck": truck.description})
    return PacketTable.from_rows(rows, ("driver_id", *_TOTAL_KEYS, *texts, *numbers, "truck"))


def summarize_preferences(run: StoredRun) -> PreferenceOverview:
    """List the unparsed and then the most fined preferences first, so that truncation keeps them."""
    rows: list[_PreferenceRow] = []
    for driver in run.drivers:
        rows += [{**preference, "driver_id": driver["driver_id"]} for preference in driver["preferences"]]
    rows.sort(key=lambda row: (row["read"], -row["fine"]))
    row_lengths = [len("".join([row["driver_id"], row["content"], *row["understood"]])) + 20 for row in rows]
    listed_count = int(np.searchsorted(np.cumsum(row_lengths), MAX_PREFERENCE_CHARACTERS))
    return PreferenceOverview(
        total_count=len(rows),
        unparsed_count=sum(not row["read"] for row in rows),
        violated_count=sum(row["violations"] > 0 for row in rows),
        listed_count=listed_count,
        table=PacketTable.from_rows(rows[:listed_count], ("driver_id", *PREFERENCE_KEYS)),
    )


def _format_subtitle(run: StoredRun) -> str:
    options, summary = run.manifest["options"], run.summary
    cargo, intervention = options["cargo"], options["intervention"]["kind"]
    parts = [
        " + ".join(PurePath(name).name for name in summary["policies"]),
        f"{summary['world']} market",
        PurePath(cargo["path"]).name if cargo["path"] else f"generated {PurePath(cargo['region']).stem}",
        *([intervention] if intervention != "none" else []),
    ]
    return " · ".join([*parts, f"seed {options['seed']}", f"digest {summary['digest'][:16]}"])


def _format_settings(manifest: RunManifest, currency: str) -> dict[str, str]:
    """Return each section of the options, and each policy's settings, as a line of `key=value` pairs."""
    sections = {name: value for name, value in manifest["options"].items() if isinstance(value, dict)}
    sections |= {f"policy {PurePath(name).name}": value for name, value in manifest["policies"].items()}
    return {
        name: "  ".join(_format_public_options(section, currency))
        for name, section in sections.items()
        if name != "policy" and section.get("kind") != "none"
    }


def _format_public_options(section: dict[str, object], currency: str) -> Iterator[str]:
    """Yield `key=value` for each option that is set and is not private. Of a path, only the name is shown."""
    for key, value in section.items():
        if key not in _PRIVATE_OPTIONS and value not in (None, "", [], {}):
            text = PurePath(value).name if isinstance(value, str) and key != "name" else str(value)
            yield f"{to_stored_name(key, currency)}={text if len(text) <= 80 else text[:80] + '…'}"
