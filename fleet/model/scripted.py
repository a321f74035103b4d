"""A mock model that a function drives, for tests. Its answers say nothing about any real model."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fleet.model.questions import ChatRequest, ToolCall, get_choices
from fleet.model.transport import TIMED_OUT, Response


@dataclass(frozen=True)
class Fault:
    """A scripted response that can fail in any of the ways in which a server does."""

    text: str = ""
    """The answer, or the response body if `status` is not 200."""
    status: int = 200
    finish_reason: str = "stop"
    """`length` for a truncated answer, or `content_filter` for a refusal."""
    delay_seconds: float = 0.0
    tool_calls: Sequence[ToolCall] = ()


Script = Callable[[ChatRequest], object]
"""Maps a request to the answer's text, a list of ranked choices, a dict to send as JSON, or a `Fault`."""


def choose_first_allowed(request: ChatRequest) -> object:
    """Return a request's choices in their given order, or the minimal value that satisfies its schema."""
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return get_choices(request) or _build_minimal_value(schema, schema.get("$defs", {}))


def choose_highest_value(request: ChatRequest) -> object:
    """Rank a team's options by the worth or gain that they show, as a model that follows its prompt would."""
    question = request["messages"][-1]["content"]
    values = dict(re.findall(r"(?m)^([A-Z]): .*(?:worth|gain) (-?\d+)", question))
    ranking = sorted(get_choices(request), key=lambda letter: -float(values.get(letter, "-inf")))
    return ranking or choose_first_allowed(request)


def _build_minimal_value(schema: dict[str, Any], definitions: dict[str, Any]) -> object:
    """Return the simplest instance of a JSON `schema`, whose `$ref` keys refer to `definitions`."""
    if "$ref" in schema:
        return _build_minimal_value(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _build_minimal_value(schema["anyOf"][0], definitions)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if schema.get("type") == "object":
        required_keys = schema.get("required", ())
        return {key: _build_minimal_value(schema["properties"][key], definitions) for key in required_keys}
    if first_alternative := re.match(r"\^\((\w+)\|", schema.get("pattern", "")):
        return first_alternative[1]
    min_string = "x" * schema.get("minLength", 1)
    values_by_type: dict[str, object] = {"string": min_string, "array": [], "boolean": False, "null": None}
    return values_by_type.get(schema.get("type", "string"), schema.get("minimum", 0))


class ScriptedModel:
    """A transport that answers from `script` after `latency_seconds`. A client takes it instead of a URL."""

    def __init__(self, script: Script = choose_first_allowed, latency_seconds: float = 0.0) -> None:
        self.script, self.latency_seconds = script, latency_seconds

    def __str__(self) -> str:
        return "(scripted)"

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        """Respond as vLLM would: with the list of models if `payload` is None, or else with a completion."""
        if payload is None:
            return Response(200, json.dumps({"data": [{"id": "stand-in", "owned_by": "vllm"}]}))
        output = self.script(payload)
        answer, ranking = (output[0], output) if isinstance(output, list) else (output, [])
        if not isinstance(answer, Fault):
            answer = Fault(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))
        delay_seconds = self.latency_seconds + answer.delay_seconds
        await asyncio.sleep(min(delay_seconds, timeout_seconds))
        if delay_seconds > timeout_seconds:
            return Response(TIMED_OUT)
        if answer.status != 200:
            return Response(answer.status, answer.text)
        top_logprobs = [{"token": token, "logprob": -rank} for rank, token in enumerate(ranking)]
        choice = {
            "message": {"role": "assistant", "content": answer.text, "tool_calls": answer.tool_calls},
            "finish_reason": answer.finish_reason,
            "logprobs": {"content": [{"top_logprobs": top_logprobs}]},
        }
        prompt = "".join(str(message.get("content") or "") for message in payload["messages"])
        usage = {"prompt_tokens": len(prompt.encode()) // 3, "completion_tokens": 1 + len(answer.text) // 3}
        return Response(200, json.dumps({"choices": [choice], "usage": usage}))

    async def close(self) -> None:
        """Do nothing, as there is no connection."""
