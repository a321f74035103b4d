"""Handles words such as "even", "including" and "preferably", which are fillers only in some positions."""

from itertools import takewhile

from fleet.preferences.parser.token_kinds import LIMITS, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds

_BOUNDARIES = ("stop", "comma")
_FACT_WORDS = (*NAMES, "num", "clock", "weekdays", "month", "daypart", "deadhead", "pickup", "haul")
"""The kinds that show a fact before spans are merged."""
_PREDICATES = ("neg", "refuse", "must", "only", "rest", *LIMITS)


def _has_both_ends(phrase: list[Token]) -> bool:
    """Return whether `phrase` is 不管装还是卸, which narrows nothing."""
    return list_kinds(phrase) == ["pickup", "conj", "drop"]


def remove_asides(tokens: list[Token]) -> None:
    """Delete each `aside` in place.

    Raises:
        ParseError: The facts that an aside adds would narrow the rule, as in "no coal, even on Sundays".
    """
    for aside in filter_tokens(tokens, "aside"):
        index = tokens.index(aside)
        step = -1 if aside.value == "post" else 1
        phrase = list(takewhile(lambda token: token.kind not in _BOUNDARIES, tokens[index::step]))[1:]
        earlier_facts = filter_tokens(tokens[: index - len(phrase) * (step < 0)], *_FACT_WORDS)
        fact_kinds = set(list_kinds(filter_tokens(phrase, *_FACT_WORDS)))
        is_example = aside.value != "concession" and fact_kinds <= set(list_kinds(earlier_facts)) & set(NAMES)
        is_rule = find_token(phrase, *_PREDICATES) and not find_token(phrase[:1], "if")
        fact_kinds -= {"deadhead"} if aside.text == "not even" else set()
        has_effect = earlier_facts or (
            aside.value == "concession" and not find_token(tokens[:index][-1:], "neg")
        )
        if fact_kinds and has_effect and not (is_example or is_rule or _has_both_ends(phrase)):
            raise ParseError(f"it is unclear whether what {aside.text!r} adds is a part of the rule")
        del tokens[index]
