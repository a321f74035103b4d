"""The `area` rule: stay inside or outside an area."""

from typing import Literal

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, get_step_days
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Box, Circle, is_in_circle


@jitable
def _is_inside(rule: Record, lat: float, lng: float) -> bool:
    if rule.radius_km > 0:
        return is_in_circle(rule, lat, lng)
    return rule.south <= lat <= rule.north and rule.west <= lng <= rule.east


class Area(Rule):
    """Counts the steps, including waits, that start or end on the wrong side. The boundary is inside."""

    kind: Literal["area"] = "area"
    shape: Circle | Box
    stay: Literal["inside", "outside"]

    PARAMETERS = ("stay_inside", *Circle.model_fields, *Box.model_fields)

    def get_parameters(self, clock: Clock) -> Parameters:
        return {**self.shape.model_dump(), "stay_inside": self.stay == "inside"}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        applies = False
        for day in get_step_days(step, days):
            applies |= days[day].applies and step.ended > day * DAY_MINUTES
        if not applies or step.outcome == Outcome.STOPPED:
            return 0.0
        stay_inside = rule.stay_inside != 0
        has_wrong_start = _is_inside(rule, step.from_lat, step.from_lng) != stay_inside
        return 1.0 * (has_wrong_start or _is_inside(rule, step.to_lat, step.to_lng) != stay_inside)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        # Arriving on the wrong side is fined, and so is the step that leaves it again.
        constraints.discourage_steps(status, checks_end=True)
        if self.stay == "inside":
            constraints.add_target_location(status, self.shape.centre)

    def describe_rule(self) -> str:
        return f"stay {self.stay} {self.shape}"
