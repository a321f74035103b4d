"""Checks whether the estimate depends on a single unit."""

import numpy as np

from fleet.review.check_results import CheckResult, check_trials_agree, refit_variants
from fleet.review.data.preparation import PreparedPanel
from fleet.review.study import Study


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Refit without each unit in turn, the most influential first, up to the study's refit limit."""
    panel, influence = study.panel, _estimate_influence(study)
    all_rows = np.arange(len(panel.units))
    rows = [row for row in np.argsort(-influence, kind="stable") if influence[row] >= 0][: study.max_refits]
    variants = (("without", panel.units[row], panel.select_units(all_rows != row)) for row in rows)
    max_reversal = study.effect.standard_error
    if study.fit.weights is not None:  # Placebos that fit poorly can widen the interval beyond any refit.
        max_reversal = min(max_reversal, 2 * study.fit.pre_rmse + panel.tolerance)
    return check_trials_agree(study, refit_variants(study, variants), max_reversal)


def _estimate_influence(study: Study) -> np.ndarray:
    """Return each unit's weight times its change's deviation from its group, or -1 if it has no weight."""
    panel, is_control = study.panel, ~study.panel.is_treated
    residuals = panel.outcome - np.nanmean(panel.control_outcome, axis=0)
    influence = np.nanmean(np.where(panel.is_post, residuals, np.nan), axis=1)
    influence -= np.nanmean(np.where(panel.is_post, np.nan, residuals), axis=1)
    for group in (panel.is_treated, is_control):
        influence[group] = np.abs(influence[group] - influence[group].mean()) / group.sum()
    if (weights := study.fit.weights) is not None:
        influence[is_control] = np.where(weights > 1e-4, influence[is_control] * weights * len(weights), -1)
    return influence
