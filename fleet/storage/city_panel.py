"""Builds the `panel` table, which a review analyses: a run's totals by city and day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core.directory import Directory
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.market.assignment import Rollout
from fleet.market.intervention_settings import InterventionSettings

PANEL_FILE = "panel.parquet"
OUTCOME_COMPONENTS = {
    "orders": ("listings", "fill_rate"),
    "fares_yuan": ("orders", "mean_fare_yuan"),
    "income_yuan": ("fares_yuan", "minus_costs_yuan"),
}
"""For each of these columns, the two columns whose product or sum it is."""


def write_panel(
    directory: Directory, cargo: Cargo, intervention: InterventionSettings, days: int, seed: int
) -> None:
    """Write the panel of a run whose `orders` table exists. `cargo` is the market after the intervention.

    An order counts for its pickup city, on the day that its listing was created.
    """
    rollout, orders = Rollout.from_settings(intervention, cargo, seed), directory.read_table("orders")

    def sum_by_cell(
        origins: np.ndarray, created: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        day = created // DAY_MINUTES
        is_in_run = (day >= 0) & (day < days)
        cells = (rollout.city_indexes[origins] * days + day)[is_in_run]
        return np.bincount(cells, None if weights is None else weights[is_in_run], len(rollout.cities) * days)

    is_posted = np.ones(len(cargo.listings), bool)
    if directory.contains_file("market_listings.parquet"):
        listings = directory.read_table("market_listings", ["cargo_id", "status"])
        priced_out_ids = listings["cargo_id"].filter(pc.equal(listings["status"], "priced_out"))
        is_posted = ~pc.is_in(cargo.table["cargo_id"], priced_out_ids.combine_chunks()).to_numpy()
    listing_counts = sum_by_cell(cargo.listings["origin"][is_posted], cargo.listings["created"][is_posted])
    origins = pc.index_in(orders["origin"].cast(pa.string()), pa.array(cargo.place_names)).to_numpy()
    created = orders["created"].to_numpy()
    order_counts = sum_by_cell(origins, created)
    fares = sum_by_cell(origins, created, orders["fare_yuan"].to_numpy())
    costs = sum_by_cell(origins, created, orders["cost_yuan"].to_numpy())
    deadhead_km = sum_by_cell(origins, created, orders["deadhead_km"].to_numpy())
    city_indexes, day_indexes = np.divmod(np.arange(len(listing_counts)), days)
    panel = pa.table(
        {
            "city": pa.DictionaryArray.from_arrays(city_indexes.astype(np.int32), list(rollout.cities)),
            "date": np.datetime64(cargo.start) + day_indexes,
            "treated": rollout.is_treated(city_indexes, day_indexes).astype(np.int8),
            "listings": listing_counts,
            "orders": order_counts,
            "fill_rate": _divide_or_null(order_counts, listing_counts),
            "fares_yuan": fares,
            "mean_fare_yuan": _divide_or_null(fares, order_counts),
            "deadhead_km": deadhead_km,
            "mean_deadhead_km": _divide_or_null(deadhead_km, order_counts),
            "minus_costs_yuan": 0 - costs,
            "income_yuan": fares - costs,
        }
    )
    has_listings = listing_counts.reshape(-1, days).sum(axis=1) > 0
    directory.write_table("panel", panel.filter(has_listings[city_indexes]))


def _divide_or_null(totals: np.ndarray, counts: np.ndarray) -> pa.Array:
    return pa.array(totals / np.maximum(counts, 1), mask=counts == 0)
