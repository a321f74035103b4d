"""Finds an endpoint's capabilities by sending it a few short requests.

Only status codes and answers are examined. Host names and error texts are not, because gateways change both.
"""

from collections.abc import Awaitable, Callable, Collection

from pydantic import BaseModel, JsonValue

from fleet.model.capabilities import Capabilities
from fleet.model.codec import contains_reasoning, decode_response
from fleet.model.questions import ChatRequest, choice_request
from fleet.model.tool_calling import ChatMessage, build_tool_definition, build_tool_request
from fleet.model.transport import Response

SendProbe = Callable[[ChatRequest, Capabilities], Awaitable[Response]]
"""Sends a request, encoded for the given capabilities, and returns a 200 response or a rejection."""

_REASONING_TOKEN_LIMITS = (4096, 1024)
"""The second is for a server that rejects a limit beyond its context length."""
_BASE_CANDIDATES = (
    Capabilities(),
    Capabilities(reasoning_fields={"enable_thinking": False}),  # DashScope's Qwen3
    # OpenAI's reasoning models may not reason about a probe, but still do about a real question.
    Capabilities(token_limit_field="max_completion_tokens", reasoning_tokens=_REASONING_TOKEN_LIMITS[0]),
    Capabilities(
        token_limit_field="max_completion_tokens",
        accepts_sampling_fields=False,
        reasoning_tokens=_REASONING_TOKEN_LIMITS[0],
    ),
    Capabilities(accepts_sampling_fields=False),
)
_DISABLING_FIELDS: tuple[dict[str, JsonValue], ...] = (
    {"reasoning_effort": "none"},  # OpenAI and Ollama
    {"enable_thinking": False},  # DashScope
    {"thinking": {"type": "disabled"}},  # DeepSeek
    {"chat_template_kwargs": {"enable_thinking": False}},  # llama.cpp and SGLang
)
_MINIMISING_FIELDS: tuple[dict[str, JsonValue], ...] = (
    {"reasoning_effort": "minimal"},
    {"reasoning_effort": "low"},
)
_TEXT_PROBE: ChatRequest = {
    "messages": [
        {"role": "system", "content": "Answer with one number."},
        {"role": "user", "content": "What is 17 times 23?"},
    ],
    "max_tokens": 32,
    "temperature": 0,
}
_JSON_PROBE = choice_request("Answer in JSON.", "Name one product code.", ["K7Q"])
"""The prompt does not contain the only valid answer, so a server that ignores the schema cannot give it."""


class _ToolProbeArguments(BaseModel):
    """Report a number."""

    number: int


async def probe_tool_mode(send_probe: SendProbe, base: Capabilities) -> Capabilities:
    """Return `base` with its `tool_mode`. vLLM without a tool-call parser rejects the probe with a 400."""
    tools = [build_tool_definition("report", _ToolProbeArguments)]
    messages = [
        ChatMessage(role="system", content="Call a tool."),
        ChatMessage(role="user", content="Report 7."),
    ]
    response = await send_probe(build_tool_request(messages, tools, 64, mode="native"), base)
    # An empty request keeps the decoder from accepting a call that is written as text.
    is_native = response.status == 200 and bool(decode_response({}, response.body).tool_calls)
    return base.model_copy(update={"tool_mode": "native" if is_native else "schema"})


async def probe_capabilities(send_probe: SendProbe, user_fields: Collection[str]) -> Capabilities | Response:
    """Return the capabilities, or the response to a standard request if the server rejects every variant.

    Args:
        send_probe: Sends one probe. Its exceptions propagate.
        user_fields: The keys of `model.extra_body`. If one controls reasoning, no other control is tried.
    """
    rejections = []
    for capabilities in _BASE_CANDIDATES:
        if (response := await send_probe(_TEXT_PROBE, capabilities)).status == 200:
            break
        rejections.append(response)
    else:
        return rejections[0]
    if capabilities.reasoning_tokens or contains_reasoning(response.body):
        is_set_by_user = any(name in user_fields for fields in _DISABLING_FIELDS for name in fields)
        capabilities = await _limit_reasoning(send_probe, capabilities, is_set_by_user)
    return await _select_json_mode(send_probe, capabilities)


async def _limit_reasoning(send_probe: SendProbe, base: Capabilities, is_set_by_user: bool) -> Capabilities:
    """Disable the model's reasoning, or else minimise it and raise the token limit."""
    for fields in () if is_set_by_user else _DISABLING_FIELDS:
        candidate = base.model_copy(update={"reasoning_fields": base.reasoning_fields | fields})
        response = await send_probe(_TEXT_PROBE, candidate)
        if response.status == 200 and not contains_reasoning(response.body):
            return candidate
    for token_count in _REASONING_TOKEN_LIMITS:
        for fields in (*(() if is_set_by_user else _MINIMISING_FIELDS), {}):
            update = {"reasoning_fields": base.reasoning_fields | fields, "reasoning_tokens": token_count}
            candidate = base.model_copy(update=update)
            if (await send_probe(_TEXT_PROBE, candidate)).status == 200:
                return candidate
    return base


async def _select_json_mode(send_probe: SendProbe, base: Capabilities) -> Capabilities:
    response = await send_probe(_JSON_PROBE, base)
    if response.status == 200 and not decode_response(_JSON_PROBE, response.body).error:
        return base
    candidate = base.model_copy(update={"json_mode": "json_object"})
    is_accepted = (await send_probe(_JSON_PROBE, candidate)).status == 200
    return candidate if is_accepted else base.model_copy(update={"json_mode": "prompt"})
