"""The parameters from which a market is generated. A region is built in, or fitted to a cargo file.

These models are stored schemas. Their field names are the keys of region files and of the `cargo.hot_spots`
option, so renaming one needs a new `version` and a migration.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fleet.core.validation import FrozenModel

BUILT_IN_REGION_DIRECTORY = Path(__file__).parent / "regions"
MAX_FITTED_PLACES = 1500

Probability = Annotated[float, Field(ge=0, le=1)]
HourWeights = Annotated[dict[NonNegativeInt, PositiveFloat], Field(min_length=1)]
"""A discrete distribution: the relative weight of each number of hours."""
Quantiles = Annotated[dict[Probability, float], Field(min_length=2)]
"""A continuous distribution: the value below which each share of listings falls."""
DistanceCurve = Annotated[dict[NonNegativeFloat, NonNegativeFloat], Field(min_length=1)]
"""The mean value at several haul distances in kilometres, interpolated linearly between them."""
TruckLengths = Annotated[str, Field(pattern=r"^(\d+(\.\d+)?(,\d+(\.\d+)?)*)?$")]
"""Lengths in metres, such as "4.2,5". An empty text accepts any truck."""


class RegionPlace(FrozenModel):
    """A cluster of pickups and drops. `pickups` and `drops` are weights relative to the other places."""

    name: str
    lat: float = Field(ge=-85, le=85)
    lng: float = Field(ge=-180, le=180)
    spread_km: float = Field(ge=0, le=500)
    """The standard deviation of its points along each axis."""
    pickups: NonNegativeFloat
    drops: NonNegativeFloat
    mean_yuan: PositiveFloat | None = None
    """The mean fare of its pickups. With None, fares depend on distance alone."""


class RegionCategory(FrozenModel):
    """A cargo category. `listings` is its weight relative to the other categories."""

    name: str
    listings: PositiveFloat
    haul_km: PositiveFloat
    """Its mean haul distance. Only the ratios between categories matter."""
    equipment: str | None = None
    """The trailer type that it needs."""
    fare_factor: PositiveFloat | None = None
    """A factor on its fares."""


class LoadWindowDistribution(FrozenModel):
    """When load windows open, and how long they last."""

    absent: Probability = 0
    """The share of listings that have no load window."""
    minutes: dict[PositiveInt, PositiveFloat] = Field(min_length=1)
    """The weight of each duration. A window of a day or more opens at midnight."""
    morning_by_hour: tuple[Probability, ...] = Field(min_length=24, max_length=24)
    """For each hour of creation, the share of listings that load in the next morning."""
    morning_hours: HourWeights
    """The hour of day at which a next-morning window opens."""
    lead_hours: HourWeights
    """The hours from the hour of creation until any other window opens."""


class LoadDistribution(FrozenModel):
    """The road distances, weights and delivery deadlines of a region's listings."""

    detour: Quantiles
    """Road kilometres for each straight-line kilometre."""
    weight_kg: Quantiles
    transit_factor: PositiveFloat
    """The time that a shipper allows for each minute of driving, after the load window closes."""
    slack_minutes: Quantiles
    """The further time until the deadline."""


class MarketRegion(FrozenModel):
    """The volumes, places, fares and timing of a generated market."""

    version: int = Field(ge=1, le=1)
    currency: str | None = None
    """The ISO code of every amount, if it is not CNY."""
    distance_unit: Literal["km", "mi"] | None = None
    """The unit of distances in reports and sentences. Those in this file are always kilometres."""
    per_day: PositiveFloat
    """The mean number of listings created each day."""
    by_hour: tuple[NonNegativeFloat, ...] = Field(min_length=24, max_length=24)
    """The relative volume in each hour of the day."""
    by_weekday: tuple[NonNegativeFloat, ...] = Field((1,) * 7, min_length=7, max_length=7)
    """The relative volume on each day of the week, from Monday."""
    decay: float = Field(ge=-5, le=20)
    """The exponent with which a lane's traffic falls with its length."""
    min_haul_km: NonNegativeFloat | None = None
    """Lanes between nearer places have no traffic."""
    decimals: int = Field(2, ge=1, le=6)
    """The number of decimal places in coordinates."""
    fare_yuan: DistanceCurve
    fare_factor: Quantiles
    """The random factor on `fare_yuan`."""
    haul_minutes: DistanceCurve
    haul_factor: Quantiles
    """The random factor on `haul_minutes`."""
    listed_minutes: Quantiles
    """The lifetime of a listing."""
    windows: LoadWindowDistribution
    trucks: dict[TruckLengths, PositiveFloat] = Field(min_length=1)
    """The weight of each set of accepted truck lengths."""
    loads: LoadDistribution | None = None
    categories: tuple[RegionCategory, ...] = Field(min_length=1)
    places: tuple[RegionPlace, ...] = Field(min_length=1, max_length=2 * MAX_FITTED_PLACES)


class HotSpot(FrozenModel):
    """An additional place at which pickups are generated."""

    lat: float = Field(ge=-85, le=85)
    lng: float = Field(ge=-180, le=180)
    share: float = Field(gt=0, lt=1)
    """Its share of all pickups."""
    radius_km: float = Field(5, ge=0, le=500)
    """The radius within which about 86% of its pickups lie."""
    name: str | None = None
    """Its place name; by default that of the nearest place."""
