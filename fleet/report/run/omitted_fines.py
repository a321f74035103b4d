"""Explains the fines that a step incurred but that its chosen option's estimate omits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fleet.preferences.rule_sets import ParsedPreference
from fleet.preferences.rules import Rule

ROUNDING_YUAN = 0.5
_DEADLINE_KINDS = {"days_off", "quota", "visits", "promise", "errand", "presence"}
"""The rules whose fine the planner weighs in its forecast, and not in the step in which it falls due."""


class FineRow(NamedTuple):
    """A row of one driver's `fines`."""

    step: int
    preference: int
    rule: int
    violations: float
    fine_yuan: float


def explain_omitted_fines(
    fines: list[FineRow],
    preferences: Sequence[ParsedPreference],
    step_starts: np.ndarray,
    estimates_yuan: np.ndarray,
    currency: str,
) -> dict[FineRow, str]:
    """Return a sentence for each of one driver's `fines` that the planner's estimate omits.

    A run does not store which caps the planner chose to pay. That choice is final, so it is inferred for a
    capped preference whose fine no later estimate includes.

    Args:
        fines: The driver's rows, in step order.
        preferences: The driver's preferences.
        step_starts: The minute at which each step began.
        estimates_yuan: The fine of each step's chosen option, or NaN if there is none.
        currency: The word that follows an amount.
    """
    fines_by_step: dict[int, list[FineRow]] = defaultdict(list)
    for fine in fines:
        step = min(fine.step, len(step_starts) - 1)
        if fine.fine_yuan > 0 and step >= 0 and not np.isnan(estimates_yuan[step]):
            fines_by_step[step].append(fine)
    omitted_yuan, last_estimated_steps = {}, defaultdict[int, int](lambda: -1)
    for step, step_fines in fines_by_step.items():
        omitted_yuan[step] = sum(fine.fine_yuan for fine in step_fines) - estimates_yuan[step]
        if abs(omitted_yuan[step]) <= ROUNDING_YUAN:
            last_estimated_steps.update({fine.preference: step for fine in step_fines})

    rules, reasons = [rule for preference in preferences for rule in preference.ground_truth.rules], {}
    for step, step_fines in fines_by_step.items():
        # The estimate is one sum, so the preferences that were estimated least recently are matched first.
        step_fines.sort(key=lambda fine: (last_estimated_steps[fine.preference], -fine.fine_yuan))
        for fine in step_fines:
            if fine.fine_yuan > omitted_yuan[step] + ROUNDING_YUAN:
                continue
            omitted_yuan[step] -= fine.fine_yuan
            preference, rule = preferences[fine.preference], rules[fine.rule]
            is_waived = step > (last_step := last_estimated_steps[fine.preference])
            if rule.kind == "curfew":  # one curfew that is already out of reach is omitted too
                is_waived &= sum(other.rule == fine.rule and other.step > last_step for other in fines) > 1
            starts = step_starts[: step + 1]
            was_seen = ((starts >= preference.visible_from) & (starts <= preference.visible_until)).any()
            reasons[fine] = _format_reason(preference, rule, bool(was_seen), is_waived, currency)
    return reasons


def _format_reason(
    preference: ParsedPreference, rule: Rule, was_seen: bool, is_waived: bool, currency: str
) -> str:
    if not was_seen:
        return "The driver had not seen this preference, so the planner's values omit this fine."
    if str(rule) not in map(str, preference.parsed.rules):
        return "The driver did not parse this rule from the sentence, so the planner's values omit this fine."
    if rule.kind in _DEADLINE_KINDS:
        return "The planner weighs this fine in earlier decisions, so this step's values omit it."
    if is_waived and (cap_yuan := preference.ground_truth.cap_yuan) is not None:
        return (
            f"The planner chose to pay this preference's cap of {cap_yuan:,.0f} {currency}, because keeping"
            " the preference would cost more, so its values omit this fine."
        )
    return "The planner did not attribute this fine to the chosen option, so its values omit it."
