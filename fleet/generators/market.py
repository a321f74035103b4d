"""Generating a market's listings from a region's parameters.

Each date has its own random stream, so a longer run starts with the same listings. Only uniform numbers are
drawn from NumPy, because its other distributions may change between releases.
"""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA, OPTIONAL_CARGO_SCHEMA, Cargo
from fleet.generators.lanes import LaneMatrix, balance_matrix
from fleet.generators.region import LoadDistribution, MarketRegion
from fleet.geo.coordinates import KM_PER_DEGREE, get_haversine_km

MORNING_START_HOUR = 6
_HOUR_SECONDS, _DAY_SECONDS = 3600, 86400
_DISTANCE_BANDS_KM = np.geomspace(8, 2000, 17)
"""The upper bounds of the bands of haul distance. Each band has its own distribution of categories."""


def generate_cargo(region: MarketRegion, start: date, days: int, seed: int) -> Cargo:
    """Return `days` days of listings from the date `start`, in order of creation, with ids from 1.

    Raises:
        FleetError: The volume gives no listing, or more than MAX_LISTINGS.
    """
    dates = [start + timedelta(days=day_index) for day_index in range(days)]
    unit_volume = region.per_day * 7 / sum(region.by_weekday)
    totals = np.round(np.cumsum([0] + [unit_volume * region.by_weekday[day.weekday()] for day in dates]))
    limits.check_limit(totals[-1], limits.MAX_LISTINGS, "listings", "cargo.per_day times days")
    if not totals[-1]:
        raise FleetError(f"no listing is generated in {days} days; raise cargo.per_day")
    sampler = _ListingSampler(region)
    daily_columns = [
        sampler.sample_day(np.random.default_rng([seed % 2**64, day.toordinal()]), day, int(count))
        for day, count in zip(dates, np.diff(totals), strict=True)
    ]
    # Removing each column from the days as it is joined halves the peak memory.
    columns = {name: np.concatenate([day.pop(name) for day in daily_columns]) for name in [*daily_columns[0]]}
    return Cargo.from_table(_build_table(region, columns), start)


def get_next_morning_midnight(hours: np.ndarray) -> np.ndarray:
    """Return the midnight before the next morning, in hours. From MORNING_START_HOUR, that is tomorrow's."""
    return (hours - MORNING_START_HOUR) // 24 * 24 + 24


def interpolate_curve(curve: Mapping[float, float], inputs: np.ndarray) -> np.ndarray:
    """Evaluate the piecewise linear function through the points of `curve`."""
    return np.interp(inputs, *np.array(sorted(curve.items())).T)


def _build_table(region: MarketRegion, columns: dict[str, np.ndarray]) -> pa.Table:
    """Convert sampled columns, which hold indexes for names and seconds for times, to CARGO_SCHEMA."""
    places = [place.name for place in region.places]
    categories = [category.name for category in region.categories]
    labels = {"category": categories, "origin": places, "destination": places, "trucks": list(region.trucks)}
    arrays = {"cargo_id": pa.array(np.arange(len(columns["created"])) + 1).cast(pa.string())}
    for name in CARGO_SCHEMA.names[1:]:
        if name in labels:
            dictionary, codes = np.unique(labels[name], return_inverse=True)
            indexes = codes.astype(np.int32)[columns[name]]
            arrays[name] = pa.DictionaryArray.from_arrays(indexes, dictionary.tolist())
        else:
            null_mask = columns["has_no_window"] if name in ("opens", "closes") else None
            arrays[name] = pa.array(columns[name], CARGO_SCHEMA.field(name).type, mask=null_mask)
    table = pa.table(arrays, schema=CARGO_SCHEMA)
    if any(equipment := [category.equipment or "" for category in region.categories]):
        table = table.append_column(
            "equipment", pa.array(equipment).dictionary_encode().take(columns["category"])
        )
    for field in OPTIONAL_CARGO_SCHEMA:
        if field.name in columns:
            table = table.append_column(field, pa.array(columns[field.name], field.type))
    return table


class _ListingSampler:
    """Draws listings from a region's distributions, which it computes once for all days."""

    def __init__(self, region: MarketRegion) -> None:
        self._region = region
        self._lat, self._lng, self._spread_km, mean_yuan = np.array(
            [(place.lat, place.lng, place.spread_km, place.mean_yuan) for place in region.places], float
        ).T
        lanes = LaneMatrix(region.places, region.decay, region.min_haul_km or 0)
        self._lane_cdf = _to_cdf(lanes.shares.ravel())
        weighted_yuan = (lanes.shares * interpolate_curve(region.fare_yuan, lanes.haul_km)).sum(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            fare_factors = mean_yuan * lanes.shares.sum(1) / weighted_yuan
        self._origin_fare_factors = np.nan_to_num(fare_factors, nan=1).clip(0.5, 2)
        # The CDF of band b is shifted to run from b to b + 1, so that one search serves all bands.
        band_offsets = np.arange(len(_DISTANCE_BANDS_KM))[:, None]
        self._category_cdfs = (_compute_category_cdfs(region, lanes) + band_offsets).ravel()

    def sample_day(self, rng: Generator, day: date, count: int) -> dict[str, np.ndarray]:
        """Return the columns of `count` listings that are created on `day`."""
        region = self._region
        origins, destinations = np.divmod(_sample_indexes(rng, self._lane_cdf, count), len(region.places))
        pickup_lat, pickup_lng = self._sample_points(rng, origins)
        drop_lat, drop_lng = self._sample_points(rng, destinations)
        haul_km = get_haversine_km(pickup_lat, pickup_lng, drop_lat, drop_lng)
        categories = np.searchsorted(self._category_cdfs, _find_bands(haul_km) + rng.random(count), "right")
        fares_yuan = interpolate_curve(region.fare_yuan, haul_km) * self._origin_fare_factors[origins]
        fares_yuan *= interpolate_curve(region.fare_factor, rng.random(count))
        fare_factors = np.array([category.fare_factor or 1 for category in region.categories])
        fares_yuan *= fare_factors[categories % len(region.categories)]
        haul_minutes = interpolate_curve(region.haul_minutes, haul_km)
        haul_minutes *= interpolate_curve(region.haul_factor, rng.random(count))
        columns = self._sample_times(rng, day, count) | {
            **{"origin": origins.astype(np.int32), "pickup_lat": pickup_lat, "pickup_lng": pickup_lng},
            **{"destination": destinations.astype(np.int32), "drop_lat": drop_lat, "drop_lng": drop_lng},
            "category": (categories % len(region.categories)).astype(np.int32),
            "haul_minutes": np.maximum(haul_minutes, 1).astype(np.int32),
            "price_yuan": np.round(np.maximum(fares_yuan, 0), 2),
            "trucks": _sample_indexes(rng, _to_cdf(region.trucks.values()), count).astype(np.int32),
        }
        return columns | _sample_loads(rng, region.loads, haul_km, columns) if region.loads else columns

    def _sample_points(self, rng: Generator, place_indexes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a normally distributed point around each place, by the Box-Muller transform."""
        count, decimals = len(place_indexes), self._region.decimals
        radii = self._spread_km[place_indexes] / KM_PER_DEGREE * np.sqrt(-2 * np.log1p(-rng.random(count)))
        bearings = 2 * np.pi * rng.random(count)
        lat = (self._lat[place_indexes] + radii * np.cos(bearings)).clip(-90, 90)
        lng_scales = np.cos(np.radians(self._lat))[place_indexes]
        lng = self._lng[place_indexes] + radii * np.sin(bearings) / lng_scales
        return np.round(lat, decimals), np.round((lng + 180) % 360 - 180, decimals)

    def _sample_times(self, rng: Generator, day: date, count: int) -> dict[str, np.ndarray]:
        """Return the columns of listing times and load windows, in seconds since 1970."""
        windows, hour_cdf = self._region.windows, [0, *_to_cdf(self._region.by_hour)]
        seconds = np.interp(np.sort(rng.random(count)), hour_cdf, np.arange(25) * _HOUR_SECONDS)
        created = (day - date(1970, 1, 1)).days * _DAY_SECONDS + seconds.astype(np.int64)
        hours = created // _HOUR_SECONDS
        morning_hours = get_next_morning_midnight(hours) + _sample_keys(rng, windows.morning_hours, count)
        loads_in_morning = rng.random(count) < np.array(windows.morning_by_hour)[hours % 24]
        other_hours = hours + _sample_keys(rng, windows.lead_hours, count)
        opens = np.where(loads_in_morning, morning_hours, other_hours) * _HOUR_SECONDS
        window_seconds = _sample_keys(rng, windows.minutes, count) * 60
        opens -= np.where(window_seconds >= _DAY_SECONDS, opens % _DAY_SECONDS, 0)
        lifetime_seconds = interpolate_curve(self._region.listed_minutes, rng.random(count)) * 60
        return {
            "created": created,
            "removed": created + np.maximum(lifetime_seconds, 0).astype(np.int64),
            "opens": opens,
            "closes": opens + window_seconds,
            "has_no_window": rng.random(count) < windows.absent,
        }


def _sample_loads(
    rng: Generator, loads: LoadDistribution, haul_km: np.ndarray, columns: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return the optional columns, given the other `columns` of the same listings."""
    detours, weights_kg, slack_minutes = (
        interpolate_curve(curve, rng.random(len(haul_km)))
        for curve in (loads.detour, loads.weight_kg, loads.slack_minutes)
    )
    transit_hours = np.ceil((columns["haul_minutes"] * loads.transit_factor + slack_minutes) / 60)
    return {
        "road_km": np.round(haul_km * detours, 1),
        "weight_kg": np.round(weights_kg, -2),
        "deadline": columns["closes"] + transit_hours.astype(np.int64) * _HOUR_SECONDS,
    }


def _compute_category_cdfs(region: MarketRegion, lanes: LaneMatrix) -> np.ndarray:
    """Return the cumulative distribution of categories in each distance band.

    Each category is weighted by a power of the distance. If distances are log-normal, the chosen exponent
    gives the category its mean haul.
    """
    bands = _find_bands(lanes.haul_km).ravel()
    band_shares = np.bincount(bands, lanes.shares.ravel(), len(_DISTANCE_BANDS_KM)) + 1e-12
    log_km = np.log(_DISTANCE_BANDS_KM) - np.average(np.log(_DISTANCE_BANDS_KM), weights=band_shares)
    log_variance = max(np.average(log_km**2, weights=band_shares), 0.1)
    weights, haul_km = np.array([(category.listings, category.haul_km) for category in region.categories]).T
    exponents = np.log(haul_km / np.average(haul_km, weights=weights)) / log_variance
    shares = balance_matrix(np.exp(np.outer(log_km, exponents.clip(-4, 4))), band_shares, weights)
    return np.array([_to_cdf(category_shares) for category_shares in shares])


def _find_bands(haul_km: np.ndarray) -> np.ndarray:
    return np.searchsorted(_DISTANCE_BANDS_KM[:-1], haul_km)


def _to_cdf(weights: Iterable[float]) -> np.ndarray:
    """Return the cumulative distribution of `weights`, which ends at 1."""
    sums = np.cumsum(weights if isinstance(weights, np.ndarray) else list(weights))
    return sums / sums[-1]


def _sample_indexes(rng: Generator, cdf: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(cdf, rng.random(count), "right")


def _sample_keys(rng: Generator, weights: Mapping[int, float], count: int) -> np.ndarray:
    return np.array(list(weights))[_sample_indexes(rng, _to_cdf(weights.values()), count)]
