"""Refuses a conjunct whose scope is ambiguous, as in "no coal except on Sundays and over 500 yuan"."""

from itertools import pairwise

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import COMPARISONS, EXCEPTIONS, LIMITS, MEASURES, NAMES, SCOPES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds

_DIRECTIVES = ("neg", "refuse", "only", "must", "rest", *LIMITS)
_MODIFIER_OPENERS = ("from", "reach", "to", "at", "pickup", "drop", "price", *COMPARISONS)


def check_coordination(clauses: list[Clause]) -> None:
    """Raise `ParseError` if a clause after "and" or "or" could belong to a part of the previous clause."""
    for first, second in pairwise(clauses):
        if _is_elliptical_refusal(first, second):
            raise ParseError(f"it is unclear what {second.text!r} refuses")
        is_joined = second.follows_conjunction and second.separator != "stop"
        if not (is_joined and first.has_facts and second.has_facts) or second.has_kind(*_DIRECTIVES):
            continue
        if (
            _continues_relative_clause(first, second)
            or _ends_in_condition(first)
            or _shares_noun(first, second)
            or _is_alternative_time(first, second)
        ):
            raise ParseError(f"it is unclear which part of {first.text!r} {second.text!r} is joined to")


def _is_elliptical_refusal(first: Clause, second: Clause) -> bool:
    """Return whether `second` is about the subject of `first`, as in 不拉煤，周日也不拉."""
    if second.kinds == {"weekdays", "refuse"} and first.has_kind("ndays"):
        return True
    is_bare_verb = second.is_refusal and len(second.tokens) == 2 and second.has_cue("transitive")
    return is_bare_verb and second.separator == "also" and first.has_facts and first.kinds <= SCOPES


def _continues_relative_clause(first: Clause, second: Clause) -> bool:
    """Return whether `second` may narrow "loads that ...", as in "loads that are coal and go to Foshan"."""
    has_relative = ("order", "that") in pairwise(list_kinds(first.tokens))
    return has_relative and not second.follows_or and not second.has_kind("order")


def _ends_in_condition(clause: Clause) -> bool:
    is_trailing_condition = clause.has_kind("if") and clause.separator == ""
    return is_trailing_condition or clause.has_kind("unless", "except") or clause.tokens[-1].is_complement


def _shares_noun(first: Clause, second: Clause) -> bool:
    """Return whether `second` may narrow the goods or place of `first`: "no coal over 90 km or to Foshan"."""
    subject_kinds = list_kinds(filter_tokens(first.tokens, *NAMES, *MEASURES))
    has_narrowed_name = len(subject_kinds) > 1 and subject_kinds[0] in NAMES
    return has_narrowed_name and second.tokens[0].kind in _MODIFIER_OPENERS and not second.has_kind("order")


def _is_alternative_time(first: Clause, second: Clause) -> bool:
    """Return whether one clause has only days and the other only hours: "on Sundays or after 8 pm"."""

    def find_hours(clause: Clause) -> Token | None:
        return find_token(clause.tokens, "time", "time_range")

    has_days = first.has_kind(*SCOPES), second.has_kind(*SCOPES)
    has_hours = bool(find_hours(first)), bool(find_hours(second))
    is_split = has_days[0] != has_days[1] and has_hours == has_days[::-1] and not second.has_kind("nminutes")
    return is_split and not second.has_kind("go", "reach", "stay", "home", "point", "place", *EXCEPTIONS)
