"""Decides which end of an order a place is about, and recognises routes from one place to another."""

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.frames.measures import FilterFields
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import AMOUNTS
from fleet.preferences.parser.tokens import (
    ParseError,
    Token,
    count_values,
    filter_tokens,
    find_token,
    list_kinds,
)
from fleet.preferences.parser.vocabulary import load_cues

_DIRECTION_KINDS = {"reach", "to", "drop", "go"}
_NEUTRAL_KINDS = ("at", "take", "work", "order", "of")
"""These may stand between the two places of a route."""
_ENDS_ELSEWHERE = "ends at? any? (other | $)"
"""A ban on "loading or unloading outside Foshan" requires both ends to be in Foshan."""
_TWO_WAY_MESSAGE = "a rule can have a route in one direction only"


def build_region_fields(statement: Statement, places: list[Token], is_allowlist: bool) -> FilterFields:
    """Return the filter fields `regions` and `ends` for `places`, and `to_regions` if they are a route.

    If the statement names no end, an allowlist applies to both ends, and any other filter to either end.

    Raises:
        ParseError: The ends are ambiguous, a route runs both ways, or only a place's centre is meant.
    """
    for place in places:
        before, after = statement.clause_of[place].split_at(place)
        for token in before[-2:] + after[:1]:
            if token.text in load_cues("centre"):
                raise ParseError(f"no rule can name a part of {place.text} by {token.text!r}")
    clause, context = statement.clause_of[places[0]], statement.context
    if len(places) == 2 and places[1] in clause.tokens and _is_route(clause, *places):
        has_return = any(token.text == "back" for token in statement.get_tokens("go"))
        is_two_way = has_return or statement.has_value("unknown", "reverse") or statement.has_kind("ends")
        if is_allowlist or is_two_way:
            raise ParseError(_TWO_WAY_MESSAGE)
        origins, destinations = (context.list_market_names(token.places) for token in places)
        return {"regions": origins, "ends": "pickup", "to_regions": destinations}
    if count_values(filter_tokens(clause.tokens, "place")) > 1 and not clause.has_kind("point"):
        raise ParseError(f"it is unclear whether {clause.text!r} states a route or a list of places")
    if not is_allowlist and any(_is_between_places(statement.clause_of[place], place) for place in places):
        raise ParseError(_TWO_WAY_MESSAGE)
    ends = {_find_order_end(statement.clause_of[place], place) for place in places}
    source = statement.find_stance(places[0])[1]
    if ends == {None} and len(places) == 1 and not clause.stance:  # "Meizhou? I don't unload there."
        ends = {None if source.has_facts else _find_order_end(source, source.tokens[0])}
    if is_allowlist and source.is_refusal and has_match(_ENDS_ELSEWHERE, list_kinds(source.tokens)):
        ends = {"both"}
    if count_values(places) > 1 and len(ends) > 1:
        raise ParseError(f"it is unclear which end each of {', '.join(place.text for place in places)} is")
    named_ends = [end for end in ends if end] or ["both"]
    end = "either" if len(named_ends) > 1 or (named_ends == ["both"] and not is_allowlist) else named_ends[0]
    if statement.has_value("ends", "and") and not is_allowlist:
        if not statement.has_kind("that", "of"):
            raise ParseError(f"it is unclear whether one end or both ends are in {places[0].text}")
        end = "both"  # "Loads that start and end in Foshan"
    if not is_allowlist and any(_is_within(statement.clause_of[place], place) for place in places):
        end = "both"
    regions = context.list_market_names(place for token in places for place in token.places)
    return {"regions": regions, "ends": end}


def _is_route(clause: Clause, origin: Token, destination: Token) -> bool:
    kinds = list_kinds(clause.tokens)
    start, end = clause.tokens.index(origin), clause.tokens.index(destination)
    connectors = [kind for kind in kinds[start + 1 : end] if kind not in _NEUTRAL_KINDS]
    following = kinds[end + 1 : end + 2]
    if connectors == ["pickup"]:
        return following == ["drop"]  # 广州装货深圳卸货
    directions = connectors[1:] if connectors[:1] == ["pickup"] else connectors
    return bool(directions) and set(directions) <= _DIRECTION_KINDS and following != ["pickup"]


def _is_destination(clause: Clause, place: Token) -> bool:
    """Return whether `place` is that of 去广州的单. In 接到广州的单, 到 may belong to the verb."""
    before, after = clause.split_at(place)
    is_received = [token.text for token in before[-2:]] == ["接", "到"]
    return (
        bool(before and find_token(after[:1], "of"))
        and before[-1].text in load_cues("towards")
        and not is_received
    )


def _is_within(clause: Clause, place: Token) -> bool:
    """Return whether the orders are those "within Shenzhen" or 深圳市内, which start and end there."""
    before, after = clause.split_at(place)
    is_english = list_kinds(before[-2:]) == ["order", "within"] and not clause.has_kind("nkm")
    return is_english or (place.text.endswith("市") and [token.text for token in after[:1]] == ["内"])


def _is_between_places(clause: Clause, token: Token) -> bool:
    """Return whether `token` is the list of places in "between A and B"."""
    before, after = clause.split_at(token)
    return len(token.places) > 1 and bool(find_token(before[-1:] + after[:1], "between"))


def _check_verb_end(clause: Clause, place: Token) -> None:
    """Refuse "I won't deliver Foshan loads", where the verb's object is the order and not `place`."""
    before, after = clause.split_at(place)
    kinds = list_kinds(after)
    is_attribute = has_match("^ pickup? of? [order category]", kinds) or find_token(before[-1:], "norders")
    is_drop_named = _is_destination(clause, place) or any(
        token.kind in _DIRECTION_KINDS and token.text not in load_cues("transitive drop")
        for token in before[-1:]
    )
    is_end_named = is_drop_named or find_token(before[-1:], "at")
    if is_attribute and not is_end_named and clause.has_kind("drop"):
        raise ParseError(f"it is unclear whether the orders start or end in {place.text}")


def _find_order_end(clause: Clause, place: Token) -> str | None:
    """Return `pickup`, `drop`, `either` or `both` for `place`, or None if the clause names no end."""
    before = clause.split_at(place)[0][-2:]
    kinds = list_kinds(before)
    if len(before) == 2 and kinds[0] == "place" and kinds[1] in _DIRECTION_KINDS:
        raise ParseError(f"it is unclear which end each of {before[0].text}, {place.text} is")
    if ends := find_token(clause.tokens, "ends"):
        return "either" if ends.value == "or" else "both"
    _check_verb_end(clause, place)
    if kinds[-1:] == ["from"]:
        is_pickup = clause.has_kind("pickup") or kinds[0] != "refuse"  # "Stay away from" names no end.
    else:
        is_pickup = clause.has_kind("pickup") and not clause.has_kind("nkm")
    is_to = len(before) == 2 and before[1].text in ("to", "into")
    is_loads_to = is_to and (
        kinds[0] in ("order", "category", "haul", *AMOUNTS)
        or before[0].text in ("nothing", "anything", "haul")
    )
    is_loads_to |= [token.text for token in before] == ["to"]
    if is_loads_to or _is_destination(clause, place) or clause.has_kind("drop"):
        return "both" if is_pickup else "drop"
    if is_pickup or any(token.value == "pickup" for token in clause.tokens):  # the verb "load"
        return "pickup"
    if not clause.has_cue("delivery"):
        return None
    if clause.has_kind("within", "stay", "leave", "from"):
        raise ParseError(f"it is unclear which end of an order {clause.text!r} restricts")
    return "drop"
