"""Rebuild the report.html of a run, a sweep, `fleet eval`, `fleet train` or `fleet learn`.

The command needs only the output directory. The page is a single file that opens offline.
"""

from pydantic import Field

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from sims.config.options import parse_options


class ReportOptions(FrozenModel):
    """The options of `fleet report`."""

    run: str
    """The directory of a run, a sweep, a comparison, `fleet eval`, `fleet train` or `fleet learn`."""
    drivers: tuple[str, ...] = Field((), max_length=100)
    """Driver ids, as in [D1,D7], whose timelines a large run's page must hold. It opens on the first."""


def main(arguments: list[str]) -> int:
    """Write the report for the kind of directory that `run` names, and print the report's path."""
    options = parse_options(ReportOptions, arguments, __doc__)
    # These imports load PyArrow and Jinja, which --help does not need.
    from fleet.report.evaluation import LEADERBOARD_FILE, write_evaluation_report
    from fleet.report.learning import LESSONS_FILE, write_learning_report
    from fleet.report.page import REPORT_FILE
    from fleet.report.run import write_run_report
    from fleet.report.sweep import COMPARISON_FILE, write_sweep_report
    from fleet.storage.evaluation_schema import EVALUATION_FILE
    from fleet.storage.run_directory import RunDirectory
    from fleet.training.finetuning.record import TRAINING_FILE
    from fleet.training.finetuning.report import write_training_report

    directory = RunDirectory(options.run)
    writers_by_file = {
        COMPARISON_FILE: write_sweep_report,
        LESSONS_FILE: write_learning_report,
        EVALUATION_FILE: write_evaluation_report,
        TRAINING_FILE: write_training_report,
        LEADERBOARD_FILE: write_evaluation_report,
    }
    file_name = next(filter(directory.contains_file, writers_by_file), None)
    if file_name is None:
        write_run_report(RunDirectory.open(options.run), options.drivers)
    elif options.drivers:
        raise FleetError(f"option drivers applies only to a single run, but run={directory} holds several")
    else:
        writers_by_file[file_name](directory)
    print(f"{directory.location.rstrip('/')}/{REPORT_FILE}")
    return 0
