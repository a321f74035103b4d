"""Runs small markets under a platform, and summarises them as a stored run would."""

from dataclasses import dataclass, replace

import numpy as np

from fleet.engine.inline import run_inline
from fleet.engine.market_outcome import FinishedMarket, MarketOutcome
from fleet.engine.scoring import score_driver_log
from fleet.engine.simulator import Simulator
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.interventions import apply_intervention
from fleet.market.plan import MarketPlan
from fleet.market.settings import MarketPhase, PlatformSettings, ShipperSettings, SupplySettings
from fleet.market.state import MarketState
from fleet.storage.market_summary import summarise_market
from fleet.storage.summary import DriverResult
from sims import api
from sims.cli import main
from tests.builders import build_driver, build_spec


@dataclass
class PlatformRun:
    logs: list
    state: MarketState
    outcome: MarketOutcome
    figures: dict
    gross: float

    @property
    def steps(self):
        return np.concatenate([log.steps for log in self.logs])

    @property
    def log_bytes(self):
        return [log.steps.tobytes() for log in self.logs]


def build_phase(from_minute=0, platform=None, shippers=None, supply=None):
    return MarketPhase(
        from_minute,
        PlatformSettings(**platform or {}),
        ShipperSettings(**shippers or {}),
        SupplySettings(**supply or {}),
    )


def build_platform_spec(
    cargo,
    drivers,
    policy,
    platform=None,
    shippers=None,
    supply=None,
    intervention=None,
    later_phases=(),
    **options,
):
    """Return the spec, and the cargo after the intervention."""
    spec = build_spec(cargo, drivers, policy, **options)
    intervention = InterventionSettings(**{"from_day": 1, **intervention} if intervention else {})
    phases = build_phase(0, platform, shippers, supply), *later_phases
    plan = MarketPlan.from_settings(phases, intervention, spec.context.world)
    driver_specs = tuple(replace(driver, supply_phases=plan.supply_phases) for driver in spec.drivers)
    cargo = apply_intervention(cargo, intervention, spec.context.clock.days, spec.context.seed)
    return replace(spec, drivers=driver_specs, market_plan=plan), cargo


def run_platform(cargo, drivers=None, policy="greedy", is_sequential=False, state=None, **options):
    """Run inline or on `Simulator`, and assert that no driver failed and the scorer accepts every log."""
    drivers = drivers or [build_driver()]
    spec, cargo = build_platform_spec(cargo, drivers, policy, **options)
    state = state or MarketState.from_listing_count(len(cargo.listings))
    if is_sequential:
        simulator = Simulator(spec, cargo, market_state=state)
        simulator.run()
        logs = [simulator.logs[index] for index in range(len(drivers))]
    else:
        logs, _ = run_inline(spec, cargo, market_state=state)
    market = FinishedMarket.from_state(spec.market_plan, state, cargo, spec.context, len(drivers))
    results = []
    for log, driver in zip(logs, drivers, strict=True):
        get_fares = market.get_fare_function(log.driver_index)
        score = score_driver_log(log.steps, driver, (), cargo.listings, spec.context, get_fares)
        assert (log.error, score.validation_error) == (None, None)
        results.append(DriverResult(driver.driver_id, policy, (), log, score))
    outcome = MarketOutcome.from_logs(market, logs, drivers)
    figures = summarise_market(outcome, results, spec.context.clock.horizon)
    return PlatformRun(logs, state, outcome, figures, sum(result.score.gross for result in results))


def run_arguments(output_directory, options, *arguments):
    """Run `fleet run` with the space-separated `options` and with `arguments`, and open the result."""
    assert main(["run", *options.split(), *arguments, f"out={output_directory}"]) == 0
    return api.open_run(output_directory)
