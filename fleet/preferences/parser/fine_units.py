"""Matches the unit for which a sentence states a fine with the unit in which its rule counts violations."""

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.times import is_whole_day
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.rules import Rule
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.window import Window

_VIOLATION_UNITS = {
    "area": "step",
    "breaks": "step",
    "days_off": "missing day",
    "distance": "km over",
    "errand": "run",
    "gap": "order",
    "limit": "order",
    "presence": "minute",
    "promise": "run",
    "quota": "one missing",
    "visits": "missing day",
}
"""What one fine is charged for, by rule kind. Any other kind is fined per day."""
_EXCESS_LABELS = {"rest": "short", "window": "of work"}
_PERIODS = ("day", "week", "month", "run")


def get_violation_unit(rule: Rule) -> str:
    """Return what the ledger charges one fine of `rule` for, such as `order` or `day`."""
    if rule.fine_per:
        return f"{rule.fine_per} {_EXCESS_LABELS.get(rule.kind, 'over')}"
    is_once_per_period = getattr(rule, "once", rule.kind == "hours")
    return rule.counted_per if is_once_per_period else _VIOLATION_UNITS.get(rule.kind, "day")


def apply_fine(rule: Rule, clauses: list[Clause]) -> Rule:
    """Return `rule` with the fine that `clauses` state, if any, and counting violations in that fine's unit.

    Raises:
        ParseError: The clauses state several fines, or the rule cannot be fined in that way.
    """
    fines = [clause.fine for clause in clauses if clause.fine]
    if len(amounts := sorted({(fine.amount, fine.is_share) for fine in fines})) > 1:
        raise ParseError(f"it states fines of {amounts[0][0]:g} and {amounts[1][0]:g} for one rule")
    units = sorted({clause.fine_unit for clause in clauses if clause.fine_unit})
    if len(units) > 1:
        raise ParseError(f"it states one fine per {units[0]} and per {units[1]}")
    if units == ["item"]:
        counts_days = rule.kind in ("days_off", "visits", "streak") or getattr(rule, "by_days", False)
        units = ["day" if counts_days else "order"]
    if units and units[0] == rule.excess_unit:
        if isinstance(rule, Limit) and not any(fine.is_for_excess for fine in fines):
            raise ParseError(f"it is unclear whether the fine per {units[0]} is only for the excess")
        rule = rule.model_copy(update={"fine_per": units[0]})
    elif units:
        rule = _apply_fine_unit(rule, units[0])
    elif rule.kind in ("distance", "quota") and any(
        item.fine and not item.has_kind("each") for item in clauses
    ):
        rule = _apply_fine_unit(rule, "run")  # A sum with no unit is not multiplied by the excess.
    if not (fines and fines[0].is_share):
        is_unset = fines and rule.fine_yuan is None
        return rule.model_copy(update={"fine_yuan": fines[0].amount}) if is_unset else rule
    if rule.fine_per or not rule.is_fined_per_order:
        raise ParseError(f"a share of the fare needs a rule that fines each order, which '{rule}' does not")
    return rule.model_copy(update={"fare_share": fines[0].amount})


def _apply_fine_unit(rule: Rule, unit: str) -> Rule:
    if unit == "order" and isinstance(rule, Window) and rule.mode == "no_orders" and is_whole_day(rule):
        return Limit(**{name: value for name, value in rule if name in Limit.model_fields and name != "kind"})
    if isinstance(rule, Limit) and not rule.at_most and unit in _PERIODS:
        return rule.model_copy(update={"per": unit, "once": True})
    if hasattr(rule, "once"):
        if unit in (rule.counted_per, "run"):
            return rule.model_copy(update={"once": True})
        counts_days = rule.kind in ("days_off", "visits") or getattr(rule, "by_days", False)
        if unit == ("day" if counts_days else "km" if rule.kind == "distance" else "order"):
            return rule.model_copy(update={"once": False})
    elif unit == get_violation_unit(rule) or (rule.kind, unit) in (("promise", "order"), ("presence", "run")):
        return rule
    stated_unit = "only once" if unit == "run" else f"per {unit}"
    raise ParseError(f"the rule '{rule}' cannot be fined {stated_unit}")
