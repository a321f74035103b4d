"""The drivers that share one event loop, and whose requests go to the market server in batches."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from fleet.core.errors import RunAbortedError
from fleet.engine.driver_process import DriverProcess
from fleet.engine.driver_state import DriverLog, DriverState
from fleet.engine.journal import (
    DriverCheckpoint,
    DriverFailure,
    JournalEntry,
    ModelAnswer,
    is_recorded_request,
)
from fleet.engine.messages import (
    GroupMessage,
    LookupRequest,
    MarketRequest,
    MarketResponse,
    ModelRequest,
    is_urgent_response,
)
from fleet.engine.metrics import STALLED_CALL_SECONDS, ResourceUsage, RunProgress
from fleet.engine.spec import DriverSpec, SimulationSpec
from fleet.engine.watchdog import DriverTerminated, StepWatchdog
from fleet.market.event_keys import MAX_EVENT_KEY, get_minute_start_key
from fleet.market.requests import ClaimRequest, LookaheadBound, SearchRequest
from fleet.model.client import AsyncClient
from fleet.model.questions import ReplyRecord
from fleet.model.transport import Replicas

if TYPE_CHECKING:  # the market imports Numba, which an actor of a simple policy does not need
    from fleet.engine.group_scheduler import GroupScheduler
    from fleet.market.market import Market

PROGRESS_INTERVAL_SECONDS = 0.2
MAX_SUMMED_DRIVERS_PER_SECOND = 2000
"""A progress report sums over every driver, so a large group sends fewer."""
HEARTBEAT_INTERVAL_SECONDS = 0.5


@contextlib.asynccontextmanager
async def connect_model(spec: SimulationSpec, replicas: Replicas) -> AsyncIterator[AsyncClient | None]:
    """Yield a client of `replicas`, or None if there are none."""
    client = AsyncClient(spec.model, replicas) if replicas else None
    try:
        yield client
    finally:
        if client:
            await client.close()


class DriverGroup:
    """The `DriverBackend` of the inline and Ray engines.

    Args:
        spec: The group's drivers.
        send_batch: Sends messages to the market server, whose responses must go to `deliver_responses`.
        journal_entries: The recorded outcomes to replay.
        client: The model. Without one, every answer must be in `journal_entries`.
        private_market: A market in this process, which answers searches and claims without any message.
        watchdog: Enforces the step timeout.
        scheduler: Answers searches and claims in this process, from a shared market's mapped state.
    """

    def __init__(
        self,
        spec: SimulationSpec,
        send_batch: Callable[[list[GroupMessage]], None],
        journal_entries: Sequence[JournalEntry],
        client: AsyncClient | None,
        private_market: "Market | None",
        watchdog: StepWatchdog,
        scheduler: "GroupScheduler | None" = None,
    ) -> None:
        self.usage = ResourceUsage()
        self._spec, self._send_batch, self._client = spec, send_batch, client
        self._private_market, self._watchdog, self._scheduler = private_market, watchdog, scheduler
        answers = (entry for entry in journal_entries if isinstance(entry, ModelAnswer))
        failures = (entry for entry in journal_entries if isinstance(entry, DriverFailure))
        self._recorded_answers = {(answer.driver_index, answer.question_index): answer for answer in answers}
        self._recorded_failures = {failure.driver_index: failure for failure in failures}
        checkpoints = (entry for entry in journal_entries if isinstance(entry, DriverCheckpoint))
        self._checkpoints = {checkpoint.driver_index: checkpoint for checkpoint in checkpoints}
        self._processes: dict[int, DriverProcess] = {}
        self._tasks: list[asyncio.Task[list[DriverLog]]] = []
        self._abort_error: Exception | None = None
        self._market_futures: dict[int, asyncio.Future[MarketResponse]] = {}
        self._call_start_times: dict[tuple[int, int], float] = {}
        """For each model call in flight, by driver index and question index."""
        self._model_wait_start = 0.0
        self._claimed_this_step: set[int] = set()
        self._outbox: list[GroupMessage] = []
        self._deferred_responses: deque[tuple[int, MarketResponse]] = deque()
        self._is_outbox_urgent = False
        self._unsent_bounds: dict[int, int] = {}
        self._is_flush_scheduled, self._last_progress_time = False, 0.0
        self._progress_interval_seconds = max(
            PROGRESS_INTERVAL_SECONDS, len(spec.drivers) / MAX_SUMMED_DRIVERS_PER_SECOND
        )

    async def run(self) -> list[DriverLog]:
        """Run every driver to the horizon, and return their logs in the order of the spec."""
        self._loop = asyncio.get_running_loop()
        if self._scheduler:
            self._scheduler.attach_group(self._resume_driver, self.abort_run)
        drivers = self._spec.drivers
        # Drivers that never block gain nothing from running concurrently, and would all hold memory at once.
        is_sequential = self._private_market and not self._spec.uses_model
        sequences = [drivers] if is_sequential else [(driver,) for driver in drivers]
        self._tasks = [asyncio.create_task(self._run_sequence(sequence)) for sequence in sequences]
        heartbeat = asyncio.create_task(self._report_while_blocked())
        try:
            with self._watchdog.monitor_steps(self._is_blocked_on_io):
                return [log for logs in await asyncio.gather(*self._tasks) for log in logs]
        finally:
            for task in (heartbeat, *self._tasks):
                task.cancel()
            self.usage.policy_seconds = self._watchdog.driver_seconds - self.usage.market_seconds
            self._last_progress_time = 0.0
            self._deferred_responses.clear()
            self._flush_outbox()
            if self._abort_error:
                raise self._abort_error from None

    def abort_run(self, error: Exception) -> None:
        """Make `run` raise `error`. The event loop would only log an exception from a callback."""
        self._abort_error = self._abort_error or error
        for task in self._tasks:
            task.cancel()

    def deliver_responses(self, responses: Iterable[tuple[int, MarketResponse]]) -> None:
        """Resume the drivers that the market server has answered.

        One whose response is not urgent resumes only when the group would otherwise be idle.
        """
        for driver_index, response in responses:
            if is_urgent_response(response):
                self._resume_driver(driver_index, response)
            else:
                self._deferred_responses.append((driver_index, response))
        if self._deferred_responses:
            self._schedule_flush()

    async def begin_step(self, state: DriverState) -> None:
        driver_index = state.driver_index
        failure = self._recorded_failures.get(driver_index)
        is_failed_step = failure is not None and state.step_count >= failure.step_index
        if failure and is_failed_step and failure.last_search_key < get_minute_start_key(state.minute):
            raise DriverTerminated
        self._watchdog.begin_step(driver_index, state.step_count)
        self._claimed_this_step.discard(driver_index)
        is_restored = self._checkpoints.pop(driver_index, None) is not None
        if is_restored and self._private_market:
            self._private_market.restore_private_claims(driver_index, state.steps)
        if self._private_market:
            return
        bound, scheduler = get_minute_start_key(state.minute), self._scheduler
        if not scheduler or driver_index in self._market_futures:
            self._queue_bound(driver_index, bound)
        elif scheduler.is_bound_below(driver_index, bound):  # after a wait, other drivers are more urgent
            future = self._market_futures[driver_index] = self._loop.create_future()
            scheduler.defer_driver(driver_index, bound)
            await future
            del self._market_futures[driver_index]

    async def request_market(self, request: MarketRequest) -> MarketResponse:
        driver_index = request.driver_index
        if not isinstance(request, LookupRequest):
            if self._private_market:
                start_time = time.perf_counter()
                private_response = self._private_market.answer_immediately(request)
                self.usage.market_seconds += time.perf_counter() - start_time
                return private_response
            if isinstance(request, ClaimRequest):
                self._claimed_this_step.add(driver_index)
            self._unsent_bounds.pop(driver_index, None)  # the request implies a bound that is no lower
        if driver_index in self._market_futures:
            raise RuntimeError("a driver may have only one market request in progress")
        future = self._market_futures[driver_index] = self._loop.create_future()
        if self._scheduler and not isinstance(request, LookupRequest):
            self._scheduler.queue_message(request)
        else:
            self._queue_message(request)
        response = await future
        # The driver counts as blocked until it resumes, so the watchdog does not charge it for queueing.
        del self._market_futures[driver_index]
        self._is_outbox_urgent |= is_urgent_response(response)
        failure = self._recorded_failures.get(driver_index)
        is_last_search = (
            failure and isinstance(request, SearchRequest) and request.event_key == failure.last_search_key
        )
        if (
            failure
            and is_last_search
            and self._processes[driver_index].state.step_count >= failure.step_index
        ):
            raise DriverTerminated
        return response

    async def request_model(self, request: ModelRequest) -> ReplyRecord:
        driver_index, question_index = request.driver_index, request.question_index
        answer = self._recorded_answers.pop((driver_index, question_index), None)
        if answer and is_recorded_request(answer, request.request, request.request_hash):
            return answer.reply
        if answer and answer.is_inherited:
            answer = None
        if self._client and not answer:
            self._schedule_flush()
            reply = await self._call_model(self._client, request)
            self._is_outbox_urgent = True
            self._queue_message(ModelAnswer(driver_index, question_index, request.request_hash, reply))
            return reply
        driver = self._processes[driver_index].spec
        question = f"question {question_index + 1} of driver {driver.truck.driver_id}"
        if answer:
            raise RunAbortedError(
                f"{question} is not the one in the journal, so the code or the inputs have changed since this"
                " run began"
            )
        self._spec.model.require_model(f"policy={driver.policy.name}")
        raise RunAbortedError(f"the journal has no answer to {question}")

    async def _run_sequence(self, drivers: Sequence[DriverSpec]) -> list[DriverLog]:
        logs = []
        for driver in drivers:
            logs.append(await self._run_driver(driver))
            self._queue_bound(driver.driver_index, MAX_EVENT_KEY)
            await asyncio.sleep(0)
        return logs

    async def _run_driver(self, driver: DriverSpec) -> DriverLog:
        """Run one driver, and either replay its recorded failure or record a new one."""
        driver_index = driver.driver_index
        process = self._processes[driver_index] = DriverProcess(driver, self._spec.context, self)
        failure = self._recorded_failures.get(driver_index)
        if (
            failure and failure.step_index == 0 and failure.last_search_key < 0
        ):  # the constructor may be the cause
            return process.state.finish_log(failure.error)
        process.enable_checkpoints(self._spec.checkpoint_minutes, self._queue_message)
        checkpoint = self._checkpoints.get(driver_index)
        log = await self._watchdog.run_monitored(driver_index, process.run(checkpoint))
        if failure and len(log.steps) >= failure.step_index:
            log.error = failure.error
        elif log.error:
            log.error = self._watchdog.timeout_errors.get(driver_index, log.error)
            # After a claim, only the engine's own checks can fail, and a replay repeats those.
            if driver_index not in self._claimed_this_step:
                self._queue_message(DriverFailure(driver_index, len(log.steps), log.error))
                if self._scheduler:
                    await self._scheduler.wait_for_failure_record(driver_index)
        return log

    async def _call_model(self, client: AsyncClient, request: ModelRequest) -> ReplyRecord:
        start_times, key = self._call_start_times, (request.driver_index, request.question_index)
        if not start_times:
            self._model_wait_start = time.perf_counter()
        start_times[key] = time.perf_counter()
        try:
            return await client.complete_chat(request.request, affinity_key=request.driver_index)
        finally:
            del start_times[key]
            if not start_times:
                self.usage.model_wait_seconds += time.perf_counter() - self._model_wait_start

    async def _report_while_blocked(self) -> None:
        """Keep reporting progress while every driver waits for the model, and so sends no batch."""
        while True:
            await asyncio.sleep(HEARTBEAT_INTERVAL_SECONDS)
            self._schedule_flush()

    def _is_blocked_on_io(self, driver_index: int) -> bool:
        is_asking = any(index == driver_index for index, _ in self._call_start_times)
        return is_asking or driver_index in self._market_futures

    def _resume_driver(self, driver_index: int, response: MarketResponse) -> None:
        if (future := self._market_futures[driver_index]).cancelled():
            del self._market_futures[driver_index]
        else:
            future.set_result(response)

    def _queue_message(self, message: GroupMessage) -> None:
        self._outbox.append(message)
        self._schedule_flush()

    def _queue_bound(self, driver_index: int, event_key: int) -> None:
        if self._scheduler:
            self._scheduler.queue_message(LookaheadBound(driver_index, event_key))
        else:
            self._unsent_bounds[driver_index] = event_key
            self._schedule_flush()

    def _schedule_flush(self) -> None:
        """Flush after every runnable driver has run, so that one batch holds all their messages."""
        if not self._is_flush_scheduled:
            self._is_flush_scheduled = True
            self._loop.call_soon(self._flush_outbox)

    def _flush_outbox(self) -> None:
        """Send a batch, or else resume one deferred driver, after which the loop polls for responses."""
        self._is_flush_scheduled = False
        if self._deferred_responses and not self._is_outbox_urgent:
            self._resume_driver(*self._deferred_responses.popleft())
            self._schedule_flush()
            return
        messages, self._outbox, self._is_outbox_urgent = self._outbox, [], False
        if self._unsent_bounds:
            messages += map(LookaheadBound._make, self._unsent_bounds.items())
            self._unsent_bounds.clear()
        if time.monotonic() - self._last_progress_time > self._progress_interval_seconds:
            self._last_progress_time = time.monotonic()
            messages.append(self._get_progress())
        if messages and not self._abort_error:
            self.usage.batch_count += 1
            try:
                self._send_batch(messages)
            except Exception as error:
                self.abort_run(error)
        if self._deferred_responses:
            self._schedule_flush()

    def _get_progress(self) -> RunProgress:
        states = [process.state for process in self._processes.values()]
        stall_time, horizon = time.perf_counter() - STALLED_CALL_SECONDS, self._spec.context.clock.horizon
        return RunProgress(
            sum(min(state.minute, horizon) for state in states),
            sum(state.order_count for state in states),
            sum(state.margin_yuan for state in states),
            self._client.in_flight_count if self._client else 0,
            sum(start_time < stall_time for start_time in self._call_start_times.values()),
        )
