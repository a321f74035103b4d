"""Checks whether the treated units were already diverging from the controls before treatment."""

from fleet.review.check_results import IMPOSSIBLE, CheckResult, CheckTrial, check_trials_are_zero
from fleet.review.data.preparation import PreparedPanel
from fleet.review.study import Study


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Test that the slope of the pre-treatment gap is zero."""
    drift = study.inference and study.inference.drift
    return check_trials_are_zero([CheckTrial("drift", "", drift.value, drift)]) if drift else IMPOSSIBLE
