"""The `world` options: how the market is shared, and how trucks travel."""

from typing import Annotated, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from fleet.core.validation import FrozenModel
from fleet.domain.actions import DEFAULT_SCAN_RATE, MAX_SEARCH_SIZE
from fleet.domain.records import Vehicle
from fleet.geo.travel import TravelModel
from fleet.geo.travel_builder import build_travel_model

SpeedFactor = Annotated[float, Field(ge=0.05, le=5)]


class WorldSettings(FrozenModel):
    """The rules of the simulated world. See docs/concepts.md."""

    kind: Literal["shared", "private", "contest"] = "shared"
    """Set by `world=`."""
    speed_kmh: float | None = Field(None, ge=1, le=1000)
    """The speed of an empty truck. By default it is fitted to the cargo's own distances, or else is 60."""
    detour: float | None = Field(None, ge=1, le=10)
    """Road kilometres for each straight-line kilometre. By default it is fitted likewise, or else is 1."""
    roads: str | None = None
    """An OpenStreetMap .pbf file or a node-link .json graph on which trucks drive. See docs/roads.md."""
    hourly_speeds: tuple[SpeedFactor, ...] | None = Field(None, min_length=24, max_length=24)
    """With `roads`, 24 factors that multiply every speed, one for each hour from midnight."""
    refresh_minutes: int = Field(0, ge=0, le=1440)
    """The delay before searches of a shared market reflect a claim."""
    scan_rate: int = Field(DEFAULT_SCAN_RATE, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that a driver reads in a minute."""
    regulation: Literal["none", "cn", "us", "eu"] = "none"
    """The driving-hour law, whose stops are inserted into every drive."""
    late_share_per_hour: float = Field(0.02, ge=0, le=1)
    """The share of a fare that is charged for each hour by which a delivery misses its deadline."""
    currency: str = Field("CNY", pattern="^[A-Z]{3}$")
    """The ISO code of every amount. By default it is the cargo file's, or CNY."""
    notes: Literal["hidden", "disclosed"] = "hidden"
    """`disclosed` tells drivers each note's true effect and their true rules about loads' properties."""
    round_positions: bool = True
    """With world=contest, score repositions as the 0509 kit does, which logs targets with two decimals."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.is_lenient and (
            self.roads or self.regulation != "none" or self.scan_rate != DEFAULT_SCAN_RATE
        ):
            raise ValueError("world=contest accepts no roads, regulation or scan_rate; use world=private")
        if self.hourly_speeds and not self.roads:
            raise ValueError("world.hourly_speeds requires world.roads")
        return self

    @model_serializer(mode="wrap")
    def _omit_unset_currency(self, serialize: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Let the cargo file still decide the currency after the options are sent to a job."""
        options = serialize(self)
        if "currency" not in self.model_fields_set:
            options.pop("currency", None)
        return options

    @property
    def is_shared(self) -> bool:
        """Whether all drivers compete for the same listings."""
        return self.kind == "shared"

    @property
    def is_lenient(self) -> bool:
        """Whether any truck fits and the drive to a missed load window is free, as in the contest's kit."""
        return self.kind == "contest"

    def get_checked_vehicle(self, vehicle: Vehicle) -> Vehicle:
        """Return the properties of `vehicle` that listings must accept in this world."""
        return Vehicle() if self.is_lenient else vehicle

    @property
    def travel(self) -> TravelModel:
        return build_travel_model(self.speed_kmh, self.detour, self.roads, self.hourly_speeds)
