"""The base class of mechanisms, and the pairs of truck and listing that they score."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.domain.hauls import get_loaded_km
from fleet.domain.run_context import RunContext
from fleet.geo.travel import get_leg
from fleet.market.settings import PlatformSettings

TRUCK = np.dtype([("driver_index", "i4"), ("lat", "f8"), ("lng", "f8"), ("cost_per_km", "f8")])
"""A truck that is searching."""


class Mechanism:
    """A mechanism's result must depend only on its arguments, as a restarted driver repeats its requests.

    Attributes:
        settings: The `platform` options, which include `parameters`.
        context: The run's constants, such as the clock and the names of places.
    """

    def __init__(self, settings: PlatformSettings, context: RunContext) -> None:
        self.settings, self.context = settings, context


@dataclass(frozen=True)
class Candidates:
    """Pairs of a truck and a listing, as arrays with one element for each pair."""

    minute: int
    trucks: np.ndarray
    """TRUCK records."""
    listings: np.ndarray
    """LISTING records, whose `price_yuan` is the fare that this driver would get."""
    pickup_km: np.ndarray
    arrived: np.ndarray
    """The minute of arrival at the pickup, without any rest that the law requires."""
    loaded: np.ndarray
    """The minute at which the haul would begin."""
    net_yuan: np.ndarray
    """The fare less the cost of both legs."""
    is_feasible: np.ndarray
    """Whether the truck fits, meets the load window and finishes before the run ends."""

    @classmethod
    def from_pairs(
        cls,
        context: RunContext,
        minute: int,
        trucks: np.ndarray,
        listings: np.ndarray,
        truck_fits: np.ndarray,
    ) -> Self:
        """Evaluate each of `listings` for the corresponding element of `trucks`."""
        travel, pickup = context.travel, (listings["pickup_lat"], listings["pickup_lng"])
        pickup_km, minutes = get_leg(travel, trucks["lat"], trucks["lng"], *pickup, minute)
        arrived = minute + minutes
        loaded = np.maximum(arrived, listings["opens"])
        loaded_km = get_loaded_km(travel, listings["road_km"], listings["haul_km"])
        net_yuan = listings["price_yuan"] - trucks["cost_per_km"] * (pickup_km + loaded_km)
        is_in_time = (loaded <= listings["closes"]) & (
            loaded + listings["haul_minutes"] <= context.clock.horizon
        )
        return cls(minute, trucks, listings, pickup_km, arrived, loaded, net_yuan, truck_fits & is_in_time)
