"""The records of a drivers file, with the contest's field names. See docs/inputs.md."""

from pydantic import Field, NaiveDatetime

from fleet.core.validation import FrozenModel
from fleet.domain.records import Vehicle
from fleet.preferences.period_caps import PeriodCaps
from fleet.preferences.rules import AnyRule, OrderFilter
from fleet.preferences.rules.filters import is_default


class PreferenceRecord(FrozenModel):
    """One preference as the file states it."""

    content: str
    """The sentence, in Chinese or English."""
    penalty_amount: float | None = Field(None, ge=0)
    """The fine in yuan for each violation. None takes the amount from the sentence."""
    penalty_cap: float | None = Field(None, ge=0)
    """The maximum of the fines in the whole run."""
    penalty_cap_per_day: float | None = Field(None, ge=0, exclude_if=is_default)
    penalty_cap_per_week: float | None = Field(None, ge=0, exclude_if=is_default)
    penalty_cap_per_month: float | None = Field(None, ge=0, exclude_if=is_default)
    start_time: NaiveDatetime | None = None
    """With `end_time`, the period in which the driver can see the sentence, not that in which it applies."""
    end_time: NaiveDatetime | None = None
    rule: tuple[AnyRule, ...] | None = None
    """The ground-truth rules by which the scorer fines. The driver sees only `content`."""
    trigger: OrderFilter | None = None
    """The preference applies only after the first order that matches this filter."""

    @property
    def period_caps(self) -> PeriodCaps:
        return PeriodCaps(self.penalty_cap_per_day, self.penalty_cap_per_week, self.penalty_cap_per_month)


class Driver(FrozenModel):
    """A driver's identity, start position, truck and preferences."""

    driver_id: str
    current_lat: float = Field(ge=-90, le=90)
    current_lng: float = Field(ge=-180, le=180)
    name: str = ""
    vehicle_no: str = ""
    truck_length: float | None = Field(None, gt=0)
    """In metres. None fits any listing."""
    equipment: str | None = None
    """The trailer type. None fits any listing."""
    capacity_kg: float | None = Field(None, gt=0)
    cost_per_km: float = Field(1.5, ge=0)
    cost_per_day: float = Field(0, ge=0)
    """A fixed cost, which is charged for every day of the run."""
    preferences: tuple[PreferenceRecord, ...] = ()
    policy: str | None = None
    """This driver's policy, which overrides the run's."""

    @property
    def vehicle(self) -> Vehicle:
        return Vehicle(self.truck_length, self.equipment, self.capacity_kg)
