"""Frames for amounts of time and distance: gaps, breaks, rest, working hours and kilometres."""

from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.parser.frames.measures import check_measure_source
from fleet.preferences.parser.frames.orders import build_order_filter
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import LOCATIONS, MEASURES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.values import NOON
from fleet.preferences.parser.vocabulary import load_accounted_kinds
from fleet.preferences.rules import Rule
from fleet.preferences.rules.breaks import Breaks
from fleet.preferences.rules.distance import Distance
from fleet.preferences.rules.gap import Gap
from fleet.preferences.rules.hours import Hours
from fleet.preferences.rules.rest import Rest


def parse_gap(statement: Statement) -> list[Rule]:
    """Parse a limit on the time between two orders: "Leave at least an hour between loads"."""
    durations = statement.get_tokens("nminutes")
    is_periodic = statement.states_kind("per") and not statement.has_kind("between", "every", "single")
    if not durations or is_periodic or not _is_between_orders(statement, durations[-1]):
        return []
    pause_clauses = statement.find_clauses("rest", "stay", "between", "next")
    gap = ([token for token in durations if statement.clause_of[token] in pause_clauses] or durations)[-1]
    # The counts in "after one order" and "between two orders" are no limits.
    max_count = 2 if statement.has_kind("between") else 1
    counts = [token for token in statement.get_tokens("norders", "ntimes") if token.number <= max_count]
    statement.consume_tokens([gap, *counts])
    clause, comparison = statement.clause_of[gap], statement.find_comparison(gap)
    threshold = statement.find_threshold(gap, lambda source: source is clause and bool(comparison))
    other_amounts = [token for token in statement.get_tokens(*MEASURES) if token is not gap]
    orders = build_order_filter(statement, other_amounts)
    if threshold and threshold.is_max:
        return [Gap(max_minutes=round(gap.number), orders=orders)]
    return [Gap(min_minutes=round(gap.number), orders=orders)]


def _is_between_orders(statement: Statement, duration: Token) -> bool:
    if statement.has_kind("between") and statement.has_kind("order", "norders", "next", "single"):
        return True
    names_order = statement.has_kind("order", "norders", "single", "drop", "every", "next")
    is_after_order = names_order and statement.has_kind("finish", "drop", "after", "later")
    is_after_order |= statement.kinds >= {"stay", "next"}
    is_pause = statement.has_kind("rest", "stay", "next", "then")
    return is_after_order and is_pause and not statement.clause_of[duration].has_kind("consecutive")


def parse_breaks(statement: Statement) -> list[Rule]:
    """Parse a work time and a shorter break, in either order: "After 4 hours of driving, rest 30 minutes"."""
    durations = statement.get_tokens("nminutes")
    if len(durations) != 2 or statement.has_kind("per", "order", "norders", "take", "total", "permit"):
        return []
    pause, work = sorted(durations, key=lambda token: token.number)
    verb_tokens = filter_tokens(statement.tokens, "work", "rest", "stay")
    verbs = list(dict.fromkeys("work" if token.kind == "work" else "rest" for token in verb_tokens))
    expected_verbs = ["work", "rest"] if durations[0] is work else ["rest", "work"]
    is_interval = find_token(statement.clause_of[work].split_at(work)[0][-1:], "every")
    if verbs == ["rest"] and is_interval and work.number <= NOON:
        verbs = expected_verbs  # "Every 4 hours I need a 20 minute break"
    if verbs != expected_verbs or pause.value == work.value:
        return []
    is_linked = statement.has_kind("consecutive", "after", "later", "every", "then", "full", "over", "must")
    comparison, clause = statement.find_comparison(pause), statement.clause_of[pause]
    is_linked |= durations[0] is work and work in clause.tokens and not work.text.isascii()
    limits_pause = comparison and comparison.kind in ("atmost", "within", "under")
    refuses_pause = clause.is_refusal and work not in clause.tokens
    if not is_linked or limits_pause or refuses_pause or statement.clause_of[work].has_kind("single"):
        return []
    statement.consume_tokens(durations)
    statement.consume_values("ntimes", 1)
    return [Breaks(after_minutes=round(work.number), minutes=round(pause.number))]


def parse_rest(statement: Statement) -> list[Rule]:
    """Parse a daily rest: "I need 8 hours of unbroken rest every day"."""
    durations = statement.get_tokens("nminutes")
    has_days = statement.states_kind("per", "weekdays", "daypart", "dates")
    has_period = has_days or statement.has_kind("consecutive")
    is_trip = statement.has_kind("go", "reach") and statement.has_kind(*LOCATIONS)
    is_daily = has_period and statement.is_daily and not (is_trip and statement.states_kind("dates"))
    if not (durations and is_daily and _is_rest(statement, durations[0])):
        return []
    rest, clause = durations[0], statement.clause_of[durations[0]]
    threshold = statement.find_threshold(rest, lambda source: source is clause)
    comparison = statement.find_comparison(rest)
    if threshold and threshold.is_max and not (comparison and comparison.kind == "full"):
        raise ParseError(f"no rule can limit rest to {rest.text}")
    dayparts = {token.value for token in statement.get_tokens("daypart") if token in clause.tokens}
    if any(other.stance == "must" and other is not clause for other in statement.find_clauses("daypart")):
        raise ParseError(f"no rule can fix the time of day of {rest.text} of rest")
    if not 0 < rest.number < DAY_MINUTES or dayparts not in (set(), {"night"}, {"night", "day"}):
        return []
    # A range such as "7 to 8 hours" is satisfied by its lower end.
    statement.consume_tokens(durations[:2] if comparison and comparison.value == "interval" else [rest])
    statement.consume_kinds("unless", "daypart")
    if statement.has_kind("total") and not statement.has_kind("consecutive"):
        return [Hours(minutes=DAY_MINUTES - round(rest.number))]
    return [Rest(minutes=round(rest.number))]


def _is_rest(statement: Statement, duration: Token) -> bool:
    """Return whether `duration` measures rest, or an unbroken time without work."""
    clause = statement.clause_of[duration]
    if clause.has_kind("work") and clause.has_kind("over", "atmost"):
        return False
    is_about_work = clause.has_kind("work", "take", "deadhead", "order")
    if has_match("nminutes per? then rest", list_kinds(statement.tokens)):
        return False  # In "nine hours a day and then I stop", the hours are work.
    if clause.has_kind("rest", "stay") or (statement.has_kind("rest") and not is_about_work):
        return True
    is_limit = clause.has_kind("within", "under", "later")
    refuses_work = clause.is_refusal and clause.has_kind("work") and not is_limit
    return refuses_work and (clause.has_kind("consecutive", "atleast") or clause.tokens[0].kind != "neg")


def parse_working_hours(statement: Statement) -> list[Rule]:
    """Parse a maximum of work per period: "I work at most 11 hours a day"."""
    durations = statement.get_tokens("nminutes")
    # "55 hours a week max" has no word for work.
    is_bare_limit = statement.rule_kinds.issubset(load_accounted_kinds()["bare hours"])
    is_total = (is_bare_limit or statement.has_kind("work", "total")) and not statement.has_kind("single")
    if not durations or not is_total:
        return []
    duration, clause = durations[0], statement.clause_of[durations[0]]
    is_other_time = clause.has_kind("order", "deadhead") and not clause.has_kind("work")
    if is_other_time or clause.has_kind("consecutive"):
        return []
    threshold = statement.find_threshold(duration)
    period = statement.consume_period() or ("day" if statement.has_kind("weekdays") else None)
    if not period or not (statement.rests_on_reaching(duration) or (threshold and threshold.is_max)):
        return []
    statement.consumed.add(duration)
    return [Hours(minutes=round(duration.number), per=period)]


def parse_distance(statement: Statement) -> list[Rule]:
    """Parse a maximum distance per period: "At most 800 km of deadhead a month"."""
    has_unit = statement.has_kind("km") or (statement.has_kind("distance") and statement.context.uses_km)
    distances = statement.get_tokens("nkm") or (statement.get_tokens("num") if has_unit else [])
    if not distances or not statement.states_kind("per", "inmonth") or statement.has_kind("single"):
        return []
    clause = statement.clause_of[distances[0]]
    is_about_order = clause.has_kind("order", "take") and not {"deadhead", "per"} <= clause.kinds
    is_cumulative = statement.states_kind("per") or statement.has_kind("deadhead")
    if not statement.has_kind("total") and (is_about_order or not is_cumulative):
        return []
    threshold, period = statement.find_threshold(distances[0]), statement.consume_period()
    is_haul_only = statement.has_kind("haul") and not statement.has_kind("deadhead", "work")
    if not threshold or not threshold.is_max or is_haul_only:
        return []
    statement.consumed.add(distances[0])
    once = not statement.has_kind("perkm") and (statement.has_kind("once") or period == "day")
    loaded_too = not statement.has_kind("deadhead", "pickup")
    if not (loaded_too or clause.has_kind("deadhead", "pickup")):
        check_measure_source(statement, statement.find_clauses("deadhead", "pickup")[0], distances[0])
    return [Distance(at_most_km=threshold.value, per=period, loaded_too=loaded_too, once=once)]
