"""The options that select input files and resolve their ambiguities.

Commands import this module to print `--help`, so it must not import PyArrow.
"""

import codecs
from datetime import date
from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import ConfigDict, Field, field_validator, model_validator

from fleet.core import limits
from fleet.core.errors import suggest_names
from fleet.core.validation import FrozenModel
from fleet.generators.notes import Split
from fleet.generators.region import HotSpot

DEFAULT_START = date(2026, 3, 1)
"""The first day of a generated market, unless `start` is set."""
DEFAULT_DAYS = 31
"""Unless `days` is set, the length of a run on generated cargo, and the maximum for a cargo file."""


class TableOptions(FrozenModel):
    """How to read what a table file leaves ambiguous."""

    encoding: str = "utf-8"
    """A text file's encoding: gb18030 (Chinese Windows), cp1252 (Western), utf-16 (Excel's Unicode text)."""
    sheet: str | None = None
    """The workbook sheet to read, if several hold a table."""
    dates: Literal["day_first", "month_first"] | None = None
    """How to read 1/2/26, and 01/02/2026 if no other date in the file shows the order."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for reading 1,234 if no other number in the file shows it."""
    time_zone: str | None = None
    """The local time zone, such as Asia/Shanghai, for times in UTC or Unix time; UTC keeps them unshifted."""

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("not a known encoding") from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @field_validator("time_zone")
    @classmethod
    def _validate_time_zone(cls, name: str | None) -> str | None:
        if name and name not in (zones := available_timezones()):
            raise ValueError(f"not a known time zone; {suggest_names(name, zones)}")
        return name


class RecordOptions(TableOptions):
    """How to find and read the fields of a cargo file or a drivers file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str | None] = Field(default_factory=dict)
    """The headings that are not recognized, as in '{origin:Von,price:Preis}'. null omits a field."""
    weight_unit: Literal["kg", "lb", "t"] | None = None
    """The unit of weights or capacities, if neither their heading nor their cells state it."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"columns"}))


class Tariff(FrozenModel):
    """A fare as a function of a haul's distance, in the run's currency."""

    base: float = Field(0, ge=0)
    per_km: float = Field(0, ge=0)
    per_mile: float = Field(0, ge=0)
    minimum: float = Field(0, ge=0)


class CargoOptions(RecordOptions):
    """How to read what a cargo file leaves ambiguous, and to derive what it lacks."""

    price_unit: Literal["fen", "yuan"] | None = None
    """The unit of a column named `price`. The contest's unit, fen, is assumed if the fares are plausible."""
    distance_unit: Literal["km", "mi"] | None = None
    """The unit of distances in the file and in reports. By default it is the file's, or km."""
    tariff: Tariff | None = None
    """The fare of a listing with no price, as in '{base:2.2,per_mile:1.6,minimum:5}', or with per_km."""
    notice_minutes: int | None = Field(None, ge=0, le=limits.MAX_DAYS * 1440)
    """How long before its pickup time a listing without a posting time appears: 1440, or 0 for city trips."""
    window_minutes: int | None = Field(None, ge=1, le=limits.MAX_DAYS * 1440)
    """How long a load with only a pickup time waits for a truck: 120, or 10 for city trips."""
    unusable: Literal["stop", "skip"] = "stop"
    """What to do about rows with a missing or invalid value."""


class CargoSettings(CargoOptions):
    """The `cargo` options: a file to read, or else a market to generate."""

    path: str | None = None
    """A cargo file or URI: JSON Lines, JSON, Parquet, CSV or xlsx. Without it, cargo is generated."""
    region: str = "guangdong"
    """The region to generate: guangdong, yangtze, us, or a file that `fleet generate` fitted."""
    per_day: float | None = Field(None, gt=0)
    """The number of listings to generate each day; by default the region's volume."""
    hot_spots: tuple[HotSpot, ...] = Field((), max_length=100)
    """More places to generate pickups at, as in '[{lat: 23.1, lng: 113.3, share: 0.2, radius_km: 5}]'."""
    notes: float = Field(0, ge=0, le=1)
    """The share of listings that get a generated note with a hidden effect. See docs/notes.md."""
    phrasings: Split = "test"
    """The phrasings of generated notes, and of the preferences that need judgement."""
    note_texts: int | None = Field(None, ge=1)
    """The maximum number of distinct texts among generated notes. By default every phrasing is used."""

    @model_validator(mode="after")
    def _validate_hot_spot_shares(self) -> Self:
        if sum(hot_spot.share for hot_spot in self.hot_spots) >= 1:
            raise ValueError("the shares of hot_spots must add up to less than 1")
        return self


class DriverSettings(RecordOptions):
    """The `drivers` options: a file to read, or else a fleet to generate."""

    path: str | None = None
    """A drivers file or URI: JSON, YAML, CSV or xlsx. Without it, a fleet is generated."""
    count: int = Field(10, ge=1, le=limits.MAX_DRIVERS)
    """The size of a generated fleet."""
    preferences: bool | Literal["judgement"] = True
    """false removes every preference. `judgement` keeps only those with a typed rule on loads' properties."""
    unreadable: Literal["stop", "ignore"] = "stop"
    """What to do about a preference that cannot be parsed completely."""
