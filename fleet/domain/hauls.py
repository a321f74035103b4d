"""A haul's distance and lateness charge, for the scorer and the policies. They take numbers or arrays."""

import numpy as np

from fleet.core.jit import Numeric, jitable
from fleet.geo.travel import TravelModel, to_road_km


@jitable
def get_loaded_km(travel: TravelModel, road_km: Numeric, haul_km: Numeric) -> Numeric:
    """Return the road distance of a haul, given its listing's `road_km` and `haul_km`."""
    return road_km + (road_km == 0) * to_road_km(travel, haul_km)


@jitable
def get_late_charge(share_per_hour: float, price_yuan: Numeric, deadline: Numeric, ended: Numeric) -> Numeric:
    """Return the charge for a delivery at the minute `ended`. It is at most the fare."""
    return price_yuan * np.minimum(share_per_hour * np.maximum(ended - deadline, 0) / 60, 1.0)
