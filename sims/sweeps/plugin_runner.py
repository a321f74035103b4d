"""Runs a sweep's jobs with a launcher plugin of Hydra, such as submitit. The jobs share nothing."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig

from fleet.core.errors import FleetError
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.config.composer import Composer
from sims.config.fork_options import ForkOptions
from sims.config.hydra_job import CallbackGroup, escape_interpolations
from sims.config.hydra_state import convert_hydra_errors
from sims.sweeps.fork_jobs import prepare_fork_job
from sims.sweeps.jobs import SweepJob, format_job_error, select_job_engine
from sims.sweeps.search_space import SearchSpace
from sims.workflows.progress import Display
from sims.workflows.resume import resume_run
from sims.workflows.simulation import run_scenario


class PluginRunner(ExitStack):
    """Hands jobs to the launcher that `hydra/launcher` names.

    Raises:
        FleetError: `directory` is a URI, to which Hydra cannot write, or the launcher's settings are invalid.
    """

    def __init__(
        self, directory: RunDirectory, space: SearchSpace, callbacks: CallbackGroup, display: Display
    ) -> None:
        super().__init__()
        self._name, self._composer = space.config.hydra.runtime.choices["hydra/launcher"], space.composer
        if directory.path is None:
            raise FleetError(f"hydra/launcher={self._name} needs a local path, but out={directory} is a URI")
        self._directory, self._display = directory, display
        space.config.hydra.sweep.dir = self._sweep_path = escape_interpolations(str(directory.path))
        with convert_hydra_errors():
            self._launcher = Plugins.instance().instantiate_launcher(
                HydraContext(space.composer.loader, callbacks),  # type: ignore[arg-type]
                partial(run_launched_job, space.composer),
                space.config,
            )

    def run_jobs(self, pending: Sequence[SweepJob], all_jobs: Sequence[SweepJob]) -> None:
        """Run the `pending` ones of `all_jobs`, and set the `error` of each that fails.

        Raises:
            FleetError: The launcher has lost a job, as when it reached its time limit.
        """
        if not pending:
            return
        self._display.log_message(f"launching {len(pending)} of {len(all_jobs)} jobs with {self._name}")
        try:
            results = self._launcher.launch(list(map(self._format_overrides, pending)), pending[0].index)
        except Exception as error:
            reason = format_job_error(error).strip().splitlines()[0]
            hint = f"once its other jobs have ended, continue with: fleet resume run={self._directory}"
            raise FleetError(f"hydra/launcher={self._name} failed with {reason}; {hint}") from None
        for job, result in zip(pending, results, strict=True):
            job.error = result.return_value if result.status == JobStatus.COMPLETED else "its launcher failed"

    def _format_overrides(self, job: SweepJob) -> list[str]:
        directories = {
            "hydra.sweep.dir": self._sweep_path,
            "hydra.sweep.subdir": escape_interpolations(job.subdirectory),
        }
        return self._composer.format_job_overrides(job.overrides | directories)


def run_launched_job(composer: Composer[Scenario], config: DictConfig) -> str | None:
    """Start or resume the job in Hydra's output directory. Return its error message, or None."""
    try:
        directory = RunDirectory(HydraConfig.get().runtime.output_dir)
        options = composer.build_options(config).model_copy(update={"out": directory.location})
        if isinstance(options, ForkOptions):
            fork = prepare_fork_job(options)
            options = fork.scenario
            if not directory.is_started:
                fork.create_directory(directory)
        scenario = select_job_engine(options)
        if directory.is_started:
            resume_run(directory, {"engine": {"kind": scenario.engine.kind}})
        else:
            run_scenario(scenario)
    except Exception as error:
        return format_job_error(error)
    return None
