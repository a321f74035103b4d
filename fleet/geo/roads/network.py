"""Prepares a road file for routing, and caches the result on disk and in the process."""

import fcntl
import hashlib
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress
from scipy.spatial import KDTree

from fleet.core import limits
from fleet.core.atomic_write import replace_atomically
from fleet.core.cache import get_cache_directory
from fleet.core.errors import FleetError
from fleet.geo.coordinates import to_unit_vector
from fleet.geo.roads.graph import RoadGraph
from fleet.geo.roads.node_index import build_node_index
from fleet.geo.roads.node_link import read_node_link_graph
from fleet.geo.roads.osm import read_osm_graph
from fleet.geo.roads.routing import RoadTables, create_road_tables, to_arc_km
from fleet.geo.roads.shortest_paths import ProgressTracker, compute_zone_table, find_largest_component

MAX_ROAD_FILE_BYTES = 2 << 30
MIN_OFF_ROAD_KM = 2.0
_SAMPLED_ROUTE_COUNT = 4096
_JSON_SUFFIXES, _OSM_SUFFIXES = (".json", ".json.gz"), (".pbf", ".osm", ".osm.gz", ".osm.bz2")


@dataclass(frozen=True)
class RoadNetwork:
    """The strongly connected part of a road file. RoadTables describes the arrays."""

    graph: RoadGraph
    boxes: np.ndarray
    centres: np.ndarray
    zones: np.ndarray
    table: np.ndarray
    unreachable_node_count: int
    """The number of the file's nodes that are not in `graph`."""

    @property
    def is_exact(self) -> bool:
        """Whether each node is a zone."""
        return len(self.centres) == len(self.zones)

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.column_stack(to_unit_vector(self.graph.lat, self.graph.lng))

    @cached_property
    def off_road_km(self) -> float:
        """The distance from every node at which a point is off the network. It grows with sparse nodes."""
        return max(MIN_OFF_ROAD_KM, float(np.quantile(self.graph.link_km, 0.95)))

    def measure_access_km(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        """Return each point's great-circle distance from the nearest node."""
        return to_arc_km(KDTree(self.vectors).query(np.column_stack(to_unit_vector(lat, lng)))[0] ** 2)

    def measure_typical_route(self) -> tuple[float, float]:
        """Return the median speed in km/h and the median detour factor between random zones."""
        pairs = np.random.default_rng(0).integers(len(self.centres), size=(2, _SAMPLED_ROUTE_COUNT))
        return self._measure_routes(*pairs)

    def create_tables(self, hourly_speeds: Sequence[float]) -> RoadTables:
        zones = np.arange(len(self.centres))
        speed_kmh, _ = self._measure_routes(zones[:-1], zones[1:])  # consecutive zones are neighbours
        _, detour = self.measure_typical_route()
        arrays = (
            self.vectors,
            self.boxes,
            self.zones,
            self.centres,
            self.table,
            np.array(hourly_speeds, float),
        )
        return create_road_tables(*arrays, detour, speed_kmh, self.off_road_km)

    def _measure_routes(self, origins: np.ndarray, destinations: np.ndarray) -> tuple[float, float]:
        offsets = self.vectors[self.centres[origins]] - self.vectors[self.centres[destinations]]
        great_circle_km = to_arc_km((offsets**2).sum(axis=1))
        mask = great_circle_km > 0
        km, minutes = self.table[origins[mask], destinations[mask]].astype(float).T
        # Rounding keeps the result independent of the processor's trigonometry.
        detour = round(float(np.median(km / great_circle_km[mask])), 3)
        return round(float(np.median(km / minutes * 60)), 3), max(detour, 1.0)


def load_road_network(path: str, default_speed_kmh: float) -> RoadNetwork:
    """Return the network in the local file `path`. The first call for its content builds the tables.

    Args:
        path: An OpenStreetMap file or a node-link graph.
        default_speed_kmh: The speed on a node-link graph's links that state no speed and no time.

    Raises:
        FleetError: The file is missing or invalid. The message names it.
    """
    file = Path(path).expanduser().absolute()
    try:
        if not file.is_file():
            raise FleetError("no such local file")
        if not file.name.lower().endswith(_JSON_SUFFIXES + _OSM_SUFFIXES):
            raise FleetError(f"the name must end in one of {', '.join(_OSM_SUFFIXES + _JSON_SUFFIXES)}")
        status = file.stat()
        limits.check_limit(status.st_size, MAX_ROAD_FILE_BYTES, "bytes")
        return _load_cached_network(file, (status.st_size, status.st_ctime_ns), default_speed_kmh)
    except FleetError as error:
        raise FleetError(f"world.roads={path}: {error}") from None


@lru_cache(maxsize=1)
def _load_cached_network(path: Path, _signature: tuple[int, int], default_speed_kmh: float) -> RoadNetwork:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(str(float(default_speed_kmh)).encode())
    for source_path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source_path.read_bytes())
    cache_path = get_cache_directory("roads") / f"{digest.hexdigest()[:32]}.npz"
    with cache_path.with_suffix(".lock").open("w") as lock_file:
        with suppress(OSError):  # without locks, concurrent processes each build the same tables
            fcntl.flock(lock_file, fcntl.LOCK_EX)
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):  # missing or damaged
            return _read_network(cache_path)
        with _display_progress() as track:
            network = _build_network(path, default_speed_kmh, track)
        with suppress(OSError):  # a full disk only means that the next run builds them again
            _write_network(cache_path, network)
    return network


def _build_network(path: Path, default_speed_kmh: float, track: ProgressTracker) -> RoadNetwork:
    is_json = path.name.lower().endswith(_JSON_SUFFIXES)
    graph = read_node_link_graph(path, default_speed_kmh) if is_json else read_osm_graph(path)
    node_count = len(graph.lat)
    nodes = find_largest_component(graph) if node_count else np.empty(0, int)
    vectors = np.column_stack(to_unit_vector(graph.lat[nodes], graph.lng[nodes]))
    if not (vectors != vectors[:1]).any():
        raise FleetError("no two points can be reached from each other; a two-way road needs both directions")
    order, boxes = build_node_index(vectors)
    graph = graph.select_nodes(nodes[order])
    return RoadNetwork(graph, boxes, *compute_zone_table(graph, track), node_count - len(nodes))


@contextmanager
def _display_progress() -> Iterator[ProgressTracker]:
    """Show a progress bar if stderr is a terminal. It pulses while the file is read."""
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        yield partial(progress.track, task_id=progress.add_task("preparing the roads", total=None))


def _write_network(path: Path, network: RoadNetwork) -> None:
    arrays = {name: getattr(network, name) for name in ("boxes", "centres", "zones", "table")}
    with replace_atomically(path) as temporary_path:
        np.savez(
            temporary_path, unreachable=network.unreachable_node_count, **network.graph._asdict(), **arrays
        )


def _read_network(path: Path) -> RoadNetwork:
    with path.open("rb") as file, np.load(file) as arrays:
        graph = RoadGraph(*(arrays[name] for name in RoadGraph._fields))
        tables = arrays["boxes"], arrays["centres"], arrays["zones"], arrays["table"]
        return RoadNetwork(graph, *tables, int(arrays["unreachable"]))
