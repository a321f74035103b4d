"""Reverse geocoding: finding the district or the city of a point."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from fleet.geo.coordinates import get_haversine_km, to_unit_vector
from fleet.geo.gazetteer.city_index import load_city_index
from fleet.geo.gazetteer.places import Place, load_places_by_code, read_bundled_table
from fleet.geo.gazetteer.world import get_city

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MAX_DISTRICT_KM = 60


@cache
def load_district_samples() -> tuple[list[Place], np.ndarray]:
    """Return the district of each known point, and the points as a row of latitudes and one of longitudes."""
    places = load_places_by_code()
    samples = [(places[code], (float(lat), float(lng))) for code, lat, lng in read_bundled_table("towns.tsv")]
    samples += [(place, place.point) for code, place in places.items() if place.point and len(code) > 4]
    return [place for place, _ in samples], np.array([point for _, point in samples]).T


def find_district(lat: float, lng: float, max_distance_km: float = MAX_DISTRICT_KM) -> Place | None:
    """Return the district of the nearest known town, or None if that is beyond `max_distance_km`.

    The tables have no boundaries, so the result may be a neighbouring district.
    """
    districts, (sample_lat, sample_lng) = load_district_samples()
    distances_km = get_haversine_km(lat, lng, sample_lat, sample_lng)
    nearest_index = int(np.argmin(distances_km))
    return districts[nearest_index] if distances_km[nearest_index] <= max_distance_km else None


def is_near_china(lat: float, lng: float) -> bool:
    """Return whether a point is in the bounding box of the bundled tables."""
    return 15 < lat < 54 and 73 < lng < 136


def find_nearest_city(lat: float, lng: float) -> Place:
    """Return the nearest city in GeoNames. Near a border, it may be in the neighbouring province."""
    return get_city(int(find_nearest_rows(np.array([lat]), np.array([lng]), is_world=True)[0]))


def reverse_geocode(lat: np.ndarray, lng: np.ndarray) -> tuple[list[Place], np.ndarray]:
    """Return places, and each point's index among them: its district in China, or else its nearest city."""
    rows, indexes = np.unique(find_nearest_rows(lat, lng, is_world=True), return_inverse=True)
    places = [get_city(row) for row in rows.tolist()]
    if (is_chinese := np.array([city.lineage[0].code == "CN" for city in places])[indexes]).any():
        indexes[is_chinese] = len(places) + find_nearest_rows(
            lat[is_chinese], lng[is_chinese], is_world=False
        )
        places += load_district_samples()[0]
    used_indexes, indexes = np.unique(indexes, return_inverse=True)
    return [places[index] for index in used_indexes], indexes


def find_nearest_rows(lat: np.ndarray, lng: np.ndarray, is_world: bool) -> np.ndarray:
    """Return each point's nearest row in the city index if `is_world`, and else in the district samples."""
    return _load_tree(is_world).query(np.column_stack(to_unit_vector(lat, lng)))[1]


@cache
def _load_tree(is_world: bool) -> "KDTree":
    from scipy.spatial import KDTree  # SciPy would add to the start-up time of every run.

    points = load_city_index().points.T if is_world else load_district_samples()[1]
    return KDTree(np.column_stack(to_unit_vector(*points)), balanced_tree=False)
