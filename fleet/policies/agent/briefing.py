"""The text with which each of the agent's steps begins. Its length does not grow with the run's."""

from collections.abc import Sequence

from fleet.domain.records import Outcome
from fleet.model.prompts import Prompt, get_token_bound, quote_text, truncate_lines
from fleet.policies.agent.tools import MAX_NOTE_CHARACTERS
from fleet.policies.team.memory import MemoryAgent
from fleet.policies.view import View

_MIN_SENTENCE_BYTES = 90
_TOKENS_AROUND_SENTENCE = 22
"""For a sentence's number, quotes, ellipsis, fine and newline."""


class Briefing:
    """Describes the driver's preferences, the memory agent's summary and the notes that the agent has kept.

    Args:
        view: The driver's view.
        prompt: The template, whose question has the fields `preferences` and `status`.
        max_tokens: The limit of the question. Notes and sentences are truncated to fit.
    """

    def __init__(self, view: View, prompt: Prompt, max_tokens: int) -> None:
        self._view, self._prompt, self._max_tokens = view, prompt, max_tokens
        self._memory_agent = MemoryAgent(view)

    def build_question(self, kept_notes: Sequence[str]) -> str:
        """Return the user message of a step."""
        status = self.describe_status(kept_notes)
        used_tokens = get_token_bound(self._prompt.question + status)
        preferences = self._describe_preferences(self._max_tokens - used_tokens)
        return self._prompt.question.format(preferences=preferences, status=status)

    def describe_status(self, kept_notes: Sequence[str]) -> str:
        """Return the part of the question that changes in every step."""
        view, now = self._view, self._view.context.clock.to_datetime(self._view.minute)
        lines = [
            f"Each km costs {view.truck.cost_per_km:g}. {now:%a %d %b}, at {view.lat:.2f},{view.lng:.2f}.",
            self._memory_agent.summarize_history().decision,
        ]
        if len(view.steps):
            lines.append(f"Last step: {_describe_outcome(Outcome(view.steps['outcome'][-1]))}.")
        notes = [f"You noted {quote_text(text, 3 * MAX_NOTE_CHARACTERS)}" for text in reversed(kept_notes)]
        return "\n".join([*lines, truncate_lines(notes, self._max_tokens * 2 // 5)]).strip()

    def _describe_preferences(self, max_tokens: int) -> str:
        """Number the sentences as `compute_net` does. A rule still holds after its sentence is hidden."""
        known = self._view.known
        max_bytes = max(max_tokens // max(len(known), 1) - _TOKENS_AROUND_SENTENCE, _MIN_SENTENCE_BYTES)
        lines = []
        for number, preference in enumerate(known, 1):
            fine_yuan = preference.stated.penalty_amount
            fine = f", fine {fine_yuan:.0f}" if fine_yuan else ""
            lines.append(f"{number}: {quote_text(preference.content, max_bytes)}{fine}")
        return truncate_lines(lines, max_tokens) or ("not shown" if known else "none")


def _describe_outcome(outcome: Outcome) -> str:
    descriptions = {
        Outcome.GONE: "the load was already gone",
        Outcome.MISSED: "missed the load window",
        Outcome.CANCELLED: "the load was cancelled",
    }
    return descriptions.get(outcome, outcome.name.lower())
