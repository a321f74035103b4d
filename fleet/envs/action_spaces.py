"""The two action spaces, and the conversion of their elements to a driver's commands."""

import operator
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from fleet.domain.actions import MAX_SEARCH_SIZE, MAX_WAIT_MINUTES, Action, Reposition, Take, Wait
from fleet.envs.controlled_driver import Command, Search
from fleet.envs.observations import WAIT_MINUTES, Observer
from fleet.policies.view import View

EnvAction: TypeAlias = Any
"""An element of an action space, which Gymnasium does not type."""

FULL_ACTION_KINDS = SEARCH, TAKE, WAIT, REPOSITION = range(4)
MAX_TAKE_ROWS = 16
NO_ROW = -1

_WAITS = tuple(map(Wait, WAIT_MINUTES))
_REPOSITION_TARGETS = ("start", "center")


class MaskedDiscrete(spaces.Discrete):
    """A `Discrete` that draws the same masked samples faster. Gymnasium's take half as long as a step."""

    def sample(self, mask: np.ndarray | None = None, probability: np.ndarray | None = None) -> np.int64:
        if (
            probability is None
            and isinstance(mask, np.ndarray)
            and (mask.dtype, mask.shape) == (np.int8, (self.n,))
            and max(mask.tobytes()) == 1
        ):
            [indexes] = mask.nonzero()
            return self.start + indexes[self.np_random.integers(len(indexes))]
        return super().sample(mask, probability)


class DiscreteActions:
    """Take one of the candidates, wait one of WAIT_MINUTES, or reposition to the start or to the center."""

    def __init__(self, candidate_count: int) -> None:
        self._candidate_count = candidate_count
        self.names = [
            *(f"take {index}" for index in range(candidate_count)),
            *(f"wait {minutes} min" for minutes in WAIT_MINUTES),
            *(f"reposition to the {target}" for target in _REPOSITION_TARGETS),
        ]
        masks = np.ones((candidate_count + 1, len(self.names)), np.int8)
        masks[:, :candidate_count] = np.tri(candidate_count + 1, candidate_count, -1)
        self._masks = list(masks)

    def create_space(self) -> spaces.Space[EnvAction]:
        return MaskedDiscrete(len(self.names))

    def build_mask(self, observer: Observer) -> np.ndarray:
        """Return 0 for the take of each absent candidate, and 1 for every other action."""
        return self._masks[observer.candidate_count].copy()

    def decode_action(self, action: EnvAction, observer: Observer, view: View) -> Action:
        """Return the command of `action`. A masked action is the shortest wait."""
        if not 0 <= (index := operator.index(action)) < len(self.names):
            raise ValueError(f"action={index} must be from 0 to {len(self.names) - 1}")
        if index < observer.candidate_count:
            return Take(observer.get_candidate_row(index))
        if (wait_index := index - self._candidate_count) < len(_WAITS):
            return _WAITS[max(wait_index, 0)]
        is_start = _REPOSITION_TARGETS[wait_index - len(_WAITS)] == "start"
        lat, lng = observer.start_position if is_start else observer.center_position
        if view.context.world.is_lenient:  # the contest's scorer rejects a target that its log would round
            lat, lng = round(lat, 2), round(lng, 2)
        return Reposition(lat, lng)


class FullActions:
    """Any search, take, wait or reposition, as a dict whose `kind` selects the keys that are read."""

    def create_space(self) -> spaces.Space[EnvAction]:
        return spaces.Dict(
            kind=spaces.Discrete(len(FULL_ACTION_KINDS)),
            position=spaces.Box(np.array([-90.0, -180.0]), np.array([90.0, 180.0]), dtype=np.float64),
            k=spaces.Discrete(MAX_SEARCH_SIZE, start=1),
            rows=spaces.Box(NO_ROW, np.iinfo(np.int32).max, (MAX_TAKE_ROWS,), np.int64),
            minutes=spaces.Discrete(MAX_WAIT_MINUTES, start=1),
        )

    def decode_action(self, action: EnvAction, observer: Observer, view: View) -> Command:
        if not isinstance(action, Mapping):
            raise TypeError(f"with actions='full', action must be a dict or a command, not {action!r}")
        if (kind := action["kind"]) == SEARCH:
            lat, lng = action["position"]
            return Search(lat, lng, int(action["k"]))
        if kind == TAKE:
            row, *fallbacks = map(int, action["rows"])
            return Take(row, tuple(fallback for fallback in fallbacks if fallback != NO_ROW))
        if kind == WAIT:
            return Wait(int(action["minutes"]))
        if kind == REPOSITION:
            return Reposition(*map(float, action["position"]))
        raise ValueError(f"action['kind']={kind} must be from 0 to {len(FULL_ACTION_KINDS) - 1}")


def encode_command(command: Command, view: View) -> dict[str, EnvAction]:
    """Return the element of the full action space that makes the driver of `view` carry out `command`.

    Raises:
        ValueError: `command` is a take of more than MAX_TAKE_ROWS rows.
    """
    position, rows = np.array([view.lat, view.lng]), np.full(MAX_TAKE_ROWS, NO_ROW)
    action = {"position": position, "k": 1, "rows": rows, "minutes": 1}
    if isinstance(command, Wait):
        return action | {"kind": WAIT, "minutes": command.minutes}
    if isinstance(command, Take):
        if (row_count := 1 + len(command.fallbacks)) > MAX_TAKE_ROWS:
            raise ValueError(f"an encoded take has at most {MAX_TAKE_ROWS} rows, not {row_count}")
        rows[:row_count] = command.row, *command.fallbacks
        return action | {"kind": TAKE}
    if command.lat is not None and command.lng is not None:
        position[:] = command.lat, command.lng
    if isinstance(command, Search):
        return action | {"kind": SEARCH, "k": min(max(int(command.k), 1), MAX_SEARCH_SIZE)}
    return action | {"kind": REPOSITION}
