"""Driving-hour law: when a driver may drive, and so when a drive or a take ends.

A truck drives in every minute in which the law allows it, and all other time counts as rest. The state is
a tuple, so that kernels can try a take on a copy without allocating.
"""

import tomllib
from datetime import date
from pathlib import Path
from typing import NamedTuple

from fleet.core.jit import jitable
from fleet.domain.clock import DAY_MINUTES, NEVER


class Regulation(NamedTuple):
    """The limits of one law. Each rest also counts as every shorter one."""

    is_active: bool = False
    continuous_driving_minutes: int = NEVER
    break_minutes: int = NEVER
    daily_driving_minutes: int = NEVER
    daily_window_minutes: int = NEVER
    """The time after the end of a daily rest within which all driving must happen."""
    daily_rest_minutes: int = NEVER
    weekly_window_minutes: int = NEVER
    weekly_rest_minutes: int = NEVER
    period_minutes: int = NEVER
    """The length of a calendar period: a day, or a week from Monday."""
    period_offset_minutes: int = 0
    """The time from the start of a period to the run's minute 0."""
    period_driving_minutes: int = NEVER
    cycle_period_count: int = 1
    """The number of consecutive periods, at most 8, to which `cycle_driving_minutes` applies."""
    cycle_driving_minutes: int = NEVER
    weekly_rest_restarts_cycle: bool = False


class DutyState(NamedTuple):
    """A driver's hours as of the end of its last drive. The default is a fully rested driver."""

    last_drive_end: int = -NEVER
    driven_since_break: int = 0
    driven_since_daily_rest: int = 0
    daily_window_start: int = 0
    weekly_window_start: int = 0
    period_index: int = 0
    driven_by_period: tuple[int, ...] = (0, 0, 0, 0, 0, 0, 0, 0)
    """Minutes of driving in the period `period_index`, and then in each earlier one."""


RESTED = DutyState()


def load_regulation(name: str, start: date) -> Regulation:
    """Return the law `name` of regulations.toml, for a run that begins on `start`."""
    limits = tomllib.loads(Path(__file__).with_name("regulations.toml").read_text(encoding="utf-8"))[name]
    return Regulation(bool(limits), period_offset_minutes=start.weekday() * DAY_MINUTES, **limits)


@jitable
def schedule_take(
    regulation: Regulation,
    duty: DutyState,
    minute: int,
    deadhead_minutes: int,
    opens: int,
    closes: int,
    haul_minutes: int,
) -> tuple[bool, int, int, DutyState]:
    """Schedule the drive to a pickup from `minute`, the wait for its load window, and the haul.

    Returns:
        Whether the truck meets the window, its arrival at the pickup, the step's end, and the duty then.
    """
    arrived, duty = schedule_drive(regulation, duty, minute, deadhead_minutes)
    if arrived > closes:
        return False, arrived, arrived, duty
    ended, duty = schedule_drive(regulation, duty, max(arrived, opens), haul_minutes)
    return True, arrived, ended, duty


@jitable
def schedule_drive(
    regulation: Regulation, duty: DutyState, minute: int, driving_minutes: int
) -> tuple[int, DutyState]:
    """Return the end of a drive from `minute`, with the stops that the law requires, and the duty then."""
    if not regulation.is_active:
        return minute + driving_minutes, duty
    while driving_minutes > 0:
        start, duty = schedule_segment(regulation, duty, minute, driving_minutes)
        minute = duty.last_drive_end
        driving_minutes -= minute - start
    return minute, duty


@jitable
def schedule_segment(
    regulation: Regulation, duty: DutyState, minute: int, max_minutes: int
) -> tuple[int, DutyState]:
    """Drive for up to `max_minutes` without a stop, from the first lawful minute at or after `minute`.

    Returns:
        The segment's start, and the duty at its end, which is that duty's `last_drive_end`.
    """
    while True:
        current = _apply_rest(regulation, duty, minute)
        period_end = (current.period_index + 1) * regulation.period_minutes - regulation.period_offset_minutes
        driven = min(max_minutes, period_end - minute, _get_allowed_minutes(regulation, current, minute))
        if driven > 0:
            break
        # The allowance can only grow when a rest becomes long enough, or when a period ends.
        next_minute = period_end
        for rest in (regulation.break_minutes, regulation.daily_rest_minutes, regulation.weekly_rest_minutes):
            if minute < duty.last_drive_end + rest < next_minute:
                next_minute = duty.last_drive_end + rest
        minute = next_minute
    return minute, DutyState(
        minute + driven,
        current.driven_since_break + driven,
        current.driven_since_daily_rest + driven,
        current.daily_window_start,
        current.weekly_window_start,
        current.period_index,
        (current.driven_by_period[0] + driven,) + current.driven_by_period[1:],  # noqa: RUF005
    )


@jitable
def _apply_rest(regulation: Regulation, duty: DutyState, minute: int) -> DutyState:
    """Return the duty of a driver that has rested until `minute`, and starts to drive then."""
    rest_minutes = minute - duty.last_drive_end
    had_daily_rest = rest_minutes >= regulation.daily_rest_minutes
    had_weekly_rest = rest_minutes >= regulation.weekly_rest_minutes
    period_index = (minute + regulation.period_offset_minutes) // regulation.period_minutes
    driven_by_period, elapsed_periods = duty.driven_by_period, period_index - duty.period_index
    if had_weekly_rest and regulation.weekly_rest_restarts_cycle:
        elapsed_periods = len(driven_by_period)
    for _ in range(min(elapsed_periods, len(driven_by_period))):
        driven_by_period = (0,) + driven_by_period[:-1]  # noqa: RUF005
    return DutyState(
        duty.last_drive_end,
        0 if rest_minutes >= regulation.break_minutes else duty.driven_since_break,
        0 if had_daily_rest else duty.driven_since_daily_rest,
        minute if had_daily_rest else duty.daily_window_start,
        minute if had_weekly_rest else duty.weekly_window_start,
        period_index,
        driven_by_period,
    )


@jitable
def _get_allowed_minutes(regulation: Regulation, duty: DutyState, minute: int) -> int:
    driven_in_cycle = 0
    for index in range(regulation.cycle_period_count):
        driven_in_cycle += duty.driven_by_period[index]
    return min(
        regulation.continuous_driving_minutes - duty.driven_since_break,
        regulation.daily_driving_minutes - duty.driven_since_daily_rest,
        duty.daily_window_start + regulation.daily_window_minutes - minute,
        duty.weekly_window_start + regulation.weekly_window_minutes - minute,
        regulation.period_driving_minutes - duty.driven_by_period[0],
        regulation.cycle_driving_minutes - driven_in_cycle,
    )
