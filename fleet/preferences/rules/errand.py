"""The `errand` rule: make a sequence of stops at given dates and times."""

from typing import ClassVar, Literal

from pydantic import Field, NaiveDatetime

from fleet.core.jit import Record
from fleet.core.validation import FrozenModel
from fleet.domain.clock import DAY_MINUTES, NEVER, Clock
from fleet.domain.records import Outcome
from fleet.geo.coordinates import get_haversine_km
from fleet.preferences.calendar import Calendar
from fleet.preferences.rules.planning_constraints import Appointment, PlanningConstraints, RuleStatus
from fleet.preferences.rules.rule import Parameters, Rule
from fleet.preferences.rules.shapes import Circle

MAX_STOPS = 6
_STOP_PARAMETERS = ("lats", "lngs", "radii_km", "not_before", "deadline", "cutoff", "stay_minutes", "until")
"""Each has one number for each stop. `cutoff` is the last minute at which an arrival still counts."""


class Stop(FrozenModel):
    """One stop of an errand."""

    place: Circle
    not_before: NaiveDatetime
    """Time at the place before this does not count."""
    by: NaiveDatetime
    """The latest arrival."""
    stay_minutes: int = Field(0, ge=0)
    until: NaiveDatetime | None = None
    """The earliest departure."""
    late_ok: bool = False
    """Accept an arrival after `by`, up to the end of the errand. A `presence` rule can fine the delay."""

    def to_appointment(self, clock: Clock) -> Appointment:
        until = min(clock.to_minute(self.until), clock.horizon) if self.until else -NEVER
        deadline, not_before = clock.to_minute(self.by), clock.to_minute(self.not_before)
        return Appointment(self.place, deadline, until, not_before, self.stay_minutes, None, self.late_ok)

    def __str__(self) -> str:
        stay = f", stay {self.stay_minutes} minutes" if self.stay_minutes else ""
        until = f", stay until {self.until:%m-%d %H:%M}" if self.until else ""
        times = f"between {self.not_before:%Y-%m-%d %H:%M} and {self.by:%m-%d %H:%M}"
        return f"be within {self.place} {times}{stay}{until}"


class Errand(Rule):
    """Counts one violation unless every stop is made in order and on time. A stay is consecutive waits."""

    kind: Literal["errand"] = "errand"
    stops: tuple[Stop, ...] = Field(min_length=1, max_length=MAX_STOPS)

    PARAMETERS = ("stop_count",)
    LIST_PARAMETERS: ClassVar = dict.fromkeys(_STOP_PARAMETERS, MAX_STOPS)
    STATE_FIELDS = ("stop_index", "is_present", "arrival_minute")

    def _list_appointments(self, clock: Clock) -> list[Appointment]:
        """Return the stops in minutes of the run. An errand that is dated outside the run has none."""
        is_in_run = 0 <= clock.to_minute(self.stops[-1].by) <= clock.horizon
        return [stop.to_appointment(clock) for stop in self.stops if is_in_run]

    def get_parameters(self, clock: Clock) -> Parameters:
        stops = self._list_appointments(clock)
        end = clock.to_minute(self.stops[-1].until or self.stops[-1].by)
        return {
            "stop_count": len(stops),
            "lats": [stop.place.lat for stop in stops],
            "lngs": [stop.place.lng for stop in stops],
            "radii_km": [stop.place.radius_km for stop in stops],
            "not_before": [stop.not_before for stop in stops],
            "deadline": [stop.deadline for stop in stops],
            "cutoff": [max(end, stop.deadline) if stop.allows_late else stop.deadline for stop in stops],
            "stay_minutes": [stop.stay_minutes for stop in stops],
            "until": [stop.stay_until for stop in stops],
        }

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        """Advance `stop_index` past each stop that the step completes, or past all stops on a violation.

        A wait is at its position throughout. Any other step is at a position only at its end.
        """
        is_wait = step.outcome == Outcome.WAITED
        earliest_arrival = step.began if is_wait else step.ended
        has_left_early = state.is_present and not is_wait and rule.until[int(state.stop_index)] > 0
        state.is_present *= is_wait
        while state.stop_index < rule.stop_count:
            index = int(state.stop_index)
            arrival = max(earliest_arrival, rule.not_before[index])
            can_arrive = arrival <= min(step.ended, rule.cutoff[index])
            if not state.is_present and can_arrive and step.outcome != Outcome.STOPPED:
                distance_km = get_haversine_km(step.to_lat, step.to_lng, rule.lats[index], rule.lngs[index])
                state.is_present, state.arrival_minute = distance_km <= rule.radii_km[index], arrival
            is_abandoned = has_left_early and step.ended > rule.deadline[index]
            departure = max(state.arrival_minute + rule.stay_minutes[index], rule.until[index])
            if state.is_present and step.ended >= departure and not is_abandoned:
                state.stop_index, state.is_present, earliest_arrival = index + 1, 0, departure
                continue
            is_missed = not state.is_present and step.ended > rule.cutoff[index]
            if is_abandoned or is_missed or step.ended > (len(days) + 1) * DAY_MINUTES:
                state.stop_index = rule.stop_count
                return 1.0
            break
        return 0.0

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        if remaining_stops := self._list_appointments(constraints.clock)[int(status.state["stop_index"]) :]:
            constraints.require_appointments(status, *remaining_stops)

    def describe_rule(self) -> str:
        return "; then ".join(map(str, self.stops))
