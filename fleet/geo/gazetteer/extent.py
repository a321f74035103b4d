"""The approximate extent of a place. The data has no boundaries, so the nearest known town decides."""

import math

import numpy as np

from fleet.geo.coordinates import KM_PER_DEGREE, get_haversine_km
from fleet.geo.gazetteer.city_index import load_city_index
from fleet.geo.gazetteer.places import Place
from fleet.geo.gazetteer.reverse import MAX_DISTRICT_KM, find_nearest_rows, load_district_samples
from fleet.geo.gazetteer.world import load_areas_by_code

_MAX_CITY_KM = 200
"""A point that is farther than this from every city is in no province or country."""
_PEOPLE_PER_SQUARE_KM = 1000
_MIN_CITY_RADIUS_KM, _MAX_CITY_RADIUS_KM = 5, 30


def contains_points(place: Place, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """Return a mask of the points that lie in `place`. A city outside China is a circle."""
    if place.population and place.point:
        return get_haversine_km(lat, lng, *place.point) <= _get_city_radius_km(place)
    is_world = place.lineage[0].level == "country"
    points, is_inside = _select_samples(place)
    rows = find_nearest_rows(lat, lng, is_world)
    is_near = get_haversine_km(lat, lng, *points[:, rows]) <= (_MAX_CITY_KM if is_world else MAX_DISTRICT_KM)
    return is_inside[rows] & is_near


def get_bounds(place: Place) -> tuple[float, float, float, float] | None:
    """Return the south, north, west and east bounds of the known towns in `place`, or None if it has none."""
    if place.population and place.point:
        (lat, lng), half_height = place.point, _get_city_radius_km(place) / KM_PER_DEGREE
        half_width = half_height / math.cos(math.radians(lat))
        return lat - half_height, lat + half_height, lng - half_width, lng + half_width
    points, is_inside = _select_samples(place)
    lats, lngs = points[:, is_inside].tolist()
    return (min(lats), max(lats), min(lngs), max(lngs)) if lats else None


def _get_city_radius_km(city: Place) -> float:
    radius_km = math.sqrt(city.population / _PEOPLE_PER_SQUARE_KM / math.pi)
    return min(max(radius_km, _MIN_CITY_RADIUS_KM), _MAX_CITY_RADIUS_KM)


def _select_samples(area: Place) -> tuple[np.ndarray, np.ndarray]:
    """Return the known towns as a row of latitudes and one of longitudes, and a mask of those in `area`."""
    if area.lineage[0].level != "country":
        districts, points = load_district_samples()
        inside_districts = set(filter(area.contains_place, set(districts)))
        return points, np.array([district in inside_districts for district in districts])
    index = load_city_index()
    code = next((code for code, other in load_areas_by_code().items() if other is area), "?").encode()
    is_inside = index.area_codes == code if area.parent else np.strings.startswith(index.area_codes, code)
    return index.points.T, is_inside
