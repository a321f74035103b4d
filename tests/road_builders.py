"""Builds small road graphs, and routes on them with NetworkX as an independent reference."""

import json

import networkx as nx
import numpy as np

from fleet.geo.coordinates import get_haversine_km
from tests.builders import HOME, build_cargo, build_listing


def build_grid_graph(seed, side=8, spacing_degrees=0.01):
    """Return a jittered grid with random speeds, one-way streets and parallel links, and a two-way border."""
    rng, graph = np.random.default_rng(seed), nx.MultiDiGraph()
    grid = nx.grid_2d_graph(side, side)
    for node in grid:
        lat, lng = HOME + (node + rng.uniform(-0.3, 0.3, 2)) * spacing_degrees
        graph.add_node(node, y=lat, x=lng)
    for start, end in grid.edges:
        is_one_way = grid.degree[start] == grid.degree[end] == 4 and rng.random() < 0.3
        for link in [(start, end)] if is_one_way else [(start, end), (end, start), (end, start)]:
            metres = get_haversine_km(*get_point(graph, start), *get_point(graph, end)) * rng.uniform(
                1e3, 1.3e3
            )
            graph.add_edge(*link, length=metres, travel_time=metres * 3.6 / rng.uniform(15, 60))
    return graph


def get_point(graph, node):
    return graph.nodes[node]["y"], graph.nodes[node]["x"]


def write_graph(directory, graph):
    path = directory / "roads.json"
    path.write_text(json.dumps(nx.node_link_data(graph, edges="edges")))
    return str(path)


def find_fastest_route(graph, start, end):
    """Return the km and the minutes of the fastest route in a multigraph."""
    seconds, nodes = nx.bidirectional_dijkstra(graph, start, end, "travel_time")
    links = (
        min(graph[a][b].values(), key=lambda link: link["travel_time"]) for a, b in nx.utils.pairwise(nodes)
    )
    return sum(link["length"] for link in links) / 1000, seconds / 60


def build_grid_cargo(graph, seed, count):
    """Return a day's listings between random nodes of `graph`."""
    rng, points = np.random.default_rng(seed), [get_point(graph, node) for node in graph]
    listings = []
    for created in rng.integers(0, 1200, count).tolist():
        pickup, drop = (points[index] for index in rng.choice(len(points), 2, replace=False))
        fields = {"haul_minutes": int(rng.integers(40, 200)), "price_yuan": float(rng.integers(20, 90))}
        listings.append(build_listing(pickup, drop, created, created + 90, created, created + 100, **fields))
    return build_cargo(listings)
