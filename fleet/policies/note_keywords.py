"""The keyword reader of `policy.notes=keywords`, which is the baseline for a model's reading of notes."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

from fleet.domain.notes import PROPERTIES, NoteEffect, Property
from fleet.policies.note_quantities import DURATION, NUMBER_PATTERN, get_duration_minutes, normalize_note

_CLAUSE_SEPARATOR = re.compile(r"[,;!?。]|\.(?!\d)| [-+&] |\bbut\b|但|不过(?!夜)|就是|(?<=[^\x00-\x7f]) ")
_AMOUNT = re.compile(
    rf"(?<![\d.#:/])(?<!door )(?<!dock )(?<!gate )(?<!appt )(?!0){NUMBER_PATTERN}"
    r"(?![\d:/]|k\b| ?(?:lbs|plts|pallets|cases|ft)|[号吨米点个件方台万天])"
)
_MIN_AMOUNT = 10
"""A smaller number is more probably a count."""
_NEGATION_SCOPE = re.compile(r" ?(?:[a-z0-9'-]+ ){0,4}-?|[^\x00-\x7f]{0,4}\d?")
"""The text that may lie between a negation and a keyword that it cancels."""
_POSSIBLE_CANCELLATION, _LIKELY_CANCELLATION = 0.3, 0.6


@lru_cache(maxsize=4096)
def read_note(text: str) -> NoteEffect:
    """Return the effect that the keywords and the numbers in the note `text` suggest."""
    note = normalize_note(text)
    clauses = [clause for clause in _CLAUSE_SEPARATOR.split(note) if not _has_keyword("dismissal", clause)]
    properties = tuple(name for name in PROPERTIES if _is_asserted(name, clauses))
    return NoteEffect(_read_minutes(clauses), _read_cost(note), _read_cancellation(clauses), properties)


def read_preference(text: str) -> tuple[Property, ...]:
    """Return the properties that the preference `text` names, except in clauses that accept them."""
    clauses = _CLAUSE_SEPARATOR.split(normalize_note(text))
    refusals = " ".join(clause for clause in clauses if not _has_keyword("acceptance", clause))
    return tuple(name for name in PROPERTIES if _has_keyword(name, refusals))


def _read_minutes(clauses: list[str]) -> int:
    if _has_keyword("duration_context", " ".join(clauses)):
        for clause in clauses:
            duration = DURATION.search(clause)
            if duration and not _has_keyword("harmless_duration", clause) and not _is_negated(duration):
                return get_duration_minutes(duration)
    return max(
        (int(name) for name in _load_patterns() if name.isdigit() and _is_asserted(name, clauses)), default=0
    )


def _read_cost(note: str) -> float:
    is_refunded = _has_keyword("refund", note) and not _has_keyword("no_refund", note)
    if is_refunded or not _has_keyword("fee", note):
        return 0.0
    amounts = map(float, _AMOUNT.findall(DURATION.sub("", note)))
    return next((amount for amount in amounts if amount >= _MIN_AMOUNT), 0.0)


def _read_cancellation(clauses: list[str]) -> float:
    note = " ".join(clauses)
    if not (_has_keyword("doubt", note) or _is_asserted("cancellation", clauses)):
        return 0.0
    return _LIKELY_CANCELLATION if _has_keyword("likely", note) else _POSSIBLE_CANCELLATION


def _is_asserted(group: str, clauses: list[str]) -> bool:
    """Return whether a keyword of `group` occurs in `clauses` outside the scope of a negation."""
    matches = (match for clause in clauses for match in _load_patterns()[group].finditer(clause))
    return not all(map(_is_negated, matches))


def _is_negated(match: re.Match[str]) -> bool:
    negations = _load_patterns()["negation"].finditer(match.string, 0, match.start())
    return any(_NEGATION_SCOPE.fullmatch(match.string, word.end(), match.start()) for word in negations)


def _has_keyword(group: str, text: str) -> bool:
    return bool(_load_patterns()[group].search(text))


@cache
def _load_patterns() -> dict[str, re.Pattern[str]]:
    """Return one pattern for each group of keywords, whichever table of the vocabulary holds it."""
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for table in ("delays", "properties", "preferences"):
        groups |= groups.pop(table)
    return {
        name: re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{'|'.join(words)})") for name, words in groups.items()
    }
