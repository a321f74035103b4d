"""The estimation methods against reference implementations, the rules that choose them, and imputation."""

from dataclasses import replace

import diff_diff
import numpy as np
import pytest

from fleet.core.errors import FleetError
from fleet.review.imputation import compute_outlier_excess, impute_missing
from fleet.review.methods.selection import METHODS, choose_method
from fleet.review.methods.staggered import to_long_form
from fleet.review.study import Study
from tests.review.generated_panels import PanelDesign

pytestmark = pytest.mark.filterwarnings("ignore")

ONE_TREATED = PanelDesign(1, 15, 16, (10,), factor_scale=0.5, level_spread=1)
THREE_TREATED = replace(ONE_TREATED, treated_count=3)
THREE_COHORTS = PanelDesign(12, 12, 10, (4, 6, 8))


def test_did_matches_diff_diff():
    panel = PanelDesign().generate_panel(seed=0, effect=2)
    means = to_long_form(panel).groupby(["unit", "treated", "post"], as_index=False)["outcome"].mean()
    estimator = diff_diff.DifferenceInDifferences(cluster="unit", vcov_type="hc2_bm")
    expected, study = estimator.fit(means, "outcome", "treated", "post"), Study(panel, "did")
    assert study.fit.effect == pytest.approx(expected.att)
    assert (study.effect.low, study.effect.high) == pytest.approx(expected.conf_int)


def test_synthetic_did_matches_diff_diff():
    panel = THREE_TREATED.generate_panel(seed=0, effect=2)
    expected = diff_diff.SyntheticDiD(n_bootstrap=2).fit(
        to_long_form(panel), "outcome", "treated", "unit", "period", post_periods=list(range(11, 17))
    )
    assert Study(panel, "synthetic_did").fit.effect == pytest.approx(expected.att)


def test_synthetic_control_approximates_exact_solver():
    panel = ONE_TREATED.generate_panel(seed=0, effect=5)
    estimator = diff_diff.SyntheticControl("custom", np.ones(10), standardize="none")
    expected = estimator.fit(to_long_form(panel), "outcome", "on", "unit", "period")
    assert Study(panel, "synthetic_control").fit.effect == pytest.approx(expected.att, rel=0.01)


def test_staggered_effect_is_mean_of_differences_over_exposures():
    panel = THREE_COHORTS.generate_panel(seed=0, effect=2)
    gaps = panel.outcome[:12] - panel.outcome[12:].mean(axis=0)
    treated_units = list(zip(gaps, panel.starts[:12], strict=True))
    effects_by_exposure = [
        np.mean([gap[start + lag] - gap[start - 1] for gap, start in treated_units if start + lag < 10])
        for lag in range(6)
    ]
    assert Study(panel, "staggered").effect.value == pytest.approx(np.mean(effects_by_exposure))


@pytest.mark.parametrize("seed", range(12))
def test_staggered_fit_matches_full_event_study(seed):
    starts = tuple(np.random.default_rng(seed).integers(1, 12, 5))
    design = PanelDesign(8, 1 + seed % 6, 12, starts, missing_fraction=seed % 3 / 6)
    panel, method = design.generate_panel(seed, effect=2).drop_incomparable(), METHODS["staggered"]
    fit = method.fit_panel(panel)
    assert fit.gaps == pytest.approx([event.value for event in method.estimate_event_study(panel)])
    assert fit.effect == pytest.approx(method.compute_inference(panel).effect.value)


def test_twfe_matches_regression_on_dummy_variables():
    panel = replace(THREE_COHORTS, missing_fraction=0.05).generate_panel(seed=0, effect=2).drop_incomparable()
    table = to_long_form(panel)
    regressors = np.c_[table["on"], np.eye(24)[table["unit"]], np.eye(11)[table["period"]]]
    coefficients = np.linalg.lstsq(regressors, table["outcome"])[0]
    assert Study(panel, "twfe").effect.value == pytest.approx(coefficients[0])


@pytest.mark.parametrize("method", METHODS)
def test_noiseless_panel_with_missing_values_gives_exact_effect_and_no_drift(method):
    panel = replace(ONE_TREATED, missing_fraction=0.05).generate_panel(seed=3)
    outcome = np.r_[7.5, np.arange(15)][:, None] + np.sin(np.arange(16)) + 3 * panel.is_under_treatment
    noiseless = replace(panel, outcome=outcome).drop_cells(panel.is_missing)
    study = Study(noiseless.drop_incomparable(), method, refits=9)
    assert study.effect.value == pytest.approx(3, abs=1e-3 if method == "synthetic_control" else 1e-6)
    assert not study.inference.drift.is_significant


@pytest.mark.parametrize(
    ("design", "method", "variance_source"),
    [
        (PanelDesign(), "did", "units"),
        (THREE_COHORTS, "staggered", "units"),
        (PanelDesign(2, 12, 10, (4, 6)), "staggered", "placebos"),
        (ONE_TREATED, "synthetic_control", "placebos"),
        (THREE_TREATED, "synthetic_did", "placebos"),
        (PanelDesign(1, 15, 8, (4,)), "did", "placebos"),
        (PanelDesign(1, 1, 40, (20,)), "did", "periods"),
    ],
)
def test_chosen_method_detects_the_effect(design, method, variance_source):
    panel = design.generate_panel(seed=1, effect=10)
    study = Study(panel, choose_method(panel).method, refits=9)
    assert (study.method_name, study.variance_source) == (method, variance_source)
    assert study.effect.covers_value(10)
    assert study.effect.is_significant


def test_choose_method_uses_synthetic_did_outside_the_range_of_controls():
    panel = ONE_TREATED.generate_panel(seed=1)
    shifted = replace(panel, outcome=panel.outcome + 30 * panel.is_treated[:, None])
    assert choose_method(shifted).method == "synthetic_did"


def test_choose_method_rejects_inapplicable_method_and_lists_alternatives():
    with pytest.raises(FleetError, match=r"one start.*these fit: staggered, twfe"):
        choose_method(THREE_COHORTS.generate_panel(seed=0), "did")


def test_predictors_give_weight_to_matching_controls():
    panel = PanelDesign(1, 6, 8, (5,)).generate_panel(seed=0)
    outcome = panel.outcome.copy()
    outcome[0] = (outcome[2] + outcome[5]) / 2
    predictors = {f"period {period}": np.tile(outcome[:, [period]], 8) for period in range(5)}
    panel = replace(panel, outcome=outcome, predictors=predictors)
    weights = Study(panel, choose_method(panel).method).fit.weights
    assert weights == pytest.approx([0, 0.5, 0, 0, 0.5, 0], abs=1e-3)


def test_did_intervals_have_nominal_coverage():
    studies = (Study(PanelDesign().generate_panel(seed, effect=2), "did") for seed in range(300))
    assert 0.91 < np.mean([study.effect.covers_value(2) for study in studies]) < 0.99


def test_imputation_does_not_interpolate_across_the_start():
    panel = PanelDesign().generate_panel(seed=0, effect=1000)
    is_dropped = np.zeros(panel.outcome.shape, bool)
    is_dropped[0, 5] = is_dropped[1, 6] = True
    imputed = impute_missing(panel.drop_cells(is_dropped))
    assert imputed.outcome[is_dropped] == pytest.approx(panel.outcome[is_dropped], abs=5)


def test_spike_is_an_outlier_and_large_effect_is_not():
    panel = PanelDesign(period_count=30, starts=(15,)).generate_panel(seed=0, effect=40)
    outcome = panel.outcome.copy()
    outcome[20, 4] += 50
    assert np.argwhere(compute_outlier_excess(replace(panel, outcome=outcome))).tolist() == [[20, 4]]
