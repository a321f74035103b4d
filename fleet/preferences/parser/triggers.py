"""Finds the order that activates a sentence's rules, as in "after my first load to X, ..."."""

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.context import ParseContext
from fleet.preferences.parser.frames.orders import build_order_filter
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import NAMES, ORDER_ENDS
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens
from fleet.preferences.rules import OrderFilter


def split_trigger(clauses: list[Clause], context: ParseContext) -> tuple[OrderFilter | None, list[Clause]]:
    """Return the filter for the triggering order, or None, and the clauses that state the rules.

    Raises:
        ParseError: The trigger is neither before nor after all the rules, or no filter can express it.
    """
    for index, clause in enumerate(clauses[:-1]):
        if _is_leading_trigger(clause, clauses[index + 1]):
            if any(earlier.has_facts for earlier in clauses[:index]):
                raise ParseError(f"it is unclear which rules the trigger {clause.text!r} activates")
            return _build_trigger_filter(clause, context), _complete_consequence(clause, clauses[index + 1 :])
    for index, clause in enumerate(clauses):
        is_after_first = clause.has_kind("firstorder", "first") and clause.has_kind("after", "later")
        is_trigger = is_after_first or clause.has_kind("trigger")
        if is_trigger and clause.has_kind(*NAMES) and not clause.has_kind("time"):
            if not index or index < len(clauses) - 1 or clause.is_refusal:
                raise ParseError(f"it is unclear what follows the trigger {clause.text!r}")
            return _build_trigger_filter(clause, context), _complete_consequence(clause, clauses[:index])
    return None, clauses


def _is_leading_trigger(clause: Clause, following: Clause) -> bool:
    if not clause.has_kind(*NAMES) or clause.is_refusal or clause.has_kind("time"):
        return False
    is_recurring = clause.has_kind("every", "single", "nminutes", "dates") or following.has_kind("nminutes")
    is_event = clause.has_kind("take", "go", "past", "finish") and not is_recurring
    is_hypothetical = clause.has_kind("past") or following.has_kind("further", "after", "then")
    return (
        clause.has_kind("trigger", "firstorder")
        or (clause.has_kind("after", "later") and (is_event or clause.has_kind("first")))
        or (clause.has_cue("once") and not clause.has_kind("per", "ndays"))
        or (clause.has_kind("if") and is_hypothetical)
    )


def _build_trigger_filter(clause: Clause, context: ParseContext) -> OrderFilter:
    for token in clause.tokens:
        describes_order = token.kind in (*NAMES, "nkm", "nyuan")
        token.is_optional = not describes_order and (token.is_optional or token.value == 1)
    statement = Statement([clause], context)
    orders = build_order_filter(statement)
    if statement.find_unconsumed():
        raise ParseError(f"no rule can begin after {clause.text!r}")
    return orders


def _complete_consequence(trigger: Clause, clauses: list[Clause]) -> list[Clause]:
    """Return `clauses`, after a ban on the trigger's orders if they say only "each further one is fined"."""
    if any(clause.has_facts for clause in clauses):
        return clauses
    if not any(clause.is_refusal or clause.has_kind("fine") for clause in clauses):
        raise ParseError(f"it is unclear what follows the trigger {trigger.text!r}")
    subjects = filter_tokens(trigger.tokens, *NAMES, *ORDER_ENDS)
    copies = [Token(token.kind, token.value, token.text) for token in subjects]
    return [Clause([Token("refuse"), *copies], "comma"), *clauses]
