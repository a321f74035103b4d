"""The `presence` rule: wait at a place throughout an interval, with a fine for each minute of absence."""

from typing import Literal

from pydantic import NaiveDatetime

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences.calendar import Calendar, get_overlap_minutes, get_step_days, record_day_violations
from fleet.preferences.rules.planning_constraints import Appointment, PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Circle, is_in_circle


class Presence(Rule):
    """Counts the minutes from `start` to `end` that the driver does not spend waiting at `place`."""

    kind: Literal["presence"] = "presence"
    place: Circle
    start: NaiveDatetime
    end: NaiveDatetime

    PARAMETERS = (*Circle.model_fields, "opens", "closes")

    def _get_window(self, clock: Clock) -> tuple[int, int]:
        return clock.to_minute(self.start), min(clock.to_minute(self.end), clock.horizon)

    def get_parameters(self, clock: Clock) -> Parameters:
        opens, closes = self._get_window(clock)
        return {**self.place.model_dump(), "opens": opens, "closes": closes}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        minutes = get_overlap_minutes(step.began, step.ended, rule.opens, rule.closes)
        if minutes and step.outcome == Outcome.WAITED and is_in_circle(rule, step.to_lat, step.to_lng):
            return 0.0
        start, end = max(step.began, rule.opens), min(step.ended, rule.closes)
        for day in get_step_days(step, days):
            day_minutes = get_overlap_minutes(start, end, day * DAY_MINUTES, (day + 1) * DAY_MINUTES)
            record_day_violations(days, day, day_minutes)
        return minutes

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        opens, closes = self._get_window(constraints.clock)
        if (remaining_minutes := closes - max(opens, constraints.minute)) > 0:
            stay = Appointment(self.place, opens, closes, allows_late=True)
            constraints.require_appointments(status, stay, violations=remaining_minutes)

    def describe_rule(self) -> str:
        return f"wait within {self.place} from {self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M}"
