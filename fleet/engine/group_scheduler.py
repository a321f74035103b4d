"""Serves one driver group's searches and claims in its own process, from a `MappedMarket`.

Each group schedules its own drivers' requests, and publishes the minimum of their bounds. The safe key is the
minimum over all groups, so the result is the same as with one scheduler, and no request needs a message.
"""

import asyncio
import time
from collections.abc import Callable, Collection
from heapq import heappop, heappush

from fleet.engine.mapped_market import MappedMarket
from fleet.engine.messages import MarketResponse
from fleet.market.event_keys import MAX_EVENT_KEY
from fleet.market.market import Market
from fleet.market.requests import ClaimRequest, LookaheadBound, SearchRequest
from fleet.market.scheduler import LookaheadScheduler

SPIN_SECONDS = 0.0001
"""A blocked group polls for this long before it sleeps. A longer time slows a run on a busy machine."""
MAX_SLEEP_SECONDS = 0.002


class GroupScheduler(LookaheadScheduler):
    """Resumes one driver in each iteration of the event loop: the one whose bound is lowest.

    Args:
        market: A market whose state is `mapped_market.state`.
        mapped_market: The memory that all groups share.
        group_index: This group.
        driver_indexes: Its drivers.

    Attributes:
        busy_seconds: The total time spent answering requests.
    """

    def __init__(
        self, market: Market, mapped_market: MappedMarket, group_index: int, driver_indexes: Collection[int]
    ) -> None:
        super().__init__(market, driver_count := len(mapped_market.last_claim_keys))
        for driver_index in set(range(driver_count)).difference(driver_indexes):
            self._advance_bound(driver_index, MAX_EVENT_KEY)
        self.busy_seconds = 0.0
        self._mapped_market, self._group_index = mapped_market, group_index
        self._group_bounds = mapped_market.group_bounds
        self._ready_heap: list[tuple[int, int, MarketResponse]] = []
        """The bound, index and response of each driver that can resume."""
        self._is_poll_scheduled, self._last_resume_time = False, 0.0

    def attach_group(
        self, resume_driver: Callable[[int, MarketResponse], None], abort_run: Callable[[Exception], None]
    ) -> None:
        """Set the functions that receive responses and errors on the running event loop."""
        self._loop = asyncio.get_running_loop()
        self._resume_driver, self._abort_run = resume_driver, abort_run

    def queue_message(self, message: SearchRequest | ClaimRequest | LookaheadBound) -> None:
        """Call `submit_message`, and poll until every request has been answered."""
        if isinstance(message, ClaimRequest):
            self._mapped_market.last_claim_keys[message.driver_index] = message.event_key
        self.submit_message(message)
        self._schedule_poll()

    def is_bound_below(self, driver_index: int, event_key: int) -> bool:
        return self._bounds[driver_index] < event_key

    def defer_driver(self, driver_index: int, event_key: int) -> None:
        """Advance the driver's bound to `event_key`, and resume it after every driver with a lower one."""
        self.queue_message(LookaheadBound(driver_index, event_key))
        heappush(self._ready_heap, (event_key, driver_index, None))

    async def wait_for_failure_record(self, driver_index: int) -> None:
        """Return when the driver's failure is in the journal. Until then, no claim may depend on it."""
        while not self._mapped_market.has_recorded_failure[driver_index]:
            await asyncio.sleep(MAX_SLEEP_SECONDS)

    def _schedule_poll(self) -> None:
        if not self._is_poll_scheduled:
            self._is_poll_scheduled = True
            self._loop.call_soon(self._poll_requests)

    def _poll_requests(self) -> None:
        self._is_poll_scheduled, start_time = False, time.perf_counter()
        try:
            responses = self.process_ready_requests()
        except Exception as error:
            self._abort_run(error)
            return
        for driver_index, response in responses:
            heappush(self._ready_heap, (self._bounds[driver_index], driver_index, response))
        if self._ready_heap:
            self._last_resume_time = time.perf_counter()
            self.busy_seconds += self._last_resume_time - start_time
            self._resume_driver(*heappop(self._ready_heap)[1:])
        elif not (self._search_heap or self._claim_heap):
            return
        elif (idle_seconds := start_time - self._last_resume_time) > SPIN_SECONDS:
            # The event loop's timers have a resolution of a millisecond, which is too coarse.
            time.sleep(min(idle_seconds / 4, MAX_SLEEP_SECONDS))
        self._schedule_poll()

    def _get_safe_key(self) -> int:
        own_bound, group_bounds = super()._get_safe_key(), self._group_bounds
        if own_bound > group_bounds[self._group_index]:  # it is lower while a restarted group replays
            group_bounds[self._group_index] = own_bound
        return min(own_bound, *group_bounds)
