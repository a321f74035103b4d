"""Prices a candidate step with the driver's ledger and the planner's rule weights."""

import numpy as np

from fleet.core.jit import Record, inlined, jitable
from fleet.policies.planner.forecast import LatLng
from fleet.preferences.ledger import LedgerArrays, advance_rule

PRIOR_WAIT, CANDIDATE, END_CHECK = range(3)
"""The indexes of `scratch_steps`: a wait, the step to price, and one more minute at that step's end.

The wait is skipped unless it ends after it begins.
"""


@jitable
def set_step(
    step: Record, outcome: int, began: int, acted: int, ended: int, start: LatLng, end: LatLng
) -> None:
    """Fill a STEP record, with distances of 0. Its listing is unchanged."""
    step.outcome, step.began, step.acted, step.arrived, step.ended = outcome, began, acted, acted, ended
    step.from_lat, step.from_lng = start
    step.to_lat, step.to_lng = end
    step.deadhead_km = step.haul_km = 0.0


@inlined
def compute_step_penalty(
    ledger: LedgerArrays, weights: np.ndarray, steps: np.ndarray, scratch: np.ndarray, any_time: bool
) -> tuple[float, float, float]:
    """Price the CANDIDATE step, after the PRIOR_WAIT step, and set each rule's `last_charge_yuan`.

    Args:
        ledger: The driver's ledger, which is not changed.
        weights: A RULE_WEIGHT record for each of its rules.
        steps: The planner's `scratch_steps`.
        scratch: The planner's `scratch_state`.
        any_time: Whether to apply only the time-independent rules, for an order with no start time yet.

    Returns:
        In yuan: all fines, the part of them that is time-independent, and the value of the progress made.
    """
    fines_yuan = time_independent_yuan = duty_yuan = 0.0
    first_step = PRIOR_WAIT if steps[PRIOR_WAIT].ended > steps[PRIOR_WAIT].began else CANDIDATE
    for index in range(len(weights)):
        weight = weights[index]
        weight.last_charge_yuan = violations = 0.0
        is_excluded = any_time and not weight.is_time_independent
        if is_excluded or not (weight.fine_yuan or weight.progress_yuan):
            continue
        scratch[0] = ledger.states[index]
        if weight.checks_end:
            steps[END_CHECK] = steps[CANDIDATE]
            end = steps[END_CHECK]
            end.began = end.acted = end.arrived = end.ended
            end.from_lat, end.from_lng, end.ended = end.to_lat, end.to_lng, end.ended + 1
        rule, days = ledger.rules[index], ledger.calendars[index]
        for step_index in range(first_step, END_CHECK + weight.checks_end):
            violations += advance_rule(rule, scratch[0], steps[step_index], days, ledger.name_flags)
        fine_yuan = min(violations * weight.fine_yuan, weight.remaining_cap_yuan)
        bonus_yuan = (scratch[0].progress - ledger.states[index].progress) * weight.progress_yuan
        weight.last_charge_yuan = fine_yuan - bonus_yuan
        fines_yuan += fine_yuan
        time_independent_yuan += fine_yuan * weight.is_time_independent
        duty_yuan += bonus_yuan
    return fines_yuan, time_independent_yuan, duty_yuan
