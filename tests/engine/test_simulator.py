import asyncio
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from fleet.domain.actions import Wait
from fleet.engine.simulator import Simulator
from fleet.market.event_keys import MINUTE_SHIFT
from fleet.market.market import Market
from fleet.market.requests import SearchRequest
from fleet.model.questions import Reply, choice_request
from fleet.policies.policy import Policy
from tests.builders import (
    HOME,
    build_cargo,
    build_driver,
    build_listing,
    build_preference,
    build_random_cargo,
    build_spec,
    run_and_score,
)
from tests.policy_fixtures import RANDOM, SCRIPTED

DRIVERS = [build_driver(index) for index in range(20)]


class AskingPolicy(Policy):
    async def decide(self):
        reply = await self.view.ask(choice_request("Pick.", str(self.view.minute), "AB"))
        return Wait({"A": 1000, "B": 2000}[reply["text"]])


class FutureAwaitingPolicy(Policy):
    async def decide(self):
        await asyncio.get_running_loop().create_future()


def build_simulator(cargo, policy, drivers=DRIVERS[:1], answer_model=None, **options):
    return Simulator(build_spec(cargo, drivers, policy, **options), cargo, answer_model)


def test_step_returns_each_event_in_order():
    cargo = build_cargo([build_listing(created=9000, removed=9001), build_listing()])
    simulator = build_simulator(cargo, SCRIPTED, steps=[(0, "wait", 7), (1, "take", 0, (1,))])
    events = []
    while not simulator.is_finished:
        event = simulator.step()
        events.append((type(event).__name__, event.event_key >> MINUTE_SHIFT))
    assert events == [
        ("StepStart", 0),
        ("StepStart", 7),
        ("SearchRequest", 7),
        ("ClaimRequest", 8),
        ("ClaimRequest", 9),
        ("StepStart", 309),
    ]
    with pytest.raises(IndexError):
        simulator.step()


def test_run_stops_before_the_first_event_at_or_after_until():
    simulator = build_simulator(
        build_cargo([build_listing()]), SCRIPTED, steps=[(0, "wait", 60), (0, "take", 0)]
    )
    [state] = simulator.driver_states
    simulator.run(until=60)
    assert (simulator.minute, state.step_count, state.order_count, simulator.logs) == (60, 1, 0, {})
    simulator.run(until=61)
    assert (simulator.minute, state.step_count, state.order_count) == (360, 2, 1)
    assert simulator.market_state.claim_keys[0] >> MINUTE_SHIFT == 60


@pytest.mark.parametrize("world", ["shared", "private"])
def test_interleaved_partial_runs_match_the_inline_engine(world):
    cargo = build_random_cargo(0, 1500, 2)
    options = {
        "world": {"kind": world},
        "driver_preferences": [build_preference({"kind": "rest", "minutes": 300})],
    }
    simulators = [build_simulator(cargo, "planner", DRIVERS, **options) for _ in range(2)]
    for minute in (1, 500, 501, 2000, None):
        for simulator in simulators:
            simulator.run(until=minute)
    expected = {
        log.driver_index: log.steps.tobytes()
        for log, _ in run_and_score(cargo, "planner", DRIVERS, **options)
    }
    for simulator in simulators:
        assert {index: log.steps.tobytes() for index, log in simulator.logs.items()} == expected


@pytest.mark.parametrize("world", ["shared", "private"])
def test_pickled_market_state_gives_the_same_search_results(world):
    cargo = build_random_cargo(0, 500, 1, life=2000)
    spec = build_spec(cargo, DRIVERS, "greedy", world={"kind": world})
    simulator = Simulator(spec, cargo)
    simulator.run(until=100)
    state_copy = pickle.loads(pickle.dumps(simulator.market_state))
    driver_index = next(state.driver_index for state in simulator.driver_states if state.order_count)
    request = SearchRequest(driver_index, 100 << MINUTE_SHIFT, *HOME, 600)
    original, restored, unclaimed = (
        Market(cargo.listings, spec.context, spec.vehicles, state).search_listings(request)["row"].tolist()
        for state in (simulator.market_state, state_copy, None)
    )
    assert restored == original != unclaimed


def test_pickled_driver_state_is_an_independent_copy():
    simulator = build_simulator(build_random_cargo(0, 500, 2), RANDOM)
    simulator.run(until=700)
    [state] = simulator.driver_states
    state_copy, steps_at_copy = pickle.loads(pickle.dumps(state)), state.steps.copy()
    simulator.run()
    assert 0 < state_copy.step_count < state.step_count
    assert np.array_equal(state_copy.steps, steps_at_copy)


def test_answer_model_receives_numbered_questions():
    questions = []

    def answer_model(request):
        questions.append((request.question_index, request.request["messages"][1]["content"]))
        return Reply("AB"[request.question_index]).to_record()

    simulator = build_simulator(
        build_cargo([build_listing()]), f"{__file__}:AskingPolicy", answer_model=answer_model
    )
    simulator.run()
    assert questions == [(0, "0"), (1, "1000")]
    assert simulator.logs[0].counters["model calls"] == 2


def test_policy_that_asks_without_a_model_fails():
    simulator = build_simulator(build_cargo([build_listing()]), f"{__file__}:AskingPolicy")
    simulator.run()
    assert "answer_model=None" in simulator.logs[0].error


def test_policy_that_awaits_a_future_fails():
    async def run_inside_event_loop():
        simulator = build_simulator(build_cargo([build_listing()]), f"{__file__}:FutureAwaitingPolicy")
        simulator.run()
        return simulator.logs[0].error

    assert "Simulator has no event loop" in asyncio.run(run_inside_event_loop())


def test_documented_example_runs():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, namespace := {})
    assert namespace["simulator"].is_finished
    assert len(namespace["simulator"].logs) == 3
