"""Accepts a statement only if its structure is one that its frame is known to read correctly.

A frame looks for the words that it needs, so it would also match them in an order that means something else:
"on Saturdays I only haul fruit" and "I haul fruit on Saturdays only" have the same words. A statement's shape
is the sequence of its facts and its logical words, in the clauses that have facts.
"""

import re
from functools import cache
from itertools import groupby

from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import AMOUNTS, LIMITS, LOCATIONS, MEASURES, SCOPES
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.parser.vocabulary import read_entries
from fleet.preferences.rules import Rule
from fleet.preferences.rules.area import Area

_LOGICAL_KINDS = "only must if unless except other others any permit over per rest consecutive"
_SYMBOLS_BY_KIND = {
    **{kind: kind for kind in (*_LOGICAL_KINDS.split(), "category", "place", "point", "home", "time")},
    **dict.fromkeys(AMOUNTS, "amount"),
    **dict.fromkeys(SCOPES, "days"),
    **dict.fromkeys(LIMITS, "limit"),
    **dict.fromkeys(("under", "within", "full"), "compare"),
    **dict.fromkeys(("neg", "refuse"), "no"),
    "time_range": "range",
}
"""The symbol of each token kind that is part of a shape. `fined` is the refusal that a fine implies."""
_LOCATION_RULES = ("area", "curfew", "errand", "presence", "promise", "visits")
_DIRECTION_KINDS = "refuse leave past waive nkm box id breach like distance"
_LOCATION_SYMBOLS = _SYMBOLS_BY_KIND | {
    **{kind: kind for kind in _DIRECTION_KINDS.split()},
    **dict.fromkeys(LOCATIONS, "location"),
    **dict.fromkeys(("take", "order"), "take"),
    **dict.fromkeys(("by", "before"), "by"),
    **dict.fromkeys(("after", "later"), "after"),
    "corners": "box",
    "radius": "compare",
}
"""The symbols for `_LOCATION_RULES`, whose meaning also depends on the direction of a move or a time."""
_DESTINATION_KINDS = frozenset((*LOCATIONS, "go", "reach", "at"))
_GROUPS = {
    "NAME": "category place",
    "DAYS": "days per",
    "HOURS": "time range",
    "RANGE_WORD": "amount compare over",
    "HEADING": "(per? days per? comma?)",
    "TOPIC": "(if? [category place] comma?)",
    "RANGE": "([compare over] amount | amount [compare over])",
    "CIRCLE": "location box compare nkm days per must comma",
    "LISTING": "id take must rest like location category days time comma",
    "BOUND": "(limit only? amount [compare over]? | amount limit)",
}


def check_shape(statement: Statement, rule: Rule) -> None:
    """Raise `ParseError` if `statement` matches no pattern of shapes.txt for the type of `rule`."""
    shape = _list_symbols(statement, rule)
    if shape and not has_match(_load_patterns()[_get_rule_type(statement, rule)], shape):
        text = ", ".join(clause.text.strip() for clause in statement.clauses if clause.has_facts)
        raise ParseError(f"the structure of {text!r} may have more than one meaning")


def _get_rule_type(statement: Statement, rule: Rule) -> str:
    if isinstance(rule, Area):
        return f"area {rule.stay}"
    if rule.kind not in ("window", "limit"):
        return "errand" if rule.kind == "presence" else rule.kind
    if statement.states_kind("time", "time_range"):
        return "window"
    if rule.kind == "window" or getattr(rule, "at_most", False):
        return "day off" if rule.kind == "window" else "count"
    if statement.states_kind(*MEASURES):
        return "measure"
    return "allowlist" if rule.counted_orders.negate else "ban"


def _list_symbols(statement: Statement, rule: Rule) -> list[str]:
    """Return the shape of `statement`, with `comma` or `or` between clauses, and each repetition merged."""
    has_location, symbols = rule.kind in _LOCATION_RULES, []
    symbols_by_kind = _LOCATION_SYMBOLS if has_location else _SYMBOLS_BY_KIND
    for clause in statement.clauses:
        is_alternative = has_location and clause.follows_or and clause.kinds <= _DESTINATION_KINDS
        # A promise has one fact, so other clauses may say whether to accept the listing.
        is_verdict = rule.kind == "promise" and clause.has_kind("take", "must", "refuse", "breach")
        if clause.has_facts or is_alternative or is_verdict:
            symbols += ["or" if is_alternative else "comma"] + [
                "fined" if token.value == "fined" else symbols_by_kind[token.kind]
                for token in clause.tokens
                if token.kind in symbols_by_kind and not token.is_optional
            ]
    return [symbol for symbol, _ in groupby(symbols[1:])]


@cache
def _load_patterns() -> dict[str, str]:
    """Return one anchored pattern for each type of rule, with the groups expanded."""
    return {
        rule_type: re.sub("[A-Z][A-Z_]+", lambda name: _GROUPS[name[0]], f"^({patterns.replace(', ', '|')})$")
        for rule_type, patterns in read_entries("shapes.txt")
    }
