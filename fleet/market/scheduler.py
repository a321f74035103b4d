"""Conservative parallel discrete-event scheduling of market requests.

Only claims change the market, so the scheduler keeps one bound for each driver: the lowest event key at
which it could still claim. The minimum of these bounds is the safe key. A request below it is answered
at once, with the same response that it would get if all requests were served in order.

A platform is one more participant. Its next epoch runs when the safe key reaches it, and no later request is
answered before that.
"""

from collections.abc import Collection
from heapq import heappop, heappush, heapreplace

import numpy as np

from fleet.domain.actions import get_scan_minutes
from fleet.market.event_keys import MAX_EVENT_KEY, MINUTE_SHIFT, get_minute_start_key, get_next_claim_key
from fleet.market.market import Market
from fleet.market.requests import ClaimRequest, ClaimResponse, DispatchResponse, LookaheadBound, SearchRequest

Responses = list[tuple[int, np.ndarray | DispatchResponse | ClaimResponse]]


class LookaheadScheduler:
    """Holds each request until no driver can make an earlier claim. In a private market, none is held."""

    def __init__(self, market: Market, driver_count: int) -> None:
        self.market = market
        self._bounds = [0] * driver_count
        # One (bound, driver index) for each driver. Bounds only rise, so stale entries are updated lazily.
        self._bound_heap = [(0, index) for index in range(driver_count if market.is_shared else 0)]
        self._search_heap: list[tuple[int, SearchRequest]] = []
        self._claim_heap: list[tuple[int, ClaimRequest]] = []

    def submit_message(self, message: SearchRequest | ClaimRequest | LookaheadBound) -> None:
        """Queue a request, and advance its driver's bound."""
        if isinstance(message, SearchRequest):
            heappush(self._search_heap, (message.event_key - self.market.search_lag, message))
            self._advance_bound(message.driver_index, get_next_claim_key(message.event_key))
            return
        if isinstance(message, ClaimRequest):
            heappush(self._claim_heap, (message.event_key, message))
        self._advance_bound(message.driver_index, message.event_key)

    def process_ready_requests(self) -> Responses:
        """Answer every queued request that is safe, and return (driver index, response) pairs."""
        responses: Responses = []
        searches, claims, platform = self._search_heap, self._claim_heap, self.market.platform
        epoch_key = platform.next_epoch_key if platform else MAX_EVENT_KEY
        while True:
            safe_key = self._get_safe_key()
            if searches and searches[0][0] < safe_key and searches[0][1].event_key < epoch_key:
                _, search = heappop(searches)
                listings = self.market.search_listings(search)
                if listings is None:
                    self._advance_bound(search.driver_index, epoch_key)
                    continue
                if isinstance(listings, DispatchResponse):
                    end_minute = listings.end_minute
                else:
                    scan_minutes = get_scan_minutes(len(listings), self.market.scan_rate)
                    end_minute = (search.event_key >> MINUTE_SHIFT) + scan_minutes
                self._advance_bound(search.driver_index, get_minute_start_key(end_minute))
                responses.append((search.driver_index, listings))
            elif claims and claims[0][0] <= safe_key and claims[0][0] < epoch_key:
                _, claim = heappop(claims)
                result = self.market.try_claim(claim)
                if isinstance(result, ClaimRequest):
                    self.submit_message(result)
                    continue
                minute = claim.event_key >> MINUTE_SHIFT
                end_minute = result.accepted.ended if result.accepted else minute + 1
                self._advance_bound(claim.driver_index, get_minute_start_key(end_minute))
                responses.append((claim.driver_index, result))
            elif platform and epoch_key <= safe_key and epoch_key < MAX_EVENT_KEY:
                for driver_index, response in platform.run_epoch():
                    self._advance_bound(driver_index, get_minute_start_key(response.end_minute))
                    responses.append((driver_index, response))
                epoch_key = platform.next_epoch_key
                for driver_index in platform.waiting_searches:
                    self._advance_bound(driver_index, epoch_key)
            else:
                return responses

    def cancel_requests(self, driver_indexes: Collection[int]) -> None:
        """Discard the queued requests of drivers that will restart. Their bounds remain valid."""
        searches = (item for item in self._search_heap if item[1].driver_index not in driver_indexes)
        claims = (item for item in self._claim_heap if item[1].driver_index not in driver_indexes)
        self._search_heap, self._claim_heap = sorted(searches), sorted(claims)  # a sorted list is a heap
        if self.market.platform:
            for driver_index in driver_indexes:
                self.market.platform.waiting_searches.pop(driver_index, None)

    def _get_safe_key(self) -> int:
        heap = self._bound_heap
        while heap:
            bound, driver_index = heap[0]
            if bound == self._bounds[driver_index]:
                return bound
            heapreplace(heap, (self._bounds[driver_index], driver_index))
        return MAX_EVENT_KEY

    def _advance_bound(self, driver_index: int, event_key: int) -> None:
        if event_key > self._bounds[driver_index]:
            self._bounds[driver_index] = event_key
