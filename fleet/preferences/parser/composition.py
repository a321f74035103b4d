"""Accepts several rules from one sentence only if they are explicitly coordinated and independent.

Otherwise a part of one rule, such as its second condition or its fine, could become a rule of its own.
"""

from datetime import date
from itertools import combinations, pairwise

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.calendar import parse_minute_of_day
from fleet.preferences.parser.amendments import ParsedStatement
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.times import is_whole_day
from fleet.preferences.parser.token_kinds import COMPARISONS, LIMITS, MEASURES, NAMES, SCOPES, SUBJECTS
from fleet.preferences.parser.tokens import ParseError, filter_tokens, find_token
from fleet.preferences.parser.vocabulary import has_pattern, load_cues
from fleet.preferences.parser.weekdays import WEEK
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.filters import Range
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.window import Window

_DIRECTIVES = ("neg", "refuse", "only", "must", "rest", "within", *LIMITS)


def check_composition(parsed_statements: list[ParsedStatement], rules: list[Rule]) -> None:
    """Raise `ParseError` unless each of the sentence's `rules` is stated as a separate rule."""
    if len(rules) < 2:
        return
    for first, second in combinations(rules, 2):
        if _may_share_day(first, second) and _have_common_violation(first, second):
            raise ParseError(f"it is unclear how '{first}' and '{second}' are related")
    if sum(rule.kind == "limit" for rule in rules) > 1:
        _check_connectors([clause for parsed in parsed_statements for clause in parsed.statement.clauses])
    for previous, parsed in pairwise(parsed for parsed in parsed_statements if parsed.rules):
        if not parsed.replaces_previous:
            _check_not_topic(previous.statement.clauses, parsed.statement.clauses[0])
            _check_shared_days(previous, parsed)
            _check_later_limit(previous, parsed)


def _may_share_day(first: Rule, second: Rule) -> bool:
    start = max(rule.first_date or date.min for rule in (first, second))
    end = min(rule.last_date or date.max for rule in (first, second))
    return start <= end and not set(first.weekdays or WEEK).isdisjoint(second.weekdays or WEEK)


def _have_common_violation(first: Rule, second: Rule) -> bool:
    """Return whether one rule may be an exception to the other, a part of it, or its repetition."""
    if any(map(_is_day_off, (first, second))):
        return _has_days(first) and _has_days(second)
    if first.kind != second.kind or first.counted_per != second.counted_per:
        return False
    if isinstance(first, Window) and isinstance(second, Window):
        is_variant = first.weekdays and second.weekdays and first.weekdays != second.weekdays
        return not is_variant and not _list_minutes(first).isdisjoint(_list_minutes(second))
    first_conditions, second_conditions = map(_list_conditions, (first, second))
    if first.kind == "limit" and first_conditions and second_conditions:
        return not first_conditions.isdisjoint(second_conditions)
    # A quota that carries over has a second one, which ends later.
    return first_conditions == second_conditions and first.last_date == second.last_date


def _is_day_off(rule: Rule) -> bool:
    """Return whether `rule` bans all work or all orders on its days."""
    bans_all_orders = isinstance(rule, Limit) and not rule.at_most and rule.orders == OrderFilter()
    return bans_all_orders or (isinstance(rule, Window) and is_whole_day(rule))


def _is_about_days(rule: Rule) -> bool:
    """Return whether the days are the subject of `rule`, so that no other rule can share them."""
    return _is_day_off(rule) or rule.kind in ("days_off", "errand", "presence")


def _has_days(rule: Rule) -> bool:
    return bool(rule.weekdays or rule.first_date or rule.last_date)


def _list_minutes(window: Window) -> set[int]:
    start, end = parse_minute_of_day(window.start), parse_minute_of_day(window.end)
    return {minute % DAY_MINUTES for minute in range(start, end + DAY_MINUTES * (end <= start))}


def _list_conditions(rule: Rule) -> set[str]:
    """Return the names in the rule's order filter, and each side of a measure that it limits."""
    orders = rule.counted_orders
    ranges = {measure: value for measure, value in orders if isinstance(value, Range)}
    sides = {
        f"{measure} {side}" for measure in ranges for side, limit in ranges[measure] if limit is not None
    }
    return {*orders.categories, *orders.regions, *sides}


def _check_connectors(clauses: list[Clause]) -> None:
    """Bans may share one refusal only in a list with "or". After "and", a condition may narrow one ban."""
    subjects = [clause for clause in clauses if clause.has_facts and clause.has_kind(*NAMES, *MEASURES)]
    if not any(clause.is_refusal for clause in clauses):
        return
    is_long_list = len(subjects) > 2 and not any(clause.conjunction for clause in subjects)
    for first, second in pairwise(subjects):
        if second.tokens[0].text == "not" and not second.has_kind(*COMPARISONS, "take", "go"):
            raise ParseError(f"it is unclear whether {second.text!r} is a ban or a contrast")
        is_union = is_long_list or second.follows_or or second.conjunction in load_cues("union")
        is_union |= not second.conjunction and subjects[-1].follows_or
        is_union |= not second.conjunction and first.is_refusal and second.tokens[-1].kind == "of"  # 的也不拉
        if not (is_union or second.separator == "stop" or all(map(_has_own_directive, (first, second)))):
            raise ParseError(f"it is unclear whether {first.text!r} and {second.text!r} are one rule or two")


def _has_own_directive(clause: Clause) -> bool:
    """Return whether `clause` has a fine or a written directive. A propagated refusal has no text."""
    return bool(clause.fine) or any(token.text for token in filter_tokens(clause.tokens, *_DIRECTIVES))


def _check_not_topic(clauses: list[Clause], following: Clause) -> None:
    """Refuse "hauls under 50 km" or 煤不挣钱, which may only name the orders that the next rule is about."""
    directives = [token for clause in clauses for token in filter_tokens(clause.tokens, *_DIRECTIVES)]
    if directives and all(has_pattern(token.text, "evaluation") for token in directives):
        raise ParseError(f"it is unclear whether {clauses[0].text!r} is a rule or a reason")
    is_description = not any(
        clause.stance or clause.fine or clause.has_kind("rest", *LIMITS) for clause in clauses
    )
    has_comparison = any(clause.has_kind("over", "under", "within") for clause in clauses)
    if is_description and has_comparison and not following.follows_conjunction:
        raise ParseError(f"it is unclear whether {clauses[0].text!r} is a rule or a condition")


def _check_shared_days(previous: ParsedStatement, parsed: ParsedStatement) -> None:
    """If only one of two joined statements names days, its position must show which rules they apply to."""
    opening = parsed.statement.clauses[0]
    scoped = [item for item in (previous, parsed) if item.statement.states_kind(*SCOPES)]
    if opening.separator == "stop" or len(scoped) != 1 or _is_about_days(scoped[0].rules[0]):
        return
    leading_fact = find_token(scoped[0].statement.tokens, *SCOPES, *SUBJECTS)
    is_leading = bool(leading_fact and leading_fact.kind in SCOPES)
    if scoped[0] is parsed:
        is_clear = is_leading or not opening.follows_conjunction
    else:
        is_inherited = _has_days(parsed.rules[0])
        is_clear = is_leading if is_inherited else not is_leading or parsed.statement.has_kind("per")
    if not is_clear:
        raise ParseError(
            f"it is unclear which of its rules apply on {scoped[0].statement.get_tokens(*SCOPES)[0].text}"
        )


def _check_later_limit(previous: ParsedStatement, parsed: ParsedStatement) -> None:
    """After another rule, a bare sum may be that rule's fine, and a bare amount may share its period."""
    statement, orders = parsed.statement, parsed.rules[0].counted_orders
    is_bare_sum = (orders.price_yuan or orders.yuan_per_km) and not (
        statement.has_kind("price", "under", "refuse", "neg") or statement.has_value("atleast", "negated")
    )
    is_total = previous.rules[0].kind in ("distance", "hours") and parsed.rules[0].kind == "limit"
    may_be_total = is_total and statement.has_kind("nkm", "nminutes")
    if is_bare_sum or (may_be_total and not statement.has_kind("single", "order", "haul", "pickup")):
        raise ParseError(f"it is unclear what {statement.clauses[0].text!r} limits")
