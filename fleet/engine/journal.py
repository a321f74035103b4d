"""The journal: every outcome of a run that cannot be recomputed.

The market is deterministic, so its responses are not recorded. An entry reaches the journal before any
request that depends on it, so every prefix of the journal is a history that can be replayed.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from fleet.market.state import MarketState
from fleet.model.questions import TOOL_FIELDS, ChatRequest, ReplyRecord


class ModelAnswer(NamedTuple):
    """The reply to a driver's model call."""

    driver_index: int
    question_index: int
    request_hash: str
    reply: ReplyRecord
    is_inherited: bool = False
    """Whether it comes from another history, such as a fork's parent, in which the question may differ."""


class DriverFailure(NamedTuple):
    """The termination of a driver at a step, which a timeout or a crash would not repeat."""

    driver_index: int
    step_index: int
    error: str
    last_search_key: int = -1
    """Under a platform, where a search affects other drivers, a replay repeats the step up to this search."""


class DriverCheckpoint(NamedTuple):
    """A driver at the start of a step, as `driver_checkpoints` encodes it."""

    driver_index: int
    minute: int
    state: bytes
    logs: tuple[bytes, ...]
    """Segments of the log: from a driver, only the newest, and from a journal, all of them."""


JournalEntry = ModelAnswer | DriverFailure | DriverCheckpoint


class RestorableMarket(Protocol):
    """The part of a market that a checkpoint stores and restores."""

    state: MarketState

    def restore_state(self, arrays: Mapping[str, np.ndarray]) -> None: ...


class Journal:
    """A journal in memory. `fleet.storage.journal.StoredJournal` also writes it to a run directory."""

    def __init__(self) -> None:
        self.entries: list[ModelAnswer | DriverFailure] = []

    def open_checkpoints(
        self, driver_count: int, interval_minutes: int, market: RestorableMarket | None
    ) -> None:
        """Start to store checkpoints, and restore `market` from the latest. In memory, none is kept."""

    def add_entry(self, entry: JournalEntry) -> None:
        if not isinstance(entry, DriverCheckpoint):
            self.entries.append(entry)

    def get_entries(self, driver_indexes: Collection[int]) -> list[JournalEntry]:
        """Return all that these drivers need in order to start again."""
        return [entry for entry in self.entries if entry.driver_index in driver_indexes]

    def flush_entries(self, only_if_due: bool = False) -> None:
        """Persist new entries. With `only_if_due`, a recent flush makes this do nothing."""


def is_recorded_request(answer: ModelAnswer, request: ChatRequest, request_hash: str) -> bool:
    """Return whether `answer` is the reply to `request`. Release 0.1.0 dropped a contest agent's tools."""
    return answer.request_hash == request_hash or (
        not answer.is_inherited
        and answer.request_hash == hash_request({key: request[key] for key in request.keys() - TOOL_FIELDS})
    )


def hash_request(request: ChatRequest) -> str:
    """Return the hash by which a replay verifies that it asks the recorded question."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:32]
