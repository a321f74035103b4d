"""A gravity model of how much cargo goes from each place to each other place."""

from collections.abc import Sequence

import numpy as np

from fleet.generators.region import RegionPlace
from fleet.geo.coordinates import get_haversine_km

_LOCAL_HAUL_KM = 30  # Below this distance, traffic hardly falls with a lane's length.
_BALANCING_ITERATIONS = 40


class LaneMatrix:
    """The lanes between `places`, whose traffic falls with the power `decay` of their length.

    Lanes shorter than `min_haul_km` have none.

    Attributes:
        haul_km: The typical haul distance, by origin and destination.
        shares: The share of all listings, by origin and destination.
    """

    def __init__(self, places: Sequence[RegionPlace], decay: float, min_haul_km: float = 0) -> None:
        lat, lng = np.array([place.lat for place in places]), np.array([place.lng for place in places])
        variances = np.array([place.spread_km for place in places]) ** 2
        pickups = np.array([place.pickups for place in places])
        drops = np.array([place.drops for place in places])
        centre_km = get_haversine_km(lat[:, None], lng[:, None], lat, lng)
        self.haul_km = np.sqrt(centre_km**2 + 1.5 * (variances[:, None] + variances))
        weights = (1 + self.haul_km / _LOCAL_HAUL_KM) ** -decay * (self.haul_km >= min_haul_km)
        self.shares = balance_matrix(weights, pickups, drops)

    @property
    def mean_haul_km(self) -> float:
        return float((self.haul_km * self.shares).sum())


def balance_matrix(weights: np.ndarray, row_totals: np.ndarray, column_totals: np.ndarray) -> np.ndarray:
    """Scale `weights` to shares whose row and column sums are proportional to the given totals.

    The method is iterative proportional fitting.
    """
    column_factors = np.ones(len(column_totals))
    for _ in range(_BALANCING_ITERATIONS):
        row_factors = row_totals / row_totals.sum() / np.einsum("ij,j->i", weights, column_factors)
        column_factors = column_totals / column_totals.sum() / np.einsum("ij,i->j", weights, row_factors)
    return weights * row_factors[:, None] * column_factors
