"""The interface through which a policy sees the world. It has no cargo table, future or true rule."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from fleet.domain.actions import DEFAULT_SEARCH_SIZE
from fleet.domain.records import CargoRecord, Vehicle
from fleet.domain.regulation import DutyState
from fleet.domain.run_context import RunContext
from fleet.model.questions import ChatRequest, ReplyRecord
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.rule_sets import ParsedPreference, RuleSet


@dataclass(frozen=True)
class Truck:
    """A driver's identity and vehicle. A length, equipment or capacity of None fits any listing."""

    driver_id: str
    name: str
    vehicle_no: str
    length_metres: float | None
    cost_per_km: float
    equipment: str | None = None
    capacity_kg: float | None = None

    @classmethod
    def from_driver(cls, driver: Driver) -> Self:
        identity = driver.driver_id, driver.name, driver.vehicle_no
        return cls(*identity, driver.truck_length, driver.cost_per_km, driver.equipment, driver.capacity_kg)

    @property
    def vehicle(self) -> Vehicle:
        return Vehicle(self.length_metres, self.equipment, self.capacity_kg)


@dataclass(frozen=True)
class DriverPreference:
    """The part of a preference that a policy may see."""

    content: str
    """The sentence."""
    reading: RuleSet
    """The rules that were parsed from the sentence. There are none if it was not understood."""
    stated: PreferenceRecord
    """The record from the drivers file, without its ground-truth `rule`."""

    @classmethod
    def from_parsed(cls, preference: ParsedPreference, record: PreferenceRecord) -> Self:
        return cls(preference.content, preference.parsed, record.model_copy(update={"rule": None}))


class View(Protocol):
    """What one driver can observe and request. A policy has it as `self.view`."""

    context: RunContext
    truck: Truck
    truck_mask: np.ndarray
    """Whether the truck may carry a listing, as in `truck_mask[listings["trucks"]]`."""
    minute: int
    lat: float
    lng: float
    duty: DutyState
    """The hours driven so far, for `schedule_take` and `schedule_drive` under `context.regulation`."""
    step_start_minute: int
    """The minute at which the current step began, before its searches."""
    visible: tuple[DriverPreference, ...]
    """The preferences that are visible in this step."""
    known: tuple[DriverPreference, ...]
    """Every preference that has been visible so far, in the order in which they appeared."""

    @property
    def steps(self) -> np.ndarray:
        """The driver's log as STEP records. The last one is the result of its latest action."""

    async def search(
        self, lat: float | None = None, lng: float | None = None, k: int = DEFAULT_SEARCH_SIZE
    ) -> np.ndarray:
        """Search the market, which advances `minute` by one for each `world.scan_rate` listings returned.

        Args:
            lat: The latitude to search from. If it or `lng` is None, the truck's position is used.
            lng: The longitude to search from.
            k: The maximum number of listings, clipped to between 1 and 600.

        Returns:
            The LISTING records with the nearest pickups, nearest first. A platform may rank them
            otherwise. Under dispatch, the search waits for an offer and returns only that, or nothing.

        Raises:
            ValueError: The coordinates are out of range.
        """

    async def records(self, rows: Sequence[int]) -> list[CargoRecord]:
        """Return the full record of each of `rows` that has been listed by now. This takes no time."""

    async def find_row(self, cargo_id: str) -> int | None:
        """Return the row of `cargo_id`, or None if it has not been listed by now. This takes no time."""

    async def ask(self, request: ChatRequest) -> ReplyRecord:
        """Return the model's reply to `request`, from the journal if the run has already recorded it."""

    def note(self, table: str, row: object) -> None:
        """Add `row`, a dataclass or a structured array, to the run's `table`, with the driver and the step.

        Raises:
            ValueError: `table` is not an identifier, or is the name of one of the engine's tables.
        """

    def tally(self, name: str, amount: float = 1) -> None:
        """Add `amount` to the counter `name` in the run's summary."""

    def rng(self, purpose: str) -> np.random.Generator:
        """Return this driver's generator for `purpose`, which is seeded by the run's seed."""


def create_random_stream(seed: int, driver_id: str, purpose: str) -> np.random.Generator:
    """Return a new generator that depends only on the arguments, and not on the engine."""
    return np.random.default_rng(list(hashlib.sha256(repr((seed, driver_id, purpose)).encode()).digest()))
