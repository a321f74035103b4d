"""The suite `parallelism`: a shared market's critical path and serial share, and the speed-up they allow.

One inline run records each driver's messages and the CPU time before each. The messages are then replayed
against the real scheduler on virtual clocks, one for each driver group and one for the market. Messages
cost nothing in this model, so its speed-ups are upper bounds.
"""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from typing import NamedTuple
from unittest.mock import patch

from fleet.domain.cargo import Cargo
from fleet.engine.driver_group import DriverGroup
from fleet.engine.driver_state import DriverState
from fleet.engine.inline import run_inline
from fleet.engine.market_server import create_market
from fleet.engine.messages import MarketResponse, is_urgent_response
from fleet.engine.spec import SimulationSpec
from fleet.market.event_keys import MAX_EVENT_KEY, get_minute_start_key
from fleet.market.requests import ClaimRequest, LookaheadBound, SearchRequest
from fleet.market.scheduler import LookaheadScheduler, Responses
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from sims.bench.harness import CaseResult, Harness, Metrics

CORE_COUNTS = (16, 64)
SchedulerMessage = SearchRequest | ClaimRequest | LookaheadBound


class TracedMessage(NamedTuple):
    """A driver's message, and the CPU time that the driver took since its previous message or response."""

    seconds: float
    message: SchedulerMessage


def measure_parallelism(harness: Harness) -> Iterator[CaseResult]:
    """Measure a month of the largest fleet of planners."""
    driver_count = max(harness.settings.fleets)
    options = {"cargo": {"path": harness.cargo_path}, "drivers": {"count": driver_count}}
    scenario = Scenario.validate_input({**options, "seed": harness.settings.seed})
    (inputs := RunInputs.from_scenario(scenario)).prepare_policies()
    spec = inputs.build_spec(scenario, inputs.parse_preferences(scenario))
    yield harness.measure_case(f"{driver_count} drivers", partial(measure_critical_path, spec, inputs.cargo))


def measure_critical_path(spec: SimulationSpec, cargo: Cargo) -> Metrics:
    """Return the CPU time of a shared market's run, its critical path, and the projected speed-ups."""
    traces = record_traces(spec, cargo)
    driver_seconds = sum(item.seconds for trace in traces for item in trace)
    group_counts = {f"speedup_{count}_cores": count - 1 for count in CORE_COUNTS}
    speedups = {}
    for name, group_count in (group_counts | {"speedup_unlimited": len(traces)}).items():
        scheduler = LookaheadScheduler(create_market(spec, cargo), len(traces))
        elapsed_seconds, market_seconds = replay_traces(traces, scheduler, group_count)
        speedups[name] = (driver_seconds + market_seconds) / elapsed_seconds
    return {
        "work_seconds": driver_seconds + market_seconds,
        "critical_path_seconds": elapsed_seconds,
        "serial_share": market_seconds / (driver_seconds + market_seconds),
        **speedups,
    }


def record_traces(spec: SimulationSpec, cargo: Cargo) -> list[list[TracedMessage]]:
    """Run a fleet that makes no model call or lookup, and return each driver's messages in order."""
    traces: list[list[TracedMessage]] = [[] for _ in spec.drivers]
    begin_step, request_market, resume_time = DriverGroup.begin_step, DriverGroup.request_market, 0.0

    def record_message(message: SchedulerMessage) -> None:
        nonlocal resume_time
        now = time.thread_time()
        traces[message.driver_index].append(TracedMessage(now - (resume_time or now), message))
        resume_time = now

    async def trace_step(group: DriverGroup, state: DriverState) -> None:
        record_message(LookaheadBound(state.driver_index, get_minute_start_key(state.minute)))
        await begin_step(group, state)

    async def trace_request(group: DriverGroup, request: SearchRequest | ClaimRequest) -> MarketResponse:
        nonlocal resume_time
        record_message(request)
        response = await request_market(group, request)
        resume_time = time.thread_time()
        return response

    with patch.multiple(DriverGroup, begin_step=trace_step, request_market=trace_request):
        run_inline(spec, cargo)
    for driver_index, trace in enumerate(traces):
        trace.append(TracedMessage(0.0, LookaheadBound(driver_index, MAX_EVENT_KEY)))
    return traces


@dataclass
class _VirtualGroup:
    """The queues of a `DriverGroup`, which hold driver indexes."""

    urgent: list[int]
    deferred: deque[int] = field(default_factory=deque)
    outbox: list[SchedulerMessage] = field(default_factory=list)
    is_idle: bool = False


def replay_traces(
    traces: list[list[TracedMessage]], scheduler: LookaheadScheduler, group_count: int
) -> tuple[float, float]:
    """Return the elapsed and the market's seconds, if each of `group_count` groups had a core of its own.

    As in `DriverGroup`, a group runs all its urgent drivers and sends one batch, or else one deferred driver.
    """
    cursors = [iter(trace) for trace in traces]
    groups = [_VirtualGroup(list(range(index, len(traces), group_count))) for index in range(group_count)]
    events: list[tuple[float, int, Callable[[float], None]]] = []
    event_numbers, market_time, market_seconds = itertools.count(), 0.0, 0.0

    def schedule_event(due_time: float, handler: Callable[[float], None]) -> None:
        heappush(events, (due_time, next(event_numbers), handler))

    def run_group(group: _VirtualGroup, now: float) -> None:
        group.is_idle = not (group.urgent or group.deferred)
        if group.is_idle:
            return
        for driver_index in group.urgent or [group.deferred.popleft()]:
            for seconds, message in cursors[driver_index]:
                now += seconds
                group.outbox.append(message)
                if not isinstance(message, LookaheadBound):
                    break
        if group.urgent or not group.deferred:
            schedule_event(now, partial(serve_batch, group.outbox))
            group.urgent, group.outbox = [], []
        schedule_event(now, partial(run_group, group))

    def serve_batch(messages: list[SchedulerMessage], now: float) -> None:
        nonlocal market_time, market_seconds
        start_time = time.thread_time()
        for message in messages:
            scheduler.submit_message(message)
        responses = scheduler.process_ready_requests()
        busy_seconds = time.thread_time() - start_time
        market_time, market_seconds = max(market_time, now) + busy_seconds, market_seconds + busy_seconds
        schedule_event(market_time, partial(deliver_responses, responses))

    def deliver_responses(responses: Responses, now: float) -> None:
        for driver_index, response in responses:
            group = groups[driver_index % group_count]
            (group.urgent if is_urgent_response(response) else group.deferred).append(driver_index)
            if group.is_idle:
                group.is_idle = False
                schedule_event(now, partial(run_group, group))

    for group in groups:
        schedule_event(0.0, partial(run_group, group))
    while events:
        now, _, handler = heappop(events)
        handler(now)
    return market_time, market_seconds
