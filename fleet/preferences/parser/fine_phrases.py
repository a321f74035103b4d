"""Recognises a fine that lacks the word "fine", and checks the words around the amount of any fine.

A fine phrase has an amount, an optional unit ("a load") and an optional reference to the violation ("if I
do", 跑一趟). The reference may use generic words, or repeat words of the rule. Any other word could be a
condition on the fine.
"""

from itertools import pairwise

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.token_kinds import AMOUNTS, COMPARISONS, FACTS, LIMITS
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import load_accounted_kinds

MONEY = ("nyuan", "nrate", "num", "share")
COUNTS = ("norders", "ntimes", "ndays")
_MIN_UNITLESS_FINE = 10
_VIOLATION_KINDS = ("breach", "each", "otherwise", "once", "others", "any")
_UNIT_KINDS = ("single", "every", "perhour", "perkm", "per", *COUNTS)
_MAX_VERB_CHARACTERS = 2
_FINED_ACTION = "^ if [take work go] [category place weekdays order of reach]+ fine [nyuan num share]"


def is_one(token: Token) -> bool:
    """Return whether `token` is a count of 1, which in a fine is a unit or a pronoun and not a fact."""
    return token.value == 1 and token.kind in ("num", *COUNTS)


def is_money_clause(clause: Clause) -> bool:
    """Return whether `clause` has a sum of money that is not a fare, and no fact other than counts."""
    has_sum = any(not is_one(token) for token in filter_tokens(clause.tokens, *MONEY))
    return has_sum and not clause.has_kind("price", *FACTS - {*MONEY, *COUNTS})


def merge_violation_conditions(clauses: list[Clause]) -> None:
    """Merge each "if I do" beside a fine, and a leading "if I haul coal", into that fine's clause."""
    opening = sorted(clauses[:2], key=lambda clause: clause.has_kind("fine"))
    tokens = [token for clause in opening for token in clause.tokens]
    if len(opening) == 2 and clauses[1].separator != "stop" and has_match(_FINED_ACTION, list_kinds(tokens)):
        clauses[:2] = [Clause(tokens, "stop")]
    for first, second in list(pairwise(clauses)):
        for condition, fine in ((second, first), (first, second)):
            if condition not in clauses or not condition.has_kind("if") or second.separator == "stop":
                continue
            earlier = clauses[: clauses.index(first)] if first in clauses else []
            is_reference = all(
                is_one(token) or (token.kind not in FACTS and _is_reference(token, condition, earlier))
                for token in condition.tokens
            )
            if is_reference and is_money_clause(fine) and not _is_compared(fine) and earlier:
                fine.tokens.append(Token("breach", None, condition.text))
                fine.refresh_summary()
                clauses.remove(condition)


def implies_fine(clause: Clause, earlier: list[Clause]) -> bool:
    """Return whether a clause that only has a sum of money states a fine, as "200 yuan each time" does."""
    if _is_compared(clause) or clause.has_kind("refuse", "only", "permit"):
        return False
    amount = next(token for token in filter_tokens(clause.tokens, *MONEY) if not is_one(token))
    if find_token(clause.split_at(amount)[0], "neg", "must") and not clause.has_kind("breach"):
        return False
    if amount.kind == "num" and amount.number < _MIN_UNITLESS_FINE and not clause.has_kind("each"):
        return False
    if not any(other.has_facts for other in earlier):
        return not clause.has_kind("order", "take") and clause.has_kind("breach", "each", "single", "every")
    is_per_excess = amount.kind == "nrate" and clause.has_kind("over", "later", "then")
    if is_per_excess or amount.kind == "share" or clause.has_kind(*_VIOLATION_KINDS):
        return True
    if earlier[-1].has_kind("fine", "breach") or clause.has_kind("neg", "later", "then", "over", "under"):
        return True
    return clause.has_kind(*_UNIT_KINDS) and not _may_continue_limit(clause, amount, earlier[-1])


def _is_compared(clause: Clause) -> bool:
    """Return whether the clause's sum is a threshold, as in "under 500" and "500 or more"."""
    if clause.has_kind(*LIMITS, "within", "full") or any(token.value == "post" for token in clause.tokens):
        return True
    pairs = pairwise(clause.tokens)
    return any(
        left.kind in COMPARISONS and right.kind in MONEY and not is_one(right) for left, right in pairs
    )


def _may_continue_limit(clause: Clause, amount: Token, previous: Clause) -> bool:
    """Return whether `amount` may be a second limit, as in "at most 200 km a haul, 600 a day"."""
    if previous.has_kind("nrate") and previous.has_kind("atleast"):
        return True
    is_periodic = clause.has_kind("per", "ndays") and not clause.has_kind("daypart")
    return amount.kind == "num" and is_periodic and previous.has_kind(*AMOUNTS)


def check_fine_words(tokens: list[Token], clause: Clause, earlier: list[Clause]) -> None:
    """Raise `ParseError` if one of `tokens`, which are in the fine's `clause`, could change the fine."""
    for token in tokens:
        if not (is_one(token) or _is_reference(token, clause, earlier)):
            raise ParseError(f"{token.text!r} may change the fine")


def _is_reference(token: Token, clause: Clause, earlier: list[Clause]) -> bool:
    """Return whether `token` is a generic word of a fine, or refers to the rule in `earlier`."""
    before, after = clause.split_at(token)
    if token.kind in load_accounted_kinds()["fine"]:
        return True
    if token.kind == "daypart":  # "A night" is a unit, but "at night" is a condition.
        return bool(before) and (before[-1].kind in ("per", "every", "any") or is_one(before[-1]))
    if token.kind in ("background", "unknown") and token.value in ("person", "party"):
        return list_kinds(after[:1]) == ["fine"]
    rule_tokens = [other for rule_clause in earlier for other in rule_clause.tokens]
    if token.kind not in ("unknown", "unsupported") and find_token(rule_tokens, token.kind):
        return token.kind not in ("first", "firstorder", "trigger", *LIMITS)
    if token.text.isascii() or len(token.text) > _MAX_VERB_CHARACTERS or token.kind == "unsupported":
        return False
    is_counted_verb = token.kind == "unknown" and not before and bool(after) and is_one(after[0])  # 闯一次
    return is_counted_verb or any(token.text in other.text for other in rule_tokens)
