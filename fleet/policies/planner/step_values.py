"""Values one candidate step, and ranks it among the options.

The step is written to `scratch_steps` and priced exactly by the ledger. The forecast supplies the value of
the state in which it ends, and the market memory supplies the value of its end position.
"""

from typing import NamedTuple

import numpy as np

from fleet.core.jit import jitable
from fleet.policies.planner.arrays import PlannerArrays
from fleet.policies.planner.forecast import (
    HAS_ACCEPTED,
    SLOT_MINUTES,
    LatLng,
    advance_flags,
    check_open_windows,
    estimate_state_value,
    get_missed_rest_fine,
    sum_appointment_fines,
)
from fleet.policies.planner.market_memory import get_place_value
from fleet.policies.planner.options import MAX_OPTIONS, TAKE, WAIT
from fleet.policies.planner.penalty_costs import CANDIDATE, compute_step_penalty


class DecisionContext(NamedTuple):
    """The driver's situation when its options are evaluated."""

    position: LatLng
    minute: int
    step_start: int
    """The minute at which the current step began, before its searches."""
    search_count: int
    """This field and the next three are those of `PlanProgress`."""
    last_search_minute: int
    last_listing_minute: int
    stay_end_minute: int


@jitable
def evaluate_step(
    arrays: PlannerArrays, now: DecisionContext, kind: int, net_yuan: float, charge_yuan: float
) -> float:
    """Fill the last option from the CANDIDATE step, and return the step's gain at any time of day.

    `charge_yuan` is a further cost, which the option reports as part of its time.
    """
    state = arrays.states[0]
    evaluation, forecast, grid = state.evaluation, state.forecast, state.grid
    steps, step, option = state.scratch_steps, state.scratch_steps[CANDIDATE], state.options[MAX_OPTIONS]
    penalty = compute_step_penalty(arrays.ledger, arrays.weights, steps, state.scratch_state, False)
    fines_yuan, time_independent_yuan, duty_yuan = penalty
    start, end, flags, work_end = step.acted, step.ended, evaluation.day_flags, evaluation.work_end_minute
    if kind == WAIT:
        _, flags = advance_flags(forecast, now.minute, end, work_end, flags)
        charge_yuan += check_open_windows(forecast, work_end, end)[0]
    else:
        if start > now.minute:
            _, flags = advance_flags(forecast, now.minute, start, work_end, flags)
        _, flags = advance_flags(forecast, start, end, end, flags | HAS_ACCEPTED * (kind == TAKE))
        for index in range(forecast.window_count):
            window = forecast.windows[index]
            if not window.is_in_ledger and work_end <= window.opens <= end and start < window.closes:
                fines_yuan += window.fine_yuan
    fines_yuan += sum_appointment_fines(forecast, now.minute, end)
    position, place_yuan = (step.to_lat, step.to_lng), get_place_value(grid, step.to_lat, step.to_lng, end)
    end_yuan = estimate_state_value(forecast, arrays.travel, end, position, place_yuan, flags)
    future_yuan = end_yuan - evaluation.baseline_yuan - charge_yuan
    future_yuan -= evaluation.excess_rate * min(end - now.minute, SLOT_MINUTES)
    option.kind, option.row, option.starts, option.ends = kind, -1, start, end
    option.lat, option.lng, option.spare_minutes, option.source_index = step.to_lat, step.to_lng, 0, -1
    option.place_yuan = place_yuan - evaluation.place_yuan
    option.net_yuan, option.fine_yuan, option.duty_yuan = net_yuan, fines_yuan, duty_yuan
    option.time_yuan = option.place_yuan - future_yuan
    option.value_yuan = net_yuan - fines_yuan + duty_yuan + future_yuan
    option.gain_yuan = net_yuan - fines_yuan + option.place_yuan
    if kind != WAIT:  # the value of the end state includes this fine, but the option reports it as one
        rest_fine_yuan = get_missed_rest_fine(forecast, end, flags)
        option.fine_yuan += rest_fine_yuan
        option.time_yuan -= rest_fine_yuan
    return net_yuan - time_independent_yuan + duty_yuan + option.place_yuan


@jitable
def insert_candidate(options: np.ndarray) -> None:
    """Insert the last option among the others in order of value. Each listing keeps only its best take."""
    candidate, target_index = options[MAX_OPTIONS], MAX_OPTIONS - 1
    for index in range(MAX_OPTIONS):
        if candidate.kind == TAKE and options[index].row == candidate.row:
            target_index = index
    if candidate.value_yuan > options[target_index].value_yuan:
        while target_index and candidate.value_yuan > options[target_index - 1].value_yuan:
            options[target_index] = options[target_index - 1]
            target_index -= 1
        options[target_index] = candidate
