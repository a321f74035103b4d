"""Looks one order further ahead, at the cached listings that can still be claimed when a take ends."""

import numpy as np

from fleet.core.jit import Record, jitable, kernel
from fleet.geo.travel import estimate_duration_minutes
from fleet.policies.planner.arrays import PackedArrays, PlannerArrays, unpack_arrays
from fleet.policies.planner.forecast import (
    advance_flags,
    estimate_road_km,
    interpolate_value,
    sum_appointment_fines,
    sum_window_fines,
)
from fleet.policies.planner.market_memory import get_cell, get_unseen_share, is_on_grid
from fleet.policies.planner.options import MAX_OPTIONS, TAKE


@jitable
def _estimate_next_take(arrays: PlannerArrays, option: Record, entry: Record, flags: int) -> float:
    """Return the value of taking the cached `entry` when `option` ends, or -inf if that is infeasible."""
    state = arrays.states[0]
    forecast, listing, start = state.forecast, entry.listing, option.ends
    pickup = listing.pickup_lat, listing.pickup_lng
    km = estimate_road_km(forecast, arrays.travel, (option.lat, option.lng), pickup)
    arrival = start + int(estimate_duration_minutes(arrays.travel, km)) + 1
    note = arrays.notes[listing.notes]
    end = max(arrival, listing.opens) + listing.haul_minutes + note.minutes
    if arrival > listing.closes or end > forecast.horizon:
        return -np.inf
    fine_yuan, end_flags = advance_flags(forecast, start, end, end, flags)
    fine_yuan += sum_window_fines(forecast, start, end) + sum_appointment_fines(forecast, start, end)
    value_yuan = entry.gain_yuan - km * forecast.cost_per_km - fine_yuan - note.cost_yuan - note.fine_yuan
    log_survival = -state.claims.loss_per_minute * (start - entry.seen_minute)
    log_survival += np.log1p(-note.cancellation) if note.cancellation else 0.0
    return value_yuan + interpolate_value(forecast, end, end_flags) + forecast.spread_yuan * log_survival


@jitable
def _estimate_adjustment(arrays: PlannerArrays, option: Record, minute: int) -> float:
    """Return the change in the value of the end of the take `option`, given the listings already seen.

    The forecast assumes an unknown market. Only its unseen share is unknown, and the best cached listing
    stands for the remainder, so the value becomes a soft maximum of the two.
    """
    state = arrays.states[0]
    forecast, evaluation, grid = state.forecast, state.evaluation, state.grid
    _, flags = advance_flags(forecast, minute, option.ends, option.ends, evaluation.day_flags)
    best_yuan = -np.inf
    for index in range(len(arrays.cache)):
        entry = arrays.cache[index]
        if entry.listing.removed >= option.ends and entry.listing.row != option.row:
            best_yuan = max(best_yuan, _estimate_next_take(arrays, option, entry, flags))
    best_yuan -= interpolate_value(forecast, option.ends, flags) + option.place_yuan + evaluation.place_yuan
    row, column = get_cell(grid, option.lat, option.lng)
    unseen_share = get_unseen_share(grid, row, column, option.ends) if is_on_grid(row, column) else 1.0
    soft_maximum = np.logaddexp(np.log(unseen_share + 1e-3), best_yuan / forecast.spread_yuan)
    return forecast.strategy.follow_on * forecast.spread_yuan * soft_maximum


@kernel
def rank_options(packed_arrays: PackedArrays, minute: int, has_follow_ons: bool) -> int:
    """Fill the state's `ranked_options` from its `options` of `minute`, and return their number."""
    arrays, count = unpack_arrays(packed_arrays), 0
    state = arrays.states[0]
    options, ranked = state.options, state.ranked_options
    while count < MAX_OPTIONS and options[count].value_yuan > -np.inf:
        option, index, adjustment_yuan = options[count], count, 0.0
        if has_follow_ons and option.kind == TAKE:
            adjustment_yuan = _estimate_adjustment(arrays, option, minute)
        while index and option.value_yuan + adjustment_yuan > ranked[index - 1].value_yuan:
            ranked[index] = ranked[index - 1]
            index -= 1
        ranked[index] = option
        ranked[index].place_yuan += adjustment_yuan
        ranked[index].value_yuan += adjustment_yuan
        count += 1
    for index in range(count, MAX_OPTIONS):
        ranked[index].value_yuan = -np.inf
    return count
