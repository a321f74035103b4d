"""Trains the planner's strategy by an evolution strategy, and rewrites fleet/policies/planner/strategy.toml.

    python scripts/train_strategy.py [--episodes N] [--seed N]

An episode drives one generated market twice, with opposite random changes to the logarithms of the factors.
Half the relative difference in net estimates the gradient for markets with those features. Training continues
from the current weights, and writes the mean of those in its second half. It reads no cargo file.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fleet.engine.scoring import score_driver_log
from fleet.engine.simulator import Simulator
from fleet.policies.planner import Planner
from fleet.policies.planner.strategy import TRAINED_WEIGHTS, WEIGHTS_PATH, MarketFeatures, Strategy
from fleet.policies.registry import PolicySpec
from sims.bench.earnings import MarketRun, build_generated_runs
from sims.bench.generated_markets import MarketProfile

FIRST_MARKET_SEED = 1000
"""The suite `markets` reports on lower seeds."""
PERTURBATIONS = Strategy(
    gain=0.07, rush=0.08, spread=0.2, deadhead=0.2, duration=0.08, window_wait=0.2, urgency=0.25, jitter=0.35,
    follow_on=0.35, place=0.35, reach=0.3, damping=0.3, crowded_wait=0.45, rejection=0.25, reposition=0.5,
    search_size=0.25, curiosity=0.5, poll=0.25,
)  # fmt: skip
"""The size of each change, at which it moves the net by a few tenths of a percent."""
LEARNING_RATE, MAX_REWARD = 1.0, 0.05
"""The step, in perturbations for each unit of reward, and the limit on the reward of a noisy episode."""
SEARCH_PRICE = 0.006
"""The relative net that an e-fold increase in searches must gain, because each costs a run's CPU time."""
PRIVATE_SCENARIOS = [f"world=private days=30 drivers.count=120 seed={seed}" for seed in (101, 102)]
SHARED_SCENARIOS = [f"days=8 cargo.per_day=1600 drivers.count=200 seed={seed}" for seed in (103, 104)]
"""Markets whose drivers have preferences. Each episode uses a sample of those drivers."""
HEADER = f"# Written by scripts/train_strategy.py. The columns are {', '.join(MarketFeatures._fields)}.\n"


class ObservedPlanner(Planner):
    """Reports the features of its market."""

    def close(self) -> None:
        self.view.note("features", self.estimator.scales.features)


class Trial(NamedTuple):
    """A market with its index, and the indexes of the drivers that take part."""

    run: MarketRun
    simulator: Simulator
    initial_market: Mapping[str, np.ndarray]
    driver_indexes: Sequence[int]


class Result(NamedTuple):
    net: float
    search_count: int
    features: np.ndarray


def create_trial(run: MarketRun) -> Trial:
    simulator = Simulator(run.spec, run.cargo, drivers=(), reports_every_event=False)
    return Trial(run, simulator, simulator.market_state.to_arrays(), range(len(run.drivers)))


@cache
def load_trial(options: str) -> Trial:
    return create_trial(MarketRun.from_options(options))


def draw_trials(rng: np.random.Generator) -> list[Trial]:
    """Draw the markets of one episode, which takes about a second."""
    kind = rng.choice(["family", "large_fleet", "taxi", "private", "shared"], p=[0.42, 0.06, 0.1, 0.3, 0.12])
    if kind in ("private", "shared"):
        trial = load_trial(rng.choice(PRIVATE_SCENARIOS if kind == "private" else SHARED_SCENARIOS))
        count = 8 if kind == "private" else rng.integers(20, 60)
        return [trial._replace(driver_indexes=rng.choice(trial.driver_indexes, count, False).tolist())]
    profile = MarketProfile.from_seed(int(rng.integers(FIRST_MARKET_SEED, 2**31)))
    if kind == "taxi":
        handling_minutes, lifetime_minutes, load_ratio = rng.uniform((0, 5, 0.3), (4, 15, 0.8))
        profile = MarketProfile(
            profile.seed, 10, 40, handling_minutes, lifetime_minutes, load_ratio, True, False, 40
        )
        return [create_trial(run) for run in build_generated_runs(profile, 1)]
    if kind == "large_fleet":
        profile = replace(profile, is_shared=True, shared_driver_count=40, load_ratio=rng.uniform(0.6, 3))
        return [create_trial(run) for run in build_generated_runs(profile, max(profile.days // 3, 1))]
    return [create_trial(run) for run in build_generated_runs(profile)[:4]]


def measure_weights(trials: Sequence[Trial], weights: np.ndarray) -> Result:
    """Drive all `trials` with planners that have `weights`, and return the totals and the mean features."""
    strategy = dict(zip(Strategy._fields, weights.tolist(), strict=True))
    policy = PolicySpec(f"{__name__}:ObservedPlanner", {"strategy": strategy})
    net, search_count, features = 0.0, 0, []
    for run, simulator, initial_market, indexes in trials:
        simulator.reset(initial_market)
        simulator.start_drivers([replace(run.spec.drivers[index], policy=policy) for index in indexes])
        simulator.run()
        for index, log in simulator.logs.items():
            if log.error:
                raise RuntimeError(f"the planner failed with strategy={strategy}: {log.error}")
            driver, preferences = run.drivers[index], run.preferences[index]
            net += score_driver_log(log.steps, driver, preferences, run.cargo.listings, run.spec.context).net
            search_count += log.steps["searches"].sum()
            features += log.tables["features"].rows
    return Result(net, search_count, np.mean(features, axis=0))


def estimate_step(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Run one episode, and return its change to `weights`."""
    trials, change = draw_trials(rng), np.zeros_like(weights)
    change[:, 0] = rng.choice([-1, 1], len(weights)) * PERTURBATIONS
    raised, lowered = measure_weights(trials, weights + change), measure_weights(trials, weights - change)
    reward = (raised.net - lowered.net) / max(abs(raised.net) + abs(lowered.net), 1e-9)
    reward -= SEARCH_PRICE * np.log(raised.search_count / lowered.search_count) / 2
    features = (raised.features + lowered.features) / 2
    return LEARNING_RATE * np.clip(reward, -MAX_REWARD, MAX_REWARD) * np.outer(change[:, 0], features)


def write_weights(weights: np.ndarray) -> None:
    rows = (
        f"{name} = {row}\n" for name, row in zip(Strategy._fields, weights.round(3).tolist(), strict=True)
    )
    WEIGHTS_PATH.write_text(HEADER + "".join(rows), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--episodes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    history = [np.array([TRAINED_WEIGHTS[name] for name in Strategy._fields])]
    for episode in range(1, arguments.episodes + 1):
        history.append(history[-1] + estimate_step(history[-1], rng))
        if episode % 50 == 0 or episode == arguments.episodes:
            write_weights(np.mean(history[episode // 2 :], axis=0))
            print(f"episode {episode} of {arguments.episodes}", flush=True)


if __name__ == "__main__":
    main()
