"""Lists a driver's violations with their times and fines, for the report and for `fleet explain`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome
from fleet.preferences.rule_sets import FleetPreferences, RuleSet
from fleet.preferences.rules.rule import get_currency_name
from fleet.report.run.decisions import StepDecisions
from fleet.report.run.omitted_fines import FineRow, explain_omitted_fines
from fleet.report.run.stored_run import StoredRun
from fleet.report.run.violation_times import StepTimes, ViolationLocator
from fleet.storage.fleet_snapshot import FleetSnapshot

_CONSTRAINT_REMARK = "This preference states no fine, so it is a constraint."


class Violation(NamedTuple):
    """A row of the `fines` table, or its part for one day or period if the step spans several."""

    step: int
    """The step's index. A fine that is due after the last step belongs to that step."""
    minute: int
    """When the rule was violated. A violation after the horizon has the run's last minute."""
    preference: int
    violations: float
    fine_yuan: float
    remark: str
    """Sentences on the preference's cap, and on why the chosen option's estimate omits the fine."""


class ViolationReader:
    """Derives each driver's violations from a run's `fines` and `steps` tables, and from its stored rules."""

    def __init__(self, run: StoredRun, decisions: StepDecisions) -> None:
        self._run, self._decisions, self._clock = run, decisions, run.clock
        self._step_offsets, self._fine_offsets = map(run.find_driver_offsets, ("steps", "fines"))
        self._step_columns = [*run.get_columns("steps", "began", "acted", "ended"), run.outcomes]
        self._fine_columns = run.get_columns("fines", *FineRow._fields)

    @cached_property
    def _preferences(self) -> FleetPreferences:
        return FleetSnapshot.from_directory(self._run.directory).preferences

    def list_violations(self, driver_index: int) -> list[Violation]:
        """Return the driver's violations in time order. Their counts and fines sum to those of `fines`."""
        fine_rows = slice(*self._fine_offsets[driver_index : driver_index + 2])
        if not (fines := list(map(FineRow._make, _zip_rows(self._fine_columns, fine_rows)))):
            return []
        step_rows, horizon = slice(*self._step_offsets[driver_index : driver_index + 2]), self._clock.horizon
        steps = list(map(StepTimes._make, _zip_rows(self._step_columns, step_rows)))
        last_index, end_minute = len(steps) - 1, steps[-1].ended if steps else 0
        closing_minute = max(end_minute, horizon) + 2 * DAY_MINUTES  # as in `Ledger.close_history`
        steps.append(StepTimes(end_minute, end_minute, closing_minute, Outcome.STOPPED))
        preferences = self._preferences[driver_index]
        rules = [(rule, item.ground_truth) for item in preferences for rule in item.ground_truth.rules]
        locators = {
            index: ViolationLocator(rule, self._clock, rule_set.build_calendar(rule, self._clock), steps)
            for index in {fine.rule for fine in fines}
            for rule, rule_set in [rules[index]]
        }
        step_starts, estimates_yuan = self._step_columns[0], self._decisions.estimated_fines_yuan
        currency = get_currency_name(self._run.summary.get("currency", "CNY"))
        reasons = explain_omitted_fines(
            fines, preferences, step_starts[step_rows], estimates_yuan[step_rows], currency
        )

        violations, caps = [], [_CapTracker(item.ground_truth, self._clock, currency) for item in preferences]
        for fine in fines:
            (rule, rule_set), tracker = rules[fine.rule], caps[fine.preference]
            parts = locators[fine.rule].locate_violations(steps[fine.step], fine.violations)
            remaining_yuan, unit_yuan = fine.fine_yuan, rule_set.get_fine_yuan(rule) or 0.0
            for part in parts:
                fine_yuan = remaining_yuan
                if part is not parts[-1]:
                    fine_yuan = min(
                        fine_yuan, part.violations * unit_yuan, tracker.get_remaining_yuan(part.day)
                    )
                remaining_yuan -= fine_yuan
                remarks = tracker.record_fine(part.day, fine_yuan), reasons.get(fine, "") if fine_yuan else ""
                remark = _CONSTRAINT_REMARK if rule_set.is_constraint(rule) else " ".join(remarks).strip()
                step_index, minute = min(fine.step, last_index), min(part.minute, horizon - 1)
                violations.append(
                    Violation(step_index, minute, fine.preference, part.violations, fine_yuan, remark)
                )
        return sorted(violations, key=lambda violation: violation.minute)


class _CapTracker:
    """Sums one preference's fines in the periods of each of its caps."""

    def __init__(self, rule_set: RuleSet, clock: Clock, currency: str) -> None:
        labels = "cap", "monthly cap", "weekly cap", "daily cap"
        caps = zip(labels, (rule_set.cap_yuan, *reversed(rule_set.period_caps)), strict=True)
        self._caps_yuan = {label: cap_yuan for label, cap_yuan in caps if cap_yuan}
        self._currency = currency
        self._clock, self._totals_yuan = clock, defaultdict[tuple[str, int], float](float)

    def get_remaining_yuan(self, day: int) -> float:
        """Return how much more the preference can be fined on `day`."""
        periods = self._list_periods(day)
        return min((self._caps_yuan[key[0]] - self._totals_yuan[key] for key in periods), default=math.inf)

    def record_fine(self, day: int, fine_yuan: float) -> str:
        """Add a fine, and return a sentence that names the longest cap that is now reached, if any."""
        remark = ""
        for key in self._list_periods(day):
            self._totals_yuan[key] += fine_yuan
            if not remark and self._totals_yuan[key] > (cap_yuan := self._caps_yuan[key[0]]) - 0.005:
                remark = f"The {key[0]} of {cap_yuan:,.0f} {self._currency} is reached."
        return remark

    def _list_periods(self, day: int) -> list[tuple[str, int]]:
        """Return the label of each cap, with the number of its period that contains `day`."""
        date = self._clock.to_date(min(day, self._clock.days - 1))
        week, month = date.toordinal() - date.weekday(), date.year * 12 + date.month
        periods = {"cap": 0, "monthly cap": month, "weekly cap": week, "daily cap": date.toordinal()}
        return [(label, periods[label]) for label in self._caps_yuan]


def _zip_rows(columns: list[np.ndarray], rows: slice) -> Iterator[tuple[object, ...]]:
    return zip(*(column[rows].tolist() for column in columns), strict=True)
