"""The keys of `evaluation.json`, the results of `fleet eval`. docs/evaluation.md defines their values.

The field names are stored keys, so changing one needs a new EVALUATION_FORMAT and a migration.
"""

from typing import Self

from pydantic import Field, JsonValue

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel

EVALUATION_FORMAT = 1
EVALUATION_FILE = "evaluation.json"


class Estimate(FrozenModel):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Rate(Estimate):
    """The share `count` / `total`."""

    count: int
    total: int


class Usage(FrozenModel):
    """The distinct model calls that one stage needs, including those that an earlier stage has made."""

    calls: int
    failed_calls: int
    """Calls that timed out, or that the server rejected or cut off."""
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    mean_seconds: Estimate | None
    """None for fewer than two calls."""
    median_seconds: float
    p95_seconds: float


class Earnings(FrozenModel):
    """Paired runs. Amounts are for one driver and day, and the keys are blind, keywords, oracle and model."""

    seeds: tuple[int, ...]
    drivers: int
    """The number for each seed."""
    days: int
    nets: dict[str, Estimate]
    differences: dict[str, Estimate]
    """The model's net less that of each reference."""
    gap: Estimate
    """The oracle's net less the blind planner's."""
    gap_shares: dict[str, Estimate]
    """The share of `gap` that keywords and model recover. It is empty unless `gap` is surely positive."""
    dropped_drivers: int


class StageResult(FrozenModel):
    """The result of one stage, which has either `accuracy` or `earnings`."""

    inputs_hash: str
    """Identifies the sentences, the notes or the markets. Only results with the same hash are comparable."""
    accuracy: dict[str, dict[str, Rate]] = Field(default_factory=dict)
    """The outer key is the reader, and the inner key is the group of texts."""
    earnings: Earnings | None = None
    usage: Usage | None = None


class Evaluation(FrozenModel):
    """One model's results. The file is written at the start, and again after each stage."""

    format: int = EVALUATION_FORMAT
    version: str
    """The release of fleet."""
    benchmark: int
    size: str
    label: str
    model_names: tuple[str, ...] = ()
    """The names under which the server offers the model."""
    weights_sha256: str | None = None
    options: dict[str, JsonValue]
    """The options of the latest command."""
    directory: str
    """The working directory, against which relative paths in the options resolve."""
    policies: dict[str, dict[str, object]]
    """The settings of `team` and `agent`, with defaults and the text of any prompt file."""
    stages: dict[str, StageResult] = Field(default_factory=dict)
    pending_stages: tuple[str, ...] = ()

    @classmethod
    def from_directory(cls, directory: Directory) -> Self:
        """Read the results, or raise FleetError if they are absent, damaged or of a newer format."""
        if not directory.contains_file(EVALUATION_FILE):
            raise FleetError(f"{directory} is not a directory of fleet eval: it has no {EVALUATION_FILE}")
        content = directory.read_versioned_json(EVALUATION_FILE, EVALUATION_FORMAT)
        return cls.validate_input(content, f"{directory}/{EVALUATION_FILE}: ")

    def add_results(self, results: dict[str, StageResult]) -> Self:
        """Return a copy that has `results`, whose stages are no longer pending."""
        pending_stages = tuple(stage for stage in self.pending_stages if stage not in results)
        return self.model_copy(update={"stages": self.stages | results, "pending_stages": pending_stages})

    def write_file(self, directory: Directory) -> None:
        directory.write_json(EVALUATION_FILE, self.model_dump(mode="json"))
