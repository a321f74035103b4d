"""The checks on a restatement that need no model: it must keep the sentence's facts and qualifiers."""

from collections.abc import Hashable
from contextlib import suppress

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.applicability import reject_other_subject
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.fines import extract_fines
from fleet.preferences.parser.qualifiers import reject_narrowed_names
from fleet.preferences.parser.token_kinds import AMOUNTS, EXCEPTIONS, FACTS, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token
from fleet.preferences.parser.values import NOON

_Fact = tuple[str, Hashable]
_QUALIFIER_GROUPS = (
    (("pickup",), ("pickup", "ends", "from", "deadhead", "firstorder")),
    (("drop",), ("drop", "ends", "reach", "between")),
    (("deadhead",), ("deadhead", "pickup")),
    (("first", "firstorder", "trigger"), ("firstorder",)),
    (("daypart",), ("time", "time_range", "rest")),
    (("long", "short"), ("nkm", "nminutes")),
    (("carry",), ("carry",)),
)
"""If a clause with facts has a kind of the first group, the restatement needs one of the second."""


def check_restatable(clauses: list[Clause]) -> None:
    """Raise `ParseError` if the sentence has no facts, or a part that a restatement could only omit."""
    if not any(clause.has_facts for clause in clauses):
        raise ParseError("it states no number, time, day, place or goods")
    for clause in clauses:
        reject_other_subject(clause)
        reject_narrowed_names(clause)
        if word := find_token(clause.tokens, "waive", "nth", "ordinal", *EXCEPTIONS):
            raise ParseError(f"no plain wording has {word.text!r}")
        if clause.has_kind("if") and clause.has_kind("unknown") and not clause.has_facts:
            raise ParseError(f"the condition {clause.text!r} cannot be checked")
        is_rule_part = clause.has_facts or clause.has_kind("if", "only", "but", "take", "work")
        if is_rule_part and (word := find_token(clause.tokens, "unsupported")):
            raise ParseError(f"no rule can check {word.text!r}")


def check_grounding(original: list[Clause], restated: list[Clause]) -> None:
    """Raise `ParseError` if `restated` adds or omits a fact, omits a qualifier, or changes a fine.

    The fines are removed from both arguments.
    """
    original_facts, restated_facts = _collect_facts(original), _collect_facts(restated)
    for fact, token in restated_facts.items():
        is_inferred = fact[0] == "time" or _is_implicit(token)  # The model may supply a.m. or p.m.
        if not is_inferred and not any(_is_same_fact(other, fact) for other in original_facts):
            raise ParseError(f"{token.text!r} is not in the sentence")
    for fact, token in original_facts.items():
        is_required = not (token.is_optional or _is_implicit(token))
        if is_required and not any(_is_same_fact(fact, other) for other in restated_facts):
            raise ParseError(f"{token.text!r} is omitted")
    restated_kinds = {kind for clause in restated for kind in clause.kinds}
    for clause in (clause for clause in original if clause.has_facts):
        for kinds, required_kinds in _QUALIFIER_GROUPS:
            if (word := find_token(clause.tokens, *kinds)) and restated_kinds.isdisjoint(required_kinds):
                raise ParseError(f"{word.text!r} is omitted")
    if not _collect_fines(original) <= _collect_fines(restated):
        raise ParseError("the fine is changed")


def _is_implicit(token: Token) -> bool:
    """Return whether a sentence may state `token` or leave it out, as with "a day" and "one load"."""
    return token.value == "day" or (token.kind in ("num", "norders", "ntimes", "ndays") and token.value == 1)


def _is_same_fact(original: _Fact, restated: _Fact) -> bool:
    """A restatement may supply the unit of a number that has none, and must keep any other."""
    if original[0] != "num":
        return original == restated
    if restated[0] == "hour" and isinstance(original[1], int | float):
        return restated[1] == original[1] * 60 % NOON
    return restated[0] in AMOUNTS and restated[1] == original[1]


def _collect_facts(clauses: list[Clause]) -> dict[_Fact, Token]:
    """Return a token for each fact, by kind and value. `hour` is a time of day modulo 12 hours."""
    facts: dict[_Fact, Token] = {}
    for token in filter_tokens(
        (token for clause in clauses for token in clause.tokens), *FACTS, "per", "share"
    ):
        if token.kind in ("time", "time_range"):
            for time in token.time_range if token.kind == "time_range" else [token.time]:
                facts["hour", time.minute % NOON] = token
                if time.is_resolved:
                    facts["time", time.minute % DAY_MINUTES] = token
        elif token.kind in (*NAMES, "weekdays"):
            facts |= {(token.kind, member): token for member in token.members}
        else:
            facts[{"nrate": "nyuan", "ntimes": "norders"}.get(token.kind, token.kind), token.value] = token
    return facts


def _collect_fines(clauses: list[Clause]) -> set[Hashable]:
    """Return the fines, their units and the caps that the parser can extract from `clauses`."""
    caps: set[Hashable] = set()
    with suppress(ParseError):
        caps.update(extract_fines(clauses).caps.items())
    fined = [clause for clause in clauses if clause.fine]
    units = {clause.fine_unit for clause in fined} - {None, "order"}
    return caps | units | {clause.fine.amount for clause in fined if clause.fine}
