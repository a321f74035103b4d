"""Splits a sentence's tokens into clauses, and marks the tokens that no rule has to account for."""

import re
from itertools import pairwise

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import ACTIONS, AMOUNTS, COMPARISONS, FACTS, LIMITS, NAMES, SCOPES
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token, list_kinds

_CLAUSE_OPENERS = frozenset(("but", "so", "because", "if", "unless", "otherwise", "except"))
_RULE_WORDS = COMPARISONS | {"neg", "refuse", "only", "must", "per"}
_PRECISE_KINDS = ("per", "time", "time_range", "point", "box", "id", "weekdays", *LIMITS)
"""A clause with one of these is too precise to be an anecdote."""
_REMARK_KINDS = frozenset(("unknown", "of", "that", "then", "num", "ndays", "ntimes", "nyuan", *NAMES))
_RANGE_CONNECTORS = ("to", "reach", "until")
_TIME_PREFIXES = (*_RANGE_CONNECTORS, "at", "from", "between", "by", "later", "daypart")
_COMPACT_TIME = re.compile(r"([01]?\d|2[0-4])[0-5][05]")
_MIN_DAILY_REST_MINUTES = 6 * 60
_PERIODS = {"ndays": "day", "nweeks": "week", "nmonths": "month"}


def split_clauses(tokens: list[Token]) -> list[Clause]:
    """Return the clauses of `tokens`, without their punctuation and conjunctions."""
    clauses = _split_at_boundaries(tokens)
    for previous, clause in pairwise(clauses):
        if _is_fragment(clause, previous):
            previous.tokens, clause.tokens = previous.tokens + clause.tokens, []
    clauses = [clause for clause in clauses if clause.tokens]
    padded = [Clause([], ""), *clauses, Clause([], "")]
    for previous, clause, following in zip(padded, clauses, padded[2:], strict=False):
        clause.refresh_summary()
        _infer_order_counts(clause, previous)
        _reinterpret_ones(clause, following)
        clause.is_reason = list_kinds(following.tokens[:1]) == ["so"]
        _mark_optional_tokens(clause)
        clause.refresh_summary()
    for clause, following in pairwise(clauses):
        # A reason may have no "so": "From one to five my eyes won't stay open, I don't drive".
        if following.is_refusal and following.has_kind("work", "take") and not following.has_facts:
            clause.is_reason |= clause.has_kind("time_range") and not clause.has_kind("order", "take")
    for previous, clause in pairwise(clauses):
        _inherit_daily_period(clause, previous)
    return clauses


def _inherit_daily_period(clause: Clause, previous: Clause) -> None:
    """Make the long rest in "at most 11 hours a day, and a 10-hour break" a daily one."""
    period, duration = find_token(previous.tokens, "per"), find_token(clause.tokens, "nminutes")
    is_long_rest = duration and duration.number >= _MIN_DAILY_REST_MINUTES and clause.has_kind("rest")
    is_bare = clause.kinds <= {"nminutes", "rest", "must", "atleast", "of"} and clause.follows_conjunction
    if period and period.value == "day" and is_long_rest and is_bare:
        clause.tokens.append(Token("per", "day", period.text))
        clause.refresh_summary()


def _split_at_boundaries(tokens: list[Token]) -> list[Clause]:
    clauses = [Clause([], "stop")]
    for token in tokens:
        clause = clauses[-1]
        if token.kind in ("stop", "comma", "conj"):
            separator = "also" if token.value == "also" else token.kind
            if clause.tokens:
                clauses.append(Clause([], separator))
            elif clause.separator != "stop" and separator != "conj":
                clause.separator = separator
            if token.text == "?" and len(clauses) > 1:
                clauses[-2].has_question_mark = True
            clauses[-1].follows_conjunction |= separator == "conj"
            clauses[-1].follows_or |= token.value == "or"
            clauses[-1].conjunction = token.text if separator == "conj" else clauses[-1].conjunction
        elif token.kind in _CLAUSE_OPENERS and clause.tokens and _opens_clause(token, clause.tokens[-1]):
            clauses.append(Clause([token], ""))
        elif _follows_omitted_comma(token, clause.tokens):
            clauses.append(Clause([token], "comma"))
        else:
            clause.tokens.append(token)
    return clauses


def _opens_clause(opener: Token, previous: Token) -> bool:
    """Return False for an opener that ends its clause, as 的话 does, or that continues "but" or "only"."""
    is_only_if = opener.kind == "if" and previous.kind == "only"
    return not (opener.value == "post" or previous.kind in _CLAUSE_OPENERS or is_only_if)


def _follows_omitted_comma(token: Token, preceding: list[Token]) -> bool:
    """Return whether a Chinese ban, or a trigger such as "after my first load to X", ends before `token`."""
    if not token.text.isascii():
        last_kinds = list_kinds(preceding[-3:])
        is_object = find_token(preceding[:-3], "take", "go")  # 拉水果不拉蔬菜 bans only vegetables.
        if token.kind in NAMES and last_kinds in (["category", "neg", "take"], ["place", "neg", "go"]):
            return not is_object
        is_ban = len(last_kinds) == 3 and last_kinds[:2] in (["neg", "take"], ["neg", "go"])
        if token.kind in ("neg", "per") and is_ban and last_kinds[2] in NAMES:
            return True
    trigger_parts = (("firstorder", "trigger", "first"), ("later", "after", "trigger"), NAMES)
    starts_rule = token.kind in ("neg", "atmost", "must", "refuse", "every", "further")
    return starts_rule and all(find_token(preceding, *kinds) for kinds in trigger_parts)


def _is_fragment(clause: Clause, previous: Clause) -> bool:
    """Return whether `clause` completes `previous`, as in "Three a day, at most" or "Minimum fare: 450"."""
    kinds, previous_kinds = list_kinds(clause.tokens), list_kinds(previous.tokens)
    is_bare_limit = all(kind in (*LIMITS, "total") for kind in kinds)
    is_bare_amount = len(kinds) == 1 and kinds[0] in AMOUNTS and clause.separator == "comma"
    is_working_hours = previous_kinds + kinds == ["work", "time_range"]
    return is_bare_limit or is_working_hours or (is_bare_amount and FACTS.isdisjoint(previous_kinds))


def _infer_order_counts(clause: Clause, previous: Clause) -> None:
    """Give the unit "orders" to the number in "I take three a day at most" or "coal, two a week at most"."""
    has_topic = previous.has_kind(*NAMES) and previous.kinds <= {*NAMES, "order", "of"}
    is_count = clause.has_kind("take", "order", *NAMES, "drop", "pickup") or has_topic
    is_count &= clause.has_kind(*LIMITS, "cap")
    has_other_unit = clause.has_kind("price", "distance", "km", "hours", "deadhead")
    if is_count and clause.has_kind("per", *_PERIODS) and not has_other_unit:
        for token in filter_tokens(clause.tokens, "num"):
            token.kind = "norders" if 1 < token.number < 50 else "num"


def _reinterpret_ones(clause: Clause, following: Clause) -> None:
    """Reinterpret each amount of 1: "a day" is often a period, and "one load" is seldom a count."""
    for token in filter_tokens(clause.tokens, *AMOUNTS):
        if token.value != 1:
            continue
        before, after = clause.split_at(token)
        amounts = filter_tokens(before + after, *AMOUNTS)
        if token.kind == "ndays":
            is_day_off = find_token(after[:1], "rest", "whole") and not clause.has_kind("nminutes")
            has_daily_amount = any(amount.kind not in (*_PERIODS, "num") for amount in amounts)
            is_heading = not amounts and not clause.has_kind("rest", "per", *COMPARISONS)
            is_period = has_daily_amount or (is_heading and find_token(following.tokens, *AMOUNTS))
            if is_period and not is_day_off and not clause.has_kind("counts"):
                token.kind, token.value = "per", "day"
        elif token.kind in _PERIODS:
            token.kind, token.value = "per", _PERIODS[token.kind]
        elif token.kind in ("norders", "ntimes", "num"):
            is_sole_amount = all(amount.kind in _PERIODS and amount.value == 1 for amount in amounts)
            is_compared = find_token(clause.tokens if is_sole_amount else before[-2:], *COMPARISONS, "only")
            is_count = is_compared and not find_token(amounts, "nkm", "nyuan")
            token.is_optional = not find_token(after[:1], "category") if token.kind == "num" else not is_count


def is_anecdote(clause: Clause) -> bool:
    """Return whether `clause` tells of a past event, as opposed to a condition, a rate or a changed fine."""
    is_changed_fine = clause.has_kind("fine") and (
        any(token.value == "habit" for token in clause.tokens) or clause.has_cue("weak past")
    )
    return clause.has_kind("past") and not (
        is_changed_fine or clause.has_kind("if", "unless", "every", "single")
    )


def _mark_optional_tokens(clause: Clause) -> None:
    """Mark the places, goods and numbers of an anecdote, a reason or a remark, which no rule has to use."""
    has_kind = clause.has_kind
    is_story = is_anecdote(clause) and clause.stance in (None, "do") and not has_kind(*_PRECISE_KINDS)
    is_about_orders = has_kind("neg", "refuse", "only", "take", "order", "ends", "pickup", "work")
    is_remark = has_kind("unknown", "point", "rest") and not is_about_orders
    is_explanation = has_kind("background", "because") and not has_kind(*_RULE_WORDS)
    describes_home = has_kind("home") and not clause.stance and not has_kind("go")
    is_vague_reason = clause.is_reason and has_kind("unknown")
    is_vague_reason = is_vague_reason and not has_kind(*COMPARISONS, *ACTIONS, "per", "rest", "must", "price")
    for token in clause.tokens:
        token.is_incidental = token.kind in NAMES and is_remark
        is_definition = has_kind("counts") and token.kind != "counts"
        is_definition &= token.kind not in FACTS or token.value in (1, 2)
        if is_story or is_definition or (token.kind == "time_range" and _is_whole_day(token)):
            token.is_optional = True
        elif is_explanation or describes_home:
            token.is_optional |= token.kind in (*NAMES, "num", "unsupported", "daypart")
        elif token.kind in AMOUNTS:
            token.is_optional |= _is_incidental_amount(token, clause)
        token.is_optional |= is_vague_reason and token.kind in ("num", "ndays", "ntimes")
        if token.is_optional and not is_story and _may_be_time_of_day(token, clause):
            token.is_optional = False


def _may_be_time_of_day(token: Token, clause: Clause) -> bool:
    """Return whether `token` is a bare number or a daypart that may restrict a rule to some hours."""
    before, after = clause.split_at(token)
    if token.kind == "daypart":
        return bool(find_token(before[-2:] + after[:2], *SCOPES))
    if token.kind != "num" or not (token.number <= 24 or _COMPACT_TIME.fullmatch(token.text)):
        return False
    if find_token(after[:1], *_RANGE_CONNECTORS):
        return True
    if token.text in ("一", "one"):  # Elsewhere, it is an article or a pronoun.
        return token.text == "one" and bool(find_token(before[-1:], "at"))
    return bool(find_token(before[-1:], *_TIME_PREFIXES)) or clause.has_kind(*SCOPES)


def _is_whole_day(token: Token) -> bool:
    return token.time_range.start.minute == 0 and token.time_range.end.minute == DAY_MINUTES


def _is_incidental_amount(amount: Token, clause: Clause) -> bool:
    """Return whether `amount` only refers back, belongs to a remark, or is the driver's age."""
    before, after = clause.split_at(amount)
    pronoun = find_token(before[-1:], "that")
    refers_back = pronoun and pronoun.value != "place" and not clause.has_kind(*COMPARISONS)
    if refers_back and amount.kind in ("ndays", "nminutes"):
        return True  # 这三天
    if amount.kind in ("ndays", "ntimes", "norders"):
        return clause.has_kind("unknown") and clause.kinds <= _REMARK_KINDS
    if amount.kind != "num":
        return False
    if amount.number < 10 and find_token(before[-1:], "that", *NAMES):
        return True  # 这三个地方
    is_age = len(clause.tokens) == 1 and 18 < amount.number < 80 and clause.separator == "stop"
    has_unknown_unit = bool(find_token(after[:1], "unknown", "background"))
    return (is_age or has_unknown_unit) and not clause.has_kind(*_RULE_WORDS, "fine")
