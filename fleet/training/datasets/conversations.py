"""The conversations of a stored run: its agents' queries, or else its decisions written as prompts."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import JsonValue

from fleet.core.currency_columns import to_stored_name
from fleet.domain.clock import DAY_MINUTES
from fleet.model.prompts import Prompt
from fleet.policies.agent_session import build_user_message, format_clock_time
from fleet.policies.agent_trace import TRACE_TABLE, TraceRow
from fleet.storage.run_directory import RunDirectory
from fleet.training.datasets.rewards import ScoredSteps
from fleet.training.finetuning.decision_examples import iter_decision_examples

Message = Mapping[str, JsonValue]
"""A chat message in the format of the OpenAI API."""

_ACTION_PROMPT = Prompt.from_file(Path(__file__).with_name("action.txt"))
_BATCH_ROWS = 2048


@dataclass(frozen=True)
class Conversation:
    """A request with its answer, which is the last of `messages`."""

    step_row: int
    """The index of its step in the run's `steps` table."""
    source: str
    """Who answered: `model`, `planner` or `policy`."""
    job: str
    messages: list[Message]
    tools: str = ""
    """The JSON of the request's tools."""
    is_accepted: bool = True
    regret: float = 0.0
    """The planner's value of its best option, less that of the answer."""
    choice_weights: Mapping[str, float] = field(default_factory=dict)


def iter_conversations(
    run: RunDirectory, steps: ScoredSteps, step_table: pa.Table, has_decisions: bool
) -> Iterator[Conversation]:
    """Yield each driver's conversations, from the most detailed record that the run has of that driver.

    Args:
        run: The run.
        steps: Its steps.
        step_table: The result of `build_step_table`.
        has_decisions: Whether the run has the planner's `decisions` table.
    """
    sources = [
        _iter_queries(run, steps),
        _iter_decisions(run, steps) if has_decisions else (),
        _iter_actions(step_table),
    ]
    driver_indexes, sources_by_driver = steps.driver_indexes.tolist(), dict[int, str]()
    for conversations in sources:
        for conversation in conversations:
            driver_index = driver_indexes[conversation.step_row]
            if sources_by_driver.setdefault(driver_index, conversation.source) == conversation.source:
                yield conversation
        if len(sources_by_driver) == len(steps.drivers):
            return


def _iter_queries(run: RunDirectory, steps: ScoredSteps) -> Iterator[Conversation]:
    """Yield the last attempt of each query that the model answered, except for the team's quizzes.

    Every run has the same quizzes, and a model that was trained on them would be trusted for no reason.
    """
    if not run.contains_file(file_name := f"{TRACE_TABLE}.parquet"):
        return
    regret_column = to_stored_name("given_up_yuan", run.read_currency())
    for batch in pq.ParquetFile(pa.BufferReader(run.read_bytes(file_name))).iter_batches(_BATCH_ROWS):
        for step_row, row in zip(steps.find_rows(batch, clip=True).tolist(), batch.to_pylist(), strict=True):
            is_quiz = row["agent"] == "quiz" or row["output"].startswith("quiz: ")
            if step_row >= 0 and not is_quiz and (row.get("messages") or (row["calls"] and row["answer"])):
                messages = json.loads(row["messages"]) if row.get("messages") else _rebuild_messages(row)
                outcome = not row["fallback"], row[regret_column]
                yield Conversation(
                    step_row, "model", row["agent"], messages, row.get("tools") or "", *outcome
                )


def _rebuild_messages(row: TraceRow) -> list[Message]:
    """Return the messages of a one-turn query, for which the trace stores only the parts."""
    question = build_user_message(row["input"], row["objections"].split("\n")[: row["retries"]])
    return _build_messages(row["instructions"], question, row["answer"])


def _iter_decisions(run: RunDirectory, steps: ScoredSteps) -> Iterator[Conversation]:
    for driver_id, step, example in iter_decision_examples(run):
        messages = cast(list[Message], [*example.messages, {"role": "assistant", "content": example.answer}])
        step_row = steps.get_first_row(driver_id) + step
        yield Conversation(step_row, "planner", "decision", messages, choice_weights=example.choice_weights)


def _iter_actions(step_table: pa.Table) -> Iterator[Conversation]:
    """Yield each step's observation and action. A failed claim has no destination, and is left out."""
    batches = step_table.select(["observation", "action", "outcome", "currency"]).to_batches(_BATCH_ROWS)
    for step_row, row in enumerate(row for batch in batches for row in batch.to_pylist()):
        if row["outcome"] == "gone":
            continue
        observation, action = row["observation"], row["action"]
        question = _ACTION_PROMPT.question.format(
            day=observation["minute"] // DAY_MINUTES + 1,
            time=format_clock_time(observation["minute"], observation["minute"]),
            remaining_hours=observation["remaining_minutes"] // 60,
            currency=row["currency"],
            **observation,
        )
        answer = {"action": action["kind"], "minutes": action["ends"] - action["starts"]}
        answer |= {name: round(action[name], 2) for name in ("lat", "lng")}
        messages = _build_messages(_ACTION_PROMPT.instructions, question, json.dumps(answer))
        yield Conversation(step_row, "policy", "action", messages)


def _build_messages(system: str, user: str, assistant: str) -> list[Message]:
    contents = {"system": system, "user": user, "assistant": assistant}
    return [{"role": role, "content": content} for role, content in contents.items()]
