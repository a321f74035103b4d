"""The `gap` rule: keep the time between consecutive orders within bounds."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fleet.core.jit import Record
from fleet.domain.clock import NEVER, Clock
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, get_action_day
from fleet.preferences.rules.filters import OrderFilter
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule


class Gap(Rule):
    """Counts the orders accepted too soon or too late after the unloading of one that `orders` matches."""

    kind: Literal["gap"] = "gap"
    min_minutes: int = Field(0, ge=0)
    max_minutes: int | None = Field(None, gt=0)
    orders: OrderFilter = OrderFilter()

    PARAMETERS = ("min_minutes", "max_minutes")
    STATE_FIELDS = ("work_end_minute",)
    """The end of the previous haul if it matched `orders`, and otherwise 0."""

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if not (self.min_minutes or self.max_minutes):
            raise ValueError("a gap needs min_minutes or max_minutes")
        return self

    def get_parameters(self, clock: Clock) -> Parameters:
        return {"min_minutes": self.min_minutes, "max_minutes": self.max_minutes or NEVER}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        if step.outcome != Outcome.HAULED:
            return 0.0
        gap_minutes = step.acted - state.work_end_minute
        is_violated = state.work_end_minute > 0 and not rule.min_minutes <= gap_minutes <= rule.max_minutes
        state.work_end_minute = step.ended if is_match else 0
        return 1.0 * (is_violated and days[get_action_day(step, days)].applies)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        haul_end = int(status.state["work_end_minute"])
        constraints.propose_wait(status, haul_end + self.min_minutes if haul_end else 0)
        if self.orders == OrderFilter():
            constraints.pause_after_orders(status, self.min_minutes)

    @property
    def is_fined_per_order(self) -> bool:
        return True

    def describe_rule(self) -> str:
        bounds = (("at least", self.min_minutes), ("at most", self.max_minutes))
        limits = " and ".join(f"{label} {minutes}" for label, minutes in bounds if minutes)
        return f"after {self.orders}, leave {limits} minutes before the next"
