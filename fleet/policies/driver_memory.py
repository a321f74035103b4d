"""A driver's own ledger, which tracks its preferences as they were parsed."""

import numpy as np

from fleet.policies.view import DriverPreference, View
from fleet.preferences.ledger import Ledger
from fleet.preferences.rules.planning_constraints import RuleStatus

STRICT_FINE_YUAN = 1e5
"""The fine that a strict driver assumes for any violation. It exceeds the value of any order."""


class DriverMemory:
    """Keeps a ledger up to date with a driver's log and known preferences.

    Attributes:
        is_strict: Whether the driver assumes STRICT_FINE_YUAN and no cap for every rule.
        waived_preferences: The indexes of the preferences whose cap the driver has decided to pay.
        ledger: The ledger, which is replaced when a new preference becomes known.
    """

    def __init__(self, view: View, is_strict: bool = False) -> None:
        self._view, self.is_strict = view, is_strict
        self.waived_preferences: set[int] = set()
        self.ledger, self._recorded_step_count = self._build_ledger(()), 0

    def record_new_steps(self) -> bool:
        """Record the steps since the last call, and return whether a new preference has become known."""
        view, steps = self._view, self._view.steps
        if has_new_preference := len(view.known) > len(self.ledger.fines):
            # The scorer judges a preference over the complete log, including the time before it was visible.
            self.ledger, self._recorded_step_count = self._build_ledger(view.known), 0
        if self.ledger.rules and len(steps) > self._recorded_step_count:
            self.ledger.record_steps(steps[self._recorded_step_count :])
        self._recorded_step_count = len(steps)
        return has_new_preference

    def get_remaining_caps_yuan(self) -> np.ndarray:
        """Return, for each rule, how much more its preference can be fined, or 0 if that is waived."""
        rules = self.ledger.arrays.rules
        if self.is_strict:
            return np.full(len(rules), np.inf)
        is_waived = [index in self.waived_preferences for index in rules["preference"].tolist()]
        return np.where(is_waived, 0, rules["cap_yuan"] - self.ledger.fines[rules["preference"]])

    def get_rule_status(self, rule_index: int, remaining_cap_yuan: float) -> RuleStatus:
        """Return a rule's state, with its fine limited to `remaining_cap_yuan`."""
        arrays = self.ledger.arrays
        fine_yuan = float(min(arrays.rules["fine_yuan"][rule_index], remaining_cap_yuan))
        fine_yuan = STRICT_FINE_YUAN if self.is_strict else fine_yuan
        return RuleStatus(rule_index, fine_yuan, arrays.states[rule_index], arrays.calendars[rule_index])

    def _build_ledger(self, preferences: tuple[DriverPreference, ...]) -> Ledger:
        context, rule_sets = self._view.context, [preference.reading for preference in preferences]
        return Ledger(rule_sets, context.clock, context.vocabulary, context.rows_by_cargo_id)
