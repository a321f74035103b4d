"""The cargo analyst agent, which reduces the allowed candidates to a shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fleet.geo.travel import get_distance_km
from fleet.model.prompts import Prompt
from fleet.policies.agent_session import AgentSession
from fleet.policies.team.candidates import Candidate, join_lines
from fleet.policies.team.validator import SafetyValidator
from fleet.policies.view import View

_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))


@dataclass
class CargoAnalystAgent:
    """Selects the candidates that the decision agent sees."""

    view: View
    session: AgentSession
    validator: SafetyValidator
    shortlist_size: int

    async def select_shortlist(self, allowed: Sequence[Candidate], memory: str) -> list[Candidate]:
        """Return a subset of `allowed`, in the planner's order.

        The model is queried only if there are more loads than `shortlist_size`. `memory` is the memory
        agent's line for the prompt.
        """
        loads = [candidate for candidate in allowed if candidate.is_take]
        if len(loads) <= self.shortlist_size:
            shortlist = list(allowed[: self.shortlist_size])
            self.session.record_trace("analyst", join_lines(allowed), join_lines(shortlist))
            return shortlist

        def describe_load(load: Candidate) -> str:
            listing, spare_minutes = load.option.listing, min(load.option.spare_minutes, 99)
            pickup = listing["pickup_lat"], listing["pickup_lng"]
            pickup_km = get_distance_km(self.view.context.travel, self.view.lat, self.view.lng, *pickup)
            return f"{load.format_value(loads)}, empty {pickup_km:.0f}, spare {spare_minutes}"

        result = await self.session.rank_items("analyst", _PROMPT, loads, describe_load, memory=memory)
        if result.answer:
            self.validator.score_candidate(result.answer[0], loads)
        selected = list(dict.fromkeys([*(result.answer or ()), *loads]))[: self.shortlist_size]
        if not allowed[0].is_take:
            selected.append(allowed[0])  # the planner prefers to take no load, so that must remain possible
        shortlist = [candidate for candidate in allowed if candidate in selected]
        self.session.record_trace("analyst", result, join_lines(shortlist), shortlist[0].gap_yuan)
        return shortlist
