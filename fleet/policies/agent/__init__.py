"""The `agent` policy: the model calls tools until it chooses an action. It gets no planner values."""

import json
from functools import cache

import numpy as np

from fleet.core.errors import RunAbortedError
from fleet.domain.actions import Action, Wait
from fleet.domain.clock import DAY_MINUTES
from fleet.model.prompts import CHAT_TEMPLATE_TOKENS, get_token_bound
from fleet.model.questions import ChatRequest, Reply
from fleet.model.tool_calling import build_reply_message, build_tool_request, estimate_tool_tokens
from fleet.policies.agent import tools
from fleet.policies.agent.briefing import Briefing
from fleet.policies.agent.conversation import Conversation
from fleet.policies.agent.settings import DEFAULT_PROMPT, ToolAgentSettings
from fleet.policies.agent.toolbox import Toolbox
from fleet.policies.agent.tools import ToolError, get_tool_definitions, parse_tool_call
from fleet.policies.agent_session import AgentSession, QueryResult
from fleet.policies.policy import Policy, PolicyState
from fleet.policies.view import View
from fleet.preferences.ledger import compile_ledger

_AGENT_NAME = "agent"
_MAX_ANSWER_TOKENS = 200
_MIN_FREE_TOKENS = 450
"""The tokens that a short question and a search result of two loads need."""
_LAST_CALL_NOTICE = "Now take, wait or reposition."


class ToolAgent(Policy):
    """Starts a new conversation in each step. Only the log's summary and the kept notes carry over."""

    Settings = ToolAgentSettings
    needs_model = True
    settings: ToolAgentSettings

    def __init__(self, settings: ToolAgentSettings, view: View) -> None:
        super().__init__(settings, view)
        self._prompt = prompt = settings.resolve_prompt(DEFAULT_PROMPT)
        self._fixed_tokens = get_token_bound(prompt.instructions) + CHAT_TEMPLATE_TOKENS
        self._fixed_tokens += estimate_tool_tokens(get_tool_definitions())
        max_tokens = view.context.model.prompt_tokens
        min_tokens = self._fixed_tokens + get_token_bound(prompt.question) + _MIN_FREE_TOKENS
        if max_tokens < min_tokens:
            raise RunAbortedError(
                f"model.prompt_tokens={max_tokens} is too small for the prompt and the tools of policy=agent;"
                f" start a run with at least {min_tokens}"
            )
        self._free_tokens = max_tokens - self._fixed_tokens
        self._briefing = Briefing(view, prompt, self._free_tokens // 2)
        self._session, self._toolbox = AgentSession(view, settings.retries), Toolbox(view, settings)
        for counter_name in ("tool calls", "invalid tool calls", "fallbacks"):
            view.tally(counter_name, 0)

    @classmethod
    def prepare(cls, settings: ToolAgentSettings) -> None:
        compile_ledger()

    async def decide(self) -> Action:
        self._toolbox.start_step()
        question = self._briefing.build_question(self._toolbox.kept_notes)
        question_tokens = get_token_bound(question)
        conversation = Conversation(self._prompt.instructions, question, self._free_tokens - question_tokens)
        invalid_count = 0
        for calls_left in reversed(range(self.settings.calls_per_step)):
            request = self._build_request(conversation, is_last_call=not calls_left)
            prompt_tokens = self._fixed_tokens + question_tokens + conversation.exchange_tokens
            if not self._session.can_afford(request, prompt_tokens):
                return self._fall_back("token budget spent", DAY_MINUTES - self.view.minute % DAY_MINUTES)
            reply = await self._session.ask_model(request, prompt_tokens)
            query = _build_query(request, reply)
            result = await self._run_reply(reply, conversation, query, is_next_call_last=calls_left == 1)
            self._session.record_trace(_AGENT_NAME, query, str(result))
            if not isinstance(result, str):
                return result
            invalid_count += len(query.rejection_reasons)
            if invalid_count > self.settings.retries:
                return self._fall_back("no usable answer", self.settings.idle_minutes)
        return self._fall_back("no action chosen", self.settings.idle_minutes)

    def get_state(self) -> PolicyState:
        return {
            "kept_notes": np.array(json.dumps(list(self._toolbox.kept_notes))),
            "spent_tokens": np.array(self._session.spent_tokens),
        }

    def set_state(self, state: PolicyState) -> None:
        self._toolbox.kept_notes.extend(json.loads(state["kept_notes"].item()))
        self._session.spent_tokens = int(state["spent_tokens"])

    def _build_request(self, conversation: Conversation, is_last_call: bool) -> ChatRequest:
        """Return the next request. Its tools are constant, so that the prefix cache serves every call."""
        tool_classes = tools.ACTION_TOOLS if is_last_call else tools.TOOL_CLASSES.values()
        load_count = len(self._toolbox.loads)
        allowed = [tool.name for tool in tool_classes if load_count or not issubclass(tool, tools.LoadTool)]
        request = build_tool_request(
            conversation.messages,
            get_tool_definitions(),
            _MAX_ANSWER_TOKENS,
            allowed,
            self.settings.tool_mode,
            maxima={"load": load_count},
        )
        return self.settings.apply_sampling(request)

    async def _run_reply(
        self, reply: Reply, conversation: Conversation, query: QueryResult[None], is_next_call_last: bool
    ) -> str | Action:
        """Run the reply's first call, and add its result to `conversation`, and any error to `query`."""
        call, notice = None, f"\n{_LAST_CALL_NOTICE}" if is_next_call_last else ""
        try:
            if reply.error or not reply.tool_calls:
                raise ToolError(f"{reply.error.partition(':')[0] or 'no tool call'}; call one tool")
            call = parse_tool_call(**reply.tool_calls[0]["function"])
            result = await self._toolbox.run_tool(call)
            self.view.tally("tool calls")
            self.view.tally(f"tool calls: {call.name}")
        except ToolError as error:
            query.rejection_reasons.append(str(error))
            self.view.tally("invalid tool calls")
            result = f"Error: {error}."
        if call is None:
            conversation.add_invalid_answer(reply.describe_answer(), f"{result}{notice}")
        elif isinstance(result, str):
            conversation.add_result(call, result + notice)
        return result

    def _fall_back(self, reason: str, wait_minutes: int) -> Wait:
        """Wait, so that a model that chooses no action earns nothing."""
        wait = Wait(wait_minutes)
        self._session.count_fallback(reason)
        self._session.record_trace(_AGENT_NAME, QueryResult[None]("", fallback_reason=reason), repr(wait))
        return wait


def _build_query(request: ChatRequest, reply: Reply) -> QueryResult[None]:
    """Return one call for the trace. Its input is the newest message, and the rest is in `messages`."""
    messages = request["messages"]
    return QueryResult[None](
        question=messages[-1]["content"],
        instructions=messages[0]["content"],
        replies=[reply],
        messages_json=json.dumps([*messages, build_reply_message(reply)], ensure_ascii=False),
        tools_json=_get_tools_json(),
    )


@cache
def _get_tools_json() -> str:
    return json.dumps(get_tool_definitions())
