"""The actions that a policy can return, and the time that a search needs."""

import operator
from dataclasses import dataclass

from fleet.core.jit import jitable

DEFAULT_SEARCH_SIZE = 100
MAX_SEARCH_SIZE = 600
DEFAULT_SCAN_RATE = 10
MAX_WAIT_MINUTES = 2_000_000


@dataclass(frozen=True)
class Take:
    """Claim a listing, drive to its pickup and haul it.

    Attributes:
        row: The listing's `row`, from a search.
        fallbacks: Rows to claim in order if the claim fails. Each failed claim costs one minute.
    """

    row: int
    fallbacks: tuple[int, ...] = ()


@dataclass(frozen=True)
class Wait:
    """Stay at the current position for a whole number of `minutes`.

    Raises:
        TypeError: `minutes` is not an integer.
        ValueError: `minutes` is below 1 or above MAX_WAIT_MINUTES.
    """

    minutes: int

    def __post_init__(self) -> None:
        if not 0 < operator.index(self.minutes) <= MAX_WAIT_MINUTES:
            raise ValueError(f"a wait takes 1 to {MAX_WAIT_MINUTES} minutes, not {self.minutes}")


@dataclass(frozen=True)
class Reposition:
    """Drive empty to (`lat`, `lng`), which takes at least one minute.

    Raises:
        ValueError: The coordinates are out of range.
    """

    lat: float
    lng: float

    def __post_init__(self) -> None:
        check_coordinates(self.lat, self.lng)


Action = Take | Wait | Reposition


def check_coordinates(lat: float, lng: float) -> None:
    """Raise ValueError unless `lat` and `lng` are valid degrees."""
    if not (-90 <= lat <= 90 and -180 <= lng <= 180):
        raise ValueError(f"({lat}, {lng}) is not a latitude and a longitude")


@jitable
def get_scan_minutes(listing_count: int, scan_rate: int = DEFAULT_SCAN_RATE) -> int:
    """Return the time to read a search result at `scan_rate` listings a minute, rounded up."""
    return (listing_count + scan_rate - 1) // scan_rate
