"""The results of an estimation method: a fit, and estimates with 95% confidence intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr

from fleet.core.confidence import get_t_margin
from fleet.review.stored_schema import stored_dataclass


@stored_dataclass("value", "error", "low", "high", "p_value")
class IntervalEstimate:
    """A point estimate with its 95% confidence interval and two-sided p-value."""

    value: float
    standard_error: float
    low: float
    high: float
    p_value: float

    @classmethod
    def from_error(cls, value: float, error: float, degrees_of_freedom: float, min_error: float) -> Self:
        """Return a Student's t estimate of `value`, whose standard error is `error`.

        `min_error` keeps floating-point error from being significant in data that has no noise.
        """
        value, error = float(value), float(np.fmax(error, min_error))
        degrees_of_freedom = float(np.fmax(degrees_of_freedom, 1))
        margin = get_t_margin(error, degrees_of_freedom)
        p_value = 2 * float(stdtr(degrees_of_freedom, -abs(value) / error))
        return cls(value, error, value - margin, value + margin, p_value)

    @property
    def is_significant(self) -> bool:
        return not self.covers_value(0)

    def covers_value(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True, eq=False)
class MethodFit:
    """The point estimates of one method on one panel."""

    effect: float
    offsets: np.ndarray
    """The event times, in periods since the start of treatment."""
    gaps: np.ndarray
    """At each offset, the treated units' outcome minus its estimated counterfactual."""
    weights: np.ndarray | None = None
    """The controls' weights, or None if the method weights them equally."""

    @property
    def drift(self) -> float:
        """The slope of the gap per period before treatment."""
        return float(compute_slope_weights(self.offsets) @ self.gaps)

    @property
    def pre_rmse(self) -> float:
        """The root mean square of the gap before treatment, which is the error of the fit."""
        return float(np.sqrt(np.mean(self.gaps[self.offsets < 0] ** 2)))

    @property
    def post_rmse(self) -> float:
        """The root mean square of the gap from the start of treatment on."""
        return float(np.sqrt(np.mean(self.gaps[self.offsets >= 0] ** 2)))

    def get_gap(self, offset: int) -> float:
        """Return the gap at `offset`, or NaN if the fit has none there."""
        matches = self.gaps[self.offsets == offset]
        return float(matches[0]) if len(matches) else np.nan


@dataclass(frozen=True)
class Inference:
    """The interval estimates of a fit's effect and of its pre-treatment drift."""

    effect: IntervalEstimate
    drift: IntervalEstimate | None
    """None if there are too few pre-treatment periods."""


def compute_slope_weights(offsets: np.ndarray) -> np.ndarray:
    """Return weights whose dot product with a series is its least-squares slope over negative `offsets`."""
    is_pre = offsets < 0
    centred = np.where(is_pre, offsets - offsets[is_pre].mean(), 0)
    return centred / (centred @ centred or 1)
