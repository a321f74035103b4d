"""Checks whether the estimate depends on which controls were used."""

import numpy as np

from fleet.review.check_results import CheckResult, check_trials_agree, refit_variants
from fleet.review.data.preparation import PreparedPanel
from fleet.review.methods.selection import MIN_PERIODS_TO_MATCH
from fleet.review.study import Study


def run_check(study: Study, prepared: PreparedPanel) -> CheckResult:
    """Refit on two random halves of the controls, on the half closest in level, and on unused controls."""
    panel, half_count = study.panel, study.panel.control_count // 2
    controls = np.flatnonzero(~panel.is_treated)
    shuffled = study.create_rng("halves").permutation(controls)
    groups = {"one_half": shuffled[:half_count], "other_half": shuffled[half_count:]} if half_count else {}
    if panel.first_start >= MIN_PERIODS_TO_MATCH:
        distances = np.abs(panel.pre_means[controls] - panel.pre_means[panel.is_treated].mean())
        groups["closest_half"] = controls[np.argsort(distances, kind="stable")[:half_count]]
    masks = {label: np.isin(np.arange(len(panel.units)), rows) for label, rows in groups.items()}
    variants = [(label, "", panel.select_units(panel.is_treated | mask)) for label, mask in masks.items()]
    if prepared.other_controls_panel:
        variants.append(("candidates", "", prepared.other_controls_panel))
    return check_trials_agree(study, refit_variants(study, variants))
