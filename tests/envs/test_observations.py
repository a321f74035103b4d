import dataclasses
import json

import numpy as np
import pytest

from fleet.domain.actions import Wait
from fleet.envs.ledger_cache import LedgerCache
from fleet.envs.observations import CANDIDATE_FEATURES, DRIVER_FEATURES, Observer
from fleet.policies.driver_memory import DriverMemory
from fleet.policies.offers import Offers
from tests.envs.episodes import make_env, play_random_episode


def squash(ratio):
    return ratio / (1 + abs(ratio))


@pytest.mark.parametrize("options", [{}, pytest.param({"cargo": "us", "days": 10}, marks=pytest.mark.slow)])
def test_candidates_match_offers_and_the_drivers_ledger(options):
    env, fined_count = make_env(options), 0
    for seed in range(4):
        observation, info = env.reset(seed=seed)
        env.action_space.seed(seed)
        driver, seen = env.unwrapped.driver, []
        view, memory = driver.view, DriverMemory(driver.view)
        while "net" not in info:
            seen += driver.listings[["price_yuan", "haul_minutes"]].tolist()
            mean_fare, mean_minutes = np.mean(seen or [(1, 1)], axis=0)
            offers = Offers.of(view, driver.listings)
            minutes = offers.ended - view.minute
            order = np.argsort(-offers.net_yuan / minutes, kind="stable")
            best = order[offers.spare_minutes[order] >= 0][:8]
            memory.record_new_steps()
            fines = memory.ledger.price_steps(offers.to_steps(view)).sum(axis=1)
            expected = {
                "fine": squash(fines / mean_fare),
                "net": squash(offers.net_yuan / mean_fare),
                "net_rate": squash(offers.net_yuan / minutes / (mean_fare / mean_minutes)),
                "duration": squash(minutes / mean_minutes),
            }
            candidates = observation[len(DRIVER_FEATURES) :].reshape(8, -1)
            for name, values in expected.items():
                column = candidates[: len(best), CANDIDATE_FEATURES.index(name)]
                assert column == pytest.approx(values[best], abs=1e-6), name
            assert not candidates[len(best) :].any()
            assert info["action_mask"][:8].sum() == len(best)
            fined_count += np.count_nonzero(fines[best])
            observation, _, _, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert fined_count


def start_driver(**options):
    env = make_env(options, randomize=False)
    env.reset()
    env.step(11)
    return env, env.step(10)[0]


def test_observation_does_not_depend_on_the_unit_of_money():
    driver = start_driver(**{"drivers.preferences": False})[0].unwrapped.driver
    view, scaled_listings = driver.view, driver.listings.copy()
    ledgers = LedgerCache(view.context)
    expected = Observer(view, 8, ledgers).build_observation(driver.listings)
    scaled_listings["price_yuan"] *= 1000
    view.truck = dataclasses.replace(view.truck, cost_per_km=view.truck.cost_per_km * 1000)
    observation = Observer(view, 8, ledgers).build_observation(scaled_listings)
    assert observation == pytest.approx(expected, abs=1e-6)
    assert expected[len(DRIVER_FEATURES) :].any()


def test_observation_ignores_a_rule_that_the_driver_cannot_read(tmp_path):
    observations, fines = [], []
    for index, rules in enumerate(["[]", "[{kind: limit}]"]):
        (path := tmp_path / f"{index}.yaml").write_text(
            "- {driver_id: A, current_lat: 23.1, current_lng: 113.3,"
            f" preferences: [{{content: zzz, penalty_amount: 500, rule: {rules}}}]}}"
        )
        transitions = play_random_episode(make_env({"drivers.path": path, "drivers.unreadable": "ignore"}), 0)
        observations.append([observation for observation, _, _ in transitions])
        fines.append(transitions[-1][2]["fines"])
    assert np.array_equal(*observations)
    assert fines[0] == 0 < fines[1]


def test_preference_that_appears_later_is_priced_over_the_whole_log(tmp_path):
    preference = {"content": "At most 1 load a day.", "penalty_amount": 500}
    preference |= {"start_time": "2026-03-01 12:00:00", "end_time": "2026-03-31 00:00:00"}
    driver = {"driver_id": "A", "current_lat": 23.1, "current_lng": 113.3, "preferences": [preference]}
    (path := tmp_path / "drivers.json").write_text(json.dumps([driver]))
    env = make_env({"drivers.path": path}, randomize=False)
    for _ in range(2):  # the second episode reuses the first one's ledgers
        env.reset()
        view = env.unwrapped.driver.view
        assert not env.step(Wait(400))[0][len(DRIVER_FEATURES)]
        env.step(0)
        assert view.steps[-1]["haul_km"] > 0 and view.steps[-1]["acted"] < 720
        observation = env.step(Wait(max(720 - view.minute, 1)))[0]
        assert view.minute < 1440 and observation[len(DRIVER_FEATURES)] > 0
