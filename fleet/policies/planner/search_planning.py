"""Decides whether another search is worth its time."""

import numpy as np

from fleet.core.jit import Record, jitable, kernel
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.regulation import DutyState, Regulation
from fleet.policies.planner.arrays import PackedArrays, unpack_arrays
from fleet.policies.planner.driving_law import DrivingLaw
from fleet.policies.planner.option_values import evaluate_options, get_poll_minutes
from fleet.policies.planner.options import TAKE, WAIT
from fleet.policies.planner.search_selection import rank_search_locations
from fleet.policies.planner.step_values import DecisionContext

IDLE_COST_SHARE = 0.15
"""The cost of a search during a wait, relative to one in working time."""
MAX_MEMORY_AGE_MINUTES = 2 * DAY_MINUTES
"""A driver whose rules leave it nothing to gain still searches this often, in case the market has changed."""
MIN_LEAD_SPREADS = -1.5
"""A best option that is further below the expected value suggests a poor market, not an unlucky search."""
_NO_SEARCH = 0.0, np.inf


@jitable
def _estimate_tradeoff(state: Record, now: DecisionContext, scan_minutes: int) -> tuple[float, float]:
    """Return the best option's lead over the expected value, and the cost of a search of `scan_minutes`.

    The cost is infinite if the driver should not search.
    """
    evaluation, limits, best, minute = state.evaluation, state.search_limits, state.options[0], now.minute
    is_rule_wait = best.kind == WAIT and best.ends == evaluation.rule_wait_end
    work_start = best.starts if best.kind == TAKE else best.ends if is_rule_wait else 0
    work_start = max(work_start, now.stay_end_minute)
    cost_yuan = state.forecast.yuan_per_minute * scan_minutes
    remaining_searches = limits.max_searches - now.search_count

    if evaluation.errand_spare_minutes < scan_minutes:
        return _NO_SEARCH
    if minute < work_start <= minute + limits.idle_search_minutes + 1:  # the last minutes of a wait
        if minute + scan_minutes >= work_start or remaining_searches + limits.idle_searches <= 0:
            return _NO_SEARCH
        wait_yuan = evaluation.rule_wait_yuan if evaluation.rule_wait_end == work_start else 0.0
        return evaluation.best_take_yuan - wait_yuan, IDLE_COST_SHARE * cost_yuan
    if remaining_searches <= 0 or minute < now.stay_end_minute:
        return _NO_SEARCH
    # Before a long wait, one search shows whether any listing is good enough to skip the wait for.
    if work_start > minute and (now.search_count or best.kind == TAKE):
        return _NO_SEARCH
    # If a rest or an errand loses next to nothing, no listing is expected to beat it.
    if max(evaluation.rule_wait_yuan, evaluation.errand_yuan) > -0.4 * cost_yuan:
        is_overdue = best.kind == WAIT and minute - now.last_search_minute > MAX_MEMORY_AGE_MINUTES
        return (best.value_yuan, cost_yuan) if is_overdue else _NO_SEARCH
    # An overvalued wait must not stop the searches that would correct its value.
    return min(best.value_yuan, 0.0) if best.kind == WAIT else best.value_yuan, cost_yuan


@jitable
def _estimate_odds(state: Record, lead_spreads: float) -> float:
    """Return the odds that the whole market holds a better listing than the best option.

    Rivals may take that option during the search, which lowers what the search gains.
    """
    decision_minutes = state.forecast.spread_yuan / state.forecast.yuan_per_minute / 2
    exponent = lead_spreads + state.claims.loss_per_minute * decision_minutes
    return state.search_limits.curiosity * np.exp(-exponent)


@kernel
def plan_searches(
    packed_arrays: PackedArrays,
    context: tuple,
    law: tuple,
    steps: np.ndarray,
    request: tuple,
    sums: np.ndarray,
) -> int:
    """Evaluate the options, fill the state's `search_plans` best first, and return the number of plans.

    Args:
        packed_arrays: The driver's arrays.
        context: A `DecisionContext` as a plain tuple.
        law: A `DrivingLaw` as plain tuples.
        steps: The driver's log.
        request: The maximum number of plans, which may be 0, and each search's size and minutes.
        sums: SUMMED_AREAS.
    """
    arrays, now = unpack_arrays(packed_arrays), DecisionContext(*context)
    evaluate_options(arrays, now, DrivingLaw(Regulation(*law[0]), DutyState(*law[1])), steps)
    state, (max_count, k, scan_minutes) = arrays.states[0], request
    lead_yuan, cost_yuan = _estimate_tradeoff(state, now, scan_minutes)
    if not max_count or cost_yuan == np.inf:
        return 0
    plans, spread_yuan, count = state.search_plans, state.forecast.spread_yuan, 0
    # The best of many listings has a Gumbel distribution whose scale is the spread. Revealing a further
    # `share` of the market therefore adds spread * log(1 + share * odds) on average.
    lead_spreads = max(lead_yuan / spread_yuan, MIN_LEAD_SPREADS)
    odds = _estimate_odds(state, lead_spreads)
    if state.search_limits.can_scout and spread_yuan * np.log1p(odds) > cost_yuan:
        rank_search_locations(state.grid, now.position, now.minute, k, sums, plans[:max_count])
        for index in range(max_count):
            plans[index].gain_yuan = spread_yuan * np.log1p(odds * plans[index].share) - cost_yuan
            count += plans[index].gain_yuan > 0
    is_stale = now.minute - now.last_search_minute >= get_poll_minutes(state.forecast, now)
    needs_search = is_stale and lead_spreads < 1 if state.search_limits.can_scout else not now.search_count
    if count or not needs_search:
        return count
    plans[0].lat, plans[0].lng = now.position
    plans[0].gain_yuan = 0.0
    return 1
