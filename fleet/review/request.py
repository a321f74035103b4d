"""The options that describe a review."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from fleet.io.options import TableOptions

ApprovalGate = Literal["outliers", "method", "conclusion"]
OutlierHandling = Literal["keep", "drop", "clip"]
Scale = Literal["level", "log"]


class Request(TableOptions):
    """The panel to review, its columns, and how to analyse it.

    Each field name is a public option and a stored key of request.json, so it must not be renamed.
    """

    panel: str | None = None
    """A table with a row for each unit and period: CSV, Excel, Parquet or JSON."""
    unit: str | None = None
    """The column that names the city, store or other unit."""
    time: str | None = None
    """The column of dates, years or other periods."""
    outcome: str | None = None
    """The column on which the effect is estimated."""
    treated: str | None = None
    """A column that is 1 while a unit is treated. With start=, it may mark the treated group."""
    first_treated: str | None = None
    """Instead of treated=, a column with each unit's first treated period; empty or 0 for a control."""
    treated_units: tuple[str, ...] = ()
    """Instead of treated=, the names of the treated units. It requires start=."""
    start: str | None = None
    """The first treated period."""
    question: str | None = Field(None, max_length=500)
    """A question in plain language. It heads the report, and supplies the options above that you omit."""
    trust_question: bool = False
    """Do not wait for approval when a model has inferred the treated units from the question."""
    since: str | None = None
    """The first period to use."""
    until: str | None = None
    """The last period to use."""
    controls: tuple[str, ...] = ()
    """The control group. The swapped_controls check then uses the other untreated units."""
    exclude: tuple[str, ...] = ()
    """Units to leave out, such as totals or neighbours of treated cities."""
    method: Literal["auto", "did", "staggered", "synthetic_control", "synthetic_did", "twfe"] = "auto"
    """The estimation method: auto, did, staggered, synthetic_control, synthetic_did or twfe."""
    scale: Scale = "level"
    """level or log. Use log if units differ in size and move in proportion."""
    predictors: tuple[str, ...] = Field((), max_length=30)
    """Columns whose pre-treatment means a synthetic control should match."""
    segments: tuple[str, ...] = Field((), max_length=5)
    """Columns that group the units, for attribution."""
    parts: tuple[str, ...] = Field((), max_length=10)
    """Columns that add or multiply to the outcome, for attribution."""
    duplicates: Literal["stop", "sum", "mean"] = "stop"
    """What to do with differing rows for one unit and period: stop, sum or mean."""
    outliers: OutlierHandling = "keep"
    """What to do with outliers: keep, drop or clip."""
    twin: str | None = None
    """The counterfactual panel, from a world without the change. It gives the true effect."""
    approve: tuple[ApprovalGate, ...] = ()
    """Where to wait for the user's approval: any of [outliers,method,conclusion]."""
    language: Literal["en", "zh"] = "en"
    """The language of the report: en or zh."""
    seed: int = Field(0, ge=0)
    """The random seed of the placebo draws."""
    refits: int = Field(200, ge=9, le=1000)
    """The maximum number of refits for one check. Large panels get fewer."""

    @field_validator(
        "treated_units", "controls", "exclude", "predictors", "segments", "parts", "approve", mode="before"
    )
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        return tuple(dict.fromkeys(value.split(","))) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _validate_treatment_options(self) -> Self:
        if sum(map(bool, (self.treated, self.first_treated, self.treated_units))) > 1:
            raise ValueError("give only one of treated=, first_treated= and treated_units=")
        if self.first_treated and self.start:
            raise ValueError(f"start={self.start} requires treated= or treated_units=, not first_treated=")
        return self

    @property
    def named_columns(self) -> list[str]:
        """The unit, time, outcome and treatment columns that the options name."""
        return list(filter(None, (self.unit, self.time, self.outcome, self.treated, self.first_treated)))

    @property
    def missing_options(self) -> list[str]:
        """The names of the required options that have no value."""
        missing = [name for name in ("unit", "time", "outcome") if not getattr(self, name)]
        if not (self.treated or self.first_treated or self.treated_units):
            return [*missing, "treated"]
        return [*missing, "start"] if self.treated_units and not self.start else missing
