"""Decides what an amount measures about an order, and turns limits on it into ranges."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import LIMITS
from fleet.preferences.parser.tokens import ParseError, Token, list_kinds
from fleet.preferences.rules.filters import Range

FilterFields = dict[str, tuple[str, ...] | str | Range]
"""Keyword arguments for `OrderFilter`."""

_NON_HAUL_TIME_KINDS = ("deadhead", "pickup", "rest", "stay", "between", "consecutive", "after", "next")


class RangeLimit(NamedTuple):
    """One end of a `Range`, with the field of `OrderFilter` that it limits, such as `haul_km`."""

    measure: str
    side: Literal["over", "under"]
    value: float


def find_measure(statement: Statement, amount: Token) -> str:
    """Return the field of `OrderFilter` that `amount` measures. Raise `ParseError` if it is unclear."""
    clause = statement.clause_of[amount]
    if amount.kind in ("nrate", "nkg"):
        return "yuan_per_km" if amount.kind == "nrate" else "weight_kg"
    if amount.kind == "nyuan" or (amount.kind == "num" and clause.has_kind("price")):
        is_rate = statement.has_kind("perkm") and not statement.has_kind("fine")
        return "yuan_per_km" if is_rate else "price_yuan"
    if amount.kind == "nminutes":
        is_pause = has_match("nminutes within neg", list_kinds(clause.tokens))  # 一小时内不接单
        is_other_time = is_pause or clause.has_kind(*_NON_HAUL_TIME_KINDS)
        names_order = statement.has_kind("order", "take", "single", "haul", "duration", "norders")
        if is_other_time or not (names_order or clause.has_cue("one trip")):
            raise ParseError(f"it is unclear what takes {amount.text}")
        return "haul_minutes"
    if amount.kind == "num" and not (
        statement.context.uses_km and clause.has_kind("distance", "haul", "deadhead")
    ):
        raise ParseError(f"{amount.text} has no unit")
    if clause.has_cue("round trip") or (clause.has_kind("total") and clause.text.isascii()):
        raise ParseError(f"no rule can limit a round trip to {amount.text}")
    if clause.has_cue("reposition") and not statement.has_kind("pickup", "order"):
        raise ParseError(f"no rule can limit one reposition to {amount.text}")
    kinds_after = [token.kind for token in clause.split_at(amount)[1] if token.kind != "distance"]
    if kinds_after[:2] in (["from", "place"], ["of", "place"]) and clause.text.isascii():
        raise ParseError(f"no rule can select orders by their distance, {amount.text}, from a place")
    # The nearest clause that mentions a leg decides. The sort is stable, so an earlier clause wins a tie.
    index = statement.clauses.index(clause)
    for other in sorted(statement.clauses, key=lambda other: abs(statement.clauses.index(other) - index)):
        is_pickup = other.has_kind("pickup") and not other.has_kind("drop", "ends", "place")
        if is_pickup or other.has_kind("deadhead"):
            check_measure_source(statement, other, amount)
            return "pickup_km"
        if other.has_kind("haul", "ends", "drop", "long") and not _is_commentary(statement, other, clause):
            break
    if clause.has_kind("home", "site", "radius", "leave"):
        raise ParseError(f"it is unclear where {amount.text} is measured from")
    return "haul_km"


def check_measure_source(statement: Statement, source: Clause, amount: Token) -> None:
    """Raise `ParseError` if `source`, which names the distance that `amount` limits, is only a reason."""
    if _is_commentary(statement, source, statement.clause_of[amount]):
        raise ParseError(f"it is unclear whether {source.text!r} says what {amount.text} measures")


def _is_commentary(statement: Statement, clause: Clause, amount_clause: Clause) -> bool:
    """Return whether `clause` is a reason or a comment, and not the topic of the limit in `amount_clause`."""
    if clause is amount_clause or clause.has_facts:
        return False
    if clause.is_remark or clause.is_reason or clause.has_kind("because"):
        return True
    if clause.is_complaint and amount_clause.has_kind("single", "haul"):
        return True
    is_trailing = statement.clauses.index(clause) > statement.clauses.index(amount_clause)
    is_limit_complete = bool(amount_clause.stance) or amount_clause.has_kind(*LIMITS)
    has_predicate = clause.has_kind("refuse", "take", "over", "under", "unknown")
    return is_trailing and is_limit_complete and has_predicate and not clause.has_kind("fine")


def merge_limits(limits: Iterable[RangeLimit]) -> FilterFields:
    """Return a `Range` for each measure. Raise `ParseError` if two limits conflict or leave a range empty."""
    bounds_by_measure: dict[str, dict[str, float]] = {}
    for limit in limits:
        bounds = bounds_by_measure.setdefault(limit.measure, {})
        if bounds.setdefault(limit.side, limit.value) != limit.value:
            raise ParseError(f"it gives a second limit of {limit.value:g} for {limit.measure}")
        if len(bounds) == 2 and bounds["over"] >= bounds["under"]:
            raise ParseError(f"no order has {limit.measure} {Range(**bounds)}")
    return {measure: Range(**bounds) for measure, bounds in bounds_by_measure.items()}
