"""What became of each listing in a finished run, and who paid whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Self

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.clock import NEVER
from fleet.domain.records import STEP, Outcome, concatenate_records
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import DriverLog
from fleet.engine.scoring import FareFunction
from fleet.engine.supply import OFFLINE_TABLE
from fleet.geo.coordinates import to_unit_vector
from fleet.market.plan import MarketPlan
from fleet.market.reach import FREE_PERIOD, Reach, measure_reach
from fleet.market.state import MarketState
from fleet.market.terms import Settlement, Terms
from fleet.preferences.drivers import Driver


class ListingStatus(IntEnum):
    """The outcome of a listing. In lower case, the names are stored keys, which docs/platform.md defines."""

    HAULED = 0
    NO_TRUCK_IN_REACH = 1
    NEVER_SEEN = 2
    PASSED_OVER = 3
    REFUSED = 4
    NOT_TAKEN = 5
    MISSED_WINDOW = 6
    CANCELLED = 7
    OPEN_AT_END = 8
    PRICED_OUT = 9
    OUTSIDE_RUN = 10


UNFILLED_STATUSES = [
    status for status in ListingStatus if ListingStatus.HAULED < status < ListingStatus.PRICED_OUT
]


@dataclass(frozen=True)
class FinishedMarket:
    """The market's side of a finished run."""

    cargo: Cargo
    context: RunContext
    plan: MarketPlan
    is_seen: np.ndarray | None
    """Whether any search returned each listing. It is None if searches were not recorded."""
    terms: Terms | None
    """None if every shipper paid the price in `cargo`, and the driver got all of it."""

    @classmethod
    def from_state(
        cls, plan: MarketPlan, state: MarketState | None, cargo: Cargo, context: RunContext, driver_count: int
    ) -> Self:
        """Read the final `state`, which may be None for private markets."""
        is_seen = state.first_seen_minutes < NEVER if state and context.world.is_shared else None
        terms = None
        if plan.needs_platform or plan.intervention.kind != "none":
            state = state or MarketState.from_listing_count(len(cargo.listings))
            terms = Terms(plan, cargo, context, driver_count, state)
        return cls(cargo, context, plan, is_seen, terms)

    def get_fare_function(self, driver_index: int) -> FareFunction | None:
        """Return a driver's fares as a function of rows and minutes, or None if they are the cargo's."""
        return partial(self.terms.get_fares, driver_index) if self.terms else None


@dataclass(frozen=True)
class MarketOutcome:
    """`statuses` is by row. The other arrays have one element for each haul."""

    statuses: np.ndarray
    rows: np.ndarray
    driver_indexes: np.ndarray
    match_minutes: np.ndarray
    """The time from the posting, or from the start of the run, to the claim."""
    settlement: Settlement
    """A haul that ends after the run is not paid, so its amounts are 0."""

    @classmethod
    def from_logs(cls, market: FinishedMarket, logs: Sequence[DriverLog], drivers: Sequence[Driver]) -> Self:
        """Combine the `logs` that the scorer accepted. `drivers` is the whole fleet."""
        driver_indexes = np.repeat(
            [log.driver_index for log in logs], [len(log.steps) for log in logs]
        ).astype(int)
        steps = concatenate_records([np.empty(0, STEP), *(log.steps for log in logs)])
        hauled = np.flatnonzero(steps["outcome"] == Outcome.HAULED)
        rows, minutes = steps["listing"]["row"][hauled], steps["acted"][hauled]
        if market.terms:
            settlement = market.terms.settle_hauls(driver_indexes[hauled], rows, minutes)
        else:
            fares, zeros = steps["listing"]["price_yuan"][hauled], np.zeros(len(rows))
            settlement = Settlement(fares, zeros, fares, zeros)
        is_paid = steps["ended"][hauled] <= market.context.clock.horizon
        is_online = np.concatenate([np.empty(0, bool), *map(_mark_online_steps, logs)])
        statuses = _classify_listings(
            market, steps, *_list_free_periods(market.context, steps, driver_indexes, drivers, is_online)
        )
        match_minutes = minutes - np.maximum(steps["listing"]["created"][hauled], 0)
        return cls(
            statuses,
            rows,
            driver_indexes[hauled],
            match_minutes,
            Settlement(*(amounts * is_paid for amounts in settlement)),
        )


def _mark_online_steps(log: DriverLog) -> np.ndarray:
    is_online = np.ones(len(log.steps), bool)
    if offline := log.tables.get(OFFLINE_TABLE):
        is_online[offline.step_indexes] = False
    return is_online


def _list_free_periods(
    context: RunContext,
    steps: np.ndarray,
    driver_indexes: np.ndarray,
    drivers: Sequence[Driver],
    is_online: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a FREE_PERIOD for each online step, and the truck masks that they index."""
    vehicle_codes = {
        vehicle: code for code, vehicle in enumerate(dict.fromkeys(driver.vehicle for driver in drivers))
    }
    periods, outcomes = np.empty(len(steps), FREE_PERIOD), steps["outcome"]
    periods["vector"] = np.transpose(to_unit_vector(steps["from_lat"], steps["from_lng"]))
    periods["cost_per_km"] = np.array([driver.cost_per_km for driver in drivers])[driver_indexes]
    periods["vehicle"] = np.array([vehicle_codes[driver.vehicle] for driver in drivers])[driver_indexes]
    periods["is_idle"] = is_idle = (outcomes == Outcome.WAITED) | (outcomes == Outcome.REPOSITIONED)
    periods["began"] = np.minimum(steps["began"], context.clock.horizon)
    periods["ended"] = np.minimum(
        np.where(is_idle, steps["ended"] - 1, steps["acted"]), context.clock.horizon
    )
    return periods.compress(is_online), np.array(
        [context.get_truck_mask(vehicle) for vehicle in vehicle_codes]
    )


def _classify_listings(
    market: FinishedMarket, steps: np.ndarray, periods: np.ndarray, truck_masks: np.ndarray
) -> np.ndarray:
    """Return each listing's `ListingStatus`. A later assignment takes precedence."""
    listings, terms, horizon = market.cargo.listings, market.terms, market.context.clock.horizon
    removed = np.ascontiguousarray(listings["removed"])
    last_minutes = terms.shippers.last_minutes if terms else removed
    statuses = np.full(len(listings), ListingStatus.NO_TRUCK_IN_REACH, np.int8)
    created = np.ascontiguousarray(listings["created"])
    earliest_ends = np.maximum(created, listings["opens"]) + market.cargo.table["haul_minutes"].to_numpy()
    statuses[last_minutes < removed] = ListingStatus.CANCELLED
    statuses[(last_minutes >= horizon) | (earliest_ends > horizon)] = ListingStatus.OPEN_AT_END
    if terms:
        statuses[~terms.is_posted(np.arange(len(listings)))] = ListingStatus.PRICED_OUT
    statuses[(created >= horizon) | (removed < 0)] = ListingStatus.OUTSIDE_RUN
    for outcome, status in (
        (Outcome.MISSED, ListingStatus.MISSED_WINDOW),
        (Outcome.CANCELLED, ListingStatus.CANCELLED),
        (Outcome.HAULED, ListingStatus.HAULED),
    ):
        statuses[steps["listing"]["row"][steps["outcome"] == outcome]] = status

    is_seen = np.zeros(len(listings), bool) if market.is_seen is None else market.is_seen
    # Dispatch weighs every listing for each truck, whether or not it then offers it.
    is_considered = is_seen | terms.mark_dispatched()[1] if terms else is_seen
    max_reach = (statuses == ListingStatus.NO_TRUCK_IN_REACH) * (is_considered + np.int8(Reach.FREE_TRUCK))
    reach = measure_reach(
        listings, last_minutes, max_reach, periods, truck_masks, market.context.travel._replace(roads=None)
    )
    statuses[reach > Reach.NONE] = (
        ListingStatus.NOT_TAKEN if market.is_seen is None else ListingStatus.NEVER_SEEN
    )
    statuses[(reach == Reach.FREE_TRUCK) & is_considered] = ListingStatus.PASSED_OVER
    statuses[(reach == Reach.IDLE_TRUCK) & is_seen] = ListingStatus.REFUSED
    return statuses
