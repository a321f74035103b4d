"""Builds the filter for the orders that a statement describes by goods, places, distance, time or fare."""

from fleet.preferences.parser.frames.measures import FilterFields, RangeLimit, find_measure, merge_limits
from fleet.preferences.parser.frames.regions import build_region_fields
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import AMOUNTS, FACTS, MEASURES, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, count_values, filter_tokens
from fleet.preferences.parser.values import EquipmentType
from fleet.preferences.rules import OrderFilter


def build_order_filter(statement: Statement, amounts: list[Token] | None = None) -> OrderFilter:
    """Consume and return the orders that a statement describes, as in "five fruit loads of over 100 km".

    Args:
        statement: The statement, all of whose names describe the orders.
        amounts: The amounts that describe the orders. By default, all those of a kind in `MEASURES`.

    Raises:
        ParseError: The description is ambiguous, or no single filter can express it.
    """
    clause_of = statement.clause_of
    refers_back = statement.has_kind("that") and not statement.states_kind(*NAMES)
    names = statement.get_tokens(*NAMES, with_optional=refers_back)
    statement.consume_tokens(names)
    # A name in a remark is ignored if the rule itself has a name of that kind.
    stated_kinds = {name.kind for name in names if not name.is_incidental}
    names = [name for name in names if not (name.is_incidental and name.kind in stated_kinds)]
    own_clauses = {
        clause_of[name] for name in names if clause_of[name].stance or clause_of[name].has_kind(*AMOUNTS)
    }
    if len(own_clauses) > 1 and count_values(names) > 1:
        raise ParseError(f"it is about several kinds of order: {', '.join(name.text for name in names)}")
    points = statement.get_tokens("point")
    statement.consume_tokens(point for point in points if clause_of[point].has_kind("place"))
    amounts = statement.get_tokens(*MEASURES) if amounts is None else amounts
    fields = consume_names(statement, names)
    fields |= merge_limits(_consume_limit(statement, amount) for amount in amounts)
    if statement.has_kind("long") and not fields.keys() & {"haul_km", "haul_minutes"}:
        raise ParseError("it does not say how long a long haul is")
    negate = any(clause_of[name].has_kind("other") for name in names)
    if negate and len(fields.keys() - {"ends"}) > 1:
        raise ParseError(f"no rule can combine {' with '.join(token.text for token in names + amounts)}")
    return OrderFilter(**fields, negate=negate)


def _consume_limit(statement: Statement, amount: Token) -> RangeLimit:
    if not (comparison := statement.find_comparison(amount)):
        raise ParseError(f"it does not say over or under {amount.text}")
    statement.consumed.add(amount)
    is_over = comparison.kind in ("over", "atleast", "full")
    return RangeLimit(find_measure(statement, amount), "over" if is_over else "under", amount.number)


def consume_names(statement: Statement, names: list[Token], is_allowlist: bool = False) -> FilterFields:
    """Consume the categories and places in `names`, and return the filter fields that match them."""
    statement.consume_tokens(names)
    for name in names:
        _check_remark_name(statement, name)
    places = filter_tokens(names, "place")
    fields = build_region_fields(statement, places, is_allowlist) if places else {}
    if categories := [name for token in filter_tokens(names, "category") for name in token.categories]:
        field_names = {
            "equipment" if isinstance(name, EquipmentType) else "categories" for name in categories
        }
        if len(field_names) > 1:
            raise ParseError(f"no rule can list goods together with trailer types: {', '.join(categories)}")
        fields[field_names.pop()] = tuple(dict.fromkeys(map(str, categories)))
    return fields


def _check_remark_name(statement: Statement, name: Token) -> None:
    """Refuse a name that only a remark has, unless the rule refers to it or has no other fact."""
    clause = statement.clause_of[name]
    if not (clause.is_remark or name.is_optional) or clause.directive or statement.has_kind("that"):
        return
    facts = [token for token in statement.get_tokens(*FACTS) if token not in clause.tokens]
    if facts and all(token.value != name.value for token in facts):
        raise ParseError(f"it is unclear whether the rule is only about {name.text}")
