"""The `window` rule: do not work, or accept no orders, between two times of day."""

from typing import Literal

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, TimeOfDay
from fleet.preferences.rules.filters import OrderFilter
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import ExcessUnit, Parameters, Rule

NO_WORK, PARKED, NO_ORDERS = range(3)
MODE_CODES = {"no_work": NO_WORK, "parked": PARKED, "no_orders": NO_ORDERS}


class Window(Rule):
    """Counts the days whose window is violated. A window that passes midnight belongs to its first day."""

    kind: Literal["window"] = "window"
    start: TimeOfDay = "00:00"
    end: TimeOfDay = "24:00"
    mode: Literal["no_work", "parked", "no_orders"] = "no_work"
    """`parked` also forbids the searches before a take. `no_orders` forbids only accepting `orders`."""
    orders: OrderFilter = OrderFilter()

    PARAMETERS = ("opens", "closes", "mode")
    STATE_FIELDS = ("first_uncounted_day",)

    def get_parameters(self, clock: Clock) -> Parameters:
        opens, closes = calendar.parse_time_window(self.start, self.end)
        return {"opens": opens, "closes": closes, "mode": MODE_CODES[self.mode]}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in calendar.get_window_days(step, days, state.first_uncounted_day):
            opens, closes = day * DAY_MINUTES + rule.opens, day * DAY_MINUTES + rule.closes
            if rule.mode == NO_WORK:
                is_violated = calendar.get_work_minutes(step, opens, closes) > 0
            elif rule.mode == PARKED:
                has_overlap = max(step.began, opens) < min(step.ended, closes)
                is_violated = has_overlap and step.outcome != Outcome.WAITED
            else:
                is_violated = is_match and opens <= step.acted < closes
            if is_violated and days[day].applies and rule.counts_excess:
                work_hours = calendar.get_work_minutes(step, opens, closes) / 60
                violations += calendar.record_day_violations(days, day, work_hours)
            elif is_violated and days[day].applies:
                violations += calendar.record_day_violations(days, day, 1.0)
                state.first_uncounted_day = day + 1
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        opens, closes = calendar.parse_time_window(self.start, self.end)
        if self.mode != "no_orders":
            status = status.scale_fine((closes - opens) / 60) if self.fine_per else status
            constraints.forbid_work(status, opens, closes)
        elif self.orders == OrderFilter():
            constraints.forbid_orders(status, opens, closes)

    @property
    def excess_unit(self) -> ExcessUnit | None:
        return "hour" if self.mode == "no_work" else None

    def describe_rule(self) -> str:
        bans = {"no_work": "no work", "parked": "stay parked", "no_orders": f"accept no {self.orders}"}
        return f"{bans[self.mode]} from {self.start} to {self.end}"
