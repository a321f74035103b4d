"""Drivers' reservation income: a driver whose shift nets too little goes offline."""

from collections.abc import Sequence

from fleet.domain.actions import Wait
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import DriverState
from fleet.market.settings import MarketPhase
from fleet.policies.view import create_random_stream

OFFLINE_TABLE = "offline_periods"


def review_shift(
    phases: Sequence[MarketPhase], state: DriverState, context: RunContext, driver_id: str
) -> Wait | None:
    """Start a new shift in `state` if the current one is over.

    Returns:
        The time offline, which replaces the policy's next action, if the shift's fares less running costs
        were below the driver's reservation income. Otherwise None.
    """
    settings = next(phase.supply for phase in reversed(phases) if phase.from_minute <= state.minute)
    online_hours = (state.minute - state.shift_start_minute) / 60
    if not settings.reservation_income or online_hours < settings.shift_hours:
        return None
    hourly_income = (state.margin_yuan - state.shift_start_margin_yuan) / online_hours
    factor = create_random_stream(context.seed, driver_id, "reservation income").lognormal(0, settings.spread)
    state.shift_start_minute, state.shift_start_margin_yuan = state.minute, state.margin_yuan
    if hourly_income >= settings.reservation_income * factor:
        return None
    offline_minutes = min(round(settings.offline_hours * 60), context.clock.horizon - state.minute)
    state.shift_start_minute += offline_minutes
    period = {
        "began": state.minute,
        "ended": state.shift_start_minute,
        "hourly_net_yuan": float(hourly_income),
    }
    state.notes.setdefault(OFFLINE_TABLE, []).append((state.step_count, period))
    return Wait(offline_minutes)
