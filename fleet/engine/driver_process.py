"""One driver's loop: ask its policy for an action, and apply that action to its state."""

import traceback
from collections.abc import Callable
from typing import cast

from fleet.core.errors import RunAbortedError
from fleet.domain.actions import Action, Reposition, Take, Wait
from fleet.domain.clock import NEVER
from fleet.domain.hauls import get_loaded_km
from fleet.domain.records import Outcome
from fleet.domain.regulation import schedule_drive
from fleet.domain.run_context import RunContext
from fleet.engine.driver_checkpoints import build_checkpoint, restore_checkpoint
from fleet.engine.driver_state import NO_EFFECT, NO_LISTING, DriverLog, DriverState
from fleet.engine.driver_view import DriverView, current_backend
from fleet.engine.journal import DriverCheckpoint
from fleet.engine.messages import DriverBackend
from fleet.engine.spec import DriverSpec
from fleet.engine.supply import review_shift
from fleet.geo.travel import get_leg
from fleet.market.requests import ClaimRequest, ClaimResponse
from fleet.policies.policy import Policy, PolicyState


class DriverProcess:
    """A process in the sense of discrete-event simulation: a coroutine that lasts the whole run."""

    def __init__(self, spec: DriverSpec, context: RunContext, backend: DriverBackend) -> None:
        self.spec, self._context, self._backend = spec, context, backend
        self.state = DriverState(spec.driver_index, spec.lat, spec.lng)
        self._view = DriverView(context, spec.truck, self.state)
        self._policy: Policy | None = None
        self._next_visibility_change = self._next_policy_change = 0
        self._next_checkpoint = self._checkpoint_minutes = NEVER

    def enable_checkpoints(self, interval_minutes: int, store: Callable[[DriverCheckpoint], None]) -> None:
        """Call `store` before the first step that begins at or after each multiple of `interval_minutes`."""
        self._next_checkpoint = self._checkpoint_minutes = interval_minutes
        self._store_checkpoint = store

    async def run(self, checkpoint: DriverCheckpoint | None = None) -> DriverLog:
        """Run from `checkpoint`, or from minute 0, to the horizon.

        An exception in the policy ends only this driver, and is the log's `error`.
        """
        current_backend.set(self._backend)
        state, horizon, error = self.state, self._context.clock.horizon, None
        phases, driver_id = self.spec.supply_phases, self.spec.truck.driver_id
        try:
            self._update_visible_preferences()
            policy = self._switch_policy(checkpoint.minute if checkpoint else 0)
            if checkpoint:
                self._restore_checkpoint(policy, checkpoint)
            while state.minute < horizon:
                await self._backend.begin_step(state)
                state.calls_this_step = 0
                if state.minute >= self._next_visibility_change:
                    self._update_visible_preferences()
                if state.minute >= self._next_policy_change:
                    policy = self._switch_policy(state.minute)
                if state.minute >= self._next_checkpoint:
                    self._save_checkpoint(policy)
                offline = review_shift(phases, state, self._context, driver_id) if phases else None
                await self._apply_action(offline or await policy.decide())
                self._update_view()
        except RunAbortedError:
            raise
        except (Exception, SystemExit) as exception:
            error = _describe_exception(exception)
        finally:
            if self._policy:
                self._policy.close()
        return state.finish_log(error)

    def _switch_policy(self, minute: int) -> Policy:
        """Create the policy for the steps that begin at `minute`. One of the same class keeps its memory."""
        phases = *self.spec.earlier_policies, (NEVER, self.spec.policy)
        self._next_policy_change, policy_spec = next(phase for phase in phases if phase[0] > minute)
        previous, self._policy = self._policy, policy_spec.create_policy(self._view)
        if previous and type(previous) is type(self._policy) and (state := _get_state(previous)) is not None:
            self._policy.set_state(state)
        elif previous:
            previous.close()
        return self._policy

    def _save_checkpoint(self, policy: Policy) -> None:
        self._schedule_checkpoint()
        if (policy_state := _get_state(policy)) is not None:
            self._store_checkpoint(build_checkpoint(self.state, policy_state))

    def _restore_checkpoint(self, policy: Policy, checkpoint: DriverCheckpoint) -> None:
        policy_state = restore_checkpoint(self.state, checkpoint)
        self._update_view()
        self._update_visible_preferences()
        self._schedule_checkpoint()
        policy.set_state(policy_state)

    def _schedule_checkpoint(self) -> None:
        self._next_checkpoint = (self.state.minute // self._checkpoint_minutes + 1) * self._checkpoint_minutes

    def _update_view(self) -> None:
        state, view = self.state, self._view
        view.minute = view.step_start_minute = state.minute
        view.lat, view.lng, view.duty = state.lat, state.lng, state.duty

    def _update_visible_preferences(self) -> None:
        state, schedule, now = self.state, self.spec.preferences, self.state.minute
        visible = [
            index for index, item in enumerate(schedule) if item.visible_from <= now <= item.visible_until
        ]
        state.known_preference_indexes = tuple(dict.fromkeys([*state.known_preference_indexes, *visible]))
        self._view.visible = tuple(schedule[index].preference for index in visible)
        self._view.known = tuple(schedule[index].preference for index in state.known_preference_indexes)
        changes = (minute for item in schedule for minute in (item.visible_from, item.visible_until + 1))
        self._next_visibility_change = min((minute for minute in changes if minute > now), default=NEVER)

    async def _apply_action(self, action: Action) -> None:
        state = self.state
        if isinstance(action, Take):
            rows = tuple(map(int, (action.row, *action.fallbacks)))
            event_key = state.allocate_event_key(self._context.seed, False)
            request = ClaimRequest(state.driver_index, event_key, state.lat, state.lng, rows, 0, state.duty)
            self._log_claims(rows, cast(ClaimResponse, await self._backend.request_market(request)))
        elif isinstance(action, Wait):
            ended = state.minute + int(action.minutes)
            state.append_step(Outcome.WAITED, state.minute, ended, state.lat, state.lng)
        elif isinstance(action, Reposition):
            lat, lng = float(action.lat), float(action.lng)
            km, minutes = get_leg(self._context.travel, state.lat, state.lng, lat, lng, state.minute)
            regulation, driving_minutes = self._context.regulation, max(int(minutes), 1)
            arrived, state.duty = schedule_drive(regulation, state.duty, state.minute, driving_minutes)
            state.append_step(Outcome.REPOSITIONED, arrived, arrived, lat, lng, km)
            state.margin_yuan -= float(km) * self.spec.truck.cost_per_km
        else:
            raise TypeError(f"decide() must return Take, Wait or Reposition, not {action!r}")

    def _log_claims(self, rows: tuple[int, ...], response: ClaimResponse) -> None:
        """Log one step for each failed claim, and one for the accepted claim."""
        state, (failed_count, claim) = self.state, response
        for row in rows[:failed_count]:
            listing = NO_LISTING._replace(row=row if 0 <= row < 2**31 else -1)
            minute = state.minute
            state.append_step(Outcome.GONE, minute, minute + 1, state.lat, state.lng, listing=listing)
        if not claim:
            return
        listing, pickup_km, meets_load_window, arrived, ended, state.duty, effect = claim
        effect = effect or NO_EFFECT
        if effect.is_cancelled or not meets_load_window:
            outcome = Outcome.CANCELLED if effect.is_cancelled else Outcome.MISSED
            lat, lng, haul_km = listing.pickup_lat, listing.pickup_lng, 0.0
        else:
            outcome, lat, lng = Outcome.HAULED, listing.drop_lat, listing.drop_lng
            haul_km = get_loaded_km(self._context.travel, listing.road_km, listing.haul_km)
            state.order_count += 1
            state.margin_yuan += listing.price_yuan - effect.extra_cost_yuan
        state.append_step(outcome, arrived, ended, lat, lng, pickup_km, haul_km, listing, effect)
        state.margin_yuan -= (pickup_km + haul_km) * self.spec.truck.cost_per_km


def _get_state(policy: Policy) -> PolicyState | None:
    return policy.get_state() if policy.has_state() else None


def _describe_exception(exception: BaseException) -> str:
    """Return the message with the last line that ran in the policy's file, not in the library it called."""
    frames = traceback.extract_tb(exception.__traceback__)
    policy_file = next((frame for frame in reversed(frames) if frame.name == "decide"), frames[-1]).filename
    last_frame = [frame for frame in frames if frame.filename == policy_file][-1]
    return f"{type(exception).__name__}: {exception} (in {last_frame.name}, line {last_frame.lineno})"
