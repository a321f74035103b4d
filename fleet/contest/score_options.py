"""The options of `fleet score`. They are separate from scoring.py so that `--help` loads no engine."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from fleet.core.limits import MAX_DAYS
from fleet.core.validation import FrozenModel
from fleet.io.options import CargoOptions, TableOptions
from fleet.model.settings import ModelSettings


class ScoreCargoOptions(CargoOptions):
    """The cargo file against which the logs are validated."""

    path: str | None = None
    """The cargo file. The default is cargo.jsonl in the log directory."""


class ScoreDriverOptions(TableOptions):
    """The drivers file, which has the start positions and the preferences."""

    path: str | None = None
    """The drivers file. The default is drivers.json in the log directory."""
    unreadable: Literal["stop", "ignore"] | None = None
    """What to do if a preference cannot be parsed. The default is stop, or ignore for an export's drivers."""


class ScoreOptions(FrozenModel):
    """The logs to score, and the inputs that their directory does not supply."""

    logs: Path
    """A directory of actions_*.jsonl files."""
    days: int | None = Field(None, ge=1, le=MAX_DAYS)
    """The number of days to score. The default comes from the run summary in the log directory."""
    world: Literal["contest", "shared", "private"] | None = None
    """The world whose rules apply. The default is the exported run's world, or else contest."""
    out: Path | None = None
    """A new directory for summary.json and the tables. The default is under outputs/."""
    cargo: ScoreCargoOptions = ScoreCargoOptions()
    drivers: ScoreDriverOptions = ScoreDriverOptions()
    model: ModelSettings = ModelSettings()
