"""The messages between drivers and the market. `driver_index` is a driver's position in the fleet."""

from typing import NamedTuple

import numpy as np

from fleet.domain.records import HaulEffect, Listing
from fleet.domain.regulation import RESTED, DutyState
from fleet.market.event_keys import MINUTE_SHIFT, build_event_key


class SearchRequest(NamedTuple):
    """Requests the `k` live listings whose pickups are nearest to a point."""

    driver_index: int
    event_key: int
    lat: float
    lng: float
    k: int
    truck_lat: float = 0.0
    """The truck's position, from which the platform ranks and dispatches."""
    truck_lng: float = 0.0


class DispatchResponse(NamedTuple):
    """The result of a search that waited for a batch, and the minute at which the driver has read it."""

    end_minute: int
    listings: np.ndarray


class ClaimRequest(NamedTuple):
    """Claims the first available listing of `rows`, for a truck at (`lat`, `lng`)."""

    driver_index: int
    event_key: int
    lat: float
    lng: float
    rows: tuple[int, ...]
    failed_count: int = 0
    """The number of `rows` that have failed so far, which is also the index of the row to try."""
    duty: DutyState = RESTED

    def build_retry(self, seed: int, horizon: int) -> "ClaimRequest | None":
        """Return the claim on the next row one minute later, or None if no row or no time remains."""
        minute = (self.event_key >> MINUTE_SHIFT) + 1
        if self.failed_count + 1 == len(self.rows) or minute >= horizon:
            return None
        key = build_event_key(seed, self.driver_index, minute, 0, False)
        # `_replace` takes three times as long, and a dense market retries most claims.
        return ClaimRequest(
            self.driver_index, key, self.lat, self.lng, self.rows, self.failed_count + 1, self.duty
        )


class LookaheadBound(NamedTuple):
    """A null message: the driver will make no claim before `event_key`."""

    driver_index: int
    event_key: int


class AcceptedClaim(NamedTuple):
    """The listing that a claim won, and the resulting drive and times."""

    listing: Listing
    pickup_km: float
    meets_load_window: bool
    arrived: int
    ended: int
    duty: DutyState
    effect: HaulEffect | None = None
    """Set if the cargo has note effects and the truck meets the load window."""


class ClaimResponse(NamedTuple):
    """The number of rows that failed, and the claim that succeeded after them, if any."""

    failed_count: int
    accepted: AcceptedClaim | None
