"""Rewrites that build times of day and time ranges, and the functions that resolve and format them."""

import re
from dataclasses import replace

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.rewriting import Rewrite, require_text
from fleet.preferences.parser.token_kinds import UNITS
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, merge_tokens
from fleet.preferences.parser.values import DAWN, NOON, ClockTime, TimeRange
from fleet.preferences.parser.vocabulary import load_cues
from fleet.preferences.parser.weekdays import get_next_weekdays
from fleet.preferences.rules.window import Window


def format_time(minute: int, is_end: bool = False) -> str:
    """Return `minute` as HH:MM within one day. Midnight is 24:00 if `is_end` is true."""
    minute %= DAY_MINUTES
    return "24:00" if is_end and not minute else f"{minute // 60:02}:{minute % 60:02}"


def is_whole_day(window: Window) -> bool:
    """Return whether `window` lasts from midnight to midnight."""
    return (window.start, window.end) == ("00:00", "24:00")


def resolve_time_range(time_range: TimeRange, daypart: str | None) -> tuple[int, int]:
    """Return the start and end as minutes of day.

    If either time is on the 24-hour clock, so is the other. An unresolved start is taken to be in `daypart`,
    if there is one, and an unresolved end on the next day is in the morning. Otherwise an unresolved time
    takes the meaning that gives the shorter range.

    Raises:
        ParseError: The range is empty, is longer than a day, or could equally be by day or by night.
    """
    start, end = time_range.start, time_range.end
    if start.is_24_hour or (end.is_24_hour and not daypart):
        start, end = replace(start, is_resolved=True), replace(end, is_resolved=True)
    if end.is_next_day:
        end = end.resolve_meridiem("morning")
    if daypart or start.is_resolved:
        start_minute = start.resolve_meridiem(daypart or "").minute
    elif end.is_next_day and start.minute % NOON + NOON > end.minute:
        start_minute = start.resolve_meridiem("night").minute
    elif end.is_resolved:
        candidates = start.candidate_minutes
        start_minute = min(candidates, key=lambda minute: (end.minute - minute - 1) % DAY_MINUTES)
    elif 9 * 60 < start.minute < NOON + 60 and 3 * 60 < end.minute < start.minute:
        raise ParseError(f"{format_time(start.minute)} to {format_time(end.minute)} could be by day or night")
    else:
        start_minute = start.minute
    end_minute = min(end.candidate_minutes, key=lambda minute: (minute - start_minute - 1) % DAY_MINUTES)
    if end_minute == start_minute:
        raise ParseError(f"the time range starts and ends at {format_time(start_minute)}")
    if end.is_next_day and not start.is_next_day and DAWN <= start_minute < end_minute:
        raise ParseError(
            f"{format_time(start_minute)} to {format_time(end_minute)} the next day exceeds 24 hours"
        )
    return start_minute % DAY_MINUTES, end_minute % DAY_MINUTES


def _merge_time(tokens: list[Token]) -> list[Token] | None:
    """Merge an hour with its minutes, its daypart and "next day"."""
    hour, *minutes = filter_tokens(tokens, "num", "clock")
    if minutes and minutes[0].number < 10 and len(minutes[0].text) == 1 and tokens[-1] is minutes[0]:
        # A single final digit starts the next phrase, so it is not the minutes.
        merged = _merge_time(tokens[:-1])
        return merged and [*merged, tokens[-1]]
    # A decimal such as 9.30 is 09:30.
    minute = hour.number if hour.kind == "clock" else hour.number // 1 * 60 + round(hour.number % 1 * 100)
    minute += sum(token.number * (15 if find_token(tokens, "quarter") else 1) for token in minutes)
    minute += 30 * len(filter_tokens(tokens, "half", "halfpast"))
    if minute > DAY_MINUTES or any(token.number > 59 for token in minutes):
        return None
    is_explicit = (
        hour.text[0] == "0"
        or (len(hour.text) == 4 and hour.text.isdecimal())
        or hour.text in ("noon", "midday", "12 noon")
    )
    is_resolved = is_explicit or not 60 <= minute < NOON + 60
    time = ClockTime(int(minute), is_resolved, bool(find_token(tokens, "nextday")), minute >= NOON + 60)
    for daypart in reversed(filter_tokens(tokens, "daypart", "meridiem")):
        is_12_am = daypart.kind == "meridiem" and daypart.value == "morning" and minute >= NOON
        time = time.resolve_meridiem("early" if is_12_am else daypart.label)
    return [merge_tokens("time", time, tokens)]


def _convert_bare_hour(tokens: list[Token]) -> list[Token] | None:
    """Convert a number that only its neighbours show to be a time, as in "from 9 to 5pm"."""
    index = [token.kind for token in tokens].index("num")
    start = index - (index > 0 and tokens[index - 1].kind == "daypart")
    merged = _merge_time(tokens[start : index + 1]) if tokens[index].number % 1 == 0 else None
    return merged and [*tokens[:start], *merged, *tokens[index + 1 :]]


def _convert_compact_times(tokens: list[Token]) -> list[Token] | None:
    """Convert each number, such as 2200, 0630 or 22.30, to a `clock`, if all of them can be times."""
    converted = []
    for token in tokens:
        if token.kind == "num":
            if not (match := _COMPACT_TIME.fullmatch(token.text)):
                return None
            token = Token("clock", int(match[1]) * 60 + int(match[2]), token.text)
        converted += [token] * (token.kind != "hours")
    return converted


def _is_compact_range(tokens: list[Token]) -> bool:
    """Return whether two numbers cannot be a range of amounts, as "1200 to 1500" could."""
    start, end = filter_tokens(tokens, "num")
    has_time_word = bool(find_token(tokens, "rest", "work", "hours"))
    return has_time_word or start.number > end.number or start.text.startswith("0")


def _is_time_preposition(tokens: list[Token]) -> bool:
    return tokens[0].text != "past"  # "past 1200" may be a distance


def _convert_hour_range(tokens: list[Token]) -> list[Token] | None:
    """Convert the numbers of "night driving between 11 and 5", which only the daypart shows to be times."""
    *words, start, connector, end = tokens
    times = [_merge_time([number]) for number in (start, end) if number.value in range(25)]
    return [*words, *times[0], connector, *times[1]] if len(times) == 2 and times[0] and times[1] else None


def _merge_trailing_daypart(tokens: list[Token]) -> list[Token] | None:
    """Merge "ten o'clock at night". A Chinese daypart precedes its time, so it is not merged."""
    time = tokens[0].time.resolve_meridiem(tokens[1].label)
    return [merge_tokens("time", time, tokens)] if tokens[1].text.isascii() else None


def _merge_trailing_next_day(tokens: list[Token]) -> list[Token] | None:
    """Merge "8:00 the next day". A Chinese 次日 precedes its time, so it is not merged."""
    time = replace(tokens[0].time, is_next_day=True)
    return [merge_tokens("time", time, tokens)] if tokens[-1].text.isascii() else None


def _merge_quarter_hour(tokens: list[Token]) -> list[Token]:
    """Merge "quarter past six" or "quarter to six"."""
    minute = tokens[0].number
    hour = tokens[1].number - (minute > 30) or 12
    return [merge_tokens("clock", hour * 60 + minute, tokens)]


def _merge_overnight_range(tokens: list[Token]) -> list[Token] | None:
    """Rewrite "Friday 10 pm to Saturday 6 am" as Friday's night."""
    (first_day, last_day), (start, end) = filter_tokens(tokens, "weekdays"), filter_tokens(tokens, "time")
    is_one_night = len(first_day.weekdays) == 1 and get_next_weekdays(first_day.weekdays) == last_day.weekdays
    if not (
        is_one_night
        and start.time.is_resolved
        and end.time.is_resolved
        and end.time.minute < start.time.minute
    ):
        return None
    return None if find_token(tokens, "conj") else [first_day, start, Token("to", None, "to"), end]


def _merge_time_range(tokens: list[Token]) -> list[Token] | None:
    if find_token(tokens, "conj") and not find_token(tokens, "between", "after", "later"):
        return None
    start, end = (token.time for token in filter_tokens(tokens, "time"))
    end = replace(end, is_next_day=True) if find_token(tokens, "nextday") else end
    verbs = filter_tokens(tokens, "rest", "work", "stay")
    return [merge_tokens("time_range", TimeRange(start, end), tokens), *verbs]


_NO_UNIT = f"(?! [{UNITS} weeks months monthmark dayof nth whole])"
_MINUTES = f"(half | num [quarter minutes] | num {_NO_UNIT})"
_TO = "[to reach until conj]"
_RANGE_START = "[from between later]? time [after onward]? [rest work stay]*"

_VERBS = "[work take order rest neg]*"
_COMPACT_TIME = re.compile(r"([01]\d|2[0-4])\.?([0-5][05])")
_END_OF_TIME = f"hours? {_NO_UNIT} (?! [oclock meridiem perkm])"

TIME_REWRITES = [
    Rewrite(
        "num",
        f"(?<! [price yuan])([rest work] [from between]?)? num hours? {_TO} nextday? num {_END_OF_TIME}",
        _convert_compact_times,
        _is_compact_range,
    ),
    Rewrite("num", f"[later by until] num {_END_OF_TIME}", _convert_compact_times, _is_time_preposition),
    Rewrite("num", "num [after before onward]", _convert_compact_times),
    Rewrite(
        "daypart",
        f"daypart {_VERBS} [between from] num {_TO} num {_NO_UNIT} (?! [oclock meridiem daypart])",
        _convert_hour_range,
    ),
    Rewrite(
        "daypart",
        f"(?<= weekdays) daypart num [to reach until] num {_NO_UNIT} (?! [oclock meridiem daypart])",
        _convert_hour_range,
    ),
    Rewrite(
        "rest",
        f"rest [between from]? num {_TO} num {_NO_UNIT} (?! [oclock meridiem daypart])",
        _convert_hour_range,
        require_text(*load_cues("midday")),
    ),
    Rewrite("quarterpast", "quarterpast num", _merge_quarter_hour),
    Rewrite("oclock", f"nextday? daypart* num oclock {_MINUTES}? meridiem?", _merge_time),
    Rewrite("meridiem", "halfpast? [num clock] meridiem", _merge_time),
    Rewrite("clock", "nextday? daypart* clock oclock?", _merge_time),
    Rewrite("halfpast", "halfpast num", _merge_time),
    Rewrite("until", "until num (?= [stop comma conj] | $)", _convert_bare_hour),
    Rewrite("daypart", "(?<= [reach to until from between conj by later at]) num daypart", _merge_time),
    Rewrite("time", "time daypart", _merge_trailing_daypart),
    Rewrite("time", f"daypart? num {_TO} time", _convert_bare_hour),
    Rewrite("time", f"time {_TO} nextday? daypart? num {_NO_UNIT}", _convert_bare_hour),
    Rewrite("nextday", "time (at | of)? nextday", _merge_trailing_next_day),
    Rewrite("nextday", "time daypart", _merge_trailing_daypart),
    Rewrite("by", f"by num {_NO_UNIT}", _convert_bare_hour),
    Rewrite("weekdays", f"weekdays at? time {_TO} weekdays at? time", _merge_overnight_range),
    Rewrite("time", f"{_RANGE_START} {_TO}+ by? nextday? time [between before]?", _merge_time_range),
]
