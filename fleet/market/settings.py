"""The `platform`, `shippers` and `supply` options. docs/platform.md describes their effects."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, field_validator

from fleet.core.errors import suggest_names
from fleet.core.validation import FrozenModel

Hour = Annotated[int, Field(ge=0, le=23)]
Multiplier = Annotated[float, Field(gt=0, le=100)]

MECHANISM_OPTIONS = ("commission", "pricing", "ranking", "matching")
"""The options that may name a user's file."""


def is_mechanism_file(name: object) -> bool:
    """Return whether an option's value has the form FILE.py or FILE.py:CLASS."""
    return isinstance(name, str) and (name.endswith(".py") or ".py:" in name)


class PlatformSettings(FrozenModel):
    """How the platform prices listings, and how it brings them to drivers."""

    kind: Literal["board", "dispatch"] = "board"
    """Set by `platform=`."""
    commission: float | str = 0.0
    """The share of each shipper's payment that the platform keeps, or FILE.py."""
    pricing: str = "fixed"
    """fixed, surge or FILE.py."""
    hour_multipliers: dict[Hour, Multiplier] = Field(default_factory=dict)
    """Factors on the price by the hour of posting, as in {7:1.3,8:1.5}."""
    place_multipliers: dict[str, Multiplier] = Field(default_factory=dict)
    """Factors on the price by the pickup's place, as in {Foshan:1.2}."""
    surge_sensitivity: float = Field(0.25, ge=0, le=5)
    """The exponent on a zone's ratio of open listings to idle trucks."""
    max_surge: float = Field(2.0, ge=1, le=100)
    """The highest factor that `surge` applies."""
    zone_km: float | None = Field(None, ge=0.05, le=5000)
    """The side of a pricing zone. By default it is about half of the median haul."""
    ranking: str = "nearest"
    """The order of search results: nearest, net, urgent or FILE.py."""
    matching: str = "fill"
    """What dispatch optimises: fill, pickup, net or FILE.py."""
    candidates: int = Field(200, ge=1, le=600)
    """The number of nearest listings that a ranking or a batch considers for each driver."""
    batch_minutes: int | None = Field(None, ge=1, le=1440)
    """The interval of dispatch and repricing. By default it is 1 to 5, by the lifetime of listings."""
    offer_timeout_minutes: int = Field(10, ge=1, le=1440)
    """Under dispatch, the time after which a search that has had no offer returns nothing."""
    max_pickup_km: float | None = Field(None, gt=0)
    """The longest empty drive that dispatch offers."""
    parameters: dict[str, float] = Field(default_factory=dict)
    """Numbers for a mechanism in your own file, which reads them from `self.settings.parameters`."""

    @field_validator("commission", mode="plain")
    @classmethod
    def _parse_commission(cls, value: str | float) -> float | str:
        if is_mechanism_file(value):
            return value
        try:
            if 0 <= (rate := float(value)) < 1:
                return rate
        except (TypeError, ValueError):
            pass
        raise ValueError("must be FILE.py or a share from 0 to below 1; 0.1 is 10% of the payment")

    @field_validator("pricing")
    @classmethod
    def _check_pricing(cls, name: str) -> str:
        return _check_mechanism_name(name, ["fixed", "surge"])

    @field_validator("ranking")
    @classmethod
    def _check_ranking(cls, name: str) -> str:
        return _check_mechanism_name(name, ["nearest", "net", "urgent"])

    @field_validator("matching")
    @classmethod
    def _check_matching(cls, name: str) -> str:
        return _check_mechanism_name(name, ["fill", "pickup", "net"])


class ShipperSettings(FrozenModel):
    """How shippers react to prices and to waiting. With `shippers=fixed` they do not."""

    kind: Literal["fixed", "responsive"] = "fixed"
    """Set by `shippers=`."""
    elasticity: float = Field(0.8, ge=0, le=20)
    """Demand is proportional to the price multiplier to the power of minus this."""
    base_share: float = Field(1.0, gt=0, le=1)
    """The share of the cargo that is posted at its list price. The rest is posted only at a discount."""
    max_raise: float = Field(0.2, ge=0, le=10)
    """The share by which a shipper has raised its offer when an unclaimed listing ends."""
    cancel_share: float = Field(0.1, ge=0, le=1)
    """The share of shippers that cancel, at a random time, if their listing is still unclaimed."""


class SupplySettings(FrozenModel):
    """When drivers go offline."""

    reservation_income: float = Field(0, ge=0)
    """The median driver goes offline after a shift that nets less than this an hour. At 0, none does."""
    spread: float = Field(0.3, ge=0, le=5)
    """The standard deviation of the logarithm of drivers' reservation incomes."""
    shift_hours: float = Field(24, ge=0.25, le=24 * 366)
    """The time online after which a driver compares its income with its reservation income."""
    offline_hours: float = Field(24, ge=0.25, le=24 * 366)
    """The time for which a driver stays offline before it tries another shift."""


class MarketPhase(NamedTuple):
    """The settings that hold from `from_minute` until the next phase."""

    from_minute: int = 0
    platform: PlatformSettings = PlatformSettings()
    shippers: ShipperSettings = ShipperSettings()
    supply: SupplySettings = SupplySettings()


def _check_mechanism_name(name: str, built_in_names: list[str]) -> str:
    if name not in built_in_names and not is_mechanism_file(name):
        raise ValueError(f"must be FILE.py or a built-in mechanism; {suggest_names(name, built_in_names)}")
    return name
