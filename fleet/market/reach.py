"""Finds out, after a run, whether any truck could have taken each listing."""

from enum import IntEnum

import numpy as np

from fleet.core.jit import kernel
from fleet.geo.coordinates import to_unit_vector
from fleet.geo.travel import TravelModel, is_beyond_reach
from fleet.market.zones import sample_listings

FREE_PERIOD = np.dtype(
    [
        ("vector", "f8", 3),  # the truck's position on the unit sphere
        ("cost_per_km", "f8"),
        ("began", "i4"),
        ("ended", "i4"),
        ("vehicle", "i4"),  # an index into the truck masks
        ("is_idle", "i4"),  # whether the driver then chose to wait or to drive empty
    ]
)
"""A time in which a truck had no load."""


class Reach(IntEnum):
    """The most available truck that could have reached a listing."""

    NONE = 0
    FREE_TRUCK = 1
    IDLE_TRUCK = 2


def measure_reach(
    listings: np.ndarray,
    last_minutes: np.ndarray,
    max_reach: np.ndarray,
    periods: np.ndarray,
    truck_masks: np.ndarray,
    travel: TravelModel,
) -> np.ndarray:
    """Return each listing's `Reach`, but at most its element of `max_reach`, at which the search stops.

    A truck is in reach if it fits, is free while the listing is live, and could drive to the pickup before
    the load window closes and for less than the price.

    Args:
        listings: LISTING records.
        last_minutes: The last minute in which each was live.
        max_reach: For each listing, a `Reach` as int8.
        periods: FREE_PERIOD records, which end by the horizon.
        truck_masks: By vehicle and a listing's `trucks`, whether the truck fits.
        travel: The speed and the detour of a straight-line drive.
    """
    sample = sample_listings(listings)
    bucket_minutes = int(np.clip(np.median(sample["removed"].astype(float) - sample["created"]), 10, 240))
    first_buckets = periods["began"] // bucket_minutes
    bucket_counts = periods["ended"] // bucket_minutes - first_buckets + 1
    indexes = np.arange(len(periods)).repeat(bucket_counts)
    buckets = (first_buckets - bucket_counts.cumsum() + bucket_counts)[indexes] + np.arange(len(indexes))
    # Idle periods come first in a bucket, so that the first truck in reach is the most available one.
    periods = periods.take(indexes[np.argsort(2 * buckets - periods["is_idle"][indexes], kind="stable")])
    bucket_starts = np.append(0, np.bincount(buckets).cumsum())
    reach, listings = np.zeros(len(listings), np.int8), listings.view()
    listings.flags.writeable = False  # as in the index, so that the kernel compiles only once
    _fill_reach(
        listings, last_minutes, max_reach, periods, bucket_starts, bucket_minutes, truck_masks, travel, reach
    )
    return reach


@kernel
def _fill_reach(
    listings: np.ndarray,
    last_minutes: np.ndarray,
    max_reach: np.ndarray,
    periods: np.ndarray,
    bucket_starts: np.ndarray,
    bucket_minutes: int,
    truck_masks: np.ndarray,
    travel: TravelModel,
    reach: np.ndarray,
) -> None:
    for row in range(len(listings)):
        listing = listings[row]
        last_minute = min(last_minutes[row], listing.closes)
        if not max_reach[row] or listing.opens > listing.closes or last_minute < listing.created:
            continue
        pickup = to_unit_vector(listing.pickup_lat, listing.pickup_lng)
        end_bucket = min(last_minute // bucket_minutes + 1, len(bucket_starts) - 1)
        for bucket in range(max(listing.created, 0) // bucket_minutes, end_bucket):
            for index in range(bucket_starts[bucket], bucket_starts[bucket + 1]):
                period = periods[index]
                if reach[row] >= min(1 + period.is_idle, max_reach[row]):
                    break
                departure = max(period.began, listing.created)
                if (
                    departure <= min(period.ended, last_minute)
                    and truck_masks[period.vehicle, listing.trucks]
                ):
                    position = period.vector[0], period.vector[1], period.vector[2]
                    limits = period.cost_per_km, listing.price_yuan, float(listing.closes - departure)
                    if not is_beyond_reach(travel, position, pickup, *limits):
                        reach[row] = min(1 + period.is_idle, max_reach[row])
