"""Builds a sentence's rules from its clauses.

The clauses are partitioned into statements so that a frame matches every statement, and a rule consumes
every number, time, date, place and category. If no such partition exists, the sentence is refused.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pydantic import ValidationError

from fleet.core.validation import format_validation_error
from fleet.preferences.parser import amendments
from fleet.preferences.parser.accounting import find_unaccounted_word
from fleet.preferences.parser.amendments import ParsedStatement
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.composition import check_composition
from fleet.preferences.parser.conditions import check_conditions
from fleet.preferences.parser.constructions import check_constructions
from fleet.preferences.parser.context import ParseContext
from fleet.preferences.parser.cross_checks import check_rules
from fleet.preferences.parser.fine_units import apply_fine
from fleet.preferences.parser.frames import amounts, bans, counts, days, errands, locations, windows
from fleet.preferences.parser.permissions import check_permissions, is_permission
from fleet.preferences.parser.refusals import propagate_refusals
from fleet.preferences.parser.region_exclusions import find_region_exclusion
from fleet.preferences.parser.remarks import check_remark_conditions
from fleet.preferences.parser.scopes import apply_scopes, fill_unset_fields
from fleet.preferences.parser.shapes import check_shape
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import MEASURES, NAMES
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.parser.triggers import split_trigger
from fleet.preferences.rules import Rule
from fleet.preferences.rules.limit import Limit

FrameTable = list[tuple[Callable[[Statement], list[Rule]], tuple[str, ...]]]
"""Frames in order of priority, each with the token kinds of which a statement must have one."""

MAX_CLAUSES = 80
_MAX_STATEMENT_CLAUSES = 30
_APPOINTMENT_KINDS = ("errand", "presence", "promise")
# These rules span several clauses that might each match a smaller rule, so they are tried first.
_MULTI_CLAUSE_FRAMES: FrameTable = [
    (errands.parse_promise, ("id",)),
    (errands.parse_errand, ("dates",)),
    (locations.parse_curfew, ("home", "site", "point")),
    (locations.parse_area, ("box", "corners", "point")),
    (windows.parse_two_clause_window, ("time",)),
    (counts.parse_order_count, ("carry",)),
    (amounts.parse_breaks, ("nminutes",)),
]
_FRAMES: FrameTable = [
    (locations.parse_area, ("nkm",)),
    (locations.parse_visits, ("point", "home", "site")),
    (windows.parse_first_order, ("time",)),
    (windows.parse_window, ("time", "time_range")),
    (amounts.parse_gap, ("nminutes",)),
    (amounts.parse_rest, ("nminutes",)),
    (amounts.parse_working_hours, ("nminutes",)),
    (days.parse_streak, ("ndays",)),
    (days.parse_days_off, ("ndays",)),
    (amounts.parse_distance, ("nkm", "num")),
    (counts.parse_order_count, ("norders", "ntimes", "ndays")),
    (bans.parse_ban, (*NAMES, *MEASURES, "others", "local")),
    (days.parse_fixed_days_off, ("weekdays", "dates")),
]


def parse_rules(clauses: list[Clause], context: ParseContext) -> list[Rule]:
    """Return the rules of one sentence, each with the fine that its own clauses state, if any.

    Args:
        clauses: The sentence's clauses, after `extract_fines`. They are modified.
        context: The market, calendar and driver for which the sentence is parsed.

    Raises:
        ParseError: The rules would not account for the whole sentence.
    """
    if len(clauses) > MAX_CLAUSES:
        raise ParseError(f"it has {len(clauses)} clauses, and the limit is {MAX_CLAUSES}")
    if exclusion := find_region_exclusion(clauses, context):
        other_clauses = [clause for clause in clauses if clause is not exclusion.clause]
        return exclusion.apply_to_rules(parse_rules(other_clauses, context))
    check_conditions(clauses)
    propagate_refusals(clauses)
    trigger, clauses = split_trigger(clauses, context)
    search = _PartitionSearch(clauses, context)
    if not (parsed_statements := search.find_partition(0, None)):
        raise ParseError(search.failure_reason)
    rule_groups: list[list[Rule]] = []
    for parsed in parsed_statements:
        if parsed.replaces_previous:
            rule_groups.pop()
        elif len(parsed.rules) == 1:
            windows.check_night_of_day(parsed.statement, parsed.rules[0])
        if parsed.rules and not parsed.is_amendment:
            check_shape(parsed.statement, parsed.rules[-1])
        fine_clauses = _select_fine_clauses(clauses, parsed.statement.clauses)
        rules = [apply_fine(rule, fine_clauses) for rule in parsed.rules]
        rule_groups.append([fill_unset_fields(rule, after=trigger) for rule in rules])
    rules = list(dict.fromkeys(rule for group in rule_groups for rule in group))
    rules = _merge_order_ends([rule for rule in rules if not _is_redundant(rule, rules)])
    if not rules:
        raise ParseError("it forbids nothing and requires nothing")
    if (per_minute_yuan := context.fines.per_minute_yuan) and all(rule.kind != "presence" for rule in rules):
        raise ParseError(f"only a stay at a place can be fined {per_minute_yuan:g} yuan per minute")
    has_one_sum = len({rule.fine_yuan for rule in rules}) == 1
    is_fixed = has_one_sum and not any(rule.fare_share or rule.fine_per for rule in rules)
    if not is_fixed and any(cap.is_count for cap in context.fines.caps.values()):
        raise ParseError("a maximum number of fines needs one fixed sum for each violation")
    min_fine = min(rule.fine_yuan or 0 for rule in rules)
    if any(not cap.is_count and cap.amount < min_fine for cap in context.fines.caps.values()):
        raise ParseError(f"its cap is below its fine of {min_fine:g}")
    check_permissions(parsed_statements, rules)
    check_composition(parsed_statements, rules)
    for parsed in parsed_statements:
        if not any(rule.kind in _APPOINTMENT_KINDS for rule in parsed.rules):
            check_constructions(parsed.statement.clauses)
            check_remark_conditions(parsed.statement.clauses)
    check_rules(clauses, rules)
    return rules


def _select_fine_clauses(clauses: list[Clause], own_clauses: list[Clause]) -> list[Clause]:
    """Return the clauses that state the fine of the statement with `own_clauses`.

    A sentence's only fine applies to the rules before it, and to the later ones that it introduces.
    """
    fined = [clause for clause in clauses if clause.fine]
    if len(fined) != 1 or fined[0] in own_clauses:
        return own_clauses
    is_later = clauses.index(fined[0]) > clauses.index(own_clauses[-1])
    is_heading = own_clauses[0].follows_conjunction if fined[0].has_facts else fined[0] is clauses[0]
    return clauses if is_later or is_heading else own_clauses


def _is_redundant(rule: Rule, rules: list[Rule]) -> bool:
    """Return whether `rule` repeats another for some dates, which would fine one violation twice."""
    has_dates = bool(rule.first_date or rule.last_date)
    return has_dates and rule.model_copy(update={"first_date": None, "last_date": None}) in rules


def _merge_order_ends(rules: list[Rule]) -> list[Rule]:
    """Merge a ban on pickups and one on drops in the same region, which would fine a local order twice."""
    ends = {rule.counted_orders.ends for rule in rules}
    if ends != {"pickup", "drop"} or any(
        rule.counted_orders.negate or rule.counted_orders.to_regions for rule in rules
    ):
        return rules
    merged = {rule.map_filters(lambda orders: orders.model_copy(update={"ends": "either"})) for rule in rules}
    is_ban = all(isinstance(rule, Limit) and not (rule.at_most or rule.after) for rule in rules)
    return list(merged) if is_ban and len(merged) == 1 else rules


def _is_about_orders(rule: Rule) -> bool:
    return rule.kind in ("limit", "quota") or getattr(rule, "mode", "") == "no_orders"


class _PartitionSearch:
    """A backtracking search for a partition of `clauses` into statements that can all be parsed."""

    def __init__(self, clauses: list[Clause], context: ParseContext) -> None:
        self._clauses, self._context = clauses, context
        self.failure_reason = "it states nothing that a rule can check"
        self._failure_index = -1
        self._failed_starts: set[int] = set()

    def find_partition(self, start: int, previous: ParsedStatement | None) -> list[ParsedStatement] | None:
        """Parse the clauses from index `start`, or return None.

        `previous` is the last earlier statement that has rules.
        """
        if start == len(self._clauses):
            return []
        if start not in self._failed_starts:
            for parsed in self._iter_candidates(start, previous):
                end = start + len(parsed.statement.clauses)
                if (remainder := self.find_partition(end, parsed if parsed.rules else previous)) is not None:
                    return [parsed, *remainder]
            self._failed_starts.add(start)
        return None

    def _iter_candidates(self, start: int, previous: ParsedStatement | None) -> Iterator[ParsedStatement]:
        """Yield the parses from `start`: multi-clause rules longest first, then others shortest first."""
        statements = [Statement(self._clauses[start:end], self._context) for end in self._list_ends(start)]
        for statement in reversed(statements):
            if rules := self._match_frames(statement, _MULTI_CLAUSE_FRAMES):
                yield ParsedStatement(statement, rules)
        for statement in statements:
            if previous and (amendment := self._parse_amendment(statement, previous)):
                yield replace(amendment, is_amendment=True)
            elif rules := self._match_frames(statement, _FRAMES):
                parsed = ParsedStatement(statement, rules)
                yield amendments.link_to_previous(parsed, previous) if previous else parsed
            elif is_permission(statement):
                yield ParsedStatement(statement, [])

    def _list_ends(self, start: int) -> list[int]:
        """Return the indexes at which a statement that begins at `start` may end.

        A clause with no facts stays with the previous clause, unless it introduces the next one.
        """
        clauses, ends = self._clauses, []
        for end in range(start + 1, min(len(clauses), start + _MAX_STATEMENT_CLAUSES)):
            clause = clauses[end]
            is_condition = clause.has_kind("unless", "if") and not clause.stance
            is_trailing = clause.separator == "" or not any(later.has_facts for later in clauses[end + 1 :])
            if not clause.has_facts or (is_condition and is_trailing):
                continue
            index = end
            while index > start + 1 and clauses[index].separator != "stop":
                if clauses[index - 1].has_facts:
                    break
                index -= 1
            opening = clauses[index]
            is_introduction = opening.has_kind("per", "single", "every", "pickup", "if")
            is_introduction &= not opening.is_refusal and not opening.has_kind("fine")
            ends += [index, end] if is_introduction or opening.separator == "stop" else [end]
        if len(clauses) - start <= _MAX_STATEMENT_CLAUSES:
            ends.append(len(clauses))
        return list(dict.fromkeys(ends))

    def _match_frames(self, statement: Statement, frames: FrameTable) -> list[Rule]:
        """Return the rules of the first frame that consumes all the statement's facts, or an empty list."""
        for frame, required_kinds in frames:
            if statement.kinds.isdisjoint(required_kinds):
                continue
            statement.consumed.clear()
            try:
                if rules := frame(statement):
                    rules = apply_scopes(statement, rules)
                    token = statement.find_unconsumed(with_incidental=_is_about_orders(rules[0]))
                    if not (
                        token := token or find_unaccounted_word(statement.clauses, rules, statement.consumed)
                    ):
                        return rules
                    self._record_failure(statement, f"{token.text!r} fits no rule")
            except ParseError as error:
                self._record_failure(statement, str(error))
            except ValidationError as error:
                self._record_failure(statement, format_validation_error(error))
        statement.consumed.clear()
        return []

    def _record_failure(self, statement: Statement, reason: str) -> None:
        """Keep the first failure at the furthest clause, which is the likeliest cause of a refusal."""
        clause = statement.clauses[0]
        if clause in self._clauses and (index := self._clauses.index(clause)) > self._failure_index:
            self._failure_index, self.failure_reason = index, reason

    def _parse_amendment(self, statement: Statement, previous: ParsedStatement) -> ParsedStatement | None:
        rules = amendments.amend_weekdays(statement, previous.rules)
        if (
            rules
            and not statement.find_unconsumed()
            and not find_unaccounted_word(statement.clauses, rules, statement.consumed)
        ):
            return ParsedStatement(statement, rules, replaces_previous=True)
        expanded = amendments.expand_ellipsis(statement, previous.statement)
        if not expanded or self._match_frames(statement, _FRAMES):
            return None
        rules = self._match_frames(expanded, _MULTI_CLAUSE_FRAMES + _FRAMES)
        return amendments.link_to_previous(ParsedStatement(statement, rules), previous) if rules else None
