"""The `quota` rule: accept at least a number of matching orders in each period."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, Period
from fleet.preferences.rules.filters import OrderFilter
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Rule


@jitable
def count_shortfall(rule: Record, state: Record, step: Record, days: Calendar, credit_day: int) -> float:
    """Credit one unit on `credit_day` (-1 for none), and return the violations of the periods that end.

    `rule` and `state` have the PARAMETERS and the STATE_FIELDS of `Quota`.
    """
    violations = 0.0
    for day in calendar.get_step_days(step, days):
        due_count = calendar.prorate_quota(rule.at_least, days[day].coverage) + state.carried_over
        if day == credit_day and days[day].applies and not (rule.by_days and day < state.first_uncounted_day):
            state.period_total += 1
            state.progress += state.period_total <= due_count
            state.first_uncounted_day = day + 1
        if days[day].ends_period and calendar.is_day_finished(step, day):
            shortfall = max(0.0, due_count - state.period_total)
            count = min(shortfall, 1.0) if rule.once else shortfall
            violations += calendar.record_day_violations(days, day, count)
            state.period_total, state.carried_over = 0, shortfall * rule.carry_over
    return violations


class Quota(Rule):
    """Counts the matching orders, or the days with a matching order, that each period lacks."""

    kind: Literal["quota"] = "quota"
    orders: OrderFilter = OrderFilter()
    at_least: int = Field(gt=0)
    per: Period = "month"
    by_days: bool = False
    """Count several orders that are accepted on one day as one."""
    once: bool = False
    """Fine a period that falls short once, not for each missing order."""
    carry_over: bool = False
    """Also add a shortfall to the next period's quota."""

    PARAMETERS = ("at_least", "once", "by_days", "carry_over")
    STATE_FIELDS = ("period_total", "first_uncounted_day", "carried_over", "progress")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        return count_shortfall(rule, state, step, days, step.acted // DAY_MINUTES if is_match else -1)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        shortfall = status.get_shortfall(self.at_least, constraints.minute)
        constraints.require_progress(status, shortfall, self.once, self.by_days)

    def describe_rule(self) -> str:
        unit = f"days with {self.orders}" if self.by_days else self.orders
        carry_over = ", with any shortfall carried over" if self.carry_over else ""
        return f"at least {self.at_least} {unit} {calendar.describe_period(self.per)}{carry_over}"
