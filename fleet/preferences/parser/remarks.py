"""Separates remarks, which no rule has to account for, from unknown text that may change a rule.

"My back is bad" is a reason and "icy roads" is a condition, and only their meaning differs. A clause is
therefore a remark only if the sentence or the vocabulary shows that it is one.
"""

from itertools import pairwise

from fleet.preferences.parser.clause_splitting import is_anecdote
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.token_kinds import EXCEPTIONS, FACTS, NAMES, SCOPES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import load_cues

_PREPOSITIONS = ("by", "later", "until", "at", "from")
_ANCHORS = (*NAMES, "point", "dates", "weekdays", "time", "time_range")
"""A clause that follows one of these says something about it, and so is no condition on the whole rule."""


def mark_remarks(clauses: list[Clause]) -> None:
    """Set `is_remark` on each clause that only gives a reason, a consequence, a comment or an occasion.

    Raises:
        ParseError: Another clause has a word that is unknown, or that no rule can check.
    """
    kinds = {kind for clause in clauses for kind in clause.kinds}
    is_trip = any(map(_names_destination, clauses)) and not any(map(_bans_subject, clauses))
    is_appointment = "id" in kinds or (is_trip and not kinds.isdisjoint(("dates", "ntimes", "ndays")))
    for index, clause in enumerate(clauses):
        clause.is_remark = _is_remark(clause, clauses[:index], clauses[index + 1 :])
    # Ahead of the rule, an unknown clause beside a reason may still be a condition, unless "so" follows.
    start = next((index for index, clause in enumerate(clauses) if clause.directive), 0)
    is_narrative = any(clause.is_reason for clause in clauses[: start + 1])
    is_narrative |= any(clause.has_kind("past", "because", *_ANCHORS) for clause in clauses[:start])
    continued = clauses if is_narrative else clauses[start:]
    for clause, neighbour in (*pairwise(continued[::-1]), *pairwise(continued)):
        neighbour.is_remark |= clause.is_remark and _may_continue_remark(neighbour)
    for clause in [clause for clause in clauses if not clause.is_remark]:
        # The unknown words of a promise, an errand or a visit give its purpose.
        states_purpose = is_appointment and not clause.has_kind("if", *EXCEPTIONS)
        if unsupported := find_token(clause.tokens, "unsupported"):
            raise ParseError(f"no rule can check {unsupported.text!r}")
        for token in filter_tokens(clause.tokens, "unknown"):
            if not (states_purpose or _is_comment(token, clause)):
                raise ParseError(f"the unknown word {token.text!r} may change the rule")


def check_remark_conditions(clauses: list[Clause]) -> None:
    """Refuse a day or a time that only a remark has, if the rule is complete without it.

    In "I go to church on Sundays, minimum 600 a load", the minimum may apply on Sundays or on every day.

    Args:
        clauses: The clauses of one statement.
    """
    rule_clauses = [clause for clause in clauses if clause.has_facts and not _is_description(clause)]
    rule_tokens = [token for clause in rule_clauses for token in clause.tokens]
    if not any(clause.directive for clause in rule_clauses) or _depends_on_remark(rule_tokens):
        return
    for clause in filter(_is_description, clauses[: clauses.index(rule_clauses[-1])]):
        subject = next((token for token in clause.tokens if token.kind not in SCOPES), None)
        if subject and subject.kind in NAMES and _introduces_name(clause, rule_clauses):
            continue  # "Foshan is jammed on Fridays, no Foshan loads"
        for token in filter_tokens(clause.tokens, *SCOPES, "time", "time_range"):
            is_repeated = any(other.value == token.value for other in rule_tokens)
            if not (token.is_optional or is_repeated):
                raise ParseError(f"it is unclear whether the rule applies only to {token.text!r}")


def _is_description(clause: Clause) -> bool:
    """Return whether `clause` is a remark, or states a habit in known words: "I get paid on Fridays"."""
    is_habit = clause.has_kind("price", "like", "go", "work") and not clause.has_kind("if", "of")
    return clause.is_remark or (is_habit and not clause.directive and clause.has_kind(*SCOPES))


def _depends_on_remark(rule_tokens: list[Token]) -> bool:
    """Return whether the rule refers back, as "on those days" does, or only states a number of days off."""
    has_reference = has_match("that [days ndays]", list_kinds(rule_tokens))
    has_reference |= any(token.value == "day" for token in filter_tokens(rule_tokens, "that"))
    is_days_off = set(list_kinds(filter_tokens(rule_tokens, *FACTS))) == {"ndays"}
    return has_reference or (is_days_off and not find_token(rule_tokens, "per"))


def _names_destination(clause: Clause) -> bool:
    is_stop = clause.has_kind("place") and clause.has_kind("go", "reach") and clause.has_kind("stay")
    return is_stop or clause.has_kind("point")


def _bans_subject(clause: Clause) -> bool:
    return clause.stance in ("refuse", "only") and clause.has_kind("point", *NAMES)


def _is_remark(clause: Clause, earlier: list[Clause], later: list[Clause]) -> bool:
    kind_pairs = set(pairwise(list_kinds(clause.tokens)))
    names_share = not kind_pairs.isdisjoint((("of", "price"), ("price", "of")))  # It may state a fine.
    if clause.has_kind("if", *EXCEPTIONS) or names_share:
        return False
    if clause.has_cue("no violation") and not clause.has_facts and clause.has_kind("rest"):
        return True  # 停车不算违规 repeats the definition of work.
    if clause.is_reason and len(later[0].tokens) > 1:
        return True
    if clause.directive and (clause.is_refusal or not clause.has_kind("past")):
        return False
    if clause.has_kind("because") or is_anecdote(clause):
        return True
    is_uncheckable = clause.has_kind("unsupported") and not clause.has_kind(*NAMES)
    is_period = not clause.has_facts and clause.tokens[0].kind in _PREPOSITIONS  # "Before my surgery"
    if clause.stance in ("only", "permit") or is_uncheckable or is_period:
        return False
    if clause.has_kind("otherwise"):
        return clause.has_kind("unknown") and not (clause.has_facts or clause.has_kind("take", "order", "go"))
    has_reason_word = any(not token.value for token in filter_tokens(clause.tokens, "background"))
    if has_reason_word or _has_cue(clause.tokens, "reason"):
        return True
    is_transient = any(token.value == "transient" for token in clause.tokens)
    if (is_transient or _has_cue(clause.tokens, "occasion")) and not _may_be_condition(
        clause, earlier, later
    ):
        return True
    if not clause.has_kind("unknown", "background", "inert") or _qualifies_days(clause):
        return False
    is_occasion = clause.has_kind("dates", "weekdays", "time_range") and not clause.is_refusal
    is_occasion &= len(clause.tokens) > 2 or not clause.text.isascii()  # "Weekends aside" is no statement.
    is_occasion &= not any(other.directive for other in earlier)
    is_subject_known = any(other.has_kind(*NAMES) for other in (*earlier, clause))
    is_complaint = is_subject_known and _has_cue(clause.tokens, "complaint")
    return is_occasion or is_complaint or _introduces_name(clause, later)


def _may_be_condition(clause: Clause, earlier: list[Clause], later: list[Clause]) -> bool:
    """Return whether a passing state may be a condition, as in "heavy traffic, no long hauls".

    It is a reason if it is said of a subject or a time, or if it follows the rule.
    """
    if any(other.directive for other in earlier):
        return clause.has_kind("days", "times", "at") and not clause.has_facts
    is_anchored = any(other.has_kind(*_ANCHORS, "inmonth", "per") for other in (*earlier, clause))
    is_anchored |= any(other.has_kind("if") for other in later[:1])  # "I get dizzy if ..."
    return not is_anchored and not any(other.has_kind("dates", "point", "ndays") for other in later)


def _qualifies_days(clause: Clause) -> bool:
    """Return whether an unknown word may select some of the days, as in "wet Sundays" or 农忙的周日."""
    for days in filter_tokens(clause.tokens, "weekdays"):
        kinds = list_kinds(clause.split_at(days)[0])
        if kinds[-2:] == ["unknown", "of"] or (kinds[-1:] == ["unknown"] and days.text.isascii()):
            return True
    return False


def _may_continue_remark(clause: Clause) -> bool:
    """Return whether `clause` has nothing that could start a rule or a condition, next to a remark."""
    if clause.directive or clause.stance in ("only", "permit"):
        return False
    return clause.has_kind("unknown") and not clause.has_kind("if", "but", "unsupported", *EXCEPTIONS)


def _introduces_name(clause: Clause, later: list[Clause]) -> bool:
    """Return whether `clause` comments on a category or a place that a later clause names again."""
    later_names = [token for other in later for token in filter_tokens(other.tokens, *NAMES)]
    repeated = {member for token in later_names for member in token.members}
    return any(repeated.intersection(token.members) for token in filter_tokens(clause.tokens, *NAMES))


def _is_comment(word: Token, clause: Clause) -> bool:
    """Return whether `word` is a known complaint that qualifies no noun, as in 水果太娇气不拉."""
    before, after = clause.split_at(word)
    if list_kinds(before[-2:]) == ["category", "that"]:
        return True  # 冰箱这些金贵东西
    is_qualifier = find_token(after[:1], "of", "order", *NAMES) or find_token(before[-1:], *_PREPOSITIONS)
    if is_qualifier or clause.has_kind("if"):
        return False
    is_rule = clause.has_facts or clause.has_kind("rest", "refuse")
    has_subject = clause.is_refusal or bool(find_token(before, *NAMES, "order"))
    return (
        _has_cue([word], "reason")
        or (is_rule and _has_cue([word], "occasion"))
        or (has_subject and _has_cue([word], "complaint"))
    )


def _has_cue(tokens: list[Token], cue_name: str) -> bool:
    """Return whether `tokens` contain a Chinese cue anywhere, or an English one as whole words."""
    text = "".join(f" {token.text} " if token.text.isascii() else token.text for token in tokens)
    text = text.replace("  ", " ")
    return any(cue in text and (not cue.isascii() or f" {cue} " in text) for cue in load_cues(cue_name))
