"""Estimates the value of each place at each time of day from the market memory.

A place is worth spread * log(the sum of all listings' weights, each decayed by its distance). That is a soft
maximum of their surpluses less the cost of driving to them. A surplus includes the value that its drop had
at the time, so repeated estimates look several hauls ahead, as temporal-difference learning does.
"""

import math
from functools import cache

import numpy as np

from fleet.policies.planner.market_memory import GRID_SIZE, SEARCH_RADIUS_CELLS
from fleet.policies.planner.market_scales import MarketScales

UNEXPLORED_SHARE = 0.5
"""The pickups for each drop in an unexplored cell, relative to the cells that the driver chose to search."""
PRIOR_WEIGHT_COUNT, PRIOR_FARE_COUNT = 200, 50
"""With this many listings near a cell, their weights and their fares count as much as the whole grid's."""
PREMIUM_WEIGHT = 0.85
"""The mean weights already reflect a part of the fares' premium."""
MAX_LOG_FACTOR = 3.0
_CELL_DISTANCES = abs(np.arange(GRID_SIZE)[:, None] - np.arange(GRID_SIZE))
_OFFSETS_CELLS = np.arange(SEARCH_RADIUS_CELLS + 1).clip(0.3)
"""The distance along one axis to each cell of the search area, or to a listing in the driver's own cell."""
_EPSILON = 1e-9
_MIN_RELATIVE_MASS = 1e-4
"""The mass within reach of the worst place, relative to a mean drop."""


@cache
def _build_filter(decay_per_cell: float) -> np.ndarray:
    """Return the matrix that sums along one axis, with a factor `decay_per_cell` for each cell between."""
    factors = decay_per_cell ** np.arange(GRID_SIZE)
    # Tiny factors become 0, because arithmetic on subnormal numbers is slow.
    return np.where(factors > _EPSILON, factors, 0).astype(np.float32)[_CELL_DISTANCES]


_DROP_FILTER, _NEARBY_FILTER = _build_filter(0.07), _build_filter(0.32)


def update_place_values(grid: np.void, scales: MarketScales, place_weight: float) -> None:
    """Recompute the estimates of the MARKET_GRID record `grid`."""
    north_km, east_km = _OFFSETS_CELLS * grid["cell_height_km"], _OFFSETS_CELLS * grid["cell_width_km"]
    grid["decay"] = np.exp(-np.hypot(north_km[:, None], east_km) / scales.search_km)
    if not grid["drops"].any():
        grid["density"] = grid["mass"] = grid["place_yuan"] = 0
        return
    grid["density"] = density = _estimate_density(grid)
    grid["mass"] = mass = density * _estimate_quality(grid) * _estimate_phase_factors(grid, scales)
    # The filters add the distances along both axes, which is about 1 / 0.8 times the straight distance.
    row_filter, column_filter = (
        _build_filter(round(math.exp(-0.8 * grid[name] / scales.decay_km), 2))
        for name in ("cell_height_km", "cell_width_km")
    )
    reachable_mass = row_filter @ mass @ column_filter
    drop_shares = grid["drops"] / grid["drops"].sum()
    reachable_mass += _MIN_RELATIVE_MASS * np.vdot(reachable_mass[0], drop_shares) + _EPSILON
    values = np.log(reachable_mass)
    values -= (values.reshape(len(values), -1) @ drop_shares.ravel())[:, None, None]
    # A few listings say little about the next ones.
    listing_count = float(grid["fare_count"].sum())
    place_weight *= scales.strategy.place * listing_count / (listing_count + PRIOR_FARE_COUNT / 2)
    grid["place_yuan"] = values * (place_weight * scales.spread_yuan)


def _estimate_density(grid: np.void) -> np.ndarray:
    """Return the listings for each search. The prior, worth half a search, is proportional to the drops."""
    exposure, pickups = grid["exposure"], grid["pickups"]
    drops, precision = _DROP_FILTER @ grid["drops"] @ _DROP_FILTER, 1 / (exposure + 1)
    pickups_per_drop = np.vdot(pickups, precision) / (np.vdot(drops, 1 - precision) + 1)
    return (pickups + 0.5 * UNEXPLORED_SHARE * pickups_per_drop * drops) / (exposure + 0.5)


def _estimate_quality(grid: np.void) -> np.ndarray:
    """Return the mean weight of the listings near each cell, relative to all listings."""
    weights, pickups = grid["weight_sum"], grid["pickups"]
    weights = _NEARBY_FILTER @ weights @ _NEARBY_FILTER * (pickups.sum() / (weights.sum() + _EPSILON))
    return (weights + PRIOR_WEIGHT_COUNT) / (_NEARBY_FILTER @ pickups @ _NEARBY_FILTER + PRIOR_WEIGHT_COUNT)


def _estimate_phase_factors(grid: np.void, scales: MarketScales) -> np.ndarray:
    """Return the factor by which the fares near each cell raise its weights in each phase.

    A fare's premium is far less noisy than a weight, so a few searches reveal a town's best time of day.
    """
    counts, premiums = (
        _NEARBY_FILTER @ grid[name] @ _NEARBY_FILTER for name in ("fare_count", "premium_sum")
    )
    all_day_premiums = premiums.sum(axis=0) / (counts.sum(axis=0) + PRIOR_FARE_COUNT)
    phase_premiums = (premiums + PRIOR_FARE_COUNT * all_day_premiums) / (counts + PRIOR_FARE_COUNT)
    log_factors = PREMIUM_WEIGHT * scales.fare_spreads * phase_premiums
    return np.exp(log_factors.clip(-MAX_LOG_FACTOR, MAX_LOG_FACTOR))
