"""Time the preparation of a generated road graph, and measure the error of its zones.

Usage: python scripts/time_roads.py [SIDE]. The graph is a grid of SIDE x SIDE nodes, by default 1000.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from fleet.geo.coordinates import get_haversine_km
from fleet.geo.travel import measure_drive
from fleet.geo.travel_builder import build_travel_model, load_roads


def write_grid(path: Path, side: int) -> None:
    """Write 220 m blocks, with main roads, motorways, and side streets that may be missing or one-way."""
    rng, nodes = np.random.default_rng(1), np.arange(side * side)
    lat = 45 + (nodes // side + rng.uniform(-0.3, 0.3, len(nodes))) * 0.002
    lng = 5 + (nodes % side + rng.uniform(-0.3, 0.3, len(nodes))) * 0.0028
    west, south = nodes[nodes % side < side - 1], nodes[:-side]
    ends, lines = np.r_[np.c_[west, west + 1], np.c_[south, south + side]], np.r_[west // side, south % side]
    speeds = np.select([lines % 50 == 25, lines % 10 == 0], [90, 55], rng.integers(20, 41, len(lines)))
    is_present = np.tile(speeds, 2) > 50
    is_present |= np.tile(rng.random(len(lines)) > 0.1, 2) & (rng.random(2 * len(lines)) > 0.08)
    (sources, targets), speeds = np.r_[ends, ends[:, ::-1]][is_present].T, np.tile(speeds, 2)[is_present]
    metres = get_haversine_km(lat[sources], lng[sources], lat[targets], lng[targets]) * 1000
    node_texts = map('{{"id":{},"y":{:.7f},"x":{:.7f}}}'.format, nodes, lat, lng)
    link_format = '{{"source":{},"target":{},"length":{:.2f},"speed_kph":{}}}'
    link_texts = map(link_format.format, sources, targets, metres, speeds)
    path.write_text(f'{{"directed":true,"nodes":[{",".join(node_texts)}],"links":[{",".join(link_texts)}]}}')


def print_measurements(path: str) -> None:
    start_time = time.perf_counter()
    travel, graph = build_travel_model(None, None, path, None), load_roads(path, None).graph
    seconds, peak_gb = (
        time.perf_counter() - start_time,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    )
    print(f"{len(graph.lat):,} nodes, {len(graph.sources):,} links: {seconds:.0f} s, {peak_gb:.2f} GB")
    origins = np.random.default_rng(0).integers(len(graph.lat), size=20)
    expected = dijkstra(csr_array((graph.link_minutes, (graph.sources, graph.targets))), indices=origins)[
        :, ::37
    ]
    origin_points = graph.lat[origins, None], graph.lng[origins, None]
    _, actual = measure_drive(travel, *origin_points, graph.lat[::37], graph.lng[::37], 0)
    for minimum, maximum in ((0, np.inf), (0, 10), (10, 30), (30, 60), (60, np.inf)):
        if (mask := (expected > minimum) & (expected <= maximum)).any():
            median, p95 = np.quantile(abs(actual[mask] / expected[mask] - 1), [0.5, 0.95])
            print(f"drives of {minimum} to {maximum} minutes: median error {median:.1%}, p95 {p95:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["FLEET_CACHE"], graph_path = directory, Path(directory, "grid.json")
        # Another process writes the file, so that its memory does not count.
        writer = multiprocessing.Process(target=write_grid, args=(graph_path, int([*sys.argv, 1000][1])))
        writer.start()
        writer.join()
        print_measurements(str(graph_path))
