"""The options of `fleet trial design=` and of `fleet review design=switchback`."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from fleet.core.validation import FrozenModel
from fleet.io.options import TableOptions

Design = Literal["city", "driver", "listing", "switchback"]
TrialOutcome = Literal["hauls", "driver_fares", "platform_revenue", "shipper_payments", "subsidy_cost"]

UNITS_BY_DESIGN: dict[Design, str] = {
    "city": "city",
    "driver": "driver",
    "listing": "listing",
    "switchback": "time",
}
"""The `intervention.unit` of each design."""


class DesignOptions(FrozenModel):
    """The options that `fleet trial design=` adds to those of a sweep."""

    design: tuple[Design, ...] = Field(min_length=1)
    """What is randomised: one or more of city, driver, listing and switchback."""
    outcome: TrialOutcome = "driver_fares"
    """A mean per listing: hauls, driver_fares, platform_revenue, shipper_payments or subsidy_cost."""
    washout_minutes: float | None = Field(None, ge=0)
    """The time after each switch that a switchback's analysis omits. By default, a quarter of a block."""

    @field_validator("design", mode="before")
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return tuple(dict.fromkeys(name.strip() for name in value.strip("[]").split(",")))


class SwitchbackRequest(TableOptions):
    """A switchback's table and its columns. The field names are options, and stored keys."""

    panel: str
    time: str
    outcome: str
    treated: str
    unit: str | None = None
    start: str | None = None
    block: float = Field(gt=0, allow_inf_nan=False)
    washout: float = Field(0, ge=0)
    treated_value: str | None = None

    @model_validator(mode="after")
    def _validate_washout(self) -> Self:
        if self.washout >= self.block:
            raise ValueError(f"washout={self.washout:g} must be shorter than block={self.block:g}")
        return self
