"""The synthetic control's weights, its placebo test and leave-one-out."""

from dataclasses import replace

import numpy as np
import pytest

from fleet.review.check_registry import CHECKS
from fleet.review.data.preparation import PreparedPanel
from fleet.review.study import Study
from fleet.review.workflow import review
from tests.review.generated_panels import PanelDesign, generate_table

pytestmark = pytest.mark.filterwarnings("ignore")

ONE_TREATED = PanelDesign(1, 12, 24, (18,), level_spread=1)


def generate_growing_panel(seed=0):
    """Return a panel of steadily growing units, of which two controls grow far outside the others' range."""
    panel = ONE_TREATED.generate_panel(seed, effect=-15)
    growth = np.r_[10, np.linspace(9, 11, 10), 2, 20]
    return replace(panel, outcome=panel.outcome + np.outer(growth, np.arange(24)))


def run_check(name, panel):
    return CHECKS[name].run_check(Study(panel, "synthetic_control"), PreparedPanel(panel))


@pytest.mark.parametrize("seed", range(5))
def test_weights_satisfy_the_optimality_conditions(seed):
    panel = generate_growing_panel(seed)
    weights = Study(panel, "synthetic_control").fit.weights
    differences = (panel.outcome[1:] - panel.outcome[0])[:, :18]
    gradient = differences @ (weights @ differences)
    assert (weights.min() >= 0, weights.sum()) == (True, pytest.approx(1))
    assert gradient[weights > 0] == pytest.approx(gradient.min(), rel=1e-6)


def test_placebos_that_never_fitted_do_not_outrank_the_effect():
    assert run_check("placebo_units", generate_growing_panel()).p_value == pytest.approx(1 / 13)


@pytest.mark.parametrize("seed", range(3))
def test_refit_with_predictors_equals_a_new_study(seed):
    panel = PanelDesign(1, 8, 12, (8,), level_spread=0.3).generate_panel(seed)
    rng = np.random.default_rng(seed)
    panel = replace(panel, predictors={name: np.tile(rng.normal(size=(9, 1)), 12) for name in "abc"})
    study = Study(panel, "synthetic_control")
    reduced = panel.select_units(np.arange(9) != 1 + study.fit.weights.argmax())
    assert study.apply_to_panel(reduced).fit.effect == Study(reduced, "synthetic_control").fit.effect


def test_leave_one_out_warns_of_a_reversal_inside_a_wide_interval():
    panel = generate_growing_panel()
    outcome = panel.outcome.copy()
    outcome[5] = outcome[0] + 15 * (np.arange(24) >= 18) + 0.1 * np.sin(np.arange(24))
    outcome[[0, 5], 18:] += 25
    panel = replace(panel, outcome=outcome)
    effect, result = Study(panel, "synthetic_control").effect, run_check("leave_one_out", panel)
    assert effect.value < 0 < result.trials[0].value < effect.high
    assert (result.verdict, result.trials[0].subject) == ("warned", "city 005")


@pytest.mark.parametrize(
    ("method", "label"), [("did", "each placebo scaled to"), ("synthetic_control", "divided by that before")]
)
def test_placebo_chart_names_its_scale(build_request, tmp_path, method, label):
    assert review(build_request(generate_table(ONE_TREATED), method=method), tmp_path).report.passed
    assert label in (tmp_path / "placebos.svg").read_text("utf-8")
    assert label in (tmp_path / "report.html").read_text("utf-8")
