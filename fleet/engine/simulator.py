"""The synchronous engine, which serves one event at a time and needs no event loop, file or signal.

Its order of events defines a run's result. The inline and Ray engines give the same logs.
"""

import contextvars
import heapq
import types
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.engine.driver_process import DriverProcess
from fleet.engine.driver_state import DriverLog, DriverState
from fleet.engine.market_server import answer_lookup, create_market, is_lookup_ready
from fleet.engine.messages import LookupRequest, MarketRequest, MarketResponse, ModelRequest
from fleet.engine.spec import DriverSpec, SimulationSpec
from fleet.market.event_keys import MAX_EVENT_KEY, MINUTE_SHIFT, get_minute_start_key
from fleet.market.market import Market
from fleet.market.requests import ClaimRequest, SearchRequest
from fleet.market.state import MarketState
from fleet.model.questions import ReplyRecord


class StepStart(NamedTuple):
    """The event at which a driver's policy begins a decision."""

    driver_index: int
    event_key: int


class Epoch(NamedTuple):
    """The event at which the platform reprices and dispatches. It precedes every driver's in its minute."""

    event_key: int
    driver_index: int = -1


class LookupResume(NamedTuple):
    """The event at which a lookup that had to wait for an epoch is answered."""

    driver_index: int
    event_key: int


class Decision(NamedTuple):
    """The event at which a driver's policy waits for the caller of `Simulator.resume_driver`."""

    driver_index: int
    event_key: int


Event = Decision | SearchRequest | StepStart | ClaimRequest | Epoch | LookupResume
ModelFunction = Callable[[ModelRequest], ReplyRecord]


class Simulator:
    """Steps through a run under the caller's control.

    A policy may await only its view, `wait_for_caller` and `asyncio.sleep(0)`. There is no step timeout.

    Args:
        spec: The fleet.
        cargo: The market's listings.
        answer_model: Answers `view.ask`, blocking if necessary. Without it, a driver that asks fails.
        market_state: The state that the market continues from. By default nothing has happened.
        drivers: The drivers to start. By default they are those of `spec`.
        reports_every_event: If it is false, there is no `StepStart`, and the only events of a private market
            are `Decision`s. That is faster, and the logs are the same.

    Attributes:
        driver_states: Each driver's state. A driver may be ahead of `minute`, as an action is logged
            with its end when it starts.
        market_state: The claims, prices and offers so far.
        logs: The logs of the drivers that have finished, by driver index.
    """

    def __init__(
        self,
        spec: SimulationSpec,
        cargo: Cargo,
        answer_model: ModelFunction | None = None,
        market_state: MarketState | None = None,
        drivers: Sequence[DriverSpec] | None = None,
        reports_every_event: bool = True,
    ) -> None:
        self._market = create_market(spec, cargo, market_state)
        self._context = replace(spec.context, model=replace(spec.context.model, is_concurrent=False))
        backend_class = _SharedBackend if self._market.is_shared else _PrivateBackend
        backend_class = _StepReportingBackend if reports_every_event else backend_class
        self._backend = backend_class(cargo, answer_model, self._market)
        self.market_state = self._market.state
        self.driver_states: list[DriverState] = []
        self.logs: dict[int, DriverLog] = {}
        self._coroutines: dict[int, tuple[Coroutine[object, object, DriverLog], contextvars.Context]] = {}
        self._queue: list[tuple[int, int, Event]] = []
        self._schedule_epoch()
        self.start_drivers(spec.drivers if drivers is None else drivers)

    @property
    def is_finished(self) -> bool:
        return not self._queue

    @property
    def minute(self) -> int:
        """The minute of the next event, or the horizon if the run has finished."""
        return self._queue[0][0] >> MINUTE_SHIFT if self._queue else self._context.clock.horizon

    def start_drivers(self, drivers: Sequence[DriverSpec]) -> None:
        """Start `drivers` at minute 0. In a shared market, this must precede the first event."""
        for driver in drivers:
            process = DriverProcess(driver, self._context, self._backend)
            self.driver_states.append(process.state)
            # As with asyncio tasks, each coroutine has its own context variables.
            self._coroutines[driver.driver_index] = process.run(), contextvars.copy_context()
            self.resume_driver(driver.driver_index, None)

    def close_drivers(self) -> None:
        """Close and remove every driver, and drop the pending events."""
        for coroutine, context in self._coroutines.values():
            context.run(coroutine.close)
        self.driver_states, self.logs, self._coroutines, self._queue = [], {}, {}, []

    def reset(self, market_arrays: Mapping[str, np.ndarray] | None) -> None:
        """Close and remove every driver, and restore the market. The index is kept.

        Args:
            market_arrays: The result of `market_state.to_arrays` before the first event. A private market
                needs none, as its only state is its drivers' claims.
        """
        self.close_drivers()
        self.market_state.private_claims.clear()
        if market_arrays:
            self._market.restore_state(market_arrays)
        if platform := self._market.platform:
            platform.waiting_searches.clear()
        self._schedule_epoch()

    def step(self) -> Event:
        """Process the event with the lowest key, run its driver up to its next event, and return the event.

        The driver of a `Decision` stays suspended until `resume_driver` is called.

        Raises:
            IndexError: The run has finished.
        """
        _, driver_index, event = heapq.heappop(self._queue)
        if isinstance(event, Decision):
            return event
        if isinstance(event, (StepStart, LookupResume)):
            self.resume_driver(driver_index, None)
        elif isinstance(event, SearchRequest):
            if (listings := self._market.search_listings(event)) is not None:
                self.resume_driver(driver_index, listings)
        elif isinstance(event, Epoch):
            assert self._market.platform
            for driver_index, response in self._market.platform.run_epoch():
                self.resume_driver(driver_index, response)
            self._schedule_epoch()
        elif isinstance(result := self._market.try_claim(event), ClaimRequest):
            self._schedule_event(result)
        else:
            self.resume_driver(driver_index, result)
        return event

    def run(self, until: int | None = None) -> None:
        """Process every event before the minute `until`, or all remaining events if it is None."""
        while self._queue and (until is None or self.minute < until):
            self.step()

    def run_until_decision(self) -> Decision | None:
        """Process events up to the next `Decision` and return it, or return None at the end of the run."""
        while self._queue:
            if isinstance(event := self._queue[0][-1], Decision):
                heapq.heappop(self._queue)
                return event
            self.step()
        return None

    def resume_driver(self, driver_index: int, response: object) -> None:
        """Give a suspended driver the `response` to its event, and run it up to its next event."""
        coroutine, context = self._coroutines[driver_index]
        try:
            awaited = context.run(coroutine.send, response)
            while not isinstance(awaited, Event):
                if awaited is None:  # asyncio.sleep(0)
                    awaited = context.run(coroutine.send, None)
                else:
                    error = RuntimeError(f"Simulator has no event loop, so a policy cannot await {awaited!r}")
                    awaited = context.run(coroutine.throw, error)
        except StopIteration as stop:
            self.logs[driver_index] = stop.value
        else:
            heapq.heappush(self._queue, (awaited.event_key, driver_index, awaited))

    def _schedule_epoch(self) -> None:
        if (platform := self._market.platform) and platform.next_epoch_key < MAX_EVENT_KEY:
            self._schedule_event(Epoch(platform.next_epoch_key))

    def _schedule_event(self, event: Event) -> None:
        heapq.heappush(self._queue, (event.event_key, event.driver_index, event))


@types.coroutine
def wait_for_caller(driver_index: int, minute: int) -> Generator[Decision, object, object]:
    """Suspend a policy at a `Decision` in `minute`, and return the response given to `resume_driver`."""
    return (yield Decision(driver_index, get_minute_start_key(minute)))


class _SharedBackend:
    """A `DriverBackend` that suspends the driver at each search and claim, and answers the rest at once."""

    def __init__(self, cargo: Cargo, answer_model: ModelFunction | None, market: Market) -> None:
        self._cargo, self._answer_model = cargo, answer_model
        self._market, self._platform = market, market.platform

    async def begin_step(self, state: DriverState) -> None:
        pass

    async def request_market(self, request: MarketRequest) -> MarketResponse:
        if isinstance(request, LookupRequest):
            if not is_lookup_ready(request, self._platform):
                await _yield_event(LookupResume(request.driver_index, get_minute_start_key(request.minute)))
            return answer_lookup(self._cargo, request, self._platform)
        return await _yield_event(request)

    async def request_model(self, request: ModelRequest) -> ReplyRecord:
        if self._answer_model is None:
            raise RuntimeError("the policy called view.ask, but Simulator has answer_model=None")
        return self._answer_model(request)


class _StepReportingBackend(_SharedBackend):
    """A `DriverBackend` that also suspends the driver at the start of each step."""

    async def begin_step(self, state: DriverState) -> None:
        await _yield_event(StepStart(state.driver_index, get_minute_start_key(state.minute)))


class _PrivateBackend(_SharedBackend):
    """A `DriverBackend` that never suspends, as the order of drivers is irrelevant in a private market."""

    async def request_market(self, request: MarketRequest) -> MarketResponse:
        if isinstance(request, LookupRequest):
            return answer_lookup(self._cargo, request, None)
        return self._market.answer_immediately(request)


@types.coroutine
def _yield_event(event: Event) -> Generator[Event, MarketResponse, MarketResponse]:
    return (yield event)
