"""Every mechanism against `Simulator`, which serves one event at a time, and against repeated requests."""

import pytest

from fleet.domain.actions import Wait
from fleet.domain.records import Outcome
from fleet.engine.inline import run_inline
from fleet.engine.journal import Journal
from fleet.engine.simulator import Simulator
from fleet.market.state import MarketState
from fleet.policies.greedy import Greedy
from tests.builders import build_driver, build_random_cargo
from tests.market.platform_runs import build_phase, build_platform_spec, run_platform
from tests.policy_fixtures import RANDOM, RandomPolicy

CARGO = build_random_cargo(0, 250, 1, degrees=0.3)
DRIVERS = [build_driver(index) for index in range(25)]
RESPONSIVE = {"kind": "responsive", "cancel_share": 0.3}
DISPATCH = {"kind": "dispatch", "batch_minutes": 15}
SURGE = {"pricing": "surge", "batch_minutes": 20, "surge_sensitivity": 0.5}
TREATED_DISPATCH = {"kind": "platform", "platform": DISPATCH}
SCENARIOS = {
    "commission": {"platform": {"commission": 0.2, "hour_multipliers": {7: 1.4}}, "shippers": RESPONSIVE},
    "surge": {"platform": SURGE, "shippers": RESPONSIVE, "world": {"refresh_minutes": 45}},
    "ranking": {"platform": {"ranking": "urgent"}, "supply": {"reservation_income": 30, "shift_hours": 4}},
    "dispatch": {"platform": SURGE | DISPATCH | {"candidates": 5}, "shippers": RESPONSIVE},
    "dispatch by listing": {"intervention": TREATED_DISPATCH | {"unit": "listing"}},
    "dispatch by driver": {"intervention": TREATED_DISPATCH | {"unit": "driver"}, "platform": SURGE},
    "board by time": {
        "platform": DISPATCH,
        "intervention": {"kind": "platform", "platform": {"kind": "board"}, "unit": "time"},
    },
    "subsidy by driver": {
        "platform": {"commission": 0.1},
        "intervention": {"kind": "subsidy", "rate": 0.3, "unit": "driver"},
    },
}


class LookupPolicy(RandomPolicy):
    """Also lets the looked-up fares of listings that it has not seen change its timing."""

    async def decide(self):
        action = await super().decide()
        records = await self.view.records(range(self.view.minute % 50, len(CARGO.listings), 50))
        return (
            Wait(1 + int(sum(item["price_yuan"] for item in records)) % 60)
            if isinstance(action, Wait)
            else action
        )


class FailingPolicy(Greedy):
    """Every third driver raises after it has received an offer."""

    async def decide(self):
        action = await super().decide()
        if int(self.view.truck.driver_id[1:]) % 3 == 0 and not isinstance(action, Wait):
            raise ValueError("injected")
        return action


def to_bytes(state):
    return {name: array.tobytes() for name, array in state.to_arrays().items()}


@pytest.mark.parametrize("name", SCENARIOS)
def test_engines_agree_and_money_balances(name):
    options = {"policy": f"{__name__}:LookupPolicy", "days": 1, **SCENARIOS[name]}
    expected = run_platform(CARGO, DRIVERS, is_sequential=True, **options)
    actual = run_platform(CARGO, DRIVERS, add_random_delay=True, **options)
    assert actual.log_bytes == expected.log_bytes
    assert to_bytes(actual.state) == to_bytes(expected.state)

    figures = actual.figures
    assert figures["hauled"] > 10
    assert figures["driver_fares"] == pytest.approx(actual.gross, abs=0.01)
    inflow = figures["shipper_payments"] + figures["subsidy_cost"]
    assert inflow == pytest.approx(actual.gross + figures["platform_revenue"], abs=0.02)


@pytest.mark.parametrize("name", ["surge", "dispatch", "dispatch by listing"])
def test_drivers_restart_against_a_snapshot_from_the_middle_of_the_run(name):
    options = {"days": 1, **SCENARIOS[name]}
    simulator = Simulator(*build_platform_spec(CARGO, DRIVERS, RANDOM, **options))
    simulator.run(until=607)
    state = MarketState.from_listing_count(len(CARGO.listings))
    state.load_arrays(simulator.market_state.to_arrays())
    simulator.run()
    restarted = run_platform(CARGO, DRIVERS, RANDOM, state=state, add_random_delay=True, **options)
    assert restarted.log_bytes == [simulator.logs[index].steps.tobytes() for index in range(len(DRIVERS))]
    assert to_bytes(state) == to_bytes(simulator.market_state)


@pytest.mark.parametrize(("before", "after"), [({}, SURGE | DISPATCH), (DISPATCH | {"candidates": 3}, SURGE)])
def test_later_phase_leaves_the_past_unchanged(before, after):
    options = {"days": 1, "platform": before}
    original = run_platform(CARGO, DRIVERS, RANDOM, **options).steps
    phases = [build_phase(601, after, RESPONSIVE)]
    forked = run_platform(CARGO, DRIVERS, RANDOM, later_phases=phases, **options).steps
    assert (original["outcome"][original["acted"] < 601] == Outcome.HAULED).any()
    assert forked[forked["acted"] < 601].tolist() == original[original["acted"] < 601].tolist()
    assert forked.tolist() != original.tolist()


def test_replay_repeats_the_search_of_a_failed_step():
    spec, cargo = build_platform_spec(CARGO, DRIVERS, f"{__name__}:FailingPolicy", platform=DISPATCH, days=1)
    journal, results = Journal(), []
    for _ in range(2):
        state = MarketState.from_listing_count(len(cargo.listings))
        logs, _ = run_inline(spec, cargo, journal, market_state=state)
        results.append(([(log.steps.tobytes(), log.error) for log in logs], to_bytes(state)))
    assert len(journal.entries) > 3
    assert results[0] == results[1]
