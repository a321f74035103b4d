"""What a sweep of forks adds to a sweep of runs: its parents, and each job's preparation and hash."""

import hashlib
from dataclasses import replace

from fleet.core.errors import FleetError
from fleet.storage.run_directory import RunDirectory
from sims.config.fork_options import ForkOptions
from sims.config.option_values import parse_value
from sims.sweeps.collect_runs import build_rows, open_runs
from sims.sweeps.job_hash import hash_scenario
from sims.sweeps.search_space import SearchSpace
from sims.sweeps.storage import SweepRow
from sims.workflows.fork import PreparedFork, prepare_fork
from sims.workflows.resume import use_original_working_directory


def open_parents(space: SearchSpace) -> tuple[SearchSpace, dict[str, SweepRow]]:
    """Open the runs that the option `run` lists, in which a sweep stands for its finished jobs.

    Returns:
        `space` with one value of `run` for each parent, and each parent's row by that value. A row has the
        options in which the parents differ, with the prefix `parent.`.

    Raises:
        FleetError: A parent is missing or unfinished.
    """
    if not isinstance(texts := space.axes.get("run"), list):
        raise FleetError("option run is required")
    locations = (str(parse_value(ForkOptions, "run", text)) for text in texts)
    rows, _ = build_rows([run for location in locations for run in open_runs(location)])
    parents = {
        row.location: replace(row, options={f"parent.{key}": text for key, text in row.options.items()})
        for row in rows
    }
    return replace(space, axes=space.axes | {"run": list(parents)}), parents


def prepare_fork_job(options: ForkOptions) -> PreparedFork:
    return prepare_fork(RunDirectory.open(options.run), options.at, options.changes, options.driver_ids)


def hash_fork(fork: PreparedFork) -> str:
    """Hash the fork's options, its past, and the policy of each driver."""
    record = fork.manifest["fork"]
    with use_original_working_directory(fork.parent):
        parts = (
            hash_scenario(fork.scenario),
            record["minute"],
            record["phases"],
            list(fork.inputs.policy_names),
        )
    return hashlib.sha256(repr((*parts, fork.parent.read_summary()["digest"])).encode()).hexdigest()[:12]
