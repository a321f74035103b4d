"""The planner's options.

An option that is None is derived from the listings that the driver has seen, in `market_scales`.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, field_validator

from fleet.core.validation import FrozenModel
from fleet.domain.actions import MAX_SEARCH_SIZE
from fleet.policies.planner.strategy import MarketFeatures, Strategy

Part = Literal[
    "place", "cargo_memory", "scouting", "idle_searches", "later_claims", "waivers", "foresight", "follow_on"
]
_FEATURE_COUNT = len(MarketFeatures._fields)
WeightRow = Annotated[
    tuple[Annotated[float, Field(ge=-5, le=5)], ...],
    Field(min_length=_FEATURE_COUNT, max_length=_FEATURE_COUNT),
]


class EffortLimits(NamedTuple):
    """The limits that `policy.effort` selects."""

    cache_size: int
    """The number of listings in the cargo memory."""
    samples_per_hour: int
    """The number of offer samples that represent each hour of the day in the value table."""
    replan_minutes: int
    """The maximum age of the forecast."""
    max_searches: int
    """The maximum number of searches for one decision."""
    idle_searches: int
    """The number of additional searches at the end of a wait, where they take no working time."""


EFFORT_LIMITS = {"fast": EffortLimits(32, 8, 3 * 1440, 4, 5), "deep": EffortLimits(256, 24, 480, 7, 16)}


class PlannerSettings(FrozenModel):
    """The options of `policy=planner`. See docs/policies.md."""

    preferences: Literal["priced", "strict"] = "priced"
    """`priced` violates a preference when that pays, and `strict` only when it is unavoidable."""
    notes: Literal["ignored", "keywords"] = "ignored"
    """`keywords` reads listings' notes, and the preferences that the parser refused, by a list of words."""
    effort: Literal["fast", "deep"] = "fast"
    """`deep` searches more, remembers more listings and replans more often."""
    search_size: int | None = Field(None, ge=10, le=MAX_SEARCH_SIZE)
    """The number of listings that a search requests. By default it follows the market."""
    history: str | None = None
    """A run made with `policy.remember=true`, whose market memory the drivers start with."""
    remember: bool = False
    """Save the drivers' market memory in the run directory."""
    without: tuple[Part, ...] = ()
    """Parts of the planner to disable, to measure what they add."""
    spread: float | None = Field(None, gt=0, le=2)
    """The typical difference in value between the best listings, as a fraction of the mean fare."""
    damping: float | None = Field(None, ge=0)
    """Spreads deducted from waiting or moving for a better listing, since the market changes slowly."""
    curiosity: float = Field(1.5, gt=0)
    """A factor on what another search is expected to find."""
    place_weight: float = Field(1.0, ge=0)
    """A factor on the value of the place where a haul ends."""
    strategy: dict[str, WeightRow] = Field({})
    """Weights that replace rows of the trained strategy.toml."""

    @field_validator("strategy")
    @classmethod
    def _check_factor_names(cls, weights: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        if unknown_names := sorted(weights.keys() - Strategy._fields):
            raise ValueError(f"{unknown_names} are not among the factors {', '.join(Strategy._fields)}")
        return weights
