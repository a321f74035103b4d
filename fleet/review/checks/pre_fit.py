"""Checks whether the weighted controls track the treated units before treatment as well as each other."""

import numpy as np

from fleet.review.check_results import CheckResult, CheckTrial
from fleet.review.data.preparation import PreparedPanel
from fleet.review.methods.synthetic import SyntheticMethod
from fleet.review.study import Study


def is_applicable(study: Study, prepared: PreparedPanel) -> bool:
    return isinstance(study.method, SyntheticMethod)


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Warn if the pre-treatment error exceeds that of every placebo and twice the placebos' median."""
    error, placebo_errors = study.fit.pre_rmse, study.placebos.compute_values(lambda fit: fit.pre_rmse)
    median_error = float(np.median(placebo_errors))
    is_poor = error > max(placebo_errors.max(), 2 * median_error) + study.panel.tolerance
    trials = (CheckTrial("misfit", "", error), CheckTrial("typical_misfit", "", median_error))
    return CheckResult("warned" if is_poor else "passed", trials, refit_count=len(placebo_errors))
