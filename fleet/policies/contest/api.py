"""Answers the four calls of the contest's API from a driver's view."""

from collections.abc import Awaitable, Callable

import numpy as np

from fleet.domain.actions import MAX_SEARCH_SIZE
from fleet.domain.records import Outcome
from fleet.geo.coordinates import get_haversine_km
from fleet.model.questions import TOOL_FIELDS, Reply
from fleet.policies.contest.formats import encode_cargo, encode_log_line, encode_preference
from fleet.policies.contest.host import ContestJson
from fleet.policies.view import View

_FORWARDED_CHAT_FIELDS = ("messages", "max_tokens", "response_format", "stop", *TOOL_FIELDS)
"""An agent's choice of model and its vendor-specific fields do not apply to the run's model."""
_CHAT_DEFAULTS = {"max_tokens": 512, "temperature": 0}


class ContestApiHandler:
    """The simulation's side of one agent's `SimulationApiPort`.

    Attributes:
        total_tokens: The tokens that the agent's model calls have used in the whole run.
    """

    def __init__(self, view: View, show_times: bool) -> None:
        self._view, self._show_times, self._driver_id = view, show_times, view.truck.driver_id
        self._history: list[ContestJson] = []
        self._rows_by_cargo_id: dict[str, int] = {}
        self._claimed_id: str | None = None
        self._step_prompt_tokens = self._step_completion_tokens = self.total_tokens = 0

    async def handle_call(self, name: str, arguments: ContestJson) -> ContestJson:
        """Return `{"result": ...}`, or `{"error": ...}`, which raises in the agent as in the contest."""
        if (driver_id := arguments.pop("driver_id", self._driver_id)) != self._driver_id:
            return {"error": f"this agent drives {self._driver_id}, not {driver_id}"}
        handlers: dict[str, Callable[..., Awaitable[ContestJson]]] = {
            "get_driver_status": self._get_driver_status,
            "query_cargo": self._query_cargo,
            "query_decision_history": self._query_decision_history,
            "model_chat_completion": self._complete_chat,
        }
        try:
            return {"result": await handlers[name](**arguments)}
        except (TypeError, ValueError) as error:
            return {"error": f"{name}: {error}"}

    async def record_claim(self, cargo_id: str) -> int:
        """Keep `cargo_id` for the history, and return its row, or -1 to fail the claim if it is unlisted."""
        self._claimed_id = cargo_id
        if cargo_id in self._rows_by_cargo_id:
            return self._rows_by_cargo_id[cargo_id]
        row = await self._view.find_row(cargo_id)
        return -1 if row is None else row

    def begin_step(self) -> None:
        """Append the previous step to the history, and reset the state that lasts for one step."""
        clock, history = self._view.context.clock, self._history
        tokens = self._step_prompt_tokens, self._step_completion_tokens
        for index, step in enumerate(self._view.steps[len(history) :], len(history)):
            history.append(encode_log_line(step, index, self._driver_id, self._claimed_id, clock, *tokens))
        self._step_prompt_tokens = self._step_completion_tokens = 0
        self._rows_by_cargo_id.clear()

    async def _get_driver_status(self) -> ContestJson:
        view, truck = self._view, self._view.truck
        return {
            "driver_id": truck.driver_id,
            "name": truck.name,
            "vehicle_no": truck.vehicle_no,
            "truck_length": f"{truck.length_metres:g}米" if truck.length_metres else "",
            "preferences": [encode_preference(preference, self._show_times) for preference in view.visible],
            "current_lat": view.lat,
            "current_lng": view.lng,
            "simulation_progress_minutes": view.minute,
            "simulation_wall_time": str(view.context.clock.to_datetime(view.minute)),
            "current_order_cargo_id": None,
            "completed_order_count": int(np.count_nonzero(view.steps["outcome"] == Outcome.HAULED)),
            "is_current": True,
            "simulation_started": True,
        }

    async def _query_cargo(self, latitude: float, longitude: float, k: int) -> ContestJson:
        lat, lng, k = float(latitude), float(longitude), min(max(int(k), 1), MAX_SEARCH_SIZE)
        listings = await self._view.search(lat, lng, k)
        rows, items = listings["row"].tolist(), []
        records = await self._view.records(rows) if rows else []
        distances_km = get_haversine_km(lat, lng, listings["pickup_lat"], listings["pickup_lng"]).tolist()
        for row, record, distance_km in zip(rows, records, distances_km, strict=True):
            self._rows_by_cargo_id[record["cargo_id"]] = row
            items.append({"distance_km": distance_km, "cargo": encode_cargo(record)})
        return {"driver_id": self._driver_id, "k": k, "items": items}

    async def _query_decision_history(self, step: int) -> ContestJson:
        """Return the last `step` lines of the action log, or all of them if `step` is -1."""
        if (count := int(step)) < -1:
            raise ValueError(f"step={step} must be a number of records, or -1 for all")
        records = self._history[max(len(self._history) - count, 0) :] if count >= 0 else self._history
        counts = {"total_steps": len(self._history), "step_param": step, "returned_count": len(records)}
        return {"driver_id": self._driver_id, **counts, "records": records}

    async def _complete_chat(self, payload: ContestJson) -> ContestJson:
        """Send `payload` to the run's model, and return the reply as an OpenAI chat completion."""
        if not isinstance(payload, dict) or not payload.get("messages"):
            raise ValueError("payload must be a dict with non-empty messages")
        if not self._view.context.model.is_available:
            self._view.tally("calls without a model")
            raise ValueError("this run has no model; add model=vllm or model=endpoint")
        request = {name: payload[name] for name in _FORWARDED_CHAT_FIELDS if payload.get(name) is not None}
        if request.get("response_format") == {"type": "text"}:
            del request["response_format"]
        reply = Reply(**await self._view.ask(_CHAT_DEFAULTS | request))
        self._step_prompt_tokens += reply.prompt_tokens
        self._step_completion_tokens += reply.completion_tokens
        self.total_tokens += reply.total_tokens
        if reply.error and not (reply.text or reply.tool_calls):
            raise ValueError(reply.error)
        message: ContestJson = {"role": "assistant", "content": reply.text}
        finish_reason = "stop"
        if reply.tool_calls:
            message["tool_calls"], finish_reason = reply.tool_calls, "tool_calls"
        if reply.error == "cut off":
            finish_reason = "length"
        usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": usage | {"total_tokens": reply.total_tokens},
        }
