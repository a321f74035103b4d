"""Checks whether the estimate depends on how outliers were handled."""

from fleet.review.check_results import CheckResult, check_trials_agree, refit_variants
from fleet.review.data.preparation import PreparedPanel
from fleet.review.study import Study


def is_applicable(study: Study, prepared: PreparedPanel) -> bool:
    return prepared.outlier_variant is not None


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Refit without the outliers if the review keeps them, and otherwise with them."""
    assert prepared.outlier_variant is not None
    label = "outliers_dropped" if prepared.outlier_handling == "keep" else "outliers_kept"
    return check_trials_agree(study, refit_variants(study, [(label, "", prepared.outlier_variant)]))
