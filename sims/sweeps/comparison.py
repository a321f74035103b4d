"""Compares each group of runs with the first, paired by seed, with 95% t intervals of each figure."""

from collections.abc import Sequence
from statistics import fmean, stdev

from fleet.core.confidence import get_t_margin
from fleet.report.sweep import write_sweep_report
from fleet.report.sweep_metrics import DEFAULT_CURRENCY, METRICS
from fleet.storage.comparison_schema import (
    COMPARISON_FILE,
    SWEEP_FORMAT,
    ComparedGroup,
    Estimate,
    SweepComparison,
)
from fleet.storage.run_directory import RunDirectory
from sims.sweeps import storage
from sims.sweeps.divergence import find_parent, measure_divergence
from sims.sweeps.storage import RunMetrics, SweepRow

MAX_FORKS = 100
"""The number of forks whose divergence a comparison measures."""

_RunsBySeed = dict[int | None, list[RunMetrics]]


def compare_groups(rows: Sequence[SweepRow], default_label: str = "defaults") -> list[ComparedGroup]:
    """Group the finished `rows` by their options, in order of first appearance, and summarise each group.

    Runs that have the same options and the same seed are averaged into one observation. `default_label`
    names the group that has none of the options.
    """
    runs_by_options: dict[tuple[tuple[str, str], ...], _RunsBySeed] = {}
    for row in rows:
        if row.metrics:
            runs_by_seed = runs_by_options.setdefault(tuple(row.options.items()), {})
            runs_by_seed.setdefault(row.seed, []).append(row.metrics)
    groups: list[ComparedGroup] = []
    for options, runs_by_seed in runs_by_options.items():
        runs, baseline = _list_runs(runs_by_seed), next(iter(runs_by_options.values())) if groups else {}
        estimates = {name: _estimate_metric(name, runs_by_seed, baseline) for name in METRICS}
        net = estimates.pop("net")
        assert net
        groups.append(
            {
                "label": " ".join(map("=".join, options))
                or (default_label if len(runs_by_options) > 1 else "all"),
                "options": dict(options),
                "runs": len(runs),
                **net,
                "mean_per_driver": net["mean"] / fmean(run["drivers"] for run in runs),
                "seed_changed_nothing": _ignores_seed(runs_by_seed),
                "currency": _get_currency(runs_by_seed),
                "metrics": {name: estimate for name, estimate in estimates.items() if estimate},
            }
        )
    return groups


def _estimate_metric(name: str, runs_by_seed: _RunsBySeed, baseline: _RunsBySeed) -> Estimate | None:
    """Return the mean of a figure and its difference from `baseline`, or None if a run lacks the figure.

    Amounts in different currencies have no difference.
    """
    if not (values := _average_by_seed(name, runs_by_seed)):
        return None
    is_comparable = baseline and (
        METRICS[name].unit != "money" or _get_currency(baseline) == _get_currency(runs_by_seed)
    )
    baseline_values = _average_by_seed(name, baseline) if is_comparable else {}
    differences = [value - baseline_values[seed] for seed, value in values.items() if seed in baseline_values]
    ignores_seed = _ignores_seed(runs_by_seed)
    return {
        "mean": fmean(values.values()),
        "interval": None if ignores_seed else _compute_interval(list(values.values())),
        "pairs": len(differences),
        "difference": fmean(differences) if differences else None,
        "difference_interval": None
        if ignores_seed and _ignores_seed(baseline)
        else _compute_interval(differences),
    }


def build_comparison(
    directory: RunDirectory,
    rows: Sequence[SweepRow],
    option_keys: list[str],
    metric: str = "net",
    default_label: str = "defaults",
) -> SweepComparison:
    """Compare the groups of `rows`, and each fork among them with its parent.

    Args:
        directory: The directory to which the rows' locations are relative.
        rows: One row for each job or compared run.
        option_keys: The options that distinguish the groups.
        metric: The figure that the table and the report lead with.
        default_label: Names the group that has none of `option_keys`.
    """
    comparison = SweepComparison(
        format=SWEEP_FORMAT,
        options=option_keys,
        failed=sum(row.metrics is None for row in rows),
        groups=compare_groups(rows, default_label),
        metric=metric,
    )
    runs = [(row, storage.locate_run(directory, row.location)) for row in rows if row.metrics]
    directories = [run for _, run in runs]
    for row, run in runs:
        if len(comparison.get("forks", ())) < MAX_FORKS and (parent := find_parent(run, directories)):
            label = " ".join([*map("=".join, row.options.items()), f"seed={row.seed}"])
            comparison.setdefault("forks", []).append(measure_divergence(run, parent, label))
    return comparison


def write_comparison(directory: RunDirectory, rows: Sequence[SweepRow], comparison: SweepComparison) -> None:
    """Write `sweep.parquet`, `comparison.json` and `report.html`."""
    storage.write_sweep_table(directory, rows, comparison["options"])
    directory.write_json(COMPARISON_FILE, comparison)
    write_sweep_report(directory)


def _list_runs(runs_by_seed: _RunsBySeed) -> list[RunMetrics]:
    return [run for repeats in runs_by_seed.values() for run in repeats]


def _average_by_seed(name: str, runs_by_seed: _RunsBySeed) -> dict[int | None, float]:
    """Return each seed's mean of a figure, or nothing if any run lacks it."""
    values = {seed: storage.average_metric(name, repeats) for seed, repeats in runs_by_seed.items()}
    return {} if None in values.values() else {seed: value or 0.0 for seed, value in values.items()}


def _ignores_seed(runs_by_seed: _RunsBySeed) -> bool:
    return len(runs_by_seed) > 1 and len({run["digest"] for run in _list_runs(runs_by_seed)}) == 1


def _get_currency(runs_by_seed: _RunsBySeed) -> str:
    return _list_runs(runs_by_seed)[0].get("currency", DEFAULT_CURRENCY)


def _compute_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Return the interval of the mean, or None for fewer than two values.

    `get_mean_interval` rounds differently, which would change the last digits of a resumed sweep's file.
    """
    if len(values) < 2:
        return None
    margin = get_t_margin(stdev(values), len(values) - 1) / len(values) ** 0.5
    return fmean(values) - margin, fmean(values) + margin
