"""The `agent_io` table, which records the input and the output of each agent in each decision."""

from collections.abc import Iterable, Mapping
from textwrap import indent
from typing import TypedDict, cast

TRACE_TABLE = "agent_io"


class TraceRow(TypedDict):
    """A row of the `agent_io` table. The keys are stored column names, so they are part of the run format."""

    agent: str
    minute: int
    input: str
    output: str
    instructions: str
    """The system message, including any lessons. It is empty if the agent did not query the model."""
    answer: str
    """The text of the model's last reply."""
    calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    seconds: float
    retries: int
    objections: str
    """The reason for each rejected answer, one on each line."""
    fallback: str
    """The reason why code decided instead of the model."""
    given_up_yuan: float
    """The value of the planner's best option, less that of this agent's choice."""
    messages: str
    """For `policy=agent`, the request's messages and then the reply, as JSON. Release 0.1.0 lacks it."""
    tools: str
    """For `policy=agent`, the request's tools as JSON. Release 0.1.0 lacks it."""


def format_trace(rows: Iterable[Mapping[str, object]]) -> str:
    """Format the `agent_io` rows of one decision for `fleet explain`."""
    return "\n".join(_format_row(cast(TraceRow, row)) for row in rows)


def _format_row(row: TraceRow) -> str:
    tokens = f"{row['prompt_tokens']} + {row['completion_tokens']} tokens ({row['cached_tokens']} cached)"
    source = f"model, {tokens}, {row['seconds']:.2f} s, {row['retries']} retries" if row["calls"] else "code"
    sections = {
        "in": row["input"],
        "sent back": row["objections"],
        "answer": row["answer"],
        "fallback": row["fallback"],
        "out": row["output"],
    }
    lines = (f"  {label:<10}{indent(text, ' ' * 12).lstrip()}" for label, text in sections.items() if text)
    return "\n".join([f"{row['agent']} [{source}]", *lines])
