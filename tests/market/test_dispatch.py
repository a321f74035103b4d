from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from fleet.domain.records import Outcome
from fleet.geo.coordinates import get_haversine_km
from fleet.market import dispatch
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import replay_run
from tests.builders import HOME, build_cargo, build_driver, build_listing, build_random_cargo
from tests.market.platform_runs import run_arguments, run_platform
from tests.model.scripted_runs import build_ranking_script
from tests.policy_fixtures import SCRIPTED

DISPATCH = {"kind": "dispatch", "batch_minutes": 5}
MANHATTAN_DIRECTORY = Path(__file__).parents[3] / "shared/real/manhattan"


def list_offers(run):
    return [(offer.minute, offer.driver_index, offer.row) for offer in run.state.offers]


@pytest.mark.parametrize("seed", range(3))
def test_batch_has_the_highest_net_of_all_assignments(seed):
    rng = np.random.default_rng(seed)
    starts, pickups = HOME + rng.uniform(-0.5, 0.5, (4, 2)), HOME + rng.uniform(-0.5, 0.5, (6, 2))
    prices = rng.uniform(500, 600, 6)
    cargo = build_cargo(
        [build_listing(at, at, price_yuan=price) for at, price in zip(pickups, prices, strict=True)]
    )
    drivers = [build_driver(index, at, cost_per_km=2) for index, at in enumerate(starts)]
    run = run_platform(
        cargo, drivers, SCRIPTED, steps=[(1, "wait", 5000)], platform=DISPATCH | {"matching": "net"}
    )
    nets = prices - 2 * get_haversine_km(*starts.T[:, :, None], *pickups.T)
    best_rows = max(permutations(range(6), 4), key=lambda rows: nets[range(4), rows].sum())
    assert sorted(list_offers(run)) == [(5, index, row) for index, row in enumerate(best_rows)]


@pytest.mark.parametrize(("matching", "expected_row"), [("fill", 1), ("pickup", 0), ("net", 2)])
def test_objective_selects_the_offer(matching, expected_row):
    fields = [{}, {"haul_minutes": 100}, {"price_yuan": 900.0}]
    cargo = build_cargo([build_listing((23 + row / 10, 113), **item) for row, item in enumerate(fields)])
    assert list_offers(run_platform(cargo, platform=DISPATCH | {"matching": matching}))[0] == (
        5,
        0,
        expected_row,
    )


def test_declined_listing_goes_to_the_next_driver_and_is_not_offered_again():
    drivers = [build_driver(0), build_driver(1, (23.1, 113))]
    run = run_platform(
        build_cargo([build_listing()]), drivers, SCRIPTED, steps=[(3, "wait", 5000)], platform=DISPATCH
    )
    assert list_offers(run) == [(5, 0, 0), (10, 1, 0)]
    assert [log.counters["listings seen"] for log in run.logs] == [1, 1]
    assert run.steps["acted"].tolist() == [25, 30]  # a search without an offer ends after 10 minutes
    assert run.figures["unfilled"]["refused"] == 1


def test_listing_that_lost_its_batch_is_passed_over():
    cargo = build_cargo(
        [
            build_listing(),
            build_listing((23.1, 113), removed=100),
            build_listing(price_yuan=100.0, haul_minutes=9000),
        ]
    )
    unfilled = run_platform(cargo, days=1, platform=DISPATCH).figures["unfilled"]
    assert {reason: count for reason, count in unfilled.items() if count} == {
        "passed_over": 1,
        "open_at_end": 1,
    }


def test_claim_needs_an_offer():
    steps = [(0, "take", 0), (1, "take", 0)]
    run = run_platform(build_cargo([build_listing()]), policy=SCRIPTED, steps=steps, platform=DISPATCH)
    assert run.steps[["outcome", "acted"]].tolist()[:2] == [(Outcome.GONE, 0), (Outcome.HAULED, 5)]


@pytest.mark.parametrize(
    "fields",
    [
        {"trucks": "9.6"},
        {"opens": 0, "closes": 4},
        {"price_yuan": 1.0},
        {"haul_minutes": 9000},
        {"pickup": (23.3, 113)},
    ],
)
def test_unsuitable_listing_is_not_offered(fields):
    run = run_platform(
        build_cargo([build_listing(**fields)]), days=1, platform=DISPATCH | {"max_pickup_km": 20}
    )
    assert run.state.offers == []


def test_strips_of_a_large_queue_do_not_share_a_listing(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BATCH_DRIVERS", 2)
    drivers = [build_driver(index) for index in range(7)]
    run = run_platform(build_cargo([build_listing()] * 5), drivers, days=1, platform=DISPATCH)
    assert sorted((minute, row) for minute, _, row in list_offers(run)) == [(5, row) for row in range(5)]


def test_full_rollout_equals_the_platform_option():
    cargo, drivers = build_cargo([build_listing(), build_listing(created=400)]), [build_driver()]
    intervention = {"kind": "platform", "platform": DISPATCH, "unit": "listing", "share": 1}
    treated = run_platform(cargo, drivers, days=1, intervention=intervention)
    assert treated.log_bytes == run_platform(cargo, drivers, days=1, platform=DISPATCH).log_bytes


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["single", "team"])
def test_model_policies_haul_under_dispatch_and_replay(tmp_path, policy):
    options = (
        "days=2 cargo.per_day=500 drivers.count=3 engine=inline platform=dispatch platform.commission=0.1"
    )
    with run_mock_server(build_ranking_script("fare|value")) as server:
        model_options = "model=endpoint", f"model.url={server.url}", f"policy={policy}"
        summary = run_arguments(tmp_path / "run", options, *model_options).summary
    assert (summary["dropped"], summary["orders"] > 5, summary["counters"]["model calls"] > 0) == (
        [],
        True,
        True,
    )
    replayed = replay_run(RunDirectory(tmp_path / "run"), RunDirectory(tmp_path / "replay")).read_summary()
    assert (replayed["digest"], replayed["market"]) == (summary["digest"], summary["market"])


@pytest.mark.parametrize("policy", ["rules", "hourly", "planner"])
@pytest.mark.parametrize(
    "platform", [{"kind": "dispatch", "batch_minutes": 10}, {"ranking": "net", "pricing": "surge"}]
)
def test_built_in_policies_haul_under_a_platform(policy, platform):
    drivers = [build_driver(index) for index in range(2)]
    run = run_platform(
        build_random_cargo(1, 200, 1), drivers, policy, days=1, platform=platform | {"commission": 0.1}
    )
    assert run.figures["hauled"] >= 3


@pytest.mark.slow
@pytest.mark.skipif(not MANHATTAN_DIRECTORY.exists(), reason="needs the public data in ../shared")
def test_dispatch_serves_85_percent_of_the_manhattan_day(tmp_path):
    files = [f"{name}.path={MANHATTAN_DIRECTORY / name}.csv" for name in ("cargo", "drivers")]
    options = "days=1 world.speed_kmh=40 engine=inline policy=greedy policy.idle_minutes=1 platform=dispatch"
    assert run_arguments(tmp_path / "run", options, *files).summary["market"]["fill_rate"] >= 0.85
