"""The messages of one step, from which old tool results are evicted to stay within a token limit."""

import json
from dataclasses import dataclass

from fleet.model.prompts import get_token_bound, quote_text
from fleet.model.tool_calling import ChatMessage, build_call_message
from fleet.policies.agent.tools import SearchTool, Tool

_EXCHANGE_TEMPLATE_TOKENS = 40
"""The tokens that a chat template adds around a call and its result."""
_MAX_INVALID_ANSWER_BYTES = 60


@dataclass(frozen=True)
class _Exchange:
    """A message of the model and the response to it."""

    messages: tuple[ChatMessage, ChatMessage]
    token_count: int
    is_search: bool = False


class Conversation:
    """Holds the instructions, the question and as many exchanges as fit in `max_exchange_tokens`."""

    def __init__(self, instructions: str, question: str, max_exchange_tokens: int) -> None:
        self._first_messages: list[ChatMessage] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": question},
        ]
        self._exchanges: list[_Exchange] = []
        self._max_tokens, self._call_count = max_exchange_tokens, 0

    @property
    def messages(self) -> list[ChatMessage]:
        return [*self._first_messages, *(message for item in self._exchanges for message in item.messages)]

    @property
    def exchange_tokens(self) -> int:
        """An upper bound on the tokens of the messages after the question."""
        return sum(exchange.token_count for exchange in self._exchanges)

    def add_result(self, call: Tool, result: str) -> None:
        """Add a call and its result, whose end is dropped if the two alone exceed the limit."""
        self._call_count += 1
        call_id = f"call{self._call_count:05}"  # Mistral's templates require nine alphanumeric characters
        arguments = json.dumps(call.model_dump(exclude_unset=True), ensure_ascii=False)
        call_tokens = get_token_bound(call.name + arguments) + _EXCHANGE_TEMPLATE_TOKENS
        while result and call_tokens + get_token_bound(result) > self._max_tokens:
            result = result.rpartition("\n")[0] or result[:-10]
        messages: tuple[ChatMessage, ChatMessage] = (
            build_call_message(
                {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
            ),
            {"role": "tool", "tool_call_id": call_id, "content": result},
        )
        self._add_exchange(
            _Exchange(messages, call_tokens + get_token_bound(result), isinstance(call, SearchTool))
        )

    def add_invalid_answer(self, answer: str, error_message: str) -> None:
        """Add an answer that is no valid call, as text, because a server rejects such a call in a history."""
        answer = quote_text(answer, _MAX_INVALID_ANSWER_BYTES)
        messages: tuple[ChatMessage, ChatMessage] = (
            {"role": "assistant", "content": answer},
            {"role": "user", "content": error_message},
        )
        self._add_exchange(
            _Exchange(messages, get_token_bound(answer + error_message) + _EXCHANGE_TEMPLATE_TOKENS)
        )

    def _add_exchange(self, exchange: _Exchange) -> None:
        """Append `exchange`, and evict the oldest ones, but the latest search only after all others."""
        exchanges = self._exchanges
        exchanges.append(exchange)
        while exchanges and self.exchange_tokens > self._max_tokens:
            is_latest_search = exchanges[0].is_search and not any(item.is_search for item in exchanges[1:])
            del exchanges[1 if is_latest_search and len(exchanges) > 2 else 0]
