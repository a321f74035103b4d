"""The calendar of a rule, and the day and time arithmetic that rules share."""

from collections import Counter
from collections.abc import Hashable
from datetime import date
from functools import lru_cache
from typing import Annotated, Literal, TypeAlias, get_args

import numpy as np
from pydantic import Field

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Period = Literal["day", "week", "month", "run"]
TimeOfDay = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$")]

CALENDAR_DAY = np.dtype(
    [
        *((name, "f8") for name in ("coverage", "violations", "pending_yuan", "fines_yuan")),
        *((name, "i4") for name in ("period", "week", "month")),
        ("applies", "?"),
        ("ends_period", "?"),
    ],
    align=True,
)
"""One simulated day, as one rule sees it.

- `coverage`: the fraction of the day's period that the run covers.
- `period`: the number of the day's period, from 1.
- `applies`: whether the rule applies on the day.
- `ends_period`: whether it is the period's last simulated day on which the rule applies.

The other fields serve caps per period:

- `week`, `month`: numbers that are equal for the days of one calendar week or month.
- `violations`, `pending_yuan`: the day's part of the step that was last evaluated, and its capped fine.
- `fines_yuan`: the day's fines so far, for all rules of the preference.
"""
Calendar: TypeAlias = np.ndarray
"""One CALENDAR_DAY record for each simulated day."""


def parse_minute_of_day(time: str) -> int:
    """Return the minutes from midnight to `time`, which has the form HH:MM."""
    return int(time[:2]) * 60 + int(time[3:])


def parse_time_window(start: str, end: str) -> tuple[int, int]:
    """Return both times as minutes from midnight. An `end` that is not after `start` is on the next day."""
    opens, closes = parse_minute_of_day(start), parse_minute_of_day(end)
    return opens, closes + DAY_MINUTES * (closes <= opens)


def describe_period(period: Period) -> str:
    return "in all" if period == "run" else f"a {period}"


@lru_cache(maxsize=4096)
def build_calendar(
    clock: Clock,
    per: Period,
    weekdays: tuple[Weekday, ...],
    first_date: date | None,
    last_date: date | None,
    owes_full_month: bool,
) -> Calendar:
    """Return the read-only calendar of a rule that counts by the period `per`.

    The rule applies on `weekdays`, or on every day if there are none, from `first_date` to `last_date`.
    With `owes_full_month`, a run that lies within one month counts as covering all of it.
    """

    def get_period_key(day: date) -> Hashable:
        return {"day": day, "week": day.isocalendar()[:2], "month": (day.year, day.month), "run": 0}[per]

    def is_applicable(day: date) -> bool:
        is_on_weekday = not weekdays or get_args(Weekday)[day.weekday()] in weekdays
        return is_on_weekday and (first_date or day) <= day <= (last_date or day)

    run_dates = [clock.to_date(day) for day in range(clock.days)]
    all_dates = run_dates if per == "day" else [clock.to_date(day) for day in range(-366, clock.days + 366)]
    if per == "run":
        period_start, period_end = first_date or run_dates[0], last_date or run_dates[-1]
        all_dates = [day for day in all_dates if period_start <= day <= period_end]
    total_days = Counter(map(get_period_key, filter(is_applicable, all_dates)))
    covered_days = Counter(map(get_period_key, filter(is_applicable, run_dates)))
    is_owed_in_full = owes_full_month and per == "month" and len(set(map(get_period_key, run_dates))) == 1
    days = np.zeros(clock.days, CALENDAR_DAY)
    days["week"] = (np.arange(clock.days) + clock.start.weekday()) // 7
    days["month"] = [day.month for day in run_dates]
    period_fields = days[["coverage", "period", "applies", "ends_period"]]
    elapsed_days = Counter[Hashable]()
    for index, day in enumerate(run_dates):
        key, applies = get_period_key(day), is_applicable(day)
        elapsed_days[key] += applies
        coverage = 1.0 if is_owed_in_full else covered_days[key] / max(total_days[key], 1)
        ends_period = applies and elapsed_days[key] == covered_days[key]
        period_fields[index] = coverage, len(elapsed_days), applies, ends_period
    days.flags.writeable = False
    return days


@jitable
def get_step_days(step: Record, days: Calendar) -> range:
    """Return the simulated days from the one on which `step` begins to the one on which it ends."""
    return range(step.began // DAY_MINUTES, min(step.ended // DAY_MINUTES + 1, len(days)))


@jitable
def get_window_days(step: Record, days: Calendar, first_day: float) -> range:
    """Return the days from `first_day` whose daily window `step` may overlap. A window may pass midnight."""
    previous_day = step.began // DAY_MINUTES - 1
    return range(max(previous_day, int(first_day)), min(step.ended // DAY_MINUTES + 1, len(days)))


@jitable
def get_action_day(step: Record, days: Calendar) -> int:
    """Return the day on which the step's action starts, such as the day on which an order is accepted."""
    return min(step.acted // DAY_MINUTES, len(days) - 1)


@jitable
def record_day_violations(days: Calendar, day: int, violations: float) -> float:
    """Attribute `violations` to `day`, whose caps then apply to them, and return them."""
    if violations:
        days[day].violations = violations
    return 1.0 * violations


@jitable
def is_day_finished(step: Record, day: int) -> bool:
    """Return whether `day` is over when `step` ends."""
    return step.ended >= (day + 1) * DAY_MINUTES


@jitable
def get_overlap_minutes(start: float, end: float, opens: float, closes: float) -> float:
    """Return the length of the intersection of the intervals (`start`, `end`) and (`opens`, `closes`)."""
    return max(0.0, min(end, closes) - max(start, opens))


@jitable
def get_work_minutes(step: Record, opens: float, closes: float) -> float:
    """Return the step's work in a window. Takes, even failed, and repositions are work; searching is not."""
    if step.outcome == Outcome.WAITED or step.outcome == Outcome.STOPPED:
        return 0.0
    return get_overlap_minutes(step.acted, step.ended, opens, closes)


@jitable
def get_day_work_minutes(step: Record, day: int) -> float:
    """Return the step's work that falls on `day`."""
    return get_work_minutes(step, day * DAY_MINUTES, (day + 1) * DAY_MINUTES)


@jitable
def prorate_quota(quota: float, coverage: float) -> int:
    """Return the part of `quota` that is due in a period of which the run covers the fraction `coverage`."""
    return int(quota * coverage + 0.5)
