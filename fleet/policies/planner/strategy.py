"""A small trained model that adapts the planner's estimates to the kind of market that it observes.

Each estimate rests on a simplified market, such as one without rivals. The model gives a factor that corrects
it: the exponential of a linear function of the market's dimensionless features. `scripts/train_strategy.py`
fits the weights in strategy.toml, by letting fleets of planners drive in generated markets.
"""

import math
import tomllib
from collections.abc import Mapping, Sequence
from operator import mul
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

WEIGHTS_PATH = Path(__file__).with_name("strategy.toml")
MAX_FEATURE = 2.0
"""Features are limited to the range of the training markets, so that the model does not extrapolate."""
SHORT_HAUL_MINUTES = 30


class MarketFeatures(NamedTuple):
    """The model's input. Each feature varies by about 1 between the training markets."""

    bias: float
    crowding: float
    """See `MarketScales.crowding`."""
    persistence: float
    """The time for which good listings stay on the board, relative to the duration of a haul."""
    scarcity: float
    """The gap between the best listings, relative to the value of the time that a haul takes."""
    brevity: float
    """How short hauls are, relative to the minute that a claim takes. It is 0 above SHORT_HAUL_MINUTES."""

    @classmethod
    def from_scales(
        cls, crowding: float, turnover_hauls: float, spread_hauls: float, haul_minutes: float
    ) -> Self:
        """Centre and scale the features. The turnover and the spread are in units of one haul's time."""
        persistence, scarcity = (math.log(turnover_hauls) + 1) / 2, math.log(spread_hauls) + 1
        features = 4 * crowding, persistence, scarcity, max(math.log(SHORT_HAUL_MINUTES / haul_minutes), 0.0)
        return cls(1.0, *(min(max(feature, -MAX_FEATURE), MAX_FEATURE) for feature in features))


class Strategy(NamedTuple):
    """The model's output. Each field is a positive factor on the estimate that its comment names."""

    gain: float  # the gain of an order, in the value of time; an order that a rival would take gains less
    rush: float  # the rate of the last few orders
    spread: float  # the typical gap between the best options
    deadhead: float  # the cost of the drive to a pickup, which may be nearer to a rival
    duration: float  # the cost of the time by which a take exceeds a mean haul
    window_wait: float  # the cost of waiting at a pickup for its load window
    urgency: float  # the surplus of a listing that expires soon, as one that stays can be taken later
    jitter: float  # the value of the time that failed claims waste, as the range of a take's random term
    follow_on: float  # the value of the listings that are known to be available after a take
    place: float  # the value of a place
    reach: float  # the distance over which a listing adds to the value of a place
    damping: float  # the cost of rejecting all live listings and waiting for new ones
    crowded_wait: float  # the additional cost of that wait where rivals take the good listings
    rejection: float  # the damping in the value table, whose samples are independent
    reposition: float  # the damping of a reposition
    search_size: float  # the listings that can be read in one spread's worth of time
    curiosity: float  # the expected gain of a further search
    poll: float  # the wait for new listings


STRATEGY = np.dtype([(name, "f8") for name in Strategy._fields])
"""A `Strategy` as kernels see it."""
TRAINED_WEIGHTS: Mapping[str, Sequence[float]] = tomllib.loads(WEIGHTS_PATH.read_text(encoding="utf-8"))


def choose_strategy(features: MarketFeatures, weights: Mapping[str, Sequence[float]]) -> Strategy:
    """Return the factors for a market. `weights` replaces those rows of TRAINED_WEIGHTS that it has."""
    rows = (weights.get(name) or TRAINED_WEIGHTS[name] for name in Strategy._fields)
    return Strategy._make([math.exp(sum(map(mul, row, features))) for row in rows])
