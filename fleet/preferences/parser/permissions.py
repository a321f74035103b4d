"""Permissions such as "fruit is fine", which add no rule but must not contradict one."""

from fleet.preferences.parser.amendments import ParsedStatement
from fleet.preferences.parser.frames.regions import build_region_fields
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import NAMES
from fleet.preferences.parser.tokens import ParseError, Token, list_kinds
from fleet.preferences.rules import Rule
from fleet.preferences.rules.limit import Limit


def is_permission(statement: Statement) -> bool:
    """Return whether the statement does nothing but allow some categories or places."""
    names = statement.get_tokens(*NAMES)
    if not names or statement.refusals or statement.has_kind("any", "other", "except"):
        return False
    statement.consume_tokens(names)
    is_allowed = all(statement.clause_of[name].stance in ("permit", "like", "do") for name in names)
    return is_allowed and not statement.find_unconsumed()


def check_permissions(parsed_statements: list[ParsedStatement], rules: list[Rule]) -> None:
    """Raise `ParseError` if a permission would be an exception to one of the sentence's `rules`.

    A permission is accepted only as a contrast to a ban. It may overlap the ban only if that is limited to
    some days, or to one end of an order.
    """
    statements = [parsed.statement for parsed in parsed_statements if parsed.rules]
    for permission in (parsed.statement for parsed in parsed_statements if not parsed.rules):
        if _allows_reverse_route(permission, rules):
            continue
        for name in permission.get_tokens(*NAMES):
            limits = [rule for rule in rules if isinstance(rule, Limit)]
            bans = [rule for rule in limits if _names_kind(rule, name) and not rule.orders.negate]
            banned_names = [token for statement in statements for token in statement.get_tokens(name.kind)]
            names_end = permission.has_kind("pickup", "drop", "from")
            is_other_end = names_end and all(ban.orders.ends != "either" for ban in bans)
            is_partial = is_other_end or all(ban.first_date or ban.weekdays for ban in bans)
            if not bans or (not is_partial and any(_overlaps_name(token, name) for token in banned_names)):
                raise ParseError(f"no rule can make an exception for {name.text}")


def _names_kind(ban: Limit, name: Token) -> bool:
    return bool(
        ban.orders.categories or ban.orders.equipment if name.kind == "category" else ban.orders.regions
    )


def _allows_reverse_route(permission: Statement, rules: list[Rule]) -> bool:
    """Return whether `permission` only allows the opposite direction of the one route that is banned."""
    places, banned = permission.get_tokens(*NAMES), rules[0].counted_orders
    if len(rules) > 1 or not banned.to_regions or list_kinds(places) != ["place", "place"]:
        return False
    route = build_region_fields(permission, places, is_allowlist=False)
    return (route["regions"], route.get("to_regions")) == (banned.to_regions, banned.regions)


def _overlaps_name(banned: Token, allowed: Token) -> bool:
    if not set(banned.members).isdisjoint(allowed.members):
        return True
    return banned.kind == "place" and any(
        region.contains_place(place) for region in banned.places for place in allowed.places
    )
