"""The search agent, which chooses where to search, how many listings to request, and when to stop."""

from collections.abc import Sequence
from pathlib import Path

from fleet.domain.actions import MAX_SEARCH_SIZE
from fleet.geo.coordinates import get_haversine_km
from fleet.model.prompts import Prompt
from fleet.policies.agent_session import AgentSession
from fleet.policies.planner import SearchPlan
from fleet.policies.team.candidates import join_lines
from fleet.policies.team.validator import SafetyValidator
from fleet.policies.view import View

MAX_SEARCH_PLANS = 3
_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))
_DUPLICATE_RADIUS_KM = 15
_ALLOWANCE_SHARE = 0.1
"""Searches are frequent, so each may cost only this share of the validator's allowance."""
_MIN_STAKE_YUAN = 5.0
"""The model is not queried if every affordable choice is this close to the best."""
_MAX_TOKEN_BUDGET_SHARE = 0.6
"""Once this share of the token budget is spent, the remainder is reserved for choosing loads."""


class SearchAgent:
    """Has the model choose among the planner's searches, at most once in a step.

    The step's later searches keep the size that it chose, while the allowance covers that.
    """

    def __init__(self, view: View, session: AgentSession, validator: SafetyValidator) -> None:
        self._view, self._session, self._validator = view, session, validator

    def start_step(self) -> None:
        """Reset the per-step state. Call this before a step's first `choose_plan`."""
        self._search_count, self._may_query = 0, True
        self._chosen_size: int | None = None

    async def choose_plan(self, plans: Sequence[SearchPlan], memory: str) -> SearchPlan | None:
        """Return one of `plans`, whose first is the planner's best, or None to stop searching."""

        def get_gap_yuan(plan: SearchPlan | None) -> float:
            return max(plans[0].gain_yuan - (plan.gain_yuan if plan else 0.0), 0.0)

        session, validator, choices = self._session, self._validator, [*_remove_duplicate_plans(plans), None]
        max_gap_yuan = _ALLOWANCE_SHARE * validator.allowance_yuan
        allowed = [plan for plan in choices if get_gap_yuan(plan) < max_gap_yuan]
        previous_count, self._search_count = self._search_count, self._search_count + 1
        has_stakes = max(map(get_gap_yuan, allowed), default=0.0) >= _MIN_STAKE_YUAN
        if not (has_stakes and self._may_query) or session.spent_budget_share > _MAX_TOKEN_BUDGET_SHARE:
            next_plan = next((plan for plan in allowed if plan and plan.k == self._chosen_size), plans[0])
            validator.charge_allowance(gap_yuan := get_gap_yuan(next_plan))
            descriptions = join_lines(map(self._describe_plan, plans))
            session.record_trace("search", descriptions, self._describe_plan(next_plan), gap_yuan)
            return next_plan
        self._may_query = False
        result = await session.rank_items(
            "search", _PROMPT, allowed, self._describe_plan, memory=memory, searches=previous_count
        )
        choice = result.answer[0] if result.answer else plans[0]
        if result.answer:
            self._chosen_size = choice.k if choice else None
            validator.score_choice(get_gap_yuan(choice), [get_gap_yuan(plan) for plan in allowed])
        validator.charge_allowance(get_gap_yuan(choice))
        self._view.tally("searches overruled", choice is not plans[0])
        session.record_trace("search", result, self._describe_plan(choice), get_gap_yuan(choice))
        return choice

    def _describe_plan(self, plan: SearchPlan | None) -> str:
        if plan is None:
            return "stop, gain 0"
        distance_km = get_haversine_km(self._view.lat, self._view.lng, plan.lat, plan.lng)
        return f"read {plan.k}, away {distance_km:.0f}, gain {plan.gain_yuan:.0f}"


def get_alternative_sizes(search_size: int) -> list[int]:
    """Return the sizes that are a third smaller and a half larger than `search_size`."""
    sizes = search_size * 2 // 3, min(search_size * 3 // 2, MAX_SEARCH_SIZE)
    return [size for size in sizes if size != search_size]


def _remove_duplicate_plans(plans: Sequence[SearchPlan]) -> list[SearchPlan]:
    """Drop each plan that is near an earlier one of the same size, as it would find the same listings."""
    distinct_plans: list[SearchPlan] = []
    for plan in plans:
        same_size = (other for other in distinct_plans if other.k == plan.k)
        distances_km = (get_haversine_km(plan.lat, plan.lng, other.lat, other.lng) for other in same_size)
        if all(distance_km > _DUPLICATE_RADIUS_KM for distance_km in distances_km):
            distinct_plans.append(plan)
    return distinct_plans
