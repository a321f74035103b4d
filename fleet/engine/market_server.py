"""The server side of a run: it receives driver groups' batches, keeps the journal and answers requests."""

import time
from collections.abc import Collection

import numpy as np

from fleet.core.errors import RunAbortedError
from fleet.domain.cargo import Cargo
from fleet.engine.journal import DriverCheckpoint, DriverFailure, Journal, JournalEntry
from fleet.engine.mapped_market import MappedMarket
from fleet.engine.messages import GroupMessage, LookupRequest, LookupResponse, ResponseBatch
from fleet.engine.metrics import RunProgress
from fleet.engine.spec import SimulationSpec
from fleet.market.board import Board
from fleet.market.event_keys import get_minute_start_key
from fleet.market.haul_effects import draw_haul_effects
from fleet.market.market import Market
from fleet.market.platform import Platform
from fleet.market.requests import ClaimRequest, SearchRequest
from fleet.market.schedule import PlatformSchedule
from fleet.market.scheduler import LookaheadScheduler
from fleet.market.state import MarketState
from fleet.market.terms import Terms


class MarketServer:
    """Dispatches messages.

    `scheduler` is None if driver groups answer their own searches and claims, from private markets or from
    `mapped_market`.
    """

    def __init__(
        self,
        spec: SimulationSpec,
        cargo: Cargo,
        journal: Journal,
        scheduler: LookaheadScheduler | None,
        mapped_market: MappedMarket | None = None,
    ) -> None:
        self.journal = journal
        self.busy_seconds = 0.0
        self._drivers, self._cargo, self._scheduler = spec.drivers, cargo, scheduler
        market = scheduler.market if scheduler else None
        self._platform = market.platform if market else None
        self._pending_lookups: list[LookupRequest] = []
        self._progress_by_group: dict[int, RunProgress] = {}
        self._mapped_market = mapped_market
        self._last_claim_keys = (
            mapped_market.last_claim_keys if mapped_market else np.full(len(spec.drivers), -1)
        )
        self._last_search_keys: dict[int, int] = {}
        """Only under a platform, and including searches from before a restart."""
        self._replay_end_keys: dict[int, int] = {}
        """For each restarted driver, the event key of its last claim before the restart."""
        journal.open_checkpoints(len(spec.drivers), spec.checkpoint_minutes, market or mapped_market)

    def handle_batch(self, group_index: int, messages: list[GroupMessage]) -> ResponseBatch:
        """Process a group's messages, and return the responses that are now safe, for any group."""
        start_time = time.perf_counter()
        responses: ResponseBatch = []
        for message in messages:
            if isinstance(message, JournalEntry):
                self.record_entry(message)
            elif isinstance(message, RunProgress):
                self._progress_by_group[group_index] = message
            elif isinstance(message, LookupRequest):
                self._pending_lookups.append(message)
            elif self._scheduler:
                if isinstance(message, ClaimRequest):
                    self._last_claim_keys[message.driver_index] = message.event_key
                elif self._platform and isinstance(message, SearchRequest):
                    last_key = self._last_search_keys.get(message.driver_index, -1)
                    self._last_search_keys[message.driver_index] = max(last_key, message.event_key)
                self._scheduler.submit_message(message)
        self.journal.flush_entries(only_if_due=True)
        if self._scheduler:
            responses += self._scheduler.process_ready_requests()
        if self._pending_lookups:
            responses += self._answer_ready_lookups()
        self.busy_seconds += time.perf_counter() - start_time
        return responses

    def record_entry(self, entry: JournalEntry) -> None:
        """Add `entry` to the journal.

        Raises:
            RunAbortedError: A restarted driver failed before it repeated its earlier claims. Those claims
                are in the market, but no replay of the journal would make them.
        """
        driver_index = entry.driver_index
        replay_end_key = self._replay_end_keys.get(driver_index, -1)
        is_replaying = self._last_claim_keys[driver_index] < replay_end_key
        if is_replaying and isinstance(entry, DriverFailure):
            raise RunAbortedError(
                f"replay diverged: driver_id={self._drivers[driver_index].truck.driver_id!r} failed at"
                f" step_index={entry.step_index}, which succeeded before the restart: {entry.error}"
            )
        if isinstance(entry, DriverFailure):
            entry = entry._replace(last_search_key=self._last_search_keys.get(driver_index, -1))
        self.journal.add_entry(entry)
        if self._mapped_market and isinstance(entry, DriverFailure):
            self._mapped_market.has_recorded_failure[driver_index] = True

    def restart_drivers(self, driver_indexes: Collection[int]) -> list[JournalEntry]:
        """Prepare for these drivers to start again, and return their journal entries."""
        if self._scheduler:
            self._scheduler.cancel_requests(driver_indexes)
        self._pending_lookups = [
            item for item in self._pending_lookups if item.driver_index not in driver_indexes
        ]
        for index in driver_indexes:
            last_key, self._last_claim_keys[index] = int(self._last_claim_keys[index]), -1
            self._replay_end_keys[index] = max(last_key, self._replay_end_keys.get(index, -1))
        entries = self.journal.get_entries(driver_indexes)
        for entry in entries:
            if isinstance(entry, DriverCheckpoint):  # the driver will not repeat its earlier claims
                self._last_claim_keys[entry.driver_index] = get_minute_start_key(entry.minute)
        return entries

    def get_progress(self) -> RunProgress:
        return RunProgress(*map(sum, zip(*self._progress_by_group.values(), strict=True)))

    def _answer_ready_lookups(self) -> ResponseBatch:
        requests, platform = self._pending_lookups, self._platform
        self._pending_lookups = [request for request in requests if not is_lookup_ready(request, platform)]
        ready_requests = (request for request in requests if is_lookup_ready(request, platform))
        return [(item.driver_index, answer_lookup(self._cargo, item, platform)) for item in ready_requests]


def create_market(spec: SimulationSpec, cargo: Cargo, state: MarketState | None = None) -> Market:
    """Return the market of the whole fleet, which continues from `state` and changes it."""
    listings, context, plan, platform = cargo.listings, spec.context, spec.market_plan, None
    state = state or MarketState.from_listing_count(len(listings))
    if plan.needs_platform:
        terms = Terms(plan, cargo, context, len(spec.drivers), state)
        costs_per_km = [driver.truck.cost_per_km for driver in spec.drivers]
        board = Board(listings, context, terms, state, list(spec.vehicles.values()), costs_per_km)
        platform = Platform(board, PlatformSchedule.from_terms(plan, terms, listings, context.clock.horizon))
    return Market(listings, context, spec.vehicles, state, platform, draw_haul_effects(cargo, context.seed))


def is_lookup_ready(request: LookupRequest, platform: Platform | None) -> bool:
    """Return whether every listing up to the request's minute has its price."""
    return not platform or request.minute < platform.next_epoch_minute


def answer_lookup(cargo: Cargo, request: LookupRequest, platform: Platform | None) -> LookupResponse:
    """Return the requested records or row, as if only the listings posted by the request's minute existed.

    A record's `price_yuan` is the driver's fare at that minute.
    """
    created = cargo.listings["created"]
    rows = request.rows if request.cargo_id is None else cargo.find_rows([request.cargo_id])
    valid_rows = (row for row in rows if row is not None and 0 <= row < len(created))
    listed_rows = np.array([row for row in valid_rows if created[row] <= request.minute], np.int64)
    if platform:
        listed_rows = listed_rows[platform.board.terms.is_posted(listed_rows)]
    if request.cargo_id is not None:
        return next(iter(listed_rows.tolist()), None)
    records = cargo.get_records(listed_rows)
    if platform:
        fares = platform.board.terms.get_fares(request.driver_index, listed_rows, request.minute)
        for record, fare in zip(records, fares.tolist(), strict=True):
            record["price_yuan"] = fare
    return records
