"""A grid of square zones, for pricing and for a run's market figures."""

import numpy as np

from fleet.domain.clock import DAY_MINUTES

_KM_PER_DEGREE = 111.195
_SAMPLE_SIZE = 20_000
_MIN_ZONE_KM = 0.25


def sample_listings(listings: np.ndarray) -> np.ndarray:
    """Return LISTING records from which to estimate the scale of a market.

    They are from the first day if it has any, so that a later intervention does not change them.
    """
    rows = np.flatnonzero(listings["created"] < DAY_MINUTES)
    rows = rows if len(rows) else np.arange(len(listings))
    return listings.take(rows[:: len(rows) // _SAMPLE_SIZE + 1])


def choose_zone_km(listings: np.ndarray) -> float:
    """Return half of the median haul, rounded to a power of 2 so that similar markets have the same zones."""
    return float(
        2 ** np.rint(np.log2(max(np.median(sample_listings(listings)["haul_km"]) / 2, _MIN_ZONE_KM)))
    )


def get_zone_keys(lat: np.ndarray, lng: np.ndarray, zone_km: float) -> np.ndarray:
    """Return an integer below 2**41 that identifies each point's zone."""
    zone_degrees = zone_km / _KM_PER_DEGREE
    rows = ((lat + 90) / zone_degrees).astype(np.int64)
    if not len(rows):
        return rows
    row_lats = (np.arange(first_row := rows.min(), rows.max() + 1) + 0.5) * zone_degrees - 90
    zones_per_degree = np.abs(np.cos(np.radians(row_lats))) / zone_degrees
    return rows << 20 | ((lng + 180) * zones_per_degree[rows - first_row]).astype(np.int64)


def count_in_zones(zone_keys: np.ndarray, member_keys: np.ndarray) -> np.ndarray:
    """Return, for each of `zone_keys`, the number of `member_keys` that equal it."""
    member_keys = np.sort(member_keys)
    return member_keys.searchsorted(zone_keys, "right") - member_keys.searchsorted(zone_keys, "left")
