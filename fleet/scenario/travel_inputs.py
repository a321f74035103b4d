"""Reconciles a run's cargo with its travel model: roads complete the cargo, or the cargo fits the model."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.hauls import get_loaded_km
from fleet.domain.world_settings import WorldSettings
from fleet.engine.stop_points import list_stop_points
from fleet.geo.travel import estimate_duration_minutes, get_leg
from fleet.geo.travel_builder import DEFAULT_DETOUR, DEFAULT_SPEED_KMH, load_roads
from fleet.preferences.drivers import Driver

MIN_FITTED_HAULS = 3
MIN_FITTED_KM = 0.5
"""The rounding of a shorter haul's distance would dominate its ratio."""
MAX_FITTED_MINUTES = 600
"""A longer haul includes a night's rest, so it does not show the driving speed."""
MAX_MAP_LINKS = 30_000
_ROAD_CHECK_SAMPLE_SIZE = 1000


def resolve_travel(cargo: Cargo, world: WorldSettings) -> tuple[Cargo, WorldSettings]:
    """Return `cargo` with its unknown distances and durations, and `world` with its speed and detour set.

    Resolving the result again changes nothing.

    Raises:
        FleetError: `world.roads` is invalid, or covers another region than `cargo`.
    """
    options = {"speed_kmh": world.speed_kmh or DEFAULT_SPEED_KMH, "detour": world.detour or DEFAULT_DETOUR}
    world = world.model_copy(update=options | _fit_travel_options(cargo, world))
    listings, is_derived = cargo.listings, _get_derived_mask(cargo)
    if world.roads:
        _check_road_coverage(cargo, world.roads, world.speed_kmh)
        pickup, drop = (
            (listings["pickup_lat"], listings["pickup_lng"]),
            (listings["drop_lat"], listings["drop_lng"]),
        )
        departure = np.maximum(listings["created"], listings["opens"])
        km, minutes = get_leg(world.travel, *pickup, *drop, departure)
        columns = {"road_km": np.where(listings["road_km"] > 0, listings["road_km"], km.round(3))}
    elif is_derived.any():
        km = get_loaded_km(world.travel, listings["road_km"], listings["haul_km"])
        minutes, columns = np.ceil(estimate_duration_minutes(world.travel, km)), {}
    else:
        return cargo, world
    columns["haul_minutes"] = np.where(is_derived, minutes.clip(1), listings["haul_minutes"]).astype(np.int32)
    table = cargo.table
    for name, column in columns.items():
        index = table.schema.get_field_index(name)
        table = table.set_column(index, name, [column]) if index >= 0 else table.append_column(name, [column])
    return Cargo.from_table(table, cargo.start), world


def describe_travel(cargo: Cargo, drivers: Sequence[Driver], world: WorldSettings) -> list[str]:
    """Return the lines to print about the roads, or about the fit. `world` is as the user gave it."""
    if not world.roads:
        fitted = [f"world.{name}={value:g}" for name, value in _fit_travel_options(cargo, world).items()]
        return [f"fitted to the cargo's own distances and durations: {' '.join(fitted)}"] if fitted else []
    network = load_roads(world.roads, world.speed_kmh)
    accuracy = "exact routes" if network.is_exact else f"routes between {len(network.centres):,} zones"
    lines = [f"roads: {len(network.zones):,} nodes, {accuracy}"]
    if count := network.unreachable_node_count:
        lines.append(f"roads: {count:,} more nodes have no route to or from the others, and are not used")
    access_km = network.measure_access_km(*list_stop_points(cargo, drivers))
    if far_count := np.count_nonzero(access_km > network.off_road_km):
        lines.append(
            f"roads: {far_count:,} of {len(access_km):,} pickups, drops and start points are more than"
            f" {network.off_road_km:.0f} km from a road (at most {access_km.max():.0f} km), and are reached"
            " in a straight line"
        )
    return lines


def write_road_table(directory: Directory, world: WorldSettings) -> None:
    """Write `roads.parquet`, which the report's map draws, if `world` has roads.

    A network of more than MAX_MAP_LINKS links keeps only its fastest, without `minutes`, as they need not
    connect. These literal column names are its stored schema.
    """
    if not world.roads:
        return
    graph = load_roads(world.roads, world.speed_kmh).graph
    pace = graph.link_minutes / graph.link_km.clip(1e-6)
    links = np.sort(np.argsort(pace.round(6), kind="stable")[:MAX_MAP_LINKS])
    sources, targets = graph.sources[links], graph.targets[links]
    columns = {"from_lat": graph.lat[sources], "from_lng": graph.lng[sources]}
    columns |= {"to_lat": graph.lat[targets], "to_lng": graph.lng[targets]}
    if len(links) == len(pace):
        columns["minutes"] = graph.link_minutes
    directory.write_table("roads", pa.table(columns))


def _fit_travel_options(cargo: Cargo, world: WorldSettings) -> dict[str, float]:
    """Return the median detour and speed of the listings that state a distance, for the unset options."""
    if world.roads or world.is_lenient or "road_km" not in cargo.table.column_names:
        return {}
    road_km, haul_km, minutes = (cargo.listings[name] for name in ("road_km", "haul_km", "haul_minutes"))
    has_distance, options = (road_km > 0) & (haul_km >= MIN_FITTED_KM), dict[str, float]()
    if world.detour is None and has_distance.sum() >= MIN_FITTED_HAULS:
        options["detour"] = round(
            float(np.median(road_km[has_distance] / haul_km[has_distance]).clip(1, 10)), 3
        )
    has_duration = has_distance & ~_get_derived_mask(cargo) & (minutes > 0) & (minutes <= MAX_FITTED_MINUTES)
    if world.speed_kmh is None and has_duration.sum() >= MIN_FITTED_HAULS:
        speeds_kmh = road_km[has_duration] / minutes[has_duration] * 60
        options["speed_kmh"] = round(float(np.median(speeds_kmh).clip(1, 1000)), 1)
    return options


def _get_derived_mask(cargo: Cargo) -> np.ndarray:
    """Return whether each listing's duration was derived by the reader, because the file has none."""
    if "is_duration_derived" not in cargo.table.column_names:
        return np.zeros(len(cargo.listings), bool)
    return cargo.table["is_duration_derived"].to_numpy()


def _check_road_coverage(cargo: Cargo, path: str, speed_kmh: float | None) -> None:
    network, listings = load_roads(path, speed_kmh), cargo.listings
    sample = listings[:: len(listings) // _ROAD_CHECK_SAMPLE_SIZE + 1]
    lat, lng = (
        np.r_[sample["pickup_lat"], sample["drop_lat"]],
        np.r_[sample["pickup_lng"], sample["drop_lng"]],
    )
    if (min_km := network.measure_access_km(lat, lng).min()) > 5 * network.off_road_km:
        raise FleetError(
            f"world.roads={path} covers another region: its nodes are around"
            f" {np.median(network.graph.lat):.2f}, {np.median(network.graph.lng):.2f},"
            f" at least {min_km:,.0f} km from the cargo"
        )
