"""The travel model: every road distance and driving time is computed here.

Kernels cannot call methods, so the model is a record and its operations are functions. They take
numbers or arrays.
"""

from typing import NamedTuple

import numpy as np

from fleet.core.jit import Numeric, jitable
from fleet.geo.coordinates import EARTH_RADIUS_KM, get_haversine_km
from fleet.geo.roads.routing import RoadTables, find_route

SAME_PLACE_KM = 1e-6
"""A drive of at most this distance takes no time."""


class TravelModel(NamedTuple):
    """Travel on `roads`, or else along great circles, lengthened by a constant factor, at a constant speed.

    With `roads`, the other fields are the network's typical values, which only estimates use.
    """

    speed_kmh: float
    """The speed of an empty truck. A haul takes the minutes that its listing states."""
    detour: float
    """Road kilometres for each great-circle kilometre."""
    roads: RoadTables | None = None
    """Numba compiles kernels separately for None, so road tables cost a straight-line run nothing."""


@jitable
def to_road_km(travel: TravelModel, great_circle_km: Numeric) -> Numeric:
    """Return the road distance for a known great-circle distance, such as a listing's `haul_km`."""
    return great_circle_km * travel.detour


@jitable
def to_great_circle_km(travel: TravelModel, road_km: Numeric) -> Numeric:
    """Return the great-circle distance that a drive of `road_km` covers. It inverts `to_road_km`."""
    return road_km / travel.detour


@jitable
def estimate_duration_hours(travel: TravelModel, road_km: Numeric) -> Numeric:
    """Return the unrounded time to drive `road_km` empty, for forecasts that have no exact route."""
    return road_km / travel.speed_kmh


@jitable
def estimate_duration_minutes(travel: TravelModel, road_km: Numeric) -> Numeric:
    """Return `estimate_duration_hours` in minutes."""
    return estimate_duration_hours(travel, road_km) * 60


@jitable
def estimate_cost_per_great_circle_km(travel: TravelModel, cost_per_km: float, cost_per_hour: float) -> float:
    """Return the cost of driving empty to a point one great-circle kilometre away, given road rates."""
    return to_road_km(travel, cost_per_km + cost_per_hour / travel.speed_kmh)


@jitable
def _measure_route(
    travel: TravelModel,
    roads: RoadTables | None,
    lat: Numeric,
    lng: Numeric,
    to_lat: Numeric,
    to_lng: Numeric,
    departure_minute: Numeric,
) -> tuple[Numeric, Numeric]:
    """Return km and unrounded minutes. Numba prunes the test for None only if `roads` is a parameter."""
    if roads is not None:
        return find_route(roads, lat, lng, to_lat, to_lng, departure_minute)
    road_km = to_road_km(travel, get_haversine_km(lat, lng, to_lat, to_lng))
    return road_km, estimate_duration_minutes(travel, road_km)


@jitable
def measure_drive(
    travel: TravelModel,
    lat: Numeric,
    lng: Numeric,
    to_lat: Numeric,
    to_lng: Numeric,
    departure_minute: Numeric,
) -> tuple[Numeric, Numeric]:
    """Return `get_leg` with its minutes unrounded."""
    return _measure_route(travel, travel.roads, lat, lng, to_lat, to_lng, departure_minute)


@jitable
def get_distance_km(
    travel: TravelModel, lat: Numeric, lng: Numeric, to_lat: Numeric, to_lng: Numeric
) -> Numeric:
    """Return the road distance between two points."""
    return measure_drive(travel, lat, lng, to_lat, to_lng, 0)[0]


@jitable
def get_leg(
    travel: TravelModel,
    lat: Numeric,
    lng: Numeric,
    to_lat: Numeric,
    to_lng: Numeric,
    departure_minute: Numeric = 0,
) -> tuple[Numeric, Numeric]:
    """Return the road kilometres and the minutes, rounded up, of an empty drive between two points.

    `departure_minute` counts from the start of the run, which is midnight.
    """
    road_km, minutes = _measure_route(travel, travel.roads, lat, lng, to_lat, to_lng, departure_minute)
    return road_km, np.int64(np.ceil(minutes)) * (road_km > SAME_PLACE_KM)


@jitable
def is_beyond_reach(
    travel: TravelModel,
    start: tuple[float, float, float],
    end: tuple[float, float, float],
    cost_per_km: float,
    max_cost: float,
    max_minutes: float,
) -> bool:
    """Return whether a drive between two unit vectors certainly exceeds `max_cost` or `max_minutes`.

    It measures the chord, which no road is shorter than, and is far cheaper than `get_leg`. On roads,
    `travel` must come from `relax_travel_model`, whose speed and detour are extremes.
    """
    chord = np.sqrt((start[0] - end[0]) ** 2 + (start[1] - end[1]) ** 2 + (start[2] - end[2]) ** 2)
    min_km = to_road_km(travel, chord * EARTH_RADIUS_KM) - 2 * SAME_PLACE_KM
    return (min_km * cost_per_km > max_cost) | (min_km * 60 > max_minutes * travel.speed_kmh)
