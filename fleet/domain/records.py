"""The NumPy records of a listing and of a step in a driver's log.

Their field names are public: policies read them from search results and from `view.steps`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from fleet.domain.clock import NEVER


class Listing(NamedTuple):
    """One LISTING record as Python values, which are faster to read and to pickle than a NumPy scalar."""

    pickup_lat: float
    pickup_lng: float
    drop_lat: float
    drop_lng: float
    price_yuan: float
    haul_km: float  # great-circle distance
    haul_minutes: int
    row: int  # the index in the cargo table, by which a claim names the listing
    created: int  # the listing is live while created <= minute <= removed
    removed: int
    opens: int  # the load window; -NEVER to NEVER if there is none
    closes: int
    category: int  # this field and the next three are indexes into a Vocabulary
    origin: int
    destination: int
    trucks: int
    road_km: float = 0.0  # the loaded distance by road, or 0 if the travel model must estimate it
    deadline: int = NEVER  # a later delivery is charged
    notes: int = 0  # the note number: an index into a Vocabulary, where 0 means none


WEIGHT_TOLERANCE_KG = 0.5
"""A load at a truck's capacity still fits after both are converted from different units."""

_FIELD_DTYPES = {float: "f8", int: "i4"}
LISTING = np.dtype([(name, _FIELD_DTYPES[type_]) for name, type_ in Listing.__annotations__.items()])


class CargoRecord(TypedDict):
    """A listing as the cargo table has it, with its id, its names and its local times."""

    cargo_id: str
    created: datetime
    removed: datetime
    category: str
    origin: str
    pickup_lat: float
    pickup_lng: float
    destination: str
    drop_lat: float
    drop_lng: float
    opens: datetime | None
    closes: datetime | None
    haul_minutes: int
    price_yuan: float
    trucks: str
    equipment: NotRequired[str]
    weight_kg: NotRequired[float | None]
    deadline: NotRequired[datetime | None]
    road_km: NotRequired[float | None]
    notes: NotRequired[str]


class Outcome(IntEnum):
    """The result of a step."""

    WAITED = 0
    REPOSITIONED = 1
    HAULED = 2
    MISSED = 3  # the claim succeeded, but the truck arrived after the load window closed
    GONE = 4  # the claim failed
    STOPPED = 5  # never logged: the time after a log ends, which is neither rest nor work
    CANCELLED = 6  # the truck arrived in time, but the shipper cancelled the load


WON_OUTCOMES = (Outcome.HAULED, Outcome.MISSED, Outcome.CANCELLED)
"""The outcomes of a successful claim, which removes the listing from the market."""


class HaulEffect(NamedTuple):
    """What a listing's note does to the driver who claims it."""

    extra_minutes: int = 0  # spent at the drop, after the listing's `haul_minutes`
    properties: int = 0  # a mask, as `encode_properties` returns it
    extra_cost_yuan: float = 0.0
    is_cancelled: bool = False


_EFFECT_FIELDS = [("extra_minutes", "i4"), ("properties", "i4"), ("extra_cost_yuan", "f8")]
STEP_EFFECT_NAMES = tuple(name for name, _ in _EFFECT_FIELDS)
"""The fields that a haul's STEP record copies from its HAUL_EFFECT record."""
HAUL_EFFECT = np.dtype([*_EFFECT_FIELDS, ("is_cancelled", "?")])

STEP = np.dtype(
    [
        ("from_lat", "f8"),
        ("from_lng", "f8"),
        ("to_lat", "f8"),
        ("to_lng", "f8"),
        ("deadhead_km", "f8"),  # by road: a reposition, or the drive to a pickup
        ("haul_km", "f8"),  # by road
        ("outcome", "i4"),
        ("began", "i4"),  # the minute before the step's searches
        ("acted", "i4"),  # the minute after them
        ("arrived", "i4"),  # the end of the empty drive
        ("ended", "i4"),
        ("searches", "i4"),
        ("listing", LISTING),  # set only for takes; a failed claim has only its row
        *_EFFECT_FIELDS,  # set only for hauls
    ]
)


def concatenate_records(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate contiguous arrays of one structured dtype. `np.concatenate` copies field by field."""
    return np.frombuffer(bytearray().join(arrays), arrays[0].dtype)  # type: ignore[arg-type]


class Vehicle(NamedTuple):
    """The properties of a truck that decide what it can carry. None fits any listing."""

    length_metres: float | None = None
    equipment: str | None = None
    capacity_kg: float | None = None


@dataclass(frozen=True)
class Vocabulary:
    """The distinct names in a cargo table, which LISTING records refer to by index."""

    categories: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    trucks: tuple[tuple[float, ...], ...] = ()
    """For each distinct requirement on a truck, the accepted lengths in metres. An empty set accepts any."""
    equipment: tuple[tuple[str, ...], ...] = ()
    """The accepted trailer types of each requirement in `trucks`, if the table has that column."""
    weights_kg: tuple[float, ...] = ()
    """The weight of each requirement in `trucks`, if the table has that column. An unknown weight is 0."""
    notes: tuple[str, ...] = ("",)
    """The text of each note number."""

    def get_truck_mask(self, vehicle: Vehicle) -> np.ndarray:
        """Return whether `vehicle` meets each requirement in `trucks`."""
        if vehicle not in self._truck_masks:
            mask = _match_option(self.trucks, vehicle.length_metres)
            if self.equipment:
                mask &= _match_option(self.equipment, vehicle.equipment)
            if self.weights_kg and vehicle.capacity_kg is not None:
                mask &= np.array(self.weights_kg) <= vehicle.capacity_kg + WEIGHT_TOLERANCE_KG
            self._truck_masks[vehicle] = mask
        return self._truck_masks[vehicle].copy()

    @cached_property
    def _truck_masks(self) -> dict[Vehicle, np.ndarray]:
        return {}


def _match_option(accepted_sets: Sequence[tuple[object, ...]], option: object) -> np.ndarray:
    return np.array([not (option and accepted) or option in accepted for accepted in accepted_sets], bool)
