"""Placebo tests: controls are labelled as treated, to measure how large an estimate is without an effect."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations
from math import perm
from typing import Self

import numpy as np

from fleet.review.estimates import IntervalEstimate, MethodFit
from fleet.review.methods.base import EstimationMethod
from fleet.review.panel import NEVER, Panel

MIN_PLACEBOS_TO_RANK = 9
"""With fewer placebos, a permutation p-value cannot reach 0.1."""
_PRIOR_STEP_COUNT = 8

FitStatistic = Callable[[MethodFit], float]


@dataclass(frozen=True)
class PlaceboDistribution:
    """The fits of one method on placebo panels."""

    fits: list[MethodFit]
    scales: np.ndarray
    """The real panel's noise divided by each placebo's, which makes small and large units comparable."""
    degrees_of_freedom: float
    tolerance: float

    @classmethod
    def from_panel(
        cls, panel: Panel, method: EstimationMethod, max_count: int, rng: np.random.Generator
    ) -> Self:
        """Fit `method` on up to `max_count` placebo panels that are drawn from the controls of `panel`."""
        placebos = _draw_placebo_panels(panel, max_count, rng)
        if not placebos:
            return cls([], np.empty(0), 0, panel.tolerance)
        noise = _estimate_noise([panel, *placebos])
        degrees_of_freedom: float = min(len(placebos), panel.control_count) - 1
        if placebos[0].treated_count > 1:  # The groups are a sample, drawn from a sample of units.
            degrees_of_freedom = 1 / (1 / len(placebos) + 1 / (panel.control_count - 1))
        fits = [method.fit_panel(placebo) for placebo in placebos]
        return cls(fits, noise[0] / noise[1:], degrees_of_freedom, panel.tolerance)

    def compute_values(self, statistic: FitStatistic) -> np.ndarray:
        """Return `statistic` of each placebo, scaled to the real panel's noise."""
        return np.array([statistic(fit) for fit in self.fits]) * self.scales

    def estimate_interval(self, fit: MethodFit, statistic: FitStatistic) -> IntervalEstimate:
        """Return `statistic` of the real `fit`, with the placebos' root mean square as its standard error."""
        error = np.sqrt(np.nanmean(self.compute_values(statistic) ** 2))
        return IntervalEstimate.from_error(statistic(fit), error, self.degrees_of_freedom, self.tolerance)


def _draw_placebo_panels(panel: Panel, max_count: int, rng: np.random.Generator) -> list[Panel]:
    """Return panels of the controls in which a group of them has the treated units' range of starts."""
    controls, unit_count = panel.select_units(~panel.is_treated), panel.control_count
    group_size = min(panel.treated_count, unit_count // 2)
    if not group_size:
        return []
    if perm(unit_count, group_size) <= max_count:
        groups = [list(group) for group in permutations(range(unit_count), group_size)]
    elif group_size == 1:
        groups = [[row] for row in rng.permutation(unit_count)[:max_count]]
    else:
        groups = [list(rng.permutation(unit_count)[:group_size]) for _ in range(max_count)]
    group_starts = np.sort(panel.starts)[np.arange(group_size) * panel.treated_count // group_size]
    placebos = []
    for group in groups:
        starts = np.full(unit_count, NEVER)
        starts[group] = group_starts
        placebos.append(replace(controls, starts=starts).drop_incomparable())
    return list(filter(None, placebos))


def _estimate_noise(panels: list[Panel]) -> np.ndarray:
    """Return the standard deviation of the period-to-period change in each panel's pre-treatment gap.

    Each is shrunk towards the median over `panels`, the more so the fewer pre-treatment periods there are.
    """
    size_factors = np.array([1 / panel.treated_count + 1 / panel.control_count for panel in panels])
    step_count = min(panel.first_start for panel in panels) - 1
    if step_count < 2:
        return np.sqrt(size_factors)
    variances = np.array([_compute_step_variance(panel, step_count) for panel in panels]) / size_factors
    prior = np.nan_to_num(np.nanmedian(variances)) + panels[0].tolerance ** 2
    weighted_sums = step_count * np.nan_to_num(variances, nan=prior) + _PRIOR_STEP_COUNT * prior
    return np.sqrt(size_factors * (weighted_sums / (step_count + _PRIOR_STEP_COUNT)))


def _compute_step_variance(panel: Panel, step_count: int) -> float:
    steps = np.diff(panel.outcome[:, : step_count + 1], axis=1)
    mean = np.nanmean if np.isnan(steps).any() else np.mean
    gap_steps = mean(steps[panel.is_treated], axis=0) - mean(steps[~panel.is_treated], axis=0)
    return float(np.nanvar(gap_steps, ddof=1))
