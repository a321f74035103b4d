"""Collects the stops of an errand from its clauses, and fills in the times that they leave open."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.frames.locations import consume_circle
from fleet.preferences.parser.frames.windows import find_boundary
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.times import resolve_time_range
from fleet.preferences.parser.token_kinds import LOCATIONS
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.values import DAWN, NOON, ClockTime, TimeRange
from fleet.preferences.rules.errand import Stop

_DAYPART_MINUTES = {
    "early": (0, DAWN),
    "morning": (0, NOON),
    "noon": (11 * 60, 14 * 60),
    "afternoon": (NOON, 18 * 60),
    "night": (18 * 60, DAY_MINUTES),
}


def combine_day_and_minute(day: date, minute: int) -> datetime:
    """Return the time that is `minute` minutes after the start of `day`."""
    return datetime.combine(day, time()) + timedelta(minutes=minute)


@dataclass
class _StopDraft:
    """What the clauses have said so far about one stop. The fields are those of `Stop`."""

    locations: list[Token] = field(default_factory=list)
    radius: Token | None = None
    not_before: datetime | None = None
    by: datetime | None = None
    at: datetime | None = None
    """A time with no "by" or "until". It is the deadline unless another is given."""
    until: datetime | None = None
    stay_minutes: int = 0
    day: date | None = None
    daypart: str | None = None

    def matches_locations(self, locations: list[Token]) -> bool:
        """Return whether `locations` name this stop, judged by the most precise kind that both have."""
        for kinds in (("point",), ("place",), ("home", "site")):
            keys, stop_keys = _collect_keys(locations, kinds), _collect_keys(self.locations, kinds)
            if keys and stop_keys:
                return bool(keys & stop_keys)
        return not self.locations

    def resolve_time(self, clock_time: ClockTime) -> ClockTime:
        """Resolve a.m. or p.m. by the stop's daypart, or else as a time in daylight."""
        return clock_time.resolve_meridiem(self.daypart or "day")


def _collect_keys(tokens: list[Token], kinds: tuple[str, ...]) -> set[tuple[str, Hashable]]:
    """Return the identity of each location of `kinds`. All words for home are the same location."""
    locations = filter_tokens(tokens, *kinds)
    return {(token.kind, None if token.kind == "home" else token.value) for token in locations}


class StopCollector:
    """Scans a statement's clauses in order. A new location starts a stop, and times go to the latest stop."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._drafts = [_StopDraft()]
        self._day: date | None = None
        self._last_day: date | None = None
        self._has_departed = False
        """Until a clause sends the driver somewhere, a location is only background."""

    def build_stops(self) -> tuple[Stop, ...]:
        """Consume the statement's locations and times, and return its stops, or () if one has no place.

        A stop with no times of its own lies between those of its neighbours, and within its day.

        Raises:
            ParseError: The order, the times or the place of a stop is ambiguous.
        """
        statement, drafts = self._statement, self._drafts
        for clause in statement.clauses:
            self._scan_clause(clause)
        if not self._day or not self._last_day or not all(draft.locations for draft in drafts):
            return ()
        first = drafts[0]
        # A time in a clause of its own, ahead of a later deadline, is the time at which the errand starts.
        has_later_deadline = len(drafts) > 1 and any(draft.by for draft in drafts)
        is_time_apart = not statement.clause_of[first.locations[0]].has_kind("time")
        if first.at and (first.by or (has_later_deadline and is_time_apart)):
            first.not_before, first.at = first.at, None
        start = first.not_before or combine_day_and_minute(first.day or self._day, 0)
        stops: list[Stop] = []
        for draft in reversed(drafts):
            deadline = stops[-1].by if stops else combine_day_and_minute(self._last_day, DAY_MINUTES - 1)
            by = self._infer_deadline(draft, draft.day or self._day, self._last_day, deadline)
            stops.append(self._build_stop(draft, draft.not_before or min(start, by), by))
        return tuple(reversed(stops))

    def _infer_deadline(self, draft: _StopDraft, day: date, last_day: date, next_by: datetime) -> datetime:
        """Return the latest arrival. If `draft` has none, set the times that its day or daypart implies."""
        if by := draft.by or draft.at:
            return by
        has_kind = self._statement.has_kind
        is_long_stay = has_kind("whole") or (day < last_day and has_kind("stay"))
        is_all_day = is_long_stay or not has_kind("go", "reach", "ntimes", "then")
        if is_all_day and not (draft.until or draft.stay_minutes or draft.daypart):
            draft.until = combine_day_and_minute(last_day, DAY_MINUTES)
            return combine_day_and_minute(day, 0)
        start_minute, end_minute = _DAYPART_MINUTES.get(draft.daypart or "", (0, DAY_MINUTES))
        if start_minute and not draft.not_before:
            draft.not_before = combine_day_and_minute(day, start_minute)
        by = min(next_by, draft.until or next_by) - timedelta(minutes=draft.stay_minutes)
        return min(by, combine_day_and_minute(day, end_minute)) if draft.daypart else by

    def _build_stop(self, draft: _StopDraft, not_before: datetime, by: datetime) -> Stop:
        until, stay_minutes = draft.until, draft.stay_minutes
        # "At three, for an hour" is from three to four, but "by three, for an hour" may begin earlier.
        if not until and draft.at and not draft.by:
            until = draft.at + timedelta(minutes=stay_minutes)
        if by < not_before or (until and until < by):
            raise ParseError(f"the times of the stop at {draft.locations[0].text} are out of order")
        place = consume_circle(self._statement, draft.locations, draft.radius)
        return Stop(place=place, not_before=not_before, by=by, stay_minutes=stay_minutes, until=until)

    def _scan_clause(self, clause: Clause) -> None:
        locations = filter_tokens(clause.tokens, *LOCATIONS)
        is_movement = clause.has_kind("go", "reach", "stay", "point", "at", "then", "first", "must")
        is_excluded = clause.has_kind("fine") or (clause.is_refusal and not clause.has_kind("point", "place"))
        if locations and not is_excluded and (is_movement or not self._drafts[-1].locations):
            if len(_collect_keys(locations, ("point",))) > 1:
                if not (then := find_token(clause.tokens, "then")) or then is clause.tokens[0]:
                    raise ParseError(f"{clause.text!r} does not say in which order to make the stops")
                for tokens in clause.split_at(then):
                    self._scan_clause(Clause(tokens, ""))
                return
            self._add_locations(clause, locations)
            self._has_departed |= is_movement
        draft = self._drafts[-1]
        applied_tokens = [token for token in clause.tokens if self._apply_token(token, clause, draft)]
        self._statement.consume_tokens(applied_tokens)
        draft.day = draft.day or self._day

    def _add_locations(self, clause: Clause, locations: list[Token]) -> None:
        """Add `locations` to the latest stop if they name it, and otherwise start a new stop."""
        draft, is_sequence = self._drafts[-1], self._statement.has_kind("then", "first")
        is_vague = not clause.has_kind("point", "place", "go", "reach", "then")
        is_background = not (self._has_departed or is_vague or find_token(draft.locations, "point", "place"))
        is_open = not (draft.by or draft.at or draft.stay_minutes or find_token(draft.locations, "point"))
        if is_open and not is_sequence and set(list_kinds(locations)) == {"point"}:
            draft.locations += locations  # These are the coordinates of the place that was just named.
        if (is_background or not draft.matches_locations(locations)) and not (is_vague and draft.locations):
            if not self._has_departed:
                draft.locations = []
            elif clause.has_kind("dates") and not is_sequence:
                raise ParseError(f"{clause.text!r} starts a second errand")
            else:
                self._drafts.append(draft := _StopDraft())
        if draft.matches_locations(locations):
            draft.locations += locations

    def _apply_token(self, token: Token, clause: Clause, draft: _StopDraft) -> bool:
        """Record a date, daypart, radius, duration or time, and return whether `token` was used."""
        if token.kind == "dates":
            dates = token.date_ranges[0]
            if len(token.date_ranges) > 1 or not dates.last:
                return False
            self._day, self._last_day = dates.first or self._statement.context.today, dates.last
        elif token.kind == "daypart":
            draft.daypart = token.label
        elif token.kind == "nkm":
            draft.radius = token
        elif token.kind == "nminutes":
            is_under = clause.has_kind("under")
            threshold = self._statement.find_threshold(token, lambda source: is_under and source is clause)
            if draft.stay_minutes not in (0, token.number) or (threshold and threshold.is_max):
                return False
            draft.stay_minutes = round(token.number)
        elif token.kind == "time_range" and self._day:
            self._apply_time_range(token.time_range, clause, draft, self._day)
        elif token.kind == "time" and self._day:
            self._apply_time(token, clause, draft, self._day)
        else:
            return False
        return True

    def _apply_time_range(self, hours: TimeRange, clause: Clause, draft: _StopDraft, day: date) -> None:
        """Record `hours` as the window in which to arrive, or else as the stay itself."""
        hours = hours._replace(start=draft.resolve_time(hours.start))
        start_minute, end_minute = resolve_time_range(hours, None)
        start = combine_day_and_minute(day, start_minute)
        end = combine_day_and_minute(day, end_minute + DAY_MINUTES * (end_minute <= start_minute))
        is_arrival = clause.has_cue("arrival") and not clause.has_kind("stay")
        stays = [token.number for token in self._statement.get_tokens("nminutes")]
        # A stay that is stated beside the hours, and not as their length, starts on arrival.
        is_separate = (
            bool(stays) and not clause.has_kind("stay", "nminutes") and clause.has_kind("go", "reach")
        )
        if is_arrival or is_separate or (stays and max(stays) != (end_minute - start_minute) % DAY_MINUTES):
            draft.not_before, draft.by = start, end
        else:
            draft.by, draft.until = start, end

    def _apply_time(self, token: Token, clause: Clause, draft: _StopDraft, day: date) -> None:
        minute = draft.resolve_time(token.time).minute + DAY_MINUTES * token.time.is_next_day
        moment = combine_day_and_minute(day, minute)
        if (arrival := draft.by or draft.at) and not token.time.is_resolved and moment < arrival:
            moment += timedelta(minutes=NOON)
        field_name = self._choose_time_field(token, clause)
        stated = getattr(draft, field_name)
        if stated not in (None, moment) and not (field_name == "at" and moment == draft.by):
            raise ParseError(f"it gives two times for one stop ({token.text})")
        setattr(draft, field_name, stated or moment)

    def _choose_time_field(self, token: Token, clause: Clause) -> str:
        """Return the field of `_StopDraft` that a time sets: `until`, `not_before`, `by` or `at`."""
        before, after = clause.split_at(token)
        kinds = [kind for kind in list_kinds(before) if kind != "dates"]
        is_until = kinds[-1:] in (["until"], ["reach"], ["to"]) and not find_token(after[:1], "before")
        is_departure = clause.has_kind("leave", "work") and clause.stance in ("refuse", "only", "permit")
        if is_until or is_departure or kinds[-2:] == ["until", "at"]:
            return "until"
        boundary = find_boundary(self._statement, token)
        if boundary == "start" and not clause.is_refusal:
            return "at" if "from" in kinds or clause.has_kind("onward") else "not_before"
        return "by" if boundary else "at"
