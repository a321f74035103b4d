"""Builders of the two kinds of chat request, a choice and a JSON object, and the reply to either.

A run's journal stores the hash of each request, so a change to a request's content breaks the resume and
the replay of existing runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NotRequired, TypedDict, TypeVar

from pydantic import BaseModel, ValidationError

from fleet.core.validation import format_validation_error

ChatRequest = dict[str, Any]
"""The JSON body of an OpenAI chat completion request. A policy may add any field that its server accepts.

`thinking_tokens=N` lets the model reason for N further tokens. The client translates it for each server.
"""
Answer = TypeVar("Answer", bound=BaseModel)
TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")
"""The request fields of native tool calling."""
SHARED_FIELD = "is_shared"
"""A request field that is not sent. If true, the client answers equal requests of all drivers in one call."""


def choice_request(system: str, user: str, choices: Sequence[str]) -> ChatRequest:
    """Return a request for one of `choices`. The reply's `ranking` also orders the others.

    Args:
        system: The system message.
        user: The user message.
        choices: The allowed answers. Each must be a single token, such as a letter.
    """
    constraint = {"structured_outputs": {"choice": list(choices)}}
    return _build_request(system, user, 1) | constraint | {"logprobs": True, "top_logprobs": len(choices)}


def schema_request(system: str, user: str, kind: type[BaseModel], max_tokens: int = 200) -> ChatRequest:
    """Return a request for a JSON object, which `Reply.parse_answer` validates.

    Args:
        system: The system message.
        user: The user message.
        kind: The Pydantic class of the answer. Its name and its docstrings become part of the request.
        max_tokens: The maximum length of the answer.
    """
    json_schema = {"name": kind.__name__, "schema": _get_json_schema(kind)}
    response_format = {"type": "json_schema", "json_schema": json_schema}
    return _build_request(system, user, max_tokens) | {"response_format": response_format}


def get_choices(request: ChatRequest) -> list[str]:
    """Return the allowed answers of a choice request, or an empty list for any other request."""
    return request.get("structured_outputs", {}).get("choice", [])


def _build_request(system: str, user: str, max_tokens: int) -> ChatRequest:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return {"messages": messages, "max_tokens": max_tokens, "temperature": 0}


@cache
def _get_json_schema(answer_class: type[BaseModel]) -> dict[str, object]:
    return answer_class.model_json_schema()


class InvalidResponseError(ValueError):
    """The model's answer cannot be used. The message is short enough to include in a retry prompt."""


class FunctionCall(TypedDict):
    """The function that a tool call names."""

    name: str
    arguments: str
    """JSON as the model wrote it, which may be invalid."""


class ToolCall(TypedDict):
    """A native tool call, in the format in which an assistant message of a later request contains it."""

    id: str
    type: str
    function: FunctionCall


class ReplyRecord(TypedDict):
    """A `Reply` as `view.ask` returns it and the journal stores it. `Reply(**record)` converts it back."""

    text: str
    ranking: Sequence[str]
    error: str
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    seconds: float
    resends: int
    tool_calls: NotRequired[Sequence[ToolCall]]
    """Present only if the model called a tool."""
    is_reused: NotRequired[bool]
    """Present only if the reply is a copy of an earlier one, for which no call was made."""


@dataclass(frozen=True)
class Reply:
    """The outcome of one model call."""

    text: str = ""
    ranking: Sequence[str] = ()
    """For a choice request, the allowed answers by descending probability, starting with `text`."""
    error: str = ""
    """Empty on success. Otherwise `timeout`, `rejected`, `refused`, `cut off` or `malformed`, which a colon
    and details may follow."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The prompt tokens that the server found in its prefix cache."""
    completion_tokens: int = 0
    seconds: float = 0.0
    """The latency, including resends."""
    resends: int = 0
    """How often the request was sent again after a 429, a 5xx or a lost connection."""
    tool_calls: Sequence[ToolCall] = ()
    """The calls that the model made to the request's `tools`."""
    is_reused: bool = False
    """Whether this is a copy of the reply to an equal request with SHARED_FIELD."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_record(self) -> ReplyRecord:
        """Return the reply with the keys that the journal stores."""
        record: ReplyRecord = {
            "text": self.text,
            "ranking": self.ranking,
            "error": self.error,
            "prompt_tokens": self.prompt_tokens,
            "cached_tokens": self.cached_tokens,
            "completion_tokens": self.completion_tokens,
            "seconds": self.seconds,
            "resends": self.resends,
        }
        if self.tool_calls:
            record["tool_calls"] = self.tool_calls
        if self.is_reused:
            record["is_reused"] = True
        return record

    def describe_answer(self) -> str:
        """Return the tool calls as `name(arguments)`, or else the text."""
        functions = (call["function"] for call in self.tool_calls)
        return (
            "\n".join(f"{function['name']}({function['arguments']})" for function in functions) or self.text
        )

    def parse_answer(self, answer_class: type[Answer]) -> Answer:
        """Return the JSON in `text` as an instance of `answer_class`.

        Raises:
            InvalidResponseError: The reply has an `error`, or `text` fails validation.
        """
        if self.error:
            raise InvalidResponseError(self.error)
        try:
            return answer_class.model_validate_json(self.text)
        except ValidationError as error:
            raise InvalidResponseError(f"malformed: {format_validation_error(error)}") from None
