"""The options of `fleet learn`."""

from pathlib import Path

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.model.settings import ModelSettings


class LearnOptions(FrozenModel):
    """The run to learn from, and the number and the size of the trials."""

    run: str
    """A finished run of `team` or `workflow`. The trials repeat its options on other seeds."""
    out: Path | None = None
    """A new directory for lessons.yaml and the trial runs. The default is under outputs/."""
    lessons: Path | None = None
    """An earlier lessons.yaml to continue from. The default is the lessons that the run used."""
    rounds: int = Field(1, ge=1, le=100)
    """The number of rounds. Each analyses a run with the lessons kept so far, and uses new seeds."""
    tries: int = Field(3, ge=1, le=16)
    """The number of lessons to test in a round."""
    seeds: int = Field(3, ge=2, le=100)
    """The number of paired runs for each lesson."""
    days: int | None = Field(None, ge=1)
    """The length of each trial run. The default is the length of the run."""
    model: ModelSettings = ModelSettings()
    """The default is the run's own model."""
