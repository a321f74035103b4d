"""Errands: the latest arrival at each of a sequence of appointments, and the actions that keep them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from fleet.domain.actions import Action, Reposition, Take, Wait
from fleet.domain.kit_rounding import round_target
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import get_haversine_km
from fleet.geo.travel import TravelModel, get_leg
from fleet.policies.view import View
from fleet.preferences.rules import Circle
from fleet.preferences.rules.planning_constraints import Appointment


def round_stop(world: WorldSettings, stop: Appointment) -> Appointment:
    """Return `stop` with its centre at the nearest point to which `world` lets a truck reposition."""
    lat, lng = round_target(world, stop.place.lat, stop.place.lng)
    if (lat, lng) == (stop.place.lat, stop.place.lng):
        return stop
    shift_km = float(get_haversine_km(lat, lng, stop.place.lat, stop.place.lng))
    radius_km = max(stop.place.radius_km - shift_km, 0.01)
    return stop._replace(place=Circle(lat=lat, lng=lng, radius_km=radius_km))


def get_drive_minutes(travel: TravelModel, lat: float, lng: float, place: Circle, departure: int) -> int:
    """Return the duration of a reposition to the centre of `place`, which is at least one minute."""
    _, minutes = get_leg(travel, lat, lng, place.lat, place.lng, departure)
    return max(1, int(minutes))


class Itinerary(NamedTuple):
    """An errand's stops, with their schedule."""

    stops: Sequence[Appointment]
    latest_arrivals: Sequence[int]
    """The last minute of arrival at each stop from which the later stops can still be made."""
    end_minute: int

    @classmethod
    def from_stops(cls, stops: Sequence[Appointment], travel: TravelModel) -> Self:
        # If possible, a stay ends by its deadline: a visit "on the 12th" should not last into the 13th.
        arrivals = [
            max(stop.deadline - stop.stay_minutes - 1, min(stop.not_before, stop.deadline))
            if stop.stay_minutes
            else stop.deadline
            for stop in stops
        ]
        for index in reversed(range(len(stops) - 1)):
            place, next_place = stops[index].place, stops[index + 1].place
            drive_minutes = get_drive_minutes(travel, place.lat, place.lng, next_place, arrivals[index + 1])
            departure = arrivals[index + 1] - drive_minutes
            arrivals[index] = min(arrivals[index], departure - stops[index].stay_minutes - 2)  # with a margin
        return cls(stops, arrivals, max(stops[-1].stay_until, arrivals[-1] + stops[-1].stay_minutes))


class ErrandPhase(IntEnum):
    """The phases of one stop, in order. Each has at most one action."""

    WAIT_TO_DRIVE = 0
    DRIVE = 1
    WAIT_FOR_OPENING = 2
    STAY = 3
    WAIT_TO_LEAVE = 4
    CLAIM = 5


@dataclass
class ErrandProgress:
    """An errand in progress, as plain data: the stop and the ErrandPhase that come next."""

    itinerary: Itinerary
    stop_index: int = 0
    phase: int = ErrandPhase.WAIT_TO_DRIVE

    def pop_next_action(self, view: View, skip_windows: Callable[[int], int]) -> Action | None:
        """Advance past the next phase that needs an action and return that action, or None at the end.

        The final wait at the last stop is left to the planner, which can search during it.

        Args:
            view: The driver's view.
            skip_windows: Returns the first minute, from a given one, at which driving is not fined.
        """
        action = None
        while not action and self.stop_index < len(self.itinerary.stops):
            action = self._get_phase_action(view, skip_windows)
            self.phase = (self.phase + 1) % len(ErrandPhase)
            self.stop_index += self.phase == ErrandPhase.WAIT_TO_DRIVE
        return action

    def _get_phase_action(self, view: View, skip_windows: Callable[[int], int]) -> Action | None:
        stops, stop, minute = self.itinerary.stops, self.itinerary.stops[self.stop_index], view.minute
        match self.phase:
            case ErrandPhase.WAIT_TO_DRIVE if self.stop_index and not _is_at_place(view, stop.place):
                departure, travel = skip_windows(minute), view.context.travel
                drive_minutes = get_drive_minutes(travel, view.lat, view.lng, stop.place, departure)
                if minute < departure <= self.itinerary.latest_arrivals[self.stop_index] - drive_minutes:
                    return Wait(departure - minute)
            case ErrandPhase.DRIVE if not _is_at_place(view, stop.place):
                return Reposition(stop.place.lat, stop.place.lng)
            case ErrandPhase.WAIT_FOR_OPENING if minute < stop.not_before <= stop.deadline:
                return Wait(stop.not_before + 1 - minute)
            case ErrandPhase.STAY if stop.stay_minutes:
                return Wait(stop.stay_minutes)
            case ErrandPhase.WAIT_TO_LEAVE if stop.cargo_id or self.stop_index + 1 < len(stops):
                departure = stop.deadline if stop.cargo_id else stop.stay_until
                return Wait(departure - minute) if minute < departure else None
            case ErrandPhase.CLAIM if stop.cargo_id and stop.cargo_id in view.context.rows_by_cargo_id:
                return Take(view.context.rows_by_cargo_id[stop.cargo_id])
        return None


def _is_at_place(view: View, place: Circle) -> bool:
    """Return whether the driver is safely inside `place`, and within 1 km of its centre."""
    return get_haversine_km(view.lat, view.lng, place.lat, place.lng) <= min(place.radius_km, 1.0) * 0.99
