"""Checks whether a significant effect also stands out among placebo units."""

import numpy as np

from fleet.review.check_results import IMPOSSIBLE, CheckResult, CheckTrial, Verdict
from fleet.review.data.preparation import PreparedPanel
from fleet.review.estimates import MethodFit
from fleet.review.methods.synthetic import SyntheticControl
from fleet.review.placebos import MIN_PLACEBOS_TO_RANK
from fleet.review.study import Study

_MAX_RMSE_RATIO = 1000
"""An exact pre-treatment fit has an infinite ratio, which rounding errors must not rank."""


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Warn if a significant effect has a permutation p-value above 0.1. The real fit counts as one draw.

    A synthetic control is ranked by the ratio of its error after the start to that before it (Abadie,
    Diamond and Hainmueller 2010), because a placebo that never fitted has a large effect for that reason.
    """
    fits, tolerance = study.placebos.fits, study.panel.tolerance
    if len(fits) < MIN_PLACEBOS_TO_RANK:
        return IMPOSSIBLE
    trials: tuple[CheckTrial, ...] = ()
    if isinstance(study.method, SyntheticControl):
        values = np.array([_compute_rmse_ratio(fit, tolerance) for fit in fits])
        ratio = _compute_rmse_ratio(study.fit, tolerance)
        is_as_large, trials = values >= ratio * (1 - 1e-9), (CheckTrial("rmse_ratio", "", ratio),)
    else:
        values = study.placebos.compute_values(lambda fit: fit.effect)
        is_as_large = np.abs(values) >= abs(study.fit.effect) - tolerance
    p_value = float((1 + is_as_large.sum()) / (1 + len(fits)))
    verdict: Verdict = "warned" if study.effect.is_significant and p_value > 0.1 else "passed"
    return CheckResult(verdict, trials, p_value, len(fits), tuple(values.tolist()))


def _compute_rmse_ratio(fit: MethodFit, tolerance: float) -> float:
    return fit.post_rmse / max(fit.pre_rmse, fit.post_rmse / _MAX_RMSE_RATIO, tolerance)
