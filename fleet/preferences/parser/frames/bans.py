"""The frame for orders to refuse: bans, allowlists, and limits on a single order."""

from itertools import pairwise
from typing import Literal, NamedTuple

from fleet.geo.gazetteer import find_district
from fleet.geo.gazetteer.reverse import find_nearest_city
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.frames.measures import RangeLimit, find_measure, merge_limits
from fleet.preferences.parser.frames.name_stances import (
    check_allowlist_scope,
    check_only_scope,
    is_allowlisted,
    is_required,
)
from fleet.preferences.parser.frames.orders import build_order_filter, consume_names
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import EXCEPTIONS, LIMITS, MEASURES, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, count_values, filter_tokens, find_token
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.limit import Limit


class _StatedLimit(NamedTuple):
    fined: RangeLimit
    """The values for which an order is fined."""
    is_refused: bool
    """True for "no hauls over 200 km", which describes the fined side, and false for "at most 200 km"."""


def parse_ban(statement: Statement) -> list[Rule]:
    """Parse a ban: "No coal, and no hauls over 200 km".

    Conditions on different sides of a conjunction are separate bans. All others narrow one ban.
    """
    measures, periods = statement.get_tokens(*MEASURES), statement.get_tokens("per")
    subjects = statement.get_tokens(*NAMES) + measures or statement.get_tokens(*NAMES, with_optional=True)
    if not subjects:
        return _parse_home_region(statement)
    if statement.has_kind("rest") and statement.states_kind("nminutes"):
        return []
    if statement.has_value("per", "week") and not statement.has_kind("weekdays", "single"):
        return []  # A ban for one week needs dates.
    is_sum = any(token.value != "day" for token in periods) or statement.has_kind("total")
    is_about_one_order = statement.has_kind("single") or (statement.has_kind("order", "take") and not is_sum)
    if periods and measures and not is_about_one_order:
        return []
    subjects.sort(key=statement.tokens.index)
    subjects = [token for token in subjects if not _consume_repeated_name(statement, token, subjects)]
    groups = [subjects[:1]]
    for previous, token in pairwise(subjects):
        if _starts_new_ban(statement, token, previous):
            groups.append([])
        groups[-1].append(token)
    return [Limit(orders=orders) for group in groups for orders in _build_fined_filters(statement, group)]


def _parse_home_region(statement: Statement) -> list[Rule]:
    """Parse "I never leave the province", which means the province in which the driver starts."""
    border = next((token for token in statement.get_tokens("others", "local") if token.value), None)
    if not border or statement.clause_of[border].stance != ("only" if border.kind == "local" else "refuse"):
        return []
    if not (start_point := statement.context.get_start_point()):
        return []
    start = find_district(*start_point) or find_nearest_city(*start_point)
    region = next((place for place in start.lineage if place.level == border.value), start.lineage[0])
    if region.level == "country":
        raise ParseError(f"the gazetteer has no {border.value} at {start_point.lat:g}, {start_point.lng:g}")
    names = statement.context.list_market_names([region])
    return [Limit(orders=OrderFilter(regions=names, ends="both", negate=True))]


def _starts_new_ban(statement: Statement, token: Token, previous: Token) -> bool:
    clause = statement.clause_of[token]
    is_listed = clause.separator == "comma" and clause.tokens[0] is token and token.kind == previous.kind
    is_alternative = (clause.separator in ("conj", "also") or is_listed) and not clause.has_kind(*EXCEPTIONS)
    return is_alternative and clause is not statement.clause_of[previous]


def _consume_repeated_name(statement: Statement, name: Token, subjects: list[Token]) -> bool:
    """Consume `name` and return True if it is in a remark, and the ban repeats it or says "this kind"."""
    clause_of = statement.clause_of
    if name.kind not in NAMES or clause_of[name].stance or not clause_of[name].has_kind("unknown"):
        return False
    if not (banned := [token for token in filter_tokens(subjects, name.kind) if clause_of[token].stance]):
        return False
    is_repeated = any(set(name.members) <= set(token.members) for token in banned)
    if not is_repeated and not any(clause_of[token].has_kind("that") for token in banned):
        raise ParseError(f"it is unclear whether the ban includes {name.text}")
    statement.consumed.add(name)
    return True


def _build_fined_filters(statement: Statement, subjects: list[Token]) -> list[OrderFilter]:
    """Return the fined orders: one filter for all refused subjects, and one for each requirement."""
    if conditional_filter := _build_conditional_filter(statement, subjects):
        return [conditional_filter]
    _check_single_ban(statement, subjects)
    refused_names: list[Token] = []
    required_names: list[Token] = []
    refused_limits: list[RangeLimit] = []
    required_limits: list[RangeLimit] = []
    for token in subjects:
        exceptions = filter_tokens(statement.clause_of[token].tokens, *EXCEPTIONS)
        statement.consume_tokens([token, *exceptions])
        if token.kind in NAMES:
            names = required_names if is_required(statement, token, bool(exceptions)) else refused_names
            names.append(token)
        else:
            limit = _parse_limit(statement, token, bool(exceptions))
            (refused_limits if limit.is_refused else required_limits).append(limit.fined)
    if any(statement.find_stance(token)[0] == "only" for token in subjects):
        check_only_scope(statement)
    refused_ranges = merge_limits(refused_limits)
    if (required_limits and refused_names) or (required_names and (refused_limits or refused_names)):
        raise ParseError(f"no rule can combine {' with '.join(token.text for token in subjects)}")
    refused_fields = consume_names(statement, refused_names) | refused_ranges
    filters = [OrderFilter(**refused_fields)] if refused_fields else []
    # "Fruit runs must be under 100 km" limits fruit, but "only fruit, under 100 km" is also an allowlist.
    is_allowlist = not required_limits or any(is_allowlisted(statement, name) for name in required_names)
    name_fields = consume_names(statement, required_names, is_allowlist)
    if name_fields and is_allowlist:
        check_allowlist_scope(statement)
        filters.append(OrderFilter(**name_fields, negate=True))
        name_fields = {}
    return filters + [OrderFilter(**name_fields, **merge_limits([limit])) for limit in required_limits]


def _build_conditional_filter(statement: Statement, subjects: list[Token]) -> OrderFilter | None:
    """Parse "Over 200 km I need at least 800 yuan", which fines the orders that are both long and cheap."""
    if len(subjects) != 2 or find_token(subjects, *NAMES):
        return None
    condition, requirement = subjects
    comparison = statement.find_comparison(condition)
    if not comparison or comparison.kind in LIMITS or condition.kind == requirement.kind:
        return None
    before, _ = statement.clause_of[condition].split_at(condition)
    if (
        find_token(before, "neg", "refuse", "only", "must")
        or statement.clause_of[requirement].follows_conjunction
    ):
        return None
    if (limit := _parse_limit(statement, requirement, is_exception=False)).is_refused:
        return None
    statement.consume_tokens(subjects)
    orders, limits = build_order_filter(statement, [condition]), [limit.fined]
    otherwise = find_token(statement.clause_of[requirement].tokens, "otherwise")
    clause = statement.clause_of[condition]
    if bool(otherwise) != (clause.has_kind("any", "permit") and not clause.is_refusal):
        raise ParseError(
            f"it is unclear whether {requirement.text} applies with {condition.text} or without it"
        )
    if otherwise:
        # In "over 900 yuan any distance, otherwise at most 80 km", the limit is for the other orders.
        statement.consume_tokens([otherwise])
        side: Literal["over", "under"] = "under" if comparison.kind in ("over", "full") else "over"
        orders = OrderFilter()
        limits.append(RangeLimit(find_measure(statement, condition), side, condition.number))
    return orders.model_copy(update=merge_limits(limits))


def _check_single_ban(statement: Statement, subjects: list[Token]) -> None:
    sources = {source for _, source in map(statement.find_stance, subjects)}
    rule_count = sum(source.has_facts and not source.has_kind("unless", "except") for source in sources)
    if rule_count > 1 and count_values(subjects) > 1:
        raise ParseError(f"it states separate rules for {' and '.join(token.text for token in subjects)}")
    for name in filter_tokens(subjects, *NAMES):
        clause, (_, source) = statement.clause_of[name], statement.find_stance(name)
        is_topic = clause.is_remark and not clause.stance and source is not clause
        source_names = {member for token in filter_tokens(source.tokens, *NAMES) for member in token.members}
        has_own_subject = (
            source_names.isdisjoint(name.members) if source_names else _is_residence(clause, source)
        )
        if is_topic and has_own_subject and not source.has_kind("that"):
            raise ParseError(f"it is unclear whether the ban includes {name.text}")
    for first, second in pairwise(filter_tokens(subjects, *NAMES)):
        is_condition = statement.clause_of[first].has_kind("if", "after", "later", "finish")
        if is_condition and first.kind == second.kind and first.value != second.value:
            raise ParseError(f"no rule can make a ban on {second.text} depend on an order for {first.text}")


def _is_residence(clause: Clause, source: Clause) -> bool:
    """Return whether `clause` says where the driver lives, which `source` is then unlikely to ban."""
    is_base = clause.has_kind("home", "site") or clause.has_cue("residence")
    return is_base and not source.has_kind("others", "leave", "only")


def _parse_limit(statement: Statement, amount: Token, is_exception: bool) -> _StatedLimit:
    """Return what `amount` measures and which side of it is fined, or raise `ParseError`."""
    clause, measure = statement.clause_of[amount], find_measure(statement, amount)
    comparison, (stance, _) = statement.find_comparison(amount) or Token(""), statement.find_stance(amount)
    is_explicit = comparison.kind in LIMITS
    threshold = statement.find_threshold(amount, lambda _: not is_exception)
    # "Not at most 100 km" could mean either side.
    is_negated = clause.is_refusal and not is_exception and not clause.has_kind("over", "under")
    is_bare_fare = not comparison.kind and measure in ("price_yuan", "yuan_per_km")
    if not threshold or is_bare_fare or (is_explicit and is_negated) or stance == "like":
        raise ParseError(f"it is unclear whether {amount.text} is a minimum or a maximum")
    # With no stance, "hauls under 200 km" is a requirement, but "over 200 km" may be the topic of a ban.
    is_requirement = clause.has_kind("price", "deadhead", "pickup") or comparison.value == "post"
    is_requirement |= clause.tokens[0].kind == "order"
    is_requirement &= not statement.has_kind("unknown", "of", "any", "if")
    is_neutral = stance == "do" or (not stance and not is_requirement)
    is_description = comparison.kind in ("over", "under", "full") and comparison.value != "interval"
    if is_neutral and is_description and not is_exception:
        raise ParseError(f"it does not say whether {comparison.text} {amount.text} is refused or required")
    if is_exception and not statement.refusals:
        raise ParseError(f"it is unclear which rule {amount.text} is an exception to")
    if stance == "permit" and not is_explicit and not statement.refusals:
        raise ParseError(f"it allows {amount.text} but forbids nothing")
    states_minimum = clause.has_kind("deadhead") or (is_explicit and clause.has_kind("pickup"))
    if measure == "pickup_km" and not (threshold.is_max or states_minimum):
        raise ParseError(f"it is unclear what {amount.text} measures")
    fined_kinds = ("over", "full") if threshold.is_max else ("under", "within")
    is_refused = is_exception or (stance == "refuse" and comparison.kind in fined_kinds)
    fined = RangeLimit(measure, "over" if threshold.is_max else "under", amount.number)
    return _StatedLimit(fined, is_refused)
