"""`platform.pricing`: the factor on a listing's list price, which is set when the listing is posted."""

from typing import NamedTuple

import numpy as np

from fleet.market.mechanisms.mechanism import Mechanism


class ZoneConditions(NamedTuple):
    """Supply and demand at `minute`, with one element for the pickup zone of each listing to be priced."""

    minute: int
    open_listings: np.ndarray
    """The number of listings that are live and unclaimed."""
    idle_trucks: np.ndarray
    """The number of trucks that have searched within the last hour, and have claimed nothing since."""


class Pricing(Mechanism):
    """The base class of pricing that reacts to the market."""

    def get_multipliers(self, listings: np.ndarray, conditions: ZoneConditions) -> np.ndarray:
        """Return a positive factor for each of `listings`, the LISTING records of the next batch interval."""
        raise NotImplementedError


class SurgePricing(Pricing):
    """Raises prices where open listings outnumber idle trucks."""

    def get_multipliers(self, listings: np.ndarray, conditions: ZoneConditions) -> np.ndarray:
        ratios = (conditions.open_listings + 1) / (conditions.idle_trucks + 1)
        return np.clip(ratios**self.settings.surge_sensitivity, 1, self.settings.max_surge).round(2)
