"""Checks whether the estimate depends on how missing values were handled."""

import numpy as np
from diff_diff import DifferenceInDifferences

from fleet.review.check_results import CheckResult, CheckTrial, check_trials_agree, refit_variants
from fleet.review.data.preparation import PreparedPanel
from fleet.review.estimates import IntervalEstimate
from fleet.review.methods.staggered import to_long_form
from fleet.review.study import Study


def is_applicable(study: Study, prepared: PreparedPanel) -> bool:
    return bool(prepared.unbalanced_panel or study.observed_panel.is_missing.any())


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Refit on the complete units, and pool all rows if some units were observed in only one period."""
    panel = study.observed_panel
    is_complete = ~np.isnan(panel.outcome).any(axis=1)
    trials = refit_variants(study, [("complete_units", "", panel.select_units(is_complete))])
    if (unbalanced := prepared.unbalanced_panel) and study.variance_source == "units":
        estimator = DifferenceInDifferences(cluster="unit", df_convention="cluster")
        result = estimator.fit(to_long_form(unbalanced), "outcome", "treated", "post")
        pooled = IntervalEstimate.from_error(result.att, result.se, result.inference_df, unbalanced.tolerance)
        trials.append(CheckTrial("every_row", "", pooled.value, pooled))
    return check_trials_agree(study, trials)
