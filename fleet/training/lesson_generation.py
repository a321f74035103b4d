"""Has the model write a lesson from an agent's worst and best decisions."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.model.blocking import BlockingClient
from fleet.model.prompts import CHAT_TEMPLATE_TOKENS, Prompt, get_token_bound, quote_text, truncate_lines
from fleet.policies.agent_session import MAX_LESSON_BYTES
from fleet.training.cases import LossFinding

_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))
_PROMPT_HEADINGS = [line for line in _PROMPT.question.splitlines() if line.endswith(":")]
_TRIED_LESSONS_TOKENS = 250


# The model's response schema. Its name, and any docstring, would be sent as part of the request.
class Advice(FrozenModel):
    lesson: str = Field(min_length=10, max_length=MAX_LESSON_BYTES)


def generate_lesson(client: BlockingClient, finding: LossFinding, tried_lessons: Sequence[str]) -> str | None:
    """Return a new lesson for the agent of `finding`.

    The result is None if the answer is invalid, copies the prompt or repeats one of `tried_lessons`.
    """
    fixed_tokens = get_token_bound(_PROMPT.instructions + _PROMPT.question) + CHAT_TEMPLATE_TOKENS
    tokens_per_case = (client.settings.prompt_tokens - fixed_tokens - _TRIED_LESSONS_TOKENS) // 2
    quoted_lessons = [quote_text(lesson, MAX_LESSON_BYTES) for lesson in reversed(tried_lessons)]
    question = _PROMPT.question.format(
        agent=finding.worst.agent,
        bad=truncate_lines(finding.worst.question.splitlines(), tokens_per_case),
        bad_answer=finding.worst.answer,
        harm=finding.worst.loss_kind,
        yuan=finding.worst.loss_yuan,
        good=truncate_lines(finding.best.question.splitlines(), tokens_per_case),
        good_answer=finding.best.answer,
        tried=truncate_lines(quoted_lessons, _TRIED_LESSONS_TOKENS) or "none",
    )
    response = client.ask(_PROMPT.instructions, question, Advice, max_tokens=MAX_LESSON_BYTES + 20)
    lesson = " ".join(response.lesson.split()) if response else ""
    # A weak model copies its prompt, and one such copy in twenty would pass its trial by chance.
    is_copy = lesson in _PROMPT.instructions + question or any(text in lesson for text in _PROMPT_HEADINGS)
    return lesson if lesson and not is_copy and lesson not in tried_lessons else None
