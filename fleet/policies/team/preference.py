"""The preference agent, which tracks the driver's rules and checks loads against unparsed sentences."""

from collections.abc import Sequence
from pathlib import Path

from fleet.model.prompts import Prompt, quote_text, truncate_lines
from fleet.policies.agent_session import AgentSession, format_clock_time
from fleet.policies.planner import Planner
from fleet.policies.team.candidates import Candidate, join_lines
from fleet.policies.view import View

_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))
_MAX_CHECKED_LOADS = 4
_TOKENS_PER_LOAD = 140
_MAX_SENTENCE_BYTES = 300


class PreferenceAgent:
    """Uses the model for the preferences that the planner cannot price.

    Attributes:
        reported_count: The number of known preferences that are already in the trace.
    """

    def __init__(self, view: View, session: AgentSession, planner: Planner) -> None:
        self._view, self._session, self._planner, self.reported_count = view, session, planner, 0

    @property
    def rule_descriptions(self) -> list[str]:
        """The parsed rules as text. The planner prices these."""
        return [str(rule) for preference in self._view.known for rule in preference.reading.rules]

    @property
    def unparsed_sentences(self) -> list[str]:
        """The quoted sentences that gave neither a parsed rule nor a refused property, newest first."""
        property_rules = self._planner.note_beliefs.property_rules
        priced_indexes = {index for index, rule in property_rules.items() if rule.properties}
        return [
            quote_text(preference.content, _MAX_SENTENCE_BYTES)
            for index, preference in reversed(list(enumerate(self._view.known)))
            if not preference.reading.rules and index not in priced_indexes
        ]

    def report_new_preferences(self) -> None:
        """Add a trace row if preferences have become visible since the last call."""
        known = self._view.known
        if new_sentences := [preference.content for preference in known[self.reported_count :]]:
            self.reported_count = len(known)
            output_lines = [*self.rule_descriptions, *(f"unread: {text}" for text in self.unparsed_sentences)]
            self._session.record_trace("preference", join_lines(new_sentences), join_lines(output_lines))

    async def mark_risky_loads(self, candidates: Sequence[Candidate]) -> None:
        """Set `is_risky` on each of the best loads that the model ranks above "none of them"."""
        loads = [candidate for candidate in candidates if candidate.is_take][:_MAX_CHECKED_LOADS]
        if not (self.unparsed_sentences and loads):
            return
        max_tokens = self._session.get_remaining_tokens("preference", _PROMPT) - _TOKENS_PER_LOAD * len(loads)
        sentences = truncate_lines(self.unparsed_sentences, max_tokens)
        result = await self._session.rank_items(
            "preference", _PROMPT, [*loads, None], self._describe_load, wishes=sentences
        )
        ranking = [*(result.answer or ()), None]
        risky_loads = [load for load in ranking[: ranking.index(None)] if load]
        output = join_lines(f"risky: {load}" for load in risky_loads) or "no risk"
        self._session.record_trace("preference", result, output)
        for load in risky_loads:
            load.is_risky = True

    def _describe_load(self, load: Candidate | None) -> str:
        if load is None:
            return "none of them"
        listing, vocabulary, minute = load.option.listing, self._view.context.vocabulary, self._view.minute
        category = quote_text(vocabulary.categories[listing["category"]], 24)
        places = (quote_text(vocabulary.places[listing[field]], 33) for field in ("origin", "destination"))
        period = f"{format_clock_time(minute, minute)} to {load.end_time}"
        return f"{category} from {' to '.join(places)}, {listing['haul_km']:.0f} km, {period}"
