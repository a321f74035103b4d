"""The `intervention` options."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fleet.core import limits
from fleet.core.validation import ONE_OR_MANY, FrozenModel
from fleet.market.settings import Hour

DayNumber = Annotated[int, Field(ge=1, le=limits.MAX_DAYS)]

ALL_CITIES = "all"
_PRICING_OPTIONS = {
    "pricing", "hour_multipliers", "place_multipliers", "surge_sensitivity", "max_surge", "zone_km"
}  # fmt: skip


class InterventionSettings(FrozenModel):
    """A subsidy, a commission, a change in demand or other platform settings, for a part of the market."""

    kind: Literal["none", "subsidy", "commission", "demand", "platform"] = "none"
    """Set by `intervention=`."""
    rate: float = Field(0, ge=-1, le=10)
    """The share of a fare that is added or withheld, or the change in listings: -0.3 is 30% fewer."""
    yuan: float = Field(0, ge=0, le=100_000)
    """Added to or withheld from each fare, besides `rate`."""
    platform: dict[str, object] = Field(default_factory=dict)
    """The `platform` options that differ for the treated, as in {kind:dispatch} or {pricing:surge}."""
    unit: Literal["city", "driver", "listing", "time"] = "city"
    """What is assigned to the treatment at random. `time` gives a switchback."""
    share: float | None = Field(None, ge=0, le=1)
    """The share of the units that is treated. By default it is a third of cities, or half of other units."""
    block_minutes: int = Field(360, ge=1, le=limits.MAX_DAYS * 1440)
    """With `unit=time`, the length of a block."""
    cities: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    """The cities whose pickups are affected, as in [佛山,Huizhou], or all. By default, a seeded `share`."""
    hours: Annotated[tuple[Hour, ...], ONE_OR_MANY] = ()
    """The hours of the day whose new listings are affected, as in [7,8,17]. By default, every hour."""
    from_day: Annotated[tuple[DayNumber, ...], ONE_OR_MANY] = Field((15,), min_length=1)
    """The first day, counted from 1. Several, as in [10,15,20], are assigned to the cities in rotation."""
    until_day: DayNumber | None = None
    """The last day, if it ends."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.kind == "none" and (self.rate or self.yuan or self.cities):
            raise ValueError("rate, yuan and cities need intervention=subsidy, commission or demand")
        if self.kind == "none" and (self.hours or self.unit != "city" or self.share is not None):
            raise ValueError("hours, unit and share need an intervention, such as intervention=subsidy")
        if self.kind == "demand" and self.yuan:
            raise ValueError(f"intervention=demand takes a rate, not yuan={self.yuan:g}")
        if (self.kind != "demand" and self.rate < 0) or (self.kind == "commission" and self.rate >= 1):
            raise ValueError(f"the rate of a {self.kind} cannot be {self.rate}; 0.1 is 10% of the fare")
        if self.until_day and self.until_day < max(self.from_day):
            raise ValueError(f"until_day={self.until_day} is before from_day={max(self.from_day)}")
        return self

    @model_validator(mode="after")
    def _check_treatment(self) -> Self:
        if self.kind == "none" and self.platform:
            raise ValueError("intervention.platform needs intervention=platform")
        if self.kind == "platform" and (self.rate or self.yuan or not self.platform):
            raise ValueError("intervention=platform takes intervention.platform.KEY=VALUE, not rate or yuan")
        if self.kind == "demand" and self.unit in ("driver", "listing"):
            raise ValueError(f"intervention=demand needs unit=city or unit=time, not unit={self.unit}")
        if self.unit == "driver" and (names := _PRICING_OPTIONS.intersection(self.platform)):
            raise ValueError(f"unit=driver cannot vary {min(names)}: a listing is priced when it is posted")
        if self.unit == "city" and self.cities and self.share is not None:
            raise ValueError(f"with unit=city, give either cities or share={self.share:g}")
        return self
