"""The `report.html` of `fleet learn`: each lesson's measured gain, and the sum of the kept gains."""

from itertools import accumulate
from pathlib import Path

from fleet.core.directory import Directory
from fleet.policies.team.lessons import LessonFile
from fleet.report.estimate_figures import PlottedEstimate, build_interval_figure, build_progress_figure
from fleet.report.page import GAIN_COLOUR, MUTED_COLOUR, TEMPLATE_DIRECTORY, write_report
from fleet.report.units import DisplayUnits
from fleet.storage.run_directory import RunDirectory

LESSONS_FILE = "lessons.yaml"
MAX_FIGURE_ROWS = 40


def write_learning_report(directory: Directory) -> None:
    """Write `report.html` from the lessons file in `directory`, or raise FleetError if that is invalid."""
    lesson_file = LessonFile.from_file(Path(directory.location).expanduser() / LESSONS_FILE)
    trials = [trial for learning_round in lesson_file.rounds for trial in learning_round.trials]
    # Each round has its own seeds, so net incomes are not comparable between rounds, but gains are.
    kept_totals = [0.0, *accumulate(trial.gain_yuan * trial.kept for trial in trials)]
    gains, totals = [], []
    for index, trial in enumerate(trials):
        label, colour = f"{index + 1}. {trial.lesson}", GAIN_COLOUR if trial.kept else MUTED_COLOUR
        gains.append(PlottedEstimate(label, trial.gain_yuan, trial.at_least_yuan, colour=colour))
        totals.append(PlottedEstimate(label, kept_totals[index] + trial.gain_yuan, colour=colour))
    currency_name = DisplayUnits(_read_trial_currency(directory)).currency_name
    gain_figure = build_interval_figure(
        gains[-MAX_FIGURE_ROWS:], f"gain in {currency_name} a driver", include_zero=True
    )
    progress = build_progress_figure(
        totals, kept_totals[1:], "lesson tried", f"{currency_name} a driver, over the start"
    )
    write_report(
        directory,
        TEMPLATE_DIRECTORY / "learning.html",
        title="Lessons for the agent team",
        lesson_file=lesson_file,
        currency_name=currency_name,
        trials=trials,
        round_numbers=[number for number, item in enumerate(lesson_file.rounds, 1) for _ in item.trials],
        total_gain_yuan=kept_totals[-1],
        figure_row_count=min(len(trials), MAX_FIGURE_ROWS),
        gain_figure=gain_figure,
        progress_figure=progress,
    )


def _read_trial_currency(directory: Directory) -> str:
    """Return the currency of the first trial run, as a lessons file stores none. Without one it is CNY."""
    trials = RunDirectory(directory.location) / "trials"
    return next(((trials / name).read_currency() for name in trials.list_files()), "CNY")
