"""Requires each word of comparison, direction or quantity to stand in a known construction.

`accounting` decides whether a rule may have such a word at all. A frame only reads the word beside its
operand, so in any other position, as in "as far as March 10", it would be dropped.
"""

import re
from functools import cache

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.token_kinds import AMOUNTS, FACTS, NAMES, SCOPES
from fleet.preferences.parser.tokens import ParseError, list_kinds
from fleet.preferences.parser.vocabulary import read_entries

_KIND_GROUPS = {
    "AMOUNT": AMOUNTS,
    "FACT": FACTS,
    "NAME": NAMES,
    "SCOPE": SCOPES,
    "VERB": ("take", "work", "deadhead", "go", "rest", "stay", "pickup", "drop"),
    "MEASURE": ("order", "haul", "distance", "duration", "price", "weight", "perkm", "single"),
}


def check_constructions(clauses: list[Clause]) -> None:
    """Raise `ParseError` if a word's position matches none of its patterns in constructions.txt."""
    patterns = _load_patterns()
    for clause in clauses:
        if not clause.has_facts and (clause.is_remark or clause.has_kind("fine")):
            continue
        kinds = list_kinds(clause.tokens)
        for index, token in enumerate(clause.tokens):
            if token.is_optional or token.kind not in patterns:
                continue
            if not has_match(patterns[token.kind], [*kinds[:index], "self", *kinds[index + 1 :]]):
                raise ParseError(f"it is unclear what {token.text!r} applies to in {clause.text!r}")


@cache
def _load_patterns() -> dict[str, str]:
    """Return one pattern for each constrained token kind, with the groups of kinds expanded."""
    return {
        kind: re.sub("[A-Z]+", lambda name: " ".join(_KIND_GROUPS[name[0]]), patterns.replace(", ", " | "))
        for kinds, patterns in read_entries("constructions.txt")
        for kind in kinds.split()
    }
