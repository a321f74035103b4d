"""Frames for whole days: the longest streak of working days, a number of days off, and fixed days off."""

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.tokens import ParseError, list_kinds
from fleet.preferences.parser.weekdays import get_other_weekdays
from fleet.preferences.rules import Rule
from fleet.preferences.rules.days_off import DaysOff
from fleet.preferences.rules.streak import Streak
from fleet.preferences.rules.window import Window

_WORK_KINDS = ("rest", "work", "take", "order")


def parse_streak(statement: Statement) -> list[Rule]:
    """Parse a maximum of consecutive working days: "At most six days in a row"."""
    amounts = statement.get_tokens("ndays")
    streak = max(amounts, key=lambda token: token.number, default=None)
    if not streak or streak.number % 1:
        return []
    clause, has_rest = statement.clause_of[streak], statement.has_kind("rest")
    days_off = [token for token in amounts if token is not streak and token.value == 1]
    is_limit = clause.has_kind("consecutive") and clause.has_kind("atmost", "over")
    is_work = clause.has_kind("work", "take") or (is_limit and (days_off or not clause.has_kind("rest")))
    is_cycle = statement.has_kind("every") and not statement.states_kind("per")
    max_days = int(streak.number)
    if is_work and (has_rest if days_off else clause.has_kind("consecutive")):
        threshold, comparison = statement.find_threshold(streak), statement.find_comparison(streak)
        if threshold and threshold.is_max:
            max_days = threshold.to_count()
        elif (
            clause.is_refusal
            and clause.has_kind("work")
            and not (comparison or has_rest or clause.has_kind("refuse"))
        ):
            max_days -= 1  # "Never seven days in a row"
        elif not has_rest or (comparison and comparison.kind != "full" and not days_off):
            return []
    elif days_off and is_cycle and statement.get_rest_mode():
        # "Every seven days" includes the day off, but 每隔七天 does not.
        max_days -= all(token.text != "每隔" for token in statement.get_tokens("every"))
    else:
        return []
    statement.consume_tokens([streak, *days_off])
    return [Streak(at_most=max_days)]


def parse_days_off(statement: Statement) -> list[Rule]:
    """Parse a minimum of days off per period: "Four days off a month", "I work at most five days a week"."""
    amounts = statement.get_tokens("ndays")
    is_fixed_day = statement.has_kind("weekdays") and not statement.has_kind("atleast")
    is_fixed_day |= any(
        token.date_ranges[0].first == token.date_ranges[0].last for token in statement.get_tokens("dates")
    )
    if not amounts or (is_fixed_day and amounts[0].value == 1):
        return []
    amount, clause, rest_mode = amounts[0], statement.clause_of[amounts[0]], statement.get_rest_mode()
    # "Two whole days for the family" asks for days off without saying so.
    mentions_work = statement.has_kind("work", "take", "go", "order")
    is_for_family = clause.kinds >= {"whole", "background"} and not mentions_work
    in_a_row = amount.number > 1 and any(map(_requires_consecutive_days, statement.clauses))
    is_about_work = clause.has_kind("work", "take") and not clause.has_kind("rest")
    counts_work = is_about_work and (not clause.is_refusal or clause.has_kind("over"))
    threshold = statement.find_threshold(amount, lambda source: counts_work or source.has_kind("under"))
    period, once = statement.consume_period(), not statement.has_kind("each")
    if period in (None, "day") or not (rest_mode or is_for_family or counts_work) or clause.has_kind("long"):
        return []
    has_open_end = any(not token.date_ranges[-1].last for token in statement.get_tokens("dates"))
    if period == "run" and has_open_end and not threshold:
        raise ParseError(f"it is unclear whether the {amount.text} off start on the given date")
    statement.consumed.add(amount)
    statement.consume_values("nminutes", DAY_MINUTES)
    if counts_work:
        if in_a_row or period != "week" or not threshold or not threshold.is_max:
            return []
        work_mode = "no_work" if clause.has_kind("work") else "no_orders"
        return [DaysOff(at_least=7 - threshold.to_count(), per=period, mode=work_mode, once=once)]
    if threshold and threshold.is_max:
        raise ParseError(f"no rule can limit days off to {amount.text}")
    if not threshold and amount.number % 1:
        return []
    min_days = threshold.to_count() if threshold else int(amount.number)
    mode = "no_orders" if rest_mode == "no_orders" else "no_work"
    return [DaysOff(at_least=min_days, per=period, mode=mode, once=once, in_a_row=in_a_row)]


def _requires_consecutive_days(clause: Clause) -> bool:
    if not clause.has_kind("consecutive"):
        return False
    kinds = list_kinds(clause.tokens)
    is_negated = not {"neg", "waive", "refuse", "permit"}.isdisjoint(kinds[: kinds.index("consecutive")])
    if is_negated and clause.has_facts:
        raise ParseError(f"it is unclear whether {clause.text!r} requires consecutive days off")
    if is_negated and any(token.value == "strong" and not token.text.isascii() for token in clause.tokens):
        raise ParseError(f"no rule can keep days off apart, as {clause.text!r} may")
    return not is_negated


def parse_fixed_days_off(statement: Statement) -> list[Rule]:
    """Parse whole days off on given weekdays or dates: "I never work on Sundays", "Only weekdays"."""
    scopes = statement.get_tokens("weekdays", "dates")  # Weekdays decide if there are both.
    bans_some_work = statement.has_kind("long", "deadhead") and not statement.has_kind("take", "work", "rest")
    if not scopes or bans_some_work:
        return []
    clause, rest_mode = statement.clause_of[scopes[0]], statement.get_rest_mode()
    if clause.stance == "only" and clause.has_kind("work", "take") and scopes[0].kind == "weekdays":
        if not _restricts_days(clause):
            raise ParseError(f"it is unclear what {clause.text!r} allows on {scopes[0].text}")
        working_days = tuple(day for token in statement.consume_kinds("weekdays") for day in token.weekdays)
        mode = "no_work" if clause.has_kind("work") else "no_orders"
        return [Window(weekdays=get_other_weekdays(working_days), mode=mode)]
    if statement.has_value("refuse", "fined") and not statement.has_kind(*_WORK_KINDS):
        return []  # "The fine is 200 at weekends" bans no work.
    bans = statement.refusals + statement.find_clauses("rest")
    bans_place = all(ban.has_kind("go", "that") and not ban.has_kind(*_WORK_KINDS) for ban in bans)
    if not rest_mode or statement.has_kind("long") or bans_place or any(map(_ends_in_unknown_object, bans)):
        return []
    if statement.has_kind("atleast") and statement.has_kind("ndays"):
        return []  # "At least one day off at weekends" leaves the day open.
    statement.consume_values("ndays", 1, len(scopes[0].members))
    return [Window(mode="no_orders" if rest_mode == "no_orders" else "no_work")]


def _restricts_days(clause: Clause) -> bool:
    """Return whether "only" is about the weekdays, and not about the work that is done on them."""
    if clause.has_kind("deadhead", "rest"):
        return False
    kinds = list_kinds(clause.tokens)
    only = clause.tokens[kinds.index("only")]
    return kinds.index("only") < kinds.index("weekdays") or only.text == "才" or only is clause.tokens[-1]


def _ends_in_unknown_object(clause: Clause) -> bool:
    """Return whether the clause bans something unknown, which may be less than all work."""
    has_verb = clause.has_kind("take", "go", "order") and not clause.has_kind("rest")
    return has_verb and clause.tokens[-1].kind == "unknown"
