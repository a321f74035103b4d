"""The cargo memory: a cache of the best listings that a driver has seen and believes to be live."""

import numpy as np

from fleet.core.jit import Record, inlined, jitable, kernel
from fleet.domain.hauls import get_loaded_km
from fleet.domain.records import Outcome
from fleet.geo.travel import TravelModel, estimate_duration_minutes, to_great_circle_km
from fleet.policies.planner.arrays import PackedArrays, unpack_arrays
from fleet.policies.planner.forecast import LatLng, estimate_road_km
from fleet.policies.planner.market_memory import (
    STAMP_OFFSET_MINUTES,
    get_cell,
    get_phases,
    get_place_value,
    is_on_grid,
    record_coverage,
)
from fleet.policies.planner.market_scales import get_fare_premium, record_statistics
from fleet.policies.planner.options import SearchPlan
from fleet.policies.planner.penalty_costs import CANDIDATE, PRIOR_WAIT, compute_step_penalty, set_step

MAX_SURPLUS_SPREADS = 4.0
"""The limit on a listing's surplus in the market memory, so that one outlier cannot dominate a cell."""


@jitable
def _measure_search_km(forecast: Record, travel: TravelModel, plan: SearchPlan, listing: Record) -> float:
    """Return the approximate great-circle distance from the centre of `plan` to a listing's pickup."""
    centre, pickup = (plan.lat, plan.lng), (listing.pickup_lat, listing.pickup_lng)
    return to_great_circle_km(travel, estimate_road_km(forecast, travel, centre, pickup))


@inlined
def _record_listing(grid: Record, listing: Record, weight: float, premium: float, minute: int) -> None:
    """Add `listing`, which was seen at `minute`, to the market memory."""
    row, column = get_cell(grid, listing.pickup_lat, listing.pickup_lng)
    if is_on_grid(row, column):
        grid.pickups[row, column] += 1
        grid.weight_sum[row, column] += weight
        if weight and listing.created + STAMP_OFFSET_MINUTES > grid.search_stamp[row, column]:
            earlier, later, later_share = get_phases(minute)
            for phase, share in ((earlier, 1 - later_share), (later, later_share)):
                grid.fare_count[phase, row, column] += share
                grid.premium_sum[phase, row, column] += share * premium
    row, column = get_cell(grid, listing.drop_lat, listing.drop_lng)
    if is_on_grid(row, column):
        grid.drops[row, column] += 1


@kernel
def update_from_search(
    packed_arrays: PackedArrays,
    search: tuple,
    listings: np.ndarray,
    minute: int,
    position: LatLng,
    truck_mask: np.ndarray,
) -> None:
    """Add a search's result to the market memory, and cache its listings in place of worse ones.

    Args:
        packed_arrays: The driver's arrays.
        search: The `SearchPlan` that was carried out, as a plain tuple.
        listings: Its result, in any order.
        minute: The minute at which it was made.
        position: The truck's position.
        truck_mask: Whether the truck may carry a listing, indexed by the listing's `trucks`.
    """
    arrays, plan = unpack_arrays(packed_arrays), SearchPlan(*search)
    state = arrays.states[0]
    forecast, grid, cache, travel = state.forecast, state.grid, arrays.cache, arrays.travel
    radius_km = 0.0 if len(listings) == plan.k else np.inf  # a short result is the whole market
    for index in range(len(listings)):
        radius_km = max(radius_km, _measure_search_km(forecast, travel, plan, listings[index]))
    record_statistics(state.statistics, forecast, travel, listings, minute, truck_mask)
    for index in range(len(cache)):
        cached = cache[index].listing
        # A cached listing within the radius is either in `listings`, and is added again below, or gone.
        is_covered = _measure_search_km(forecast, travel, plan, cached) < radius_km
        if is_covered or min(cached.removed, cached.closes) < minute:
            cached.removed, cached.row, cache[index].score_yuan = -1, -1, -np.inf

    ledger, weights, steps = arrays.ledger, arrays.weights, state.scratch_steps
    step, steps[PRIOR_WAIT].ended = steps[CANDIDATE], 0
    worst_index, free_index, is_worst_known = 0, 0, False
    for listing_index in range(len(listings)):
        listing = listings[listing_index]
        pickup, drop = (listing.pickup_lat, listing.pickup_lng), (listing.drop_lat, listing.drop_lng)
        note = arrays.notes[listing.notes]
        haul_minutes, step.properties = listing.haul_minutes + note.minutes, note.properties
        set_step(step, Outcome.HAULED, minute, minute, minute + haul_minutes, pickup, drop)
        step.listing, step.haul_km = listing, get_loaded_km(travel, listing.road_km, listing.haul_km)
        _, fines_yuan, duty_yuan = compute_step_penalty(ledger, weights, steps, state.scratch_state, True)
        gain_yuan = listing.price_yuan - forecast.cost_per_km * step.haul_km - fines_yuan + duty_yuan
        gain_yuan += get_place_value(grid, drop[0], drop[1], step.ended)
        surplus_yuan = gain_yuan - forecast.yuan_per_minute * haul_minutes - note.cost_yuan - note.fine_yuan
        weight = np.exp(min(surplus_yuan / forecast.spread_yuan, MAX_SURPLUS_SPREADS))
        premium = get_fare_premium(state.statistics, listing)
        _record_listing(grid, listing, weight * truck_mask[listing.trucks], premium, minute)

        km = estimate_road_km(forecast, travel, position, pickup)
        # The 10% margin keeps an error in `km` from discarding a listing that is within reach.
        arrival = minute + 0.9 * estimate_duration_minutes(travel, km)
        if not truck_mask[listing.trucks] or listing.closes < max(listing.opens, arrival):
            continue
        score_yuan = surplus_yuan - km * forecast.cost_per_km
        for index in range(len(weights)):
            # The best listings that a capped rule fines are cached too, to learn whether to pay its cap.
            if weights[index].remaining_cap_yuan < np.inf:
                score_yuan += max(weights[index].last_charge_yuan - forecast.spread_yuan, 0.0)
        while free_index < len(cache) and cache[free_index].listing.row >= 0:
            free_index += 1
        if free_index < len(cache):
            worst_index = free_index
        elif not is_worst_known:
            is_worst_known = True
            for index in range(len(cache)):
                if cache[index].score_yuan < cache[worst_index].score_yuan:
                    worst_index = index
        entry = cache[worst_index]
        if score_yuan > entry.score_yuan:
            is_cached = False
            if _measure_search_km(forecast, travel, plan, listing) >= radius_km:  # it was not evicted above
                for index in range(len(cache)):
                    is_cached |= cache[index].listing.row == listing.row
            if not is_cached:
                entry.listing, entry.seen_minute, entry.score_yuan = listing, minute, score_yuan
                entry.gain_yuan, is_worst_known = gain_yuan, False
    record_coverage(grid, plan.lat, plan.lng, radius_km, minute, len(listings))
