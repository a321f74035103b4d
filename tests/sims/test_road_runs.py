import math
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import Outcome
from fleet.domain.world_settings import WorldSettings
from fleet.engine.upper_bound import compute_upper_bounds
from fleet.geo.travel import get_leg
from fleet.scenario.travel_inputs import resolve_travel
from fleet.siting.yard_selection import select_yards
from fleet.siting.yard_simulation import YardSettings
from fleet.storage.run_directory import RunDirectory
from sims import api
from sims.workflows.resume import replay_run
from tests.builders import build_cargo, build_driver, build_listing, run_and_score
from tests.road_builders import build_grid_cargo, build_grid_graph, find_fastest_route, get_point, write_graph

GRAPH = build_grid_graph(1)
START = get_point(GRAPH, (0, 0))
RUSH_HOURS = [0.4 if hour % 3 == 0 else 1.2 for hour in range(24)]


@pytest.fixture
def roads(tmp_path):
    return write_graph(tmp_path, GRAPH)


def run_files(directory, cargo, **options):
    pq.write_table(cargo.table, directory / "cargo.parquet")
    (directory / "drivers.csv").write_text(
        f"driver_id,current_lat,current_lng\nA,{START[0]},{START[1]}\nB,23,113\n"
    )
    paths = {"cargo.path": str(directory / "cargo.parquet"), "drivers.path": str(directory / "drivers.csv")}
    return api.run(paths, **{"policy": "greedy", "engine": "inline", "out": str(directory / "run")} | options)


def find_best_net(listings, travel, minute, position):
    """Try every sequence of hauls."""
    nets = [0.0]
    for index, listing in enumerate(listings):
        km, minutes = get_leg(travel, *position, listing["pickup_lat"], listing["pickup_lng"], minute)
        loaded = max(minute + minutes, listing["opens"])
        ended, drop = loaded + listing["haul_minutes"], (listing["drop_lat"], listing["drop_lng"])
        if minute <= listing["removed"] and loaded <= listing["closes"] and ended <= DAY_MINUTES:
            future_net = find_best_net(listings[:index] + listings[index + 1 :], travel, ended, drop)
            nets.append(listing["price_yuan"] - 1.5 * (km + listing["road_km"]) + future_net)
    return max(nets)


def test_deadheads_take_the_fastest_route(roads):
    cargo, _ = resolve_travel(build_grid_cargo(GRAPH, 0, 60), WorldSettings(roads=roads))
    [(log, score)] = run_and_score(cargo, "greedy", [build_driver(at=START)], days=1, world={"roads": roads})
    nodes, hauls = (
        {get_point(GRAPH, node): node for node in GRAPH},
        log.steps[log.steps["outcome"] == Outcome.HAULED],
    )
    assert (score.validation_error, len(hauls) > 3) == (None, True)
    for step in hauls:
        pickup = step["listing"]["pickup_lat"], step["listing"]["pickup_lng"]
        km, minutes = find_fastest_route(GRAPH, nodes[step["from_lat"], step["from_lng"]], nodes[pickup])
        assert step["deadhead_km"] == pytest.approx(km, abs=1e-3)
        assert step["arrived"] - step["acted"] == math.ceil(minutes)
        assert step["haul_km"] == step["listing"]["road_km"] > step["listing"]["haul_km"]


@pytest.mark.parametrize("policy", ["greedy", pytest.param("planner", marks=pytest.mark.slow)])
def test_scorer_accepts_drives_at_hourly_speeds(roads, policy):
    world = {"roads": roads, "hourly_speeds": RUSH_HOURS}
    cargo, _ = resolve_travel(build_grid_cargo(GRAPH, 0, 100), WorldSettings(**world))
    [(log, score)] = run_and_score(cargo, policy, [build_driver(at=START)], days=1, world=world)
    assert (log.error, score.validation_error) == (None, None)
    assert score.net > 0
    assert Outcome.MISSED not in log.steps["outcome"]


@pytest.mark.slow
@pytest.mark.parametrize("hourly_speeds", [None, RUSH_HOURS])
@pytest.mark.parametrize("start", [START, (22.9, 113.0)], ids=["on_network", "off_network"])
def test_bound_is_just_above_the_best_sequence(roads, hourly_speeds, start):
    for seed in range(5):
        world = WorldSettings(roads=roads, hourly_speeds=hourly_speeds)
        cargo, world = resolve_travel(build_grid_cargo(GRAPH, seed, 12), world)
        [bound] = compute_upper_bounds(cargo, [build_driver(at=start)], world, DAY_MINUTES)
        best_net = find_best_net(list(cargo.listings), world.travel, 0, start)
        assert best_net - 1e-3 <= bound < best_net * (1.25 if start == START else 1.6)


def test_bound_uses_own_distance_and_fixed_cost():
    cargo, driver = build_cargo([build_listing(road_km=100.0)]), build_driver(cost_per_day=30)
    assert compute_upper_bounds(cargo, [driver], WorldSettings(), 2 * DAY_MINUTES) == [500 - 150 - 60]


def test_run_replays_until_the_road_file_changes(tmp_path, roads):
    run = run_files(tmp_path, build_grid_cargo(GRAPH, 0, 60), world={"roads": roads})
    recorded = RunDirectory.open(str(tmp_path / "run"))
    assert len(recorded.read_table("roads")) == GRAPH.number_of_edges()
    replayed = replay_run(recorded, RunDirectory(str(tmp_path / "replay")))
    assert replayed.read_summary()["digest"] == run.summary["digest"]
    Path(roads).write_text(Path(roads).read_text() + "\n")
    with pytest.raises(FleetError, match=r"roads\.json has changed"):
        replay_run(recorded, RunDirectory(str(tmp_path / "refused")))


def test_fitted_options_are_stored(tmp_path):
    run_files(tmp_path, build_cargo([build_listing(road_km=70.0, haul_minutes=84)] * 3))
    world = RunDirectory.open(str(tmp_path / "run")).read_manifest()["options"]["world"]
    assert (world["speed_kmh"], world["detour"]) == (50, 1.259)


@pytest.mark.slow
def test_ray_run_equals_inline_run(tmp_path, roads):
    cargo, world = build_grid_cargo(GRAPH, 0, 60), {"roads": roads, "hourly_speeds": RUSH_HOURS}
    runs = [
        run_files(tmp_path, cargo, world=world, engine=name, out=str(tmp_path / name))
        for name in ("inline", "ray")
    ]
    assert runs[0].summary["digest"] == runs[1].summary["digest"]


@pytest.mark.slow
def test_slow_roads_lower_a_yards_earnings(roads):
    def select_yard(factor):
        world = WorldSettings(roads=roads, hourly_speeds=[factor] * 24)
        cargo, world = resolve_travel(build_grid_cargo(GRAPH, 0, 200), world)
        return select_yards(cargo, 1, YardSettings(world=world))[0]

    slow_yard, fast_yard = select_yard(0.25), select_yard(1)
    assert slow_yard.daily_yuan < fast_yard.daily_yuan


@pytest.mark.browser
def test_map_draws_hauls_along_the_roads(tmp_path, roads, open_page):
    run_files(tmp_path, build_grid_cargo(GRAPH, 0, 60), world={"roads": roads})
    page = open_page(tmp_path / "run/report.html")
    page.wait_for_function("document.getElementById('map').data?.[0].name === 'roads'")
    traces = page.evaluate("document.getElementById('map').data.map(({x, y}) => ({x, y}))")
    road_points, haul_points = (
        list(zip(trace["y"], trace["x"], strict=True)) for trace in (traces[0], traces[2])
    )
    links, nodes = set(pairwise(road_points)), set(road_points) - {(None, None)}
    segments = [segment for segment in pairwise(haul_points) if nodes.issuperset(segment)]
    assert len(segments) > 20
    assert links.issuperset(segments)
