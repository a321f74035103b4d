"""Runs a sweep's jobs concurrently, with one Ray session, one model server and one copy of each market.

A job runs inline in a worker of its own, which needs no messages at all. It gets a market actor and driver
actors only if `engine.drivers_per_actor` asks for them, or after its worker has died.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING

from actors.session import open_ray_session
from fleet.domain.cargo import Cargo
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas
from fleet.policies.policy_files import read_policy_files
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunManifest
from sims.sweeps.fork_jobs import prepare_fork_job
from sims.sweeps.jobs import (
    JobPayload,
    SweepJob,
    execute_job,
    format_job_error,
    select_job_engine,
    use_job_directory,
)
from sims.sweeps.storage import SWEEP_FILE
from sims.workflows.manifest import build_manifest, is_legacy_manifest
from sims.workflows.progress import Display
from sims.workflows.services import start_services

if TYPE_CHECKING:
    from actors.pool import TaskPool

WORKER_BYTES, BYTES_PER_DRIVER_DAY = 400 << 20, 20 << 10
"""The terms of the estimate of a job's memory, besides its cargo."""
JOBS_PER_CORE_WITH_MODEL = 4
MAX_ATTEMPTS = 3
SERVER_OPTIONS = {"kind", "name", "url", "command", "flags", "replicas", "tensor_parallel", "context_tokens"}
"""Jobs whose `model` options agree in these can share a server."""


@dataclass
class _SubmittedJob:
    """A job in the pool, with what is needed to submit it again."""

    job: SweepJob
    payload: JobPayload
    cargo_ref: object
    attempt_count: int = 1


class SweepRunner(ExitStack):
    """Starts Ray and a model server when a job first needs them, and stops them on exit.

    Args:
        directory: The sweep's directory, which must already hold `sweep.json`.
        max_jobs: The number of concurrent jobs. If it is None, cores and memory set the limit.
        display: Receives a message for each job that ends.
    """

    def __init__(self, directory: RunDirectory, max_jobs: int | None, display: Display) -> None:
        super().__init__()
        self._directory, self._max_jobs, self._log_message = directory, max_jobs, display.log_message
        # These close in reverse order, whichever starts first: the tasks, then the server, then Ray.
        self._ray_stack = self.enter_context(ExitStack())
        self._server_stack = self.enter_context(ExitStack())
        self._task_stack = self.enter_context(ExitStack())
        self._pool: TaskPool[_SubmittedJob, str | None] | None = None
        # Jobs are sorted by server and then by market, so each cache keeps only its latest entry.
        self._server_cache: dict[tuple[str, bool], Replicas | Exception] = {}
        self._cargo_cache: dict[str, Cargo] = {}
        self._shared_cargo: Cargo | None = None
        self._stored_manifests: dict[tuple[CargoSettings, date | None], RunManifest] = {}

    def run_jobs(self, pending: Sequence[SweepJob], all_jobs: Sequence[SweepJob]) -> None:
        """Run the `pending` ones of `all_jobs`. Each then has a summary or an `error`."""
        self._read_stored_manifests(all_jobs)
        self._ended_count, self._pending_count = 0, len(pending)
        for job in sorted(pending, key=_get_resource_keys):
            try:
                self._start_job(job)
            except Exception as error:
                self._end_job(job, format_job_error(error))
        self._wait_for_jobs(max_running=0)

    def _read_stored_manifests(self, jobs: Iterable[SweepJob]) -> None:
        """Keep one started job's manifest for each cargo file, so that the other jobs load the same cargo."""
        for job in jobs:
            assert job.scenario
            key, directory = (job.scenario.cargo, job.scenario.start), self._directory / job.subdirectory
            if job.scenario.cargo.path and key not in self._stored_manifests and directory.is_started:
                self._stored_manifests[key] = directory.read_manifest()

    def _start_job(self, job: SweepJob) -> None:
        """Load a job's inputs. Then run it in this process if `engine=inline`, and else submit it."""
        assert job.scenario
        directory, on_ray = self._directory / job.subdirectory, job.scenario.engine.kind == "ray"
        scenario = job.scenario.model_copy(update={"out": str(directory)})
        if job.fork_options:
            fork = prepare_fork_job(job.fork_options)
            inputs, manifest = fork.inputs, fork.manifest
            if not directory.is_started:
                fork.create_directory(directory)
        else:
            inputs = RunInputs.from_scenario(scenario, self._load_cargo(scenario))
            manifest = build_manifest(scenario, inputs)
        with use_job_directory(manifest):
            inputs.prepare_policies()  # compile once here, and not in every worker at the same time
            policy_files = read_policy_files(inputs.all_policy_names)
        replicas = self._serve_model(scenario.model, on_ray)
        inputs_without_cargo = replace(inputs, cargo=None)  # type: ignore[arg-type]
        payload = JobPayload(scenario, inputs_without_cargo, directory, manifest, policy_files, replicas)
        for name, content in job.hydra_files.items():
            directory.write_bytes(name, content)
        if on_ray:
            self._submit_job(job, payload, inputs.cargo)
        else:
            self._end_job(job, execute_job(payload, inputs.cargo, in_worker=False))

    def _submit_job(self, job: SweepJob, payload: JobPayload, cargo: Cargo) -> None:
        """Wait for a free slot in the pool, and start the job's first attempt."""
        pool, scenario = self._open_pool(), payload.scenario
        driver_bytes = len(payload.inputs.drivers) * payload.inputs.days * BYTES_PER_DRIVER_DAY
        jobs_per_core = JOBS_PER_CORE_WITH_MODEL if payload.replicas else 1
        slot_count = pool.count_slots(WORKER_BYTES + cargo.listings.nbytes + driver_bytes, jobs_per_core)
        if self._shared_cargo is not cargo:
            self._shared_cargo, self._cargo_ref = cargo, pool.share_object(cargo)
        self._wait_for_jobs(max_running=(self._max_jobs or slot_count) - 1)
        submitted = _SubmittedJob(job, payload, self._cargo_ref)
        payload = replace(payload, scenario=select_job_engine(scenario))
        pool.submit_task(submitted, execute_job, payload, submitted.cargo_ref)

    def _wait_for_jobs(self, max_running: int) -> None:
        """Block until at most `max_running` jobs are in the pool. Resubmit a job whose worker has died."""
        while (pool := self._pool) and pool.task_count > max_running:
            submitted, result = pool.wait_for_task()
            if not isinstance(result, Exception):
                self._end_job(submitted.job, result)
            elif submitted.attempt_count == MAX_ATTEMPTS:
                self._end_job(submitted.job, f"its worker died {MAX_ATTEMPTS} times")
            else:
                self._log_message(f"the worker of {submitted.job} died; the job continues with driver actors")
                submitted.attempt_count += 1
                pool.submit_task(submitted, execute_job, submitted.payload, submitted.cargo_ref)

    def _end_job(self, job: SweepJob, error: str | None) -> None:
        job.error = error
        self._ended_count += 1
        failure = f" failed: {error}" if error else ""
        self._log_message(f"[{self._ended_count}/{self._pending_count}] {job}{failure}")

    def _load_cargo(self, scenario: Scenario) -> Cargo:
        if (key := _get_market_key(scenario)) not in self._cargo_cache:
            start, legacy = scenario.start, False
            if manifest := self._stored_manifests.get((scenario.cargo, scenario.start)):
                start, legacy = date.fromisoformat(manifest["start"]), is_legacy_manifest(manifest)
            cargo = load_cargo(scenario.cargo, start, scenario.days, scenario.seed, legacy)
            self._cargo_cache = {key: cargo}
        return self._cargo_cache[key]

    def _serve_model(self, model: ModelSettings, on_ray: bool) -> Replicas:
        """Return the replicas of `model`. Another model's server is stopped once its jobs have ended."""
        if model.kind == "none":
            return ()
        if (key := (model.model_dump_json(include=SERVER_OPTIONS), on_ray)) not in self._server_cache:
            self._wait_for_jobs(max_running=0)
            self._server_stack.close()
            try:
                if needs_ray := on_ray and model.kind == "vllm":
                    self._open_pool()
                self._server_cache = {key: self._server_stack.enter_context(start_services(model, needs_ray))}
            except Exception as error:  # one failed start fails all the jobs of this server
                self._server_cache = {key: error}
        if isinstance(replicas := self._server_cache[key], Exception):
            raise replicas
        return replicas

    def _open_pool(self) -> "TaskPool[_SubmittedJob, str | None]":
        if self._pool is None:
            self._ray_stack.enter_context(open_ray_session())
            from actors.pool import TaskPool  # this imports Ray, which must be configured first

            self._pool = TaskPool(self._directory, SWEEP_FILE)
            self._task_stack.callback(self._pool.cancel_tasks)
            if node_count := self._pool.excluded_node_count:
                self._log_message(f"{node_count} nodes cannot read out={self._directory}, and stay idle")
        return self._pool


def _get_market_key(scenario: Scenario) -> str:
    """Identify the scenario's cargo. A file without generated notes is the same under every seed."""
    seed = None if scenario.cargo.path and not scenario.cargo.notes else scenario.seed
    return f"{scenario.cargo.model_dump_json()} {scenario.start} {scenario.days} {seed}"


def _get_resource_keys(job: SweepJob) -> tuple[str, str]:
    """Return the keys of the job's model server and of its market."""
    assert job.scenario
    return job.scenario.model.model_dump_json(include=SERVER_OPTIONS), _get_market_key(job.scenario)
