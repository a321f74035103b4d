"""The points between which a run's trucks drive."""

from collections.abc import Sequence

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.preferences.drivers import Driver


def list_stop_points(cargo: Cargo, drivers: Sequence[Driver]) -> tuple[np.ndarray, np.ndarray]:
    """Return the latitudes and the longitudes of every pickup, drop and start point."""
    listings = cargo.listings
    lat = np.r_[listings["pickup_lat"], listings["drop_lat"], [driver.current_lat for driver in drivers]]
    lng = np.r_[listings["pickup_lng"], listings["drop_lng"], [driver.current_lng for driver in drivers]]
    return lat, lng
