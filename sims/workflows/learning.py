"""The workflow of `fleet learn`: analyse a run, test lessons on new seeds, and write the lessons file."""

from dataclasses import dataclass, field
from pathlib import Path

from fleet.core.errors import FleetError
from fleet.model.blocking import open_model
from fleet.model.transport import Replicas
from fleet.policies.team.lessons import LearningRound, LessonFile, Lessons
from fleet.report.learning import write_learning_report
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from fleet.training.cases import find_losses
from fleet.training.rounds import run_learning_round
from sims.config.learn_options import LearnOptions
from sims.config.output_paths import choose_output_directory
from sims.workflows.bounds import compute_driver_bounds
from sims.workflows.progress import Display
from sims.workflows.resume import load_stored_inputs
from sims.workflows.trials import read_nets, run_trial

_TRAINABLE_POLICIES = ("team", "workflow")


@dataclass
class LessonRunner:
    """Runs one scenario with different lessons and seeds, on model servers that are already running."""

    scenario: Scenario
    replicas: Replicas
    output_directory: Path
    finished_runs: list[tuple[Lessons, RunDirectory]] = field(default_factory=list)

    def run_lessons(self, lessons: Lessons, seed: int) -> list[float]:
        """Run the scenario in a new subdirectory, and return the net of each driver that uses lessons."""
        run = RunDirectory(self.output_directory / f"{len(self.finished_runs):03}-seed-{seed}")
        print(f"trial run {run}", flush=True)
        policy = self.scenario.policy.model_copy(update={"lessons": lessons})
        run_trial(self.scenario.model_copy(update={"policy": policy}), seed, run, self.replicas, Display())
        self.finished_runs.append((lessons, run))
        return read_nets(run, _TRAINABLE_POLICIES)

    def find_latest_run(self, lessons: Lessons) -> RunDirectory:
        """Return the most recent trial run that used exactly `lessons`."""
        return next(run for run_lessons, run in reversed(self.finished_runs) if run_lessons == lessons)


def learn_lessons(options: LearnOptions) -> Path:
    """Run every round, and return the path of the lessons file, which is rewritten after each round.

    Raises:
        FleetError: The run has no agents or no costly decision, or the model is unavailable.
    """
    run, output_directory = RunDirectory.open(options.run), choose_output_directory(options.out, "lessons")
    lesson_file = _load_initial_lessons(run, options.lessons)
    scenario, _ = load_stored_inputs(run)
    model_settings = scenario.model if options.model.kind == "none" else options.model
    scenario = scenario.model_copy(update={"model": model_settings, "days": options.days or scenario.days})
    with open_model(model_settings) as client:
        runner = LessonRunner(scenario, client.replicas, output_directory / "trials")
        for _ in range(options.rounds):
            findings = find_losses(run, compute_driver_bounds(*load_stored_inputs(run)))[: options.tries]
            if not findings:
                raise FleetError(f"run={run} has no model decision with a loss, so there is nothing to learn")
            used_seeds = [scenario.seed, *(seed for round_ in lesson_file.rounds for seed in round_.seeds)]
            seeds = range(max(used_seeds) + 1, max(used_seeds) + 1 + options.seeds)
            lesson_file = run_learning_round(lesson_file, findings, client, seeds, runner.run_lessons)
            lesson_file.write_file(output_directory / "lessons.yaml")
            write_learning_report(RunDirectory(output_directory))
            _print_round(len(lesson_file.rounds), lesson_file.rounds[-1])
            run = runner.find_latest_run(lesson_file.lessons)
    return output_directory / "lessons.yaml"


def _load_initial_lessons(run: RunDirectory, lessons_path: Path | None) -> LessonFile:
    """Return the file at `lessons_path`, or else the lessons that `run` used."""
    for policy_name, settings in run.read_manifest()["policies"].items():
        if policy_name in _TRAINABLE_POLICIES:
            lessons = settings["lessons"]
            return LessonFile.from_file(lessons_path) if lessons_path else LessonFile(lessons=lessons)
    raise FleetError(f"run={run} has no agents: learn needs a run of policy=team or policy=workflow")


def _print_round(number: int, round_: LearningRound) -> None:
    print(f"round {number}: net per driver {round_.net_before_yuan:,.0f} -> {round_.net_after_yuan:,.0f}")
    for trial in round_.trials:
        status = "kept" if trial.kept else "rejected"
        gain = f"{trial.gain_yuan:+,.0f} (at least {trial.at_least_yuan:+,.0f})"
        print(f"  {status}, {gain}: {trial.agent}, after {trial.evidence}: {trial.lesson!r}")
