"""Frames for a single occasion: a promised listing, or an errand with its stops."""

from datetime import timedelta

from fleet.preferences.parser.frames.locations import consume_circle
from fleet.preferences.parser.frames.stops import StopCollector, combine_day_and_minute
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import LOCATIONS
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.rules import Rule
from fleet.preferences.rules.errand import Errand
from fleet.preferences.rules.presence import Presence
from fleet.preferences.rules.promise import Promise

_BARE_REFUSAL_KINDS = frozenset(("neg", "refuse", "take", "that", "order"))
_APPOINTMENT_KINDS = ("must", "time", "time_range", "nminutes", "stay", "then", "point", "ntimes", "home")
"""One of these distinguishes an errand from a mere mention of a date and a place."""


def parse_promise(statement: Statement) -> list[Rule]:
    """Parse a listing that the driver must accept: "I promised to take listing 88231"."""
    listing = statement.consume_first("id")
    if not listing or statement.refuses_kind("category", "place", "nkm", "dates"):
        return []
    clause = statement.clause_of[listing]
    is_fined_omission = statement.has_kind("must") or clause.has_kind("breach") or clause.fine
    # 不接 with a consequence in its clause means "if I do not take it".
    has_bare_refusal = any(other.kinds <= _BARE_REFUSAL_KINDS for other in statement.refusals)
    if (clause.is_refusal or has_bare_refusal) and not is_fined_omission:
        return []
    statement.consume_kinds("category", "place", "daypart")
    points = statement.consume_kinds("point")
    pickup = consume_circle(statement, points[:1], None) if points else None
    dates, time = statement.consume_first("dates"), statement.consume_first("time")
    day = dates.date_ranges[0].first if dates else None
    listed = combine_day_and_minute(day, time.time.minute) if day and time else None
    return [Promise(cargo_id=listing.label, pickup=pickup, listed=listed)]


def parse_errand(statement: Statement) -> list[Rule]:
    """Parse stops on given dates: "On March 9, be at the depot by 10:00 and stay two hours".

    A fine per minute makes the last stop a presence rule, and the errand then tolerates a late arrival.
    """
    if not _is_errand(statement) or not (stops := StopCollector(statement).build_stops()):
        return []
    statement.consume_kinds("advance", "delay")
    last_stop, per_minute_yuan = stops[-1], statement.context.fines.per_minute_yuan
    if per_minute_yuan is None:
        return [Errand(stops=stops)]
    if not (last_stop.until or last_stop.stay_minutes):
        raise ParseError(f"a fine of {per_minute_yuan:g} yuan per minute needs a time to stay until")
    end = last_stop.until or last_stop.by + timedelta(minutes=last_stop.stay_minutes)
    presence = Presence(place=last_stop.place, start=last_stop.by, end=end, fine_yuan=per_minute_yuan)
    if len(stops) == 1 and not any(clause.fine for clause in statement.clauses):
        return [presence]
    return [Errand(stops=tuple(stop.model_copy(update={"late_ok": True}) for stop in stops)), presence]


def _is_errand(statement: Statement) -> bool:
    is_appointment = statement.has_kind(*LOCATIONS) and statement.has_kind(*_APPOINTMENT_KINDS)
    if not is_appointment or not statement.states_kind("dates"):
        return False
    is_about_orders = any(not token.is_incidental for token in statement.get_tokens("norders", "category"))
    if is_about_orders or (statement.get_tokens("per") and not statement.context.fines.per_minute_yuan):
        return False
    for clause in statement.clauses:
        is_place_rule = clause.stance in ("refuse", "only") and clause.has_kind("place", "point")
        refuses_to_go = clause.is_refusal and clause.has_kind("that", "go")
        is_ban = refuses_to_go and not clause.has_kind("home", "fine")
        is_ban |= clause.is_refusal and clause.kinds <= {*_BARE_REFUSAL_KINDS, "then", "work"}
        if (is_ban or (is_place_rule and not clause.has_kind("later"))) and not clause.has_kind("leave"):
            return False
    movements = statement.find_clauses("go", "reach", "stay", "at", "must")
    return any(not clause.is_refusal and clause.has_kind(*LOCATIONS, "that") for clause in movements)
