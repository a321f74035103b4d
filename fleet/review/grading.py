"""The evidence grade from A to D, which rates how reliable the estimate is, whatever its size or sign."""

from fleet.review.check_results import CheckResult
from fleet.review.methods.selection import MIN_CLUSTER_COUNT
from fleet.review.study import Study

_VERDICT_PENALTIES = {"passed": 0, "impossible": 0, "warned": 1, "failed": 2}


def find_limitations(study: Study, checks: dict[str, CheckResult]) -> dict[str, int]:
    """Return the weaknesses of the design, which no check can offset, with their penalties in grades.

    The names are keys under `risks:` in the report's phrases.
    """
    panel = study.observed_panel
    penalties = {
        "untested_trends": 2 * (checks["pre_trends"].verdict == "impossible"),
        "lone_unit": 2 * (study.variance_source == "periods"),
        "few_units": int(min(panel.treated_count, panel.control_count) < MIN_CLUSTER_COUNT),
        "many_gaps": int(panel.is_missing.mean() > 0.1),
        "staggered_twfe": int(study.method_name == "twfe" and len(panel.cohorts) > 1),
    }
    return {name: penalty for name, penalty in penalties.items() if penalty}


def compute_grade(study: Study, checks: dict[str, CheckResult]) -> str:
    """Return A, lowered for the worst limitation and for the worst check. Failed pre-trends give D."""
    penalty = max(find_limitations(study, checks).values(), default=0)
    penalty += max(_VERDICT_PENALTIES[check.verdict] for check in checks.values())
    return "D" if checks["pre_trends"].verdict == "failed" else "ABCD"[min(penalty, 3)]
