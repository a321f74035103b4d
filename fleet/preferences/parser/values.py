"""The structured values that tokens carry: times, dates and coordinates."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from fleet.domain.clock import DAY_MINUTES

NOON = DAY_MINUTES // 2
"""The minute of day of 12:00, which is also the length of half a day."""
DAWN = 6 * 60
"""The minute of day before which a time belongs to the previous night."""


@dataclass(frozen=True)
class ClockTime:
    """A time of day as a sentence writes it."""

    minute: int
    is_resolved: bool
    """False if the time could equally be twelve hours later, as "at nine" could."""
    is_next_day: bool = False
    is_24_hour: bool = False
    """The hour is written as 13 or more."""

    @property
    def candidate_minutes(self) -> tuple[int, ...]:
        """The minutes of day that this time may mean."""
        return (self.minute,) if self.is_resolved else (self.minute % NOON, self.minute % NOON + NOON)

    def resolve_meridiem(self, daypart: str) -> "ClockTime":
        """Return the a.m. or p.m. time that is meant in `daypart`. A resolved time is returned unchanged."""
        if self.is_resolved:
            return self
        am_minute = self.minute % NOON
        pm_starts = {"afternoon": 0, "pm": 0, "night": 5 * 60, "early": 10 * 60}
        is_pm = am_minute < DAWN if daypart in ("noon", "day") else am_minute >= pm_starts.get(daypart, NOON)
        return replace(self, minute=am_minute + NOON * is_pm, is_resolved=True)


class TimeRange(NamedTuple):
    """Two times of day as a sentence writes them, such as "from 9 to 5pm"."""

    start: ClockTime
    end: ClockTime


class DateParts(NamedTuple):
    """A date as a sentence writes it, which may omit the year and the month."""

    year: float | None
    month: float | None
    day: float


class DateRange(NamedTuple):
    """Consecutive days, including both ends."""

    first: date
    last: date


class OpenDateRange(NamedTuple):
    """Consecutive days, such as "from April 3". None means that the range has no such end."""

    first: date | None
    last: date | None


class Point(NamedTuple):
    """A position in degrees."""

    lat: float
    lng: float


class BoxEdges(NamedTuple):
    """The edges of a rectangular area in degrees, not yet validated."""

    south: float
    north: float
    west: float
    east: float

    def contains_point(self, point: Point) -> bool:
        """Return whether `point` is inside the box or on its edge."""
        return self.south <= point.lat <= self.north and self.west <= point.lng <= self.east


class EquipmentType(str):
    """A trailer type. Sentences use it as they use a category, so it is a member of a `category` token."""
