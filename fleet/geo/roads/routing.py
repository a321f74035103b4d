"""Looks up drives in a road network's tables. Python callers run the same compiled code as kernels."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from fleet.core.jit import Numeric, compiled_as, jitable, kernel
from fleet.geo.coordinates import EARTH_RADIUS_KM, get_haversine_km, to_unit_vector
from fleet.geo.roads.node_index import find_nearest_node, get_squared_chord

_SNAP_CACHE_SIZE = 65521  # a prime, so that rounded coordinates spread over all entries


class RoadTables(NamedTuple):
    """What kernels need of a road network. Create it with `create_road_tables`."""

    vectors: np.ndarray
    """Each node's unit vector."""
    boxes: np.ndarray
    """The k-d tree of `vectors`."""
    zones: np.ndarray
    """Each node's zone."""
    centres: np.ndarray
    """The node at each zone's centre."""
    table: np.ndarray
    """The (km, minutes) of the fastest route, by the zones of its origin and its destination."""
    hourly_speeds: np.ndarray
    """The speed factor for each hour of the day. It is empty if speeds are constant."""
    detour: float
    """The network's typical detour factor, for the parts of a drive that `table` does not cover."""
    local_speed_kmh: float
    """The typical speed between neighbouring zones, for the same parts."""
    off_road_km: float
    """A point that is farther than this from every node is off the network."""
    snap_cache: np.ndarray
    """Recent results of `_snap_point`, as (lat, lng, node, km). No result depends on its content."""

    def __reduce__(self) -> tuple[Callable[..., "RoadTables"], tuple[Numeric, ...]]:
        """Omit `snap_cache`, because Ray's shared memory is read-only."""
        return create_road_tables, self[:-1]


def create_road_tables(*fields: Numeric) -> RoadTables:
    """Return the record of `fields`, which are all but `snap_cache`, and make their arrays read-only.

    Numba would otherwise compile each kernel again for the read-only arrays that Ray delivers.
    """
    for field in fields:
        if isinstance(field, np.ndarray):
            field.flags.writeable = False
    return RoadTables._make((*fields, np.full((_SNAP_CACHE_SIZE, 4), np.nan)))


@jitable
def to_arc_km(squared_chord: Numeric) -> Numeric:
    """Return the great-circle distance between two unit vectors, given their squared distance."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.sqrt(squared_chord) / 2, 1.0))


@jitable
def _get_node_distance_km(vectors: np.ndarray, node: int, other: int) -> float:
    return to_arc_km(
        get_squared_chord(vectors, node, (vectors[other, 0], vectors[other, 1], vectors[other, 2]))
    )


@jitable
def _snap_point(roads: RoadTables, lat: float, lng: float) -> tuple[int, float]:
    """Return the nearest node, and the great-circle distance to it."""
    entry = roads.snap_cache[(int(lat * 1e6) * 92821 + int(lng * 1e6)) % _SNAP_CACHE_SIZE]
    if entry[0] != lat or entry[1] != lng:
        node, squared_chord = find_nearest_node(roads.vectors, roads.boxes, to_unit_vector(lat, lng))
        entry[0], entry[1], entry[2], entry[3] = lat, lng, node, to_arc_km(squared_chord)
    return int(entry[2]), entry[3]


@jitable
def _get_node_route(roads: RoadTables, origin: int, destination: int) -> tuple[float, float, float]:
    """Return the km and minutes of the table's route, and the great-circle km that it leaves uncovered."""
    from_zone, to_zone = roads.zones[origin], roads.zones[destination]
    km, minutes = (
        np.float64(roads.table[from_zone, to_zone, 0]),
        np.float64(roads.table[from_zone, to_zone, 1]),
    )
    if len(roads.centres) == len(roads.zones):
        return km, minutes, 0.0
    node_km = _get_node_distance_km(roads.vectors, origin, destination)
    centre_km = _get_node_distance_km(roads.vectors, roads.centres[from_zone], roads.centres[to_zone])
    if node_km < centre_km:
        return km * node_km / centre_km, minutes * node_km / centre_km, 0.0
    return km, minutes, node_km - centre_km


@jitable
def _apply_hourly_speeds(
    hourly_speeds: np.ndarray, free_flow_minutes: float, departure_minute: float
) -> float:
    """Return a drive's duration. The speed changes en route, so a later departure never arrives earlier."""
    hour, elapsed_minutes = int(departure_minute // 60), 0.0
    available_minutes = (hour + 1) * 60.0 - departure_minute
    while free_flow_minutes > available_minutes * hourly_speeds[hour % 24]:
        free_flow_minutes -= available_minutes * hourly_speeds[hour % 24]
        hour, elapsed_minutes, available_minutes = hour + 1, elapsed_minutes + available_minutes, 60.0
    return elapsed_minutes + free_flow_minutes / hourly_speeds[hour % 24]


@jitable
def _find_route(
    roads: RoadTables, lat: float, lng: float, to_lat: float, to_lng: float, departure_minute: float
) -> tuple[float, float]:
    origin, access_km = _snap_point(roads, lat, lng)
    destination, egress_km = _snap_point(roads, to_lat, to_lng)
    km, minutes, local_km = _get_node_route(roads, origin, destination)
    local_km += access_km + egress_km
    if origin == destination or max(access_km, egress_km) > roads.off_road_km:
        direct_km = get_haversine_km(lat, lng, to_lat, to_lng)
        if origin == destination or direct_km <= access_km + egress_km:
            km, minutes, local_km = 0.0, 0.0, direct_km
    km += local_km * roads.detour
    minutes += local_km * roads.detour / roads.local_speed_kmh * 60
    if len(roads.hourly_speeds):
        minutes = _apply_hourly_speeds(roads.hourly_speeds, minutes, departure_minute)
    return km, minutes


def _fill_routes(fields: tuple, queries: np.ndarray) -> None:
    """Overwrite the first two rows of `queries`, whose columns are arguments of `_find_route`."""
    roads = RoadTables(*fields)
    for index in range(queries.shape[1]):
        lat, lng, to_lat, to_lng = queries[0, index], queries[1, index], queries[2, index], queries[3, index]
        queries[0, index], queries[1, index] = _find_route(roads, lat, lng, to_lat, to_lng, queries[4, index])


@cache
def _compile_route_kernel() -> Callable[[tuple, np.ndarray], None]:
    """Defer the import of Numba, which a driver actor may not need on straight lines."""
    return kernel(_fill_routes)


@compiled_as(_find_route)
def find_route(
    roads: RoadTables, lat: Numeric, lng: Numeric, to_lat: Numeric, to_lng: Numeric, departure_minute: Numeric
) -> tuple[Numeric, Numeric]:
    """Return the kilometres and the unrounded minutes of a drive. Kernels must pass numbers, not arrays."""
    queries = np.empty((5, *np.broadcast(lat, lng, to_lat, to_lng, departure_minute).shape))
    queries[0], queries[1], queries[2], queries[3], queries[4] = lat, lng, to_lat, to_lng, departure_minute
    _compile_route_kernel()(tuple(roads), queries.reshape(5, -1))  # Numba is slow to inspect a named tuple
    return queries[0], queries[1]
