"""The state that the assistant keeps between questions, and its file."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from fleet.core.atomic_write import write_atomically
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel


class Conversation(FrozenModel, populate_by_name=True):
    """The stored schema of `conversation=FILE`. A field's alias, or else its name, is its key."""

    version: Literal[1] = 1
    summary: str = ""
    """The model's summary. It guides the model, and is never evidence for an answer."""
    messages: tuple[str, ...] = Field((), alias="said")
    """The latest questions and verified answers, from which a later call may take a place."""
    pending_question: str = Field("", alias="waiting")
    """The last question, if the assistant replied by asking which place it meant."""

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read a conversation, which is empty if `path` does not exist. Raise FleetError if it is invalid."""
        if not path.exists():
            return cls()
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            content = None
        if not isinstance(content, dict) or "version" not in content:
            raise FleetError(f"conversation={path} is not a conversation; name a new file")
        return cls.validate_input(content, f"{path} is not a conversation that this release can read: ")

    def write_file(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=1, by_alias=True).encode())
