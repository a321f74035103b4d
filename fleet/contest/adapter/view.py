"""The implementation of `View` for a packed agent, which uses the four calls of the contest's API."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fleet.contest.adapter.listing_cache import ListingCache
from fleet.contest.logs import LogLine, decode_step
from fleet.domain.actions import DEFAULT_SEARCH_SIZE, get_scan_minutes
from fleet.domain.records import LISTING, CargoRecord
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import NO_LISTING, DriverState
from fleet.engine.driver_view import DriverView
from fleet.model.capabilities import Capabilities, SettledReplicas
from fleet.model.client import AsyncClient
from fleet.model.questions import ChatRequest, ReplyRecord
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas, Response
from fleet.policies.contest.host import ContestJson, SimulationApiPort
from fleet.policies.view import Truck

CONTEST_MODEL_SETTINGS = ModelSettings().model_copy(update={"kind": "endpoint"})
_KIT_MODEL_NAME = "kit"
_KIT_CAPABILITIES = Capabilities(reasoning_fields={"enable_thinking": False})
"""The kit calls a Qwen model on DashScope. Probing it would count against a decision's time and tokens."""


class VocabularyChangedError(Exception):
    """A search returned a category or a place that the policy was not built with."""


@dataclass(eq=False)
class ContestModelTransport:
    """A `Transport` to the model that the kit chooses."""

    api: SimulationApiPort

    def __str__(self) -> str:
        return _KIT_MODEL_NAME

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        """Forward a chat request. A failure has status 400, so that it costs one fallback and no retries."""
        if payload is None:  # the client's request for the list of models
            return Response(200, json.dumps({"data": [{"id": _KIT_MODEL_NAME}]}))
        try:
            reply = self.api.model_chat_completion({key: payload[key] for key in payload if key != "model"})
        except Exception as error:
            return Response(400, str(error))
        return Response(200, json.dumps(reply))

    async def close(self) -> None:
        """Do nothing, because the kit owns the connection."""


def build_kit_replicas(api: SimulationApiPort) -> Replicas:
    """Return the kit's model as the replicas of a client."""
    transport = ContestModelTransport(api)
    return SettledReplicas([transport], {str(transport): {_KIT_MODEL_NAME: _KIT_CAPABILITIES}})


class ContestApiView(DriverView):
    """A driver's view in which the kit replaces the market and the model. See `View` for each member."""

    def __init__(
        self, api: SimulationApiPort, context: RunContext, truck: Truck, cache: ListingCache
    ) -> None:
        super().__init__(context, truck, DriverState(driver_index=0, lat=0.0, lng=0.0))
        self._api, self._cache = api, cache
        self._client = AsyncClient(CONTEST_MODEL_SETTINGS, build_kit_replicas(api))

    def begin_step(self, status: ContestJson) -> None:
        """Take the time and the position from `status`, and log the previous step from the kit's history."""
        self.minute = self.step_start_minute = int(status["simulation_progress_minutes"])
        self.lat, self.lng = float(status["current_lat"]), float(status["current_lng"])
        history = self._api.query_decision_history(self.truck.driver_id, 1)
        if history["total_steps"] > len(self.steps):
            line = LogLine.model_validate(history["records"][-1])
            step = decode_step(line, self._find_claimed_listing(line), self.context.travel)
            step["to_lat"], step["to_lng"] = self.lat, self.lng  # the kit's log may round the position
            self._state.step_buffer = np.append(self.steps, step)
            self._state.step_count += 1

    async def search(
        self, lat: float | None = None, lng: float | None = None, k: int = DEFAULT_SEARCH_SIZE
    ) -> np.ndarray:
        """Search as `View.search` does, but raise VocabularyChangedError if a result has a new name."""
        lat, lng = (self.lat, self.lng) if lat is None or lng is None else (float(lat), float(lng))
        reply, name_count = None, self._cache.name_count
        with suppress(TypeError):  # the kit had no parameter k before its 0529 release
            reply = self._api.query_cargo(self.truck.driver_id, lat, lng, k=int(k))
        reply = reply or self._api.query_cargo(self.truck.driver_id, lat, lng)
        listings = self._cache.add_search_results(reply["items"])
        self.minute += get_scan_minutes(len(listings))
        if self._cache.name_count > name_count:
            raise VocabularyChangedError
        return listings[:k]

    async def records(self, rows: Sequence[int]) -> list[CargoRecord]:
        return [self._cache.records_by_row[row] for row in rows if row in self._cache.records_by_row]

    async def find_row(self, cargo_id: str) -> int | None:
        return self._cache.rows_by_cargo_id.get(cargo_id)

    async def ask(self, request: ChatRequest) -> ReplyRecord:
        # Each call has its own affinity key, because the client gives up on a key that keeps failing.
        self._state.question_count += 1
        return await self._client.complete_chat(request, affinity_key=self._state.question_count)

    def note(self, table: str, row: object) -> None:
        """Discard `row`, because the kit stores no tables."""

    def _find_claimed_listing(self, line: LogLine) -> np.ndarray:
        """Return a LISTING record. Of a listing that only a preference names, just the row is known."""
        row, position = self._cache.assign_row(line.action.params.cargo_id), line.position_before
        placeholder = NO_LISTING._replace(row=row, pickup_lat=position.lat, pickup_lng=position.lng)
        return np.array(self._cache.listings_by_row.get(row, placeholder), LISTING)
