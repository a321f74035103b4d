"""The engines' implementation of `View`, the only object that a policy receives."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import cast

import numpy as np

from fleet.domain.actions import DEFAULT_SEARCH_SIZE, MAX_SEARCH_SIZE, check_coordinates, get_scan_minutes
from fleet.domain.records import CargoRecord
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import DriverState
from fleet.engine.journal import hash_request
from fleet.engine.messages import DriverBackend, LookupRequest, ModelRequest
from fleet.market.requests import DispatchResponse, SearchRequest
from fleet.model.questions import ChatRequest, ReplyRecord
from fleet.policies.view import DriverPreference, Truck, create_random_stream

# Empty searches, model calls and lookups take no simulated time, so an endless loop would block the market.
MAX_SEARCHES_PER_STEP = 1000
MAX_CALLS_PER_STEP = 10_000
RESERVED_TABLES = (
    "steps",
    "orders",
    "fines",
    "stops",
    "market",
    "panel",
    "market_hours",
    "market_listings",
    "market_drivers",
    "offline_periods",
)

current_backend: ContextVar[DriverBackend] = ContextVar("current_backend")
"""A backend refers to the market and to every driver's preferences, so a view holds no reference to it."""


class DriverView:
    """See `View` for each member. The clock and the position are copies, so assigning them has no effect."""

    def __init__(self, context: RunContext, truck: Truck, state: DriverState) -> None:
        self.context, self.truck, self._state = context, truck, state
        self.truck_mask = context.get_truck_mask(truck.vehicle)
        self._scan_rate = context.world.scan_rate
        self.minute, self.step_start_minute = state.minute, state.step_start_minute
        self.lat, self.lng, self.duty = state.lat, state.lng, state.duty
        self.visible: tuple[DriverPreference, ...] = ()
        self.known: tuple[DriverPreference, ...] = ()

    @property
    def steps(self) -> np.ndarray:
        state = self._state
        return state.step_buffer[: state.step_count]

    async def search(
        self, lat: float | None = None, lng: float | None = None, k: int = DEFAULT_SEARCH_SIZE
    ) -> np.ndarray:
        state = self._state
        if lat is None or lng is None:
            lat, lng = state.lat, state.lng
        else:
            check_coordinates(lat := float(lat), lng := float(lng))
        state.searches_this_step += 1
        if state.searches_this_step > MAX_SEARCHES_PER_STEP:
            raise RuntimeError(f"more than {MAX_SEARCHES_PER_STEP} searches in one step")
        event_key = state.allocate_event_key(self.context.seed, True)
        if not 1 <= (k := int(k)) <= MAX_SEARCH_SIZE:
            k = min(max(k, 1), MAX_SEARCH_SIZE)
        request = SearchRequest(state.driver_index, event_key, lat, lng, k, state.lat, state.lng)
        response = await current_backend.get().request_market(request)
        if isinstance(response, np.ndarray):
            end_minute, listings = state.minute + get_scan_minutes(len(response), self._scan_rate), response
        else:
            end_minute, listings = cast(DispatchResponse, response)
        state.advance_clock(end_minute)
        self.minute = state.minute
        return listings

    async def records(self, rows: Sequence[int]) -> list[CargoRecord]:
        request = LookupRequest(self._state.driver_index, self._state.minute, tuple(map(int, rows)))
        return cast("list[CargoRecord]", await self._begin_call().request_market(request))

    async def find_row(self, cargo_id: str) -> int | None:
        request = LookupRequest(self._state.driver_index, self._state.minute, cargo_id=str(cargo_id))
        return cast("int | None", await self._begin_call().request_market(request))

    async def ask(self, request: ChatRequest) -> ReplyRecord:
        state, backend = self._state, self._begin_call()
        call = ModelRequest(state.driver_index, state.question_count, request, hash_request(request))
        state.question_count += 1
        reply = await backend.request_model(call)
        if reply.get("is_reused"):
            self.tally("model replies reused")
            return reply
        self.note("model_calls", {"minute": state.minute, "request_hash": call.request_hash, **reply})
        self.tally("model calls")
        self.tally("model errors", bool(reply["error"]))
        self.tally("prompt tokens", reply["prompt_tokens"])
        self.tally("cached tokens", reply["cached_tokens"])
        self.tally("completion tokens", reply["completion_tokens"])
        return reply

    def note(self, table: str, row: object) -> None:
        if not table.isidentifier() or table in RESERVED_TABLES:
            raise ValueError(f"table={table!r} must be an identifier that is not in {RESERVED_TABLES}")
        self._state.notes.setdefault(table, []).append((self._state.step_count, row))

    def tally(self, name: str, amount: float = 1) -> None:
        self._state.counters[name] = self._state.counters.get(name, 0) + amount

    def rng(self, purpose: str) -> np.random.Generator:
        streams = self._state.random_streams
        if purpose not in streams:
            streams[purpose] = create_random_stream(self.context.seed, self.truck.driver_id, purpose)
        return streams[purpose]

    def _begin_call(self) -> DriverBackend:
        """Count a model call or a lookup against the step's limit, and return the backend that serves it."""
        self._state.calls_this_step += 1
        if self._state.calls_this_step > MAX_CALLS_PER_STEP:
            raise RuntimeError(f"more than {MAX_CALLS_PER_STEP:,} model calls and lookups in one step")
        return current_backend.get()
