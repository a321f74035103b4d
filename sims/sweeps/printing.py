"""Prints a stored sweep or comparison on the terminal."""

import sys

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from fleet.core.directory import Directory
from fleet.core.terminal import print_escaped
from fleet.report.sweep_metrics import DEFAULT_CURRENCY, METRICS
from fleet.storage.comparison_schema import (
    COMPARISON_FILE,
    SWEEP_FORMAT,
    SWEEP_TABLE,
    ComparedGroup,
    ForkDivergence,
    SweepComparison,
    TargetResult,
    get_estimate,
)

MAX_PRINTED_FORKS = 12
_MARKET_COLUMNS = {
    "fill_rate": "fill rate",
    "match_minutes_median": "minutes to match",
    "platform_revenue": "revenue",
    "subsidy_cost": "subsidies",
    "empty_share": "empty",
    "income_median": "median income",
}


def print_sweep_result(directory: Directory) -> int:
    """Print each group and each failure. Return the exit code: 1 if a job failed or dropped a driver."""
    comparison: SweepComparison = directory.read_versioned_json(COMPARISON_FILE, SWEEP_FORMAT)
    groups, jobs = comparison["groups"], directory.read_table(SWEEP_TABLE).to_pylist()
    metric_name = comparison.get("metric", "net")
    console = Console(width=None if sys.stdout.isatty() else 200)
    console.print(_build_metric_table(groups, metric_name))
    if any(get_estimate(group, "fill_rate") for group in groups):
        console.print(_build_market_table(groups))
    for group in groups:
        if group["seed_changed_nothing"]:
            print_escaped(f"{group['label']}: the seed changed nothing, so its runs are one observation")
    if groups and all(group["runs"] == 1 for group in groups):
        print("one run of each gives no interval; sweep over seeds, as in seed=0,1,2")
    for fork in comparison.get("forks", [])[:MAX_PRINTED_FORKS]:
        print_escaped(_describe_divergence(fork))
    for result in comparison.get("targets", ()):
        print_escaped(_describe_target(result, metric_name))
    if best := comparison.get("best"):
        print_escaped(
            f"best: {best['label']}; the best of many trials is biased upwards, so confirm it on new seeds"
        )
    faulty_jobs = [job for job in jobs if job["error"] or job["dropped"]]
    for job in faulty_jobs:
        fault = f"failed: {job['error']}" if job["error"] else f"dropped {job['dropped']} drivers"
        print_escaped(f"job {job['job']} {fault}", file=sys.stderr)
    print(f"{len(jobs) - comparison['failed']} of {len(jobs)} runs, written to {directory}")
    return 1 if faulty_jobs else 0


def _build_metric_table(groups: list[ComparedGroup], name: str) -> Table:
    metric = METRICS[name]
    table = _create_table(
        "runs", metric.title, "95% interval", "against the first", "paired 95% interval", "net a driver", ""
    )
    for group in groups:
        cells = [""] * 4
        if estimate := get_estimate(group, name):
            cells = [
                metric.format_value(estimate["mean"]),
                metric.format_interval(estimate["interval"]),
                metric.format_value(estimate["difference"], "+"),
                metric.format_interval(estimate["difference_interval"]),
            ]
        per_driver, currency = f"{group['mean_per_driver']:,.0f}", group.get("currency", DEFAULT_CURRENCY)
        table.add_row(Text(group["label"]), str(group["runs"]), *cells, per_driver, currency)
    return table


def _build_market_table(groups: list[ComparedGroup]) -> Table:
    """Show each headline figure of the market as its mean ± half of its interval."""
    table = _create_table(*_MARKET_COLUMNS.values())
    for group in groups:
        cells = []
        for name in _MARKET_COLUMNS:
            estimate, metric = get_estimate(group, name), METRICS[name]
            cells.append(metric.format_value(estimate["mean"]) if estimate else "")
            if estimate and estimate["interval"]:
                cells[-1] += f" ±{metric.format_value(estimate['interval'][1] - estimate['mean'])}"
        table.add_row(Text(group["label"]), *cells)
    return table


def _create_table(*titles: str) -> Table:
    return Table(Column(overflow="fold"), *(Column(title, justify="right") for title in titles), box=None)


def _describe_divergence(fork: ForkDivergence) -> str:
    subject = f"{fork['label']}: forked at {fork['fork_time']}"
    if not (first := fork["first_difference"]):
        return f"{subject}, and never diverges from its parent"
    return (
        f"{subject}, and diverges at {first['time']};"
        f" {fork['diverged_drivers']} of {fork['drivers']} drivers differ\n"
        f"  step {first['step']} of {first['driver_id']} in the parent: {first['parent_action']};"
        f" in the fork: {first['fork_action']}"
    )


def _describe_target(result: TargetResult, metric_name: str) -> str:
    metric = METRICS[metric_name]
    scope = "".join(f" with {key}={text}" for key, text in result["options"].items())
    goal = f"{metric.title} {metric.format_value(result['target'])}{scope}"
    if result.get("failed"):
        return f"{goal}: the search stopped, as a job failed, dropped a driver or lacks {metric_name}"
    if result["value"] is None:
        return f"{goal}: not reached in the range of {result['key']}"
    interval = f" (95% interval {metric.format_interval(result['interval'])})" if result["interval"] else ""
    answer = f"{result['key']}={result['value']:.10g}"
    return f"{goal}: the least is {answer}, with {metric.format_value(result['mean'])}{interval}"
