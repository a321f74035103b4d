"""Estimating a region's parameters from a user's cargo."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.generators import region
from fleet.generators.lanes import LaneMatrix
from fleet.generators.market import MORNING_START_HOUR, get_next_morning_midnight, interpolate_curve
from fleet.geo.coordinates import get_haversine_km

_MIN_LISTINGS = 30
_QUANTILE_LEVELS = np.array([0, 0.01, 0.02, *np.arange(1, 20) / 20, 0.98, 0.99, 1]).round(2)
_MIN_CELL_DEGREES = 0.1
_MAX_SPREAD_KM = 20  # A name whose points spread further becomes one place for each grid cell.
_PRIOR_LISTINGS = 10  # A mean of few listings shrinks toward the market's mean, as if by this many more.


class _PointClusters(NamedTuple):
    """The size, centroid and spread of each cluster of points, by cluster index."""

    sizes: np.ndarray
    lat: np.ndarray
    lng: np.ndarray
    spread_km: np.ndarray


def fit_region(cargo: Cargo) -> region.MarketRegion:
    """Return a region that generates listings like those of `cargo`.

    Raises:
        FleetError: `cargo` has fewer than 30 listings.
    """
    listings, haul_km = cargo.listings, cargo.listings["haul_km"]
    if len(listings) < _MIN_LISTINGS:
        raise FleetError(f"fitting needs at least {_MIN_LISTINGS} listings, and the file has {len(listings)}")
    fare_curve, fare_ratios = _fit_distance_curve(haul_km, listings["price_yuan"])
    minutes_curve, minutes_ratios = _fit_distance_curve(haul_km, listings["haul_minutes"])
    places, origin_fare_factors = _fit_places(cargo, interpolate_curve(fare_curve, haul_km))
    weekday_volumes = _fit_weekday_volumes(cargo)
    lat = listings["pickup_lat"][:10_000]
    truck_labels = [",".join(f"{length:g}" for length in lengths) for lengths in cargo.vocabulary.trucks]
    return region.MarketRegion(
        version=1,
        per_day=round(weekday_volumes.mean(), 2),
        by_hour=np.bincount(listings["created"] // 60 % 24, minlength=24).tolist(),
        by_weekday=(weekday_volumes / weekday_volumes.mean()).round(3).tolist(),
        decay=_fit_decay(places, haul_km.mean()),
        decimals=next((digits for digits in range(2, 6) if (lat.round(digits) == lat).all()), 6),
        fare_yuan=fare_curve,
        # The variation that the origin explains must not be drawn a second time as noise.
        fare_factor=_fit_quantiles(fare_ratios / origin_fare_factors, preserve_mean=True),
        haul_minutes=minutes_curve,
        haul_factor=_fit_quantiles(minutes_ratios, preserve_mean=True),
        listed_minutes=_fit_quantiles(listings["removed"] - listings["created"]),
        windows=_fit_load_windows(listings),
        trucks={truck_labels[code]: count for code, count in _count_values(listings["trucks"]).items()},
        categories=_fit_categories(cargo),
        places=places,
    )


def _fit_categories(cargo: Cargo) -> tuple[region.RegionCategory, ...]:
    codes, haul_km = cargo.listings["category"], cargo.listings["haul_km"]
    counts = np.bincount(codes)
    means_km = (np.bincount(codes, haul_km) + _PRIOR_LISTINGS * haul_km.mean()) / (counts + _PRIOR_LISTINGS)
    return tuple(
        region.RegionCategory(name=name, listings=count, haul_km=max(round(mean_km, 1), 0.1))
        for name, count, mean_km in zip(cargo.vocabulary.categories, counts, means_km, strict=False)
        if count
    )


def _fit_weekday_volumes(cargo: Cargo) -> np.ndarray:
    """Return the mean listings on each weekday, ignoring sparse days at either end of the data.

    Less than two weeks of data cannot show a weekly cycle, so every weekday then gets the overall mean.
    """
    days = cargo.listings["created"] // DAY_MINUTES
    distinct_days, counts = np.unique(days, return_counts=True)
    first_day, last_day = distinct_days[counts * 10 >= np.median(counts)][[0, -1]]
    daily_counts = np.bincount(days[(days >= first_day) & (days <= last_day)] - first_day)
    if len(daily_counts) < 14:
        return np.full(7, daily_counts.mean())
    weekdays = (np.arange(len(daily_counts)) + first_day + cargo.start.weekday()) % 7
    return np.bincount(weekdays, daily_counts) / np.bincount(weekdays)


def _fit_distance_curve(haul_km: np.ndarray, values: np.ndarray) -> tuple[dict[float, float], np.ndarray]:
    """Return the mean of `values` by haul distance, and each value's ratio to that curve."""
    edges_km = np.quantile(haul_km, _QUANTILE_LEVELS[1:-1] if len(haul_km) > 2000 else [0.25, 0.5, 0.75])
    _, bands, counts = np.unique(np.searchsorted(edges_km, haul_km), return_inverse=True, return_counts=True)
    band_km, means = np.bincount(bands, haul_km) / counts, np.bincount(bands, values) / counts
    curve = dict(zip(band_km.round(1).tolist(), means.round(1).tolist(), strict=True))
    if len(band_km) > 2:  # Extrapolate to three times the last band's distance.
        slope = max((means[-1] - means[-3]) / (band_km[-1] - band_km[-3]), 0)
        curve[round(3 * float(band_km[-1]) + 1, 1)] = round(float(means[-1] + 2 * band_km[-1] * slope), 1)
    return curve, values / np.maximum(interpolate_curve(curve, haul_km), 0.01)


def _fit_quantiles(values: np.ndarray, preserve_mean: bool = False) -> dict[float, float]:
    """Return the quantiles of `values`, scaled to have the same mean if `preserve_mean` is true."""
    # Quantiles are interpolated linearly, so one outlier at either end would distort 1% of all draws.
    quantiles = np.quantile(values, _QUANTILE_LEVELS.clip(0.002, 0.998))
    if preserve_mean and quantiles.any():
        quantiles *= values.mean() / np.trapezoid(quantiles, _QUANTILE_LEVELS)
    return dict(zip(_QUANTILE_LEVELS.tolist(), quantiles.round(3).tolist(), strict=True))


def _fit_places(cargo: Cargo, expected_yuan: np.ndarray) -> tuple[tuple[region.RegionPlace, ...], np.ndarray]:
    """Return the places and, for each listing, the factor by which its origin's fares exceed the expected.

    `expected_yuan` is each listing's fare as predicted from its distance alone.
    """
    listings, names = cargo.listings, cargo.vocabulary.places
    name_codes = np.concatenate([listings["origin"], listings["destination"]])
    lat = np.concatenate([listings["pickup_lat"], listings["drop_lat"]])
    lng = np.concatenate([listings["pickup_lng"], listings["drop_lng"]])
    cluster_indexes = _assign_clusters(name_codes, lat, lng)
    clusters = _summarize_clusters(cluster_indexes, lat, lng)
    origins, cluster_count = cluster_indexes[: len(listings)], len(clusters.sizes)
    pickups = np.bincount(origins, minlength=cluster_count)
    total_yuan = np.bincount(origins, listings["price_yuan"], cluster_count)
    prior_yuan = _PRIOR_LISTINGS * max(expected_yuan.mean(), 0.01)
    total_expected_yuan = np.bincount(origins, expected_yuan, cluster_count)
    fare_factors = (total_yuan + prior_yuan) / (total_expected_yuan + prior_yuan)
    has_own_fare = pickups >= 3 * _PRIOR_LISTINGS
    pairs, counts = np.unique(cluster_indexes * len(names) + name_codes, return_counts=True)
    # The pairs of cluster and name come in order of frequency, so each cluster keeps its most frequent name.
    name_codes_by_cluster = dict(divmod(pair, len(names)) for pair in pairs[counts.argsort(kind="stable")])
    places = tuple(
        region.RegionPlace(
            name=names[name_codes_by_cluster[index]],
            lat=round(clusters.lat[index].clip(-85, 85), 4),
            lng=round(clusters.lng[index], 4),
            spread_km=min(round(clusters.spread_km[index], 1), 500),
            pickups=pickups[index],
            drops=clusters.sizes[index] - pickups[index],
            mean_yuan=(round(total_yuan[index] / pickups[index], 1) or None) if has_own_fare[index] else None,
        )
        for index in range(cluster_count)
    )
    return places, np.where(has_own_fare, fare_factors, 1)[origins]


def _assign_clusters(name_codes: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """Return each point's cluster index.

    Points are grouped by name, and a widely spread name is split into grid cells. With too many names, they
    are grouped by cell alone. Cells grow until there are at most MAX_FITTED_PLACES clusters.
    """
    _, name_indexes = np.unique(name_codes, return_inverse=True)
    uses_grid = _summarize_clusters(name_indexes, lat, lng).spread_km[name_indexes] > _MAX_SPREAD_KM
    if name_indexes.max() >= region.MAX_FITTED_PLACES // 2:
        name_indexes, uses_grid = np.zeros_like(name_indexes), np.ones_like(uses_grid)
    cell_degrees = _MIN_CELL_DEGREES
    while True:
        cells = ((lat + 90) // cell_degrees * 10_000 + (lng + 180) // cell_degrees + 1).astype(np.int64)
        keys, cluster_indexes = np.unique(name_indexes * 10**8 + cells * uses_grid, return_inverse=True)
        if len(keys) <= region.MAX_FITTED_PLACES:
            return cluster_indexes
        cell_degrees *= 1.5


def _summarize_clusters(cluster_indexes: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> _PointClusters:
    sizes = np.bincount(cluster_indexes)
    mean_lat, mean_lng = np.bincount(cluster_indexes, lat) / sizes, np.bincount(cluster_indexes, lng) / sizes
    km = get_haversine_km(lat, lng, mean_lat[cluster_indexes], mean_lng[cluster_indexes])
    return _PointClusters(sizes, mean_lat, mean_lng, np.sqrt(np.bincount(cluster_indexes, km**2) / sizes / 2))


def _fit_decay(places: tuple[region.RegionPlace, ...], target_km: float) -> float:
    """Return the gravity model's exponent that gives a mean haul of `target_km`, found by bisection."""
    low, high = -2.0, 12.0
    for _ in range(13):
        middle = (low + high) / 2
        low, high = (middle, high) if LaneMatrix(places, middle).mean_haul_km > target_km else (low, middle)
    return round((low + high) / 2, 3)


def _fit_load_windows(listings: np.ndarray) -> region.LoadWindowDistribution:
    with_window = listings[(listings["closes"] < NEVER) & (listings["closes"] > listings["opens"])]
    window_minutes = with_window["closes"] - with_window["opens"]
    # A window of a day or more is generated to open at midnight, so only shorter ones give opening hours.
    with_short_window = with_window[window_minutes < DAY_MINUTES]
    created_hours, opening_hours = with_short_window["created"] // 60, with_short_window["opens"] // 60
    morning_hours = opening_hours - get_next_morning_midnight(created_hours)
    loads_in_morning = (morning_hours >= MORNING_START_HOUR) & (morning_hours <= 12)
    hourly_counts = np.maximum(np.bincount(created_hours % 24, minlength=24), 1)
    morning_shares = np.bincount(created_hours % 24, loads_in_morning, 24) / hourly_counts
    return region.LoadWindowDistribution(
        absent=round(float((listings["closes"] >= NEVER).mean()), 3),
        minutes=_count_values(np.maximum(window_minutes + 7, 15) // 15 * 15) or {60: 1},
        morning_by_hour=morning_shares.round(3).tolist(),
        morning_hours=_count_values(morning_hours[loads_in_morning]) or {8: 1},
        lead_hours=_count_values(np.maximum(opening_hours - created_hours, 0)[~loads_in_morning]) or {0: 1},
    )


def _count_values(values: np.ndarray) -> dict[int, float]:
    """Return the counts of the 200 most frequent values, sorted by value."""
    distinct, counts = np.unique(values, return_counts=True)
    return dict(sorted(Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True))).most_common(200)))
