"""The suite `markets`: the planner's net against the best tuned baseline and against the upper bound."""

import contextlib
import shlex
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.engine.inline import run_inline
from fleet.engine.scoring import score_driver_log
from fleet.engine.spec import SimulationSpec, build_simulation_spec
from fleet.engine.upper_bound import compute_upper_bounds
from fleet.policies.registry import PolicySpec
from fleet.preferences.drivers import Driver
from fleet.preferences.rule_sets import FleetPreferences
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from sims.bench.generated_markets import MarketProfile, generate_markets
from sims.bench.harness import CaseResult, Harness
from sims.config.options import parse_options

BASELINES = ("hourly", "greedy")
SEARCH_SIZES = (10, 30, 100, 300)
IDLE_SHARES = (0.02, 0.08, 0.3)
"""The idle times that a baseline is tuned over, as shares of the mean haul's duration."""


@dataclass(frozen=True)
class MarketRun:
    """The inputs of one run. The policies in `spec` are replaced for each measurement."""

    cargo: Cargo
    drivers: Sequence[Driver]
    preferences: FleetPreferences
    spec: SimulationSpec

    @classmethod
    def from_options(cls, options: str) -> Self:
        """Load the inputs that `options`, the arguments of `fleet run`, describe."""
        scenario = parse_options(Scenario, shlex.split(options), __doc__, "run")
        inputs = RunInputs.from_scenario(scenario)
        preferences = inputs.parse_preferences(scenario)
        return cls(inputs.cargo, inputs.drivers, preferences, inputs.build_spec(scenario, preferences))

    def measure_net(self, policy: PolicySpec) -> float:
        """Return the fleet's net under `policy`, or raise FleetError if a driver is dropped."""
        cargo, drivers = self.cargo, tuple(replace(driver, policy=policy) for driver in self.spec.drivers)
        spec = replace(self.spec, drivers=drivers)
        logs, _ = run_inline(spec, cargo)
        if errors := [log.error for log in logs if log.error]:
            raise FleetError(f"policy={policy.name} failed: {errors[0]}")
        return sum(
            score_driver_log(log.steps, driver, preferences, cargo.listings, spec.context).net
            for log, driver, preferences in zip(logs, self.drivers, self.preferences, strict=True)
        )

    def compute_bound(self) -> float:
        """Return the sum of the drivers' upper bounds."""
        context = self.spec.context
        return sum(compute_upper_bounds(self.cargo, self.drivers, context.world, context.clock.horizon))


def build_generated_runs(profile: MarketProfile, days: int | None = None) -> list[MarketRun]:
    """Return the runs of one member of the generated family, optionally of only its first `days`."""
    runs = []
    for cargo, drivers in generate_markets(profile):
        preferences, policies = [()] * len(drivers), [PolicySpec("planner")] * len(drivers)
        spec = build_simulation_spec(
            cargo, drivers, preferences, policies, days=days or profile.days, world=profile.world
        )
        runs.append(MarketRun(cargo, drivers, preferences, spec))
    return runs


def tune_baselines(runs: Sequence[MarketRun]) -> tuple[str, float]:
    """Tune each baseline's search size and then its idle time, and return the best one's name and net."""
    haul_minutes = float(runs[0].cargo.listings["haul_minutes"].mean())
    idle_times = [max(round(share * haul_minutes), 1) for share in IDLE_SHARES]

    @cache
    def measure_net(name: str, search_size: int, idle_minutes: int) -> float:
        policy = PolicySpec(name, {"search_size": search_size, "idle_minutes": idle_minutes})
        return sum(run.measure_net(policy) for run in runs)

    results = []
    for name in BASELINES:
        _, size = max((measure_net(name, size, idle_times[1]), size) for size in SEARCH_SIZES)
        results += [(measure_net(name, size, minutes), f"{name} {size}/{minutes}") for minutes in idle_times]
    best_net, best_name = max(results)
    return best_name, best_net


def compare_policies(name: str, runs: Sequence[MarketRun]) -> CaseResult:
    """Return the planner's net in the market `name`, and its ratios to the best baseline and to the bound."""
    baseline_name, baseline_net = tune_baselines(runs)
    net = sum(run.measure_net(PolicySpec("planner")) for run in runs)
    metrics = {"baseline_ratio": net / baseline_net} if baseline_net > 0 else {}
    metrics |= {"net": net, "baseline_net": baseline_net}
    if not runs[0].spec.context.world.is_shared:  # the bound assumes that a driver has no rivals
        with contextlib.suppress(FleetError):  # the market is too large for the bound
            metrics["bound_share"] = net / max(sum(run.compute_bound() for run in runs), 1.0)
    return CaseResult(f"{name} ({baseline_name})", {metric: [value] for metric, value in metrics.items()})


def measure_markets(harness: Harness) -> Iterator[CaseResult]:
    """Compare the policies in each generated market and each scenario, and end with the geometric mean."""

    def compare_all() -> Iterator[CaseResult]:
        for profile in map(MarketProfile.from_seed, harness.settings.market_seeds):
            yield compare_policies(str(profile), build_generated_runs(profile))
        for options in harness.settings.scenarios:
            yield compare_policies(options, [MarketRun.from_options(options)])

    ratios = []
    for result in compare_all():
        ratios += result.samples.get("baseline_ratio", [])  # there is none if the baselines lose money
        yield result
    if ratios:
        mean_ratio = statistics.geometric_mean(ratios) if min(ratios) > 0 else 0.0
        yield CaseResult("geometric mean", {"baseline_ratio": [mean_ratio]})
