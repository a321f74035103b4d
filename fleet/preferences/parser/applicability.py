"""Refuses what is not this driver's current preference: a question, another person's habit, or the past."""

import re
from functools import cache
from itertools import pairwise

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.tokens import ParseError, Token, list_kinds
from fleet.preferences.parser.vocabulary import load_cues, normalize_text


@cache
def _compile_opening(cue_name: str) -> re.Pattern[str]:
    """Return a pattern that matches one of the cues at the start of a sentence."""
    return re.compile(rf"(?:^|[.。!?;])\s*(?:{'|'.join(load_cues(cue_name))})(?![a-z'])")


def reject_question(sentence: str, clauses: list[Clause]) -> None:
    """Raise `ParseError` for an unanswered question.

    "Coal? Never." answers itself, and "Could you keep me out of Foshan?" is a request, so both pass.
    """
    text = normalize_text(sentence).lower()
    is_question = _compile_opening("question").search(text) or any(
        clause.has_kind("question")
        or (clause.has_question_mark and (clause is clauses[-1] or clause.stance not in (None, "do")))
        for clause in clauses
    )
    if is_question and not _compile_opening("request").match(text):
        raise ParseError("it is a question")


def reject_leading_condition(sentence: str, clauses: list[Clause]) -> None:
    """Raise `ParseError` if the first clause is an unknown condition, as in "During harvest, only grain"."""
    if (
        not clauses
        or clauses[0].has_facts
        or clauses[0].is_reason
        or not clauses[0].has_kind("unknown", "inert")
    ):
        return
    if _compile_opening("condition").match(normalize_text(sentence).lower()):
        raise ParseError(f"the condition {clauses[0].text!r} cannot be checked")


def reject_other_subject(clause: Clause) -> None:
    """Raise `ParseError` if the clause is about someone else or about the past."""
    is_past_habit = clause.kinds == {"past"} and clause.tokens[0].value == "habit"
    kind_pairs = pairwise(list_kinds(clause.tokens))
    is_past_rule = clause.has_facts and not {("neg", "past"), ("only", "past")}.isdisjoint(kind_pairs)
    has_other_subject = any(_is_other_subject(token, clause) for token in clause.subject_tokens)
    if is_past_habit or is_past_rule or has_other_subject:
        raise ParseError(f"{clause.text!r} is about another person or about the past")


def _is_other_subject(token: Token, clause: Clause) -> bool:
    # In "the depot doesn't work on Sundays", the site is the subject and not a destination.
    is_site = token.kind == "site" and token is clause.tokens[0] and not clause.has_kind("point", "go", "nkm")
    return is_site or token.kind == "past" or token.value in ("person", "party", "peer")
