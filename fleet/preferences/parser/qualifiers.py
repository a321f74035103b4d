"""Refuses unknown words in positions where they could change a rule: "imported fruit" is not all fruit."""

from itertools import pairwise
from typing import NamedTuple

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import ACTIONS, FACTS, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, find_token
from fleet.preferences.parser.vocabulary import load_cues

_PADDING = Token("")
_WORK_CONDITION_KINDS = ACTIONS - {"deadhead"} | {"breach"}
_UNKNOWN_WORD_MESSAGE = "the unknown word {!r} may change the rule"


class _Neighbours(NamedTuple):
    """The two tokens on each side of a word. `_PADDING` stands for a position outside the clause."""

    far_left: Token
    left: Token
    right: Token
    far_right: Token


def check_compound_categories(tokens: list[Token]) -> None:
    """Refuse "plastic furniture". Call this before lists are merged, as it would become two categories."""
    for first, second in pairwise(tokens):
        if second.kind == "category" and first.text in load_cues("qualifier") and first.value != second.value:
            raise ParseError(f"no rule can distinguish {first.text} {second.text} from other {second.text}")


def reject_narrowed_names(clause: Clause) -> None:
    """Raise `ParseError` if an unknown word directly precedes a category, or names a part of a place."""
    padded = [*clause.tokens, _PADDING, _PADDING]
    for word, right, far_right in zip(clause.tokens, padded[1:], padded[2:], strict=False):
        noun = far_right if right.kind == "of" and not right.text.isascii() else right
        is_part = word.value == "part" and clause.has_kind(*NAMES)
        if word.kind == "unknown" and (is_part or noun.kind == "category"):
            raise ParseError(_UNKNOWN_WORD_MESSAGE.format(word.text))


def check_qualifiers(clause: Clause) -> None:
    """Raise `ParseError` if an unknown word or another person could change the clause's rule."""
    # A listing id or a point says exactly what the clause is about, so at most its subject is in doubt.
    if not clause.has_facts or clause.has_kind("id"):
        return
    if clause.has_kind("point"):
        if subject := find_token(clause.subject_tokens[:1], "unknown"):
            raise ParseError(_UNKNOWN_WORD_MESSAGE.format(subject.text))
        return
    _check_leading_phrases(clause)
    padded = [_PADDING, _PADDING, *clause.tokens, _PADDING, _PADDING]
    for index, word in enumerate(clause.tokens):
        if word.kind != "unknown" and word.value not in ("person", "party"):
            continue
        neighbours = _Neighbours(*padded[index : index + 2], *padded[index + 3 : index + 5])
        if _is_commentary(word, neighbours) or _is_minor_word(word, neighbours):
            continue
        if _narrows_name(word, neighbours, clause) or _affects_directive(word, neighbours, clause):
            raise ParseError(_UNKNOWN_WORD_MESSAGE.format(word.text))


def _check_leading_phrases(clause: Clause) -> None:
    """Require a fact in a Chinese description (before 的) and in a Chinese condition (before 的话)."""
    for index, (particle, following) in enumerate(pairwise(clause.tokens[1:]), 1):
        is_description = (particle.kind, following.kind) == ("of", "category") and not particle.text.isascii()
        is_condition = particle.kind == "if" and particle.value == "post"
        if not (is_description or is_condition):
            continue
        phrase = clause.tokens[:index]
        has_fact = any(token.kind in FACTS and not token.is_optional for token in phrase)
        is_about_work = is_condition and all(token.kind in _WORK_CONDITION_KINDS for token in phrase)
        if not (has_fact or is_about_work) or (is_description and phrase[-1].text in load_cues("qualifier")):
            raise ParseError(f"no rule can check {''.join(token.text for token in [*phrase, particle])!r}")


def _is_commentary(word: Token, neighbours: _Neighbours) -> bool:
    """Return whether `word` only comments on a category or gives a reason, and narrows nothing."""
    left, right = neighbours.left, neighbours.right
    is_complaint = (
        word.text.startswith(load_cues("complaint")) and not word.text.isascii() and right.kind != "of"
    )
    is_summary = neighbours.far_left.kind == "category" and left.kind == "that"  # 冰箱这些金贵东西
    is_apposition = left.kind == "category" and left.value == right.value  # 沙发那种大件家具
    ends_refusal = left.kind == "refuse" and right is _PADDING  # 纸品怕潮
    return is_complaint or is_summary or is_apposition or ends_refusal or word.value == "licence"


def _is_minor_word(word: Token, neighbours: _Neighbours) -> bool:
    """Return whether `word` touches no noun, and is an adverb or a character left over from a word."""
    left, right = neighbours.left, neighbours.right
    if word.value or find_token((left, right), *NAMES, "order", "of"):
        return False
    if word.text.isascii():
        return word.text.endswith("ly")
    return len(word.text) == 1 and left.kind not in ("", "take", "work", "must") and right.kind != "if"


def _narrows_name(word: Token, neighbours: _Neighbours, clause: Clause) -> bool:
    """Return whether `word` selects a part of a category or a place.

    This applies in a remark too, because the directive may follow: "Imported fruit, no thanks".
    """
    if word.value == "part":
        return bool(find_token(neighbours, *NAMES))
    skips_particle = neighbours.right.kind == "of" and not word.text.isascii()
    noun = neighbours.far_right if skips_particle else neighbours.right
    is_compound = neighbours.left.kind == "category" and clause.has_kind("norders", "ntimes", "must")
    return (is_compound and bool(clause.directive)) or (noun.kind == "category" and not noun.is_optional)


def _affects_directive(word: Token, neighbours: _Neighbours, clause: Clause) -> bool:
    """Return whether `word` may be the subject, a condition, what is negated, or the kind of order."""
    if not (directive := clause.directive) or clause.is_reason:
        return False
    left_kind = neighbours.left.kind
    noun = neighbours.far_right if neighbours.right.kind in ("of", "take") else neighbours.right
    return (
        (clause.has_kind(*NAMES) and clause.stance in ("refuse", "only"))
        or (word in clause.subject_tokens and not clause.has_kind("because") and directive.text != "without")
        or (left_kind == "of" and clause.tokens.index(word) < clause.tokens.index(directive))
        or left_kind == "neg"
        or (left_kind == "must" and clause.has_kind("over", "under", "within") and not clause.has_kind("per"))
        or (left_kind in ("take", "work") and neighbours.far_left.kind == "neg")
        or noun.kind == "order"
    )
