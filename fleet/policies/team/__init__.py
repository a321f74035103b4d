"""The `team` policy: six agents around the planner. The model reads text and chooses, and code prices."""

import math
from typing import ClassVar

from fleet.core.validation import FrozenModel
from fleet.domain.actions import Action, Take
from fleet.domain.records import Outcome
from fleet.geo.travel import TravelModel
from fleet.policies.agent_session import AgentSession
from fleet.policies.planner import Planner, SearchPlan
from fleet.policies.policy import Policy, PolicyState
from fleet.policies.team.analyst import CargoAnalystAgent
from fleet.policies.team.candidates import Candidate, build_candidates, join_lines
from fleet.policies.team.checkpoint import TeamState
from fleet.policies.team.decision import MainDecisionAgent
from fleet.policies.team.memory import HistorySummary, MemoryAgent
from fleet.policies.team.preference import PreferenceAgent
from fleet.policies.team.readers import TextReader
from fleet.policies.team.search import MAX_SEARCH_PLANS, SearchAgent, get_alternative_sizes
from fleet.policies.team.settings import TeamSettings, WorkflowSettings
from fleet.policies.team.validator import SafetyValidator
from fleet.policies.view import View


class Team(Policy):
    """Runs the agents in a fixed order: preference, memory, search, analyst, decision and validator."""

    Settings: ClassVar[type[FrozenModel]] = TeamSettings
    needs_model = True
    revision = 2

    def __init__(self, settings: WorkflowSettings, view: View) -> None:
        super().__init__(settings, view)
        self._disabled_agents, self._planner = settings.disabled_agents, Planner(settings, view)
        session = AgentSession(
            view, settings.retries, settings.lessons.items(), settings.models.items(), settings.agents.items()
        )
        autonomy_share = math.inf if "validator" in self._disabled_agents else settings.autonomy_share
        self._validator = SafetyValidator(
            view, autonomy_share, lambda: self._planner.estimator.progress.daily_yuan, settings.trust
        )
        self._session, self._memory_agent = session, MemoryAgent(view)
        self._preference_agent = PreferenceAgent(view, session, self._planner)
        self._reader = TextReader(view, session, self._planner)
        self._search_agent = SearchAgent(view, session, self._validator)
        self._analyst_agent = CargoAnalystAgent(view, session, self._validator, settings.shortlist)
        self._decision_agent = MainDecisionAgent(session, self._validator, settings.reasons == "model")
        for counter_name in ("takes", "takes chosen by the model", "overruled the planner", "fallbacks"):
            view.tally(counter_name, 0)

    @classmethod
    def prepare(cls, settings: WorkflowSettings) -> None:
        Planner.prepare(settings)

    @classmethod
    def prepare_travel(cls, travel: TravelModel) -> None:
        Planner.prepare_travel(travel)

    def get_state(self) -> PolicyState:
        counts = self._session.spent_tokens, self._preference_agent.reported_count
        state = TeamState(*counts, self._validator.progress, self._reader.progress)
        return self._planner.get_state() | {"team": state.to_array()}

    def set_state(self, state: PolicyState) -> None:
        self._planner.set_state({name: array for name, array in state.items() if name != "team"})
        team = TeamState.from_array(state["team"])
        self._session.spent_tokens = team.spent_tokens
        self._preference_agent.reported_count = team.reported_preference_count
        self._validator.progress, self._reader.progress = team.validator, team.reading

    def close(self) -> None:
        self._planner.close()

    async def decide(self) -> Action:
        if self._has_agent("preference"):
            if self.settings.notes != "keywords":
                await self._reader.read_preferences()
            self._preference_agent.report_new_preferences()
        action = self._planner.continue_current_plan()
        if not action:
            if self._validator.needs_quiz and self._has_agent("decision"):
                await self._decision_agent.take_quiz(self.settings.values == "shown")
            history = HistorySummary()
            if self._has_agent("memory"):
                history = self._memory_agent.summarize_history()
                self._session.record_trace("memory", f"{len(self.view.steps)} steps", str(history))
            await self._run_searches(history)
            action = await self._choose_action(history)
        self.view.tally("takes", isinstance(action, Take))
        return action

    def _has_agent(self, name: str) -> bool:
        return name not in self._disabled_agents

    def _may_choose(self, agent: str) -> bool:
        """Return whether `agent` may ask the model to rank. With hidden values, only `decision` does."""
        return self._has_agent(agent) and self.settings.values == "shown"

    def _is_retrying_lost_claim(self) -> bool:
        """Return whether this step follows a lost claim, and has seen no listing newer than that claim did.

        The model is not called in this state, because every other driver of a shared market would wait.
        """
        view = self.view
        is_market_unchanged = view.minute == view.step_start_minute or view.context.world.refresh_minutes > 0
        return is_market_unchanged and len(view.steps) > 0 and view.steps["outcome"][-1] == Outcome.GONE

    async def _run_searches(self, history: HistorySummary) -> None:
        """Search until the planner proposes no further search, or the search agent stops."""
        self._search_agent.start_step()
        while plans := await self._plan_searches():
            chosen_plan: SearchPlan | None = plans[0]
            if self._may_choose("search") and not self._is_retrying_lost_claim():
                sizes = get_alternative_sizes(plans[0].k)
                resized_plans = [plan for size in sizes for plan in self._planner.plan_searches(1, size)]
                chosen_plan = await self._search_agent.choose_plan([*plans, *resized_plans], history.search)
            if chosen_plan is None:
                return
            await self._planner.run_search(chosen_plan)

    async def _plan_searches(self) -> list[SearchPlan]:
        """Read the notes of the best loads first, because a bad note is a reason to search again."""
        self._planner.read_keywords()
        if self._has_agent("analyst"):
            await self._reader.read_notes()
        return self._planner.plan_searches(MAX_SEARCH_PLANS)

    async def _choose_action(self, history: HistorySummary) -> Action:
        """Return the action that the agents choose, or the planner's if there is nothing to choose."""
        options = self._planner.rank_options()
        candidates = build_candidates(options, self.view.minute)
        allowed = self._validator.filter_candidates(candidates)
        if skip_reason := self._get_skip_reason(allowed):
            self._session.record_trace("validator", join_lines(candidates), f"{skip_reason}: {candidates[0]}")
            return self._planner.execute_best_option(options)
        if self._may_choose("preference"):
            await self._preference_agent.mark_risky_loads(allowed)
        ranking = await self._rank_shortlist(
            await self._select_shortlist(candidates, allowed, history), history
        )
        is_model_choice = self._has_agent("decision") and bool(ranking)
        ranking = ranking or candidates[:1]  # fall back on the planner's best
        trace_input = f"{ranking[0]}; allowance {self._validator.allowance_yuan:.0f}"
        action = self._planner.execute_best_option(self._validator.approve_ranking(ranking, candidates))
        self._session.record_trace("validator", trace_input, repr(action))
        self.view.tally("takes chosen by the model", is_model_choice and isinstance(action, Take))
        self.view.tally("overruled the planner", ranking[0] is not candidates[0])
        return action

    async def _select_shortlist(
        self, candidates: list[Candidate], allowed: list[Candidate], history: HistorySummary
    ) -> list[Candidate]:
        if self._may_choose("analyst"):
            return await self._analyst_agent.select_shortlist(allowed, history.analyst)
        return (allowed if self._has_agent("analyst") else candidates)[: self.settings.shortlist]

    async def _rank_shortlist(self, shortlist: list[Candidate], history: HistorySummary) -> list[Candidate]:
        if not self._has_agent("decision"):
            return sorted(filter(self._validator.is_valid, shortlist), key=lambda item: item.is_risky)
        if self.settings.values == "hidden":
            return await self._decision_agent.rank_by_figures(shortlist, self.view.minute)
        rules = self._preference_agent.rule_descriptions if self._has_agent("preference") else []
        return await self._decision_agent.rank_shortlist(shortlist, history.decision, rules)

    def _get_skip_reason(self, allowed: list[Candidate]) -> str:
        """Return why the planner decides without the agents, or an empty string if they have a choice."""
        if len(allowed) < 2 or not any(candidate.is_take for candidate in allowed):
            return "nothing to decide"
        has_risks = self._may_choose("preference") and self._preference_agent.unparsed_sentences
        if self._is_retrying_lost_claim() and not has_risks:
            return "a lost claim falls back on"
        return ""
