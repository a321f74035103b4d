"""The ledger, which fines a driver's log step by step and prices steps that have not been taken.

The scorer and the policies use the same ledger, so each rule's meaning is written once, in its
`count_violations`. Kernels see each rule as a RULE record of constants and a RULE_STATE record of counters.
Both dtypes have the fields of every rule class, and a rule uses only its own.
"""

import copy
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple, Self, cast

import numpy as np

from fleet.core.jit import Record, jitable, kernel
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import STEP, Outcome, Vocabulary
from fleet.preferences.calendar import CALENDAR_DAY, Calendar
from fleet.preferences.period_caps import (
    NO_CAPS,
    PeriodCaps,
    apply_period_caps,
    commit_pending_fines,
    get_fined_days,
)
from fleet.preferences.rule_sets import RuleSet
from fleet.preferences.rules import RULE_CLASSES, OrderFilter, Rule
from fleet.preferences.rules.filters import ORDER_FILTER, is_matching_order

CONSTRAINT_PRICE_YUAN = 1e7
"""The price of violating a rule that has no stated fine. It exceeds the value of any order."""
_REFERENCE_FARE_YUAN = 512.0
"""The fare at which forecasts price a share of the fare. Dividing by a power of two causes no rounding."""

RULE = np.dtype(
    [
        ("class_index", "i8"),  # in RULE_CLASSES
        ("preference", "i8"),  # the index of the rule's preference
        ("fine_yuan", "f8"),  # the price of one unit of `advance_rule`'s result
        ("cap_yuan", "f8"),  # for the whole run
        ("period_caps", [(period, "f8") for period in PeriodCaps._fields]),
        ("has_period_caps", "i8"),
        ("is_fined", "i8"),  # 0 for a constraint, whose price is never charged
        ("is_fare_share", "i8"),
        ("counts_excess", "i8"),
        ("orders", ORDER_FILTER),
        ("after", ORDER_FILTER),
        *sorted({(name, "f8") for cls in RULE_CLASSES for name in cls.PARAMETERS}),
        *((name, "f8", length) for cls in RULE_CLASSES for name, length in cls.LIST_PARAMETERS.items()),
    ]
)
_STATE_FIELDS = {"is_active", "progress", *(name for cls in RULE_CLASSES for name in cls.STATE_FIELDS)}
RULE_STATE = np.dtype([(name, "f8") for name in sorted(_STATE_FIELDS)])


class LedgerArrays(NamedTuple):
    """A ledger as kernels see it. The rules of one preference are adjacent."""

    rules: np.ndarray
    """A RULE record for each rule."""
    states: np.ndarray
    """A RULE_STATE record for each rule."""
    calendars: np.ndarray
    """CALENDAR_DAY records by [rule, day]."""
    name_flags: np.ndarray
    """The result of `OrderFilter.build_name_flags` for each distinct filter."""
    fines_yuan: np.ndarray
    """The fines so far, by preference."""


class Ledger:
    """Counts one driver's violations and fines.

    Args:
        rule_sets: The rules and fines of each preference.
        clock: The run's clock.
        vocabulary: The market's names, against which order filters are resolved.
        rows_by_id: The row of each listing that a rule names by id.

    Attributes:
        rules: The rules of all preferences, in order. A rule index refers to this list.
        arrays: The constants and the state of those rules.
        packed_arrays: `arrays` as a plain tuple, on which Numba dispatches faster.
    """

    def __init__(
        self, rule_sets: Sequence[RuleSet], clock: Clock, vocabulary: Vocabulary, rows_by_id: dict[str, int]
    ) -> None:
        self.clock, self.rules = clock, [rule for rule_set in rule_sets for rule in rule_set.rules]
        records, states = np.zeros(len(self.rules), RULE), np.zeros(len(self.rules), RULE_STATE)
        records["preference"] = [index for index, rule_set in enumerate(rule_sets) for _ in rule_set.rules]
        calendars = np.zeros((len(self.rules), clock.days), CALENDAR_DAY)
        filter_indexes = {OrderFilter(): 0}
        for rule, record, state, days in zip(self.rules, records, states, calendars, strict=True):
            rule_set = rule_sets[record["preference"]]
            record["class_index"] = RULE_CLASSES.index(type(rule))
            _fill_fine_fields(record, rule, rule_set)
            for name, orders in (("orders", rule.counted_orders), ("after", rule.after or OrderFilter())):
                filter_index = filter_indexes.setdefault(orders, len(filter_indexes))
                orders.fill_record(record[name], filter_index, vocabulary, rows_by_id)
            for name, value in rule.get_parameters(clock).items():
                if isinstance(value, list):
                    record[name][: len(value)] = value
                else:
                    record[name] = value
            state["is_active"] = rule.after is None
            days[:] = rule_set.build_calendar(rule, clock)
        flag_rows = [orders.build_name_flags(vocabulary) for orders in filter_indexes]
        name_flags = np.zeros((len(flag_rows), max(map(len, flag_rows))), np.uint8)
        for row, flags in zip(name_flags, flag_rows, strict=True):
            row[: len(flags)] = flags
        self.arrays = LedgerArrays(records, states, calendars, name_flags, np.zeros(len(rule_sets)))
        self.packed_arrays = tuple(self.arrays)

    def copy(self) -> Self:
        """Return an independent ledger in the same state, which is much faster than building one."""
        ledger, arrays = copy.copy(self), self.arrays
        ledger.arrays = arrays._replace(
            states=arrays.states.copy(), calendars=arrays.calendars.copy(), fines_yuan=self.fines.copy()
        )
        ledger.packed_arrays = tuple(ledger.arrays)
        return ledger

    @property
    def fines(self) -> np.ndarray:
        """The fines so far in yuan, by preference."""
        return self.arrays.fines_yuan

    def record_steps(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply the log's next STEP records, and return their violations and their fines by [step, rule]."""
        shape = len(steps), len(self.rules)
        violations, fines = np.empty(shape), np.empty(shape)
        _apply_steps(self.packed_arrays, steps, violations, fines, _NO_SCRATCH_STATE)
        return violations, fines

    def price_steps(self, steps: np.ndarray) -> np.ndarray:
        """Return the fines, by [step, rule], that each of `steps` would add if it were the next step.

        A violation of a constraint costs CONSTRAINT_PRICE_YUAN here, although `record_steps` fines nothing.
        """
        shape = len(steps), len(self.rules)
        violations, fines = np.empty(shape), np.empty(shape)
        _apply_steps(self.packed_arrays, steps, violations, fines, np.empty(1, RULE_STATE))
        return fines

    def close_history(self, minute: int, lat: float, lng: float) -> tuple[np.ndarray, np.ndarray]:
        """End the log at a minute and a position, and judge the remaining days and the last night.

        Returns:
            The result of `record_steps` for one STOPPED step that lasts until after the horizon.
        """
        step = np.zeros(1, STEP)
        step["outcome"], step["ended"] = Outcome.STOPPED, max(minute, self.clock.horizon) + 2 * DAY_MINUTES
        step["began"] = step["acted"] = step["arrived"] = minute
        step["from_lat"] = step["to_lat"] = lat
        step["from_lng"] = step["to_lng"] = lng
        return self.record_steps(step)


def _fill_fine_fields(record: np.void, rule: Rule, rule_set: RuleSet) -> None:
    """Write the price and the caps of `rule` to its RULE record."""
    record["counts_excess"], record["is_fare_share"] = bool(rule.fine_per), rule.fare_share is not None
    if rule_set.is_constraint(rule):
        record["fine_yuan"], record["cap_yuan"] = CONSTRAINT_PRICE_YUAN, np.inf
        return
    record["is_fined"] = True
    record["fine_yuan"] = rule_set.get_fine_yuan(rule) or (rule.fare_share or 0) * _REFERENCE_FARE_YUAN
    record["cap_yuan"] = np.inf if rule_set.cap_yuan is None else rule_set.cap_yuan
    record["period_caps"] = tuple(
        np.inf if cap_yuan is None else cap_yuan for cap_yuan in rule_set.period_caps
    )
    record["has_period_caps"] = rule_set.period_caps != NO_CAPS and record["fine_yuan"] > 0


def compile_ledger() -> Ledger:
    """Compile the ledger's kernel, or load it from the cache, and return the empty ledger that was used."""
    ledger = Ledger([], Clock(date.min, 1), Vocabulary(), {})
    ledger.record_steps(np.zeros(0, STEP))
    return ledger


def _build_dispatcher() -> Callable[..., float]:
    """Return a jitable function that calls the `count_violations` of the class of a RULE record.

    A kernel cannot look a function up in a list, so this generates source with one branch for each class.
    """
    namespace: dict[str, object] = {"__name__": __name__}
    arguments = "rule, state, step, is_match, days"
    source = f"def count_violations({arguments}):\n"
    for index, rule_class in enumerate(RULE_CLASSES):
        namespace[f"count_{index}"] = jitable(rule_class.count_violations)
        source += f"    if rule.class_index == {index}: return count_{index}({arguments})\n"
    exec(source + "    return 0.0", namespace)
    return jitable(cast("Callable[..., float]", namespace["count_violations"]))


_count_violations = _build_dispatcher()
_NO_SCRATCH_STATE = np.empty(0, RULE_STATE)


@jitable
def advance_rule(rule: Record, state: Record, step: Record, days: Calendar, name_flags: np.ndarray) -> float:
    """Update one rule's `state` with `step`, and return the step's price in units of `rule.fine_yuan`.

    That is its number of violations, unless the fine depends on the fare or reaches a cap per period.
    """
    return _evaluate_rule(rule, state, step, days, name_flags)[1]


@jitable
def _evaluate_rule(
    rule: Record, state: Record, step: Record, days: Calendar, name_flags: np.ndarray
) -> tuple[float, float]:
    """Update `state`, and return the step's violations and the result of `advance_rule`.

    A rule with an `after` filter has none up to and including the first step that matches that filter.
    """
    if rule.has_period_caps:
        for day in get_fined_days(step, days):
            days[day].violations = 0
    is_active = state.is_active != 0
    is_match = is_active and is_matching_order(rule.orders, name_flags, step)
    violations = _count_violations(rule, state, step, is_match, days)
    if not is_active:
        state.is_active = is_matching_order(rule.after, name_flags, step)
    if not (is_active and violations):
        return 0.0, 0.0
    units = violations * step.listing.price_yuan / _REFERENCE_FARE_YUAN if rule.is_fare_share else violations
    if rule.has_period_caps:
        units = apply_period_caps(rule, step, days, violations, units * rule.fine_yuan) / rule.fine_yuan
    return violations, units


@jitable
def _apply_step(
    ledger: LedgerArrays, step: Record, scratch: np.ndarray, violations: np.ndarray, fines: np.ndarray
) -> float:
    """Return the sum of one step's fines, keeping each preference's fines within its cap.

    If `scratch` is empty, the step updates `ledger`. If it has one RULE_STATE record, this is a dry run on a
    copy of the current state. `violations` and `fines` are filled by rule, unless they are empty.
    """
    is_dry_run, preference, total_yuan, step_yuan = len(scratch) > 0, -1, 0.0, 0.0
    for index in range(len(ledger.rules)):
        rule, state = ledger.rules[index], ledger.states[index]
        if rule.preference != preference:
            preference, total_yuan = rule.preference, ledger.fines_yuan[rule.preference]
        if is_dry_run:
            scratch[0] = state
            state = scratch[0]
        count, units = _evaluate_rule(rule, state, step, ledger.calendars[index], ledger.name_flags)
        price_yuan = max(0.0, min(units * rule.fine_yuan, rule.cap_yuan - total_yuan))
        fine_yuan = price_yuan * rule.is_fined
        reported_yuan = price_yuan if is_dry_run else fine_yuan
        if len(fines):
            violations[index], fines[index] = count, reported_yuan
        total_yuan += fine_yuan
        step_yuan += reported_yuan
        if count and not is_dry_run:
            ledger.fines_yuan[preference] = total_yuan
            if rule.has_period_caps:
                commit_pending_fines(ledger.rules, ledger.calendars, index, step)
    return step_yuan


@jitable
def record_step(ledger: LedgerArrays, step: Record) -> float:
    """Return the sum of the fines of `Ledger.record_steps` for one step."""
    return _apply_step(ledger, step, ledger.states[:0], ledger.fines_yuan[:0], ledger.fines_yuan[:0])


@jitable
def price_step(ledger: LedgerArrays, step: Record, scratch: np.ndarray) -> float:
    """Return the sum of `Ledger.price_steps` for one step. `scratch` has one RULE_STATE record."""
    return _apply_step(ledger, step, scratch, ledger.fines_yuan[:0], ledger.fines_yuan[:0])


@kernel
def _apply_steps(
    arrays: tuple, steps: np.ndarray, violations: np.ndarray, fines: np.ndarray, scratch: np.ndarray
) -> None:
    """Fill `violations` and `fines` by [step, rule]. `arrays` is a ledger's `packed_arrays`."""
    ledger = LedgerArrays(*arrays)
    for index in range(len(steps)):
        _apply_step(ledger, steps[index], scratch, violations[index], fines[index])
