"""Prices what driving-hour law does after a step ends, which the step's own duration omits."""

from typing import NamedTuple

from fleet.core.jit import Record, jitable
from fleet.domain.clock import NEVER
from fleet.domain.regulation import DutyState, Regulation, schedule_drive
from fleet.geo.travel import TravelModel, estimate_duration_minutes
from fleet.policies.planner.forecast import LatLng, estimate_road_km, find_next_appointment


class DrivingLaw(NamedTuple):
    """The run's law, and the driver's hours before the step."""

    regulation: Regulation
    duty: DutyState


@jitable
def _estimate_owed_minutes(regulation: Regulation, duty: DutyState) -> float:
    """Return the part of the next daily and weekly rests that the driving in `duty` has made necessary."""
    owed_minutes = 0.0
    if regulation.daily_rest_minutes < NEVER and regulation.daily_driving_minutes < NEVER:
        daily_share = duty.driven_since_daily_rest / regulation.daily_driving_minutes
        owed_minutes += daily_share * regulation.daily_rest_minutes
    if regulation.weekly_rest_restarts_cycle:
        for index in range(regulation.cycle_period_count):
            cycle_share = duty.driven_by_period[index] / regulation.cycle_driving_minutes
            owed_minutes += cycle_share * regulation.weekly_rest_minutes
    return owed_minutes


@jitable
def price_owed_rest(forecast: Record, law: DrivingLaw, end_duty: DutyState) -> float:
    """Return the value of the rest that a step adds to what is owed. It is negative if the step rests."""
    if not law.regulation.is_active:
        return 0.0
    owed_minutes = _estimate_owed_minutes(law.regulation, end_duty)
    return forecast.yuan_per_minute * (owed_minutes - _estimate_owed_minutes(law.regulation, law.duty))


@jitable
def price_late_arrival(
    forecast: Record, travel: TravelModel, law: DrivingLaw, end_duty: DutyState, minute: int, position: LatLng
) -> float:
    """Return the next appointment's fine if only the law's stops make a driver from `position` late."""
    if not law.regulation.is_active:
        return 0.0
    index = find_next_appointment(forecast, minute)
    if index == forecast.appointment_count:
        return 0.0
    appointment = forecast.appointments[index]
    km = estimate_road_km(forecast, travel, position, (appointment.lat, appointment.lng))
    drive_minutes = int(estimate_duration_minutes(travel, km)) + 1
    arrival, _ = schedule_drive(law.regulation, end_duty, minute, drive_minutes)
    return appointment.fine_yuan * (minute + drive_minutes <= appointment.deadline < arrival)
