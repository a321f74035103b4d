"""Builds date ranges in three steps: `DATE_REWRITES`, `resolve_dates` and `DATE_RANGE_REWRITES`."""

from calendar import monthrange
from datetime import date, timedelta
from itertools import pairwise

from fleet.preferences.parser.rewriting import Rewrite, keep_tokens, merge_as
from fleet.preferences.parser.token_kinds import UNITS
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, merge_tokens
from fleet.preferences.parser.values import DateParts, DateRange, OpenDateRange
from fleet.preferences.parser.vocabulary import load_cues

_TO = "[to reach until conj]"
_NO_UNIT = f"(?! [{UNITS} oclock meridiem whole category different])"
_COUNT_PREFIX = "[atleast atmost over under consecutive rest full]"
_COUNTED_NOUN = "consecutive? [km miles hours minutes days weeks months weekdays order times category work]"
_MORE_DAYS = f"({_TO}? num [dayof nth] | {_TO} num {_NO_UNIT} (?! of? month))*"


def get_month_end(day: date) -> date:
    """Return the last day of the month that contains `day`."""
    return day.replace(day=monthrange(day.year, day.month)[1])


def _merge_month_number(tokens: list[Token]) -> list[Token] | None:
    return [merge_tokens("month", tokens[0].value, tokens)] if tokens[0].value in range(1, 13) else None


def _convert_day_numbers(tokens: list[Token]) -> list[Token] | None:
    """Convert each day number to a `day` token, with the month and year if `tokens` has them."""
    month, numbers = find_token(tokens, "month"), filter_tokens(tokens, "num")
    year = next((token.number for token in numbers if token.number > 1900), None)
    days = [token for token in numbers if token.value != year]
    if not days or any(token.value not in range(1, 32) for token in days):
        return None
    month_number = month.number if month else None
    return [
        Token("day", DateParts(year, month_number, token.number), token.text) if token in days else token
        for token in tokens
        if token in days or token.kind in ("to", "reach", "until", "conj")
    ]


def _convert_days_without_month(tokens: list[Token]) -> list[Token] | None:
    """Convert 五号 or 五日 to a date. After a word such as "at least", 五日 is a count of days instead."""
    prefix = [] if tokens[0].kind == "num" else tokens[:1]
    if prefix and tokens[-1].text == "日":
        return [*tokens[:-1], Token("days", None, "日")]
    days = _convert_day_numbers(tokens[len(prefix) :])
    return days and prefix + days


DATE_REWRITES = [
    # An ordinal before a noun, as in "the 12th hour", is no date.
    Rewrite("nth", f"(?<! month) num nth {_COUNTED_NOUN}", merge_as("unsupported")),
    Rewrite("monthmark", "num monthmark num rest", merge_as("unsupported")),  # 一月四休 is no date.
    Rewrite("monthmark", "num monthmark", _merge_month_number),
    Rewrite("month", f"(num year)? month num [dayof nth]? {_MORE_DAYS} {_NO_UNIT}", _convert_day_numbers),
    Rewrite("month", f"(num nth? {_TO})* num nth? of? month", _convert_day_numbers),
    Rewrite("day", "day comma? num", keep_tokens(0), lambda tokens: tokens[-1].value in range(2000, 2100)),
    Rewrite("dayof", f"{_COUNT_PREFIX}? (num {_TO})* num dayof", _convert_days_without_month),
    Rewrite("nth", f"(num nth? {_TO})* num nth", _convert_day_numbers),
    Rewrite("month", "num year month", keep_tokens(-1)),
    Rewrite("part", "part of? per? month", keep_tokens(-1, 0)),
    Rewrite("monthmark", "monthmark", merge_as("per", "month")),
]


def resolve_dates(tokens: list[Token], today: date, last_day: date) -> None:
    """Turn each day and month into a `dates` or `inmonth` token in place.

    A day with no month takes the month that was last named, or else today's. In a monthly preference, it
    repeats in each month from `today` to `last_day`.
    """
    month = today.month
    is_monthly = any(token.value == "month" for token in filter_tokens(tokens, "per"))
    names_month = bool(find_token(tokens, "month"))
    for previous, token in pairwise([Token(""), *tokens]):
        if token.kind == "month" or (token.kind == "thismonth" and not names_month):
            month = int(token.number or month)
            first = _build_date(None, month, 1, today)
            token.kind, token.value = "inmonth", (DateRange(first, get_month_end(first)),)
        elif token.kind == "thismonth":
            token.kind = "that"
        elif token.kind == "part":
            start_day, end_day = map(int, token.label.split(","))
            first = _build_date(None, month, start_day, today)
            last = min(first + timedelta(end_day - start_day), get_month_end(first))
            token.kind, token.value = "dates", (DateRange(first, last),)
        elif token.kind == "day":
            parts = token.date_parts
            month = int(parts.month or month)
            days = [_build_date(parts.year, month, parts.day, today)]
            if is_monthly and not parts.month:
                run_days = (today + timedelta(offset) for offset in range((last_day - today).days + 1))
                days = [day for day in run_days if day.day == parts.day] or days
            token.kind, token.value = "dates", tuple(DateRange(day, day) for day in days)
        if token.kind == "dates" and previous.kind == "inmonth":
            previous.kind = "at"  # The month only qualifies these dates, so it is not a scope of its own.


def _build_date(year: float | None, month: int, day: float, today: date) -> date:
    """Return the date. With no year, it is between 3 months before `today` and 8 months after it."""
    year = year or today.year + (month < today.month - 3) - (month > today.month + 8)
    try:
        return date(int(year), month, int(day))
    except ValueError:
        raise ParseError(f"month {month} has no day {day:g}") from None


def _merge_date_range(tokens: list[Token]) -> list[Token] | None:
    if find_token(tokens, "conj") and tokens[0].kind != "between":
        return None
    starts, ends = filter_tokens(tokens, "dates", "inmonth")
    pairs = zip(starts.closed_date_ranges, ends.closed_date_ranges, strict=False)
    ranges = tuple(DateRange(start.first, end.last) for start, end in pairs)
    if any(dates.last < dates.first for dates in ranges):
        raise ParseError(f"the end date {ends.text} is before the start date {starts.text}")
    return [merge_tokens(starts.kind, ranges, tokens)]


def _merge_date_list(tokens: list[Token]) -> list[Token]:
    """Merge a list of dates or months, and join the ranges that are adjacent."""
    ranges: list[DateRange] = []
    items = filter_tokens(tokens, "dates", "inmonth")
    for dates in sorted(dates for token in items for dates in token.closed_date_ranges):
        is_adjacent = ranges and ranges[-1].last == dates.first - timedelta(1)
        ranges.append(DateRange(ranges.pop().first, dates.last) if is_adjacent else dates)
    alternatives = [Token("either", None, token.text) for token in tokens if token.value == "or"]
    return [merge_tokens(tokens[0].kind, tuple(ranges), tokens), *alternatives[:1]]


def _merge_open_date_range(tokens: list[Token]) -> list[Token]:
    """Merge a date with "before", "until", "from" or "after"."""
    (token,) = filter_tokens(tokens, "dates", "inmonth")
    if len({dates.first.month for dates in token.closed_date_ranges}) > 1 and token.kind == "dates":
        raise ParseError(f"no rule can apply before or after {token.text} in each month")
    first, last = token.closed_date_ranges[0].first, token.closed_date_ranges[-1].last
    if find_token(tokens, "before", "by", "until"):
        if token.kind == "inmonth" and tokens[0].kind == "until" and tokens[0].text.isascii():
            raise ParseError(f"it is unclear whether until {token.text} includes that month")
        is_before_month = token.kind == "inmonth" and tokens[-1].kind == "before"
        end = (
            first - timedelta(1)
            if is_before_month or tokens[0].text in load_cues("strictly before")
            else last
        )
        return [merge_tokens("dates", (OpenDateRange(None, end),), tokens)]
    start = last + timedelta(1) if tokens[0].kind == "later" else first
    return [merge_tokens(token.kind, (OpenDateRange(start, None),), tokens)]


def _drop_weekday_of_date(tokens: list[Token]) -> list[Token] | None:
    """Drop the weekday of "Monday, March 9"."""
    (weekdays,), (token,) = filter_tokens(tokens, "weekdays"), filter_tokens(tokens, "dates")
    dates = token.date_ranges[0]
    return [token] if len(weekdays.weekdays) == 1 and dates.first == dates.last else None


def _drop_day_count(tokens: list[Token]) -> list[Token] | None:
    """Drop a count that only repeats the length of its dates, as in 四号到六号这三天."""
    day_count = sum((last - first).days + 1 for first, last in tokens[0].date_ranges if first and last)
    return tokens[:1] if day_count > 1 and day_count == tokens[-1].value else None


def _build_range_rewrites(kind: str) -> list[Rewrite]:
    """Return the rewrites for ranges, lists and open ranges of `kind`, which is `dates` or `inmonth`."""
    range_pattern = f"[from between]? {kind} onward? {_TO} {kind} (?! at? time) between?"
    list_pattern = f"{kind} (conj? {kind} | comma {kind} (?= [comma conj]+ {kind}))+ (?! at? time)"
    no_time = f"(?! [at by comma]? [time time_range])(?! to)(?<! time [by until] {kind})"
    open_pattern = f"from? {kind} [before after onward] | [from by until later] {kind} {no_time}"
    return [
        Rewrite(kind, range_pattern, _merge_date_range),
        Rewrite(kind, list_pattern, _merge_date_list),
        Rewrite(kind, open_pattern, _merge_open_date_range),
    ]


_TIME_BEFORE_DATE = "(?<! dates)(?<! dates [by at from]) [time time_range] dates (?! [at by]? time)"

DATE_RANGE_REWRITES = [
    # English may put the time before its date. Later stages expect the date first.
    Rewrite("dates", _TIME_BEFORE_DATE, keep_tokens(1, 0), lambda tokens: tokens[0].text.isascii()),
    Rewrite("dates", "weekdays comma? dates | dates comma? weekdays comma?", _drop_weekday_of_date),
    *_build_range_rewrites("dates"),
    *_build_range_rewrites("inmonth"),
    Rewrite("dates", "dates that? ndays", _drop_day_count),
]
