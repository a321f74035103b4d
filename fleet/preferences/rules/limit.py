"""The `limit` rule: accept no matching order, or at most a number of them in each period."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.calendar import Calendar, Period, describe_period, get_action_day
from fleet.preferences.rules.filters import OrderFilter
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import ExcessUnit, Rule

_EXCESS_UNITS: dict[str, ExcessUnit] = {"haul_km": "km", "pickup_km": "km", "haul_minutes": "hour"}


@jitable
def _measure_excess(orders: Record, step: Record) -> float:
    """Return the km or the hours by which an order exceeds the one maximum that `orders` has."""
    if orders.haul_km.over >= 0:
        return step.haul_km - orders.haul_km.over
    if orders.pickup_km.over >= 0:
        return step.deadhead_km - orders.pickup_km.over
    return (step.listing.haul_minutes - orders.haul_minutes.over) / 60


class Limit(Rule):
    """Counts the matching orders beyond `at_most` in a period, by their acceptance minute. A ban allows 0."""

    kind: Literal["limit"] = "limit"
    orders: OrderFilter = OrderFilter()
    at_most: int = Field(0, ge=0)
    per: Period = "month"
    once: bool = False
    """Fine a period that exceeds the limit once, not for each order."""

    PARAMETERS = ("at_most", "once")
    STATE_FIELDS = ("period", "period_total", "progress")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        day = days[get_action_day(step, days)]
        if not (is_match and day.applies):
            return 0.0
        if rule.counts_excess:
            return _measure_excess(rule.orders, step)
        if day.period != state.period:
            state.period, state.period_total = day.period, 0
        state.period_total += 1
        excess_count = state.period_total - rule.at_most
        state.progress += excess_count <= 0
        return 1.0 * (excess_count == 1 if rule.once else excess_count > 0)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if self.per == "day" and self.orders == OrderFilter() and self.at_most <= 1:
            constraints.forbid_orders(status, 0, DAY_MINUTES, first=self.at_most == 0)
        elif self.per != "day" and self.at_most:
            remaining_count = self.at_most - status.get_period_total(constraints.minute)
            constraints.limit_progress(status, remaining_count, per_order=0.5)  # assume that half match
        elif not self.at_most:
            constraints.discourage_steps(status, checks_end=self.last_date is not None)

    @property
    def excess_unit(self) -> ExcessUnit | None:
        ranges = ((unit, getattr(self.orders, name)) for name, unit in _EXCESS_UNITS.items())
        units = [unit for unit, bounds in ranges if bounds and bounds.over is not None]
        return units[0] if len(units) == 1 and not (self.at_most or self.once or self.orders.negate) else None

    @property
    def is_fined_per_order(self) -> bool:
        return not self.once

    def describe_rule(self) -> str:
        if not self.at_most:
            return f"no {self.orders}"
        return f"at most {self.at_most} {self.orders} {describe_period(self.per)}"
