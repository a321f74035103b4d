"""Compare finished runs, with intervals paired by seed.

    fleet compare outputs/greedy-* outputs/planner-*

Runs that differ only in their seed form a group, and each group is compared with the first. For a
fork, it also shows the first step that differs from the parent's. Directories of `fleet eval` give one
page with a row for each model.
"""

from pathlib import Path

from fleet.core.validation import FrozenModel
from fleet.report.sweep_metrics import MetricName
from sims.config.options import parse_options
from sims.config.output_paths import generate_output_path


class CompareOptions(FrozenModel):
    """The options of `fleet compare`."""

    runs: tuple[str, ...] = ()
    """Directories of runs, sweeps or evaluations, as [A,B]. They may also be positional arguments."""
    out: str | None = None
    """A new directory or URI for the table and the report. By default it is under outputs/."""
    metric: MetricName = "net"
    """The figure to lead with, such as fill_rate or platform_revenue. docs/sweeps.md lists them."""


def main(arguments: list[str]) -> int:
    locations = [argument for argument in arguments if _is_location(argument)]
    overrides = [_add_list_brackets(argument) for argument in arguments if argument not in locations]
    options = parse_options(CompareOptions, overrides, __doc__)
    from fleet.report.evaluation import compare_evaluations, contains_evaluations  # imported late for --help
    from fleet.storage.run_directory import RunDirectory
    from sims.sweeps.collect_runs import compare_stored_runs
    from sims.sweeps.printing import print_sweep_result
    from sims.workflows.evaluation_output import print_evaluations

    output_directory = RunDirectory(options.out or generate_output_path("compare"))
    directories = [RunDirectory(location) for location in (*options.runs, *locations)]
    if any(map(contains_evaluations, directories)):
        compare_evaluations(directories, output_directory)
        print_evaluations(output_directory)
    else:
        compare_stored_runs([*options.runs, *locations], output_directory, options.metric)
        print_sweep_result(output_directory)
    return 0


def _is_location(argument: str) -> bool:
    """Return whether `argument` is a positional path or URI. Either may contain an equals sign."""
    key, equals_sign, _ = argument.partition("=")
    return not argument.startswith("-") and (not equals_sign or "://" in key or Path(argument).is_dir())


def _add_list_brackets(argument: str) -> str:
    """Rewrite `runs=A,B` as `runs=[A,B]`."""
    key, _, text = argument.partition("=")
    return f"runs=[{text}]" if key == "runs" and not text.startswith("[") else argument
