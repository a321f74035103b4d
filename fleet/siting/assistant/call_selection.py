"""Selects the assistant's next tool call, with the configured model or else with keywords."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from fleet.model.blocking import BlockingClient
from fleet.model.prompts import Prompt
from fleet.model.questions import schema_request
from fleet.siting.assistant import calls
from fleet.siting.assistant.question_state import QuestionState
from fleet.siting.vocabulary import contains_phrase, load_answer_words, normalize_text

STEP_PROMPT = Prompt.from_file(Path(__file__).parent / "step.txt")
SUMMARY_PROMPT = Prompt.from_file(Path(__file__).parent / "summary.txt")
BYTES_PER_TOKEN = 1.5
"""This is low, because a small vocabulary encodes Chinese almost byte by byte."""
MIN_STEP_BYTES, MAX_SUMMARY_BYTES, MAX_MESSAGE_BYTES = 200, 240, 600


class CallSelector(Protocol):
    """The decisions that the assistant delegates to a model or to keywords."""

    def select_call(self, state: QuestionState) -> tuple[str, calls.ToolCall]:
        """Return a thought and the next call, or raise InvalidResponseError."""

    def update_summary(self, summary: str, question: str, answer: str) -> str:
        """Return the conversation's summary after one more question and answer."""


class ModelCallSelector:
    """A CallSelector that asks a language model."""

    def __init__(self, client: BlockingClient) -> None:
        self._client = client
        self._instructions = STEP_PROMPT.instructions.format(tools=calls.describe_tools())

    def select_call(self, state: QuestionState) -> tuple[str, calls.ToolCall]:
        """Ask for the next call. A retry may use only the recognised names, which a small model needs.

        A follow-up question that names no place is not restricted, because its place is in the summary.
        """
        is_restricted = state.steps and state.steps[-1].failed and (state.places or not state.summary)
        allowed_values = {"place": state.places, "trade": state.trades} if is_restricted else {}
        schema = calls.build_step_schema(bool(state.results), **allowed_values)
        question = STEP_PROMPT.question.format(transcript=self._format_transcript(state))
        request = schema_request(self._instructions, question, schema, max_tokens=400)
        step = self._client.complete([request])[0].parse_answer(schema)
        return step.thought, step.call

    def update_summary(self, summary: str, question: str, answer: str) -> str:
        question, answer = (_truncate_text(text, MAX_MESSAGE_BYTES) for text in (question, answer))
        transcript = SUMMARY_PROMPT.question.format(summary=summary, question=question, answer=answer).strip()
        reply = self._client.ask(SUMMARY_PROMPT.instructions, transcript, calls.Summary, max_tokens=300)
        return reply.summary if reply else _truncate_text(question, MAX_SUMMARY_BYTES)

    def _format_transcript(self, state: QuestionState) -> str:
        """Return the question and as many of the latest steps as fit in the prompt's token budget."""
        header = [f"Earlier: {state.summary}"] * bool(state.summary)
        header.append(f"Question: {json.dumps(state.question, ensure_ascii=False)}")
        for label, names in (("Places", state.places), ("Trades", state.trades)):
            if names:
                header.append(f"{label} in it: {'; '.join(names)}")
        token_budget = self._client.settings.prompt_tokens - len(self._instructions) // 3
        remaining_bytes = int(token_budget * BYTES_PER_TOKEN) - len("".join(header).encode())
        entries: list[str] = []
        for step in reversed(state.steps):
            call = step.call.model_dump_json() if step.call else "unreadable"
            entry = f"Call: {call}\n{'Error' if step.failed else 'Result'}: {step.observation}"
            entries.insert(0, _truncate_text(entry, max(remaining_bytes, MIN_STEP_BYTES)))
            if (remaining_bytes := remaining_bytes - len(entries[0].encode())) < MIN_STEP_BYTES:
                break
        footer = ["\nIf that answers the question, call answer now."] * bool(state.results)
        return "\n".join(header + entries + footer)


class KeywordCallSelector:
    """A CallSelector that calls one tool, by the keywords in words/answers.yaml, and then any map."""

    def select_call(self, state: QuestionState) -> tuple[str, calls.ToolCall]:
        vocabulary, question = load_answer_words(), normalize_text(state.question)
        if state.results:
            asks_for_map = any(contains_phrase(question, keyword) for keyword in vocabulary["map_keywords"])
            is_map_due = asks_for_map and len(state.results) == 1
            return "", calls.Map(tool="map") if is_map_due else calls.Finish(tool="answer", text="")
        count = re.search(r"(?<![\d.])\d(?![\d.])", question)
        metres = re.search(r"(\d+) ?(?:m\b|met|米)", question)
        values = {
            "place": next(iter(state.places), None),
            "trade": next(iter(state.trades), None),
            "count": int(count[0]) if count else 3,
            "metres": int(metres[1]) if metres else 500,
        }
        for tool, keywords in vocabulary["tool_keywords"].items():
            if any(contains_phrase(question, keyword) for keyword in keywords):
                call_class = calls.CALL_CLASSES[tool]
                arguments = {name: value for name, value in values.items() if name in call_class.model_fields}
                with suppress(ValueError):  # An argument is missing or invalid, so the next tool is tried.
                    return "", call_class(tool=tool, **arguments)
        return "", calls.Search(tool="search")

    def update_summary(self, summary: str, question: str, answer: str) -> str:
        return _truncate_text(question, MAX_SUMMARY_BYTES)


def _truncate_text(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")
