"""The load board, which answers searches and claims.

Each request is answered as of its event key, so repeating it gives the same response. That makes claims
idempotent, and lets a restarted driver replay its run against the market's current state.
"""

from collections.abc import Mapping

import numpy as np

from fleet.core.jit import kernel
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import WON_OUTCOMES, HaulEffect, Listing, Vehicle
from fleet.domain.regulation import schedule_drive, schedule_take
from fleet.domain.run_context import RunContext
from fleet.geo.travel import TravelModel, get_leg
from fleet.market.event_keys import MINUTE_SHIFT, get_minute_start_key
from fleet.market.index import NO_ROWS, SpatiotemporalIndex
from fleet.market.platform import Platform
from fleet.market.requests import AcceptedClaim, ClaimRequest, ClaimResponse, DispatchResponse, SearchRequest
from fleet.market.state import MarketState, PrivateClaim

_NO_CLAIM_KEYS = np.empty(0, np.int64)


@kernel
def _measure_leg(
    travel: tuple, lat: float, lng: float, to_lat: float, to_lng: float, minute: int
) -> tuple[float, int]:
    """Return `get_leg` for a `TravelModel` as a plain tuple. NumPy's functions are slow on single numbers."""
    return get_leg(TravelModel(*travel), lat, lng, to_lat, to_lng, minute)


def build_index(listings: np.ndarray, context: RunContext) -> SpatiotemporalIndex:
    """Index `listings` for a run, in which a step that begins before the horizon may search after it."""
    return SpatiotemporalIndex(listings, context.clock.horizon + DAY_MINUTES)


class Market:
    """A static index of listings, and the state of their claims.

    In a shared market, the caller must submit requests in an order that `LookaheadScheduler` allows.

    Args:
        listings: The cargo table's LISTING records.
        context: The run's constants.
        vehicles: Each driver's truck, by driver index.
        state: The claims to continue from. By default there are none.
        platform: Prices, ranks and dispatches the listings, over the same `state`. Without one, searches
            return the nearest listings at the prices in `listings`.
        effects: The result of `draw_haul_effects`.
        index: The result of `build_index`, if another process has already built it.
    """

    def __init__(
        self,
        listings: np.ndarray,
        context: RunContext,
        vehicles: Mapping[int, Vehicle],
        state: MarketState | None = None,
        platform: Platform | None = None,
        effects: np.ndarray | None = None,
        index: SpatiotemporalIndex | None = None,
    ) -> None:
        self.state, self.platform = state or MarketState.from_listing_count(len(listings)), platform
        self.is_shared = context.world.is_shared
        self.search_lag = get_minute_start_key(context.world.refresh_minutes)
        """The difference in event keys by which searches lag behind claims."""
        self.scan_rate = context.world.scan_rate
        self._listings, self._travel, self._regulation = listings, tuple(context.travel), context.regulation
        self._seed, self._horizon, self._effects = context.seed, context.clock.horizon, effects
        self._index = platform.board.index if platform else index or build_index(listings, context)
        masks = {vehicle: context.get_truck_mask(vehicle).tobytes() for vehicle in set(vehicles.values())}
        self._truck_masks = {driver_index: masks[vehicle] for driver_index, vehicle in vehicles.items()}

    def compile_kernels(self) -> None:
        """Compile or load the kernels that the first search and the first claim would."""
        self._index.find_nearest(0.0, 0.0, 1, 0, _NO_CLAIM_KEYS, 0)
        _measure_leg(self._travel, 0.0, 0.0, 0.0, 0.0, 0)

    def restore_state(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Continue from the result of `MarketState.to_arrays`. Call this before any request."""
        self.state.load_arrays(arrays)
        if self.platform:
            self.platform.load_state()

    def restore_private_claims(self, driver_index: int, steps: np.ndarray) -> None:
        """Record the claims in the STEP records of a driver that continues from a checkpoint."""
        state, won = self.state, steps[np.isin(steps["outcome"], WON_OUTCOMES)]
        claims = state.private_claims[driver_index] = {}
        for minute, (row, removed) in zip(
            won["acted"].tolist(), won["listing"][["row", "removed"]].tolist(), strict=True
        ):
            claims[row] = PrivateClaim(get_minute_start_key(minute), removed)
            state.max_remaining_minutes = max(state.max_remaining_minutes, removed - minute)

    def search_listings(self, request: SearchRequest) -> np.ndarray | DispatchResponse | None:
        """Return the LISTING records that the driver can see, or None if a later epoch will answer."""
        return self.platform.search_listings(request) if self.platform else self._find_nearest(request)

    def try_claim(self, request: ClaimRequest) -> ClaimResponse | ClaimRequest:
        """Try the request's current row. Return the response, or a retry if it failed and has a fallback."""
        if accepted := self._claim_row(request):
            return ClaimResponse(request.failed_count, accepted)
        return request.build_retry(self._seed, self._horizon) or ClaimResponse(request.failed_count + 1, None)

    def answer_immediately(self, request: SearchRequest | ClaimRequest) -> np.ndarray | ClaimResponse:
        """Answer a request with all its retries. This is correct only in a private market."""
        if isinstance(request, SearchRequest):
            return self._find_nearest(request)
        result = self.try_claim(request)
        while isinstance(result, ClaimRequest):
            result = self.try_claim(result)
        return result

    def _find_nearest(self, request: SearchRequest) -> np.ndarray:
        driver_index, event_key, lat, lng, k, _, _ = request
        minute, state = event_key >> MINUTE_SHIFT, self.state
        if not self.is_shared:
            excluded_rows = self._get_private_rows(driver_index, event_key)
            return self._index.find_nearest(lat, lng, k, minute, _NO_CLAIM_KEYS, 0, excluded_rows)
        as_of_key = event_key - self.search_lag
        return self._index.find_nearest(
            lat, lng, k, minute, state.claim_keys, as_of_key, NO_ROWS, state.first_seen_minutes
        )

    def _claim_row(self, request: ClaimRequest) -> AcceptedClaim | None:
        """Remove the listing from the market if it is available, even if the truck will arrive too late."""
        state, event_key = self.state, request.event_key
        row, minute = request.rows[request.failed_count], event_key >> MINUTE_SHIFT
        if not 0 <= row < len(self._listings) or (self.is_shared and state.claim_keys[row] < event_key):
            return None
        listing = Listing._make(self._listings.item(row))
        is_live = listing.created <= minute <= listing.removed and listing.opens <= listing.closes
        if not (is_live and self._truck_masks[request.driver_index][listing.trucks]):
            return None
        if platform := self.platform:
            if not platform.allows_claim(request.driver_index, row, minute):
                return None
            platform.record_claim(request)
            if (terms := platform.board.terms).changes_fares:
                fares = terms.get_fares(request.driver_index, np.array([row]), minute)
                listing = listing._replace(price_yuan=fares.item())
        if self.is_shared:
            state.claim_keys[row] = event_key
        else:
            claims = state.private_claims.setdefault(request.driver_index, {})
            if claims.setdefault(row, PrivateClaim(event_key, listing.removed)).event_key < event_key:
                return None
            state.max_remaining_minutes = max(state.max_remaining_minutes, listing.removed - minute)
        pickup = listing.pickup_lat, listing.pickup_lng
        km, minutes = _measure_leg(self._travel, request.lat, request.lng, *pickup, minute)
        times = minute, minutes, listing.opens, listing.closes, listing.haul_minutes
        claim = AcceptedClaim(listing, km, *schedule_take(self._regulation, request.duty, *times))
        if self._effects is None or not claim.meets_load_window:
            return claim
        effect = HaulEffect._make(self._effects.item(row))
        if effect.is_cancelled:
            ended, duty = schedule_drive(self._regulation, request.duty, minute, minutes)
            return claim._replace(ended=ended, duty=duty, effect=HaulEffect(is_cancelled=True))
        return claim._replace(ended=claim.ended + effect.extra_minutes, effect=effect)

    def _get_private_rows(self, driver_index: int, event_key: int) -> np.ndarray:
        """Return the live rows that the driver claimed before `event_key`."""
        minute = event_key >> MINUTE_SHIFT
        min_event_key = get_minute_start_key(minute - self.state.max_remaining_minutes)
        rows = []
        for row, (claim_key, removed) in reversed(self.state.private_claims.get(driver_index, {}).items()):
            if claim_key < min_event_key:
                break
            if removed >= minute and claim_key < event_key:
                rows.append(row)
        return np.array(rows) if rows else NO_ROWS
