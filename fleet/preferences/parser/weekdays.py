"""Rewrites that build sets of weekdays, and operations on those sets."""

from typing import get_args

from fleet.preferences.calendar import Weekday
from fleet.preferences.parser.numerals import CHINESE_DIGITS
from fleet.preferences.parser.rewriting import Rewrite, merge_as, require_text
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token, merge_tokens

Weekdays = tuple[Weekday, ...]
WEEK: Weekdays = get_args(Weekday)


def get_other_weekdays(weekdays: Weekdays) -> Weekdays:
    """Return the days of the week that are not in `weekdays`."""
    return tuple(day for day in WEEK if day not in weekdays)


def get_next_weekdays(weekdays: Weekdays) -> Weekdays:
    """Return the day after each of `weekdays`."""
    return tuple(WEEK[(WEEK.index(day) + 1) % 7] for day in weekdays)


def resolve_usual_days(tokens: list[Token]) -> None:
    """Turn 平时 ("usually") into Monday to Friday in place, if the sentence has named the weekend before."""
    has_weekend = False
    for token in tokens:
        has_weekend |= token.kind == "weekdays" and token.value == WEEK[5:]
        if has_weekend and token.kind == "usually" and token.value == "workdays":
            token.kind, token.value = "weekdays", WEEK[:5]


def _split_weekday_label(tokens: list[Token]) -> list[Token]:
    """Convert a vocabulary value such as "sat,sun" to a tuple."""
    return [Token("weekdays", tuple(tokens[-1].label.split(",")), tokens[-1].text)]


def _merge_weekdays(tokens: list[Token]) -> list[Token]:
    """Merge a list or a range of weekdays."""
    days = {day for token in filter_tokens(tokens, "weekdays") for day in token.weekdays}
    if find_token(tokens, "to", "reach", "until"):
        first, last = WEEK.index(tokens[0].weekdays[0]), WEEK.index(tokens[-1].weekdays[0])
        days = {WEEK[(first + offset) % 7] for offset in range((last - first) % 7 + 1)}
    alternatives = [Token("either", None, token.text) for token in tokens if token.value == "or"]
    return [merge_tokens("weekdays", tuple(day for day in WEEK if day in days), tokens), *alternatives[:1]]


def _complement_weekdays(tokens: list[Token]) -> list[Token]:
    """Rewrite "except weekends" as the other five days."""
    (named_days,) = filter_tokens(tokens, "weekdays")
    token = merge_tokens("weekdays", get_other_weekdays(named_days.weekdays), tokens)
    token.is_complement = True
    return [token]


def _split_weekly_count(tokens: list[Token]) -> list[Token] | None:
    """Rewrite 每周三天 as "three days a week", although it contains 周三 (Wednesday)."""
    count = CHINESE_DIGITS.get(numeral := tokens[1].text[-1])
    return [merge_tokens("per", "week", tokens), Token("num", float(count), numeral)] if count else None


_LIST_ITEM = "([conj comma]* conj weekdays | weekdays | comma weekdays (?= [conj comma]+ weekdays))"

WEEKDAY_REWRITES = [
    Rewrite("every", "every weeks", merge_as("per", "week")),
    Rewrite("every", "every weekdays (?= [days times order])", _split_weekly_count),
    Rewrite("weekdays", "num weekdays (?= [days times order])", _split_weekly_count, require_text("一")),
    Rewrite("weekdays", "every? weekdays", _split_weekday_label),
    Rewrite("weekdays", "weekdays [to reach until] weekdays", _merge_weekdays),
    Rewrite("weekdays", f"weekdays {_LIST_ITEM}+", _merge_weekdays),
    Rewrite("weekdays", "except at? weekdays other? | weekdays [excepted other]", _complement_weekdays),
    Rewrite("other", "other weekdays", _complement_weekdays, require_text("非", "non")),
]
