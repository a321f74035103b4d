"""The planner's decision loop: search while that is expected to pay, then carry out the best option."""

from collections.abc import Iterable, Sequence

from fleet.domain.actions import Action, Reposition, Take, Wait, get_scan_minutes
from fleet.domain.clock import NEVER
from fleet.domain.notes import NoteEstimate, Property, decode_properties, encode_properties
from fleet.geo.travel import TravelModel
from fleet.policies.driver_memory import STRICT_FINE_YUAN
from fleet.policies.note_keywords import read_note, read_preference
from fleet.policies.planner.cargo_memory import update_from_search
from fleet.policies.planner.checkpoint import export_state, import_state
from fleet.policies.planner.errands import ErrandProgress
from fleet.policies.planner.follow_on import rank_options
from fleet.policies.planner.note_beliefs import NoteBeliefs, PropertyRule
from fleet.policies.planner.options import MAX_OPTIONS, OPTION, Option, SearchPlan, to_options, to_rows
from fleet.policies.planner.outcomes import record_claims
from fleet.policies.planner.progress import PlanProgress
from fleet.policies.planner.search_planning import plan_searches
from fleet.policies.planner.search_selection import SUMMED_AREAS
from fleet.policies.planner.settings import PlannerSettings
from fleet.policies.planner.stored_memory import load_memory, read_memory, save_memory
from fleet.policies.planner.value_estimator import MIN_PRIOR_LISTINGS, ValueEstimator
from fleet.policies.planner.warm_up import compile_kernels
from fleet.policies.policy import Policy, PolicyState
from fleet.policies.view import View

MAX_WAIT_CHUNK_MINUTES = 480
"""A longer wait is split into several steps, so that the driver sees a new preference in time."""
MAX_IDLE_HAULS = 0.5
"""After looking for an order for this long, the driver records a sample anyway, so that its rate can fall."""


class Planner(Policy):
    """Chooses the option with the highest estimated value. See the package's docstring for the method.

    `decide` runs the stages in order: `continue_current_plan`, `plan_searches` and `run_search` repeatedly,
    `rank_options`, and `execute_best_option`. A team of agents calls them itself, and chooses in between.

    One decision can span several steps, when short waits separate its searches.
    """

    Settings = PlannerSettings
    may_ask = False
    revision = 2

    def __init__(self, settings: PlannerSettings, view: View) -> None:
        super().__init__(settings, view)
        self.estimator, self._plan = ValueEstimator(settings, view), PlanProgress()
        self.note_beliefs = NoteBeliefs(self.estimator.notes, view.context.disclosed_notes)
        self._evaluated_minute: int | None = None
        """The minute of the latest evaluation of the options, or None if that is outdated."""
        self._regulation = tuple(view.context.regulation)
        # Selecting a field of a NumPy record is slow, so these views are kept.
        state, self._cached_listings = self.estimator.states[0], self.estimator.cache["listing"]
        self._search_plans, self._ranked_bytes = (
            state["search_plans"],
            state["ranked_options"].view("u1").data,
        )
        self._rule_wait_end = self.estimator.states["evaluation"]["rule_wait_end"]
        if settings.history:
            load_memory(settings.history, self.estimator, view)

    @classmethod
    def prepare(cls, settings: PlannerSettings) -> None:
        if settings.history:
            read_memory(settings.history)
        compile_kernels(TravelModel(speed_kmh=1.0, detour=1.0))

    @classmethod
    def prepare_travel(cls, travel: TravelModel) -> None:
        compile_kernels(travel)

    def get_state(self) -> PolicyState:
        return export_state(self._plan, self.estimator, self.note_beliefs)

    def set_state(self, state: PolicyState) -> None:
        self._plan = import_state(state, self.estimator, self.note_beliefs, self.view)

    def close(self) -> None:
        if self.settings.remember:
            save_memory(self.estimator, self.view)

    async def decide(self) -> Action:
        if action := self.continue_current_plan():
            return action
        self.read_keywords()
        while plans := self.plan_searches():
            await self.run_search(plans[0])
            self.read_keywords()
        return self.execute_best_option(self.rank_options())

    def continue_current_plan(self) -> Action | None:
        """Return the next action of a long wait or an errand, or None if a decision is needed.

        Call this first in each step. A new preference cancels the current plan.
        """
        view, plan, self._evaluated_minute = self.view, self._plan, None
        if plan.claim_step_index is not None:
            self._record_claim_outcome()
        if len(view.known) > plan.preference_count:
            plan.preference_count, plan.errand, plan.idle_start_minute = len(view.known), None, NEVER
            plan.wait_end_minute = plan.stay_end_minute = 0
        if action := self._pop_pending_action():
            return action
        if plan.idle_start_minute == NEVER:
            plan.idle_start_minute = max(view.minute, plan.stay_end_minute)
        self.estimator.update_estimates()
        return None

    def plan_searches(self, count: int = 1, size: int | None = None) -> list[SearchPlan]:
        """Return up to `count` searches that are worth their time, best first.

        Each requests `size` listings, or the market's `search_size` if `size` is None.
        """
        view, plan, k = self.view, self._plan, size or self.estimator.scales.search_size
        context = (  # a DecisionContext
            (view.lat, view.lng),
            view.minute,
            view.step_start_minute,
            plan.search_count,
            plan.last_search_minute,
            plan.last_listing_minute,
            plan.stay_end_minute,
        )
        request = min(count, MAX_OPTIONS), k, get_scan_minutes(k, view.context.world.scan_rate)
        law, self._evaluated_minute = (self._regulation, tuple(view.duty)), view.minute
        count = plan_searches(self.estimator.packed_arrays, context, law, view.steps, request, SUMMED_AREAS)
        if not count:
            return []
        return [SearchPlan(lat, lng, k, gain) for lat, lng, gain, _ in self._search_plans[:count].tolist()]

    async def run_search(self, search: SearchPlan) -> None:
        """Make the search, and add its result to the market memory and the cargo memory."""
        view, plan, estimator, minute = self.view, self._plan, self.estimator, self.view.minute
        listings = await view.search(search.lat, search.lng, search.k)
        plan.last_search_minute, self._evaluated_minute = view.minute, None
        plan.search_count += 1 if len(listings) == search.k else NEVER  # a short result is the whole market
        if len(listings):
            estimator.progress.total_search_count += 1
            plan.last_listing_minute = view.minute
        needs_prior = estimator.progress.prior_listing_count < MIN_PRIOR_LISTINGS
        if updates_prior := needs_prior and len(listings) > 0 and view.minute < view.context.clock.horizon:
            updates_prior = estimator.update_prior(listings)
        if "cargo_memory" in self.settings.without:
            self._cached_listings["removed"] = -1
        position = view.lat, view.lng
        update_from_search(
            estimator.packed_arrays, tuple(search), listings, minute, position, view.truck_mask
        )
        if updates_prior:
            estimator.replan_forecast()

    def rank_options(self, count: int = MAX_OPTIONS) -> list[Option]:
        """Return up to `count` options, best first. There is always at least one wait."""
        if self._evaluated_minute != self.view.minute:
            self.plan_searches(0)
        has_follow_ons = "follow_on" not in self.settings.without
        count = min(count, rank_options(self.estimator.packed_arrays, self.view.minute, has_follow_ons))
        return to_options(self._ranked_bytes[: count * OPTION.itemsize], self._cached_listings)

    def list_unread_notes(self, count: int = MAX_OPTIONS) -> list[int]:
        """Return the distinct note numbers with no estimate among the best `count` options, best first.

        An estimate can promote another listing, so call this again until it returns nothing.
        """
        if len(self.view.context.vocabulary.notes) == 1:
            return []
        notes = (int(option.listing["notes"]) for option in self.rank_options(count) if option.kind == "take")
        return list(filter(self.note_beliefs.is_unread, dict.fromkeys(notes)))

    def list_unread_preferences(self) -> list[int]:
        """Return the indexes into `view.known` of the preferences that have no rule of any sort."""
        known, rules = enumerate(self.view.known), self.note_beliefs.property_rules
        return [index for index, preference in known if not preference.reading.rules and index not in rules]

    def read_keywords(self) -> None:
        """With `notes=keywords`, read each unread preference, and the notes of the best options."""
        if self.settings.notes != "keywords":
            return
        for index in self.list_unread_preferences():
            self.set_property_rule(index, read_preference(self.view.known[index].content))
        while notes := self.list_unread_notes():
            for note in notes:
                effect = read_note(self.view.context.vocabulary.notes[note])
                self.set_note_estimate(note, NoteEstimate.from_effect(effect))

    def set_note_estimate(self, note: int, estimate: NoteEstimate) -> None:
        """Price every listing whose note number is `note` by `estimate`, including those already seen."""
        self.note_beliefs.set_estimate(note, estimate)
        self._evaluated_minute = None

    def set_property_rule(
        self,
        preference_index: int,
        properties: Iterable[Property],
        fine_yuan: float | None = None,
        weight: float = 1.0,
    ) -> None:
        """Believe that `view.known[preference_index]` fines each haul of a load with any of `properties`.

        Args:
            preference_index: The preference, whose earlier property rule this one replaces.
            properties: If there are none, the preference only counts as read.
            fine_yuan: By default the stated fine. Without one, or under `preferences=strict`, it is a ban.
            weight: The probability that this belief is right.
        """
        if fine_yuan is None:
            fine_yuan = self.view.known[preference_index].stated.penalty_amount
        if fine_yuan is None or self.estimator.memory.is_strict:
            fine_yuan = STRICT_FINE_YUAN
        rule = PropertyRule(decode_properties(encode_properties(properties)), fine_yuan * weight)
        self.note_beliefs.set_property_rule(preference_index, rule)
        self._evaluated_minute = None

    def execute_best_option(self, options: Sequence[Option]) -> Action:
        """Record `options` and return the action that starts the first. Later takes are its fallbacks."""
        view, plan, best = self.view, self._plan, options[0]
        view.note("decisions", to_rows(options))
        if view.minute < plan.stay_end_minute:
            return self._pause_decision(plan.stay_end_minute)
        rule_wait_end = self._rule_wait_end.item()
        if best.starts > view.minute or (best.kind == "wait" and best.ends == rule_wait_end):
            end_minute = best.ends if best.kind == "wait" else best.starts
            return self._begin_wait(end_minute, is_rest=view.minute < rule_wait_end <= end_minute)
        if best.kind == "errand":
            self._end_idle_period(NEVER)
            plan.errand = ErrandProgress(self.estimator.builder.errands[best.source_index].itinerary)
            return self._pop_pending_action() or self._build_wait(max(plan.stay_end_minute, view.minute + 1))
        if best.kind == "take":
            return self._build_take(options)
        if view.minute - plan.idle_start_minute > MAX_IDLE_HAULS * self.estimator.scales.haul_minutes:
            self._end_idle_period(view.minute)
        plan.search_count = 0
        if best.kind == "wait":
            return self._build_wait(best.ends)
        plan.idle_yuan += best.net_yuan + best.place_yuan
        return Reposition(best.lat, best.lng)

    def _pop_pending_action(self) -> Action | None:
        """Return the next action of the current errand, or the next chunk of the current wait, or None."""
        plan, minute = self._plan, self.view.minute
        if plan.errand:
            if action := plan.errand.pop_next_action(self.view, self._skip_windows):
                return action
            last_stop, plan.errand = plan.errand.itinerary.stops[-1], None
            if not last_stop.cargo_id:
                plan.stay_end_minute = max(last_stop.stay_until, minute + (not last_stop.stay_minutes))
                plan.wait_end_minute = plan.stay_end_minute - self.estimator.idle_search_minutes - 1
                self.estimator.record_errand_end(plan.stay_end_minute)
        return self._build_wait(plan.wait_end_minute) if minute < plan.wait_end_minute else None

    def _build_take(self, options: Sequence[Option]) -> Take:
        """Claim the leading takes of `options` that can start now.

        Each failed claim delays the next by one minute, so a fallback needs that many spare minutes.
        """
        view, plan = self.view, self._plan
        claims: list[Option] = []
        for option in options if view.context.world.is_shared else options[:1]:
            if option.kind != "take":
                break
            if option.starts == view.minute and option.spare_minutes >= len(claims):
                claims.append(option)
        plan.claim_step_index, plan.search_count = len(view.steps), 0
        return Take(claims[0].row, tuple([claim.row for claim in claims[1:]]))

    def _record_claim_outcome(self) -> None:
        """Learn from the last claims. If one succeeded, record the offers, less any fallback's loss."""
        view, plan, estimator = self.view, self._plan, self.estimator
        steps, plan.claim_step_index = view.steps[plan.claim_step_index :], None
        is_shared = view.context.world.is_shared
        minute, change_yuan = record_claims(estimator.states, estimator.cache, steps, is_shared)
        if minute >= 0:
            estimator.record_sample(plan.idle_start_minute, minute, plan.idle_yuan + change_yuan)
            plan.idle_start_minute, plan.idle_yuan = NEVER, 0.0

    def _end_idle_period(self, next_start_minute: int) -> None:
        """Record the offers that the driver has just rejected, if it searched, and start a new period."""
        plan = self._plan
        if plan.search_count:
            self.estimator.record_sample(plan.idle_start_minute, self.view.minute, plan.idle_yuan)
        plan.idle_start_minute, plan.idle_yuan, plan.search_count = next_start_minute, 0.0, 0

    def _begin_wait(self, end_minute: int, is_rest: bool) -> Wait:
        """Wait for a rule or for a later claim, and leave time for searches at the end.

        A rest does not count as time spent looking for an order.
        """
        plan, estimator = self._plan, self.estimator
        search_start = end_minute - estimator.idle_search_minutes - 1
        if search_start < self.view.minute + estimator.scales.scan_minutes:
            if is_rest:
                plan.idle_start_minute = end_minute
            return self._pause_decision(end_minute)
        if is_rest:
            self._end_idle_period(end_minute)
        plan.search_count, plan.wait_end_minute = 0, search_start
        return self._build_wait(search_start)

    def _pause_decision(self, end_minute: int) -> Wait:
        """Return a short wait within the current decision, after which it may search again."""
        self._plan.search_count = min(self._plan.search_count, self.estimator.limits.max_searches // 2)
        return self._build_wait(end_minute)

    def _skip_windows(self, minute: int) -> int:
        """Return the first minute from `minute` at which no window is open or opens within an hour."""
        for window in self.estimator.builder.windows:
            minute = window.closes if window.opens <= minute + 60 and minute < window.closes else minute
        return minute

    def _build_wait(self, end_minute: int) -> Wait:
        """Return a wait until `end_minute`, or its first chunk."""
        end_minute = min(end_minute, self.view.minute + MAX_WAIT_CHUNK_MINUTES)
        if end_minute >= self.view.context.clock.horizon:
            # The scorer judges the last night although it ends after the horizon.
            end_minute = max(end_minute, self._plan.stay_end_minute, self._skip_windows(end_minute))
        return Wait(end_minute - self.view.minute)
