"""The workflow of `fleet train`: rounds of collecting examples, fine-tuning, and testing on held-out seeds.

Every run, the optimiser's checkpoint and the record are files in the output directory, and each stage skips
what is already there. Repeating the command therefore continues a training that was killed.
"""

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from fleet.core.errors import FleetError
from fleet.core.locks import lock_directory
from fleet.io.options import CargoSettings
from fleet.io.sources import load_note_pool
from fleet.model.settings import ModelSettings
from fleet.policies.team.reading import build_note_request
from fleet.scenario.options import PolicyChoice, Scenario
from fleet.storage.run_directory import RunDirectory
from fleet.training.acceptance import PairedGain
from fleet.training.finetuning.decision_examples import iter_decision_examples
from fleet.training.finetuning.examples import Example, build_batches
from fleet.training.finetuning.record import TRAINING_FILE, TrainingRecord, TrainingRound
from fleet.training.finetuning.report import describe_round, write_training_report
from fleet.training.finetuning.student import Student
from fleet.training.finetuning.student_server import StudentServer
from fleet.training.finetuning.text_examples import TEXT_JOBS
from fleet.training.finetuning.trainer import Trainer
from sims.config.output_paths import generate_output_path
from sims.config.train_options import TrainOptions
from sims.sweeps.collect_runs import read_complete_runs
from sims.sweeps.sweep import run_sweep
from sims.workflows.progress import LOG_INTERVAL_SECONDS, Display
from sims.workflows.trials import read_nets, run_trial

CHECKPOINT_FILE = "checkpoint.pt"
FIRST_SEED, SEEDS_PER_TRAINING = 1_000_000, 4000
"""A training's markets have seeds that a user is unlikely to test its model on."""
STUDENT_SEED_OFFSET, EXPERT_SEED_OFFSET = 100, 250
EXPERT_POLICY = "fleet.training.finetuning.demonstrator:Demonstrator"
DEFAULT_NOTE_SHARE, DEFAULT_NOTE_TEXTS = 0.5, 64
HELD_OUT_EXAMPLES = 40
MIN_ANSWER_WEIGHT = 0.8
_STUDENT_ACCESS = ModelSettings(
    kind="vllm", name="student", tokens_per_day=10**9, failures_in_a_row=10**9, concurrency=4096
)
"""No limit may hand a decision to the planner, or stop the run of a model that cannot yet answer."""


class TrainingWorkflow:
    """Starts or continues the training in `directory`.

    Args:
        options: The command's options.
        scenario_arguments: Those of the command's arguments that `fleet run` takes too.
        display: Receives the progress.
    """

    def __init__(self, options: TrainOptions, scenario_arguments: list[str], display: Display) -> None:
        self.directory = RunDirectory(options.out or generate_output_path("model"))
        self._options, self._display = options, display
        self._first_seed = FIRST_SEED + SEEDS_PER_TRAINING * (options.seed % FIRST_SEED)
        self._held_out_seeds = range(self._first_seed, self._first_seed + options.seeds)
        has_default_notes = options.examples.notes and not options.cargo.path
        self._note_options = {
            "notes": options.cargo.notes or DEFAULT_NOTE_SHARE * bool(has_default_notes),
            "note_texts": options.cargo.note_texts or DEFAULT_NOTE_TEXTS,
            "phrasings": "validation",
        }
        self._sweep_arguments = ["--config-name=train", *scenario_arguments]
        self._sweep_arguments += [f"cargo.{key}={value}" for key, value in self._note_options.items()]

    def run(self) -> TrainingRecord:
        """Run the remaining rounds, and return the record.

        Raises:
            FleetError: The directory holds something else, the model cannot be loaded, or a run fails.
        """
        options, directory = self._options, self.directory
        record = TrainingRecord(
            options=options.model_dump(mode="json", exclude={"out", "engine", "rounds"}),
            base_model=options.model.name or "",
        )
        self._check_directory(record)
        self._student = Student(record.base_model, options.rank, options.seed)
        with lock_directory(directory):
            if not directory.contains_file(TRAINING_FILE):
                record.write_file(directory)
            return self._run_rounds(TrainingRecord.from_directory(directory))

    def _check_directory(self, record: TrainingRecord) -> None:
        """Raise FleetError unless the directory is empty, or has a training with the options of `record`."""
        directory = self.directory
        if not directory.contains_file(TRAINING_FILE):
            directory.ensure_empty()
            return
        for key, stored_value in TrainingRecord.from_directory(directory).options.items():
            if record.options.get(key) != stored_value:
                raise FleetError(f"out={directory} holds a training with another {key}; choose a new out=")

    def _run_rounds(self, record: TrainingRecord) -> TrainingRecord:
        options, student = self._options, self._student
        self._display.log_message(f"training {record.base_model} on {student.device} in {self.directory}")
        planner_runs = self._run_planner("planner", self._held_out_seeds, "planner")
        planner_nets = tuple(net for run in planner_runs for net in read_nets(run, ["planner"]))
        if len(planner_nets) < 2:
            raise FleetError("a paired test needs at least 2 drivers; raise drivers.count or seeds")
        expert_examples = self._collect_expert_examples(planner_runs)
        facts = {"device": student.device, "currency": planner_runs[0].read_currency()}
        record = record.model_copy(
            update=facts | {"seeds": tuple(self._held_out_seeds), "planner_nets": planner_nets}
        )
        path = self.directory.path
        assert path  # TrainOptions rejects a URI
        trainer = Trainer(student, options.learning_rate, path / CHECKPOINT_FILE)
        for round_number in range(len(record.rounds), options.rounds + 1):
            examples = self._collect_examples(round_number, expert_examples) if round_number else []
            self._train_round(trainer, round_number, examples)
            round_ = self._test_round(record, examples)
            if round_.kept:
                student.export_model(path)
            record = record.model_copy(
                update={"rounds": (*record.rounds, round_), "losses": tuple(trainer.losses)}
            )
            record.write_file(self.directory)
            self._display.log_message(describe_round(record, round_number))
            write_training_report(self.directory)
        return record

    def _run_planner(self, name: str, seeds: range, policy_name: str) -> list[RunDirectory]:
        """Sweep a planner over `seeds`, in parallel on Ray unless `engine=inline`."""
        directory = self.directory / f"runs/{name}"
        arguments = [*self._sweep_arguments, f"seed=range({seeds.start},{seeds.stop})", f"out={directory}"]
        arguments.append(f"policy={policy_name}")
        [runs_by_seed] = read_complete_runs(run_sweep(arguments, self._display, directory))
        return [runs_by_seed[seed] for seed in seeds]

    def _collect_expert_examples(self, planner_runs: Sequence[RunDirectory]) -> list[Example]:
        """Return enough of the planner's decisions for every round. `planner_runs` only size the sweep."""
        needed_count = self._options.examples.decisions * self._options.rounds
        count_per_run = max(fmean(len(_read_examples(run)) for run in planner_runs), 1e-6)
        first_seed, seed_count, examples = self._first_seed + EXPERT_SEED_OFFSET, 0, list[Example]()
        while (missing_count := needed_count - len(examples)) > 0:
            done_count, seed_count = seed_count, seed_count + math.ceil(1.2 * missing_count / count_per_run)
            if seed_count > SEEDS_PER_TRAINING - EXPERT_SEED_OFFSET:
                raise FleetError(
                    f"a run has about {count_per_run:.0f} usable decisions, which is too few to collect"
                    f" {needed_count}; raise drivers.count or days"
                )
            runs = self._run_planner("expert", range(first_seed, first_seed + seed_count), EXPERT_POLICY)
            examples += [example for run in runs[done_count:] for example in _read_examples(run)]
        return examples

    def _collect_examples(self, round_number: int, expert_examples: list[Example]) -> list[Example]:
        """From round 2, up to half of the decisions are in states that the student itself has reached."""
        counts, examples = self._options.examples, []
        if round_number > 1 and counts.decisions:
            seed = self._first_seed + STUDENT_SEED_OFFSET + round_number
            cargo = self._options.cargo.model_copy(update={"notes": 0.0})  # reading would only take time
            run = self._run_student(
                f"student/round-{round_number}", seed, cargo, StudentServer(self._student)
            )
            examples = _read_examples(run)[: counts.decisions // 2]
        first_index = counts.decisions * (round_number - 1)
        examples += expert_examples[first_index : first_index + counts.decisions - len(examples)]
        for job, iter_examples in TEXT_JOBS.items():
            count, stream = getattr(counts, job), iter_examples("train", self._first_seed)
            examples += islice(stream, count * (round_number - 1), count * round_number)
        return examples

    def _train_round(self, trainer: Trainer, round_number: int, examples: list[Example]) -> None:
        batches = build_batches(examples, self._options.batch_size, self._first_seed + round_number)
        start_time = log_time = time.monotonic()
        for new_count, step_count in enumerate(trainer.train_round(round_number, batches), 1):
            if (now := time.monotonic()) > log_time + LOG_INTERVAL_SECONDS:
                log_time = now
                remaining_minutes = (now - start_time) / new_count * (len(batches) - step_count) / 60
                loss = fmean(step.loss for step in trainer.losses[-20:])
                self._display.log_message(
                    f"round {round_number}: step {step_count} of {len(batches)}, loss {loss:.3f},"
                    f" {remaining_minutes:.0f} min left"
                )

    def _test_round(self, record: TrainingRecord, examples: list[Example]) -> TrainingRound:
        """Test the student on the held-out seeds, against the base model and the last one that was kept."""
        cargo = self._options.cargo.model_copy(update=self._note_options)
        notes = load_note_pool(cargo) if cargo.notes else []
        server = StudentServer(self._student, [build_note_request(note.text) for note in notes])
        name = f"test/round-{len(record.rounds)}"
        runs = [self._run_student(name, seed, cargo, server) for seed in self._held_out_seeds]
        nets = [net for run in runs for net in read_nets(run, ["team"])]
        # A later round need not beat the kept one significantly, as few drivers could show so small a gain.
        is_kept = bool(record.rounds) and (
            PairedGain.from_nets(nets, record.rounds[0].nets).is_accepted
            and fmean(nets) > fmean(record.rounds[record.kept_round_number].nets)
        )
        accuracies = {
            job: self._student.measure_accuracy(
                list(islice(iter_examples("validation", self._first_seed), HELD_OUT_EXAMPLES))
            )
            for job, iter_examples in TEXT_JOBS.items()
            if getattr(self._options.examples, job)
        }
        example_counts = Counter(example.job for example in examples)
        return TrainingRound(example_counts=example_counts, nets=nets, accuracies=accuracies, kept=is_kept)

    def _run_student(self, name: str, seed: int, cargo: CargoSettings, server: StudentServer) -> RunDirectory:
        """Run the team with the student. It makes choices only if it is trained to, and then uncorrected."""
        options = self._options
        settings = (
            {"values": "hidden", "off": ["validator"]} if options.examples.decisions else {"autonomy": "none"}
        )
        policy = PolicyChoice.validate_input({"name": "team", **settings})
        sections = {key: getattr(options, key) for key in Scenario.model_fields}
        scenario = Scenario(**sections | {"policy": policy, "model": _STUDENT_ACCESS, "cargo": cargo})
        return run_trial(scenario, seed, self.directory / f"runs/{name}-seed-{seed}", [server], self._display)


def _read_examples(run: RunDirectory) -> list[Example]:
    """Return the decisions with one clearly best option. The others cost little, and have noisy labels."""
    examples = (example for _, _, example in iter_decision_examples(run))
    return [example for example in examples if example.choice_weights[example.answer] >= MIN_ANSWER_WEIGHT]
