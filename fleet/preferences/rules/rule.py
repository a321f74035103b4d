"""The base class of rules."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from fleet.core.jit import Record
from fleet.core.validation import FrozenModel
from fleet.domain.clock import Clock
from fleet.preferences.calendar import Calendar, Period, Weekday
from fleet.preferences.rules.filters import OrderFilter, is_default
from fleet.preferences.rules.planning_constraints import PlanningConstraints, RuleStatus

Parameters: TypeAlias = Mapping[str, float | list[float]]
"""The values of a rule's fields in the ledger's RULE record."""
ExcessUnit = Literal["km", "hour"]


def get_currency_name(currency: str) -> str:
    """Return the word that follows an amount in `currency`, which is an ISO code."""
    return "yuan" if currency == "CNY" else currency


class Rule(FrozenModel):
    """One typed condition of a preference. The Pydantic fields are its form in a drivers file.

    A subclass sets `kind`, and implements `count_violations`, `describe_rule` and optionally
    `add_constraints`.
    """

    kind: str
    fine_yuan: float | None = Field(None, ge=0)
    """The fine for each violation. None takes the preference's fine."""
    fare_share: float | None = Field(None, ge=0, exclude_if=is_default)
    """The fine for each order as a multiple of its fare, in place of a fixed sum."""
    fine_per: ExcessUnit | None = Field(None, exclude_if=is_default)
    """Count each km or hour beyond the rule's limit as one violation, pro rata."""
    weekdays: tuple[Weekday, ...] = ()
    """The days on which the rule applies. If there are none, it applies on every day."""
    first_date: date | None = None
    last_date: date | None = None
    after: OrderFilter | None = None
    """The rule applies only after the first order that matches this filter."""

    PARAMETERS: ClassVar[tuple[str, ...]] = ()
    """The names of the numbers that `get_parameters` passes to `count_violations`."""
    LIST_PARAMETERS: ClassVar[dict[str, int]] = {}
    """The name and the maximum length of each parameter that is a list of numbers."""
    STATE_FIELDS: ClassVar[tuple[str, ...]] = ()
    """The names of the numbers that `count_violations` keeps between steps. Each starts at 0.

    A planner values changes in `progress`, which counts the units of a quota or of an allowance.
    """

    @model_validator(mode="after")
    def _validate_dates(self) -> Self:
        if self.first_date and self.last_date and self.last_date < self.first_date:
            raise ValueError("last_date is before first_date")
        return self

    @model_validator(mode="after")
    def _validate_fine(self) -> Self:
        if self.fine_per not in (None, self.excess_unit):
            raise ValueError(f"the rule '{self}' cannot have fine_per={self.fine_per}")
        if self.fare_share is not None and (self.fine_yuan is not None or self.fine_per):
            raise ValueError("fare_share excludes fine_yuan and fine_per")
        if self.fare_share is not None and not self.is_fined_per_order:
            raise ValueError(f"fare_share needs a rule that fines each order, which '{self}' does not")
        return self

    @staticmethod
    def count_violations(rule: Record, state: Record, step: Record, is_match: bool, days: Calendar) -> float:
        """Update `state` with one step, and return the violations that the step adds.

        Numba compiles this function, and both the scorer and the planner call it.

        Args:
            rule: A record with the values from `get_parameters`, and `counts_excess` for `fine_per`.
            state: A record with the STATE_FIELDS.
            step: A STEP record. Steps arrive in order with no gaps, and the last one passes the horizon.
            is_match: Whether the step hauled an order that `counted_orders` matches.
            days: The rule's calendar. Pass a violation of a particular day to `record_day_violations`.
        """
        raise NotImplementedError

    def get_parameters(self, clock: Clock) -> Parameters:
        """Return the parameter values, which by default are the fields of the same names. Others are 0."""
        return {name: getattr(self, name) for name in self.PARAMETERS}

    def add_constraints(self, constraints: PlanningConstraints, status: RuleStatus) -> None:
        """Tell a planner what the rule will require. Without this, it sees only its next step's fine."""

    def describe_rule(self) -> str:
        """Return the rule in English, without the weekdays, dates and trigger that `__str__` appends."""
        raise NotImplementedError

    def map_filters(self, transform: Callable[[OrderFilter], OrderFilter]) -> Self:
        """Return the rule with `transform` applied to its `orders` and `after` filters."""
        update = {}
        for field in ("orders", "after"):
            if (orders := getattr(self, field, None)) and (transformed := transform(orders)) != orders:
                update[field] = transformed
        return self.model_copy(update=update) if update else self

    @property
    def counted_orders(self) -> OrderFilter:
        """The filter that determines `is_match` for `count_violations`."""
        return getattr(self, "orders", OrderFilter())

    @property
    def counted_per(self) -> Period:
        """The period of the rule's calendar."""
        return getattr(self, "per", "day")

    @property
    def excess_unit(self) -> ExcessUnit | None:
        """The value of `fine_per` that the rule supports, if any."""
        return None

    @property
    def is_fined_per_order(self) -> bool:
        """Whether each violation is one order, so that the rule supports `fare_share`."""
        return False

    def to_text(self, currency: str) -> str:
        """Return `str(self)`, with its amounts named in the run's `currency`."""
        return re.sub(r"(?<=\d) yuan\b", f" {get_currency_name(currency)}", str(self))

    def __str__(self) -> str:
        parts = [self.describe_rule()]
        if self.weekdays:
            parts.append(f"on {', '.join(day.title() for day in self.weekdays)}")
        if self.first_date and self.first_date == self.last_date:
            parts.append(f"on {self.first_date}")
        elif self.first_date or self.last_date:
            bounds = (("from", self.first_date), ("until", self.last_date))
            parts.append(" ".join(f"{label} {day}" for label, day in bounds if day))
        if self.after:
            parts.append(f"after the first of the {self.after}")
        return "; ".join(parts)
