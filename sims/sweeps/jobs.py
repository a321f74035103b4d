"""The jobs of a sweep: each one's scenario and directory name, and the function that a worker runs."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.model.transport import Replicas
from fleet.policies.policy_files import PolicyFile, resolve_local_names
from fleet.policies.registry import find_policy
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunManifest
from sims.config.fork_options import ForkOptions
from sims.config.hydra_job import format_hydra_files
from sims.sweeps.fork_jobs import hash_fork, prepare_fork_job
from sims.sweeps.job_hash import hash_scenario
from sims.sweeps.layout import SweepLayout
from sims.sweeps.search_space import SearchSpace, TuningRange
from sims.workflows.simulation import SimulationWorkflow


@dataclass
class SweepJob:
    """One combination of a sweep's options."""

    index: int
    options: dict[str, str]
    overrides: dict[str, str]
    """The `options` that apply to the job's policy."""
    scenario: Scenario | None = None
    """None if the options are invalid."""
    fork_options: ForkOptions | None = None
    """The options from which `scenario` came, if the job is a fork."""
    hash: str = ""
    """Covers everything that decides the result, so that no stale run is reused."""
    subdirectory: str = ""
    hydra_files: dict[str, bytes] = field(default_factory=dict)
    error: str | None = None
    """Why the job could not be planned, or why it failed."""

    def __str__(self) -> str:
        return " ".join(map("=".join, self.options.items()))


@dataclass(frozen=True)
class JobPayload:
    """Everything that a worker needs to run a job, except the cargo, which jobs share."""

    scenario: Scenario
    inputs: RunInputs
    """Its `cargo` is None."""
    directory: RunDirectory
    manifest: RunManifest
    policy_files: dict[str, PolicyFile]
    replicas: Replicas


def plan_jobs(
    space: SearchSpace, grid: list[dict[str, str]], layout: SweepLayout | None = None, first_index: int = 0
) -> list[SweepJob]:
    """Return a job for each combination in `grid`. A job whose options are invalid has its `error` set.

    A setting that only some of the swept policies declare is passed to those policies alone.

    Raises:
        FleetError: The policy is given as a range.
    """
    if isinstance(policy_names := space.axes.get("policy", []), TuningRange):
        raise FleetError("option policy: list the policies, as in policy=greedy,planner")
    setting_keys = {name: _list_setting_keys(name) for name in policy_names}
    all_keys, layout, jobs = set().union(*setting_keys.values()), layout or SweepLayout(""), []
    for index, options in enumerate(grid, first_index):
        other_keys = all_keys - setting_keys.get(options.get("policy", ""), set())
        overrides = {
            key: text
            for key, text in options.items()
            if "policy.mix" in options or ".".join(key.split(".")[:2]) not in other_keys
        }
        if layout.out_template:
            overrides["out"] = layout.out_template
        jobs.append(job := SweepJob(index, options, overrides))
        try:
            config = space.compose_job(overrides, index)
            job.scenario = space.composer.build_options(config)
            if isinstance(job.scenario, ForkOptions):
                fork = prepare_fork_job(job.scenario)
                job.fork_options, job.scenario, job.hash = job.scenario, fork.scenario, hash_fork(fork)
            else:
                job.hash = hash_scenario(job.scenario)
            job.subdirectory = layout.get_subdirectory(config, job.hash)
            job.hydra_files = format_hydra_files(config)
        except Exception as error:  # the user's policy file may raise anything
            job.error = format_job_error(error)
    return jobs


def select_job_engine(scenario: Scenario) -> Scenario:
    """Return `scenario` on the inline engine, unless `engine.drivers_per_actor` asks for actors."""
    if scenario.engine.drivers_per_actor != "auto":
        return scenario
    return scenario.model_copy(update={"engine": scenario.engine.model_copy(update={"kind": "inline"})})


def execute_job(payload: JobPayload, cargo: Cargo, in_worker: bool = True) -> str | None:
    """Start or resume a job. Return its error message, or None if it succeeded.

    `in_worker` says that this process is a Ray worker, which may exit to stop a hung policy.
    """
    try:
        with use_job_directory(payload.manifest):
            local_names = resolve_local_names(payload.policy_files)
            SimulationWorkflow(
                payload.scenario,
                replace(payload.inputs, cargo=cargo, local_policy_names=local_names),
                payload.directory,
                None if payload.directory.is_started else payload.manifest,
                replicas=payload.replicas,
                in_worker=in_worker,
                write_report=False,
            ).run()
    except Exception as error:
        return format_job_error(error)
    return None


def use_job_directory(manifest: RunManifest) -> contextlib.AbstractContextManager[None]:
    """Enter a fork's working directory, which is its parent's, as its options may have relative paths."""
    has_own_directory = "fork" in manifest and Path(manifest["directory"]).is_dir()
    return contextlib.chdir(manifest["directory"] if has_own_directory else ".")


def format_job_error(error: Exception) -> str:
    """Return the message of a user error, or the type and the message of any other exception."""
    return str(error) if isinstance(error, FleetError | OSError) else f"{type(error).__name__}: {error}"


def _list_setting_keys(policy_name: str) -> set[str]:
    with contextlib.suppress(Exception):  # the policy's own jobs report that it cannot be loaded
        return {f"policy.{name}" for name in find_policy(policy_name).Settings.model_fields}
    return set()
