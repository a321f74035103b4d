"""The dynamic programme that fills a forecast's value table, by backward induction over its slots.

In each state the driver can wait, leave for its next appointment, or take an offer. The offers are random,
so the value is the mean over several offer samples that the driver recorded near that hour of the day.
"""

import numpy as np

from fleet.core.jit import Record, inlined, jitable, kernel
from fleet.domain.clock import DAY_MINUTES
from fleet.geo.travel import TravelModel
from fleet.policies.planner.arrays import PackedArrays, unpack_arrays
from fleet.policies.planner.forecast import (
    FLAG_COMBINATIONS,
    HAS_ACCEPTED,
    RESUME_MINUTE,
    RETURN_HAULS,
    SLOT_COUNT,
    SLOT_MINUTES,
    advance_flags,
    check_open_windows,
    estimate_attendance_value,
    estimate_state_value,
    find_next_appointment,
    get_next_slot,
    get_wait_end,
    interpolate_value,
    sum_appointment_fines,
    sum_window_fines,
)
from fleet.policies.planner.market_memory import get_place_value


@jitable
def _estimate_wait_value(forecast: Record, start: int, end: int, flags: int) -> float:
    """Return the value of waiting from `start` to `end`."""
    fine_yuan, end_flags = advance_flags(forecast, start, end, start, flags)
    window_fine_yuan, _ = check_open_windows(forecast, start, end)
    fine_yuan += sum_appointment_fines(forecast, start, end) + window_fine_yuan
    return interpolate_value(forecast, end, end_flags) - fine_yuan


@inlined
def _estimate_take_value(
    forecast: Record, travel: TravelModel, slot: int, sample: Record, flags: int
) -> float:
    """Return the value of taking the best offer of `sample` at the start of `slot`, or -inf if none fits."""
    start, best_yuan = forecast.start_minute + slot * SLOT_MINUTES, -np.inf
    for index in range(sample.count):
        offer = sample.offers[index]
        haul_end = start + offer.minutes
        if haul_end > forecast.horizon:
            break
        end, drop = haul_end + forecast.pause_minutes, (offer.lat, offer.lng)
        fine_yuan, end_flags = advance_flags(forecast, start, end, haul_end, flags | HAS_ACCEPTED)
        fine_yuan += sum_window_fines(forecast, start, haul_end)
        if forecast.appointment_count:
            future_yuan = estimate_state_value(forecast, travel, end, drop, 0.0, end_flags)
            future_yuan -= sum_appointment_fines(forecast, start, end)
        else:
            future_yuan = interpolate_value(forecast, end, end_flags)
        best_yuan = max(best_yuan, offer.gain_yuan * forecast.strategy.gain - fine_yuan + future_yuan)
    return best_yuan - forecast.order_fines[slot, 1 if flags & HAS_ACCEPTED else 0]


@jitable
def _estimate_rule_value(forecast: Record, travel: TravelModel, minute: int, flags: int) -> float:
    """Return the best value among the waits that rules give a reason for and the next appointment."""
    best_yuan = -np.inf
    for reason in range(RESUME_MINUTE):  # RESUME_MINUTE concerns only the current decision
        end = get_wait_end(forecast, reason, minute, minute, flags)
        if end >= minute + SLOT_MINUTES:
            best_yuan = max(best_yuan, _estimate_wait_value(forecast, minute, end, flags))
    index, km = find_next_appointment(forecast, minute), RETURN_HAULS * forecast.haul_km
    if index == forecast.appointment_count:
        return best_yuan
    return max(best_yuan, estimate_attendance_value(forecast, travel, index, minute, km, minute, flags))


@jitable
def _solve_rate(forecast: Record, samples: np.ndarray, indexes: np.ndarray) -> float:
    """Return the highest gain per minute that a driver without rules can sustain on `samples[indexes]`.

    This is Dinkelbach's method: choose the best offers at a rate, and recompute the rate from those choices.
    """
    rate = forecast.yuan_per_minute
    renewal_minutes = forecast.strategy.rejection * forecast.damping_yuan / rate
    for _ in range(3):
        total_yuan = total_minutes = 0.0
        for index in indexes:
            sample = samples[index]
            gain_yuan, minutes = 0.0, sample.idle_minutes + renewal_minutes * (sample.count > 0)
            for offer_index in range(sample.count):
                offer = sample.offers[offer_index]
                if (
                    offer.gain_yuan * forecast.strategy.gain - rate * offer.minutes
                    > gain_yuan - rate * minutes
                ):
                    gain_yuan, minutes = offer.gain_yuan * forecast.strategy.gain, offer.minutes
            total_yuan += gain_yuan
            total_minutes += minutes
        rate = total_yuan / max(total_minutes, 1.0)
    return rate


@kernel
def solve_mean_rate(states: np.ndarray, indexes: np.ndarray) -> float:
    """Return `_solve_rate` for the PLANNER_STATE record `states[0]`."""
    return _solve_rate(states[0].forecast, states[0].samples.records, indexes)


@jitable
def _solve_state(
    forecast: Record, travel: TravelModel, slot: int, flags: int, samples: np.ndarray, by_hour: np.ndarray
) -> None:
    """Set the value of one state from those of the later slots."""
    minute = forecast.start_minute + slot * SLOT_MINUTES
    hour = minute % DAY_MINUTES // 60
    rule_yuan = _estimate_rule_value(forecast, travel, minute, flags)
    idle_yuan = _estimate_wait_value(forecast, minute, minute + SLOT_MINUTES, flags)
    # A take that ends within this slot is followed by more work, at the hour's rate.
    forecast.values[slot, flags] = idle_yuan + forecast.hourly_rates[hour] * SLOT_MINUTES
    total_yuan, best_yuan, previous_index = 0.0, 0.0, -1
    for index in by_hour[hour]:
        if index != previous_index:  # the prior sample fills several columns
            sample, previous_index = samples[index], index
            best_yuan = max(rule_yuan, _estimate_take_value(forecast, travel, slot, sample, flags))
            charge_yuan = forecast.strategy.rejection * forecast.damping_yuan * (sample.count > 0)
            if best_yuan < forecast.values[slot, flags] - charge_yuan:  # otherwise no wait can be better
                wait_yuan = _estimate_wait_value(
                    forecast, minute, minute + max(sample.idle_minutes, 1), flags
                )
                best_yuan = max(best_yuan, wait_yuan - charge_yuan)
        total_yuan += best_yuan
    forecast.values[slot, flags] = max(total_yuan / max(by_hour.shape[1], 1), idle_yuan, rule_yuan)


@kernel
def solve_value_table(packed_arrays: PackedArrays, by_hour: np.ndarray) -> None:
    """Fill the forecast's `values`, `hourly_rates`, `cumulative_fines` and appointments' `place_yuan`.

    Args:
        packed_arrays: The driver's arrays, with the forecast's constraints filled in.
        by_hour: For each hour of the day, the indexes of the samples that represent it.
    """
    arrays = unpack_arrays(packed_arrays)
    state = arrays.states[0]
    forecast, grid, samples = state.forecast, state.grid, state.samples.records
    for hour in range(24):
        forecast.hourly_rates[hour] = _solve_rate(forecast, samples, by_hour[hour])
    for index in range(forecast.appointment_count):
        stop = forecast.appointments[index]
        stop.place_yuan = get_place_value(grid, stop.end_lat, stop.end_lng, stop.end_minute)
    for slot in range(SLOT_COUNT + 1):
        forecast.cumulative_fines[slot] = 0.0
    for index in range(forecast.window_count):
        window = forecast.windows[index]
        if window.opens >= forecast.start_minute:
            for slot in range(get_next_slot(forecast, window.opens) + 1, SLOT_COUNT + 1):
                forecast.cumulative_fines[slot] += window.fine_yuan
    end_slot = get_next_slot(forecast, forecast.end_minute)
    for flags in range(FLAG_COMBINATIONS):
        forecast.values[end_slot, flags] = 0.0
    for slot in range(end_slot - 1, -1, -1):
        for flags in range(FLAG_COMBINATIONS):
            if not flags & ~forecast.flag_mask:
                _solve_state(forecast, arrays.travel, slot, flags, samples, by_hour)
