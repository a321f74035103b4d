"""The platform as a participant in the market, which acts at the start of each of its epochs.

An epoch runs after every earlier request and before any later one. It prices the listings that will be
created before the next epoch, and makes offers. It changes nothing about an earlier minute, so a request that
is repeated later gets the same response.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from fleet.domain.actions import get_scan_minutes
from fleet.domain.records import concatenate_records
from fleet.market.board import Board
from fleet.market.dispatch import Dispatcher
from fleet.market.event_keys import MINUTE_SHIFT, get_minute_start_key
from fleet.market.mechanisms.loading import call_mechanism
from fleet.market.mechanisms.pricing import ZoneConditions
from fleet.market.offer_log import OfferLog
from fleet.market.requests import ClaimRequest, DispatchResponse, SearchRequest
from fleet.market.schedule import PlatformSchedule
from fleet.market.state import LAST_REQUEST, Offer
from fleet.market.zones import choose_zone_km, count_in_zones, get_zone_keys

IDLE_WINDOW_MINUTES = 60
"""A truck whose last request is a search counts as idle for this long."""
_MIN_MULTIPLIER = 1e-6


class Platform:
    """Serves searches, decides who may claim a listing, and runs the epochs.

    Attributes:
        waiting_searches: The searches that a later epoch will answer, by driver index. Removing one stops
            only its response: the driver is still matched, and gets its offer when it repeats the search.
    """

    def __init__(self, board: Board, schedule: PlatformSchedule) -> None:
        self.board, self._schedule = board, schedule
        self.waiting_searches: dict[int, SearchRequest] = {}
        self._state, self._terms, self._horizon = board.state, board.terms, board.context.clock.horizon
        if not len(self._state.last_requests):
            self._state.last_requests = np.array(
                [(-1, 0, 0, 0, -1)] * len(board.terms.driver_arms), LAST_REQUEST
            )
        self._driver_arms = board.terms.driver_arms.tolist()
        self._is_on_board = ~schedule.is_dispatched
        self._named_rows = set(board.context.rows_by_cargo_id.values())
        self._default_zone_km = choose_zone_km(board.listings)
        self._has_pricing = any(variant.pricing for variant in board.terms.variants)
        self._rows_by_creation = np.argsort(board.listings["created"], kind="stable")
        self._sorted_creation_minutes = board.listings["created"][self._rows_by_creation].astype(np.int64)
        self.load_state()

    def load_state(self) -> None:
        """Rebuild everything that derives from the market's state."""
        board = self.board
        board.update_posted(np.arange(len(board.listings)))
        self._offer_log = OfferLog(self._state.offers, len(board.listings))
        self._dispatcher = Dispatcher(board, self._schedule, self._offer_log)
        self._open_rows, self._created_count = np.empty(0, np.int64), 0
        self._set_next_epoch()

    def search_listings(self, request: SearchRequest) -> np.ndarray | DispatchResponse | None:
        """Return the response, or None if the request has joined `waiting_searches`."""
        minute, arm = request.event_key >> MINUTE_SHIFT, self._driver_arms[request.driver_index]
        if minute >= self._horizon or not self._schedule.has_dispatch[arm, minute]:
            self._record_request(request, request.truck_lat, request.truck_lng, request.k)
            listings = self.board.search_listings(request, minute, request.event_key, self._is_on_board[arm])
            return self._mark_seen(listings, minute)
        timeout_minute = min(minute + int(self._schedule.timeout_minutes[arm, minute]), self._horizon)
        self._record_request(request, request.truck_lat, request.truck_lng, request.k, timeout_minute)
        epoch_minutes = self._schedule.epoch_minutes
        end_minute = epoch_minutes[bisect_left(epoch_minutes, timeout_minute)]
        offer = self._offer_log.find_next_offer(request.driver_index, minute)
        if offer and offer.minute <= end_minute:  # a restarted driver is repeating its search
            return self._build_responses([request], [offer], offer.minute)[0][1]
        if end_minute <= self._state.last_epoch_minute:
            return self._build_responses([request], [], end_minute)[0][1]
        self.waiting_searches[request.driver_index] = request
        return None

    def allows_claim(self, driver_index: int, row: int, minute: int) -> bool:
        """Return whether the listing is still posted, and the driver may take it.

        A dispatched listing needs an offer, unless a driver's preference names it.
        """
        offer_log = self._offer_log
        if minute > self.board.last_minutes[row] or offer_log.is_held_for_other(driver_index, row, minute):
            return False
        is_free = self._is_on_board[self._driver_arms[driver_index], row] or row in self._named_rows
        return is_free or offer_log.was_offered(driver_index, row, minute)

    def record_claim(self, request: ClaimRequest) -> None:
        """Stop counting the driver of a successful claim as idle."""
        self._record_request(request, request.lat, request.lng, 0)

    def run_epoch(self) -> list[tuple[int, DispatchResponse]]:
        """Run the epoch at `next_epoch_key`, and return (driver index, response) for the searches it ends."""
        minute = self._state.last_epoch_minute = self.next_epoch_minute
        self._set_next_epoch()
        if self._has_pricing:
            self._price_new_listings(minute)
        timeout_minutes = self._state.last_requests["timeout_minute"]
        if not len(waiting := np.flatnonzero(timeout_minutes >= 0)):
            return []
        offers = []
        if minute < self._horizon and len(open_rows := self._find_open_rows(minute)):
            offers = self._dispatcher.make_offers(minute, waiting, open_rows)
        finished = {offer.driver_index for offer in offers}.union(
            waiting[timeout_minutes[waiting] <= minute].tolist()
        )
        timeout_minutes[list(finished)] = -1
        requests = [
            self.waiting_searches.pop(index) for index in sorted(finished & self.waiting_searches.keys())
        ]
        return self._build_responses(requests, offers, minute)

    def _set_next_epoch(self) -> None:
        epoch_minutes = self._schedule.epoch_minutes
        self.next_epoch_minute = epoch_minutes[bisect_right(epoch_minutes, self._state.last_epoch_minute)]
        self.next_epoch_key = get_minute_start_key(self.next_epoch_minute)

    def _record_request(
        self, request: SearchRequest | ClaimRequest, lat: float, lng: float, k: int, timeout_minute: int = -1
    ) -> None:
        requests, index, event_key = self._state.last_requests, request.driver_index, request.event_key
        if event_key > requests["event_key"][index]:  # otherwise a restarted driver is repeating it
            requests[index] = event_key, lat, lng, k, timeout_minute

    def _build_responses(
        self, requests: Sequence[SearchRequest], offers: Sequence[Offer], minute: int
    ) -> list[tuple[int, DispatchResponse]]:
        """Answer `requests` with the `offers` of the epoch at `minute`, and then any board listings."""
        driver_indexes = np.array([offer.driver_index for offer in offers], np.int64)
        rows = np.array([offer.row for offer in offers], np.int64)
        offered = self._mark_seen(self.board.get_priced_listings(driver_indexes, rows, minute), minute)
        offer_indexes = {offer.driver_index: index for index, offer in enumerate(offers)}
        responses, has_board = [], self._schedule.has_board[:, minute].tolist()
        for request in requests:
            index, arm = (
                offer_indexes.get(request.driver_index, len(offers)),
                self._driver_arms[request.driver_index],
            )
            listings, end_minute = offered[index : index + 1], minute
            if has_board[arm]:
                found = self.board.search_listings(
                    request, minute, get_minute_start_key(minute), self._is_on_board[arm]
                )
                found = self._mark_seen(found[: request.k - len(listings)], minute)
                listings = concatenate_records([listings, found])
                end_minute += get_scan_minutes(len(found), self.board.context.world.scan_rate)
            responses.append((request.driver_index, DispatchResponse(end_minute, listings)))
        return responses

    def _mark_seen(self, listings: np.ndarray, minute: int) -> np.ndarray:
        first_seen_minutes, rows = self._state.first_seen_minutes, listings["row"]
        first_seen_minutes[rows] = np.minimum(first_seen_minutes[rows], minute)
        return listings

    def _find_open_rows(self, minute: int) -> np.ndarray:
        """Return the rows that are live and unclaimed at the start of `minute`, which must not decrease."""
        created_count = int(self._sorted_creation_minutes.searchsorted(minute, "right"))
        rows = np.append(self._open_rows, self._rows_by_creation[self._created_count : created_count])
        is_unclaimed = self._state.claim_keys[rows] >= get_minute_start_key(minute)
        self._open_rows, self._created_count = (
            rows[is_unclaimed & (self.board.last_minutes[rows] >= minute)],
            created_count,
        )
        return self._open_rows

    def _price_new_listings(self, minute: int) -> None:
        listings, state, terms = self.board.listings, self._state, self._terms
        start, end = self._sorted_creation_minutes.searchsorted([minute, self.next_epoch_minute])
        new_rows = self._rows_by_creation[start if minute else 0 : end]
        if not len(new_rows):
            return
        open_rows = self._find_open_rows(minute - 1) if minute else new_rows[:0]
        open_rows = open_rows[state.claim_keys[open_rows] >= get_minute_start_key(minute)]
        requests = state.last_requests
        is_recent = requests["event_key"] >= get_minute_start_key(minute - IDLE_WINDOW_MINUTES)
        idle_trucks = requests[(is_recent & (requests["k"] > 0)) | (requests["timeout_minute"] >= 0)]
        pickups = listings["pickup_lat"][open_rows], listings["pickup_lng"][open_rows]
        for variant, is_member in terms.group_by_variant(terms.variant_indexes[1, new_rows]):
            if variant.pricing:
                members, zone_km = (
                    listings.take(new_rows[is_member]),
                    variant.settings.zone_km or self._default_zone_km,
                )
                members["price_yuan"] = terms.list_prices[members["row"]]
                zone_keys = get_zone_keys(members["pickup_lat"], members["pickup_lng"], zone_km)
                open_counts = count_in_zones(zone_keys, get_zone_keys(*pickups, zone_km))
                idle_counts = count_in_zones(
                    zone_keys, get_zone_keys(idle_trucks["lat"], idle_trucks["lng"], zone_km)
                )
                arguments = members, ZoneConditions(minute, open_counts, idle_counts)
                multipliers = call_mechanism(
                    variant.pricing.get_multipliers, len(members), *arguments, minimum=_MIN_MULTIPLIER
                )
                state.price_multipliers[new_rows[is_member]] = multipliers
        self.board.update_posted(new_rows)
