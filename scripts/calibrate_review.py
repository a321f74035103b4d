"""Measures the review's interval coverage, false positive rate and grade sensitivity on generated panels.

usage: python -m scripts.calibrate_review [PANEL_COUNT [DESIGN ...]]

Each figure uses its own PANEL_COUNT panels (default 1,000). Checks make only 20 refits, to save time.
"""

import sys
import warnings

from fleet.review.check_registry import CHECKS, plan_checks
from fleet.review.data.preparation import PreparedPanel
from fleet.review.grading import compute_grade
from fleet.review.study import Study
from tests.review.generated_panels import PanelDesign

EFFECT = 2.0
DESIGNS = {
    "did": ("did", PanelDesign(10, 20, 12, (8,))),
    "did_gaps": ("did", PanelDesign(6, 12, 12, (8,), missing_fraction=0.08)),
    "did_few": ("did", PanelDesign(2, 15, 12, (7,))),
    "staggered": ("staggered", PanelDesign(12, 12, 10, (6, 7, 8))),
    "synthetic_control": ("synthetic_control", PanelDesign(1, 15, 16, (12,), 0.3, level_spread=1)),
    "synthetic_did": ("synthetic_did", PanelDesign(3, 15, 16, (12,), factor_scale=0.3)),
}


def generate_study(method: str, design: PanelDesign, seed: int, effect: float, drift: float = 0.0) -> Study:
    panel = design.generate_panel(seed, effect, drift).drop_incomparable()
    assert panel is not None
    return Study(panel, method, seed, refits=20)


def grade_study(study: Study) -> str:
    """Run the study's checks and return its grade. Stop at D, which no later check can raise."""
    prepared, results = PreparedPanel(study.observed_panel), {}
    for name in plan_checks(study, prepared):
        results[name] = CHECKS[name].run_check(study, prepared)
        if compute_grade(study, results) == "D":
            break
    return compute_grade(study, results)


def calibrate_design(name: str, panel_count: int) -> str:
    """Return the Markdown table row of the design called `name`."""
    method, design = DESIGNS[name]
    # By the start, the groups are 4 noise deviations apart, or 10 if few units are treated.
    drift = (4 if design.treated_count > 4 else 10) / (min(design.starts) - 1)
    covered_count = false_positive_count = lowered_count = 0
    for seed in range(panel_count):
        covered_count += generate_study(method, design, seed, EFFECT).effect.covers_value(EFFECT)
        parallel, diverging = (generate_study(method, design, panel_count + seed, 0, d) for d in (0.0, drift))
        false_positive_count += parallel.effect.is_significant
        lowered_count += grade_study(diverging) > grade_study(parallel)
    rates = (f"{count / panel_count:.1%}" for count in (covered_count, false_positive_count, lowered_count))
    return f"| {name} | {' | '.join(rates)} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Design | Coverage | False positives | Grade lowered |\n|---|---|---|---|")
    for design_name in sys.argv[2:] or DESIGNS:
        print(calibrate_design(design_name, int(sys.argv[1]) if sys.argv[1:] else 1000), flush=True)
