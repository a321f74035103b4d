"""Selects the most profitable yards for drivers who return each night."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.hauls import get_loaded_km
from fleet.geo.travel import measure_drive
from fleet.siting import grid
from fleet.siting.results import LatLng, Yard
from fleet.siting.yard_simulation import YardSettings, count_active_days, sample_cargo_days, simulate_yards

YardIndexes = tuple[int, ...]
"""A set of yards, as indexes into the candidate cells."""

HISTORY_DAYS = 28
CANDIDATE_COUNT, CANDIDATE_SPACING_METRES = 300, 4000
SHORTLIST_SIZE = 100
EXTRA_FINALIST_COUNT, MAX_FINALISTS = 3, 12
SMOOTHING_METRES = 8000
"""One driver's month is noisy, so the candidates' results are smoothed with a kernel of this bandwidth."""
VISIBLE_LISTING_COUNT = 600
"""The number of nearest listings that a driver could scan in a morning."""
MORNING_MINUTES = 240
TOP_LOAD_COUNT = 8
"""A morning's value is the mean of this many best loads, because a driver seldom gets the very best."""


def select_yards(
    cargo: Cargo, count: int, settings: YardSettings, spacing_km: float = 10, seed: int = 0
) -> list[Yard]:
    """Return the `count` best yards for the last HISTORY_DAYS of `cargo`, best first, without addresses.

    Candidate cells are shortlisted by the single round trips on offer, and ranked by simulating one driver
    at each. A local search then simulates the whole fleet, starting from the best cells or from the busiest
    districts.

    Raises:
        FleetError: Fewer than `count` cells that are `spacing_km` apart have profitable round trips.
    """
    days = count_active_days(cargo)
    cargo = sample_cargo_days(cargo, max(days - HISTORY_DAYS, 0), min(days, HISTORY_DAYS))
    districts = np.array(find_busiest_districts(cargo, count + 2))
    cells = np.r_[grid.get_cells(*districts.T), _select_candidate_cells(cargo.listings)]
    coordinates, points = np.column_stack(grid.get_cell_centres(cells)), grid.get_cell_points(cells)
    trip_nets = _estimate_round_trip_nets(cargo.listings, cells, settings)
    estimates = np.sort(trip_nets, axis=2)[:, :, -TOP_LOAD_COUNT:].mean(axis=(0, 2))
    shortlist = grid.rank_descending(estimates)[: min(max(SHORTLIST_SIZE, 6 * count), (estimates > 0).sum())]
    solo_nets, spacing_metres = np.full(len(cells), -np.inf), spacing_km * 1000
    if len(shortlist):
        solo_nets[shortlist] = _simulate_solo_drivers(coordinates[shortlist], cargo, settings, seed)
    solo_nets[solo_nets <= 0] = -np.inf
    best_solo = grid.select_spaced(points, solo_nets, count + EXTRA_FINALIST_COUNT, spacing_metres)
    if len(best_solo) < count:
        raise FleetError(
            f"only {len(best_solo)} bases, {spacing_km:g} km apart, have profitable round trips between "
            f"{settings.leave_hour}:00 and {settings.home_hour}:00; ask for fewer, or allow a longer day"
        )

    @cache
    def simulate_nets(indexes: YardIndexes) -> np.ndarray:
        return simulate_yards(coordinates[list(indexes)].tolist(), cargo, settings, seed).net_yuan

    district_points = points[: len(districts)]
    busiest = grid.select_spaced(district_points, -np.arange(len(districts)), len(districts), spacing_metres)
    starts = [tuple(ranking[:count]) for ranking in (best_solo, busiest) if len(ranking) >= count]
    selected = max(starts, key=lambda indexes: simulate_nets(indexes).sum())
    for finalist in [*best_solo, *busiest][:MAX_FINALISTS]:
        selected = _try_swaps(selected, finalist, simulate_nets, points, spacing_metres)
    trip_counts, yards = (trip_nets > 0).sum(axis=2).mean(axis=0), []
    for index, net_yuan in zip(selected, simulate_nets(selected).tolist(), strict=True):
        lat, lng = (round(degrees, 6) for degrees in coordinates[index].tolist())
        yards.append(Yard(grid.encode_geohash(lat, lng), "", lat, lng, net_yuan, float(trip_counts[index])))
    return sorted(yards, key=lambda yard: -yard.daily_yuan)


def find_busiest_districts(cargo: Cargo, count: int) -> list[LatLng]:
    """Return the median pickup point of each of the `count` districts with the most pickups.

    A listing with no origin name belongs to its geohash-5 block. Districts repeat if there are too few.
    """
    listings, has_name = cargo.listings, np.array([bool(name) for name in cargo.vocabulary.places])
    lat, lng, origins = listings["pickup_lat"], listings["pickup_lng"], listings["origin"]
    blocks = grid.get_blocks(grid.get_cells(lat, lng))
    districts = np.where(has_name[origins], origins, len(has_name) + blocks)
    codes, counts = np.unique(districts, return_counts=True)
    masks = (districts == code for code in np.resize(codes[grid.rank_descending(counts)], count))
    return [(float(np.median(lat[mask])), float(np.median(lng[mask]))) for mask in masks]


def _try_swaps(
    selected: YardIndexes,
    finalist: int,
    simulate_nets: Callable[[YardIndexes], np.ndarray],
    points: np.ndarray,
    spacing_metres: float,
) -> YardIndexes:
    """Return the best of `selected` and its variants with `finalist` for the nearest or the worst yard.

    Drivers compete for the best loads, so a yard that is good alone can be poor beside another. A variant
    that violates `spacing_metres` is skipped.
    """
    distances = np.linalg.norm(points[list(selected)] - points[finalist], axis=1)
    variants = [
        (*selected[:index], finalist, *selected[index + 1 :])
        for index in sorted({int(distances.argmin()), int(simulate_nets(selected).argmin())})
        if (np.delete(distances, index) > spacing_metres).all()
    ]
    return max([selected, *variants], key=lambda indexes: simulate_nets(indexes).sum())


def _select_candidate_cells(listings: np.ndarray) -> np.ndarray:
    """Return the cells with the most pickups, spaced apart so that they cover the market."""
    pickup_cells = grid.get_cells(listings["pickup_lat"], listings["pickup_lng"])
    cells, counts = np.unique(pickup_cells, return_counts=True)
    points = grid.get_cell_points(cells)
    return cells[grid.select_spaced(points, counts, CANDIDATE_COUNT, CANDIDATE_SPACING_METRES)]


def _simulate_solo_drivers(yards: np.ndarray, cargo: Cargo, settings: YardSettings, seed: int) -> np.ndarray:
    """Return the smoothed daily net of one driver without competitors at each (lat, lng) row of `yards`."""
    world = settings.world.model_copy(update={"kind": "private"})
    earnings = simulate_yards(yards.tolist(), cargo, replace(settings, drivers_per_yard=1, world=world), seed)
    points = grid.to_cartesian(*yards.T)
    weights = np.exp(-0.5 * (cdist(points, points) / SMOOTHING_METRES) ** 2)
    return weights @ earnings.net_yuan / weights.sum(axis=1)


def _estimate_round_trip_nets(listings: np.ndarray, cells: np.ndarray, settings: YardSettings) -> np.ndarray:
    """Return the net of each round trip, by day, cell and visible listing. An infeasible trip nets 0."""
    days, travel = np.unique(listings["created"] // DAY_MINUTES), settings.world.travel
    lat, lng = grid.get_cell_centres(cells[:, None])
    nets = np.zeros((len(days), len(cells), VISIBLE_LISTING_COUNT), np.float32)
    for day_index, day in enumerate(days):
        leave_minute = day * DAY_MINUTES + settings.leave_hour * 60
        is_created = listings["created"] <= leave_minute + MORNING_MINUTES
        live = listings[is_created & (listings["removed"] >= leave_minute)]
        if not (count := min(VISIBLE_LISTING_COUNT, len(live))):
            continue
        tree = KDTree(grid.to_cartesian(live["pickup_lat"], live["pickup_lng"]))
        loads = live[tree.query(grid.get_cell_points(cells), count)[1].reshape(len(cells), count)]
        start_minute = np.maximum(loads["created"], leave_minute)
        pickup, drop = (loads["pickup_lat"], loads["pickup_lng"]), (loads["drop_lat"], loads["drop_lng"])
        pickup_km, pickup_minutes = measure_drive(travel, lat, lng, *pickup, start_minute)
        arrival_minute = start_minute + pickup_minutes
        drop_minute = np.maximum(arrival_minute, loads["opens"]) + loads["haul_minutes"]
        return_km, return_minutes = measure_drive(travel, *drop, lat, lng, drop_minute)
        is_feasible = arrival_minute <= loads["closes"]
        is_feasible &= drop_minute + return_minutes <= day * DAY_MINUTES + settings.home_hour * 60
        loaded_km = get_loaded_km(travel, loads["road_km"], loads["haul_km"])
        cost_yuan = settings.cost_per_km * (pickup_km + loaded_km + return_km)
        nets[day_index, :, :count] = np.maximum(loads["price_yuan"] - cost_yuan, 0) * is_feasible
    return nets
