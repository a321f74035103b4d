"""Builds the tables `market_hours`, `market_listings` and `market_drivers`. See docs/platform.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fleet.core.directory import Directory
from fleet.domain.cargo import Cargo
from fleet.domain.clock import Clock
from fleet.engine.market_outcome import UNFILLED_STATUSES, FinishedMarket, ListingStatus, MarketOutcome
from fleet.market.assignment import Rollout
from fleet.market.plan import MarketPlan
from fleet.market.terms import Terms
from fleet.market.zones import choose_zone_km, get_zone_keys
from fleet.storage.market_totals import encode_groups

_MONEY_COLUMNS = ("payment_yuan", "subsidy_yuan", "fare_yuan", "revenue_yuan")
"""The stored names of a `Settlement`'s fields."""


@dataclass(frozen=True)
class HourlyGroups:
    """The listings, grouped by pickup zone and by the hour of their creation, which is at least 0."""

    group_indexes: np.ndarray
    """By row. Groups are in order of hour and then of zone."""
    key_columns: dict[str, np.ndarray | pa.ChunkedArray]

    @classmethod
    def from_cargo(cls, cargo: Cargo, clock: Clock, plan: MarketPlan) -> Self:
        hour_count = clock.days * 24
        lat, lng = cargo.table["pickup_lat"].to_numpy(), cargo.table["pickup_lng"].to_numpy()
        zone_km = plan.phases[0].platform.zone_km or choose_zone_km(cargo.listings)
        zones, zone_count = encode_groups(get_zone_keys(lat, lng, zone_km))
        hours = (cargo.listings["created"] // 60).clip(0, hour_count - 1)
        encoded = pa.array(hours * np.int64(zone_count) + zones).dictionary_encode()
        keys, ranks = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
        group_hours, group_zones = np.divmod(keys, zone_count)
        zone_rows, zone_sizes = np.empty(zone_count, np.int64), np.bincount(zones)
        zone_rows[zones] = np.arange(len(zones))
        key_columns = {
            "hour": group_hours.astype(np.int32),
            "zone": group_zones.astype(np.int32),
            "lat": (np.bincount(zones, lat) / zone_sizes).round(5)[group_zones],
            "lng": (np.bincount(zones, lng) / zone_sizes).round(5)[group_zones],
            "place": cargo.table["origin"].take(zone_rows[group_zones]),
        }
        return cls(ranks.take(encoded.indices.to_numpy()), key_columns)


def write_market_tables(
    directory: Directory,
    market: FinishedMarket,
    groups: HourlyGroups,
    outcome: MarketOutcome,
    driver_ids: Sequence[str],
) -> None:
    """Write those of the three tables that the run needs."""
    directory.write_table("market_hours", _build_hourly_table(market, groups, outcome))
    if terms := market.terms:
        directory.write_table("market_listings", _build_listing_table(market, terms, outcome, driver_ids))
        if market.plan.intervention.unit == "driver":
            arms = pa.table({"driver_id": driver_ids, "treated": terms.driver_arms.astype(bool)})
            directory.write_table("market_drivers", arms)


def _build_hourly_table(market: FinishedMarket, groups: HourlyGroups, outcome: MarketOutcome) -> pa.Table:
    terms, indexes, group_count = market.terms, groups.group_indexes, len(groups.key_columns["hour"])
    status_keys = outcome.statuses * np.int64(group_count) + indexes
    counts = (
        np.bincount(status_keys, minlength=len(ListingStatus) * group_count)
        .astype(np.int32)
        .reshape(-1, group_count)
    )

    def sum_by_group(group_indexes: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(group_indexes, amounts, group_count).astype(float).round(2)

    is_posted = outcome.statuses < ListingStatus.PRICED_OUT
    list_prices = (terms.list_prices if terms else market.cargo.table["price_yuan"].to_numpy()) * is_posted
    list_sums = posted_sums = sum_by_group(indexes, list_prices)
    if terms:
        posted_sums = sum_by_group(indexes, list_prices * terms.get_multipliers(np.arange(len(indexes))))
    statuses = ListingStatus.HAULED, *UNFILLED_STATUSES, ListingStatus.PRICED_OUT
    haul_columns = zip(
        ("match_minutes", *_MONEY_COLUMNS), (outcome.match_minutes, *outcome.settlement), strict=True
    )
    table = pa.table(
        {
            **groups.key_columns,
            "listings": counts[: ListingStatus.PRICED_OUT].sum(axis=0, dtype=np.int32),
            **{status.name.lower(): counts[status] for status in statuses},
            "list_price_yuan": list_sums,
            "posted_price_yuan": posted_sums,
            **{name: sum_by_group(indexes[outcome.rows], amounts) for name, amounts in haul_columns},
        }
    )
    return table.filter(counts[: ListingStatus.OUTSIDE_RUN].any(axis=0))


def _build_listing_table(
    market: FinishedMarket, terms: Terms, outcome: MarketOutcome, driver_ids: Sequence[str]
) -> pa.Table:
    cargo, row_count = market.cargo, len(outcome.statuses)
    rollout = Rollout.from_settings(market.plan.intervention, cargo, market.context.seed)
    haul_indexes = np.full(row_count, -1)
    haul_indexes[outcome.rows] = np.arange(len(outcome.rows))
    hauls = pa.array(haul_indexes, mask=haul_indexes < 0)
    city_indexes = rollout.city_indexes[cargo.listings["origin"]].astype(np.int32)
    table = pa.table(
        {
            "cargo_id": cargo.table["cargo_id"],
            "created": cargo.listings["created"],
            "city": pa.DictionaryArray.from_arrays(city_indexes, list(rollout.cities)),
            "treated": terms.is_treated,
            "status": pa.DictionaryArray.from_arrays(
                outcome.statuses, [status.name.lower() for status in ListingStatus]
            ),
            "list_price_yuan": terms.list_prices,
            "multiplier": terms.get_multipliers(np.arange(row_count)),
            "driver_id": pa.DictionaryArray.from_arrays(
                pa.array(outcome.driver_indexes, pa.int32()).take(hauls), driver_ids
            ),
            "match_minutes": pa.array(outcome.match_minutes).take(hauls),
            **{
                name: np.bincount(outcome.rows, amounts, row_count).astype(float)
                for name, amounts in zip(_MONEY_COLUMNS, outcome.settlement, strict=True)
            },
        }
    )
    return table.filter(outcome.statuses != ListingStatus.OUTSIDE_RUN)
