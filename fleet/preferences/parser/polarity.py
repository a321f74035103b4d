"""Refuses a clause whose polarity words could cancel each other, or cancel the rule before it."""

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import ACTIONS, COMPARISONS, FACTS, LIMITS, NAMES
from fleet.preferences.parser.tokens import ParseError, find_token, list_kinds
from fleet.preferences.parser.vocabulary import load_cues

_OBJECT_KINDS = (*ACTIONS, *COMPARISONS, *FACTS, "others", "other", "any", "rest", "daypart", "consecutive")
"""One of these says what a clause allows, so that it does not comment on the whole rule."""


def check_polarity(clause: Clause, earlier: list[Clause]) -> None:
    """Raise `ParseError` if `clause` passes a verdict on a rule, as in "no coal is not an option"."""
    if earlier and list_kinds(clause.tokens[:2]) == ["that", "past"] and not clause.has_facts:
        raise ParseError(f"{clause.text!r} may put the rule in the past")
    if clause.is_remark or clause.has_kind("fine"):
        return
    if _negates_rest(clause):
        raise ParseError(f"it is unclear whether {clause.text!r} asks for rest or refuses it")
    if _has_verdict_on_rule(clause) or (earlier and _retracts_rule(clause, earlier[-1])):
        raise ParseError(f"{clause.text!r} may cancel the rule that it refers to")


def _negates_rest(clause: Clause) -> bool:
    """Return whether a negation covers the rest itself, as in "never take Sunday off" and 睡不了."""
    rest = find_token(clause.tokens, "rest")
    if not rest or not clause.has_facts or clause.has_kind("if", "work", "order", *COMPARISONS):
        return False
    before, after = clause.split_at(rest)
    is_english_negation = rest.text.isascii() and find_token(before, "neg") and not clause.has_cue("without")
    return bool(is_english_negation) or any(token.value == "unable" for token in after[:1])


def _has_verdict_on_rule(clause: Clause) -> bool:
    """Return whether a refusal or a permission follows a phrase that already is a rule."""
    verdict = find_token(reversed(clause.tokens), "refuse", "permit")
    if not verdict or not clause.has_facts or verdict.value == "fined" or not verdict.text:
        return False
    before, after = clause.split_at(verdict)
    is_negated = bool(before) and before[-1].kind == "neg"
    phrase = before[: -1 if is_negated else None]
    if not find_token(phrase, *FACTS) or find_token(after, *FACTS) or verdict.text in load_cues("sufficient"):
        return False
    if verdict.kind == "permit" and not is_negated:
        return bool(find_token(phrase, "neg")) and not find_token(phrase, "but", *COMPARISONS)
    is_rest = find_token(phrase, "rest") and not find_token(phrase, "under", "over", "work", "take", "order")
    is_amount_of_rest = is_rest and find_token(phrase, "nminutes", "ndays")
    return bool(find_token(phrase, "neg", *LIMITS) or is_amount_of_rest)


def _retracts_rule(clause: Clause, previous: Clause) -> bool:
    """Return whether a clause with no facts weakens the rule in `previous`, as "but not always" does."""
    if clause.has_facts or not previous.directive:
        return False
    if clause.has_kind(*_OBJECT_KINDS, "per"):
        return False
    is_denial = clause.has_kind("neg") and (clause.has_kind("but", "usually") or clause.follows_or)
    is_permission = clause.has_kind("permit") and not clause.has_cue("sufficient")
    is_complete_rule = previous.is_refusal or previous.has_kind(*LIMITS, "must")
    refuses_amount = clause.has_kind("refuse") and not clause.has_kind("otherwise", "if")
    is_ban = previous.is_refusal or any(token.value == "negated" for token in previous.tokens)
    refuses_amount &= not (is_ban or previous.has_kind("over", "under", *NAMES))
    return is_denial or (is_complete_rule and (is_permission or refuses_amount))
