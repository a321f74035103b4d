"""Finds the minutes at which a rule was violated.

The `fines` table has only the minute at which the fined step's action began. A haul that begins on Saturday
can violate Sunday's day off, and one long step can violate a rule on several days.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, prorate_quota
from fleet.preferences.rules import Rule
from fleet.preferences.rules.area import Area
from fleet.preferences.rules.curfew import Curfew
from fleet.preferences.rules.days_off import DaysOff
from fleet.preferences.rules.errand import Errand
from fleet.preferences.rules.hours import Hours
from fleet.preferences.rules.presence import Presence
from fleet.preferences.rules.promise import Promise
from fleet.preferences.rules.quota import Quota
from fleet.preferences.rules.rest import Rest
from fleet.preferences.rules.streak import Streak
from fleet.preferences.rules.visits import Visits
from fleet.preferences.rules.window import Window

_ROUNDING_VIOLATIONS = 1e-9


class StepTimes(NamedTuple):
    """One step of a driver's log, or the time after its last step."""

    began: int
    acted: int
    ended: int
    outcome: int

    @property
    def is_work(self) -> bool:
        return self.outcome not in (Outcome.WAITED, Outcome.STOPPED)


class _Interval(NamedTuple):
    """A period in which a rule can be violated."""

    opens: int
    closes: int
    max_violations: float = 1


class DatedViolations(NamedTuple):
    """The part of a step's violations that belongs to one day."""

    minute: int
    violations: float
    day: int
    """The day whose caps apply. A window that passes midnight belongs to its first day."""


class ViolationLocator:
    """Locates one rule's violations within the `steps` of one driver."""

    def __init__(self, rule: Rule, clock: Clock, days: Calendar, steps: list[StepTimes]) -> None:
        self._rule, self._intervals = rule, sorted(_list_intervals(rule, clock, days, steps))

    def locate_violations(self, step: StepTimes, violations: float) -> list[DatedViolations]:
        """Split the `violations` that the scorer found in `step` by day, in time order."""
        rule = self._rule
        is_work_only = isinstance(rule, Streak | Area | Hours) or (
            isinstance(rule, Window) and rule.mode != "parked"
        )
        start = step.acted if is_work_only else step.began
        first_index = bisect_right(self._intervals, start, key=lambda interval: interval.closes)
        stop_index = bisect_left(self._intervals, step.ended, key=lambda interval: interval.opens)
        if not (intervals := self._intervals[first_index:stop_index]):
            return [DatedViolations(step.acted, violations, step.acted // DAY_MINUTES)]
        # Earlier steps decide whether the first interval is violated. The others are within this step, so
        # it either violates all of them, or keeps all of them.
        has_days_off = isinstance(rule, DaysOff) and (not step.is_work or rule.mode == "no_orders")
        has_rest = isinstance(rule, Rest) and step.outcome == Outcome.WAITED
        if has_days_off or has_rest or isinstance(rule, Area | Errand):
            intervals = intervals[:1]
        parts: list[DatedViolations] = []
        for interval in reversed(intervals):
            minute, max_violations = max(start, interval.opens), interval.max_violations
            if isinstance(rule, Presence) or (rule.fine_per and not isinstance(rule, Rest)):
                max_violations = (min(step.ended, interval.closes) - minute) / (60 if rule.fine_per else 1)
            count = violations if interval is intervals[0] else min(violations, max_violations)
            if count > _ROUNDING_VIOLATIONS:
                parts.insert(0, DatedViolations(minute, count, interval.opens // DAY_MINUTES))
            violations -= count
        return parts


def _list_intervals(rule: Rule, clock: Clock, days: Calendar, steps: list[StepTimes]) -> list[_Interval]:
    """Return the rule's intervals, or none if `rule` is violated when an action begins."""
    midnights = (np.flatnonzero(days["applies"]) * DAY_MINUTES).tolist()
    match rule:
        case Window(mode="no_work" | "parked") | Curfew():
            parameters = rule.get_parameters(clock)
            opens, closes = np.array([parameters["opens"], parameters["closes"]], int).tolist()
            return [_Interval(midnight + opens, midnight + max(closes, opens + 1)) for midnight in midnights]
        case Streak() | Area():
            return [_Interval(midnight, midnight + DAY_MINUTES) for midnight in midnights]
        case Rest():
            max_violations = rule.minutes / 60 if rule.fine_per else 1
            return [_build_deadline(midnight + DAY_MINUTES, max_violations) for midnight in midnights]
        case DaysOff() | Quota() | Visits():
            return [
                _build_deadline((day + 1) * DAY_MINUTES, min(due_count, 1) if rule.once else due_count)
                for day in np.flatnonzero(days["ends_period"]).tolist()
                for due_count in [prorate_quota(rule.at_least, days["coverage"][day])]
            ]
        case Hours():
            return _list_overtime_intervals(rule, days, steps)
        case Presence():
            start, end = clock.to_minute(rule.start), clock.to_minute(rule.end)
            days_within = ((max(start, midnight), min(end, midnight + DAY_MINUTES)) for midnight in midnights)
            return [_Interval(opens, closes) for opens, closes in days_within if opens < closes]
        case Errand():
            cutoffs = np.array(rule.get_parameters(clock)["cutoff"], int).tolist()
            return [_build_deadline(cutoff + 1) for cutoff in cutoffs]
        case Promise():
            return [_build_deadline(clock.horizon)]
    return []


def _build_deadline(end_minute: int, max_violations: float = 1) -> _Interval:
    """Return the last minute before `end_minute`."""
    return _Interval(end_minute - 1, end_minute, max_violations)


def _list_overtime_intervals(rule: Hours, days: Calendar, steps: list[StepTimes]) -> list[_Interval]:
    """Return each period's first minute of overtime, or with `fine_per`, the rest of each day from it."""
    is_work = np.zeros(len(days) * DAY_MINUTES, bool)
    for step in steps:
        is_work[step.acted : step.ended] = step.is_work
    work_minutes = np.flatnonzero(is_work & days["applies"].repeat(DAY_MINUTES))
    periods = days["period"][work_minutes // DAY_MINUTES]
    earlier_minutes = np.arange(len(periods)) - np.searchsorted(periods, periods)
    if not rule.fine_per:
        return [
            _build_deadline(minute + 1) for minute in work_minutes[earlier_minutes == rule.minutes].tolist()
        ]
    overtime = work_minutes[earlier_minutes >= rule.minutes]
    starts = overtime[np.unique(overtime // DAY_MINUTES, return_index=True)[1]].tolist()
    return [_Interval(start, (start // DAY_MINUTES + 1) * DAY_MINUTES) for start in starts]
