"""Extends one refusal over a list of limits, as in "nothing under 50 km or over 300"."""

from itertools import pairwise, takewhile

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import LIMITS, LOCATIONS, MEASURES
from fleet.preferences.parser.tokens import ParseError, Token

_RANGE_WORDS = ("over", "under", "within")
_QUALIFIERS = ("per", "rest", "unknown", "background", "if", "unless", "except", "but", "fine", *LIMITS)


def propagate_refusals(clauses: list[Clause]) -> None:
    """Add a refusal to each limit that shares one. On its own, "over 300 km" would be a requirement."""
    limit_indexes = [index for index, clause in enumerate(clauses) if _is_bare_limit(clause)]
    for first, second in pairwise(clauses):
        _check_not_remedy(second, first, is_after=True)
        _check_not_remedy(first, second, is_after=False)
    for clause in [clauses[index] for index in limit_indexes if _shares_refusal(clauses, index)]:
        clause.tokens.append(Token("refuse"))
        clause.refresh_summary()


def _check_not_remedy(clause: Clause, refusal: Clause, is_after: bool) -> None:
    """Refuse "no long hauls, under 90 km", whose `clause` may be what is refused or what is required."""
    if (
        not refusal.is_refusal
        or refusal.has_facts
        or clause.stance
        or clause.has_kind(*LIMITS, "nyuan", "nrate")
    ):
        return
    is_large = refusal.has_kind("long") or refusal.has_cue("large")
    is_small = refusal.has_kind("short") or refusal.has_cue("small")
    is_opposite = is_small if clause.has_kind("over") else is_large and clause.has_kind("under", "within")
    is_range = clause.has_kind("within") and not (clause.has_kind("of", *LOCATIONS) or is_small)
    is_nearby = clause.kinds == {"place"} and is_large and (is_after or refusal.has_kind("distance"))
    is_remedy = is_opposite or is_nearby or (is_after and is_range)
    if is_remedy and clause.has_facts and not clause.has_kind("pickup", "deadhead"):
        raise ParseError(f"it is unclear whether {clause.text!r} is refused or required")


def _is_bare_limit(clause: Clause) -> bool:
    is_limit = clause.has_kind(*_RANGE_WORDS) and clause.has_kind(*MEASURES)
    return is_limit and not clause.stance and not clause.has_kind(*_QUALIFIERS)


def _shares_refusal(clauses: list[Clause], index: int) -> bool:
    """Return whether a refusal just before or after the list of limits applies to `clauses[index]`."""
    limit = clauses[index]
    is_fare = limit.has_kind("nyuan", "nrate", "price")
    has_bad_side = is_fare or limit.has_kind("pickup", "deadhead")
    if has_bad_side and limit.has_kind("over") == is_fare:
        return False  # Nobody refuses a high fare or a near pickup.
    start = index - len(list(takewhile(_is_bare_limit, reversed(clauses[:index]))))
    end = index + len(list(takewhile(_is_bare_limit, clauses[index:])))
    # Each candidate source, with the clauses whose separators lie between it and the limit.
    candidates = [(clauses[start - 1], clauses[start : index + 1])] if start else []
    if end < len(clauses):
        if clauses[end].stance not in (None, "refuse") and not clauses[end].has_facts:
            return False
        if _is_trailing_refusal(clauses[end], limit):
            candidates.append((clauses[end], clauses[index + 1 : end + 1]))
    has_conjunction = any(clause.separator == "conj" for clause in clauses[start : end + 1])
    has_or = any(clause.follows_or for clause in clauses[start:end])
    for source, path in candidates:
        if any(clause.separator in ("stop", "") for clause in path):
            continue
        if has_or and any(token.value == "negated" for token in source.tokens):
            return True
        is_parallel = has_conjunction and (source.has_kind(*_RANGE_WORDS) or not limit.has_kind("within"))
        if source.is_refusal and (has_bad_side or is_parallel or _has_no_subject(source)):
            return True
    return False


def _has_no_subject(clause: Clause) -> bool:
    return not (clause.has_facts or clause.has_kind("unknown", "others", "other", "otherwise", *_RANGE_WORDS))


def _is_trailing_refusal(clause: Clause, limit: Clause) -> bool:
    """Return whether the clause's refusal follows its subject, so that it may cover `limit` too."""
    if not clause.has_facts:
        return _has_no_subject(clause)
    is_subject_first = not clause.text.isascii() and clause.tokens[0].kind not in ("neg", "refuse")
    is_listed = clause.separator == "conj" or limit.has_kind("nyuan", "price", "pickup", "deadhead")
    return is_listed and (is_subject_first or clause.tokens[-1].kind == "refuse")
