"""The `breaks` rule: take a break after a given amount of work."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.preferences.calendar import Calendar, get_action_day, get_work_minutes
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Rule


class Breaks(Rule):
    """Counts the takes and repositions that begin while a break is due. One in progress may finish."""

    kind: Literal["breaks"] = "breaks"
    after_minutes: int = Field(gt=0)
    """The work since the last break that makes the next break due."""
    minutes: int = Field(gt=0)
    """The minimum length of a break."""

    PARAMETERS = ("after_minutes", "minutes")
    STATE_FIELDS = ("work_minutes", "work_end_minute")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        step_minutes = get_work_minutes(step, step.began, step.ended)
        if not step_minutes:
            return 0.0
        if step.acted - state.work_end_minute >= rule.minutes:
            state.work_minutes = 0
        is_break_due = state.work_minutes >= rule.after_minutes
        state.work_minutes, state.work_end_minute = state.work_minutes + step_minutes, step.ended
        return 1.0 * (is_break_due and days[get_action_day(step, days)].applies)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        is_break_due = status.state["work_minutes"] >= self.after_minutes
        break_end = int(status.state["work_end_minute"]) + self.minutes
        constraints.propose_wait(status, break_end if is_break_due else 0)
        constraints.pause_after_orders(status, self.minutes)

    def describe_rule(self) -> str:
        return f"after {self.after_minutes / 60:g} hours of work, stop for {self.minutes} minutes"
