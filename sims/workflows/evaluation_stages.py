"""Runs one stage of `fleet eval`: a set of texts, or paired runs of the model and of the references."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from fleet.domain.clock import Clock
from fleet.model.blocking import BlockingClient
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas
from fleet.policies.team.settings import TeamSettings
from fleet.scenario.composition import compose_scenario
from fleet.scenario.options import Scenario
from fleet.storage.evaluation_schema import StageResult
from fleet.storage.run_directory import RunDirectory
from fleet.training.evaluation import benchmark
from fleet.training.evaluation.earnings import compare_earnings
from fleet.training.evaluation.notes import score_notes
from fleet.training.evaluation.sentences import score_sentences
from sims.config.eval_options import EvalOptions
from sims.workflows.progress import Display, ProgressCallback
from sims.workflows.trials import run_trial


@dataclass(frozen=True)
class StageRunner:
    """Computes the result of a stage. Its runs are in `directory`, where they are resumed or reused."""

    options: EvalOptions
    model: ModelSettings
    replicas: Replicas
    directory: RunDirectory
    display: Display

    def run_stage(self, stage: str) -> StageResult:
        size = benchmark.SIZES[self.options.size]
        if stage not in size.trials:
            # The replicas' connections belong to one event loop, so they are closed before any run starts.
            with closing(BlockingClient(self.model, self.replicas)) as client:
                if stage == "sentences":
                    return score_sentences(size.sentence_count, client)
                scenario = build_stage_scenario(self.options, "reader", self.model)
                agents = TeamSettings.validate_input(scenario.policy.settings).agents
                return score_notes(scenario.cargo, agents, client)
        runs = {
            arm: [self._finish_run(stage, arm, seed) for seed in size.trials[stage].seeds]
            for arm in (*benchmark.REFERENCE_OPTIONS, "model")
        }
        return compare_earnings(size.trials[stage], runs)

    def _finish_run(self, stage: str, arm: str, seed: int) -> RunDirectory:
        model, replicas = (self.model, self.replicas) if arm == "model" else (ModelSettings(), ())
        scenario = build_stage_scenario(self.options, stage, model, arm)
        run = self.directory / f"runs/{stage}-{arm}-{seed}"
        return run_trial(scenario, seed, run, replicas, _RunDisplay(self.display))


def build_stage_scenario(
    options: EvalOptions, stage: str, model: ModelSettings, arm: str = "model"
) -> Scenario:
    """Return the scenario, without its seed, in which `arm` drives: `model`, or one of the references."""
    size = benchmark.SIZES[options.size]
    values = {
        **benchmark.MARKET_OPTIONS,
        "cargo.note_texts": size.note_count,
        "days": size.trials[stage].days,
        "drivers.count": size.trials[stage].driver_count,
    }
    if arm == "model":
        overrides = options.agent if stage == "agent" else options.team
        values |= {f"policy.{key}": value for key, value in overrides.items()}
    values |= benchmark.POLICY_OPTIONS[stage] if arm == "model" else benchmark.REFERENCE_OPTIONS[arm]
    if (stage, arm) == ("agent", "model"):
        model = ModelSettings.validate_input(
            benchmark.AGENT_MODEL_DEFAULTS | model.model_dump(exclude_unset=True)
        )
    return compose_scenario(values).model_copy(update={"model": model})


class _RunDisplay(Display):
    """Shows a run's progress but not its messages, which would suggest resuming that run alone."""

    def __init__(self, display: Display) -> None:
        self._display = display

    @contextmanager
    def track_progress(self, clock: Clock, driver_count: int) -> Iterator[ProgressCallback]:
        with self._display.track_progress(clock, driver_count) as on_progress:
            yield on_progress
