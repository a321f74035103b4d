import pyarrow as pa
import pytest

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import get_haversine_km
from fleet.scenario.travel_inputs import describe_travel, resolve_travel
from tests.builders import HOME, build_cargo, build_driver, build_listing
from tests.road_builders import build_grid_graph, find_fastest_route, get_point, write_graph

HAUL_KM = get_haversine_km(*HOME, 23.5, 113.0)


def build_measured_cargo():
    """Three hauls have a detour of 1.25 at 50 km/h, one is mistyped, and one has a derived duration."""
    listings = [build_listing(road_km=HAUL_KM * 1.25, haul_minutes=83)] * 3
    listings += [build_listing(road_km=9000.0, haul_minutes=83), build_listing(haul_minutes=1)]
    return mark_derived(build_cargo(listings), [False] * 4 + [True])


def mark_derived(cargo, mask):
    return Cargo.from_table(cargo.table.append_column("is_duration_derived", pa.array(mask)), cargo.start)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (50.2, 1.25, 84)),
        ({"speed_kmh": 60}, (60, 1.25, 70)),
        ({"detour": 1}, (50.2, 1, 67)),
        ({"kind": "contest"}, (60, 1, 56)),
    ],
)
def test_unset_options_are_fitted_and_give_derived_durations(options, expected):
    cargo, world = resolve_travel(build_measured_cargo(), WorldSettings(**options))
    assert (world.speed_kmh, world.detour, cargo.listings["haul_minutes"][-1]) == expected
    assert cargo.listings["haul_minutes"][:4].tolist() == [83] * 4


def test_fitted_options_are_printed():
    [line] = describe_travel(build_measured_cargo(), [], WorldSettings(detour=1.1))
    assert line.endswith(": world.speed_kmh=50.2")


def test_cargo_without_distances_is_unchanged():
    cargo = build_cargo([build_listing()] * 5)
    assert resolve_travel(cargo, WorldSettings()) == (cargo, WorldSettings(speed_kmh=60, detour=1))
    assert describe_travel(cargo, [], WorldSettings()) == []


def test_hauls_with_rests_do_not_set_the_speed():
    _, world = resolve_travel(
        build_cargo([build_listing(road_km=70.0, haul_minutes=900)] * 3), WorldSettings()
    )
    assert (world.speed_kmh, world.detour) == (60, 1.259)


def test_roads_fill_only_unknown_distances_and_derived_durations(tmp_path):
    graph = build_grid_graph(0)
    ends = get_point(graph, (0, 0)), get_point(graph, (7, 7))
    km, minutes = find_fastest_route(graph, (0, 0), (7, 7))
    cargo = mark_derived(
        build_cargo([build_listing(*ends), build_listing(*ends, road_km=99.0)]), [False, True]
    )
    cargo, world = resolve_travel(cargo, WorldSettings(roads=write_graph(tmp_path, graph)))
    assert cargo.listings["road_km"] == pytest.approx([km, 99], abs=2e-3)
    assert cargo.listings["haul_minutes"].tolist() == [300, int(minutes) + 1]
    assert resolve_travel(cargo, world)[0].table.equals(cargo.table)


def test_far_points_are_counted_and_another_region_is_refused(tmp_path):
    world = WorldSettings(roads=write_graph(tmp_path, build_grid_graph(0)))
    lines = describe_travel(build_cargo([build_listing()]), [build_driver()], world)
    assert "1 of 3 pickups, drops and start points are more than 2 km from a road" in lines[-1]
    with pytest.raises(FleetError, match="covers another region"):
        resolve_travel(build_cargo([build_listing((48, 2), (48, 3))]), world)
