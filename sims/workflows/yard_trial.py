"""Compares recommended yards with two baselines in the simulator, on cargo that the selection never saw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fleet.core.confidence import get_mean_interval
from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.io.sources import load_cargo
from fleet.market.interventions import apply_intervention
from fleet.scenario.options import Scenario
from fleet.scenario.travel_inputs import resolve_travel
from fleet.siting.results import LatLng, MeanEstimate, YardTrial, YardTrialArm
from fleet.siting.yard_selection import find_busiest_districts
from fleet.siting.yard_simulation import YardSettings, count_active_days, sample_cargo_days, simulate_yards

SAMPLED_SHARE = 0.8


class CargoSplit:
    """Splits a scenario's cargo into history for selecting yards, and held-out cargo for the trial.

    Construction raises FleetError if a trial is requested and a cargo file covers less than 2 days.

    Attributes:
        history: The cargo that the selection may use.
        trial_days: The length of the trial, which is at most half of a cargo file.
    """

    def __init__(self, scenario: Scenario, cargo: Cargo, trial_days: int) -> None:
        self._scenario, self.trial_days = scenario, trial_days
        self.history = self._cargo = cargo
        if scenario.cargo.path and trial_days:
            if (day_count := count_active_days(cargo)) < 2:
                raise FleetError("a trial needs at least 2 days of cargo; seeds=0 selects yards without one")
            self.trial_days = min(trial_days, day_count // 2)
            self._first_trial_day = day_count - self.trial_days
            self.history = sample_cargo_days(cargo, 0, self._first_trial_day)

    def generate_markets(self, seed_count: int) -> Iterator[tuple[int, Cargo]]:
        """Yield each seed with its cargo: a random share of a file's last days, or a new generated market."""
        scenario, days = self._scenario, self.trial_days
        for seed in range(scenario.seed + 1, scenario.seed + 1 + seed_count):
            if scenario.cargo.path:
                yield seed, sample_cargo_days(self._cargo, self._first_trial_day, days, SAMPLED_SHARE, seed)
            else:
                cargo, _ = resolve_travel(
                    load_cargo(scenario.cargo, scenario.start, days, seed), scenario.world
                )
                yield seed, apply_intervention(cargo, scenario.intervention, days, seed)


def run_trial(yards: list[LatLng], split: CargoSplit, settings: YardSettings, seed_count: int) -> YardTrial:
    """Simulate `yards`, the busiest districts and random yards on the same `seed_count` markets.

    The random yards are the pickup points of random listings, so that they too lie where the cargo is.
    """
    pickups = split.history.listings[["pickup_lat", "pickup_lng"]]
    busiest = find_busiest_districts(split.history, len(yards))
    nets, fines = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    for seed, cargo in split.generate_markets(seed_count):
        random_yards = pickups[np.random.default_rng(seed).integers(len(pickups), size=len(yards))].tolist()
        for arm, arm_yards in {"recommended": yards, "busiest": busiest, "random": random_yards}.items():
            earnings = simulate_yards(arm_yards, cargo, settings, seed)
            nets[arm].append(float(earnings.net_yuan.mean()))
            fines[arm].append(float(earnings.fines_yuan.mean()))
    arms = {}
    for arm, net_by_seed in nets.items():
        lead = estimate_mean(np.subtract(nets["recommended"], net_by_seed))
        arms[arm] = YardTrialArm(estimate_mean(net_by_seed), lead, float(np.mean(fines[arm])), net_by_seed)
    return YardTrial(split.trial_days, seed_count, len(yards) * settings.drivers_per_yard, arms, busiest)


def estimate_mean(values: Sequence[float] | np.ndarray) -> MeanEstimate:
    return MeanEstimate(float(np.mean(values)), get_mean_interval(values))
