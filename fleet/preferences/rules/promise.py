"""The `promise` rule: accept one particular listing."""

from typing import Literal

from pydantic import NaiveDatetime

from fleet.core.jit import Record
from fleet.domain.clock import DAY_MINUTES, NEVER, Clock
from fleet.preferences.calendar import Calendar, is_day_finished
from fleet.preferences.rules.filters import OrderFilter
from fleet.preferences.rules.planning_constraints import Appointment, PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Circle


class Promise(Rule):
    """Counts one violation unless the listing is accepted, or `listed` lies outside the run."""

    kind: Literal["promise"] = "promise"
    cargo_id: str
    pickup: Circle | None = None
    """Where the sentence says that the listing will appear."""
    listed: NaiveDatetime | None = None
    """When the sentence says that the listing will appear."""

    PARAMETERS = ("opens",)
    STATE_FIELDS = ("progress",)
    """1 once the listing has been accepted or the violation has been counted."""

    def get_parameters(self, clock: Clock) -> Parameters:
        return {"opens": clock.to_minute(self.listed) if self.listed else 0}

    @property
    def counted_orders(self) -> OrderFilter:
        return OrderFilter(cargo_id=self.cargo_id)

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        if state.progress or not 0 <= rule.opens < len(days) * DAY_MINUTES:
            return 0.0
        state.progress = is_match or is_day_finished(step, len(days) - 1)
        return state.progress * (not is_match)

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if status.state["progress"]:
            return
        listed = constraints.clock.to_minute(self.listed) if self.listed else -NEVER
        if self.pickup and listed >= constraints.minute:
            pickup = Appointment(self.pickup, listed, listed, cargo_id=self.cargo_id)
            constraints.require_appointments(status, pickup)
        else:
            constraints.reward_progress(status)

    def describe_rule(self) -> str:
        listed = f", listed at {self.listed:%Y-%m-%d %H:%M}" if self.listed else ""
        return f"take listing {self.cargo_id}{listed}"
