"""Restricts a statement's rules to the weekdays and dates that it names."""

from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import EXCEPTIONS, SCOPES, SUBJECTS
from fleet.preferences.parser.tokens import ParseError, Token, find_token
from fleet.preferences.parser.values import OpenDateRange
from fleet.preferences.rules import Rule


def fill_unset_fields(rule: Rule, **fields: object) -> Rule:
    """Return `rule` with those of `fields` that it does not already set."""
    update = {name: value for name, value in fields.items() if value and not getattr(rule, name)}
    return rule.model_copy(update=update) if update else rule


def apply_scopes(statement: Statement, rules: list[Rule]) -> list[Rule]:
    """Restrict `rules` to the weekdays and dates that their frame did not consume.

    Each rule is copied for each date range.

    Raises:
        ParseError: The days may be an exception, or may have a rule of their own.
    """
    scopes = [token for token in statement.get_tokens(*SCOPES) if token not in statement.consumed]
    if not scopes or rules[0].kind in ("errand", "presence", "promise"):
        return rules
    for scope in scopes:
        if _is_ambiguous_scope(statement, scope):
            raise ParseError(f"it is unclear which rule applies on {scope.text}")
    days, dates = find_token(scopes, "weekdays"), find_token(scopes, "dates") or find_token(scopes, "inmonth")
    statement.consume_tokens([days, dates])
    if (
        days
        and dates
        and dates.kind == "dates"
        and statement.clause_of[days] is not statement.clause_of[dates]
    ):
        raise ParseError(f"it is unclear whether the rule needs both {days.text} and {dates.text}, or either")
    if days and rules[0].kind in ("days_off", "streak"):
        raise ParseError(f"no rule can count days off only on {days.text}")
    if dates and len(dates.date_ranges) > 1 and rules[0].counted_per == "run":
        raise ParseError(f"no rule can count over the separate dates {dates.text}")
    weekdays = days.weekdays if days else ()
    return [
        fill_unset_fields(rule, weekdays=weekdays, first_date=date_range.first, last_date=date_range.last)
        for rule in rules
        for date_range in (dates.date_ranges if dates else [OpenDateRange(None, None)])
    ]


def _is_ambiguous_scope(statement: Statement, scope: Token) -> bool:
    clause = statement.clause_of[scope]
    if clause.stance == "permit" or clause.has_kind(*EXCEPTIONS):
        return True
    if scope.is_complement and find_token(clause.split_at(scope)[1], "dates", "inmonth"):
        return True  # In "except on Sundays in May", the month narrows the exception and not the rule.
    states_only_fine = clause.tokens[-1].value == "fined" and not clause.has_kind(*SUBJECTS)
    if states_only_fine and statement.states_kind(*SUBJECTS):
        return True  # In "no coal, fined 200 at weekends", the days may select the fine and not the rule.
    earlier = statement.clauses[: statement.clauses.index(clause)]
    if clause.is_refusal or clause.is_remark:
        # In "no coal, not on Sundays", the rule is complete, so the days do not restrict it.
        return any(other.directive and not other.is_remark for other in earlier)
    if scope.kind == "inmonth" or clause.has_kind(*SUBJECTS) or not statement.states_kind(*SUBJECTS):
        return False
    # Days that follow the subject, in a clause with its own stance, may state a second rule.
    follows_subject = any(other.has_kind(*SUBJECTS) for other in earlier)
    is_ordinal = scope.kind == "dates" and statement.states_kind("norders")  # "from the 21st on"
    return follows_subject and bool(clause.has_kind("rest") or clause.stance or is_ordinal)
