"""The `visits` rule: stop at a place on at least a number of days in each period."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, Period, describe_period
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.quota import Quota, count_shortfall
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Circle, is_in_circle


class Visits(Rule):
    """Counts the periods that have too few days on which a step ends at `place`, or the days they lack."""

    kind: Literal["visits"] = "visits"
    place: Circle
    at_least: int = Field(gt=0)
    per: Period = "month"
    once: bool = True
    """Fine a period that falls short once, not for each missing day."""

    PARAMETERS = (*Quota.PARAMETERS, *Circle.model_fields)
    STATE_FIELDS = Quota.STATE_FIELDS

    def get_parameters(self, clock: Clock) -> Parameters:
        return {**self.place.model_dump(), "at_least": self.at_least, "once": self.once, "by_days": True}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        is_visit = step.outcome != Outcome.STOPPED and is_in_circle(rule, step.to_lat, step.to_lng)
        return count_shortfall(rule, state, step, days, step.ended // DAY_MINUTES if is_visit else -1)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        shortfall = status.get_shortfall(self.at_least, constraints.minute)
        constraints.require_progress(status, shortfall, self.once, by_days=True)
        constraints.add_target_location(status, self.place)

    def describe_rule(self) -> str:
        days = f"{self.at_least} day{'s' * (self.at_least > 1)}"
        return f"stop within {self.place} on at least {days} {describe_period(self.per)}"
