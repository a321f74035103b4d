"""Geometry on the globe, in degrees. Each function takes numbers or arrays, in Python or in a kernel."""

import numpy as np

from fleet.core.jit import Numeric, jitable

EARTH_RADIUS_KM = 6371.0
KM_PER_MILE = 1.609344
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


@jitable
def get_haversine_km(lat: Numeric, lng: Numeric, to_lat: Numeric, to_lng: Numeric) -> Numeric:
    """Return the great-circle distance between two points. For a distance by road, see `travel`."""
    radians = np.pi / 180
    north = np.sin((to_lat - lat) * radians / 2)
    east = np.sin((to_lng - lng) * radians / 2)
    haversine = north * north + np.cos(lat * radians) * np.cos(to_lat * radians) * east * east
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))


@jitable
def to_unit_vector(lat: Numeric, lng: Numeric) -> tuple[Numeric, Numeric, Numeric]:
    """Return a point's x, y and z on the unit sphere."""
    lat, lng = lat * (np.pi / 180), lng * (np.pi / 180)
    return np.cos(lat) * np.cos(lng), np.cos(lat) * np.sin(lng), np.sin(lat)
