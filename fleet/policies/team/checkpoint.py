"""What a team stores in a checkpoint, beside the state of its planner."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from fleet.policies.team.readers import ReadingProgress
from fleet.policies.team.validator import ValidatorProgress


@dataclass
class TeamState:
    """Stored schema. The memory agent needs no state, because it recomputes its summary from the log."""

    spent_tokens: int
    reported_preference_count: int
    validator: ValidatorProgress
    reading: ReadingProgress

    def to_array(self) -> np.ndarray:
        """Return the bytes of a JSON text, which keeps floating-point numbers exact."""
        return np.frombuffer(_get_adapter().dump_json(self), np.uint8)

    @staticmethod
    def from_array(array: np.ndarray) -> "TeamState":
        return _get_adapter().validate_json(array.tobytes())


@cache
def _get_adapter() -> TypeAdapter[TeamState]:
    return TypeAdapter(TeamState)
