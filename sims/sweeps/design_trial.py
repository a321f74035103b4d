"""`fleet trial design=`: sweeps a baseline, a full roll-out and each design over the same seeds."""

import sys
from collections.abc import Mapping
from statistics import fmean

from rich.console import Console
from rich.table import Column, Table

from fleet.core.errors import FleetError
from fleet.core.terminal import print_escaped
from fleet.market.intervention_settings import InterventionSettings
from fleet.report.page import REPORT_FILE
from fleet.review.experiments import trial_results
from fleet.review.experiments.designs import TrialAnalysis
from fleet.review.experiments.options import UNITS_BY_DESIGN, Design, DesignOptions
from fleet.review.experiments.trial_results import DesignResult, SeedTruth, TrialResult
from fleet.storage.run_directory import RunDirectory
from sims.sweeps.collect_runs import read_complete_runs
from sims.sweeps.layout import SweepLayout, get_default_location
from sims.sweeps.search_space import SearchSpace
from sims.sweeps.storage import SWEEP_FILE
from sims.sweeps.sweep import run_sweep
from sims.workflows.progress import Display

_DEFAULT_ARGUMENTS = ("--config-name=design_trial", "seed=range(0,10)")
_DEFAULT_SHARE = 0.5


def run_design_trial(
    options: DesignOptions, arguments: list[str], display: Display
) -> tuple[RunDirectory, TrialResult]:
    """Run the jobs that the trial's directory lacks, score each design, and store the result.

    Args:
        options: The designs and their analysis.
        arguments: The arguments of a sweep, in which only `seed` has several values.
        display: Receives a message for each job.

    Raises:
        FleetError: An option is invalid, `out` holds something else, or a job failed.
    """
    sweep_arguments = [*_DEFAULT_ARGUMENTS, *arguments]
    space = SearchSpace.from_arguments(sweep_arguments)
    intervention = _resolve_intervention(space, options)
    washout_minutes = options.washout_minutes
    if washout_minutes is None:
        washout_minutes = intervention.block_minutes / 4
    if washout_minutes >= intervention.block_minutes:
        raise FleetError(
            f"washout_minutes={washout_minutes:g} must be shorter than "
            f"intervention.block_minutes={intervention.block_minutes}"
        )
    directory = RunDirectory(SweepLayout.from_space(space).location or get_default_location(sweep_arguments))
    if not directory.contains_file(f"truth/{SWEEP_FILE}"):
        directory.ensure_empty()

    def run_jobs(name: str, units: str, shares: str) -> list[dict[int, RunDirectory]]:
        overrides = [f"intervention.unit={units}", f"intervention.share={shares}", f"out={directory / name}"]
        sweep = run_sweep([*sweep_arguments, *overrides], display, directory / name)
        return read_complete_runs(sweep, ["intervention.unit", "intervention.share"])

    # Every kind of intervention allows unit=time, and with a share of 0 or 1 the unit has no effect.
    baselines, rollouts = run_jobs("truth", "time", "0,1")
    design_units = ",".join(UNITS_BY_DESIGN[design] for design in options.design)
    design_runs = run_jobs("designs", design_units, str(intervention.share))
    analyses = {
        seed: TrialAnalysis.from_rollout(run, options.outcome, intervention, washout_minutes)
        for seed, run in rollouts.items()
    }
    seeds = [
        SeedTruth(
            seed=seed,
            baseline=analysis.measure_mean(baselines[seed]),
            rollout=analysis.measure_mean(rollouts[seed]),
        )
        for seed, analysis in analyses.items()
    ]
    true_effects = [truth["rollout"] - truth["baseline"] for truth in seeds]
    result: TrialResult = {
        "format": trial_results.TRIAL_FORMAT,
        "arguments": arguments,
        "outcome": options.outcome,
        "washout_minutes": washout_minutes,
        "baseline": fmean(truth["baseline"] for truth in seeds),
        "true_effect": trial_results.average_with_interval(true_effects),
        "seeds": seeds,
        "designs": [
            _evaluate_design(design, runs, analyses, true_effects)
            for design, runs in zip(options.design, design_runs, strict=True)
        ],
    }
    trial_results.write_trial(directory, result)
    return directory, result


def print_trial_result(directory: RunDirectory, result: TrialResult) -> int:
    """Print the true effect and each design's score. Return the exit code: 1 if a design has no estimate."""
    print(trial_results.format_truth(result))
    name_heading, *headings = trial_results.TABLE_HEADINGS
    table = Table(name_heading, *(Column(heading, justify="right") for heading in headings), box=None)
    for cells in trial_results.format_score_rows(result):
        table.add_row(*cells)
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    failed_designs = [design for design in result["designs"] if "error" in design]
    for design in failed_designs:
        print_escaped(f"design={design['design']} has no estimate: {design['error']}")
    print_escaped(f"Report: {directory / REPORT_FILE}")
    return 1 if failed_designs else 0


def _resolve_intervention(space: SearchSpace, options: DesignOptions) -> InterventionSettings:
    """Return the intervention with its `share` set, or raise FleetError if a design cannot test it."""
    if space.swept_keys:
        raise FleetError(f"a trial varies only design= and seed=; give {space.swept_keys[0]} one value")
    if space.settings.trials or space.settings.target is not None:
        raise FleetError("a trial takes neither sweep.trials nor sweep.target")
    if not isinstance(seeds := space.axes["seed"], list) or len(seeds) < 2:
        raise FleetError(
            "a trial with design= needs at least 2 seeds, as in seed=0,1,2 or 'seed=range(0,20)'"
        )
    if "intervention.unit" in space.axes:
        raise FleetError("design= sets intervention.unit; remove that option")
    overrides = space.first_values | {"intervention.unit": "time"}
    if space.config.intervention.kind == "none":
        raise FleetError("a trial needs intervention=subsidy, commission, demand or platform")
    settings = space.composer.build_options(space.compose_job(overrides, 0)).intervention
    if settings.share in (0, 1):
        raise FleetError(
            f"intervention.share={settings.share:g} leaves one arm empty; use a share such as 0.5"
        )
    if len(settings.from_day) > 1:
        raise FleetError(
            f"a trial with design= needs one intervention.from_day, not {list(settings.from_day)}"
        )
    if "city" in options.design and settings.cities:
        raise FleetError("design=city draws the treated cities at random; remove intervention.cities")
    settings = settings.model_copy(update={"share": settings.share or _DEFAULT_SHARE})
    for design in options.design:
        values = settings.model_dump() | {"unit": UNITS_BY_DESIGN[design]}
        InterventionSettings.validate_input(values, f"design={design}: ")
    return settings


def _evaluate_design(
    design: Design,
    runs: Mapping[int, RunDirectory],
    analyses: Mapping[int, TrialAnalysis],
    true_effects: list[float],
) -> DesignResult:
    try:
        estimates = [analysis.estimate_effect(runs[seed], design) for seed, analysis in analyses.items()]
    except FleetError as error:
        return {"design": design, "estimates": [], "error": str(error)}
    score = trial_results.score_design(estimates, true_effects)
    return {"design": design, "estimates": estimates, "score": score}
