"""The details that only some runs have: loads' requirements, lateness, trucks and fixed costs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import NOTE_EFFECT_COLUMNS
from fleet.domain.hauls import get_late_charge
from fleet.report.run.stored_run import StoredRun
from fleet.report.units import DisplayUnits
from fleet.storage.fleet_snapshot import FleetSnapshot

MAX_NOTE_CHARACTERS = 500


class Lateness(NamedTuple):
    """Each array has one element for each row of `orders`, which is NaN if the order has no deadline."""

    deadline_minutes: np.ndarray
    late_minutes: np.ndarray
    charges_yuan: np.ndarray
    """The part of `cost_yuan` that is charged for lateness."""


class TruckSummary(NamedTuple):
    """A driver's trailer, length and capacity as text, and its fixed cost for the whole run."""

    description: str
    fixed_cost_yuan: float


def compute_lateness(run: StoredRun) -> Lateness | None:
    """Return the lateness of all orders, or None if the cargo has no deadlines."""
    if "deadline" not in run.read_table("orders").column_names:
        return None
    deadlines, ended, fares = run.get_columns("orders", "deadline", "ended", "fare_yuan")
    minutes = np.floor((deadlines - np.datetime64(run.summary["start"])) / np.timedelta64(1, "m"))
    share = run.manifest["options"]["world"]["late_share_per_hour"]
    charges = np.asarray(get_late_charge(share, fares, minutes, ended))
    return Lateness(minutes, np.maximum(ended - minutes, 0), charges)


def describe_loads(orders: pa.Table, units: DisplayUnits) -> dict[str, list[str]]:
    """Return each order's `equipment`, `weight`, `notes` and `note_effect` as text, if the cargo has them."""
    formats = {
        "equipment": ("equipment", lambda types: types.replace(",", " or ").replace("_", " ")),
        "weight": ("weight_kg", units.format_weight),
        "notes": ("notes", lambda text: text[:MAX_NOTE_CHARACTERS] + "…" * (len(text) > MAX_NOTE_CHARACTERS)),
    }
    texts = {
        key: [format_value(value) if value else "" for value in orders[column].to_pylist()]
        for key, (column, format_value) in formats.items()
        if column in orders.column_names
    }
    if names := [name for name in NOTE_EFFECT_COLUMNS if name in orders.column_names]:
        texts["note_effect"] = [_describe_effect(units, **row) for row in orders.select(names).to_pylist()]
    return texts


def _describe_effect(
    units: DisplayUnits,
    note_minutes: int | None = None,
    note_cost: float | None = None,
    note_cancellation: float | None = None,
    note_properties: str = "",
) -> str:
    parts = (
        note_minutes and f"{note_minutes:,} min extra",
        note_cost and f"{units.format_amount(note_cost)} {units.currency_name} of the cost",
        note_cancellation and f"a {note_cancellation:.0%} risk of cancellation",
        note_properties.replace(",", " and "),
    )
    return "; ".join(part for part in parts if part)


def sum_note_effects(run: StoredRun) -> tuple[float, float]:
    """Return the minutes and the cost that notes added to all orders."""
    orders = run.read_table("orders")
    minutes, cost_yuan = (
        float(np.nansum(orders[name])) if name in orders.column_names else 0.0
        for name in ("note_minutes", "note_cost")
    )
    return minutes, cost_yuan


def summarize_trucks(run: StoredRun) -> list[TruckSummary]:
    """Return one summary for each driver."""
    summaries = []
    for driver, totals in zip(FleetSnapshot.from_directory(run.directory).drivers, run.drivers, strict=True):
        length, equipment, capacity = driver.truck_length, driver.equipment, driver.capacity_kg
        parts = (
            run.units.format_length(length) if length else None,
            equipment and equipment.replace("_", " "),
            f"for {run.units.format_weight(capacity)}" if capacity else None,
        )
        # A driver whose log is invalid has no cost at all.
        fixed_cost = min(driver.cost_per_day * run.days, totals["cost"])
        summaries.append(TruckSummary(" ".join(filter(None, parts)), fixed_cost))
    return summaries
