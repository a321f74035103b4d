"""The options of `fleet eval`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, JsonValue

from fleet.core.validation import ONE_OR_MANY, FrozenModel
from fleet.model.settings import ModelSettings
from fleet.training.evaluation.benchmark import STAGES_BY_PART, Part, SizeName


class EvalOptions(FrozenModel):
    """The model to evaluate, and the size and the parts of the benchmark."""

    out: Path | None = None
    """A new directory, or that of an evaluation to continue. The default is under outputs/."""
    size: SizeName = "small"
    """`small` suits a CPU. `full` has more texts and driver-days, and so narrower intervals."""
    parts: Annotated[tuple[Part, ...], ONE_OR_MANY] = Field(tuple(STAGES_BY_PART), min_length=1)
    """The parts to run, as in [notes,team]."""
    label: str | None = None
    """The model's name in reports. The default is the name under which it is served."""
    team: dict[str, JsonValue] = Field(default_factory=dict)
    """Options of `policy=team`, such as {shortlist:4}. They are stored with the results."""
    agent: dict[str, JsonValue] = Field(default_factory=dict)
    """Options of `policy=agent`."""
    model: ModelSettings = ModelSettings()

    @property
    def stages(self) -> tuple[str, ...]:
        """The stages of `parts`, in the order in which they run."""
        return tuple(stage for part, names in STAGES_BY_PART.items() if part in self.parts for stage in names)
