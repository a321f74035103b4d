"""The `curfew` rule: be at home by a time of day."""

from typing import Literal

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.preferences import calendar
from fleet.preferences.calendar import Calendar, TimeOfDay
from fleet.preferences.rules.planning_constraints import Appointment, PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Circle, is_in_circle


class Curfew(Rule):
    """Counts the days on which the driver is not at `home` at `by`, or works between `by` and `until`.

    The driver's position at `by` is the end of the last step that has ended by then.
    """

    kind: Literal["curfew"] = "curfew"
    home: Circle
    by: TimeOfDay
    until: TimeOfDay | None = None

    PARAMETERS = (*Circle.model_fields, "opens", "closes")
    STATE_FIELDS = ("first_uncounted_day",)

    def _get_window(self) -> tuple[int, int]:
        deadline = calendar.parse_minute_of_day(self.by)
        return calendar.parse_time_window(self.by, self.until) if self.until else (deadline, deadline)

    def get_parameters(self, clock: Clock) -> Parameters:
        opens, closes = self._get_window()
        return {**self.home.model_dump(), "opens": opens, "closes": closes}

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        violations = 0.0
        for day in calendar.get_window_days(step, days, state.first_uncounted_day):
            opens, closes = day * DAY_MINUTES + rule.opens, day * DAY_MINUTES + rule.closes
            spans_deadline = step.began <= opens < step.ended
            is_away = spans_deadline and not is_in_circle(rule, step.from_lat, step.from_lng)
            if (is_away or calendar.get_work_minutes(step, opens, closes) > 0) and days[day].applies:
                violations += calendar.record_day_violations(days, day, 1.0)
                state.first_uncounted_day = day + 1
        return violations

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        opens, closes = self._get_window()
        for day in status.list_upcoming_days(constraints.minute):
            deadline, stay_until = day * DAY_MINUTES + opens, day * DAY_MINUTES + max(closes, opens + 1)
            constraints.require_appointments(status, Appointment(self.home, deadline, stay_until))

    def describe_rule(self) -> str:
        no_work = f", then no work until {self.until}" if self.until else ""
        return f"be within {self.home} by {self.by}{no_work}"
