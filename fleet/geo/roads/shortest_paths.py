"""The kilometres and minutes of the fastest route between each pair of zone centres.

A link's cost is its milliseconds times _TIME_SCALE plus its decimetres. A sum of such costs keeps both parts,
so one search yields the fastest route's duration and its length.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from fleet.geo.roads.graph import RoadGraph

ProgressTracker = Callable[[Sequence[int]], Iterable[int]]
"""Iterates over a sequence while it displays the progress."""

MAX_EXACT_NODES, ZONE_COUNT = 6000, 4096
HUB_COUNT = 128
"""The number of centres from which a large graph is searched in full."""
NEIGHBOURHOOD_SHARE = 0.05
"""The share of a large graph's nodes, around a hub, that is searched from the other centres."""

_TIME_SCALE = 2.0**28  # 26,800 km in decimetres
_DECIMETRES_PER_KM, _MILLISECONDS_PER_MINUTE = 10_000, 60_000
_BATCH_SIZE = 128


def find_largest_component(graph: RoadGraph) -> np.ndarray:
    """Return the largest set of nodes in which each can be reached from each other."""
    _, labels = connected_components(_build_matrix(graph, np.ones(len(graph.sources))), connection="strong")
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def compute_shortest_km(graph: RoadGraph) -> np.ndarray:
    """Return the length of the shortest route, whatever its duration, between each pair of nodes."""
    return dijkstra(_build_matrix(graph, _to_decimetres(graph.link_km))) / _DECIMETRES_PER_KM


def compute_zone_table(graph: RoadGraph, track: ProgressTracker) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the node at each zone's centre, each node's zone, and (km, minutes) by origin and destination.

    Args:
        graph: A strongly connected graph, with its nodes in the order of a k-d tree. Up to MAX_EXACT_NODES,
            each node is a zone.
        track: Displays the progress.
    """
    milliseconds = np.rint(graph.link_minutes * _MILLISECONDS_PER_MINUTE).clip(1)
    matrix = _build_matrix(graph, milliseconds * _TIME_SCALE + _to_decimetres(graph.link_km))
    node_count = len(graph.lat)
    if node_count <= MAX_EXACT_NODES:
        nodes, table = np.arange(node_count), np.empty((node_count, node_count, 2), np.float32)
        for start in track(range(0, node_count, _BATCH_SIZE)):
            batch = slice(start, start + _BATCH_SIZE)
            table[batch] = _decode_costs(dijkstra(matrix, indices=nodes[batch]))
        return nodes, nodes, table
    centres, table = _sample_evenly(node_count, ZONE_COUNT), np.empty((ZONE_COUNT, ZONE_COUNT, 2), np.float32)
    hubs = centres[_sample_evenly(ZONE_COUNT, HUB_COUNT)]
    hub_costs, _, nearest_hubs = dijkstra(matrix.T, indices=hubs, min_only=True, return_predecessors=True)
    for hub in track(hubs.tolist()):
        rows = np.flatnonzero(nearest_hubs[centres] == hub)
        origins = centres[rows]
        table[rows] = _decode_costs(_search_near_hub(matrix, hub, origins, hub_costs[origins], centres))
    *_, nearest_centres = dijkstra(matrix, False, centres, min_only=True, return_predecessors=True)
    return centres, np.searchsorted(centres, nearest_centres), table


def _search_near_hub(
    matrix: csr_array, hub: int, origins: np.ndarray, costs_to_hub: np.ndarray, destinations: np.ndarray
) -> np.ndarray:
    """Return the cost from each of `origins`, which are near `hub`, to each of `destinations`.

    Routes from nearby origins to a distant destination merge. Each origin is therefore searched only within
    the hub's neighbourhood, and continues on the hub's route from the node at which that route exits it.
    """
    costs, predecessors = dijkstra(matrix, indices=hub, return_predecessors=True)
    is_near = costs <= max(np.quantile(costs, NEIGHBOURHOOD_SHARE), costs[origins].max())
    exits = destinations.copy()
    pending = np.flatnonzero(~is_near[exits])
    while len(pending):
        exits[pending] = predecessors[exits[pending]]
        pending = pending[~is_near[exits[pending]]]
    nodes = np.flatnonzero(is_near)
    local_costs = dijkstra(matrix[nodes][:, nodes], indices=np.searchsorted(nodes, origins))
    exit_costs = local_costs[:, np.searchsorted(nodes, exits)]
    # One-way links can disconnect the neighbourhood, whereas the route through the hub always exists.
    return np.minimum(exit_costs, costs_to_hub[:, None] + costs[exits]) + (costs[destinations] - costs[exits])


def _build_matrix(graph: RoadGraph, costs: np.ndarray) -> csr_array:
    """Return the adjacency matrix with the cheapest of any parallel links, which SciPy would add up."""
    node_count, order = len(graph.lat), np.argsort(costs, kind="stable")
    pairs = graph.sources.astype(np.int64) * node_count + graph.targets
    links = order[np.unique(pairs[order], return_index=True)[1]]
    ends = graph.sources[links].astype(np.int32), graph.targets[links].astype(np.int32)
    return csr_array((costs[links], ends), (node_count, node_count))


def _to_decimetres(km: np.ndarray) -> np.ndarray:
    return np.rint(km * _DECIMETRES_PER_KM).clip(1)


def _decode_costs(costs: np.ndarray) -> np.ndarray:
    milliseconds = np.floor(costs / _TIME_SCALE)
    km = (costs - milliseconds * _TIME_SCALE) / _DECIMETRES_PER_KM
    return np.stack([km, milliseconds / _MILLISECONDS_PER_MINUTE], axis=-1)


def _sample_evenly(count: int, sample_size: int) -> np.ndarray:
    """Return the middle index of each of `sample_size` equal parts of `range(count)`."""
    return (2 * np.arange(sample_size) + 1) * count // (2 * sample_size)
