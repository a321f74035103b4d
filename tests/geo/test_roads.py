import gzip
import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import osmium
import pytest

from fleet.core.errors import FleetError
from fleet.geo.coordinates import get_haversine_km
from fleet.geo.roads import network, osm, shortest_paths
from fleet.geo.travel import get_leg, measure_drive
from fleet.geo.travel_builder import build_travel_model, load_roads
from tests.builders import HOME
from tests.road_builders import build_grid_graph, find_fastest_route, get_point, write_graph

NODES = [{"id": "a", "lat": 23.0, "lon": 113.0}, {"id": "b", "lat": 23.1, "lon": 113.0}]
LINK = {"source": "a", "target": "b"}
A, B = (23.0, 113.0), (23.1, 113.0)
A_TO_B_KM = get_haversine_km(*A, *B)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "cache").mkdir()
    monkeypatch.setattr(network, "get_cache_directory", lambda name: directory)
    return directory


def load_travel(path, speed_kmh=None, hourly_speeds=None):
    return build_travel_model(speed_kmh, None, str(path), hourly_speeds)


def write_document(directory, nodes=NODES, links=(LINK,), **fields):
    path = directory / "graph.json"
    path.write_text(json.dumps({"nodes": nodes, "links": links, **fields}))
    return path


def write_osm(directory, points, ways):
    """`points` maps node ids to (lat, lng), and each way is (node ids, tags)."""
    path = directory / "map.osm.pbf"
    with osmium.SimpleWriter(path) as writer:
        for node_id, (lat, lng) in points.items():
            writer.add_node(osmium.osm.mutable.Node(id=node_id, location=(lng, lat)))
        for way_id, (node_ids, tags) in enumerate(ways, 1):
            writer.add_way(osmium.osm.mutable.Way(id=way_id, nodes=node_ids, tags=tags))
    return path


def measure_random_pairs(graph, travel, nodes, count):
    """Return the actual and the expected (km, minutes) of `count` random drives."""
    pairs = [(nodes[a], nodes[b]) for a, b in np.random.default_rng(0).integers(len(nodes), size=(count, 2))]
    actual = [measure_drive(travel, *get_point(graph, a), *get_point(graph, b), 0) for a, b in pairs]
    return np.array(actual), np.array([find_fastest_route(graph, *pair) for pair in pairs])


@pytest.mark.parametrize("seed", range(3))
def test_routes_match_networkx(tmp_path, seed):
    graph = build_grid_graph(seed)
    nodes = list(max(nx.strongly_connected_components(graph), key=len))
    actual, expected = measure_random_pairs(graph, load_travel(write_graph(tmp_path, graph)), nodes, 100)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_zones_are_within_five_percent_at_the_median(tmp_path, monkeypatch):
    limits = {"MAX_EXACT_NODES": 300, "ZONE_COUNT": 300, "HUB_COUNT": 20, "NEIGHBOURHOOD_SHARE": 0.3}
    for name, value in limits.items():
        monkeypatch.setattr(shortest_paths, name, value)
    graph = build_grid_graph(0, side=30)
    path, nodes = write_graph(tmp_path, graph), list(max(nx.strongly_connected_components(graph), key=len))
    actual, expected = measure_random_pairs(graph, load_travel(path), nodes, 100)
    assert not load_roads(path, None).is_exact
    assert np.median(abs(actual - expected)[:, 1] / expected[:, 1].clip(1e-9)) < 0.05


def test_points_snap_to_the_nearest_node(tmp_path):
    graph = build_grid_graph(0, side=12)
    travel = load_travel(path := write_graph(tmp_path, graph))
    nodes = load_roads(path, None).graph
    lat, lng = (HOME + np.random.default_rng(0).uniform(0, 0.11, (500, 2))).T
    distances_km = get_haversine_km(lat[:, None], lng[:, None], nodes.lat, nodes.lng)
    nearest = distances_km.argmin(axis=1)
    node_km, _ = get_leg(travel, nodes.lat[0], nodes.lng[0], nodes.lat[nearest], nodes.lng[nearest])
    for _ in range(2):  # the second pass reads the snap cache
        km, _ = get_leg(travel, nodes.lat[0], nodes.lng[0], lat, lng)
        assert km == pytest.approx(node_km + distances_km.min(axis=1) * travel.detour)


def test_arrays_broadcast_and_equal_numbers(tmp_path):
    travel = load_travel(write_graph(tmp_path, build_grid_graph(0)))
    lat, to_lng = np.array([[23.0], [23.05]]), np.array([113.0, 113.02, 113.07])
    km, minutes = get_leg(travel, lat, 113.0, 23.0, to_lng)
    assert km.shape == minutes.shape == (2, 3)
    assert (km[1, 2], minutes[1, 2]) == get_leg(travel, 23.05, 113.0, 23.0, 113.07)
    assert (km[0, 0], minutes[0, 0]) == (0, 0)
    assert get_leg(travel, *HOME, np.empty(0), np.empty(0))[0].shape == (0,)


def test_speed_changes_on_the_hour(tmp_path):
    factors = [0.5 if hour in (8, 23) else 1.0 for hour in range(24)]
    travel = load_travel(
        write_document(tmp_path, links=[LINK | {"travel_time": 2400}]), hourly_speeds=factors
    )
    departures = np.array([0, 460, 480, 530, 1440 + 1420])
    assert get_leg(travel, *A, *B, departures)[1].tolist() == [40, 60, 70, 45, 50]
    departures = np.arange(3000)
    assert (np.diff(departures + get_leg(travel, *A, *B, departures)[1]) >= 0).all()


def test_far_points_use_the_network_only_if_it_lies_between_them(tmp_path):
    travel = load_travel(write_graph(tmp_path, build_grid_graph(0)))
    start, neighbour, opposite = (23.0, 112.0), (23.07, 112.0), (23.0, 114.0)
    direct_km = get_haversine_km(*start, *neighbour)
    assert get_leg(travel, *start, *neighbour)[0] == pytest.approx(direct_km * travel.detour)
    direct_km = get_haversine_km(*start, *opposite)
    assert direct_km < get_leg(travel, *start, *opposite)[0] < 1.1 * direct_km * travel.detour


def test_dead_end_is_unused_and_reached_from_the_nearest_node(tmp_path):
    nodes = [*NODES, {"id": "c", "lat": 23.11, "lon": 113.0}]
    links = [LINK, {"source": "b", "target": "a"}, {"source": "b", "target": "c"}]
    path = write_document(tmp_path, nodes, links, directed=True)
    assert load_roads(str(path), None).unreachable_node_count == 1
    assert get_leg(load_travel(path), 23.11, 113.0, *A)[0] == pytest.approx(A_TO_B_KM * 1.1, abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (A_TO_B_KM, A_TO_B_KM * 2)),
        ({"length": 15000, "travel_time": None, "speed_kph": 45}, (15, 20)),
        ({"length": "15000", "speed_kph": 45, "travel_time": 600}, (15, 10)),
    ],
)
def test_missing_link_attributes_are_derived(tmp_path, fields, expected):
    travel = load_travel(write_document(tmp_path, links=[LINK | fields]), speed_kmh=30)
    assert measure_drive(travel, *B, *A, 0) == pytest.approx(expected, abs=1e-3)


def test_compressed_graph_with_byte_order_mark_is_read(tmp_path):
    path = tmp_path / "graph.JSON.gz"
    path.write_bytes(gzip.compress(write_document(tmp_path).read_text().encode("utf-8-sig")))
    assert get_leg(load_travel(path), *A, *B)[1] == 12


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"nodes": []}, "needs a list `nodes`"),
        ({"links": [{"from": "a"}]}, "needs a list `links`"),
        ({"nodes": [*NODES, NODES[0]]}, "two nodes have the id 'a'"),
        ({"nodes": [NODES[0], {"id": "b"}]}, "node 'b' needs x and y"),
        (
            {"nodes": [NODES[0], {"id": "b", "x": 5e5, "y": 4e6}]},
            "node at index 1: lat must be from -90 to 90",
        ),
        ({"links": [LINK | {"target": "z"}]}, "refers to the node 'z'"),
        ({"links": [LINK | {"length": 11.2}]}, "length must be in metres"),
        ({"links": [LINK | {"length": "long"}]}, "length must be a number"),
        ({"links": [LINK | {"travel_time": -1}]}, "link at index 0: travel_time must be"),
        ({"directed": True}, "no two points can be reached from each other"),
    ],
)
def test_invalid_graph_is_rejected(tmp_path, fields, message):
    with pytest.raises(FleetError, match=f"world.roads=.*graph.json: .*{message}"):
        load_travel(write_document(tmp_path, **fields))


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pbf", "not a valid OpenStreetMap file"), ("a.json", "not valid JSON"), ("a.csv", "must end in")],
)
def test_unreadable_file_is_rejected(tmp_path, name, message):
    with pytest.raises(FleetError, match="no such local file"):
        load_travel(tmp_path / name)
    (tmp_path / name).write_text("no roads")
    with pytest.raises(FleetError, match=message):
        load_travel(tmp_path / name)


@pytest.mark.parametrize(
    ("tags", "forward_kmh", "backward_kmh"),
    [
        ({"highway": "primary"}, 65, 65),
        ({"highway": "primary", "oneway": "yes", "maxspeed": "30 mph"}, 48.28, None),
        ({"highway": "primary", "oneway": "-1", "maxspeed": "signals"}, None, 65),
        ({"highway": "motorway", "maxspeed": "130"}, 90, None),
        ({"highway": "trunk", "maxspeed": "130", "maxspeed:hgv": "100"}, 100, 100),
        ({"highway": "tertiary", "junction": "roundabout"}, 45, None),
        ({"highway": "primary", "access": "no", "hgv": "yes"}, 65, 65),
        ({"route": "ferry", "motor_vehicle": "yes"}, 20, 20),
        ({"route": "ferry"}, None, None),
        ({"highway": "primary", "hgv": "no"}, None, None),
        ({"highway": "footway"}, None, None),
    ],
)
def test_osm_tags_set_speed_and_direction(tmp_path, tags, forward_kmh, backward_kmh):
    """A speed of None means that the truck must take the slow bypass, whose node 9 is outside the extract."""
    points = {1: A, 2: (23.05, 113.0), 3: B, 4: (23.05, 113.05)}
    path = write_osm(tmp_path, points, [([1, 2, 3], tags), ([1, 4, 3, 9], {"highway": "living_street"})])
    for ends, expected_kmh in (((*A, *B), forward_kmh), ((*B, *A), backward_kmh)):
        km, minutes = measure_drive(load_travel(path), *ends, 0)
        assert km / minutes * 60 == pytest.approx(expected_kmh or 10, abs=0.01)
        assert km == pytest.approx(A_TO_B_KM if expected_kmh else 15.113, abs=0.01)


def test_cache_is_reused_and_rebuilt_when_damaged_or_outdated(tmp_path, cache_directory):
    def load_minutes():
        network._load_cached_network.cache_clear()
        return get_leg(load_travel(path), *A, *B)[1]

    path = write_document(tmp_path)
    assert load_minutes() == 12
    [cache_path] = cache_directory.glob("*.npz")
    inode, content = cache_path.stat().st_ino, cache_path.read_bytes()
    assert (load_minutes(), cache_path.stat().st_ino) == (12, inode)
    table = load_roads(str(path), None).table.tobytes()
    for damaged_content in (content[:500], b"", content.replace(table, bytes(len(table)))):
        cache_path.write_bytes(damaged_content)
        assert load_minutes() == 12
    write_document(tmp_path, links=[LINK | {"travel_time": 60}])
    assert load_minutes() == 1


def test_pickled_model_needs_no_file_and_copies_no_table(tmp_path):
    travel, buffers = load_travel(path := write_graph(tmp_path, build_grid_graph(0))), []
    content = pickle.dumps(travel, 5, buffer_callback=buffers.append)
    Path(path).unlink()
    restored = pickle.loads(content, buffers=buffers)
    assert np.shares_memory(restored.roads.table, travel.roads.table)
    assert get_leg(restored, *A, 23.05, 113.05) == get_leg(travel, *A, 23.05, 113.05)


@pytest.mark.slow
def test_manhattan_matches_networkx(shared):
    path = shared / "real/manhattan/roads.json"
    graph = nx.node_link_graph(json.loads(path.read_text()), edges="links")
    actual, expected = measure_random_pairs(graph, load_travel(path), list(graph), 300)
    assert actual[:, 1] == pytest.approx(expected[:, 1], abs=1e-3)
    assert np.median(abs(actual - expected)[:, 0]) < 1e-3  # equally fast routes can differ in length


@pytest.mark.slow
def test_liechtenstein_matches_networkx(shared):
    """The reference keeps every node of every way."""
    path, graph = shared / "real/roads/liechtenstein.osm.pbf", nx.MultiDiGraph()
    for way in osmium.FileProcessor(path).with_locations():
        if way.is_way() and (speed_kmh := osm._get_truck_speed(way.tags)):
            graph.add_nodes_from((node.ref, {"y": node.lat, "x": node.lon}) for node in way.nodes)
            is_forward, is_backward = osm._get_directions(way.tags)
            for a, b in nx.utils.pairwise(node.ref for node in way.nodes):
                metres = get_haversine_km(*get_point(graph, a), *get_point(graph, b)) * 1000
                links = [(a, b)] * is_forward + [(b, a)] * is_backward
                graph.add_edges_from(links, length=metres, travel_time=metres * 3.6 / speed_kmh)
    travel, nodes = load_travel(path), sorted(max(nx.strongly_connected_components(graph), key=len))
    junctions = [node for node in nodes if graph.degree[node] > 4]
    actual, expected = measure_random_pairs(graph, travel, junctions, 100)
    assert actual == pytest.approx(expected, abs=0.01)
    actual, expected = measure_random_pairs(graph, travel, nodes, 100)
    assert np.median(abs(actual / expected - 1)[:, 1]) < 0.02
