"""Measures the review's bias and interval coverage against counterfactual runs, over several seeds.

usage: python -m scripts.twin_trials [SEED_COUNT [option of `fleet trial` ...]]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from fleet.review.findings import Findings
from fleet.review.request import Request
from fleet.review.workflow import review
from fleet.scenario.options import Scenario
from sims.config.options import parse_options
from sims.workflows.run_panels import build_run_request, simulate_with_counterfactual

OUTCOMES = ("mean_fare_yuan", "income_yuan", "orders", "fill_rate")


def run_trial(seed: int, options: list[str]) -> list[Findings]:
    """Simulate a run and its counterfactual, and return the findings for each of OUTCOMES."""
    scenario = parse_options(Scenario, [*options, f"seed={seed}"], __doc__, "trial")
    with tempfile.TemporaryDirectory() as directory:
        run, twin = simulate_with_counterfactual(scenario, directory)
        requests = (build_run_request(Request(outcome=name, twin=twin, refits=20), run) for name in OUTCOMES)
        return [review(request, Path(directory, str(request.outcome))).findings for request in requests]


def summarise_outcome(trials: tuple[Findings, ...]) -> str:
    """Return the Markdown table row of one outcome, from its findings for each seed."""
    effects = np.array([findings.ground_truth.effect for findings in trials])
    spillovers = np.array([findings.ground_truth.spillover for findings in trials])
    errors = np.array([findings.ground_truth.estimation_error for findings in trials])
    low, high = np.array([findings.interval for findings in trials]).T

    def format_mean(values: np.ndarray) -> str:
        return f"{values.mean():.4g} ± {values.std(ddof=1) / np.sqrt(len(values)):.3g}"

    def format_coverage(values: np.ndarray) -> str:
        return f"{((low <= values) & (values <= high)).sum()} of {len(trials)}"

    cells = [format_mean(errors), format_coverage(effects), format_mean(spillovers)]
    cells += [format_mean(errors + spillovers), format_coverage(effects - spillovers)]
    return f"| {trials[0].specification.outcome} | {effects.mean():.4g} | {' | '.join(cells)} |"


if __name__ == "__main__":
    results = [run_trial(seed, sys.argv[2:]) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 20)]
    print("| Outcome | Truth | Bias | Covered | Spillover | Bias without it | Covered without it |")
    print("|---|---|---|---|---|---|---|", *map(summarise_outcome, zip(*results, strict=True)), sep="\n")
