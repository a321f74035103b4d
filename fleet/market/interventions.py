"""Applies the part of an intervention that changes the cargo table: its fares or its listings.

An intervention draws from its own random streams, so a run without it differs in nothing else and serves as
an exact counterfactual.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.market.assignment import RANDOM_STREAM_ID, assign_listings
from fleet.market.intervention_settings import InterventionSettings


def apply_intervention(cargo: Cargo, settings: InterventionSettings, days: int, seed: int) -> Cargo:
    """Return the changed cargo. Other platform settings, and fares that depend on the driver, change nothing.

    Raises:
        FleetError: The intervention starts after the run's `days`, or names an unknown city.
    """
    if settings.kind == "none":
        return cargo
    if max(settings.from_day) > days:
        raise FleetError(f"intervention.from_day={max(settings.from_day)} is after the run's {days} days")
    is_treated = assign_listings(settings, cargo, days, seed)
    if settings.kind == "platform" or settings.unit == "driver":
        return cargo
    if settings.kind == "demand":
        rng = np.random.default_rng([seed, RANDOM_STREAM_ID, 1])
        return Cargo.from_table(_scale_demand(cargo.table, is_treated, settings.rate, rng), cargo.start)
    list_prices = cargo.table["price_yuan"].to_numpy()
    fares = np.where(is_treated, adjust_fares(list_prices, settings), list_prices)
    changed = Cargo.from_table(_replace_column(cargo.table, "price_yuan", pa.array(fares)), cargo.start)
    return replace(changed, list_prices=list_prices)


def adjust_fares(fares: np.ndarray, settings: InterventionSettings) -> np.ndarray:
    """Return `fares` after the subsidy or the commission in `settings`, if there is one."""
    if settings.kind not in ("subsidy", "commission"):
        return fares
    change = (fares * settings.rate + settings.yuan) * (1 if settings.kind == "subsidy" else -1)
    return np.round(np.maximum(fares + change, 0), 2)


def _scale_demand(table: pa.Table, is_treated: np.ndarray, rate: float, rng: np.random.Generator) -> pa.Table:
    """Repeat each treated listing 1 + `rate` times on average. The ids of copies end in +1, +2 and so on."""
    counts = np.where(is_treated, np.floor(1 + rate + rng.random(len(table))), 1).astype(int)
    limits.check_limit(int(counts.sum()), limits.MAX_LISTINGS, "listings")
    rows = np.repeat(np.arange(len(table)), counts)
    copy_indexes = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    table = table.take(rows)
    suffixes = pa.array(["", *(f"+{index}" for index in range(1, counts.max()))]).take(copy_indexes)
    return _replace_column(table, "cargo_id", pc.binary_join_element_wise(table["cargo_id"], suffixes, ""))


def _replace_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), table.schema.field(name), column)
