"""Frames for the hours of a day: windows without work, and the deadline for the first order."""

from itertools import pairwise
from typing import Literal

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.calendar import parse_minute_of_day
from fleet.preferences.parser.frames.orders import build_order_filter
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.times import format_time, resolve_time_range
from fleet.preferences.parser.token_kinds import LOCATIONS, MEASURES, NAMES
from fleet.preferences.parser.tokens import (
    ParseError,
    Token,
    count_values,
    filter_tokens,
    find_token,
    list_kinds,
)
from fleet.preferences.parser.values import DAWN, NOON
from fleet.preferences.parser.vocabulary import load_cues
from fleet.preferences.parser.weekdays import Weekdays, get_other_weekdays
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.first_order import FirstOrder
from fleet.preferences.rules.window import Window

Boundary = Literal["start", "end"]


def consume_daypart(statement: Statement) -> str | None:
    """Consume all the statement's dayparts, and return the first."""
    dayparts = statement.consume_kinds("daypart")
    return dayparts[0].label if dayparts else None


def consume_time(statement: Statement, token: Token, default_daypart: str) -> int:
    """Consume a time and return its minute of day, resolved by its clause's daypart or by the default."""
    statement.consume_tokens([token, *statement.get_tokens("daypart")])
    daypart = find_token(statement.clause_of[token].tokens, "daypart")
    return token.time.resolve_meridiem(daypart.label if daypart else default_daypart).minute


def find_boundary(statement: Statement, time: Token) -> Boundary | None:
    """Return whether `time` is written as an end ("before", "until") or as a start ("after", "from")."""
    before, after = statement.clause_of[time].split_at(time)
    if word := find_token(after[:1], "before", "after", "onward"):
        return "end" if word.kind == "before" else "start"
    if before and before[-1].value == "arrived":
        return "start"  # 到了九点就不干了
    if word := find_token(reversed(before[-3:]), "by", "until", "reach", "to", "later", "from"):
        return "start" if word.kind in ("later", "from") else "end"
    return None


def parse_window(statement: Statement) -> list[Rule]:
    """Parse daily hours without work, or without some orders: "No driving from 23:00 to 06:00"."""
    has_hours = statement.states_kind("time_range", "time")
    if not has_hours or not statement.is_daily or statement.has_kind("firstorder"):
        return []
    if any(clause.kinds >= {"home", "go"} and clause.stance == "must" for clause in statement.clauses):
        raise ParseError("it does not say by when to be home")
    if any(clause.has_cue("delivery") and not clause.has_kind("take") for clause in statement.clauses):
        raise ParseError("no rule can limit the time of a delivery")
    conditions = [clause for clause in statement.find_clauses("if") if clause.has_kind("work", "take")]
    if (
        any(clause.has_kind("time", "time_range") for clause in conditions)
        and len(statement.get_tokens("time", "time_range")) > 1
    ):
        raise ParseError("no rule can make hours without work depend on earlier work")
    windows = _consume_time_ranges(statement) or _consume_boundary_times(statement)
    is_about_orders = statement.has_kind("take", "order") and statement.get_tokens(
        "work"
    ) == _list_start_verbs(statement)
    mode = statement.get_rest_mode() or ("no_orders" if is_about_orders else "no_work")
    subjects = statement.get_tokens(*NAMES, "nkm", "nyuan", "nkg")
    has_subject = any(mode == "no_orders" or not token.is_incidental for token in subjects)
    orders = build_order_filter(statement) if has_subject else OrderFilter()
    bans_all_work = statement.has_kind("take", "work", "order", "rest") and statement.clauses[0].kinds != {
        "deadhead"
    }
    if orders != OrderFilter():
        if any(clause.stance == "only" for clause in statement.clauses) or statement.has_kind("rest"):
            return []
        mode = "no_orders"
    elif statement.has_kind("long") or (statement.has_kind("deadhead") and not bans_all_work):
        raise ParseError("no rule can ban only long hauls or only deadhead in a window")
    statement.consume_values("nminutes", *((end - start) % DAY_MINUTES for start, end in windows))
    return [
        *(
            Window(start=format_time(start), end=format_time(end, is_end=True), mode=mode, orders=orders)
            for start, end in windows
        ),
        *(Window(weekdays=weekdays, mode=mode) for weekdays in _list_excluded_weekdays(statement)),
    ]


def _list_start_verbs(statement: Statement) -> list[Token]:
    """Return each "start" of "start taking orders", which names no other work."""
    pairs = pairwise(statement.tokens)
    return [verb for verb, following in pairs if verb.text == "start" and following.kind == "take"]


def check_night_of_day(statement: Statement, rule: Rule) -> None:
    """Refuse "Saturday night from 1 am", which may be on Saturday or on Sunday."""
    texts = [token.text for token in statement.get_tokens("time", "time_range", "daypart")]
    is_night = any(cue in text for text in texts for cue in load_cues("night"))
    is_range = statement.has_kind("time_range") and not statement.states_kind("per")
    is_early = isinstance(rule, Window) and parse_minute_of_day(rule.start) < DAWN
    if is_night and is_range and is_early and (days := statement.get_tokens("weekdays", "dates")):
        raise ParseError(f"it is unclear whether {texts[0]} is on {days[0].text} or on the next day")


def _list_excluded_weekdays(statement: Statement) -> list[Weekdays]:
    """Return the other days if "only" covers the weekdays too, as in "I only work weekdays from 8 to 6"."""
    order = filter_tokens(statement.tokens, "only", "weekdays", "time", "time_range")
    kinds = list_kinds(order)
    if kinds[:1] != ["only"] or "weekdays" not in kinds or statement.get_rest_mode():
        return []
    if kinds[1] != "weekdays":
        raise ParseError(f"it is unclear whether {order[0].text!r} is about the days or only about the hours")
    return [get_other_weekdays(order[1].weekdays)]


def _consume_time_ranges(statement: Statement) -> list[tuple[int, int]]:
    """Return the start and end minute of each distinct window without work that a time range states."""
    daypart, tokens, windows = consume_daypart(statement), statement.consume_kinds("time_range"), []
    if not daypart and any(clause.has_cue("midday") for clause in statement.clauses):
        daypart = "noon"
    elif not daypart and any(clause.has_cue("evening") for clause in statement.clauses):
        daypart = "afternoon"
    for token in tokens:
        # With a word for sleep, "from ten to six" is at night.
        start_minute, end_minute = (time.minute for time in token.time_range)
        could_be_night = start_minute >= 8 * 60 and 3 * 60 < end_minute < start_minute
        is_night = could_be_night and statement.has_value("rest", "parked")
        is_bare = not (daypart or ":" in token.text or any(time.is_resolved for time in token.time_range))
        if is_bare and start_minute < 6 * 60 and not statement.has_value("rest", "parked"):
            raise ParseError(f"{token.text} could be by day or night")
        start, end = resolve_time_range(token.time_range, daypart or ("night" if is_night else None))
        if _is_off_duty(statement, token):
            is_other_part = daypart == ("night" if DAWN <= start < NOON else "day" if start > end else "")
            if is_other_part and statement.refuses_kind("daypart"):
                raise ParseError(f"it is unclear whether {token.text} is the {daypart} or the hours of work")
            windows.append((start, end))
        elif 0 < start < end and statement.states_kind("weekdays", "dates"):
            # A window across midnight would miss the morning of these days, and ban the next morning.
            windows += [(0, start), (end, DAY_MINUTES)]
        else:
            windows.append((end, start))
    if count_values(tokens) > 1 and not all(_is_off_duty(statement, token) for token in tokens):
        raise ParseError(f"no rule can allow separate shifts: {', '.join(token.text for token in tokens)}")
    return list(dict.fromkeys(windows))


def _is_off_duty(statement: Statement, time_range: Token) -> bool:
    """Return True if the driver rests during `time_range`, and False if the driver works only then."""
    clause = statement.clause_of[time_range]
    if clause.has_kind("other", "except"):
        statement.consume_kinds("except")
        return not statement.get_rest_mode()
    remainders = [other for other in statement.find_clauses("other", "others") if not other.has_facts]
    rests_otherwise = any(other.is_refusal or other.has_kind("rest") for other in remainders)
    if rests_otherwise and not clause.has_kind("rest"):
        return False
    if list_kinds(clause.tokens[-2:]) == ["neg", "rest"]:
        raise ParseError(f"no rule can require work during {time_range.text}")
    if clause.is_refusal or clause.has_kind("rest"):
        return True
    is_exclusive = clause.stance in ("only", "do") or statement.has_kind("others", "other")
    if is_exclusive and clause.has_kind("work", "take", "order"):
        return False
    if not clause.stance and any(other.stance == "only" for other in statement.find_clauses("work", "take")):
        return False
    if statement.get_rest_mode() and not statement.has_kind("others"):
        return True
    raise ParseError(f"it does not say what happens during {time_range.text}")


def _consume_boundary_times(statement: Statement) -> list[tuple[int, int]]:
    """Return the start and end of each window for "nothing after ten", "nothing before six", or both."""
    minutes: dict[Boundary, int] = {}
    for token in (times := statement.get_tokens("time")):
        boundary = _infer_window_boundary(statement, token, is_first=not minutes)
        if not boundary or boundary in minutes:
            raise ParseError(f"it does not say what happens at {token.text}")
        minutes[boundary] = consume_time(statement, token, "night" if boundary == "start" else "morning")
    states_rule = statement.get_rest_mode() or statement.has_kind("per", "take", "order", "only")
    if len(minutes) == 1 and not states_rule:
        raise ParseError(f"it does not say what happens at {times[0].text}")
    if "end" not in minutes and minutes["start"] < NOON:
        raise ParseError(f"it does not say when work may start again after {times[0].text}")
    start, end = minutes.get("start", 0), minutes.get("end", DAY_MINUTES)
    is_one_day = next(iter(minutes)) == "end"
    if 0 < end < start and is_one_day and statement.states_kind("weekdays", "dates"):
        return [(0, end), (start, DAY_MINUTES)]  # Both are on the named days, so no window passes midnight.
    return [(start, end)]


def _infer_window_boundary(statement: Statement, time: Token, is_first: bool) -> Boundary | None:
    """Return whether the window without work starts or ends at `time`. `is_first` marks the first time."""
    clause, boundary = statement.clause_of[time], find_boundary(statement, time)
    if not clause.is_refusal:
        if clause.has_kind("go", "reach") and clause.has_kind(*LOCATIONS):
            raise ParseError(f"it is unclear what is due at {time.text}")
        is_until = boundary == "end" and clause.has_kind("until", "reach", "to")
        if clause.has_kind("rest", "finish") and not is_until:
            return "start"
        is_resumption = not boundary and (not is_first or statement.has_kind("rest", "finish"))
        allows_work = is_resumption or clause.has_kind("only", "then", "permit")
        if allows_work and clause.has_kind("work", "take", "onward", "leave"):
            is_work_end = clause.has_kind("before", "by") or (is_first and clause.has_kind("until"))
            return "start" if is_work_end else "end"
    if not boundary:
        return "end" if time.time.is_next_day and not is_first else None
    stance, _ = statement.find_stance(time)
    stops_work = stance == "refuse" or (clause.has_kind("rest") and not clause.has_kind("work"))
    implies_stop = statement.get_rest_mode() and not clause.has_kind("work", "take")
    return boundary if stops_work or implies_stop else None


def parse_two_clause_window(statement: Statement) -> list[Rule]:
    """Parse a night whose start and end are separate times as one window, not two."""
    has_two_times = len(statement.get_tokens("time")) == 2
    has_other_facts = statement.states_kind(*NAMES, *MEASURES, "time_range")
    return parse_window(statement) if has_two_times and not has_other_facts else []


def parse_first_order(statement: Statement) -> list[Rule]:
    """Parse a daily deadline for the first order: "My first order must be before nine"."""
    times = statement.get_tokens("time")
    if len(times) != 1 or not statement.is_daily:
        return []
    boundary, (stance, _) = find_boundary(statement, times[0]), statement.find_stance(times[0])
    must_work = statement.has_kind("work", "take") and statement.has_kind("must", "by", "later")
    must_work &= not statement.has_kind("reach", "until")  # 最晚干到九点 is the end of work.
    is_stop = stance == "refuse" or statement.has_kind("rest", "finish")
    if not (statement.has_kind("firstorder") or (must_work and boundary == "end" and not is_stop)):
        return []
    # "Not before nine" and "after nine" both ask for a late start.
    is_not_before = boundary == "end" and statement.clause_of[times[0]].stance
    is_late = is_not_before if stance == "refuse" else boundary == "start"
    if is_late or statement.has_kind("finish", "drop"):
        raise ParseError(f"no rule can require the first order to start after, or to end by, {times[0].text}")
    return [FirstOrder(by=format_time(consume_time(statement, times[0], "day"), is_end=True))]
