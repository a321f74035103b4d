"""The `report.html` of a sweep or a comparison. It draws the stored intervals, and computes none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from fleet.core.directory import Directory
from fleet.report import sweep_figures
from fleet.report.estimate_figures import PlottedEstimate, build_interval_figure, build_progress_figure
from fleet.report.page import (
    GAIN_COLOUR,
    LOSS_COLOUR,
    MUTED_COLOUR,
    REPORT_FILE,
    TEMPLATE_DIRECTORY,
    write_report,
)
from fleet.report.sweep_metrics import DEFAULT_CURRENCY, METRICS
from fleet.storage.comparison_schema import (
    COMPARISON_FILE,
    SWEEP_FORMAT,
    SWEEP_TABLE,
    ComparedGroup,
    Estimate,
    SweepComparison,
    get_estimate,
)

MAX_FIGURE_ROWS, MAX_TABLE_ROWS = 30, 2000


def write_sweep_report(directory: Directory) -> None:
    """Write `report.html` from `comparison.json` and the `sweep` table in `directory`.

    Raises:
        FleetError: `comparison.json` is damaged or has an unsupported format.
    """
    comparison: SweepComparison = directory.read_versioned_json(COMPARISON_FILE, SWEEP_FORMAT)
    groups, jobs = comparison["groups"], directory.read_table(SWEEP_TABLE).to_pylist()
    metric = METRICS[metric_name := comparison.get("metric", "net")]
    is_minimized = comparison.get("is_minimized", metric.is_minimized)
    currencies = list(dict.fromkeys(group.get("currency", DEFAULT_CURRENCY) for group in groups))
    currency = " or ".join(currencies) or DEFAULT_CURRENCY
    samples = defaultdict(list)
    for job in (job for job in jobs if job.get(metric_name) is not None):
        samples[tuple(map(job.get, comparison["options"]))].append(job[metric_name])
    estimates = [(group, estimate) for group in groups if (estimate := get_estimate(group, metric_name))]
    ranking = sorted(estimates, key=lambda pair: pair[1]["mean"], reverse=not is_minimized)
    means = [
        replace(
            _build_point(group["label"], estimate["mean"], estimate["interval"]),
            samples=samples[tuple(map(group["options"].get, comparison["options"]))],
        )
        for group, estimate in ranking[:MAX_FIGURE_ROWS]
    ]
    trials = [PlottedEstimate(group["label"], item["mean"], colour=MUTED_COLOUR) for group, item in estimates]
    best_means = list(accumulate((trial.value for trial in trials), min if is_minimized else max))
    title = metric.format_title(currency)
    figures = {
        "mean_figure": build_interval_figure(means, title),
        "difference_figure": build_interval_figure(
            _build_differences(ranking[:MAX_FIGURE_ROWS], is_minimized),
            f"difference in {title}",
            include_zero=True,
        ),
        "progress_figure": build_progress_figure(trials, best_means, "setting tried", title),
        "target_figure": sweep_figures.build_target_figure(comparison.get("targets", ()), estimates, title),
    }
    write_report(
        directory,
        TEMPLATE_DIRECTORY / "sweep.html",
        title=f"A comparison of {len(jobs):,} run{'s' * (len(jobs) != 1)}",
        comparison=comparison,
        metric=metric,
        metric_name=metric_name,
        metrics=METRICS,
        get_estimate=get_estimate,
        is_minimized=is_minimized,
        currency=currency,
        has_several_currencies=len(currencies) > 1,
        ranking=ranking[:MAX_TABLE_ROWS],
        detailed_groups=groups[:MAX_FIGURE_ROWS],
        jobs=jobs,
        listed_jobs=jobs[:MAX_TABLE_ROWS],
        linked_runs={job["folder"] for job in jobs[:MAX_TABLE_ROWS] if _has_report(directory, job["folder"])},
        fork_figure=sweep_figures.build_fork_figure(comparison.get("forks", [])[:MAX_FIGURE_ROWS], currency),
        **{name: sweep_figures.apply_metric_format(figure, metric) for name, figure in figures.items()},
    )


def _build_point(label: str, value: float, interval: Sequence[float] | None) -> PlottedEstimate:
    return (
        PlottedEstimate(label, value, interval[0], interval[1]) if interval else PlottedEstimate(label, value)
    )


def _build_differences(
    ranking: Sequence[tuple[ComparedGroup, Estimate]], is_minimized: bool
) -> list[PlottedEstimate]:
    """Return each difference from the first group, coloured if its interval excludes zero."""
    higher_colour, lower_colour = (LOSS_COLOUR, GAIN_COLOUR) if is_minimized else (GAIN_COLOUR, LOSS_COLOUR)
    points = []
    for group, estimate in ranking:
        if estimate["difference"] is not None:
            lower, upper = estimate["difference_interval"] or (0, 0)
            colour = higher_colour if lower > 0 else lower_colour if upper < 0 else MUTED_COLOUR
            point = _build_point(group["label"], estimate["difference"], estimate["difference_interval"])
            points.append(replace(point, colour=colour))
    return points


def _has_report(sweep_directory: Directory, run_location: str) -> bool:
    """Return whether a link would work. A sweep stores relative locations, and a comparison absolute ones."""
    if Path(run_location).is_absolute():
        return Path(run_location, REPORT_FILE).is_file()
    return "://" not in run_location and sweep_directory.contains_file(f"{run_location}/{REPORT_FILE}")
