"""The `distance` rule: drive at most a number of kilometres in each period."""

from typing import Literal

from pydantic import Field

from fleet.core.jit import Record
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, Period, describe_period, get_action_day
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Rule

DEADHEAD_KM, ORDER_KM = 25, 125
"""The planner's estimates of a typical order's distance, without and with its haul."""


class Distance(Rule):
    """Counts the kilometres over `at_most_km`. Deadhead is repositioning and drives to accepted pickups."""

    kind: Literal["distance"] = "distance"
    at_most_km: float = Field(ge=0)
    per: Period = "month"
    loaded_too: bool = False
    """Count hauls as well as deadhead."""
    once: bool = False
    """Fine a period that exceeds the limit once, not for each kilometre."""

    PARAMETERS = ("at_most_km", "loaded_too", "once")
    STATE_FIELDS = ("period", "period_total", "progress")

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        day = days[get_action_day(step, days)]
        if not day.applies or not (step.outcome == Outcome.HAULED or step.outcome == Outcome.REPOSITIONED):
            return 0.0
        if day.period != state.period:
            state.period, state.period_total = day.period, 0
        previous_km, limit_km = state.period_total, rule.at_most_km
        state.period_total += step.deadhead_km + rule.loaded_too * step.haul_km
        state.progress += min(state.period_total, limit_km) - min(previous_km, limit_km)
        if rule.once:
            return 1.0 * (previous_km <= limit_km < state.period_total)
        return max(state.period_total, limit_km) - max(previous_km, limit_km)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if self.per != "day":
            remaining_km = self.at_most_km - status.get_period_total(constraints.minute)
            constraints.limit_progress(status, remaining_km, ORDER_KM if self.loaded_too else DEADHEAD_KM)

    def describe_rule(self) -> str:
        empty = "" if self.loaded_too else "empty "
        return f"drive at most {self.at_most_km:g} km {empty}{describe_period(self.per)}"
