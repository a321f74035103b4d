"""A travel model that is never slower or longer than a road network, for the upper bound.

The bound's dominance test needs the triangle inequality. The length of the fastest route violates it, and so
do zones, speeds by hour, and direct drives between points off the network.
"""

import numpy as np

from fleet.geo.roads.network import RoadNetwork
from fleet.geo.roads.routing import RoadTables, create_road_tables, to_arc_km
from fleet.geo.roads.shortest_paths import compute_shortest_km
from fleet.geo.travel import TravelModel


def relax_travel_model(
    network: RoadNetwork, roads: RoadTables, lat: np.ndarray, lng: np.ndarray
) -> TravelModel:
    """Return a lower bound on `roads`, the tables of `network`, for drives between the points (`lat`, `lng`).

    It has the shortest distance and the fastest hour. If the network has zones, or a point is off it, the
    result is straight lines with the least detour and the highest speed of any route.
    """
    max_factor, table = float(max(roads.hourly_speeds, default=1.0)), roads.table.copy()
    if network.is_exact:
        table[..., 0] = compute_shortest_km(network.graph)
    min_detour, min_pace = roads.detour, 60 * roads.detour / roads.local_speed_kmh
    centres = network.vectors[network.centres]
    for centre, routes in zip(centres, table, strict=True):
        great_circle_km = to_arc_km(((centres - centre) ** 2).sum(axis=1))
        ratios = routes[great_circle_km > 0] / great_circle_km[great_circle_km > 0, None]
        min_detour, min_pace = np.minimum((min_detour, min_pace), ratios.min(axis=0)).tolist()
    straight_lines = TravelModel(60 * min_detour / min_pace * max_factor, min_detour)
    if not network.is_exact or (network.measure_access_km(lat, lng) > network.off_road_km).any():
        return straight_lines
    relaxed = roads._replace(table=table, hourly_speeds=np.full(24, max_factor)[: len(roads.hourly_speeds)])
    return straight_lines._replace(roads=create_road_tables(*relaxed[:-1]))
