"""Checks whether an effect appears before the treatment really started."""

from dataclasses import replace

import numpy as np

from fleet.review.check_results import CheckResult, CheckTrial, check_trials_are_zero
from fleet.review.data.preparation import PreparedPanel
from fleet.review.panel import NEVER
from fleet.review.study import Study


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Drop the treated cells, and refit with the start a half and a fifth of the pre-period earlier."""
    panel = study.panel
    median_start = int(np.median(panel.starts[panel.is_treated]))
    untreated = panel.drop_cells(panel.is_under_treatment)
    trials = []
    for lead in sorted({max(1, median_start // 2), max(1, median_start // 5)}, reverse=True):
        shifted = replace(untreated, starts=np.where(panel.is_treated, panel.starts - lead, NEVER))
        placebo = study.apply_to_panel(shifted.select_units(shifted.starts > 0))
        if placebo and placebo.inference:
            period = placebo.panel.periods[placebo.panel.first_start]
            trials.append(CheckTrial("dated", period, placebo.effect.value, placebo.effect))
    return check_trials_are_zero(trials)
