"""Lists and values a driver's options: waits, repositions, its next errand, and takes."""

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.domain.kit_rounding import LOGGED_DECIMALS
from fleet.domain.records import Outcome
from fleet.domain.regulation import schedule_drive
from fleet.geo.travel import estimate_cost_per_great_circle_km, estimate_duration_minutes, get_leg
from fleet.policies.planner.arrays import PlannerArrays
from fleet.policies.planner.competition import estimate_failed_minutes
from fleet.policies.planner.driving_law import DrivingLaw, price_owed_rest
from fleet.policies.planner.forecast import (
    ARRIVAL_RADIUS_KM,
    HAS_ACCEPTED,
    HAS_RESTED,
    WAIT_REASON_COUNT,
    LatLng,
    check_open_windows,
    estimate_attendance_value,
    estimate_road_km,
    estimate_state_value,
    find_next_appointment,
    get_wait_end,
    interpolate_value,
)
from fleet.policies.planner.market_memory import get_place_value
from fleet.policies.planner.offer_samples import DURATION_BUCKETS
from fleet.policies.planner.options import ERRAND, MAX_OPTIONS, REPOSITION, WAIT
from fleet.policies.planner.penalty_costs import CANDIDATE, PRIOR_WAIT, set_step
from fleet.policies.planner.recent_rate import estimate_excess_rate
from fleet.policies.planner.search_selection import find_best_place
from fleet.policies.planner.step_values import DecisionContext, evaluate_step, insert_candidate
from fleet.policies.planner.take_values import add_takes

MIN_REPOSITION_KM = 0.1
BACKOFF_SHARE = 0.002
"""In an empty market, a wait lasts at least this share of the time since a listing was last seen."""


@jitable
def get_poll_minutes(forecast: Record, now: DecisionContext) -> int:
    """Return the length of a wait for new listings."""
    return max(forecast.poll_minutes, int(BACKOFF_SHARE * (now.minute - now.last_listing_minute)))


@jitable
def _price_recent_events(state: Record, now: DecisionContext) -> None:
    """Set the evaluation's `excess_rate`, `damping_yuan` and `jitter_yuan`, which all rise in a rush hour."""
    evaluation, forecast = state.evaluation, state.forecast
    evaluation.excess_rate = estimate_excess_rate(state.recent_rate, forecast, now.minute)
    rate = forecast.yuan_per_minute + max(evaluation.excess_rate, 0.0)
    has_recent_search = now.minute - now.last_search_minute < get_poll_minutes(forecast, now)
    evaluation.damping_yuan = forecast.damping_yuan * rate / forecast.yuan_per_minute * has_recent_search
    evaluation.jitter_yuan = forecast.strategy.jitter * estimate_failed_minutes(state.claims) * rate


@jitable
def _read_day_state(evaluation: Record, forecast: Record, now: DecisionContext, steps: np.ndarray) -> None:
    """Set `day_flags` and `work_end_minute` by reading the driver's log backwards to midnight."""
    midnight = now.minute // DAY_MINUTES * DAY_MINUTES
    rest_minutes = forecast.rest_minutes[(now.minute - forecast.start_minute) // DAY_MINUTES]
    flags, rest_end, work_end = 0, now.step_start, 0
    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        if step.outcome != Outcome.WAITED:
            work_end, rest_end = max(work_end, step.ended), step.began
            if step.ended <= midnight:
                break
            if step.outcome == Outcome.HAULED and step.acted >= midnight:
                flags |= HAS_ACCEPTED
        elif rest_end - max(step.began, midnight) >= rest_minutes:
            flags |= HAS_RESTED
    evaluation.day_flags, evaluation.work_end_minute = flags & forecast.flag_mask, work_end


@jitable
def _add_wait(arrays: PlannerArrays, now: DecisionContext, end: int, damping_yuan: float) -> float:
    """Add the option of waiting until `end`, and return its value."""
    state = arrays.states[0]
    step, option = state.scratch_steps[CANDIDATE], state.options[MAX_OPTIONS]
    set_step(step, Outcome.WAITED, now.step_start, now.minute, end, now.position, now.position)
    evaluate_step(arrays, now, WAIT, 0.0, damping_yuan)
    insert_candidate(state.options)
    return option.value_yuan


@jitable
def _add_reposition(arrays: PlannerArrays, now: DecisionContext, law: DrivingLaw, target: LatLng) -> None:
    """Add the option of driving empty to `target`, unless the driver is already there."""
    lat, lng = now.position
    state = arrays.states[0]
    if state.forecast.rounds_targets:
        target = round(target[0], LOGGED_DECIMALS), round(target[1], LOGGED_DECIMALS)
    km, minutes = get_leg(arrays.travel, lat, lng, target[0], target[1], now.minute)
    if km > MIN_REPOSITION_KM:
        forecast, step = state.forecast, state.scratch_steps[CANDIDATE]
        end, duty = schedule_drive(law.regulation, law.duty, now.minute, minutes)
        set_step(step, Outcome.REPOSITIONED, now.step_start, now.minute, end, now.position, target)
        step.deadhead_km = km
        charge_yuan = state.evaluation.damping_yuan * forecast.strategy.reposition
        charge_yuan += price_owed_rest(forecast, law, duty)
        evaluate_step(arrays, now, REPOSITION, -km * forecast.cost_per_km, charge_yuan)
        insert_candidate(state.options)


@jitable
def _add_errand(arrays: PlannerArrays, now: DecisionContext, index: int) -> None:
    """Add the option of leaving now for the forecast's appointment `index`."""
    state = arrays.states[0]
    evaluation, forecast, option = state.evaluation, state.forecast, state.options[MAX_OPTIONS]
    appointment, travel = forecast.appointments[index], arrays.travel
    flags, work_end = evaluation.day_flags, evaluation.work_end_minute
    km = estimate_road_km(forecast, travel, now.position, (appointment.lat, appointment.lng))
    attend_yuan = estimate_attendance_value(forecast, travel, index, now.minute, km, work_end, flags)
    option.kind, option.row, option.starts, option.ends = ERRAND, -1, now.minute, appointment.end_minute
    option.lat, option.lng, option.source_index = appointment.lat, appointment.lng, index
    option.place_yuan, option.duty_yuan, option.spare_minutes = 0.0, 0.0, 0
    option.net_yuan = -km * forecast.cost_per_km
    option.fine_yuan = check_open_windows(forecast, work_end, now.minute)[0] * (km > ARRIVAL_RADIUS_KM)
    option.gain_yuan = option.net_yuan - option.fine_yuan
    option.value_yuan = attend_yuan - evaluation.baseline_yuan
    option.time_yuan = option.net_yuan - option.value_yuan
    # A wait is valued as if the errand followed it, so 0.01 yuan breaks the tie in favour of leaving now.
    option.value_yuan += 0.01 - option.fine_yuan
    evaluation.errand_yuan = option.value_yuan
    if attend_yuan > -np.inf:
        arrival = now.minute + int(estimate_duration_minutes(travel, km * 1.02)) + 1
        evaluation.errand_spare_minutes = appointment.deadline - arrival
    insert_candidate(state.options)


@jitable
def _reset_results(arrays: PlannerArrays, now: DecisionContext) -> None:
    """Clear the previous evaluation. A value of -inf marks an empty option or offer."""
    state = arrays.states[0]
    evaluation, offers = state.evaluation, state.offer_sample.offers
    evaluation.best_take_yuan = evaluation.errand_yuan = evaluation.rule_wait_yuan = -np.inf
    evaluation.rule_wait_end, evaluation.errand_spare_minutes = now.minute, NEVER
    for index in range(len(state.options)):
        state.options[index].value_yuan, state.options[index].row = -np.inf, -1
    for index in range(len(arrays.weights)):
        arrays.weights[index].best_take_yuan = -np.inf
    for index in range(DURATION_BUCKETS):
        offers[index].gain_yuan, offers[index].minutes = -np.inf, 0
    state.scratch_steps[PRIOR_WAIT].ended = 0


@jitable
def evaluate_options(arrays: PlannerArrays, now: DecisionContext, law: DrivingLaw, steps: np.ndarray) -> None:
    """Fill the state's `options`, `evaluation` and `offer_sample`, for a driver whose log is `steps`."""
    state = arrays.states[0]
    evaluation, forecast, grid = state.evaluation, state.forecast, state.grid
    _reset_results(arrays, now)
    _price_recent_events(state, now)
    _read_day_state(evaluation, forecast, now, steps)
    flags, work_end, (lat, lng) = evaluation.day_flags, evaluation.work_end_minute, now.position
    evaluation.place_yuan = place_yuan = get_place_value(grid, lat, lng, now.minute)
    state_yuan = estimate_state_value(forecast, arrays.travel, now.minute, now.position, place_yuan, flags)
    evaluation.baseline_yuan = state_yuan - check_open_windows(forecast, work_end, now.minute)[0]

    for reason in range(WAIT_REASON_COUNT):
        end = get_wait_end(forecast, reason, now.minute, work_end, flags)
        if end != now.minute and end != evaluation.rule_wait_end:
            value_yuan = _add_wait(arrays, now, end, 0.0)
            if value_yuan > evaluation.rule_wait_yuan:
                evaluation.rule_wait_end, evaluation.rule_wait_yuan = end, value_yuan
    _add_wait(arrays, now, now.minute + get_poll_minutes(forecast, now), evaluation.damping_yuan)
    hourly_yuan = state_yuan - place_yuan - interpolate_value(forecast, now.minute + 60, flags)
    hourly_yuan = min(max(hourly_yuan, 0.0), 60 * forecast.yuan_per_minute)
    yuan_per_km = estimate_cost_per_great_circle_km(arrays.travel, forecast.cost_per_km, hourly_yuan)
    _add_reposition(arrays, now, law, find_best_place(grid, now.position, now.minute, yuan_per_km))
    for index in range(len(arrays.targets)):
        _add_reposition(arrays, now, law, (arrays.targets[index, 0], arrays.targets[index, 1]))
    appointment_index = find_next_appointment(forecast, now.minute)
    if appointment_index < forecast.appointment_count:
        _add_errand(arrays, now, appointment_index)
    for index in range(len(arrays.cache)):
        if arrays.cache[index].listing.removed >= now.minute:
            add_takes(arrays, now, law, index)

    # The sample keeps only the offers that gain more than every shorter one.
    sample, best_gain_yuan = state.offer_sample, 0.0
    sample.count = 0
    for index in range(DURATION_BUCKETS):
        if sample.offers[index].gain_yuan > best_gain_yuan:
            best_gain_yuan = sample.offers[index].gain_yuan
            sample.offers[sample.count] = sample.offers[index]
            sample.count += 1
