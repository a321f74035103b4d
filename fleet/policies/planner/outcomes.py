"""The kernels that learn from a decision once its outcome is known."""

import numpy as np

from fleet.core.jit import kernel
from fleet.domain.records import Outcome
from fleet.policies.planner.competition import record_claim
from fleet.policies.planner.market_scales import record_value_gaps
from fleet.policies.planner.offer_samples import add_sample
from fleet.policies.planner.options import MAX_OPTIONS, TAKE
from fleet.policies.planner.recent_rate import record_order


@kernel
def record_claims(
    states: np.ndarray, cache: np.ndarray, steps: np.ndarray, is_shared: bool
) -> tuple[int, float]:
    """Learn from the claims of the `ranked_options` in `steps`, and remove their listings from `cache`.

    Returns:
        The minute of the successful claim, or -1 if there is none, and its value less the first claim's.
    """
    state, first_yuan = states[0], np.nan
    record_value_gaps(state.statistics, state.options)
    for step_index in range(len(steps)):
        step = steps[step_index]
        for index in range(MAX_OPTIONS):
            option = state.ranked_options[index]
            if option.kind != TAKE or option.value_yuan == -np.inf or option.row != step.listing.row:
                continue
            entry, has_failed = cache[option.source_index], step.outcome == Outcome.GONE
            entry.listing.removed = -1
            first_yuan = option.value_yuan if np.isnan(first_yuan) else first_yuan
            if is_shared:
                age_minutes = step.acted - entry.seen_minute
                record_claim(state.claims, age_minutes, has_failed, state.forecast.haul_minutes)
            if not has_failed:
                return step.acted, option.value_yuan - first_yuan
    return -1, 0.0


@kernel
def record_offers(
    states: np.ndarray, weights: np.ndarray, minute: int, idle_start: int, idle_end: int, extra_yuan: float
) -> int:
    """Keep the latest evaluation's offers as a sample, and return the number of samples so far.

    Args:
        states: One PLANNER_STATE record.
        weights: The RULE_WEIGHT records, to which the value that each rule cost in that evaluation is added.
        minute: The current minute.
        idle_start: The minute since which the driver has looked for an order.
        idle_end: The minute at which it stopped looking.
        extra_yuan: What that time added to each offer's gain, by repositions and failed claims.
    """
    state, idle_start = states[0], min(idle_start, idle_end)
    add_sample(state.samples, state.offer_sample, idle_start, idle_end, extra_yuan)
    best = state.options[0]
    minutes = best.ends - best.starts + idle_end - idle_start
    record_order(state.recent_rate, minute, best.gain_yuan + extra_yuan, minutes)
    for index in range(len(weights)):
        weights[index].forgone_yuan += max(weights[index].best_take_yuan - best.value_yuan, 0.0)
    return state.samples.total_count
