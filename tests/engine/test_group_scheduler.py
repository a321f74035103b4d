"""Driver groups that share a `MappedMarket`, against `Simulator`, which serves one request at a time."""

import asyncio
import pickle
from dataclasses import replace

import numpy as np
import pytest

from fleet.core.errors import RunAbortedError
from fleet.domain.records import Outcome
from fleet.engine.driver_group import DriverGroup
from fleet.engine.group_scheduler import GroupScheduler
from fleet.engine.journal import DriverFailure, Journal
from fleet.engine.mapped_market import MappedMarket, can_map_market
from fleet.engine.market_server import MarketServer
from fleet.engine.simulator import Simulator
from fleet.engine.watchdog import StepWatchdog
from fleet.market.event_keys import MAX_EVENT_KEY
from fleet.market.market import Market, build_index
from tests.builders import build_driver, build_random_cargo, build_spec
from tests.policy_fixtures import RANDOM, SCRIPTED

GROUP_COUNT = 3


def build_group(spec, cargo, mapped_market, group_index, send_batch=lambda messages: None):
    """Pass the index and the mapped market through pickle, as to another process."""
    spec = replace(spec, drivers=spec.drivers[group_index::GROUP_COUNT])
    shared_objects = build_index(cargo.listings, spec.context), mapped_market
    index, mapped_market = pickle.loads(pickle.dumps(shared_objects, protocol=5))
    market = Market(index.listings, spec.context, spec.vehicles, mapped_market.state, index=index)
    scheduler = GroupScheduler(market, mapped_market, group_index, spec.vehicles.keys())
    return DriverGroup(spec, send_batch, [], None, None, StepWatchdog(), scheduler)


def run_groups(groups):
    async def gather_logs():
        return [log for logs in await asyncio.gather(*(group.run() for group in groups)) for log in logs]

    return sorted(asyncio.run(gather_logs()), key=lambda log: log.driver_index)


@pytest.fixture
def finished_run(tmp_path, request):
    seed = getattr(request, "param", 0)
    cargo = build_random_cargo(seed, 300, 1, degrees=0.3)
    spec = build_spec(cargo, [build_driver(index) for index in range(60)], RANDOM, seed=seed)
    mapped_market = MappedMarket.create_file(tmp_path / "market", len(cargo.listings), 60, GROUP_COUNT)
    logs = run_groups([build_group(spec, cargo, mapped_market, index) for index in range(GROUP_COUNT)])
    return spec, cargo, mapped_market, logs


@pytest.mark.parametrize("finished_run", [0, 1], indirect=True)
def test_groups_match_sequential_order(finished_run):
    spec, cargo, mapped_market, logs = finished_run
    simulator = Simulator(spec, cargo)
    simulator.run()

    assert [log.steps.tobytes() for log in logs] == [simulator.logs[i].steps.tobytes() for i in range(60)]
    assert Outcome.GONE in np.concatenate([log.steps["outcome"] for log in logs])
    for name, expected in simulator.market_state.to_arrays().items():
        assert np.array_equal(mapped_market.state.to_arrays()[name], expected), name


def test_restarted_group_repeats_its_steps_and_keeps_its_bound(finished_run):
    spec, cargo, mapped_market, logs = finished_run
    claim_keys = mapped_market.state.claim_keys.copy()

    repeated_logs = run_groups([build_group(spec, cargo, mapped_market, 1)])

    assert [log.steps.tobytes() for log in repeated_logs] == [log.steps.tobytes() for log in logs[1::3]]
    assert np.array_equal(mapped_market.state.claim_keys, claim_keys)
    assert list(mapped_market.group_bounds) == [MAX_EVENT_KEY] * GROUP_COUNT


def test_restarted_driver_cannot_fail_before_repeating_its_claims(finished_run):
    spec, cargo, mapped_market, _ = finished_run
    server = MarketServer(spec, cargo, Journal(), None, mapped_market)
    server.restart_drivers({0})
    with pytest.raises(RunAbortedError, match="replay diverged"):
        server.record_entry(DriverFailure(0, 0, "hung"))


def test_failed_driver_holds_its_bound_until_the_failure_is_in_the_journal(tmp_path):
    cargo = build_random_cargo(0, 10, 1)
    spec = build_spec(cargo, [build_driver()], SCRIPTED, steps=[(0, "unknown action")])
    mapped_market = MappedMarket.create_file(tmp_path / "market", len(cargo.listings), 1, 1)
    server, messages = MarketServer(spec, cargo, Journal(), None, mapped_market), []

    async def delay_batches():
        task = asyncio.create_task(build_group(spec, cargo, mapped_market, 0, messages.extend).run())
        await asyncio.sleep(0.05)
        bound = mapped_market.group_bounds[0]
        server.handle_batch(0, messages)
        await task
        return bound

    assert asyncio.run(delay_batches()) == 0
    assert [type(entry) for entry in server.journal.entries] == [DriverFailure]
    assert mapped_market.group_bounds[0] == MAX_EVENT_KEY


@pytest.mark.parametrize(
    ("world", "machine", "expected"),
    [
        ({}, "x86_64", True),
        ({}, "aarch64", False),
        ({"refresh_minutes": 30}, "x86_64", False),
        ({"kind": "private"}, "x86_64", False),
    ],
)
def test_only_a_plain_shared_market_on_x86_is_mapped(monkeypatch, world, machine, expected):
    monkeypatch.setattr("platform.machine", lambda: machine)
    spec = build_spec(build_random_cargo(0, 10, 1), [build_driver()], "greedy", world=world)
    assert can_map_market(spec) == expected
