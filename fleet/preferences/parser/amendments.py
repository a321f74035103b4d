"""Statements whose meaning depends on the previous one, such as "but not at weekends" or "fruit too"."""

from dataclasses import dataclass

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.calendar import parse_minute_of_day
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.frames.windows import consume_time, find_boundary
from fleet.preferences.parser.scopes import fill_unset_fields
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.times import format_time, is_whole_day
from fleet.preferences.parser.token_kinds import COMPARISONS, FACTS, ORDER_ENDS, SCOPES, SUBJECTS
from fleet.preferences.parser.tokens import Token, filter_tokens
from fleet.preferences.parser.values import DAWN
from fleet.preferences.parser.weekdays import WEEK, Weekdays, get_next_weekdays, get_other_weekdays
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.curfew import Curfew
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.window import Window

_DIRECTION_KINDS = (*COMPARISONS, *ORDER_ENDS, "by", "before", "later", "after", "from", "until", "deadhead")


@dataclass(frozen=True)
class ParsedStatement:
    """A statement and its rules. A permission, such as "fruit is fine", has no rules."""

    statement: Statement
    rules: list[Rule]
    replaces_previous: bool = False
    """These rules replace those of the previous statement."""
    is_amendment: bool = False
    """The statement is elliptical, and its rules are variants of the previous statement's."""


def _remove_weekdays(rules: list[Rule], removed: Weekdays) -> list[Rule]:
    """Return `rules` without the `removed` days. A rule that has no day left is dropped."""
    remaining = [(rule, tuple(day for day in rule.weekdays or WEEK if day not in removed)) for rule in rules]
    return [rule.model_copy(update={"weekdays": weekdays}) for rule, weekdays in remaining if weekdays]


def amend_weekdays(statement: Statement, rules: list[Rule]) -> list[Rule]:
    """Return `rules` as changed by a statement that exempts some weekdays or gives them other hours.

    The result is empty if the statement is no such amendment.
    """
    days = statement.consume_first("weekdays")
    if not days or not rules or any(rule.counted_per != "day" and rule.kind != "limit" for rule in rules):
        return []
    if statement.states_kind("nminutes", "time"):
        return _amend_hours(statement, days, rules[0]) if len(rules) == 1 else []
    clause = statement.clause_of[days]
    if clause.text == days.text and days.is_complement:
        return _remove_weekdays(rules, get_other_weekdays(days.weekdays))
    is_but_not = {"but", "neg"} <= clause.kinds and not clause.has_kind("work", "take")
    is_exempt = (clause.stance == "permit" or is_but_not) and not statement.has_kind("daypart")
    return _remove_weekdays(rules, days.weekdays) if is_exempt else []


def _amend_hours(statement: Statement, days: Token, rule: Rule) -> list[Rule]:
    """Split a window or a curfew into one for the other weekdays, and one whose start or end has moved."""
    if not isinstance(rule, Window | Curfew) or statement.clauses[0].follows_or:
        return []
    clause, shift = statement.clause_of[days], statement.consume_first("nminutes")
    start_field, end_field = ("start", "end") if isinstance(rule, Window) else ("by", "until")
    start, end = getattr(rule, start_field), getattr(rule, end_field)
    statement.consume_kinds("daypart")
    has_direction = statement.consume_kinds("delay", "advance")
    resumes_work = clause.has_kind("work", "take") and not clause.has_kind("rest", "home", "until", "reach")
    if shift:
        # "Start an hour later" could be about the work or about the rest.
        verbs = [token.text for token in filter_tokens(clause.tokens, "work", "rest")]
        if not has_direction or verbs in (["start"], ["begin"]):
            return []
        moves_end = bool(end) and (resumes_work or statement.has_value("delay", "end"))
        offset_minutes = round(shift.number) * (1 if statement.has_kind("delay") else -1)
        minute = parse_minute_of_day(end if moves_end else start) + offset_minutes
    else:
        time = statement.get_tokens("time")[0]
        boundary = find_boundary(statement, time)
        rests_until = "rest" in clause.kinds and boundary == "end" and not statement.has_kind("delay", "home")
        moves_end = bool(end) and ((resumes_work and boundary != "start") or rests_until)
        if moves_end and clause.is_refusal and end == "24:00":
            return []  # "No orders before 8 on Sundays" is a window of its own.
        if (
            not (time.time.is_resolved or statement.has_kind("daypart") or ":" in time.text)
            or start == "00:00"
        ):
            return []  # The hour may be in the morning or at night, and so be either end.
        minute = consume_time(statement, time, "morning" if moves_end else "night")
    weekdays = get_other_weekdays(days.weekdays) if days.is_complement else days.weekdays
    unchanged = _remove_weekdays([rule], weekdays)
    if not moves_end and (minute >= DAY_MINUTES or minute < DAWN <= parse_minute_of_day(start)):
        # A night that starts after midnight belongs to the next day, and needs an end in its morning.
        if isinstance(rule, Curfew) or end == "24:00":
            return []
        weekdays = get_next_weekdays(weekdays)
    update = {end_field if moves_end else start_field: format_time(minute, moves_end), "weekdays": weekdays}
    return [*unchanged, rule.model_copy(update=update)]


def link_to_previous(parsed: ParsedStatement, previous: ParsedStatement) -> ParsedStatement:
    """Relate a statement's rules to those of the previous statement.

    Rules for some weekdays override similar rules for every day. Otherwise, a rule may inherit the previous
    rule's orders, or its weekdays and dates.
    """
    statement, rules = parsed.statement, parsed.rules
    old_rule, new_rule, separator = previous.rules[-1], rules[0], statement.clauses[0].separator
    if new_rule.weekdays and not (isinstance(new_rule, Window) and is_whole_day(new_rule)):
        unchanged = _remove_weekdays(previous.rules, new_rule.weekdays)
        is_overnight = isinstance(old_rule, Window) and old_rule.end < old_rule.start
        if is_overnight and isinstance(new_rule, Window) and new_rule.start < "03:00":
            # Saturday night from midnight is Sunday morning.
            shifted = new_rule.model_copy(update={"weekdays": get_next_weekdays(new_rule.weekdays)})
            return ParsedStatement(statement, [*unchanged, shifted], replaces_previous=True)
        is_similar = old_rule.kind == new_rule.kind and old_rule.counted_orders == new_rule.counted_orders
        if is_similar and not old_rule.weekdays:
            return ParsedStatement(statement, unchanged + rules, replaces_previous=True)
    if separator == "stop":
        return parsed
    are_counts = all(isinstance(rule, Limit) and rule.at_most for rule in (old_rule, new_rule))
    if are_counts and new_rule.counted_orders == OrderFilter() and not statement.has_kind("take", "total"):
        return ParsedStatement(statement, [new_rule.model_copy(update={"orders": old_rule.counted_orders})])
    opening = previous.statement.clauses[0]
    has_heading = not opening.has_kind(*SUBJECTS, "rest") and not opening.stance
    is_same_subject = bool(old_rule.counted_orders.regions) == bool(new_rule.counted_orders.regions)
    is_parallel = old_rule.kind == new_rule.kind and (is_same_subject or separator in ("conj", "also"))
    if (has_heading or is_parallel) and not statement.states_kind(*SCOPES, "per"):
        scope = {name: getattr(old_rule, name) for name in ("weekdays", "first_date", "last_date")}
        rules = [fill_unset_fields(rule, **scope) for rule in rules]
    return ParsedStatement(statement, rules)


def expand_ellipsis(statement: Statement, previous: Statement) -> Statement | None:
    """Return `previous` with the facts of an elliptical statement substituted, or None if it is not one.

    For example, "10 at weekends" after "rest 8 hours on weekdays" becomes "rest 10 hours on weekends".
    """
    fact_tokens = statement.get_tokens(*FACTS)
    facts = {token.kind: token for token in fact_tokens}
    is_category_count = len(statement.clauses) == 1 and {"category", "norders"} <= facts.keys()
    is_variant = is_category_count or "weekdays" in facts or "inmonth" in facts or statement.has_kind("same")
    if not is_variant or any(clause.stance in ("refuse", "only") for clause in statement.clauses):
        return None
    if any(statement.has_kind(kind) and not previous.has_kind(kind) for kind in _DIRECTION_KINDS):
        return None  # Only the facts are substituted, so this word would be lost.
    amounts = previous.get_tokens("nminutes", "norders", "nkm")
    if "num" in facts and len(amounts) == 1:
        number, kind = facts.pop("num"), amounts[0].kind
        facts[kind] = Token(kind, number.number * amounts[0].unit_factor, number.text)
    new_kinds = {kind for kind in facts if not previous.get_tokens(kind)}
    has_too_few_facts = len(facts) < 2 and not statement.has_kind("same")
    if new_kinds - {"weekdays"} or len(facts) < len(fact_tokens) or has_too_few_facts:
        return None
    clauses = [
        Clause([facts.get(token.kind, token) for token in clause.tokens], clause.separator)
        for clause in previous.clauses
    ]
    clauses[0].tokens[:0] = [facts[kind] for kind in new_kinds]
    clauses[0].refresh_summary()
    return Statement(clauses, statement.context)
