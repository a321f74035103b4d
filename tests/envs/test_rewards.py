import json

import numpy as np
import pytest

from fleet.domain.actions import Reposition, Wait
from tests.envs.episodes import make_env, play_random_episode

SCENARIOS = [
    {"cargo.notes": 0.8},
    {"world": "contest"},
    {"world": "private"},
    {
        "platform.commission": 0.1,
        "platform.pricing": "surge",
        "intervention": "subsidy",
        "intervention.from_day": 2,
    },
    pytest.param({"cargo": "us", "days": 10, "cargo.notes": 0.8}, marks=pytest.mark.slow),
]


@pytest.mark.parametrize("options", SCENARIOS, ids=str)
def test_each_reward_is_the_scorers_amount_for_its_step(options):
    env, note_cost, fine_count = make_env(options), 0, 0
    for seed in range(6):
        transitions = play_random_episode(env, seed)
        driver, rewards = env.unwrapped.driver, [reward for _, reward, _ in transitions[1:]]
        score, step_count = driver.score, len(driver.log.steps)
        fines = np.bincount(score.fine_rows["step"], score.fine_rows["fine_yuan"], step_count + 1)
        expected = score.step_fares - score.step_costs - fines[:-1]
        expected[-1] -= fines[-1]
        assert score.validation_error is None
        assert rewards == pytest.approx(expected.tolist(), abs=1e-6)
        assert sum(rewards) == pytest.approx(transitions[-1][2]["net"], abs=1e-9)
        for name in ("net", "gross", "cost", "fines"):
            assert transitions[-1][2][name] == pytest.approx(getattr(score, name), abs=1e-8)
        note_cost += driver.log.steps["extra_cost_yuan"].sum()
        fine_count += len(score.fine_rows)
    assert fine_count
    assert bool(note_cost) == ("cargo.notes" in options)


def test_last_reward_includes_the_fixed_cost(tmp_path):
    driver = {"driver_id": "A", "current_lat": 23.1, "current_lng": 113.3, "cost_per_day": 70}
    (path := tmp_path / "drivers.json").write_text(json.dumps([driver]))
    env = make_env({"drivers.path": path})
    env.reset(seed=0)
    rewards = [env.step(11)[1] for _ in range(9)]
    assert rewards == [0] * 8 + [-210]


@pytest.mark.parametrize("options", [{"world": "private"}, {"platform.pricing": "surge"}], ids=str)
def test_score_is_available_after_the_next_reset(options):
    env = make_env(options, driver_ids=["D0001"])
    net = play_random_episode(env, 0)[-1][2]["net"]
    driver = env.unwrapped.driver
    env.reset(seed=1)
    assert driver.score.validation_error is None
    assert driver.score.net == pytest.approx(net, abs=1e-8)


def test_contest_scorers_rejection_cancels_the_rewards():
    env = make_env(world="contest", randomize=False)
    env.reset()
    commands = [Reposition(23.2049 + index / 7, 113.3049) for index in range(10)] + [Wait(10_000)]
    transitions = [env.step(command) for command in commands]
    assert "rounded a reposition's target" in transitions[-1][4]["error"]
    assert sum(reward for _, reward, *_ in transitions) == pytest.approx(0, abs=1e-9)
    assert transitions[0][1] < 0 == transitions[-1][4]["net"]
