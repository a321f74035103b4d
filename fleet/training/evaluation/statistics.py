"""The benchmark's estimates, each with its 95% interval."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import binomtest

from fleet.core.confidence import get_mean_interval, get_t_margin
from fleet.storage.evaluation_schema import Estimate, Rate


def estimate_mean(values: np.ndarray) -> Estimate:
    """Return the mean of two or more `values`, with Student's t interval."""
    low, high = get_mean_interval(values)
    return Estimate(value=values.mean(), low=low, high=high)


def estimate_rate(outcomes: Sequence[bool]) -> Rate:
    """Return the share of one or more `outcomes` that are true, with Wilson's interval."""
    count, total = sum(outcomes), len(outcomes)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return Rate(value=count / total, low=low, high=high, count=count, total=total)


def estimate_rates(outcomes_by_group: Mapping[str, Sequence[bool]]) -> dict[str, Rate]:
    """Return the rate of each group that has any outcome."""
    return {group: estimate_rate(outcomes) for group, outcomes in outcomes_by_group.items() if outcomes}


def estimate_ratio(numerators: np.ndarray, denominators: np.ndarray) -> Estimate | None:
    """Return the ratio of the means of paired samples, with Fieller's interval.

    Returns:
        None unless the interval of the denominator is above zero, as that of the ratio is then unbounded.
    """
    denominator = estimate_mean(denominators)
    if denominator.low <= 0:
        return None
    ratio = numerators.mean() / denominator.value
    # The ends are ratio + x, for each x at which the t interval of residuals - x * denominators ends at zero.
    residuals, count = numerators - ratio * denominators, len(numerators)
    (constant_term, cross_term), (_, squared_margin) = (
        np.cov(residuals, denominators) * get_t_margin(1, count - 1) ** 2 / count
    )
    leading_term = denominator.value**2 - squared_margin
    radius = np.sqrt(cross_term**2 + leading_term * constant_term)
    low, high = ratio + (np.array([-radius, radius]) - cross_term) / leading_term
    return Estimate(value=ratio, low=low, high=high)
