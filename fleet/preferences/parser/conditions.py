"""Refuses conditions and exceptions that no rule can express, so that they are not silently dropped."""

from itertools import pairwise

from fleet.preferences.parser.applicability import reject_other_subject
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.coordination import check_coordination
from fleet.preferences.parser.polarity import check_polarity
from fleet.preferences.parser.qualifiers import check_qualifiers
from fleet.preferences.parser.remarks import mark_remarks
from fleet.preferences.parser.token_kinds import (
    ACTIONS,
    AMOUNTS,
    COMPARISONS,
    EXCEPTIONS,
    FACTS,
    MEASURES,
    NAMES,
)
from fleet.preferences.parser.tokens import ParseError, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import load_cues

_WORKING_DAY_KINDS = frozenset(("work", "take", "rest", "order", "neg", "that", "any", "at", "days", "per"))


def check_conditions(clauses: list[Clause]) -> None:
    """Raise `ParseError` if any clause has a subject, condition or exception that no rule can check."""
    names_listing = any(clause.has_kind("id") for clause in clauses)
    for index, clause in enumerate(clauses):
        reject_other_subject(clause)
        check_qualifiers(clause)
        _check_negations(clause)
        _check_only_with_negation(clause)
        _check_condition_phrase(clause)
        if (names_listing and not clause.has_kind("if", "unless")) or clause.has_kind("fine"):
            continue
        _check_unsupported_words(clause)
        if clause.has_facts:
            continue
        if clause.stance == "permit" and {"per", "ntimes"} <= clause.kinds:
            raise ParseError(f"the exception {clause.text!r} cannot be checked")
        # "Unless it pays well" needs no rule, because a planner breaks a ban when that is worth the fine.
        is_bargain = any(nearby.has_kind("bargain") for nearby in clauses[max(index - 1, 0) : index + 2])
        is_exempt = clause.has_kind("past", "breach", "carry", "firstorder", "counts")
        if not is_bargain and (not is_exempt or clause.has_kind("unless")):
            _check_clause_without_facts(clause)
    _check_alternatives(clauses)
    check_coordination(clauses)
    mark_remarks(clauses)
    for index, clause in enumerate(clauses):
        check_polarity(clause, clauses[:index])


def _check_alternatives(clauses: list[Clause]) -> None:
    """Refuse "only fruit or loads over 800 yuan". Separate rules would require both, and not either."""
    is_negated = any(token.value == "negated" for clause in clauses for token in clause.tokens)
    if is_negated or any(clause.is_refusal for clause in clauses):
        return
    for first, second in pairwise(clauses):
        if second.follows_or and first.has_kind(*NAMES, *MEASURES) and second.has_kind(*NAMES, *MEASURES):
            raise ParseError(f"no rule can accept either {first.text!r} or {second.text!r}")


def _check_condition_phrase(clause: Clause) -> None:
    """Require a condition to name a fact, or to say no more than "if I work" or "if I fall short"."""
    if not (word := find_token(clause.tokens, "if")) or clause.has_kind("breach", "past", "bargain"):
        return
    before, after = clause.split_at(word)
    phrase = before if word.value == "post" else after
    kinds = set(list_kinds(phrase))
    is_position = {"at", "place"} <= kinds and kinds.isdisjoint(ACTIONS - {"stay"})  # "When I am in Foshan"
    if any(token.kind in FACTS and not token.is_optional for token in phrase) and not is_position:
        return
    if not (kinds <= _WORKING_DAY_KINDS and kinds & {"work", "take", "rest"}):
        raise ParseError(f"the condition {clause.text!r} cannot be checked")


def _check_only_with_negation(clause: Clause) -> None:
    """Refuse 只拉货不空驶, in which the negation does not cover what "only" allows."""
    kinds = list_kinds(clause.tokens)
    allows_work = any(left == "only" and right in ACTIONS for left, right in pairwise(kinds))
    if allows_work and "neg" in kinds[kinds.index("only") :] and not clause.has_kind(*COMPARISONS):
        raise ParseError(f"it is unclear what {clause.text!r} forbids")


def _check_unsupported_words(clause: Clause) -> None:
    """Refuse a word such as "rain" or "cancelled", unless it is only part of a remark."""
    if clause.has_kind("unsupported", "waive"):
        states_rule = (
            clause.stance in ("refuse", "only", "permit", "like")
            or clause.has_kind(*COMPARISONS, *EXCEPTIONS, "if", "must", "rest")
            or (clause.has_facts and clause.has_kind(*AMOUNTS, "time_range", "time"))
            or not clause.has_kind("unknown")
        )
        for token in filter_tokens(clause.tokens, "unsupported", "waive"):
            if not token.is_optional and (states_rule or (token.kind == "waive" and clause.has_kind("that"))):
                raise ParseError(f"no rule can check {token.text!r}")
    for token in clause.tokens:
        if token.value == "size" and clause.has_kind(*COMPARISONS):
            raise ParseError(f"no rule can check {token.text!r}")


def _check_clause_without_facts(clause: Clause) -> None:
    """Refuse a clause that would change a rule, but that states nothing which a rule could use."""
    has_unknown, is_permission = clause.has_kind("unknown"), clause.stance == "permit"
    if clause.has_kind(*EXCEPTIONS) and not clause.has_kind("home"):
        raise ParseError(f"the exception {clause.text!r} cannot be checked")
    is_about_days = clause.has_kind("take", "work", "rest") and clause.has_kind("days", "ndays", "per")
    if clause.has_kind("if") and has_unknown and not is_about_days:
        raise ParseError(f"the condition {clause.text!r} cannot be checked")
    if is_permission and not clause.has_kind("others", "any", "daypart"):
        if has_unknown and not clause.has_kind("rest", "deadhead"):
            raise ParseError(f"the exception {clause.text!r} cannot be checked")
        if clause.has_kind("go", "take") and not clause.has_kind("pickup", "drop", "order"):
            raise ParseError(f"{clause.text!r} cancels the rule that precedes it")
    if is_permission and clause.has_kind("but") and not clause.has_kind(*ACTIONS, "others", "rest"):
        raise ParseError(f"{clause.text!r} cancels the rule that precedes it")
    if clause.is_refusal and any(token.value == "workdays" for token in clause.tokens):
        raise ParseError(f"it is unclear which days and orders {clause.text!r} is about")
    if clause.stance in ("refuse", "only") and not clause.is_reason and _has_unknown_object(clause):
        raise ParseError(f"no rule can check {clause.text!r}")


def _check_negations(clause: Clause) -> None:
    """Refuse a negation that bans neither orders nor work, as in "I don't eat seafood"."""
    if not (clause.has_facts and clause.is_refusal) or clause.has_kind("refuse", "past", "if", *COMPARISONS):
        return
    pairs = [(negation, token) for negation, token in pairwise(clause.tokens) if negation.kind == "neg"]
    for negation, token in pairs:
        is_absence = negation.text in load_cues("absence") and token.kind in NAMES
        is_need_not = token.kind == "must" and negation.value != "strong"
        if (is_absence and not clause.has_kind("unknown")) or token.kind == "only" or is_need_not:
            raise ParseError(f"it is unclear what {clause.text!r} forbids")
    negations = filter_tokens(clause.tokens, "neg")
    has_absence = any(negation.text in (*load_cues("absence"), "without") for negation in negations)
    if has_absence and len(negations) > 1 and clause.has_kind(*NAMES):
        raise ParseError(f"the condition in {clause.text!r} cannot be checked")
    is_about_work = clause.has_kind("take", "work", "go", "pickup", "drop", "deadhead")
    negates_other = all(token.kind in ("unknown", "rest", "background") for _, token in pairs)
    if pairs and negates_other and not is_about_work:
        negation, token = pairs[0]
        raise ParseError(f"no rule can check {negation.text} {token.text}")


def _has_unknown_object(clause: Clause) -> bool:
    """Return whether a ban is about something new, as "no badly packed loads" is, and not a repetition."""
    refers_back = clause.has_kind("that", "others", "other", "otherwise", "because", *COMPARISONS)
    if refers_back or not clause.has_kind("take", "order", "go"):
        return False
    kinds = list_kinds(clause.tokens)
    pairs = set(pairwise(kinds))
    if ("order", "take") in pairs and ("unknown", "of") not in pairs:
        return False
    if pairs & {("unknown", "of"), ("unknown", "order"), ("take", "unknown"), ("go", "unknown")}:
        return True
    # Chinese may put the object before the directive.
    index = next((index for index, kind in enumerate(kinds) if kind in ("neg", "refuse", "only")), 0)
    return "unknown" in kinds[:index] and not clause.tokens[index].text.isascii()
