"""Decides whether two rule sets charge the same fines, however their rules are written."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product

from fleet.preferences.parser.times import is_whole_day
from fleet.preferences.parser.weekdays import WEEK
from fleet.preferences.rule_sets import RuleSet
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.filters import Range
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.window import Window

_MAX_EXPANDED_DAYS = 366


def are_equivalent(first: RuleSet, second: RuleSet) -> bool:
    """Return whether `first` and `second` have the same violations, fines and caps.

    The comparison ignores the order and grouping of rules, fields that have no effect, a value that is
    exactly on a limit, and rounding beyond 4 significant digits. Names must be spelled alike.
    """
    has_same_caps = (first.cap_yuan, first.period_caps) == (second.cap_yuan, second.period_caps)
    return has_same_caps and _collect_keys(first) == _collect_keys(second)


def _collect_keys(rule_set: RuleSet) -> set[str]:
    """Return a canonical string for each indivisible part of the rules."""
    keys = set()
    for rule in map(_convert_window_to_ban, rule_set.rules):
        fields = {"fine_yuan": rule_set.get_fine_yuan(rule)} | _get_irrelevant_fields(rule, rule_set)
        for part in _split_ban(rule.model_copy(update=fields)):
            for day_part in _split_days(part):
                keys.add(json.dumps(_normalize_value(day_part.model_dump(mode="json")), sort_keys=True))
    return keys


def _convert_window_to_ban(rule: Rule) -> Rule:
    """Return a window that bans orders all day as a ban with one fine a day, and any other rule as it is."""
    if not (isinstance(rule, Window) and rule.mode == "no_orders" and is_whole_day(rule)):
        return rule
    return Limit(**rule.model_dump(exclude={"kind", "start", "end", "mode"}), per="day", once=True)


def _get_irrelevant_fields(rule: Rule, rule_set: RuleSet) -> dict[str, object]:
    """Return a fixed value for each field of `rule` that cannot change a fine."""
    fields: dict[str, object] = {}
    if hasattr(rule, "once") and (rule_set.is_constraint(rule) or getattr(rule, "at_least", 0) == 1):
        fields["once"] = False
    if isinstance(rule, Limit) and not rule.at_most and not fields.get("once", rule.once):
        fields["per"] = "day"
    return fields


def _split_ban(rule: Rule) -> Iterator[Rule]:
    """Yield bans on disjoint sets of orders that together equal `rule`, or `rule` if it is no such ban."""
    if not isinstance(rule, Limit) or rule.at_most or rule.once:
        yield rule
        return
    orders = rule.orders
    ranges = {name: value for name, value in orders if isinstance(value, Range)}
    if not orders.negate:
        categories: list[tuple[str, ...]] = [(name,) for name in orders.categories] or [()]
        has_one_end = orders.ends in ("pickup", "drop")
        regions: list[tuple[str, ...]] = [(name,) for name in orders.regions if has_one_end] or [
            orders.regions
        ]
        updates = ({"categories": names, "regions": places} for names, places in product(categories, regions))
        filters = [orders.model_copy(update=update) for update in updates]
    elif len(ranges) == 1 and orders == OrderFilter(**ranges, negate=True):
        ((name, bounds),) = ranges.items()
        outer_ranges = Range(under=bounds.over), Range(over=bounds.under)
        filters = [OrderFilter(**{name: outer}) for outer in outer_ranges if outer != Range()]
    else:
        filters = [orders]
    yield from (rule.model_copy(update={"orders": order_filter}) for order_filter in filters)


def _split_days(rule: Rule) -> Iterator[Rule]:
    """Yield a copy of a daily rule for each of its dates or weekdays, or `rule` if it spans days."""
    if rule.counted_per != "day" or rule.kind in ("streak", "errand", "presence", "promise"):
        yield rule
        return
    weekdays, first, last = rule.weekdays or WEEK, rule.first_date, rule.last_date
    if first and last and (last - first).days < _MAX_EXPANDED_DAYS:
        days: list[date] = [first + timedelta(offset) for offset in range((last - first).days + 1)]
        for day in (day for day in days if WEEK[day.weekday()] in weekdays):
            yield rule.model_copy(update={"weekdays": (), "first_date": day, "last_date": day})
    else:
        yield from (rule.model_copy(update={"weekdays": (weekday,)}) for weekday in weekdays)


def _normalize_value(value: object, name: str = "") -> object:
    """Return the JSON `value` of the field `name` with its lists of names sorted, and its numbers rounded."""
    if isinstance(value, dict):
        return {key: _normalize_value(item, key) for key, item in value.items() if key != "by_coordinates"}
    if isinstance(value, list):
        return [_normalize_value(item) for item in value] if name == "stops" else sorted(value)
    if (
        isinstance(value, float)
        and value % 1
        and name not in ("lat", "lng", "south", "north", "west", "east")
    ):
        return float(f"{value:.4g}")
    return value
