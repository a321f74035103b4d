import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

from fleet.core.errors import FleetError
from fleet.domain.actions import Take, Wait
from fleet.envs.action_spaces import MaskedDiscrete, encode_command
from tests.envs.episodes import SMALL, make_aec_env, make_env, play_random_episode


@pytest.mark.parametrize("actions", ["discrete", "full"])
def test_check_env_passes(actions):
    warnings.simplefilter("error")
    if actions == "full":  # coordinates and rows must be exact, so they are not normalized
        warnings.filterwarnings("ignore", ".*normalized space")
    check_env(make_env(actions=actions, render_mode="ansi").unwrapped)


@pytest.mark.parametrize("options", [{}, {"platform": "dispatch"}, {"driver_ids": ["D0002"]}], ids=str)
@pytest.mark.filterwarnings("error")
def test_pettingzoo_api_test_passes(options):
    api_test(make_aec_env(options))


def test_pettingzoo_seed_test_passes():
    seed_test(make_aec_env)


def test_each_seed_gives_its_own_episode():
    env = make_env()
    returns = [play_random_episode(env, seed)[-1][2]["net"] for seed in (0, 1, 2, 0)]
    assert returns[0] == returns[3]
    starts = set()
    for seed in range(20):
        _, info = env.reset(seed=seed)
        starts.add((info["driver_id"], env.unwrapped.driver.view.lat))
    assert len(starts) >= 18
    assert {driver_id for driver_id, _ in starts} == {"D0001", "D0002", "D0003"}
    assert env.reset(seed=0, options={"driver_id": "D0002"})[1]["driver_id"] == "D0002"


def collect_vector_rewards(mode, **vector_kwargs):
    envs = gymnasium.make_vec("fleet/Driver-v0", 2, mode, vector_kwargs, options=SMALL | {"days": 1})
    _, info = envs.reset(seed=0)
    envs.action_space.seed(0)
    rewards, episode_count = [], 0
    for _ in range(30):
        _, reward, is_finished, _, info = envs.step(envs.action_space.sample(tuple(info["action_mask"])))
        rewards.append(reward.tolist())
        episode_count += is_finished.sum()
    envs.close()
    assert episode_count > 2
    return rewards


@pytest.mark.slow
def test_sync_and_async_vector_environments_agree():
    assert collect_vector_rewards("sync") == collect_vector_rewards("async", context="spawn")


def test_mask_marks_the_takes_that_succeed_and_a_masked_take_waits():
    env, masked_count = make_env(world="private", search_size=5), 0
    for seed, action in enumerate(range(8)):
        env.reset(seed=seed)
        _, _, _, _, info = env.step(Wait(700))
        assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
        env.step(action)
        step = env.unwrapped.driver.view.steps[-1]
        if info["action_mask"][action]:
            assert step["haul_km"] > 0
        else:
            masked_count += 1
            assert (step["ended"] - step["acted"], step["haul_km"]) == (15, 0)
    assert 0 < masked_count < 8


def test_invalid_action_is_rejected_without_ending_the_episode():
    env = make_env()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action=14 must be from 0 to 13"):
        env.step(14)
    with pytest.raises(ValueError, match="at most 16 rows, not 17"):
        encode_command(Take(0, tuple(range(16))), env.unwrapped.driver.view)
    assert env.step(9)[4]["minute"] >= 60


def test_full_actions_search_and_then_take_a_candidate_by_its_row():
    env = make_env(actions="full", world="private")
    env.reset(seed=0)
    assert env.step({"kind": 2, "minutes": 700})[4]["rows"].tolist() == [-1] * 8
    _, reward, _, _, info = env.step({"kind": 0, "position": (23.1, 113.3), "k": 50})
    assert (reward, info["minute"]) == (0, 705)
    env.step({"kind": 1, "rows": info["rows"]})
    assert env.unwrapped.driver.view.steps[-1]["listing"]["row"] == info["rows"][0] >= 0


def test_endless_searches_end_the_episode_with_an_error():
    env = make_env(actions="full", world="private")
    _, info = env.reset(seed=0)
    while "net" not in info:
        info = env.step({"kind": 0, "position": (23, 113), "k": 1})[4]
    assert "more than 1000 searches" in info["error"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search_size": 0}, "option search_size"),
        ({"driver_ids": ["D9"]}, "unknown driver_id='D9'"),
        ({"policy": "single"}, "policy=single"),
        ({"dayz": 3}, "did you mean days"),
    ],
)
def test_invalid_option_is_named(options, message):
    with pytest.raises(FleetError, match=message):
        make_env(options)


def test_render_lists_the_driver_its_preferences_and_its_candidates(capsys):
    env = make_env(render_mode="ansi", randomize=False)
    env.reset()
    info = env.step(Wait(700))[4]
    heading, *lines = env.render().splitlines()
    assert heading.startswith("D0001 at ") and "Sun 2026-03-01 11:" in heading
    assert lines[0] == f"  preference: {env.unwrapped.driver.view.visible[0].content}"
    assert sum("km loaded" in line for line in lines) == info["action_mask"][:8].sum() > 0
    make_aec_env(render_mode="human", driver_ids=["D0002"]).reset(seed=0)
    assert capsys.readouterr().out.startswith("D0002 at ")


@pytest.mark.parametrize(
    ("options", "expected_kind"),
    [
        ({}, "private"),
        ({"world": {"scan_rate": 5}}, "private"),
        ({"world.scan_rate": 5}, "private"),
        ({"world": "shared"}, "shared"),
        ({"world": {"kind": "shared"}}, "shared"),
        ({"world.kind": "contest"}, "contest"),
        ({"policy": "greedy"}, "shared"),
        ({"platform.commission": 0.1}, "shared"),
    ],
    ids=str,
)
def test_market_is_private_unless_an_option_involves_other_drivers(options, expected_kind):
    env = gymnasium.make("fleet/Driver-v0", options={"days": 1, "cargo.per_day": 100} | options)
    assert env.unwrapped.runner.spec.context.world.kind == expected_kind


def test_masked_samples_equal_gymnasiums():
    space, reference = MaskedDiscrete(5, seed=3, start=2), gymnasium.spaces.Discrete(5, seed=3, start=2)
    masks = [None, *np.random.default_rng(0).integers(2, size=(200, 5), dtype=np.int8)]
    assert [space.sample(mask) for mask in masks] == [reference.sample(mask) for mask in masks]
    assert space == reference
    for invalid_mask in (np.int8([1, 2, 0, 0, 0]), np.int8([1, -1, 0, 0, 0]), np.int8([1]), np.ones(5)):
        with pytest.raises(AssertionError, match="sample mask"):
            space.sample(invalid_mask)


def test_aec_environment_rejects_calls_before_reset():
    env = make_aec_env()
    for access in (env.last, lambda: env.agents, lambda: env.agent_selection):
        with pytest.raises(AttributeError, match="cannot be accessed before reset"):
            access()


def test_gymnasium_environment_rejects_calls_before_reset():
    env = make_env(render_mode="ansi")
    for call in (lambda: env.step(0), env.render):
        with pytest.raises(gymnasium.error.ResetNeeded):
            call()
