"""The market's statistics: where pickups are concentrated, the fill rate, and the outcomes of claims."""

from dataclasses import dataclass

import numpy as np

from fleet.domain.records import Outcome
from fleet.geo.coordinates import get_haversine_km
from fleet.report.page import PALETTE, PlotlyJson
from fleet.report.run.activity import STATE_COLOURS
from fleet.report.run.stored_run import StoredRun, divide_or_zero
from fleet.storage.market_totals import encode_groups, get_cell_keys

MAX_CELLS, MAX_HOT_SPOTS = 1500, 8
MIN_HOT_SPOT_SEPARATION_KM = 25


@dataclass(frozen=True)
class PickupCells:
    """Totals over the whole run for the map cells with the most listings, in descending order of listings."""

    lat: np.ndarray
    lng: np.ndarray
    place_names: list[str]
    listing_counts: np.ndarray
    total_prices_yuan: np.ndarray
    hauled_counts: np.ndarray
    rank_by_market_row: np.ndarray
    """The index here of each `market` row's cell. It is at least MAX_CELLS for a cell that is left out."""
    hot_spot_indexes: list[int]
    """The cells with the most listings that are more than MIN_HOT_SPOT_SEPARATION_KM from each other."""


@dataclass(frozen=True)
class MarketOverview:
    """The values of the report's market section."""

    listing_count: int
    hauled_count: int
    fill_rate: float
    claim_count: int
    lost_claim_share: float
    fill_rate_figure: PlotlyJson
    claim_figure: PlotlyJson


def count_pickups_by_cell(run: StoredRun) -> PickupCells:
    """Sum the `market` table over all days, and keep the MAX_CELLS cells with the most listings."""
    lat, lng, *quantities = run.get_columns("market", "lat", "lng", "listings", "price_yuan", "hauled")
    cell_indexes, cell_count = encode_groups(get_cell_keys(lat, lng))
    listings, prices, hauled = (np.bincount(cell_indexes, values, cell_count) for values in quantities)
    ranked_cells = np.argsort(-listings, kind="stable")
    top_cells, ranks = ranked_cells[:MAX_CELLS], np.argsort(ranked_cells)[cell_indexes]
    sample_rows = np.empty(cell_count, np.int64)
    sample_rows[cell_indexes] = np.arange(len(cell_indexes))
    rows = sample_rows[top_cells]
    names_by_rank = _find_most_frequent_places(run, ranks)
    place_names = [
        names_by_rank.get(rank) or f"{lat[row]:.1f}°, {lng[row]:.1f}°" for rank, row in enumerate(rows)
    ]
    totals = listings[top_cells], prices[top_cells], hauled[top_cells]
    hot_spot_indexes = _select_hot_spots(lat[rows], lng[rows])
    return PickupCells(lat[rows], lng[rows], place_names, *totals, ranks, hot_spot_indexes)


def summarize_market(run: StoredRun) -> MarketOverview:
    """Count listings by the day on which they appeared, and claims by the day on which they were made."""
    day_indexes, *quantities = run.get_columns("market", "day", "listings", "hauled")
    listings, hauled = (np.bincount(day_indexes, values, run.days) for values in quantities)
    fill_rates = np.round(list(map(divide_or_zero, hauled, listings)), 6)
    fill_traces: list[PlotlyJson] = [
        {"type": "bar", "name": "new listings", "y": listings, "marker": {"color": STATE_COLOURS["waiting"]}},
        {"name": "share hauled", "y": fill_rates, "yaxis": "y2", "line": {"color": PALETTE[0]}},
    ]
    rate_axis = {"overlaying": "y", "side": "right", "automargin": True, "showgrid": False}
    rate_axis |= {"rangemode": "tozero", "tickmode": "auto", "tickformat": ".2~p"}
    claim_bars = [
        _build_claim_trace(run, Outcome.HAULED, "hauled", PALETTE[0]),
        _build_claim_trace(run, Outcome.GONE, "lost", PALETTE[3]),
        _build_claim_trace(run, Outcome.MISSED, "missed window", PALETTE[1]),
    ]
    if Outcome.CANCELLED in run.outcomes:
        claim_bars.append(_build_claim_trace(run, Outcome.CANCELLED, "cancelled", PALETTE[2]))
    claim_count = sum(int(trace["y"].sum()) for trace in claim_bars)
    return MarketOverview(
        listing_count=int(listings.sum()),
        hauled_count=int(hauled.sum()),
        fill_rate=divide_or_zero(hauled.sum(), listings.sum()),
        claim_count=claim_count,
        lost_claim_share=divide_or_zero(np.sum(run.outcomes == Outcome.GONE), claim_count),
        fill_rate_figure=run.build_daily_figure(fill_traces, yaxis2=rate_axis),
        claim_figure=run.build_daily_figure(claim_bars, barmode="stack"),
    )


def _find_most_frequent_places(run: StoredRun, cell_ranks: np.ndarray) -> dict[int, str]:
    """Return, by cell rank, the `place` whose `market` rows have the most listings, unless it is blank."""
    place_column = run.read_table("market")["place"].cast("string").fill_null("")
    places = place_column.combine_chunks().dictionary_encode()
    names, place_indexes = places.dictionary.to_pylist(), places.indices.to_numpy()
    is_counted = (cell_ranks < MAX_CELLS) & np.array(list(map(bool, names)), bool)[place_indexes]
    keys, groups = np.unique((cell_ranks * len(names) + place_indexes)[is_counted], return_inverse=True)
    listing_counts = np.bincount(groups, run.get_column("market", "listings")[is_counted])
    # In ascending order of listings, a cell's most frequent name is the last one to be assigned.
    ascending_keys = keys[np.argsort(listing_counts, kind="stable")].tolist()
    return {key // len(names): names[key % len(names)] for key in ascending_keys}


def _build_claim_trace(run: StoredRun, outcome: Outcome, label: str, colour: str) -> PlotlyJson:
    counts = run.sum_by_day(run.get_column("steps", "acted")[run.outcomes == outcome])
    return {"type": "bar", "name": label, "y": counts, "marker": {"color": colour}}


def _select_hot_spots(lat: np.ndarray, lng: np.ndarray) -> list[int]:
    """Return the indexes of the first points that are far enough from all points selected before them."""
    indexes: list[int] = []
    is_eligible = np.ones(len(lat), bool)
    while is_eligible.any() and len(indexes) < MAX_HOT_SPOTS:
        indexes.append(index := int(is_eligible.argmax()))
        is_eligible &= get_haversine_km(lat[index], lng[index], lat, lng) > MIN_HOT_SPOT_SEPARATION_KM
    return indexes
