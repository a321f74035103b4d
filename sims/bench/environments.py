"""The suite `environments`: how fast one process steps and resets the environments."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from sims.bench.harness import CaseResult, Harness, Metrics
from sims.config.extras import require_extra

if TYPE_CHECKING:
    from gymnasium import Env
    from pettingzoo import AECEnv

EPISODE_COUNT = 20
CASES: dict[str, dict[str, object]] = {
    "private, the default": {},
    "private, no preferences": {"drivers.preferences": False},
    "private, search_size=20": {"search_size": 20},
    "shared with 9 greedy drivers": {"policy": "greedy"},
    "shared with 9 planners": {"policy": "planner"},
}
AEC_CASES: dict[str, dict[str, object]] = {"PettingZoo, 10 agents": {}}


def measure_environments(harness: Harness) -> Iterator[CaseResult]:
    """Play random available actions on a generated month of cargo, through the public interfaces."""
    require_extra("envs")
    import gymnasium  # an optional extra

    from fleet.envs import make_aec_env

    for name, options in CASES.items():
        with gymnasium.make("fleet.envs:fleet/Driver-v0", options=options, seed=harness.settings.seed) as env:
            _time_episodes(env, 1)  # loads the kernels
            yield harness.measure_case(name, partial(_time_episodes, env, EPISODE_COUNT))
    for name, options in AEC_CASES.items():
        with closing(make_aec_env(options, seed=harness.settings.seed)) as aec_env:
            _time_aec_episodes(aec_env, 1)
            yield harness.measure_case(name, partial(_time_aec_episodes, aec_env, EPISODE_COUNT))


def _time_episodes(env: "Env", episode_count: int) -> Metrics:
    """Time only the environment's calls."""
    reset_seconds = step_seconds = step_count = 0.0
    for seed in range(episode_count):
        env.action_space.seed(seed)
        start_time = time.perf_counter()
        _, info = env.reset(seed=seed)
        reset_seconds += time.perf_counter() - start_time
        is_finished = False
        while not is_finished:
            action = env.action_space.sample(info["action_mask"])
            start_time = time.perf_counter()
            _, _, is_finished, _, info = env.step(action)
            step_seconds += time.perf_counter() - start_time
            step_count += 1
    return _compute_metrics(step_count, step_seconds, episode_count, reset_seconds)


def _time_aec_episodes(env: "AECEnv", episode_count: int) -> Metrics:
    """Time the whole agent loop except its sampling. Only the steps that have an action are counted."""
    reset_seconds = step_seconds = step_count = 0.0
    for seed in range(episode_count):
        for index, agent in enumerate(env.possible_agents):
            env.action_space(agent).seed(seed * env.max_num_agents + index)
        start_time = time.perf_counter()
        env.reset(seed=seed)
        reset_seconds += time.perf_counter() - start_time
        start_time = time.perf_counter()
        for agent in env.agent_iter():
            _, _, is_finished, _, info = env.last()
            step_seconds += time.perf_counter() - start_time
            action = None if is_finished else env.action_space(agent).sample(info["action_mask"])
            start_time = time.perf_counter()
            env.step(action)
            step_count += not is_finished
        step_seconds += time.perf_counter() - start_time
    return _compute_metrics(step_count, step_seconds, episode_count, reset_seconds)


def _compute_metrics(
    step_count: float, step_seconds: float, reset_count: int, reset_seconds: float
) -> Metrics:
    return {
        "steps_per_second": step_count / step_seconds,
        "steps_per_second_with_resets": step_count / (step_seconds + reset_seconds),
        "reset_milliseconds": reset_seconds / reset_count * 1e3,
    }
