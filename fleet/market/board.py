"""The listings as one driver sees them under a platform: posted, priced and ranked."""

from collections.abc import Sequence

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import Vehicle
from fleet.domain.run_context import RunContext
from fleet.market.event_keys import get_minute_start_key
from fleet.market.index import SpatiotemporalIndex
from fleet.market.mechanisms.loading import call_mechanism
from fleet.market.mechanisms.mechanism import TRUCK, Candidates
from fleet.market.requests import SearchRequest
from fleet.market.state import MarketState
from fleet.market.terms import Terms


class Board:
    """Reads the market as of a minute. `vehicles` and `costs_per_km` are by driver index."""

    def __init__(
        self,
        listings: np.ndarray,
        context: RunContext,
        terms: Terms,
        state: MarketState,
        vehicles: Sequence[Vehicle],
        costs_per_km: Sequence[float],
    ) -> None:
        self.listings, self.context, self.terms, self.state = listings, context, terms, state
        self.index = SpatiotemporalIndex(listings, context.clock.horizon + DAY_MINUTES)
        self.last_minutes = np.empty(len(listings), np.int32)
        """By row, the last minute in which a listing is live. It precedes `created` if it is never posted."""
        self._costs_per_km = np.array(costs_per_km)
        vehicle_codes = {vehicle: code for code, vehicle in enumerate(dict.fromkeys(vehicles))}
        self._vehicle_codes = np.array([vehicle_codes[vehicle] for vehicle in vehicles])
        self._truck_masks = np.array([context.get_truck_mask(vehicle) for vehicle in vehicle_codes])
        self._pool_size = max(
            (item.settings.candidates for item in terms.variants if item.ranking), default=0
        )

    def update_posted(self, rows: np.ndarray) -> None:
        """Apply the shippers' responses to the current prices of `rows`."""
        shippers, created = self.terms.shippers, self.listings["created"][rows]
        self.last_minutes[rows] = np.where(
            self.terms.is_posted(rows), shippers.last_minutes[rows], created - 1
        )
        self.index.set_last_minutes(rows, self.last_minutes[rows])

    def get_priced_listings(
        self, driver_indexes: np.ndarray | int, rows: np.ndarray, minute: int
    ) -> np.ndarray:
        """Return the LISTING records of `rows`, with each driver's fare as `price_yuan`."""
        listings = self.listings.take(rows)
        listings["price_yuan"] = self.terms.get_fares(driver_indexes, rows, minute)
        return listings

    def build_candidates(
        self,
        driver_indexes: np.ndarray,
        lat: np.ndarray | float,
        lng: np.ndarray | float,
        rows: np.ndarray,
        minute: int,
    ) -> Candidates:
        """Pair each driver, whose truck is at (`lat`, `lng`), with the corresponding element of `rows`."""
        trucks = np.empty(len(rows), TRUCK)
        trucks["driver_index"], trucks["lat"], trucks["lng"] = driver_indexes, lat, lng
        trucks["cost_per_km"] = self._costs_per_km[driver_indexes]
        listings = self.get_priced_listings(driver_indexes, rows, minute)
        truck_fits = self._truck_masks[self._vehicle_codes[driver_indexes], listings["trucks"]]
        return Candidates.from_pairs(self.context, minute, trucks, listings, truck_fits)

    def search_listings(
        self, request: SearchRequest, minute: int, event_key: int, row_mask: np.ndarray
    ) -> np.ndarray:
        """Return the result of `request` among `row_mask`, if it were served at `event_key` in `minute`."""
        as_of_key = event_key - get_minute_start_key(self.context.world.refresh_minutes)
        query = request.lat, request.lng, max(request.k, self._pool_size), minute
        rows = self.index.find_nearest(*query, self.state.claim_keys, as_of_key, row_mask=row_mask)["row"]
        if self._pool_size and len(rows):
            rows = self._rank_rows(request, rows, minute)
        return self.get_priced_listings(request.driver_index, rows[: request.k], minute)

    def _rank_rows(self, request: SearchRequest, rows: np.ndarray, minute: int) -> np.ndarray:
        """Reorder `rows`, which are nearest first. Each takes the rank that its own variant gives it."""
        terms, ranks = self.terms, np.arange(len(rows))
        for variant, is_member in terms.group_by_variant(
            terms.variant_indexes[terms.driver_arms[request.driver_index], rows]
        ):
            if variant.ranking:
                pool = rows[: max(request.k, variant.settings.candidates)]
                driver_indexes = np.full(len(pool), request.driver_index)
                candidates = self.build_candidates(
                    driver_indexes, request.truck_lat, request.truck_lng, pool, minute
                )
                scores = call_mechanism(
                    variant.ranking.score_listings, len(pool), candidates, minimum=-np.inf
                )
                pool_ranks = np.argsort(np.argsort(-scores, kind="stable"))
                np.copyto(ranks[: len(pool)], pool_ranks, where=is_member[: len(pool)])
        return rows[np.argsort(ranks, kind="stable")]
