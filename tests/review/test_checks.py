"""The robustness checks, the evidence grade and attribution, on panels with known defects and effects."""

from dataclasses import replace

import numpy as np
import pytest

from fleet.review.attribution import attribute_effect
from fleet.review.check_registry import CHECKS, plan_checks
from fleet.review.data.preparation import PreparedPanel
from fleet.review.grading import compute_grade
from fleet.review.study import Study
from tests.review.generated_panels import PanelDesign

pytestmark = pytest.mark.filterwarnings("ignore")

ONE_TREATED = PanelDesign(1, 15, 16, (12,), level_spread=1)


def run_checks(panel, method="did", **variants):
    """Return the results of the applicable checks by name, and the grade."""
    study, prepared = Study(panel, method, refits=20), PreparedPanel(panel, **variants)
    checks = {name: CHECKS[name].run_check(study, prepared) for name in plan_checks(study, prepared)}
    return checks, compute_grade(study, checks)


def add_to_outcome(panel, amounts):
    return replace(panel, outcome=panel.outcome + amounts)


def test_clean_panel_passes_every_check():
    checks, grade = run_checks(PanelDesign().generate_panel(seed=1, effect=5))
    assert {check.verdict for check in checks.values()} == {"passed"}
    assert (len(checks), grade) == (5, "A")


@pytest.mark.parametrize(
    ("method", "design"),
    [
        ("did", PanelDesign()),
        ("staggered", PanelDesign(12, 12, 10, (6, 8))),
        ("synthetic_control", ONE_TREATED),
        ("synthetic_did", PanelDesign(3, 15, 16, (12,))),
    ],
)
def test_diverging_trends_fail_pre_trends_and_give_grade_d(method, design):
    checks, grade = run_checks(design.generate_panel(seed=1, drift=1.5), method)
    assert (checks["pre_trends"].verdict, grade) == ("failed", "D")


def test_effect_before_the_start_fails_placebo_dates():
    panel = PanelDesign(period_count=30, starts=(16,)).generate_panel(seed=1, effect=5)
    checks, _ = run_checks(replace(panel, starts=np.where(panel.is_treated, 20, panel.starts)))
    assert checks["placebo_dates"].verdict == "failed"
    assert checks["placebo_dates"].trials[-1].subject == "17"


def test_leave_one_out_names_the_dominant_control():
    panel = PanelDesign(1, 30, 24, (16,), level_spread=1).generate_panel(seed=1)
    outcome = panel.outcome.copy()
    outcome[0] = outcome[7]
    outcome[7, 16:] -= 12
    checks, _ = run_checks(replace(panel, outcome=outcome), "synthetic_control")
    assert checks["leave_one_out"].verdict != "passed"
    assert checks["leave_one_out"].trials[0].subject == "city 007"


def test_swapped_controls_fails_if_other_controls_reverse_the_effect():
    panel = PanelDesign().generate_panel(seed=1, effect=5)
    other_controls = add_to_outcome(panel, 9 * (panel.is_post & ~panel.is_treated[:, None]))
    checks, grade = run_checks(panel, other_controls_panel=other_controls)
    assert (checks["swapped_controls"].verdict, grade) == ("failed", "C")


def test_pre_fit_warns_for_unit_outside_the_range_of_controls():
    panel = ONE_TREATED.generate_panel(seed=1)
    checks, _ = run_checks(add_to_outcome(panel, 30 * panel.is_treated[:, None]), "synthetic_control")
    assert checks["pre_fit"].verdict == "warned"


def test_single_pre_period_limits_the_grade_to_c():
    checks, grade = run_checks(PanelDesign(period_count=2, starts=(1,)).generate_panel(seed=1, effect=5))
    assert (checks["pre_trends"].verdict, grade) == ("impossible", "C")


def test_attribution_locates_effect_by_segment_phase_and_part():
    panel = PanelDesign(12, 24, 16, (8,)).generate_panel(seed=1)
    is_north = np.arange(36) % 2 == 0
    effects = 400.0 * (panel.is_under_treatment & is_north[:, None] & (np.arange(16) >= 12))
    panel = replace(
        add_to_outcome(panel, effects),
        segments={"region": tuple(np.where(is_north, "north", "south"))},
        parts={"old": panel.outcome + effects / 4, "new": effects * 3 / 4},
    )
    by_segment, by_phase, by_part = attribute_effect(Study(panel, "did"), is_log_scale=False)
    assert [subgroup.value for subgroup in by_segment.subgroups] == pytest.approx([200, 0], abs=1)
    assert [subgroup.value for subgroup in by_phase.subgroups] == pytest.approx([0, 200], abs=1)
    assert by_part.relation == "sum"
    assert [subgroup.share for subgroup in by_part.subgroups] == pytest.approx([0.25, 0.75], abs=0.01)


def test_attribution_reports_factors_of_a_product_in_logs():
    panel = PanelDesign().generate_panel(seed=1)
    price = np.where(panel.is_under_treatment, 1.2, 1.0)
    panel = replace(panel, outcome=panel.outcome * price, parts={"orders": panel.outcome, "price": price})
    by_part = attribute_effect(Study(panel, "did"), is_log_scale=False)[-1]
    assert by_part.relation == "product"
    assert [subgroup.value for subgroup in by_part.subgroups] == pytest.approx([0, np.log(1.2)], abs=0.015)
