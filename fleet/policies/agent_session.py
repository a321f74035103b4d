"""One driver's use of the model: its token budget, retries, trace rows and counters.

Prompt text is hashed into the journal, `rng` purposes seed random streams, and counter names are stored in
the summary. None of these strings can be reworded without changing or breaking existing runs.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Generic, TypeVar

from fleet.domain.clock import DAY_MINUTES
from fleet.model import questions
from fleet.model.prompts import CHAT_TEMPLATE_TOKENS, Prompt, get_token_bound, quote_text
from fleet.model.questions import SHARED_FIELD, Answer, ChatRequest, InvalidResponseError, Reply
from fleet.policies.agent_settings import AgentSettings
from fleet.policies.agent_trace import TRACE_TABLE, TraceRow
from fleet.policies.view import View

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MAX_LESSON_BYTES = 160
_RETRY_MESSAGE_TOKENS = 60
_OPTION_LETTERS = "ABCDEFGHIJKLMNOPQRST"
_get_instruction_tokens = cache(get_token_bound)
"""A run has only a few distinct instructions, which are most of each prompt."""


@dataclass
class QueryResult(Generic[ResultT]):
    """A question to the model, with the outcome of all its attempts."""

    question: str
    instructions: str = ""
    answer: ResultT | None = None
    """None if no answer was accepted, in which case the caller must decide without the model."""
    replies: list[Reply] = field(default_factory=list)
    rejection_reasons: list[str] = field(default_factory=list)
    fallback_reason: str = ""
    """Why `answer` is None."""
    messages_json: str = ""
    tools_json: str = ""


@dataclass
class Query(Generic[ResultT]):
    """A question that is ready to be sent. Each attempt updates its `result`."""

    agent: str
    settings: AgentSettings
    build_request: Callable[[str, str], ChatRequest]
    """Builds the request from the system message and the user message."""
    parse_reply: Callable[[Reply], ResultT]
    """Returns the answer, or raises InvalidResponseError."""
    result: QueryResult[ResultT]


class AgentSession:
    """Sends the queries of one driver's agents, which share a token budget.

    Args:
        view: The driver's view.
        max_retries: How often a query is repeated after an invalid or rejected answer.
        lessons: (agent, lessons) pairs. The lessons are appended to that agent's instructions.
        model_names: (agent, model name) pairs, for agents that do not use the run's default model.
        agent_settings: (prompt name, settings) pairs. A prompt's name is the stem of its template file.

    Attributes:
        spent_tokens: The tokens charged to the budget so far, which a checkpoint must store.
    """

    def __init__(
        self,
        view: View,
        max_retries: int,
        lessons: Iterable[tuple[str, Sequence[str]]] = (),
        model_names: Iterable[tuple[str, str]] = (),
        agent_settings: Iterable[tuple[str, AgentSettings]] = (),
    ) -> None:
        self._view, self._max_retries, self.spent_tokens = view, max_retries, 0
        self._lessons, self._model_names = dict(lessons), dict(model_names)
        self._agent_settings = defaultdict(AgentSettings, agent_settings)

    @property
    def spent_budget_share(self) -> float:
        """The tokens spent, as a share of the budget so far."""
        return self.spent_tokens / self._get_budget_tokens()

    def get_remaining_tokens(self, agent: str, prompt: Prompt) -> int:
        """Return the tokens that are available for the fields of `prompt`, allowing for a retry message."""
        max_tokens = self._view.context.model.prompt_tokens - CHAT_TEMPLATE_TOKENS - _RETRY_MESSAGE_TOKENS
        prompt = self._agent_settings[prompt.name].resolve_prompt(prompt)
        return max_tokens - get_token_bound(self._build_instructions(agent, prompt) + prompt.question)

    async def rank_items(
        self,
        agent: str,
        prompt: Prompt,
        items: Sequence[ItemT],
        describe_item: Callable[[ItemT], str],
        get_rejection_reason: Callable[[ItemT], str] = lambda _: "",
        **fields: object,
    ) -> QueryResult[list[ItemT]]:
        """Have the model rank `items` in one token. They are shuffled, as small models favour a position.

        Args:
            agent: The name of the agent that asks.
            prompt: A template whose `{options}` field receives the lettered items.
            items: At most 20 items.
            describe_item: Returns an item's line in the prompt.
            get_rejection_reason: Returns why an item may not be ranked first, or an empty string.
            fields: The values of the template's other fields.

        Returns:
            A result whose answer lists the items that the model ranked, best first. It may omit some.
        """
        items = [items[index] for index in self._view.rng(f"{agent} shuffle").permutation(len(items))]
        return await self.run_query(
            self.build_ranking_query(agent, prompt, items, describe_item, get_rejection_reason, **fields)
        )

    def build_ranking_query(
        self,
        agent: str,
        prompt: Prompt,
        items: Sequence[ItemT],
        describe_item: Callable[[ItemT], str],
        get_rejection_reason: Callable[[ItemT], str] = lambda _: "",
        **fields: object,
    ) -> Query[list[ItemT]]:
        """Return the query of `rank_items`, with `items` in their given order."""
        items_by_letter = dict(zip(_OPTION_LETTERS, items, strict=False))
        allowed_letters = list(items_by_letter)

        def parse_ranking(reply: Reply) -> list[ItemT]:
            if reason := get_rejection_reason(items_by_letter[reply.text]):
                if len(allowed_letters) > 1:
                    allowed_letters.remove(reply.text)  # a small model would repeat its answer
                raise InvalidResponseError(f"{reply.text} {reason}")
            return [items_by_letter[letter] for letter in reply.ranking]

        option_lines = (f"{letter}: {describe_item(item)}" for letter, item in items_by_letter.items())
        fields["options"] = "\n".join(option_lines)
        build_request = partial(questions.choice_request, choices=allowed_letters)
        return self._build_query(agent, prompt, fields, build_request, parse_ranking)

    def build_schema_query(
        self, agent: str, prompt: Prompt, answer_class: type[Answer], max_tokens: int, **fields: object
    ) -> Query[Answer]:
        """Return a query that fills `prompt` with `fields`, and is answered with an `answer_class`."""
        build_request = partial(questions.schema_request, kind=answer_class, max_tokens=max_tokens)
        parse_reply = partial(Reply.parse_answer, answer_class=answer_class)
        return self._build_query(agent, prompt, fields, build_request, parse_reply)

    async def run_query(self, query: Query[ResultT]) -> QueryResult[ResultT]:
        """Ask until an answer is accepted, the retries run out, or a token limit is reached."""
        while not await self._attempt_query(query, is_shared=False):
            pass
        return query.result

    async def run_shared_queries(self, queries: Sequence[Query[ResultT]]) -> list[QueryResult[ResultT]]:
        """Run `queries` concurrently, share their replies among all drivers, and return the results in order.

        The budget is not charged, because timing decides which driver's request reaches the model. The
        journal numbers calls in the order in which they start, so retries wait for the whole batch.
        """
        pending, is_concurrent = queries, self._view.context.model.is_concurrent
        while pending:
            attempts = (self._attempt_query(query, is_shared=True) for query in pending)
            finished = await asyncio.gather(*attempts) if is_concurrent else [await item for item in attempts]
            pending = [query for query, is_finished in zip(pending, finished, strict=True) if not is_finished]
        return [query.result for query in queries]

    def can_afford(self, request: ChatRequest, prompt_tokens: int) -> bool:
        """Return whether the budget covers `request`, with `prompt_tokens` and its longest answer."""
        total_tokens = prompt_tokens + request["max_tokens"] + request.get("thinking_tokens", 0)
        return SHARED_FIELD in request or self.spent_tokens + total_tokens <= self._get_budget_tokens()

    async def ask_model(self, request: ChatRequest, estimated_tokens: int) -> Reply:
        """Send `request`, and charge its tokens, or `estimated_tokens` if the endpoint reports no usage."""
        reply = Reply(**await self._view.ask(request))
        if SHARED_FIELD not in request:
            self.spent_tokens += reply.total_tokens or estimated_tokens
        return reply

    def count_fallback(self, reason: str) -> None:
        """Count a decision that code made instead of the model."""
        self._view.tally("fallbacks")
        self._view.tally(f"fallbacks: {reason}")

    def record_trace(
        self, agent: str, query: QueryResult[ResultT] | str, output: str, gap_yuan: float = 0
    ) -> None:
        """Add a row to the `agent_io` table.

        Args:
            agent: The name of the agent.
            query: The result of the agent's query, or its input as text if it did not call the model.
            output: The agent's output as text.
            gap_yuan: The value of the planner's best option, less that of the agent's choice.
        """
        result: QueryResult[ResultT] = QueryResult(query) if isinstance(query, str) else query
        row: TraceRow = {
            "agent": agent,
            "minute": self._view.minute,
            "input": result.question,
            "output": output,
            "instructions": result.instructions,
            "answer": result.replies[-1].describe_answer() if result.replies else "",
            "calls": sum(not reply.is_reused for reply in result.replies),
            "prompt_tokens": sum(reply.prompt_tokens for reply in result.replies),
            "cached_tokens": sum(reply.cached_tokens for reply in result.replies),
            "completion_tokens": sum(reply.completion_tokens for reply in result.replies),
            "seconds": float(sum(reply.seconds for reply in result.replies)),
            "retries": max(len(result.replies) - 1, 0),
            "objections": "\n".join(result.rejection_reasons),
            "fallback": result.fallback_reason,
            "given_up_yuan": float(gap_yuan),
            "messages": result.messages_json,
            "tools": result.tools_json,
        }
        self._view.note(TRACE_TABLE, row)

    def _build_query(
        self,
        agent: str,
        prompt: Prompt,
        fields: dict[str, object],
        build_request: Callable[[str, str], ChatRequest],
        parse_reply: Callable[[Reply], ResultT],
    ) -> Query[ResultT]:
        settings = self._agent_settings[prompt.name]
        prompt = settings.resolve_prompt(prompt)
        result: QueryResult[ResultT] = QueryResult(
            prompt.question.format(**fields), self._build_instructions(agent, prompt)
        )
        self._view.tally("questions")
        return Query(agent, settings, build_request, parse_reply, result)

    async def _attempt_query(self, query: Query[ResultT], is_shared: bool) -> bool:
        """Make the next call of `query` if the token limits allow it, and return whether it has finished."""
        view, result = self._view, query.result
        user_message = build_user_message(result.question, result.rejection_reasons)
        request = query.settings.apply_sampling(query.build_request(result.instructions, user_message))
        if is_shared:
            request[SHARED_FIELD] = True
        if query.agent in self._model_names:
            request["model"] = self._model_names[query.agent]
        text_tokens = _get_instruction_tokens(result.instructions) + get_token_bound(user_message)
        if text_tokens + CHAT_TEMPLATE_TOKENS > view.context.model.prompt_tokens:
            result.fallback_reason = "prompt too long"
        elif not self.can_afford(request, text_tokens + CHAT_TEMPLATE_TOKENS):
            result.fallback_reason = "token budget spent"
        elif self._accept_reply(query, await self.ask_model(request, text_tokens)):
            return True
        elif len(result.replies) > self._max_retries:
            result.fallback_reason = "no usable answer"
        else:
            return False
        self.count_fallback(result.fallback_reason)
        return True

    def _accept_reply(self, query: Query[ResultT], reply: Reply) -> bool:
        """Add `reply` to the query's result, and return whether it gave a valid answer."""
        result = query.result
        self._view.tally("retries" if result.replies else "first answers")
        if not result.replies:
            self._view.tally("first answers parsed", not reply.error)
        result.replies.append(reply)
        try:
            if reply.error:
                raise InvalidResponseError(reply.error.partition(":")[0])
            result.answer = query.parse_reply(reply)
        except InvalidResponseError as error:
            result.rejection_reasons.append(str(error))
        return result.answer is not None

    def _get_budget_tokens(self) -> int:
        """Return the cumulative budget to the end of tomorrow, as a busy day may borrow from the next."""
        context = self._view.context
        return min(self._view.minute // DAY_MINUTES + 2, context.clock.days) * context.model.tokens_per_day

    def _build_instructions(self, agent: str, prompt: Prompt) -> str:
        lessons = (f"Lesson: {quote_text(text, MAX_LESSON_BYTES)}" for text in self._lessons.get(agent, ()))
        return "\n".join([prompt.instructions, *lessons])


def build_user_message(question: str, rejection_reasons: Sequence[str]) -> str:
    """Return the user message of the attempt that follows answers with these `rejection_reasons`."""
    if not rejection_reasons:
        return question
    return f"{question}\nYour answer was sent back: {rejection_reasons[-1]}. Try again."


def format_clock_time(minute: int, current_minute: int) -> str:
    """Format `minute` for a prompt: `07:30` on the day of `current_minute`, and `07:30+1` on the next."""
    day_offset = minute // DAY_MINUTES - current_minute // DAY_MINUTES
    return f"{minute // 60 % 24:02}:{minute % 60:02}{f'+{day_offset}' if day_offset else ''}"
