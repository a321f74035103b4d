"""The `rest` rule: take one uninterrupted rest on each day."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import Outcome
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, get_overlap_minutes, get_step_days, is_day_finished
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import ExcessUnit, Rule


class Rest(Rule):
    """Counts the days whose longest run of waits is shorter than `minutes`.

    A run includes the searches before its waits, and is split at midnight.
    """

    kind: Literal["rest"] = "rest"
    minutes: int = Field(gt=0, le=DAY_MINUTES)

    PARAMETERS = ("minutes",)
    STATE_FIELDS = ("run_length", "longest_run")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in get_step_days(step, days):
            if step.outcome == Outcome.WAITED:
                day_start, day_end = day * DAY_MINUTES, (day + 1) * DAY_MINUTES
                state.run_length += get_overlap_minutes(step.began, step.ended, day_start, day_end)
                state.longest_run = max(state.longest_run, state.run_length)
            else:
                state.run_length = 0
            if is_day_finished(step, day):
                missing_hours = days[day].applies * max(rule.minutes - state.longest_run, 0.0) / 60
                count = missing_hours if rule.counts_excess else 1.0 * (missing_hours > 0)
                violations += calendar.record_day_violations(days, day, count)
                state.run_length = state.longest_run = 0
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        status = status.scale_fine(self.minutes / 60) if self.fine_per else status
        constraints.require_daily_rest(status, self.minutes)

    @property
    def excess_unit(self) -> ExcessUnit | None:
        return "hour"

    def describe_rule(self) -> str:
        return f"rest {self.minutes / 60:g} hours on end each day"
