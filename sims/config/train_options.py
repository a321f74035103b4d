"""The options of `fleet train`."""

from typing import Self

from pydantic import Field, model_validator

from fleet.core.validation import FrozenModel
from fleet.scenario.options import Scenario

MAX_EXAMPLES = 200_000


class ExampleCounts(FrozenModel):
    """The number of examples of each job in a round. With 0, the job is not trained."""

    decisions: int = Field(1200, ge=0, le=MAX_EXAMPLES)
    """Choosing a load from raw figures."""
    notes: int = Field(1000, ge=0, le=MAX_EXAMPLES)
    """Reading the notes on listings, and the preferences that need judgement."""
    sentences: int = Field(200, ge=0, le=MAX_EXAMPLES)
    """Reading the sentences that the parser refuses."""

    @model_validator(mode="after")
    def _require_earning_job(self) -> Self:
        if not (self.decisions or self.notes):
            raise ValueError("a model is kept only if it earns more, so decisions or notes must be above 0")
        return self


class TrainingSettings(FrozenModel):
    """The options that only `fleet train` has."""

    examples: ExampleCounts = ExampleCounts()
    rounds: int = Field(3, ge=1, le=100)
    """The number of rounds. From the second, decisions include the states that the model itself reaches."""
    seeds: int = Field(1, ge=1, le=100)
    """The number of held-out seeds on which each round's model drives the whole fleet."""
    learning_rate: float = Field(7e-4, gt=0, le=0.1)
    """The peak learning rate of AdamW."""
    batch_size: int = Field(6, ge=1, le=1024)
    """The number of examples in a step."""
    rank: int = Field(16, ge=1, le=512)
    """The rank of the LoRA adapter."""


class TrainOptions(TrainingSettings, Scenario):
    """The training's settings, and the scenario in which the model is trained and tested."""

    @model_validator(mode="after")
    def _validate_scenario(self) -> Self:
        if not self.model.name:
            raise ValueError("model.name is required, such as model.name=HuggingFaceTB/SmolLM2-135M-Instruct")
        if self.model.kind == "endpoint":
            raise ValueError("model=endpoint cannot be trained; give model.name, a model or its directory")
        if self.policy.name != "planner" or self.policy.mix:
            raise ValueError("policy cannot be set: the planner is the expert, and the model is in a team")
        if self.out and "://" in self.out:
            raise ValueError(f"out={self.out} must be a local directory, as vLLM loads the model from it")
        return self
