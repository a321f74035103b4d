"""`fleet run -m` and `fleet fork -m`: plans a sweep, runs its jobs and writes their comparison."""

import contextlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.utils import env_override
from omegaconf import OmegaConf

from fleet.core.errors import FleetError
from fleet.core.locks import lock_directory
from fleet.storage.comparison_schema import SWEEP_FORMAT, SweepComparison, get_estimate
from fleet.storage.run_directory import RunDirectory
from sims.config.extras import require_extra
from sims.config.hydra_job import CallbackGroup
from sims.sweeps.comparison import build_comparison, write_comparison
from sims.sweeps.fork_jobs import open_parents
from sims.sweeps.jobs import SweepJob, plan_jobs
from sims.sweeps.layout import SweepLayout, check_job_directory, get_default_location, record_job_hash
from sims.sweeps.plugin_runner import PluginRunner
from sims.sweeps.runner import SweepRunner
from sims.sweeps.search_space import SearchSpace
from sims.sweeps.storage import SWEEP_FILE, SweepManifest, SweepRow, read_run_metrics
from sims.sweeps.target_search import find_searched_key, search_targets
from sims.workflows.manifest import is_legacy_manifest
from sims.workflows.progress import Display

MULTIRUN_FILE = "multirun.yaml"
_RELEASED_DEFAULTS = {
    "days": "31",
    "world.speed_kmh": "60",
    "world.detour": "1",
    "world.round_positions": "false",
}
"""The defaults of release 0.1.0 that have changed since. Its sweeps resume with them."""


def run_sweep(
    arguments: list[str],
    display: Display | None = None,
    directory: RunDirectory | None = None,
    command: str = "run",
) -> RunDirectory:
    """Run a sweep and return its directory. Jobs that the directory already holds are not run again.

    A job that fails is recorded in `sweep.parquet`, and does not stop the others.

    Args:
        arguments: The `key=values` arguments, and Hydra's flags.
        display: Receives the messages. By default they are discarded.
        directory: Replaces the option `out`.
        command: `run`, or `fork`.

    Raises:
        FleetError: The options of every job are invalid, or the directory holds something else. Nothing
            has then been started or written.
    """
    space, display = SearchSpace.from_arguments(arguments, command), display or Display()
    space, parents = open_parents(space) if command == "fork" else (space, {})
    layout, settings, hydra_settings = SweepLayout.from_space(space), space.settings, space.config.hydra
    directory = directory or RunDirectory(layout.location or get_default_location(arguments))
    if settings.trials:
        require_extra("tuning")
    elif settings.target is not None:
        find_searched_key(space)
    if directory.contains_file(SWEEP_FILE):
        directory.read_versioned_json(SWEEP_FILE, SWEEP_FORMAT)
    else:
        directory.ensure_empty()
    # A search's jobs are not known yet, so the first value of each option is validated instead.
    is_search = settings.trials or settings.target is not None
    jobs = plan_jobs(space, [space.first_values] if is_search else space.expand_grid(), layout)
    if all(job.error for job in jobs):
        raise FleetError(jobs[0].error)
    _find_distinct_jobs(jobs, directory)  # raises before anything is written
    callbacks, runner = CallbackGroup(space.config), None
    if "_target_" in hydra_settings.launcher:
        runner = PluginRunner(directory, space, callbacks, display)
    sweep = _Sweep(
        space, layout, directory, runner or SweepRunner(directory, settings.jobs, display), display, parents
    )
    event_arguments = {"config": space.config, "config_name": hydra_settings.job.config_name}
    callbacks.notify_callbacks("on_multirun_start", **event_arguments)
    with lock_directory(directory), env_override(dict(hydra_settings.job.env_set)):
        manifest = SweepManifest(
            format=SWEEP_FORMAT, arguments=arguments, directory=str(Path.cwd()), attempt=secrets.token_hex(8)
        )
        directory.write_json(SWEEP_FILE, manifest | ({} if command == "run" else {"command": command}))
        directory.write_bytes(MULTIRUN_FILE, OmegaConf.to_yaml(space.config).encode())
        try:
            sweep.run_and_compare(jobs)
        except KeyboardInterrupt:
            display.log_message(f"the sweep has stopped; continue it with: fleet resume run={directory}")
            raise
    callbacks.notify_callbacks("on_multirun_end", **event_arguments)
    return directory


def resume_sweep(directory: RunDirectory, display: Display | None = None) -> RunDirectory:
    """Repeat a stored sweep's command, in its original working directory if that still exists."""
    manifest: SweepManifest = directory.read_versioned_json(SWEEP_FILE, SWEEP_FORMAT)
    arguments, command = manifest["arguments"], manifest.get("command", "run")
    with contextlib.chdir(manifest["directory"] if Path(manifest["directory"]).is_dir() else "."):
        if command == "run" and _has_only_legacy_jobs(directory):
            axes = SearchSpace.from_arguments(arguments).axes
            defaults = [f"{key}={text}" for key, text in _RELEASED_DEFAULTS.items() if key not in axes]
            arguments = [*defaults, *arguments, "out=null"]  # release 0.1.0 did not interpolate `out`
        return run_sweep(arguments, display, directory, command)


@dataclass
class _Sweep:
    """Runs batches of jobs in a locked directory, and keeps a row for each job."""

    space: SearchSpace
    layout: SweepLayout
    directory: RunDirectory
    runner: SweepRunner | PluginRunner
    display: Display
    parents: dict[str, SweepRow]
    """In a sweep of forks, each parent's row by its value of `run`."""
    rows: list[SweepRow] = field(default_factory=list)

    def run_and_compare(self, grid_jobs: list[SweepJob]) -> None:
        """Run the search that the settings ask for, or else `grid_jobs`, and write the comparison."""
        settings, targets = self.space.settings, None
        with self.runner:
            if settings.trials:
                from sims.sweeps.tuning import run_trials  # Optuna is an optional extra

                run_trials(self.space, self._run_grid)
            elif settings.target is not None:
                targets, key = search_targets(self.space, self._run_grid), find_searched_key(self.space)
                self.rows.sort(key=lambda row: float(row.options[key]))
            else:
                self._run_jobs(grid_jobs)
        rows = [*self.parents.values(), *self.rows]
        parent_keys = dict.fromkeys(key for row in self.parents.values() for key in row.options)
        keys, default_label = (
            [*parent_keys, *self._list_group_keys()],
            "parent" if self.parents else "defaults",
        )
        comparison = build_comparison(self.directory, rows, keys, settings.metric, default_label)
        comparison["is_minimized"] = settings.is_minimized
        if targets:
            comparison["targets"] = targets
        elif settings.trials:
            _record_best_group(comparison)
        write_comparison(self.directory, rows, comparison)

    def _run_grid(self, grid: list[dict[str, str]]) -> list[SweepRow]:
        return self._run_jobs(plan_jobs(self.space, grid, self.layout, len(self.rows)))

    def _run_jobs(self, jobs: list[SweepJob]) -> list[SweepRow]:
        """Launch each unfinished job once, and return a row for every one of `jobs`."""
        distinct_jobs = _find_distinct_jobs(jobs, self.directory)
        pending = [job for name, job in distinct_jobs.items() if not (self.directory / name).is_finished]
        if finished_count := len(distinct_jobs) - len(pending):
            self.display.log_message(f"{finished_count} of {len(distinct_jobs)} jobs are already finished")
        for job in pending:
            record_job_hash(self.directory / job.subdirectory, job.hash)
        self.runner.run_jobs(pending, list(distinct_jobs.values()))
        rows = [self._build_row(job, job.error or distinct_jobs[job.subdirectory].error) for job in jobs]
        self.rows += rows
        return rows

    def _build_row(self, job: SweepJob, error: str | None) -> SweepRow:
        options = {key: job.options[key] for key in self._list_group_keys() if key in job.options}
        if self.parents:
            options = self.parents[job.options["run"]].options | options
        metrics = None if error else read_run_metrics(self.directory / job.subdirectory)
        return SweepRow(
            job.subdirectory, options, job.scenario.seed if job.scenario else None, metrics, error
        )

    def _list_group_keys(self) -> list[str]:
        """Return the swept options. Forks also have `at`, which sets them apart from their parents."""
        return list(dict.fromkeys([*self.space.swept_keys, *(["at"] if self.parents else [])]))


def _record_best_group(comparison: SweepComparison) -> None:
    """Record the group with the best mean, among those with the most runs."""
    sign = -1 if comparison["is_minimized"] else 1
    means = [
        (group, estimate["mean"])
        for group in comparison["groups"]
        if (estimate := get_estimate(group, comparison["metric"]))
    ]
    if means:
        group, mean = max(means, key=lambda pair: (pair[0]["runs"], sign * pair[1]))
        comparison["best"] = {"label": group["label"], "options": group["options"], "mean": mean}


def _find_distinct_jobs(jobs: list[SweepJob], directory: RunDirectory) -> dict[str, SweepJob]:
    """Return the first valid job of each directory.

    Raises:
        FleetError: Different jobs have the same directory, or one's directory holds another run.
    """
    distinct_jobs: dict[str, SweepJob] = {}
    for job in jobs:
        if not job.error and (first := distinct_jobs.setdefault(job.subdirectory, job)).hash != job.hash:
            raise FleetError(f"the jobs {first} and {job} have the same directory, {job.subdirectory}")
    for name, job in distinct_jobs.items():
        check_job_directory(directory / name, job.hash)
    return distinct_jobs


def _has_only_legacy_jobs(directory: RunDirectory) -> bool:
    """Return whether the sweep has started jobs, and release 0.1.0 started all of them."""
    jobs = (directory / f"jobs/{name}" for name in directory.list_files("jobs"))
    return {is_legacy_manifest(job.read_manifest()) for job in jobs if job.is_started} == {True}
