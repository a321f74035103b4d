"""Reads a road graph in the node-link JSON format of NetworkX, which OSMnx graphs are saved in."""

import gzip
import json
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.geo.coordinates import get_haversine_km
from fleet.geo.roads.graph import RoadGraph

_MIN_LENGTH_RATIO = 0.8
"""If the median link is shorter than this share of its great circle, `length` is not in metres."""


class _Link(NamedTuple):
    source: Hashable
    target: Hashable
    length: object
    travel_time: object
    speed_kph: object


class _Node(NamedTuple):
    id: Hashable
    lat: object
    lng: object


def read_node_link_graph(path: Path, default_speed_kmh: float) -> RoadGraph:
    """Return the graph in `path`. A link with no time and no speed is driven at `default_speed_kmh`.

    Raises:
        FleetError: The file is not a node-link graph, or a node or a link is invalid.
    """
    nodes, links, is_directed = _parse_document(path)
    lat, lng = _read_numbers(nodes, "lat", -90, 90), _read_numbers(nodes, "lng", -180, 180)
    if len(missing := np.flatnonzero(np.isnan(lat + lng))):
        raise FleetError(f"node {nodes[missing[0]].id!r:.80} needs x and y, or lat and lon, in degrees")
    indexes = {node.id: index for index, node in enumerate(nodes)}
    if len(indexes) < len(nodes):
        node_id = next(node.id for index, node in enumerate(nodes) if indexes[node.id] != index)
        raise FleetError(f"two nodes have the id {node_id!r:.80}")
    try:
        sources = np.array([indexes[link.source] for link in links])
        targets = np.array([indexes[link.target] for link in links])
    except KeyError as error:
        raise FleetError(f"a link refers to the node {error.args[0]!r:.80}, which is not in nodes") from None
    great_circle_km = get_haversine_km(lat[sources], lng[sources], lat[targets], lng[targets])
    km = _read_numbers(links, "length", 0, 2e7) / 1000
    km = np.where(np.isnan(km), great_circle_km, km)
    if np.mean(km < _MIN_LENGTH_RATIO * great_circle_km) > 0.5:
        raise FleetError(
            "most links are shorter than the distance between their nodes; length must be in metres"
        )
    minutes = _read_numbers(links, "travel_time", 0, 1e6) / 60
    speeds_kmh = np.nan_to_num(_read_numbers(links, "speed_kph", 0.1, 1000), nan=default_speed_kmh)
    minutes = np.where(np.isnan(minutes), km / speeds_kmh * 60, minutes)
    if is_directed:
        return RoadGraph(lat, lng, sources, targets, km, minutes)
    return RoadGraph(lat, lng, np.r_[sources, targets], np.r_[targets, sources], *np.tile([km, minutes], 2))


def _parse_document(path: Path) -> tuple[list[_Node], list[_Link], bool]:
    """Return the nodes, the links and whether the graph is directed."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(limits.MAX_DOCUMENT_BYTES + 1)
        limits.check_limit(len(content), limits.MAX_DOCUMENT_BYTES, "bytes in this format")
        document = json.loads(content, object_hook=_compact_object)
    except (ValueError, OSError, EOFError, RecursionError) as error:
        raise FleetError(f"not valid JSON: {error}") from None
    document = document if isinstance(document, dict) else {}
    nodes, links = document.get("nodes"), document.get("links", document.get("edges"))
    if not (isinstance(nodes, list) and nodes and all(isinstance(node, _Node) for node in nodes)):
        raise FleetError("a node-link graph needs a list `nodes` of objects that each have an id")
    if not (isinstance(links, list) and links and all(isinstance(link, _Link) for link in links)):
        raise FleetError(
            "a node-link graph needs a list `links` or `edges` of objects with source and target"
        )
    return nodes, links, bool(document.get("directed"))


def _compact_object(fields: dict[str, object]) -> object:
    """Reduce a node or a link to a tuple during parsing, as millions of dicts would take gigabytes."""
    get = fields.get
    if "source" in fields and "target" in fields:
        ends, speed = (
            (_to_key(fields["source"]), _to_key(fields["target"])),
            get("speed_kph", get("speed_kmph")),
        )
        return _Link(*ends, get("length"), get("travel_time"), speed)
    if "id" in fields and "nodes" not in fields:
        lat = get("lat", get("latitude", get("y")))
        return _Node(_to_key(fields["id"]), lat, get("lon", get("lng", get("longitude", get("x")))))
    return fields


def _to_key(node_id: object) -> Hashable:
    """Return a hashable id. NetworkX writes a tuple as a list."""
    return node_id if isinstance(node_id, int | str | float) else repr(node_id)


def _read_numbers(records: Sequence[_Node | _Link], field: str, minimum: float, maximum: float) -> np.ndarray:
    """Return `field` of each record, with NaN where it is missing. Raise FleetError if one is invalid."""
    try:
        values = np.fromiter((getattr(record, field) for record in records), float, len(records))
    except (TypeError, ValueError, OverflowError) as error:
        raise FleetError(f"{field} must be a number: {error}") from None
    if len(invalid := np.flatnonzero((values < minimum) | (values > maximum))):
        index, kind = invalid[0], "node" if isinstance(records[0], _Node) else "link"
        message = f"{field} must be from {minimum:g} to {maximum:g} (got {values[index]:g})"
        raise FleetError(f"{kind} at index {index}: {message}")
    return values
