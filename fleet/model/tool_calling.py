"""Requests for one tool call, in the native form and in a schema-constrained form for servers without it.

A policy always builds the native form, which the journal hashes. The codec converts it where necessary.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, TypedDict, cast

from pydantic import BaseModel, JsonValue
from pydantic_core import from_json

from fleet.model.questions import TOOL_FIELDS, ChatRequest, Reply, ToolCall

ToolMode = Literal["native", "schema"]
TOOL_OPTIONS_FIELD = "tool_options"
"""A request field that is not sent. It holds `_ToolOptions`, and permits the conversion to a schema."""

_TOOL_TEMPLATE_TOKENS = 130
"""The tokens in which a chat template explains its format of tool calls."""
_TOOL_BYTES_PER_TOKEN = 3
_SCHEMA_INSTRUCTION = 'Answer with one call as json: {"name": TOOL, "arguments": {...}}. The tools are:'


class _Parameters(TypedDict):
    type: str
    properties: dict[str, dict[str, JsonValue]]
    required: list[str]


class _Function(TypedDict):
    name: str
    description: str
    parameters: _Parameters


class ToolDefinition(TypedDict):
    """An element of a request's `tools`."""

    type: str
    function: _Function


class ChatMessage(TypedDict):
    """An element of a request's `messages`."""

    role: str
    content: str
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]


class _ToolOptions(TypedDict):
    allowed: list[str]
    maxima: dict[str, int]
    mode: ToolMode | None


def build_tool_definition(name: str, arguments_class: type[BaseModel]) -> ToolDefinition:
    """Return a tool whose descriptions are the docstrings of `arguments_class`. Its fields must be scalar."""
    schema, properties = arguments_class.model_json_schema(), {}
    for field_name, field in schema["properties"].items():
        field = field.get("anyOf", [{}])[0] | field  # an optional argument is omitted rather than null
        properties[field_name] = {
            key: field[key] for key in field if key not in ("anyOf", "title", "default")
        }
    parameters = _Parameters(type="object", properties=properties, required=schema.get("required", []))
    function = _Function(name=name, description=schema.get("description", ""), parameters=parameters)
    return {"type": "function", "function": function}


def build_tool_request(
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolDefinition],
    max_tokens: int = 200,
    allowed: Sequence[str] = (),
    mode: ToolMode | None = None,
    maxima: Mapping[str, int] | None = None,
) -> ChatRequest:
    """Return a request for exactly one call, which is in the reply's `tool_calls` with any server.

    Args:
        messages: The conversation, which starts with a system message.
        tools: The tools.
        max_tokens: The maximum length of the answer.
        allowed: The names to which the schema form restricts this call. By default, all are allowed.
        mode: The form to send. By default it is native if a probe shows that the server has tool calls.
        maxima: Upper limits by argument name, to which the schema form restricts this call.
    """
    names = list(allowed or (tool["function"]["name"] for tool in tools))
    options = _ToolOptions(allowed=names, maxima=dict(maxima or {}), mode=mode)
    request = {"messages": list(messages), "max_tokens": max_tokens, "temperature": 0, "tools": list(tools)}
    return request | {"tool_choice": "required", "parallel_tool_calls": False, TOOL_OPTIONS_FIELD: options}


def build_call_message(call: ToolCall) -> ChatMessage:
    """Return the assistant message that makes `call`."""
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def build_reply_message(reply: Reply) -> ChatMessage:
    """Return `reply` as an assistant message, with only its first tool call."""
    if reply.tool_calls:
        return build_call_message(reply.tool_calls[0])
    return {"role": "assistant", "content": reply.text}


def estimate_tool_tokens(tools: Sequence[ToolDefinition]) -> int:
    """Return a high estimate of the prompt tokens of `tools`, whose descriptions must be English."""
    return _TOOL_TEMPLATE_TOKENS + len(json.dumps(tools)) // _TOOL_BYTES_PER_TOKEN


def needs_tool_probe(request: ChatRequest) -> bool:
    """Return whether the form of `request` depends on the server's support for native tool calls."""
    return TOOL_OPTIONS_FIELD in request and not request[TOOL_OPTIONS_FIELD]["mode"]


def convert_tool_request(request: ChatRequest, server_mode: ToolMode | None) -> ChatRequest:
    """Return a request of `build_tool_request` in its own mode, or else in `server_mode`."""
    request = dict(request)
    options: _ToolOptions = request.pop(TOOL_OPTIONS_FIELD)
    if (options["mode"] or server_mode) == "native":
        return request
    functions: list[_Function] = [tool["function"] for tool in request["tools"]]
    system, *others = request["messages"]
    instructions = "\n".join([system["content"], _SCHEMA_INSTRUCTION, *map(_describe_function, functions)])
    allowed_functions = (function for function in functions if function["name"] in options["allowed"])
    calls = [_build_call_schema(function, options["maxima"]) for function in allowed_functions]
    return {key: value for key, value in request.items() if key not in TOOL_FIELDS} | {
        "messages": [system | {"content": instructions}, *map(_convert_message, others)],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "Call", "schema": {"anyOf": calls}},
        },
    }


def parse_schema_call(text: str) -> ToolCall:
    """Return the call in the JSON `text`. Raise ValueError, LookupError or TypeError if there is none."""
    document = from_json(text)  # unlike json.loads, it rejects a lone surrogate, which cannot be stored
    name, arguments = str(document["name"]), json.dumps(document.get("arguments", {}), ensure_ascii=False)
    return {"id": "call_0", "type": "function", "function": {"name": name, "arguments": arguments}}


def _describe_function(function: _Function) -> str:
    """Return one line, as in `search(sort?: nearest|fare, lat?: number): List loads.`"""
    parameters, arguments = function["parameters"], []
    for name, field in parameters["properties"].items():
        values = "|".join(map(str, cast("list[JsonValue]", field.get("enum", [field.get("type")]))))
        arguments.append(f"{name}{'' if name in parameters['required'] else '?'}: {values}")
    return f"{function['name']}({', '.join(arguments)}): {function['description']}"


def _build_call_schema(function: _Function, maxima: Mapping[str, int]) -> dict[str, object]:
    fields = {
        name: field | {"maximum": maxima[name]} if name in maxima else field
        for name, field in function["parameters"]["properties"].items()
    }
    arguments = {**function["parameters"], "properties": fields, "additionalProperties": False}
    properties = {"name": {"type": "string", "enum": [function["name"]]}, "arguments": arguments}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _convert_message(message: ChatMessage) -> ChatMessage:
    """Return `message` with only the roles and the fields that every chat template renders."""
    if calls := message.get("tool_calls"):
        function = calls[0]["function"]
        text = f'{{"name": {json.dumps(function["name"])}, "arguments": {function["arguments"]}}}'
        return {"role": "assistant", "content": text}
    return {"role": "user", "content": message["content"]} if message["role"] == "tool" else message
