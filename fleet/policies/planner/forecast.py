"""The FORECAST record of a driver's next days, and the value of being free at a minute and a position.

A state is a minute and two day flags: today's rest is complete, and an order has been accepted today. Its
value is the expected net from then to the end of the forecast. `value_table` computes it at the start of
each slot, and the functions here interpolate it and adjust it for the distance to the next appointment.

A window is an interval in which any work is fined once. The value of a minute inside a window assumes that
this fine is already incurred, so a driver that has only waited into the window is charged separately.
"""

from typing import TypeAlias

import numpy as np

from fleet.core.jit import Record, inlined, jitable
from fleet.domain.clock import DAY_MINUTES
from fleet.geo.coordinates import KM_PER_DEGREE
from fleet.geo.travel import TravelModel, estimate_duration_minutes, to_road_km
from fleet.policies.planner.strategy import STRATEGY

LatLng: TypeAlias = tuple[float, float]

FORECAST_DAYS, SLOT_MINUTES = 7, 30
SLOT_COUNT = FORECAST_DAYS * DAY_MINUTES // SLOT_MINUTES
HAS_RESTED, HAS_ACCEPTED, FLAG_COMBINATIONS = 1, 2, 4
REST_TODAY, REST_TOMORROW, WINDOW_END, RESUME_MINUTE, WAIT_REASON_COUNT = range(5)
"""The reasons that rules give for a wait."""
RETURN_HAULS = 0.4
"""The distance to the next appointment in mean hauls, for the value table, whose states have no position."""
ARRIVAL_RADIUS_KM = 0.5
"""A driver within this distance of an appointment need not drive to it."""
LOOKAHEAD_HAULS = 2
"""A window or an appointment that is further ahead does not affect where or how long the driver waits."""

WINDOW = np.dtype([("opens", "i8"), ("closes", "i8"), ("fine_yuan", "f8"), ("is_in_ledger", "i8")])
APPOINTMENT = np.dtype(
    [("deadline", "i8"), ("end_minute", "i8")]
    + [(name, "f8") for name in ("fine_yuan", "lat", "lng", "end_lat", "end_lng", "place_yuan")]
)
"""An errand, reduced to its first and last stops. `place_yuan` is the place value of the last stop."""
FORECAST = np.dtype(
    [
        ("start_minute", "i8"),  # the midnight that begins the current day
        ("end_minute", "i8"),
        ("horizon", "i8"),
        ("yuan_per_minute", "f8"),  # the mean value of the driver's time
        ("hourly_rates", "f8", 24),  # the same for each hour of the day
        ("spread_yuan", "f8"),  # this field and the next seven are those of `MarketScales`
        ("damping_yuan", "f8"),
        ("haul_km", "f8"),
        ("haul_minutes", "f8"),
        ("turnover_minutes", "f8"),
        ("scan_minutes", "i8"),
        ("poll_minutes", "i8"),
        ("strategy", STRATEGY),
        ("margin_minutes", "i8"),  # the delay that failed claims can cause before a fallback starts
        ("rounds_targets", "i8"),  # whether a reposition's target must have LOGGED_DECIMALS
        ("can_claim_later", "i8"),
        ("late_share_per_hour", "f8"),
        ("cost_per_km", "f8"),
        ("lng_scale", "f8"),  # the cosine of the driver's latitude
        ("pause_minutes", "i8"),  # required after each order
        ("resume_minute", "i8"),  # the end of the current pause or break
        ("flag_mask", "i8"),  # the day flags on which this driver's rules depend
        ("window_count", "i8"),
        ("appointment_count", "i8"),
        ("windows", WINDOW, 96),  # sorted by `opens`
        ("appointments", APPOINTMENT, 48),  # sorted by `deadline`
        ("rest_minutes", "i8", FORECAST_DAYS),
        ("rest_fines", "f8", FORECAST_DAYS),
        ("order_fines", "f8", (SLOT_COUNT, 2)),  # for accepting a day's first order, and a later one
        ("cumulative_fines", "f8", SLOT_COUNT + 1),  # of all windows that open before each slot
        ("values", "f8", (SLOT_COUNT + 1, FLAG_COMBINATIONS)),  # in yuan, by [slot, day flags]
    ]
)


@jitable
def estimate_road_km(forecast: Record, travel: TravelModel, start: LatLng, end: LatLng) -> float:
    """Return a road distance from an equirectangular projection, which needs no trigonometry."""
    north, east = end[0] - start[0], (end[1] - start[1]) * forecast.lng_scale
    return to_road_km(travel, np.sqrt(north * north + east * east) * KM_PER_DEGREE)


@jitable
def get_lookahead_minutes(forecast: Record) -> float:
    """Return LOOKAHEAD_HAULS in minutes, and at least the four slots that the value table needs."""
    return max(LOOKAHEAD_HAULS * forecast.haul_minutes, 4 * SLOT_MINUTES)


@jitable
def get_next_slot(forecast: Record, minute: int) -> int:
    """Return the first slot that starts at or after `minute`, or SLOT_COUNT if there is none."""
    return min((minute - forecast.start_minute + SLOT_MINUTES - 1) // SLOT_MINUTES, SLOT_COUNT)


@jitable
def round_up_to_slot(forecast: Record, minute: int) -> int:
    """Return the minute at which the slot `get_next_slot` starts."""
    return forecast.start_minute + get_next_slot(forecast, minute) * SLOT_MINUTES


@inlined
def advance_flags(forecast: Record, start: int, end: int, rest_start: int, flags: int) -> tuple[float, int]:
    """Return the fines for daily rests missed between the minutes `start` and `end`, and the flags at `end`.

    The driver rests from `rest_start` to `end`. For an interval of work, pass `end` as `rest_start`.
    """
    fine_yuan = 0.0
    if not forecast.flag_mask:
        return fine_yuan, 0
    day_count = min((end - forecast.start_minute) // DAY_MINUTES + 1, FORECAST_DAYS)
    for day in range((start - forecast.start_minute) // DAY_MINUTES, day_count):
        day_end = forecast.start_minute + (day + 1) * DAY_MINUTES
        if min(end, day_end) - max(rest_start, day_end - DAY_MINUTES) >= forecast.rest_minutes[day]:
            flags |= HAS_RESTED
        if end >= day_end:
            fine_yuan += 0.0 if flags & HAS_RESTED else forecast.rest_fines[day]
            flags = 0
    return fine_yuan, flags & forecast.flag_mask


@jitable
def get_missed_rest_fine(forecast: Record, end: int, flags: int) -> float:
    """Return the fine for the daily rest if work until the minute `end` leaves no time for it that day."""
    day = (end - forecast.start_minute) // DAY_MINUTES
    if flags & HAS_RESTED or day >= FORECAST_DAYS or end >= forecast.horizon:
        return 0.0
    return forecast.rest_fines[day] if DAY_MINUTES - end % DAY_MINUTES < forecast.rest_minutes[day] else 0.0


@inlined
def interpolate_value(forecast: Record, minute: int, flags: int) -> float:
    """Return a state's value from the table. Past a forecast that ends before the run, it is negative."""
    if minute >= forecast.end_minute:
        is_run_over = forecast.end_minute == forecast.horizon
        return 0.0 if is_run_over else (forecast.end_minute - minute) * forecast.yuan_per_minute
    slot, slot_start = get_next_slot(forecast, minute), round_up_to_slot(forecast, minute)
    if slot_start == minute:
        return forecast.values[slot, flags]
    fine_yuan, slot_flags = advance_flags(forecast, minute, slot_start, slot_start, flags)
    value_yuan = forecast.values[slot, slot_flags] - fine_yuan
    # The table jumps at deadlines, so the slope is limited to what a minute can plausibly earn.
    slope = (forecast.values[slot - 1, flags] - value_yuan) / SLOT_MINUTES
    max_slope = 1.5 * max(forecast.yuan_per_minute, forecast.hourly_rates[minute % DAY_MINUTES // 60])
    return value_yuan + (slot_start - minute) * min(max(slope, 0.0), max_slope)


@jitable
def find_next_appointment(forecast: Record, minute: int) -> int:
    """Return the index of the first appointment that is not overdue, or `appointment_count`."""
    index = 0
    while index < forecast.appointment_count and forecast.appointments[index].deadline < minute:
        index += 1
    return index


@jitable
def sum_appointment_fines(forecast: Record, start: int, end: int) -> float:
    """Return the fines for missing every appointment whose deadline is in [`start`, `end`)."""
    fine_yuan = 0.0
    for index in range(forecast.appointment_count):
        if start <= forecast.appointments[index].deadline < end:
            fine_yuan += forecast.appointments[index].fine_yuan
    return fine_yuan


@jitable
def check_open_windows(forecast: Record, wait_start: int, minute: int) -> tuple[float, int]:
    """Find the windows that are open at `minute` and that a wait since `wait_start` has not violated.

    Returns:
        The fines for starting work at `minute` that the value table omits, and the first minute at which
        these windows and those that adjoin them are closed.
    """
    fine_yuan, free_minute = 0.0, minute
    for index in range(forecast.window_count):
        window = forecast.windows[index]
        if window.opens > free_minute:
            break
        if wait_start <= window.opens and free_minute < window.closes:
            fine_yuan += window.fine_yuan * (round_up_to_slot(forecast, window.opens) < minute)
            free_minute = window.closes
    return fine_yuan, free_minute


@jitable
def sum_window_fines(forecast: Record, start: int, end: int) -> float:
    """Return the fines of the windows that open during work from `start` to `end`, rounded up to slots."""
    fines = forecast.cumulative_fines
    return fines[get_next_slot(forecast, end)] - fines[get_next_slot(forecast, start)]


@jitable
def estimate_attendance_value(
    forecast: Record, travel: TravelModel, index: int, minute: int, km: float, rest_start: int, flags: int
) -> float:
    """Return the value of driving `km` to appointment `index` at `minute` and staying until it ends.

    It is -inf if the driver would be late. The driver has been resting since `rest_start`.
    """
    appointment, arrival, drive_fine = forecast.appointments[index], minute, 0.0
    if km > ARRIVAL_RADIUS_KM:
        # The 2% margin covers the error of `estimate_road_km`.
        arrival = rest_start = minute + int(estimate_duration_minutes(travel, km * 1.02)) + 1
        drive_fine, flags = advance_flags(forecast, minute, arrival, arrival, flags)
        drive_fine += sum_window_fines(forecast, minute, arrival)
    if arrival > appointment.deadline:
        return -np.inf
    stay_end = max(appointment.end_minute, appointment.deadline + 1)
    _, free_minute = check_open_windows(forecast, arrival, stay_end)
    stay_fine, flags = advance_flags(forecast, arrival, free_minute, rest_start, flags)
    value_yuan = interpolate_value(forecast, free_minute, flags) + appointment.place_yuan
    return value_yuan - drive_fine - stay_fine - km * forecast.cost_per_km


@jitable
def estimate_state_value(
    forecast: Record, travel: TravelModel, minute: int, position: LatLng, place_yuan: float, flags: int
) -> float:
    """Return the value of being free at `minute` at a `position` whose place value is `place_yuan`.

    If an appointment is near, this is the better of leaving for it now and an alternative: working first if
    there is time for that, and otherwise missing it.
    """
    if forecast.end_minute == forecast.horizon:
        # A place is worth nothing once hardly any haul fits into the run, and less in the hauls before then.
        place_yuan *= min(max((forecast.end_minute - minute) / forecast.haul_minutes - 0.6, 0.0), 1.0)
    index = find_next_appointment(forecast, minute)
    if index == forecast.appointment_count:
        return interpolate_value(forecast, minute, flags) + place_yuan
    appointment = forecast.appointments[index]
    km = estimate_road_km(forecast, travel, position, (appointment.lat, appointment.lng))
    typical_km = RETURN_HAULS * forecast.haul_km
    return_minutes = int(estimate_duration_minutes(travel, max(km, typical_km)))
    slack_minutes = appointment.deadline - minute - return_minutes
    if slack_minutes > get_lookahead_minutes(forecast):
        return interpolate_value(forecast, minute, flags) + place_yuan
    attend_yuan = estimate_attendance_value(forecast, travel, index, minute, km, minute, flags)
    if slack_minutes > 2 * SLOT_MINUTES:
        extra_km = max(km - typical_km, 0.0)
        end = minute + int(estimate_duration_minutes(travel, extra_km))
        fine_yuan, end_flags = advance_flags(forecast, minute, end, end, flags)
        # The distance from the appointment and the distance from the cargo are not both charged in full.
        position_yuan = min(place_yuan, -extra_km * forecast.cost_per_km)
        return max(attend_yuan, interpolate_value(forecast, end, end_flags) - fine_yuan + position_yuan)
    end = round_up_to_slot(forecast, appointment.deadline + 1)
    fine_yuan, end_flags = advance_flags(forecast, minute, end, minute, flags)
    fine_yuan += sum_appointment_fines(forecast, minute, end)
    work_yuan = 0.7 * forecast.yuan_per_minute * (end - minute)  # the time to the deadline is partly usable
    return max(attend_yuan, interpolate_value(forecast, end, end_flags) + work_yuan + place_yuan - fine_yuan)


@jitable
def get_wait_end(forecast: Record, reason: int, minute: int, rest_start: int, flags: int) -> int:
    """Return the end of a wait for `reason`, extended past any open window, or `minute` if none is needed."""
    day = (minute - forecast.start_minute) // DAY_MINUTES
    day_end, end = forecast.start_minute + (day + 1) * DAY_MINUTES, minute
    if reason == REST_TODAY and forecast.flag_mask & ~flags & HAS_RESTED and forecast.rest_minutes[day]:
        rest_end = max(rest_start, day_end - DAY_MINUTES) + forecast.rest_minutes[day]
        end = rest_end if rest_end <= day_end else minute
    elif reason == REST_TOMORROW and forecast.flag_mask and day + 1 < FORECAST_DAYS:
        end = day_end + forecast.rest_minutes[day + 1]
    elif reason == WINDOW_END:
        for index in range(forecast.window_count):
            window = forecast.windows[index]
            if window.closes > minute:
                end = window.closes if window.opens < minute + get_lookahead_minutes(forecast) else minute
                break
    elif reason == RESUME_MINUTE:
        end = forecast.resume_minute
    return check_open_windows(forecast, rest_start, end)[1] if end > minute else minute
