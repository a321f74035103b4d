"""The lookahead scheduler against `Simulator`, which serves one request at a time in event-key order."""

import numpy as np
import pytest

from fleet.domain.records import Outcome
from fleet.engine.scoring import find_duplicate_claims
from fleet.engine.simulator import Simulator
from fleet.market.event_keys import build_event_key, get_minute_start_key
from tests.builders import (
    build_cargo,
    build_driver,
    build_listing,
    build_random_cargo,
    build_spec,
    run_and_score,
)
from tests.policy_fixtures import RANDOM, SCRIPTED


@pytest.mark.parametrize("world", [{}, {"refresh_minutes": 30}, {"kind": "private"}])
@pytest.mark.parametrize("seed", [0, 1])
def test_lookahead_matches_sequential_order_under_random_delays(world, seed):
    cargo, drivers = (
        build_random_cargo(seed, 500, 2, degrees=0.3),
        [build_driver(index) for index in range(200)],
    )
    options = {"world": world, "seed": seed, "days": 3}  # on the third day, searches find nothing
    simulator = Simulator(build_spec(cargo, drivers, RANDOM, **options), cargo)
    simulator.run()
    expected_steps = [simulator.logs[index].steps for index in range(len(drivers))]

    results = run_and_score(cargo, RANDOM, drivers, add_random_delay=True, **options)
    assert [log.steps.tobytes() for log, _ in results] == [steps.tobytes() for steps in expected_steps]
    assert not any(log.error or score.validation_error for log, score in results)

    # The scenario must contain the hard cases: races, late arrivals and searches that take no time.
    steps = np.concatenate(expected_steps)
    assert {Outcome.HAULED, Outcome.MISSED, Outcome.GONE} <= set(steps["outcome"])
    assert ((steps["searches"] > 0) & (steps["acted"] == steps["began"])).any()
    assert bool(len(find_duplicate_claims(expected_steps))) == (world.get("kind") == "private")


def test_seed_decides_claims_in_the_same_minute():
    cargo, drivers = build_cargo([build_listing()]), [build_driver(index) for index in range(4)]

    def find_winner(seed):
        results = run_and_score(cargo, SCRIPTED, drivers, seed=seed, steps=[(0, "take", 0)])
        [winner_index] = [log.driver_index for log, score in results if score.gross]
        return winner_index

    assert {find_winner(seed) for seed in range(30)} == {0, 1, 2, 3}


def test_failed_claim_tries_its_fallback_one_minute_later():
    cargo, drivers = build_cargo([build_listing()] * 2), [build_driver(index) for index in range(3)]
    results = run_and_score(cargo, SCRIPTED, drivers, steps=[(0, "take", 0, (1,))])
    assert sorted(log.steps[["outcome", "acted"]].tolist()[:-1] for log, _ in results) == [
        [(Outcome.HAULED, 0)],
        [(Outcome.GONE, 0), (Outcome.HAULED, 1)],
        [(Outcome.GONE, 0), (Outcome.GONE, 1)],
    ]


def test_claim_sorts_after_any_number_of_searches_in_its_minute():
    search_key = build_event_key(seed=0, driver_index=5, minute=10, request_count=99, is_search=True)
    claim_key = build_event_key(seed=0, driver_index=5, minute=10, request_count=100, is_search=False)
    assert search_key < claim_key < get_minute_start_key(11)
