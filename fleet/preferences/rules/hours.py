"""The `hours` rule: work at most a number of minutes in each period."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, Period, describe_period, get_day_work_minutes, get_step_days
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import ExcessUnit, Rule


class Hours(Rule):
    """Counts the periods in which takes and repositions last longer than `minutes` in total."""

    kind: Literal["hours"] = "hours"
    minutes: int = Field(gt=0)
    per: Period = "day"

    PARAMETERS = ("minutes",)
    STATE_FIELDS = ("period", "period_total")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in get_step_days(step, days):
            if days[day].period != state.period:
                state.period, state.period_total = days[day].period, 0
            previous_minutes = state.period_total
            state.period_total += days[day].applies * get_day_work_minutes(step, day)
            count = 1.0 * (previous_minutes <= rule.minutes < state.period_total)
            if rule.counts_excess:
                count = (max(state.period_total, rule.minutes) - max(previous_minutes, rule.minutes)) / 60
            violations += calendar.record_day_violations(days, day, count)
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if self.per == "day" and self.minutes < DAY_MINUTES:
            rest_minutes = DAY_MINUTES - self.minutes
            status = status.scale_fine(rest_minutes / 60) if self.fine_per else status
            constraints.require_daily_rest(status, rest_minutes)

    @property
    def excess_unit(self) -> ExcessUnit | None:
        return "hour"

    def describe_rule(self) -> str:
        return f"work at most {self.minutes / 60:g} hours {describe_period(self.per)}"
