"""The `days_off` rule: take a number of calendar days off in each period."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, Period
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule


class DaysOff(Rule):
    """Counts the periods that have fewer than `at_least` days off, or the days that they lack."""

    kind: Literal["days_off"] = "days_off"
    at_least: int = Field(gt=0)
    per: Period = "month"
    mode: Literal["no_work", "no_orders"] = "no_work"
    """A day off has no minute of a take or a reposition (`no_work`), or no accepted order (`no_orders`)."""
    once: bool = True
    """Fine a period that falls short once, not for each missing day."""
    in_a_row: bool = False
    """Whether the days off must be consecutive."""

    PARAMETERS = ("at_least", "once", "counts_orders", "in_a_row")
    STATE_FIELDS = ("period_total", "work_today")

    @model_validator(mode="after")
    def _validate_once(self) -> Self:
        if self.in_a_row and not self.once:
            raise ValueError("days off in a row are fined once a period")
        return self

    def get_parameters(self, clock: Clock) -> Parameters:
        return {**self.model_dump(include=set(self.PARAMETERS)), "counts_orders": self.mode == "no_orders"}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in calendar.get_step_days(step, days):
            if rule.counts_orders:
                state.work_today += is_match and step.acted // DAY_MINUTES == day
            else:
                state.work_today += calendar.get_day_work_minutes(step, day)
            if calendar.is_day_finished(step, day):
                is_day_off = days[day].applies and state.work_today == 0
                due_days = calendar.prorate_quota(rule.at_least, days[day].coverage)
                state.period_total, state.work_today = state.period_total + is_day_off, 0
                if rule.in_a_row and not is_day_off and state.period_total < due_days:
                    state.period_total = 0
                if days[day].ends_period:
                    shortfall = max(0.0, due_days - state.period_total)
                    count = min(shortfall, 1.0) if rule.once else shortfall
                    violations += calendar.record_day_violations(days, day, count)
                    state.period_total = 0
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if self.in_a_row:
            status = self._restrict_to_period_ends(status, constraints.minute // DAY_MINUTES)
        # Days without orders are planned as days without work, which satisfies both modes.
        constraints.require_days_off(status, self.at_least, self.once)

    def _restrict_to_period_ends(self, status: RuleStatus, today: int) -> RuleStatus:
        """Return a copy of `status` that applies only on each period's last days, which are consecutive."""
        days, state = status.days.copy(), status.state.copy()
        is_near_end = np.zeros(len(days), bool)
        for last_day in np.flatnonzero(days["ends_period"]).tolist():
            first_day = max(last_day + 1 - status.get_due_count(self.at_least, last_day), 0)
            is_near_end[first_day : last_day + 1] = True
        days["applies"] &= is_near_end
        if not is_near_end[today] and state["period_total"] < status.get_due_count(self.at_least, today):
            state["period_total"] = 0  # work will interrupt the current run of days off
        return status._replace(days=days, state=state)

    def describe_rule(self) -> str:
        days = f"whole day{'s' * (self.at_least > 1)}{' in a row' * self.in_a_row}"
        mode = self.mode.replace("_", " ")
        return f"at least {self.at_least} {days} with {mode} {calendar.describe_period(self.per)}"
