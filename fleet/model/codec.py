"""Adapts a chat request to the server that receives it, and decodes the server's response."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue

from fleet.model.capabilities import Capabilities
from fleet.model.questions import ChatRequest, Reply, ToolCall, get_choices
from fleet.model.tool_calling import TOOL_OPTIONS_FIELD, convert_tool_request, parse_schema_call

_VLLM_ONLY_FIELDS = ("structured_outputs", "logprobs", "top_logprobs")
_SAMPLING_FIELDS = ("temperature", "top_p", "stop")
_JSON_CHOICE_TOKENS = 40
"""Enough for a choice as indented JSON in a code fence."""
_DECODING_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def encode_request(
    request: ChatRequest, model_name: str, capabilities: Capabilities, extra_body: Mapping[str, JsonValue]
) -> ChatRequest:
    """Return the JSON body to send. `request` is not modified, because the journal stores its hash.

    Args:
        request: The request as a policy built it.
        model_name: The name by which the server knows the model.
        capabilities: What the server accepts.
        extra_body: Fields that override all others. A field that is None is removed.
    """
    if TOOL_OPTIONS_FIELD in request:
        request = convert_tool_request(request, capabilities.tool_mode)
    if "thinking_tokens" in request:
        request, capabilities = _enable_thinking(request, capabilities)
    if capabilities.is_vllm:
        payload = {"chat_template_kwargs": {"enable_thinking": False}, **request}
    else:
        payload = _adapt_request(request, capabilities)
    payload = {"model": model_name, **payload, **extra_body}
    return {key: value for key, value in payload.items() if value is not None or key not in extra_body}


def _enable_thinking(request: ChatRequest, capabilities: Capabilities) -> tuple[ChatRequest, Capabilities]:
    """Replace the `thinking_tokens` of `request`, which no server knows, with this server's equivalent."""
    thinking_tokens = request["thinking_tokens"]
    # The first token is then part of the reasoning, so its probabilities do not rank the choices.
    excluded = ("thinking_tokens", "logprobs", "top_logprobs")
    request = {key: value for key, value in request.items() if key not in excluded}
    if capabilities.is_vllm:
        request["chat_template_kwargs"] = {"enable_thinking": True}
        if "max_tokens" in request:
            request["max_tokens"] += thinking_tokens
        return request, capabilities
    update = {"reasoning_fields": {}, "reasoning_tokens": thinking_tokens}
    return request, capabilities.model_copy(update=update)


def _adapt_request(request: ChatRequest, capabilities: Capabilities) -> ChatRequest:
    """Return `request` for a server other than vLLM, which receives a choice as a schema with an enum."""
    excluded = _VLLM_ONLY_FIELDS + (() if capabilities.accepts_sampling_fields else _SAMPLING_FIELDS)
    payload: ChatRequest = capabilities.reasoning_fields | {
        key: value for key, value in request.items() if key not in excluded
    }
    if choices := get_choices(request):
        schema = {
            "type": "object",
            "properties": {"choice": {"type": "string", "enum": choices}},
            "required": ["choice"],
            "additionalProperties": False,
        }
        named_schema = {"name": "Choice", "strict": True, "schema": schema}
        payload["response_format"] = {"type": "json_schema", "json_schema": named_schema}
        payload["max_tokens"] = _JSON_CHOICE_TOKENS
    if max_tokens := payload.pop("max_tokens", None):
        payload[capabilities.token_limit_field] = max_tokens + capabilities.reasoning_tokens
    if capabilities.json_mode != "json_schema" and _expects_json(payload):
        answer_schema = (
            payload.pop("response_format").get("json_schema", {}).get("schema", {"type": "object"})
        )
        schema_text = json.dumps(answer_schema, ensure_ascii=False, separators=(",", ":"))
        # DeepSeek and DashScope reject json_object unless the prompt contains the word "json".
        instruction = f"Give the answer as one json object that is an instance of this schema: {schema_text}"
        payload["messages"] = _append_instruction(payload["messages"], instruction)
        if capabilities.json_mode == "json_object":
            payload["response_format"] = {"type": "json_object"}
    return payload


def _expects_json(request: ChatRequest) -> bool:
    response_format = request.get("response_format")
    return isinstance(response_format, dict) and response_format.get("type") != "text"


def _append_instruction(messages: list[dict[str, object]], instruction: str) -> list[dict[str, object]]:
    first, *others = messages
    if first.get("role") == "system" and isinstance(first.get("content"), str):
        return [first | {"content": f"{first['content']}\n{instruction}"}, *others]
    return [{"role": "system", "content": instruction}, *messages]


def decode_response(request: ChatRequest, body: str) -> Reply:
    """Decode the body of a 200 response to `request`. An invalid body gives a reply with an `error`."""
    try:
        document = json.loads(body)
        usage, completion = document.get("usage") or {}, document["choices"][0]
        message, is_at_limit = completion["message"], completion.get("finish_reason") == "length"
        reply = Reply(
            text=_remove_reasoning(message.get("content") or ""),
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
            cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
            completion_tokens=int(usage.get("completion_tokens") or 0),
            tool_calls=_decode_tool_calls(message.get("tool_calls") or []) or (),
        )
        if message.get("refusal") or completion.get("finish_reason") == "content_filter":
            return replace(reply, error="refused")
    except _DECODING_ERRORS:
        return Reply(error="malformed: not a chat completion")
    if is_at_limit and (reply.tool_calls or not reply.text):
        return replace(reply, error="cut off")
    if TOOL_OPTIONS_FIELD in request and not reply.tool_calls:
        with suppress(*_DECODING_ERRORS):
            return replace(reply, tool_calls=[parse_schema_call(_extract_json(reply.text))])
        return reply  # the caller asks again; as an error, this would count towards model.failures_in_a_row
    try:
        if choices := get_choices(request):
            token_logprobs = (completion.get("logprobs") or {}).get("content")
            top_logprobs = token_logprobs[0]["top_logprobs"] if token_logprobs else []
            tokens = [entry["token"] for entry in sorted(top_logprobs, key=lambda entry: -entry["logprob"])]
            return _decode_choice(reply, choices, tokens)
        if _expects_json(request) and not reply.tool_calls:
            return replace(reply, text=_extract_json(reply.text))
    except _DECODING_ERRORS:
        # A one-token choice also finishes with "length", so that alone does not indicate truncation.
        return replace(reply, error="cut off" if is_at_limit and reply.completion_tokens > 1 else "malformed")
    return reply


def contains_reasoning(body: str) -> bool:
    """Return whether the model spent tokens on reasoning, in the chat completion `body`."""
    try:
        document = json.loads(body)
        completion = document["choices"][0]
        message, content = completion["message"], completion["message"].get("content") or ""
        token_details = (document.get("usage") or {}).get("completion_tokens_details") or {}
        return bool(
            (message.get("reasoning_content") or message.get("reasoning") or "").strip()
            or token_details.get("reasoning_tokens")
            or re.match(r"\s*<think>(?!\s*</think>)", content)
            or (completion.get("finish_reason") == "length" and not content.strip())
        )
    except _DECODING_ERRORS:
        return False


def _remove_reasoning(content: str) -> str:
    """Return `content` without the leading `<think>` block that some servers leave in it."""
    text = content.strip()
    return text.partition("</think>")[2].strip() if text.startswith("<think>") else text


def _extract_json(text: str) -> str:
    """Return `text`, or the content of its code fence, or raise ValueError if neither is JSON."""
    if not text.startswith(("{", "[")) and (fence := _CODE_FENCE.search(text)):
        text = fence[1].strip()
    json.loads(text)
    return text


def _decode_tool_calls(calls: list[ChatRequest]) -> list[ToolCall]:
    """Return `calls` in OpenAI's format. Some servers omit the id, or send the arguments as an object."""
    tool_calls: list[ToolCall] = []
    for index, call in enumerate(calls):
        name, arguments = call["function"]["name"], call["function"].get("arguments") or "{}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        call_id = call.get("id") or f"call_{index}"
        tool_calls.append({"id": call_id, "type": "function", "function": {"name": name, "arguments": text}})
    return tool_calls


def _decode_choice(reply: Reply, choices: list[str], ranked_tokens: list[str]) -> Reply:
    """Return `reply` with its choice and ranking. The text is a bare choice, or JSON from other servers."""
    choice = reply.text if reply.text in choices else json.loads(_extract_json(reply.text))["choice"]
    if choice not in choices:
        raise ValueError(f"choice={choice!r} is not one of {choices}")
    ranking = [token for token in dict.fromkeys([choice, *ranked_tokens]) if token in choices]
    return replace(reply, text=choice, ranking=ranking)
