"""The `streak` rule: work on at most a number of consecutive days."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, get_day_work_minutes, get_step_days, is_day_finished
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Rule


class Streak(Rule):
    """Counts the working days that follow `at_most` consecutive working days."""

    kind: Literal["streak"] = "streak"
    at_most: int = Field(gt=0)

    PARAMETERS = ("at_most",)
    STATE_FIELDS = ("run_length", "work_today")
    """The consecutive working days before today, and 1 if today is a working day."""

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in get_step_days(step, days):
            if not state.work_today and get_day_work_minutes(step, day) > 0:
                state.work_today = 1
                is_violated = days[day].applies and state.run_length >= rule.at_most
                violations += calendar.record_day_violations(days, day, 1.0 * is_violated)
            if is_day_finished(step, day):
                state.run_length, state.work_today = (state.run_length + 1) * state.work_today, 0
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        days_to_go = max(self.at_most - int(status.state["run_length"]), int(status.state["work_today"]))
        first_day_off = constraints.minute // DAY_MINUTES + days_to_go
        constraints.require_periodic_day_off(status, first_day_off, self.at_most + 1)

    def describe_rule(self) -> str:
        return f"work at most {self.at_most} days in a row"
