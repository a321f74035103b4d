"""The interface through which a rule tells a planner what it will require in the coming days.

The ledger prices the next step exactly. These constraints only feed the forecast of the steps after it.
"""

from typing import NamedTuple, Protocol

import numpy as np

from fleet.domain.clock import DAY_MINUTES, NEVER, Clock
from fleet.preferences.calendar import Calendar, prorate_quota
from fleet.preferences.rules.shapes import Circle


class Appointment(NamedTuple):
    """A place at which the driver must be. All times are minutes of the run."""

    place: Circle
    deadline: int
    """The latest arrival."""
    stay_until: int
    """The earliest departure."""
    not_before: int = NEVER
    """If this is before `deadline`, the stay may begin at any time between the two."""
    stay_minutes: int = 0
    """The minimum time between arrival and departure."""
    cargo_id: str | None = None
    """A listing to claim on departure."""
    allows_late: bool = False
    """Whether arriving after `deadline` is still worthwhile, as when the fine grows by the minute."""


class RuleStatus(NamedTuple):
    """One rule's current state in a driver's ledger."""

    rule_index: int
    fine_yuan: float
    """The fine for the next violation, as the driver weighs it."""
    state: np.void
    """The rule's RULE_STATE record."""
    days: Calendar

    def scale_fine(self, violations: float) -> "RuleStatus":
        """Return a copy whose fine is that of `violations`, for a rule that is fined by the hour."""
        return self._replace(fine_yuan=self.fine_yuan * violations)

    def list_upcoming_days(self, minute: int) -> list[int]:
        """Return the days on which the rule applies, from yesterday, whose night window may still be open."""
        first_day = max(minute // DAY_MINUTES - 1, 0)
        return (np.flatnonzero(self.days["applies"][first_day:]) + first_day).tolist()

    def get_period_total(self, minute: int) -> float:
        """Return the amount that the rule has counted in the period that contains `minute`."""
        is_current = self.days["period"][minute // DAY_MINUTES] == self.state["period"]
        return float(self.state["period_total"]) if is_current else 0.0

    def get_due_count(self, quota: int, day: int) -> int:
        """Return `quota`, prorated for the period that contains `day`."""
        return prorate_quota(quota, self.days["coverage"][day])

    def get_shortfall(self, quota: int, minute: int) -> float:
        """Return how much of `quota`, with any amount carried over, the current period still lacks."""
        due_count = self.get_due_count(quota, minute // DAY_MINUTES)
        return float(due_count + self.state["carried_over"] - self.state["period_total"])

    def count_remaining_days(self, minute: int) -> float:
        """Return the days, with a fraction for today, on which the rule still applies in this period."""
        days = self.days[minute // DAY_MINUTES :]
        applies = days["applies"] & (days["period"] == days["period"][0])
        return int(np.count_nonzero(applies)) - bool(applies[0]) * (minute % DAY_MINUTES) / DAY_MINUTES


class PlanningConstraints(Protocol):
    """The constraints that a rule can add. Each method takes the `status` of the rule that calls it.

    `opens` and `closes` are minutes from midnight, on each day on which the rule applies. `once` means
    that a period which falls short is fined once, not for each missing unit.
    """

    clock: Clock
    minute: int
    """The current minute."""

    def require_daily_rest(self, status: RuleStatus, minutes: int) -> None:
        """Require an uninterrupted rest of `minutes` on each day."""

    def forbid_work(self, status: RuleStatus, opens: int, closes: int) -> None:
        """Fine each daily window that contains any work, once."""

    def forbid_orders(
        self, status: RuleStatus, opens: int, closes: int, first: bool = True, later: bool = True
    ) -> None:
        """Fine accepting a day's `first` order, its `later` orders, or both, within a daily window."""

    def require_periodic_day_off(self, status: RuleStatus, first_day: int, cycle_days: int) -> None:
        """Require a day off on `first_day` and every `cycle_days` after it. Each day of delay is fined."""

    def require_days_off(self, status: RuleStatus, quota: int, once: bool) -> None:
        """Require `quota` days off in each period, on days that the planner chooses."""

    def require_appointments(self, status: RuleStatus, *stops: Appointment, violations: float = 1) -> None:
        """Require all of `stops`, in order. Missing any of them counts as `violations` violations."""

    def discourage_steps(self, status: RuleStatus, checks_end: bool = False) -> None:
        """Declare that some orders are fined at any time of day, which lowers their value in all forecasts.

        If `checks_end` is true, a step is judged a second time at the position and minute at which it ends.
        """

    def add_target_location(self, status: RuleStatus, place: Circle) -> None:
        """Propose repositioning to `place`, where the rule is satisfied."""

    def require_progress(self, status: RuleStatus, shortfall: float, once: bool, by_days: bool) -> None:
        """Require `progress` to grow by `shortfall` in this period, and by at most 1 a day if `by_days`."""

    def reward_progress(self, status: RuleStatus) -> None:
        """Value a step that adds to `progress` at the full fine, since it may be the only opportunity."""

    def limit_progress(self, status: RuleStatus, remaining: float, per_order: float) -> None:
        """Let `progress` grow by `remaining` before fines begin. A typical order adds `per_order`."""

    def pause_after_orders(self, status: RuleStatus, minutes: int) -> None:
        """Require a pause of `minutes` after each order."""

    def propose_wait(self, status: RuleStatus, end_minute: int) -> None:
        """Propose waiting until `end_minute`, when a fine stops applying."""
