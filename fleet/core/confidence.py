"""Student's t confidence intervals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit


def get_t_margin(standard_error: float, degrees_of_freedom: float, confidence: float = 0.95) -> float:
    """Return the half-width of a two-sided interval at the given `confidence`."""
    return standard_error * float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def get_mean_interval(values: Sequence[float] | np.ndarray, confidence: float = 0.95) -> tuple[float, float]:
    """Return the two-sided interval of the mean of two or more `values`.

    Each end of a 90% interval is a one-sided 95% bound.
    """
    mean, standard_error = float(np.mean(values)), float(np.std(values, ddof=1)) / math.sqrt(len(values))
    margin = get_t_margin(standard_error, len(values) - 1, confidence)
    return mean - margin, mean + margin
