"""The `first_order` rule: accept each day's first order before a time of day."""

from typing import Literal

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.preferences.calendar import Calendar, TimeOfDay, get_action_day, parse_minute_of_day
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule


class FirstOrder(Rule):
    """Counts the days whose first order is accepted at `by` or later. A day with no order is not counted."""

    kind: Literal["first_order"] = "first_order"
    by: TimeOfDay

    PARAMETERS = ("closes",)
    STATE_FIELDS = ("first_uncounted_day",)

    def get_parameters(self, clock: Clock) -> Parameters:
        return {"closes": parse_minute_of_day(self.by)}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        day = get_action_day(step, days)
        if not is_match or day < state.first_uncounted_day:
            return 0.0
        state.first_uncounted_day = day + 1
        return 1.0 * (days[day].applies and step.acted >= day * DAY_MINUTES + rule.closes)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        constraints.forbid_orders(status, parse_minute_of_day(self.by), DAY_MINUTES, later=False)

    def describe_rule(self) -> str:
        return f"accept a day's first order before {self.by}"
