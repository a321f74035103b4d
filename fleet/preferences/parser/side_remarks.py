"""Removes reasons and small talk from a sentence, by their grammar and not by a list of known reasons.

The content of a reason is open-ended, but a condition, an exception, a retraction or a further rule needs
one of a closed set of function words. A part of a sentence is therefore a side remark if it is a complete
statement, and has no fact and no such word. A fragment, such as "heavy traffic" or 湿的, is never one.
"""

import re
from itertools import pairwise

from fleet.preferences.parser.lexicon import Lexicon
from fleet.preferences.parser.token_kinds import EXCEPTIONS, LIMITS, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import compile_patterns, has_pattern, normalize_text

_SEPARATOR = re.compile(
    r"((?:[;!。—]|[,:](?!\s?-?\d+\.\d)(?!(?<=\d.)\d)|\.(?!\S)(?<![ap]\.m\.)| - )+\s*"
    r"|\s+(?=or (?:else )?(?:i|i'm|my|the) )|\s+and\s+(?=i (?:won|don|can|never))"
    r"|\s+(?=so (?:i |no |none |don|please |keep |stop |nothing )))",
    re.IGNORECASE,
)
_OMITTED_COMMA = re.compile(r"(?<=[一-鿿]) +(?=[一-鿿])")
_FACT_KINDS = (
    *NAMES, "num", "clock", "weekdays", "month", "day", "point", "box", "id", "ratio", "part",
)  # fmt: skip
"""The kinds that show a fact before spans are merged."""
_OPERATOR_KINDS = (
    *EXCEPTIONS, *LIMITS, "if", "only", "otherwise", "but", "waive", "permit", "question", "cap", "uncapped",
    "once", "each", "until", "others", "same", "bargain", "carry", "counts", "consecutive", "total", "ends",
    "like", "trigger", "further", "nextmonth", "thismonth", "aside", "delay", "advance", "either",
)  # fmt: skip
_DIRECTIVE_KINDS = (*LIMITS, "neg", "refuse", "only", "must", "rest", "fine", "by", "before", "within", "cap")
_WORK_KINDS = ("take", "work", "go", "order", "deadhead", "drop", "pickup", "rest")
_MEASURE_UNITS = ("km", "li", "miles", "hours", "minutes", "kg", "yuan", "price", "oclock", "consecutive")
_REFERENTS = (*NAMES, "weekdays")
_TOPIC_ENDS = (*_FACT_KINDS, "oclock", "meridiem", "dayof", "nth", "half")
_TOPIC_KINDS = frozenset((*_TOPIC_ENDS, "to", "reach", "conj", "daypart", "every", "per", "monthmark", "at"))


def remove_side_remarks(sentence: str, lexicon: Lexicon) -> str:
    """Return `sentence`, normalized, without its side remarks.

    Raises:
        ParseError: The remainder has no directive, so a remark may have said what to do with its facts.
    """
    parts = _SEPARATOR.split(_OMITTED_COMMA.sub(",", normalize_text(sentence)).replace(" / ", "; "))
    segments, separators = parts[::2], [*parts[1::2], ""]
    token_lists = [lexicon.tokenize(segment) for segment in segments]
    kept: list[str] = []
    follows_rule = False
    for index, (segment, tokens) in enumerate(zip(segments, token_lists, strict=True)):
        other_tokens = [token for other in token_lists if other is not tokens for token in other]
        facts = [token for token in _list_facts(tokens) if not _is_repeated_name(token, other_tokens)]
        is_heading = not index and ":" in separators[0] and has_pattern(segment, "heading")
        sequel = "".join(segments[index + 1 : index + 2])
        is_reason = has_pattern(sequel, "conclusion") and _is_plain_reason(segment, tokens)
        if not facts and (is_heading or is_reason or _is_side_remark(segment, tokens, follows_rule)):
            if kept and separators[index].strip() not in ("", ","):
                kept[-1] = separators[index]
            continue
        if is_reason and len(facts) == 1 and facts[0].kind in _REFERENTS and has_pattern(sequel, "reference"):
            kept += [facts[0].text, ", "]  # "I coach on Fridays, so no orders that day"
        else:
            has_sequel = _continues_topic(tokens, lexicon.tokenize(sequel))
            kept += [_strip_comment(segment, tokens, lexicon, has_sequel), separators[index]]
        follows_rule |= bool(facts)
    text = "".join(kept)
    if not find_token(lexicon.tokenize(text), *_DIRECTIVE_KINDS):
        raise ParseError("its only directive is in a remark")
    return text


def _list_facts(tokens: list[Token]) -> list[Token]:
    """Return the facts, without a "one" that has no unit of time and so is an article or a pronoun."""
    return [
        token
        for token, following in pairwise([*tokens, Token("")])
        if token.kind in _FACT_KINDS
        and (
            token.text not in ("一", "one")
            or following.kind in ("hours", "km", "days", "weeks", "months", "oclock")
        )
    ]


def _is_repeated_name(token: Token, other_tokens: list[Token]) -> bool:
    return token.kind in NAMES and any(other.value == token.value for other in other_tokens)


def _is_side_remark(text: str, tokens: list[Token], follows_rule: bool) -> bool:
    """Return whether `text`, which has no facts, is a statement that cannot change a rule."""
    text = text.strip().lower()
    if follows_rule and (opener := compile_patterns("consequence").match(text)):
        text, tokens = (
            text[opener.end() :],
            [token for token in tokens if token.kind not in ("otherwise", "conj")],
        )
        if find_token(tokens, *_WORK_KINDS, "home", "fine"):
            return False
        text = text.replace("i can't", "it can't")  # This is a consequence, and no demand.
    has_content = find_token(tokens, "unknown", "unsupported", "background", "inert", "home")
    if not (has_content or has_pattern(text, "evaluation")) or "?" in text:
        return False
    if find_token(tokens, *_OPERATOR_KINDS) or has_pattern(text, "qualification"):
        return False
    if any(
        token.value in ("peer", "habit", "reverse", "parked") and token.kind != "that" for token in tokens
    ):
        return False
    if follows_rule and has_pattern(text, "private errand"):
        return True
    if has_pattern(text, "own state") and not find_token(tokens, "unsupported", "order", "of", "take"):
        return not has_pattern(text, "fragment")
    if _states_rule(text, tokens):
        return False
    # Before the rule, a passing state may be a condition that has no word for "if".
    is_passing = any(token.kind == "unsupported" or token.value == "transient" for token in tokens)
    if has_pattern(text, "fragment") or (is_passing and not follows_rule):
        return False
    if has_pattern(text, "speaker or addressee") and not (
        is_passing or find_token(tokens, "deadhead", "haul")
    ):
        return True
    if text.isascii():
        return has_pattern(text, "statement")
    is_lasting = has_pattern(text, "lasting state")
    is_lasting |= bool(find_token(tokens, *NAMES)) and has_pattern(text, "general property")
    return not find_token(tokens, "daypart") and (follows_rule or is_lasting)


def _states_rule(text: str, tokens: list[Token]) -> bool:
    """Return whether `text` may forbid or require something of its own."""
    if has_pattern(text, "demand"):
        return True
    if text.isascii():
        return any(not has_pattern(token.text, "evaluation") for token in filter_tokens(tokens, "refuse"))
    for token, following in pairwise([*tokens, Token("")]):
        is_ban = token.kind == "neg" and (token.value == "strong" or following.kind in ("take", "work", "go"))
        is_refusal = token.kind == "refuse" and not has_pattern(token.text, "evaluation")
        is_requirement = token.kind == "must" and find_token(tokens, "unsupported", *_WORK_KINDS)
        if is_ban or is_refusal or is_requirement:
            return True
    return False


def _strip_comment(segment: str, tokens: list[Token], lexicon: Lexicon, has_sequel: bool) -> str:
    """Return `segment` without a purpose, or without its comment on the topic of the next clause.

    For example, "Meizhou is a dead zone" becomes "Meizhou", and 周三限号 becomes 周三.
    """
    if purpose := compile_patterns("purpose").search(segment):
        purpose_tokens = lexicon.tokenize(purpose[0])
        if not (_list_facts(purpose_tokens) or find_token(purpose_tokens, *_OPERATOR_KINDS)):
            return segment[: purpose.start()]
    topic = [token for token in tokens[: _count_topic_tokens(tokens)] if token.kind in _TOPIC_ENDS]
    if not (topic and has_sequel) or (index := segment.lower().rfind(topic[-1].text)) < 0:
        return segment
    end = index + len(topic[-1].text)
    comment = re.sub("^'s", " is", segment[end:])
    comment_tokens = lexicon.tokenize(comment)
    if _list_facts(comment_tokens) or find_token(comment_tokens, "rest", "order", "of", "pickup", "drop"):
        return segment
    is_name = topic[-1].kind in NAMES
    if comment.isascii():
        is_comment = has_pattern(comment, "predicate") and _is_side_remark(
            f"it{comment}", comment_tokens, True
        )
    elif not is_name and has_pattern(comment, "private errand"):
        is_comment = not find_token(comment_tokens, *_OPERATOR_KINDS)
    else:  # After goods, a state such as 烂了 may select some of them.
        is_general = not is_name or has_pattern(comment, "general property")
        is_comment = is_general and _is_side_remark(comment, comment_tokens, True)
    is_condition = not is_name and find_token(comment_tokens, "unsupported")
    return segment[:end] if is_comment and not is_condition else segment


def _continues_topic(tokens: list[Token], sequel: list[Token]) -> bool:
    """Return whether `sequel` has no subject of its own. It may count the orders that `tokens` name."""
    facts = [fact for fact in _list_facts(sequel) if not _is_repeated_name(fact, tokens)]
    is_count = bool(find_token(tokens, *NAMES) and find_token(sequel, "atmost"))
    is_count &= not find_token(sequel, *_MEASURE_UNITS)
    return bool(sequel) and (not facts or (is_count and list_kinds(facts).count("num") == len(facts)))


def _is_plain_reason(text: str, tokens: list[Token]) -> bool:
    """Return whether `text`, which precedes "so", neither states a rule nor qualifies one."""
    has_operator = find_token(tokens, *_OPERATOR_KINDS, "fine", "other", "by", "later", "onward")
    return not (has_operator or has_pattern(text, "qualification") or _states_rule(text.strip(), tokens))


def _count_topic_tokens(tokens: list[Token]) -> int:
    return next((index for index, token in enumerate(tokens) if token.kind not in _TOPIC_KINDS), 0)
