"""Simulated time, in whole minutes from midnight on a run's first day."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

DAY_MINUTES = 1440
NEVER = 2**30
"""A minute that is later than any run, and that still fits a 32-bit integer."""


@dataclass(frozen=True)
class Clock:
    """The calendar of a run that lasts `days` days from the date `start`."""

    start: date
    days: int

    @property
    def horizon(self) -> int:
        """The minute at which the run ends."""
        return self.days * DAY_MINUTES

    def to_minute(self, local_time: datetime) -> int:
        """Return the minute of a naive `local_time`, with its seconds rounded down."""
        return (local_time - datetime.combine(self.start, time())) // timedelta(minutes=1)

    def to_datetime(self, minute: int) -> datetime:
        return datetime.combine(self.start, time()) + timedelta(minutes=int(minute))

    def to_date(self, day_index: int) -> date:
        return self.start + timedelta(days=day_index)
