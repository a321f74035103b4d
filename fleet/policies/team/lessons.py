"""The stored schema of `lessons.yaml`: each agent's lessons, and the trials that selected them.

The field names of these models are the file's keys. Renaming one needs a new LESSONS_FORMAT and a migration.
"""

from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import Field, StringConstraints

from fleet.core.atomic_write import write_atomically
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.policies.agent_session import MAX_LESSON_BYTES

LESSONS_FORMAT = 1
MAX_LESSONS_PER_AGENT = 3

AgentName = Literal["preference", "search", "analyst", "decision"]
"""The agents that query a model."""
Lesson = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LESSON_BYTES)]
"""A short piece of advice that is appended to an agent's instructions."""
Lessons = dict[AgentName, Annotated[tuple[Lesson, ...], Field(max_length=MAX_LESSONS_PER_AGENT)]]


class LessonTrial(FrozenModel):
    """Stored schema: the result of paired runs with and without one lesson."""

    agent: AgentName
    lesson: str
    evidence: str
    """The kind of loss from which the lesson was generated."""
    gain_yuan: float
    """The mean gain in net per driver, on the same seeds."""
    at_least_yuan: float
    """The one-sided 95% lower bound of `gain_yuan`."""
    kept: bool


class LearningRound(FrozenModel):
    """Stored schema: one round of `fleet learn`, whose trials share their seeds."""

    seeds: tuple[int, ...]
    net_before_yuan: float
    """The mean net per driver on `seeds`, with the lessons of the earlier rounds."""
    net_after_yuan: float
    """The same mean, with the lessons that this round kept as well."""
    trials: tuple[LessonTrial, ...] = ()


class LessonFile(FrozenModel):
    """Stored schema: the whole file."""

    version: int = LESSONS_FORMAT
    lessons: Lessons = Field(default_factory=dict)
    rounds: tuple[LearningRound, ...] = ()

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load a file, or raise FleetError if it is unreadable, invalid or in another format version."""
        try:
            content = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise FleetError(f"cannot read the lessons in {path}: {' '.join(str(error).split())}") from None
        version = content.get("version", LESSONS_FORMAT) if isinstance(content, dict) else LESSONS_FORMAT
        if version != LESSONS_FORMAT:
            raise FleetError(f"{path} is in lessons format {version}; this release reads {LESSONS_FORMAT}")
        return cls.validate_input(content, f"{path}: ")

    def write_file(self, path: Path) -> None:
        """Write the file atomically."""
        text = yaml.safe_dump(self.model_dump(mode="json"), allow_unicode=True, sort_keys=False, width=200)
        write_atomically(path, text.encode())
