"""The suite `sweep`: a sweep of 12 jobs, against the same jobs run one by one as separate processes."""

from collections.abc import Iterator
from functools import partial

from fleet.storage.run_directory import RunDirectory
from sims.bench.harness import CaseResult, Harness, Metrics, run_command
from sims.sweeps.search_space import SearchSpace
from sims.sweeps.storage import SWEEP_TABLE

SWEEP_ARGUMENTS = ["policy=greedy,rules,planner", "seed=0,1,2,3", "drivers.count=20"]


def measure_sweep(harness: Harness) -> Iterator[CaseResult]:
    """Measure one baseline for each engine. `inline` is the faster, as `ray` starts Ray for every run."""
    for engine in ("engine=inline", "engine=ray"):
        case = partial(_compare_sweep_with_separate_runs, harness, engine)
        yield harness.measure_case(f"12 jobs, against one by one with {engine}", case)


def _compare_sweep_with_separate_runs(harness: Harness, engine_option: str) -> Metrics:
    run_command("run", "days=1", "engine=inline", f"out={harness.allocate_path()}")  # fill the caches
    sweep_directory = RunDirectory(harness.allocate_path())
    sweep_seconds = run_command("run", "-m", *SWEEP_ARGUMENTS, f"out={sweep_directory}")["seconds"]
    separate_seconds, digests = 0.0, []
    for options in SearchSpace.from_arguments(SWEEP_ARGUMENTS).expand_grid():
        run, arguments = RunDirectory(harness.allocate_path()), map("=".join, options.items())
        separate_seconds += run_command("run", *arguments, engine_option, f"out={run}")["seconds"]
        digests.append(run.read_summary()["digest"])
    return {
        "seconds": sweep_seconds,
        "one_by_one_seconds": separate_seconds,
        "share": sweep_seconds / separate_seconds,
        "same_digests": float(sweep_directory.read_table(SWEEP_TABLE)["digest"].to_pylist() == digests),
    }
