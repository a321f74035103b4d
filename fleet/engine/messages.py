"""The messages between drivers and an engine, in addition to the market's searches and claims."""

from typing import NamedTuple, Protocol

import numpy as np

from fleet.domain.records import CargoRecord
from fleet.engine.driver_state import DriverState
from fleet.engine.journal import JournalEntry
from fleet.engine.metrics import RunProgress
from fleet.market.requests import ClaimRequest, ClaimResponse, DispatchResponse, LookaheadBound, SearchRequest
from fleet.model.questions import ChatRequest, ReplyRecord


class LookupRequest(NamedTuple):
    """Requests the records of `rows`, or else the row of `cargo_id`, among listings created by `minute`."""

    driver_index: int
    minute: int
    rows: tuple[int, ...] = ()
    cargo_id: str | None = None


class ModelRequest(NamedTuple):
    """A driver's model call. `question_index` counts the driver's calls from 0."""

    driver_index: int
    question_index: int
    request: ChatRequest
    request_hash: str


MarketRequest = SearchRequest | ClaimRequest | LookupRequest
LookupResponse = list[CargoRecord] | int | None
MarketResponse = np.ndarray | DispatchResponse | ClaimResponse | LookupResponse
GroupMessage = MarketRequest | LookaheadBound | JournalEntry | RunProgress
"""What a driver group sends to the market server, in batches."""
ResponseBatch = list[tuple[int, MarketResponse]]
"""Pairs of driver index and response."""


def is_urgent_response(response: MarketResponse) -> bool:
    """Return whether others may wait for the driver. After an accepted claim, its bound is hours ahead."""
    return not (isinstance(response, ClaimResponse) and response.accepted)


class DriverBackend(Protocol):
    """The engine as a driver sees it."""

    async def begin_step(self, state: DriverState) -> None:
        """Prepare for the driver's next step, or raise to terminate the driver."""

    async def request_market(self, request: MarketRequest) -> MarketResponse: ...

    async def request_model(self, request: ModelRequest) -> ReplyRecord: ...
