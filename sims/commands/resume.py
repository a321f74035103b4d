"""Continue a run, a sweep or an evaluation that was stopped.

The run continues from its latest checkpoint with the model's recorded answers, and ends with the same result
as an uninterrupted run. A run whose inputs have changed, or that is still in progress, is rejected.
"""

from typing import Literal

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from sims.config.options import parse_options
from sims.config.output_paths import to_absolute_location


class CargoOverride(FrozenModel):
    """The one `cargo` option that may differ from the stored run's."""

    path: str | None = None
    """The cargo file's new path, if it has moved."""

    def to_overrides(self) -> dict[str, dict[str, object]]:
        return {"cargo": {"path": to_absolute_location(self.path)}} if self.path else {}


class ModelOverride(FrozenModel):
    """The one `model` option that may differ from the stored run's."""

    url: str | None = None
    """The endpoint's new URL, if it has moved."""


class ResumeOptions(FrozenModel):
    """The options of `fleet resume`."""

    run: str
    """The directory of a run, a sweep or `fleet eval`."""
    engine: Literal["ray", "inline"] | None = None
    """By default, the engine that the run started with, or `inline` if that finishes before Ray could."""
    cargo: CargoOverride = CargoOverride()
    model: ModelOverride = ModelOverride()


def main(arguments: list[str]) -> int:
    options = parse_options(ResumeOptions, arguments, __doc__)
    from fleet.storage.evaluation_schema import EVALUATION_FILE  # imported late to keep --help quick
    from fleet.storage.run_directory import RunDirectory
    from fleet.training.finetuning.record import TRAINING_FILE
    from sims.sweeps.storage import SWEEP_FILE
    from sims.workflows.progress import TerminalDisplay, print_run_result
    from sims.workflows.resume import resume_run

    directory, overrides = RunDirectory(options.run), options.cargo.to_overrides()
    if directory.contains_file(TRAINING_FILE):
        raise FleetError(f"run={directory} is a training; repeat its fleet train command to continue it")
    if options.engine:
        overrides["engine"] = {"kind": options.engine}
    if directory.contains_file(EVALUATION_FILE):
        if overrides:
            raise FleetError(
                f"run={directory} is an evaluation, whose only option that may change is model.url"
            )
        from sims.workflows.evaluation import resume_evaluation  # this loads SciPy, as a sweep does
        from sims.workflows.evaluation_output import print_evaluations

        resume_evaluation(directory, options.model.url, TerminalDisplay())
        print_evaluations(directory)
        return 0
    if options.model.url:
        overrides["model"] = {"url": options.model.url}
    if not directory.contains_file(SWEEP_FILE):
        run_directory = RunDirectory.open(options.run, finished=False)
        return print_run_result(resume_run(run_directory, overrides, TerminalDisplay()))
    if overrides:
        raise FleetError(f"run={directory} is a sweep, which resumes with its own options; give run= alone")
    from sims.sweeps.printing import print_sweep_result
    from sims.sweeps.sweep import resume_sweep  # this loads SciPy, which a single run does not need

    return print_sweep_result(resume_sweep(directory, TerminalDisplay()))
