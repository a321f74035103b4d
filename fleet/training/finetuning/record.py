"""The stored schema of `training.json`, which holds a training's options and results."""

from typing import NamedTuple, Self

from pydantic import JsonValue

from fleet.core.directory import Directory
from fleet.core.validation import FrozenModel

TRAINING_FILE, TRAINING_FORMAT = "training.json", 1


class StepLoss(NamedTuple):
    """The loss of one optimisation step."""

    round_number: int
    job: str
    loss: float


class TrainingRound(FrozenModel):
    """The model after one round. Round 0 is the base model."""

    example_counts: dict[str, int]
    """The examples of this round, by job."""
    nets: list[float]
    """The net of each driver on each held-out seed."""
    accuracies: dict[str, float]
    """By job, the share of held-out examples that the model answered exactly."""
    kept: bool
    """Whether it earned significantly more than the base model, and more than the last one that was kept."""


class TrainingRecord(FrozenModel):
    """A training, up to its last finished round."""

    format: int = TRAINING_FORMAT
    options: dict[str, JsonValue]
    base_model: str
    device: str = "cpu"
    currency: str = "CNY"
    seeds: tuple[int, ...] = ()
    """The held-out seeds, on which no example was collected."""
    planner_nets: tuple[float, ...] = ()
    """The planner's nets, in the order of each round's `nets`."""
    rounds: tuple[TrainingRound, ...] = ()
    losses: tuple[StepLoss, ...] = ()

    @classmethod
    def from_directory(cls, directory: Directory) -> Self:
        """Read TRAINING_FILE, or raise FleetError if it is damaged or has a newer format."""
        content = directory.read_versioned_json(TRAINING_FILE, TRAINING_FORMAT)
        return cls.validate_input(content, f"{directory}/{TRAINING_FILE}: ")

    @property
    def kept_round_number(self) -> int:
        """The round whose model the directory holds, or 0 if it holds none."""
        return max((number for number, round_ in enumerate(self.rounds) if round_.kept), default=0)

    def write_file(self, directory: Directory) -> None:
        directory.write_json(TRAINING_FILE, self.model_dump(mode="json"), indent=None)
