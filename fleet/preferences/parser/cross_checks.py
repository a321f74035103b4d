"""Checks a sentence's finished rules against its words, whichever frames built them.

A frame can consume every word and still combine them wrongly. Each check here names a feature of a rule
that the sentence must license.
"""

from itertools import pairwise

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.rewriting import has_match
from fleet.preferences.parser.times import is_whole_day
from fleet.preferences.parser.token_kinds import COMPARISONS, MEASURES, NAMES, SCOPES
from fleet.preferences.parser.tokens import ParseError, filter_tokens, find_token, list_kinds
from fleet.preferences.rules import Rule
from fleet.preferences.rules.window import Window


def check_rules(clauses: list[Clause], rules: list[Rule]) -> None:
    """Raise `ParseError` if `rules` say something that `clauses` do not, or omit their fine."""
    if any(clause.fine for clause in clauses) and all(
        rule.fine_yuan is None and rule.fare_share is None for rule in rules
    ):
        raise ParseError("it is unclear which rule its fine belongs to")
    _check_antecedents(clauses)
    _check_order_ends(clauses, rules)
    for rule in rules:
        if rule.kind == "area" and any({"nkm", "of", "take"} <= clause.kinds for clause in clauses):
            raise ParseError("no rule can select orders by their distance from a place")
        if rule.counted_orders.negate:
            _check_allowlist(clauses, rule)
        if rule.kind == "limit":
            _check_single_negation(clauses)
            if any(has_match("only days", list_kinds(clause.tokens)) for clause in clauses):
                raise ParseError("it is unclear whether the named days are the only ones with a limit")
        if fares := rule.counted_orders.price_yuan or rule.counted_orders.yuan_per_km:
            _check_fare_limit(clauses)
            if rule.kind == "limit" and fares.under is None and not getattr(rule, "at_most", 0):
                _check_maximum_fare(clauses)
        if isinstance(rule, Window):
            _check_window(clauses, rule)
    if len(rules) > 1:
        allowed = [rule.counted_orders for rule in rules if rule.counted_orders.negate]
        for orders in (rule.counted_orders for rule in rules if not rule.counted_orders.negate):
            if any(
                (orders.regions, orders.categories) == (other.regions, other.categories) for other in allowed
            ):
                raise ParseError("it would both ban and require the same orders")
        _check_only_conditions(clauses)
        for first, second in pairwise(clauses):
            if first.is_refusal and second.follows_or and second.stance == "must":
                raise ParseError(f"it is unclear whether {second.text!r} is refused or required")


def _check_antecedents(clauses: list[Clause]) -> None:
    """Refuse "that day" if the sentence names no day, period or time for it to refer to."""
    if any(clause.has_kind(*SCOPES, "per", "ndays", "time", "time_range") for clause in clauses):
        return
    for clause in clauses:
        for token in filter_tokens(clause.tokens, "that"):
            if token.value == "day" and not clause.is_remark:
                raise ParseError(f"it does not say when {token.text!r} is")


def _check_order_ends(clauses: list[Clause], rules: list[Rule]) -> None:
    """Refuse a clause without facts that bans one end of an order, if `rules` restrict only the other end."""
    filters = [rule.counted_orders for rule in rules if rule.counted_orders.regions]
    ends = {"either" if orders.to_regions else orders.ends for orders in filters}
    for clause in clauses:
        if clause.has_facts or clause.is_remark or not (clause.is_refusal or clause.separator == "conj"):
            continue
        names_pickup = clause.has_kind("pickup") or any(token.value == "pickup" for token in clause.tokens)
        names_drop = clause.has_kind("drop") or (clause.has_cue("delivery") and not clause.has_kind("fine"))
        if clause.stance != "permit" and (
            (names_pickup and ends == {"drop"}) or (names_drop and ends == {"pickup"})
        ):
            raise ParseError(f"it is unclear which places {clause.text!r} applies to")


def _check_allowlist(clauses: list[Clause], rule: Rule) -> None:
    """An allowlist bans nearly everything, so it needs a word that restricts."""
    if not any(
        clause.stance in ("only", "refuse", "must") or clause.has_kind("stay", "within") for clause in clauses
    ):
        raise ParseError("it is unclear whether it bans the orders that it names, or all others")
    if any(clause.has_kind("other") and clause.has_cue("double negation") for clause in clauses):
        raise ParseError("it requires something by a double negation, which no ban expresses")
    for clause in clauses:
        if has_match("place ([pickup drop] only $ | only [pickup drop])", list_kinds(clause.tokens)):
            raise ParseError(
                f"it is unclear whether {clause.text!r} restricts the place or what is done there"
            )
    names_one_end = any(clause.has_kind("pickup") != clause.has_kind("drop") for clause in clauses)
    names_one_end |= any(has_match("order go", list_kinds(clause.tokens)) for clause in clauses)
    if rule.counted_orders.regions and rule.counted_orders.ends == "both" and names_one_end:
        raise ParseError("it is unclear which end of an order its places are")


def _check_single_negation(clauses: list[Clause]) -> None:
    """A second negation, as in "no load that doesn't end in Foshan" or 没什么不行, inverts a ban."""
    for clause in clauses:
        kinds = list_kinds(clause.tokens)
        for link, second in pairwise(kinds[kinds.index("neg") + 1 :] if "neg" in kinds else ()):
            if link in ("that", "any") and second in ("neg", "refuse"):
                raise ParseError(f"it is unclear what the two negations in {clause.text!r} leave")


def _check_fare_limit(clauses: list[Clause]) -> None:
    """A limit on one order's fare needs a comparison, and must not be a total income."""
    for clause in (clause for clause in clauses if clause.has_kind("nyuan")):
        if clause.has_cue("income") and not clause.has_kind("single", "order", "norders"):
            raise ParseError(f"no rule can check a total income, as in {clause.text!r}")
        if clause.has_kind("others") and not clause.has_kind(*COMPARISONS):
            raise ParseError(f"it is unclear whether {clause.text!r} states a fare or a fine")


def _check_maximum_fare(clauses: list[Clause]) -> None:
    """Few drivers refuse a high fare, so the sum must not be a cap, a bonus or the value of the goods."""
    for clause in (clause for clause in clauses if clause.has_kind("nyuan", "nrate", "num")):
        price = find_token(clause.tokens, "price")
        if not (price and price.text != "worth" and clause.is_refusal):
            raise ParseError(f"it is unclear whether {clause.text!r} states a maximum fare")


def _check_window(clauses: list[Clause], window: Window) -> None:
    """Refuse a window that bans the hours it should allow, or more than the sentence fines."""
    for clause in clauses:
        if {"other", "that", "time_range"} <= clause.kinds and not clause.is_refusal:
            raise ParseError(f"it is unclear which hours {clause.text!r} bans")
    is_about_orders = any(clause.is_refusal and clause.has_kind("take") for clause in clauses)
    if (
        window.mode == "no_work"
        and is_about_orders
        and any(clause.has_cue("each order") for clause in clauses if clause.fine)
    ):
        raise ParseError("it is unclear whether each order or each day is fined")
    if (
        is_whole_day(window)
        and len(window.weekdays) in (0, 7)
        and not (window.first_date or window.last_date)
    ):
        raise ParseError("it would ban work on every day")


def _check_only_conditions(clauses: list[Clause]) -> None:
    """Beside two subjects, "only" may make one a condition of the other, and not a second rule."""
    for index, clause in enumerate(clauses):
        if not (only := find_token(clause.tokens, "only")):
            continue
        before, after = clause.split_at(only)
        if only.text == "才":  # its condition may be a clause of its own
            before += [token for earlier in clauses[:index] for token in earlier.tokens]
        has_two_measures = len(set(list_kinds(filter_tokens(after, *MEASURES)))) > 1
        if has_two_measures or (find_token(before, *MEASURES) and find_token(after, *NAMES, *MEASURES)):
            raise ParseError(f"it is unclear what {only.text!r} restricts")
