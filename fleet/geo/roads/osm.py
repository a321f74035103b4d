"""Reads the roads that a truck may use from an OpenStreetMap file."""

import re
from array import array
from pathlib import Path

import numpy as np
import osmium
from osmium.osm import TagList

from fleet.core.errors import FleetError
from fleet.geo.coordinates import KM_PER_MILE, get_haversine_km
from fleet.geo.roads.graph import RoadGraph

CLASS_SPEEDS_KMH = {
    **{"motorway": 90, "trunk": 80, "primary": 65, "secondary": 55, "tertiary": 45},
    **{"motorway_link": 50, "trunk_link": 45, "primary_link": 40, "secondary_link": 35, "tertiary_link": 30},
    **{"unclassified": 35, "road": 35, "residential": 30, "service": 15, "living_street": 10},
}
"""The `highway` classes that trucks use, with the speed of a way that has no numeric limit."""
MAX_TRUCK_SPEED_KMH, FERRY_SPEED_KMH = 90, 20
NODE_SPACING_KM = 0.5
"""Between junctions, a way keeps one node in each interval of this length, at which trips can start."""

_SPEED_LIMIT = re.compile(r"([1-9]\d*(?:\.\d+)?) *(mph)?")
_ACCESS_KEYS = ("hgv", "motor_vehicle", "vehicle", "access")  # the most specific first
_DENIED_ACCESS = {"no", "private", "agricultural", "forestry", "emergency", "military"}
_WAY = np.dtype([("speed_kmh", "f8"), ("is_forward", "?"), ("is_backward", "?"), ("node_count", "i8")])


def read_osm_graph(path: Path) -> RoadGraph:
    """Return the graph of a `.pbf` or `.osm` file, or raise FleetError if the file is invalid."""
    ways, node_ids, coordinates = [], array("q"), array("d")
    try:
        processor = osmium.FileProcessor(path, osmium.osm.NODE | osmium.osm.WAY).with_locations()
        processor.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
        for way in processor.with_filter(osmium.filter.KeyFilter("highway", "route")):
            if isinstance(way, osmium.osm.Way) and (speed_kmh := _get_truck_speed(way.tags)):
                ways.append((speed_kmh, *_get_directions(way.tags), len(way.nodes)))
                for node in way.nodes:
                    location = node.location  # an extract omits the nodes outside its boundary
                    node_ids.append(node.ref)
                    coordinates.extend((location.lat, location.lon) if location.valid() else (np.nan, np.nan))
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise FleetError(f"not a valid OpenStreetMap file: {error}") from None
    if not node_ids:
        raise FleetError("no way is a road that trucks may use")
    return _split_ways(np.array(ways, _WAY), np.asarray(node_ids), *np.reshape(coordinates, (-1, 2)).T)


def _get_truck_speed(tags: TagList) -> float:
    """Return a truck's speed on a way in km/h, or 0 if it may not use the way."""
    access = next((tags[key] for key in _ACCESS_KEYS if key in tags), None)
    if access in _DENIED_ACCESS:
        return 0
    if tags.get("route") == "ferry":
        return FERRY_SPEED_KMH if "yes" in map(tags.get, ("hgv", "motor_vehicle", "motorcar")) else 0
    if not (class_speed := CLASS_SPEEDS_KMH.get(tags.get("highway") or "")):
        return 0
    general_speed = min(_parse_speed_limit(tags.get("maxspeed")) or class_speed, MAX_TRUCK_SPEED_KMH)
    return _parse_speed_limit(tags.get("maxspeed:hgv")) or general_speed


def _parse_speed_limit(text: str | None) -> float | None:
    match = _SPEED_LIMIT.match(text or "")
    return float(match[1]) * (KM_PER_MILE if match[2] else 1) if match else None


def _get_directions(tags: TagList) -> tuple[bool, bool]:
    """Return whether a way may be driven in the order of its nodes, and whether in reverse."""
    is_implied = tags.get("highway") == "motorway" or tags.get("junction") in ("roundabout", "circular")
    oneway = tags.get("oneway", "yes" if is_implied else "no")
    return oneway not in ("-1", "reverse"), oneway not in ("yes", "true", "1")


def _split_ways(ways: np.ndarray, node_ids: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> RoadGraph:
    """Split `ways` into links. The other arguments have an element for each node of each way, in order."""
    way_indexes = np.repeat(np.arange(len(ways)), ways["node_count"])
    segment_km = get_haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:])
    is_gap = (np.diff(way_indexes) > 0) | np.isnan(segment_km)
    cumulative_km, cumulative_gaps = (
        np.r_[0, np.where(is_gap, 0, segment_km).cumsum()],
        np.r_[0, is_gap.cumsum()],
    )
    _, first_indexes, nodes, use_counts = np.unique(node_ids, True, True, True)
    is_retained = (use_counts[nodes] > 1) | np.r_[True, is_gap] | np.r_[is_gap, True]
    km_from_junction = cumulative_km - np.maximum.accumulate(cumulative_km * is_retained)
    is_retained[1:] |= np.diff(km_from_junction // NODE_SPACING_KM) > 0
    retained = np.flatnonzero(is_retained)
    is_link = np.diff(cumulative_gaps[retained]) == 0
    starts, ends = retained[:-1][is_link], retained[1:][is_link]
    link_ways, km = ways[way_indexes[starts]], cumulative_km[ends] - cumulative_km[starts]
    is_allowed = np.r_[link_ways["is_forward"], link_ways["is_backward"]]
    links = nodes[np.r_[starts, ends]], nodes[np.r_[ends, starts]]
    costs = np.tile(km, 2), np.tile(km / link_ways["speed_kmh"] * 60, 2)
    graph = RoadGraph(
        lat[first_indexes], lng[first_indexes], *(column[is_allowed] for column in (*links, *costs))
    )
    return graph.select_nodes(np.unique(links[0]))
