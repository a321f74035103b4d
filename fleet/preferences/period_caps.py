"""Caps on a preference's fines in each day, week or month.

A fine belongs to the day that `record_day_violations` gave it, or else to the day of its step's action.
"""

from typing import NamedTuple

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.preferences.calendar import Calendar, get_action_day, get_window_days

_MAX_PERIOD_DAYS = 31


class PeriodCaps(NamedTuple):
    """The maximum fines in yuan for each calendar period. None sets no maximum."""

    day: float | None = None
    week: float | None = None
    month: float | None = None


NO_CAPS = PeriodCaps()


@jitable
def get_fined_days(step: Record, days: Calendar) -> range:
    """Return the days to which a fine for `step` can belong."""
    window_days = get_window_days(step, days, 0)
    return range(min(window_days.start, len(days) - 1), window_days.stop)


@jitable
def apply_period_caps(
    rule: Record, step: Record, days: Calendar, violations: float, fine_yuan: float
) -> float:
    """Return the part of a step's `fine_yuan` that the caps allow, and set each day's `pending_yuan`."""
    fined_days, undated_violations, total_yuan = get_fined_days(step, days), violations, 0.0
    for day in fined_days:
        undated_violations -= days[day].violations
        days[day].pending_yuan = 0
    days[get_action_day(step, days)].violations += undated_violations
    for day in fined_days:
        day_yuan = week_yuan = month_yuan = 0.0
        for other in range(max(day - _MAX_PERIOD_DAYS, 0), min(day + _MAX_PERIOD_DAYS, len(days))):
            charged_yuan = days[other].fines_yuan + days[other].pending_yuan * (
                fined_days.start <= other < day
            )
            day_yuan += charged_yuan * (other == day)
            week_yuan += charged_yuan * (days[other].week == days[day].week)
            month_yuan += charged_yuan * (days[other].month == days[day].month)
        caps = rule.period_caps
        remaining_yuan = min(caps.day - day_yuan, caps.week - week_yuan, caps.month - month_yuan)
        days[day].pending_yuan = max(0.0, min(fine_yuan * days[day].violations / violations, remaining_yuan))
        total_yuan += days[day].pending_yuan
    return total_yuan


@jitable
def commit_pending_fines(rules: np.ndarray, calendars: np.ndarray, rule_index: int, step: Record) -> None:
    """Count the result of one rule's `apply_period_caps` against the caps of each rule of its preference."""
    for index in range(len(rules)):
        if rules[index].preference == rules[rule_index].preference:
            for day in get_fined_days(step, calendars[index]):
                calendars[index, day].fines_yuan += calendars[rule_index, day].pending_yuan
