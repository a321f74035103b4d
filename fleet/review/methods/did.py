"""Two-group difference-in-differences."""

from dataclasses import replace

import numpy as np
from diff_diff import LinearRegression

from fleet.review.estimates import Inference, IntervalEstimate, MethodFit, compute_slope_weights
from fleet.review.methods.base import ClusteredMethod, fit_with_weights
from fleet.review.panel import Panel


class TwoGroupDid(ClusteredMethod):
    """Compares the treated units' change with the controls' change.

    Each unit contributes one number to a regression, so serial correlation does not bias the standard error.
    """

    def estimate_fit_ms(self, panel: Panel) -> float:
        return 0.1 + panel.outcome.size / 50_000

    def fit_panel(self, panel: Panel) -> MethodFit:
        unit_weights, time_weights = (np.full(n, 1 / n) for n in (panel.control_count, panel.first_start))
        return replace(fit_with_weights(panel, unit_weights, time_weights), weights=None)

    def compute_inference(self, panel: Panel) -> Inference:
        slopes = panel.outcome @ compute_slope_weights(np.arange(len(panel.periods)) - panel.first_start)
        effect = _compare_groups(panel, _subtract_pre_means(panel)[:, panel.first_start :].mean(axis=1))
        return Inference(effect, _compare_groups(panel, slopes) if panel.first_start > 1 else None)

    def estimate_event_study(self, panel: Panel) -> list[IntervalEstimate]:
        return [_compare_groups(panel, changes) for changes in _subtract_pre_means(panel).T]


def _subtract_pre_means(panel: Panel) -> np.ndarray:
    return panel.outcome - panel.outcome[:, : panel.first_start].mean(axis=1, keepdims=True)


def _compare_groups(panel: Panel, unit_values: np.ndarray) -> IntervalEstimate:
    """Estimate the treated units' mean of `unit_values` minus the controls' mean."""
    # HC2 errors with Bell-McCaffrey degrees of freedom stay accurate in small and unbalanced groups.
    regression = LinearRegression(vcov_type="hc2_bm")
    slope = regression.fit(panel.is_treated[:, None].astype(float), unit_values).get_inference(1)
    return IntervalEstimate.from_error(slope.coefficient, slope.se, slope.df, panel.tolerance)
