"""Requires a rule to account for each known word that is not a fact, such as "home", "first" or "long".

A word is refused unless vocabulary/accounting.txt lists its kind for the rule, or its position makes it
harmless.
"""

from collections.abc import Container

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.token_kinds import ACTIONS, AMOUNTS, FACTS, MEASURES, NAMES
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import load_accounted_kinds, load_cues
from fleet.preferences.rules import Rule

_OPERATOR_KINDS = frozenset(load_accounted_kinds()["operator"])


def find_unaccounted_word(
    clauses: list[Clause], rules: list[Rule], consumed: Container[Token] = ()
) -> Token | None:
    """Return the first word of `clauses` that `rules` ignore, apart from remarks and `consumed`."""
    kinds_by_feature = load_accounted_kinds()
    features = {feature for rule in rules for feature in _list_features(rule)}
    kinds = FACTS.union(*(kinds_by_feature.get(feature, ()) for feature in features))
    has_border = rules[0].kind == "area" or rules[0].counted_orders.negate
    statement_kinds = {kind for clause in clauses for kind in clause.kinds}
    for clause in clauses:
        for token in clause.tokens:
            lacks_border = (
                token.kind in ("others", "local") and token.value and not has_border
            )  # "out of town"
            is_accounted = (
                (token.kind in kinds and not lacks_border) or token.is_optional or token in consumed
            )
            is_remark = clause.is_remark and (not clause.has_facts or token.kind not in _OPERATOR_KINDS)
            if not (is_accounted or is_remark or _is_harmless(token, clause, rules, statement_kinds)):
                return token
    return None


def _list_features(rule: Rule) -> list[str]:
    """Return the keys of accounting.txt that apply to `rule`: its kind, and its order filter's fields."""
    is_ban = rule.kind == "limit" and not getattr(rule, "at_most", 0)
    orders = rule.counted_orders
    features = ["any", "ban" if is_ban else rule.kind, *orders.model_dump(exclude_defaults=True)]
    return [*features, f"ends={orders.ends}"] if orders.regions else features


def _is_harmless(token: Token, clause: Clause, rules: list[Rule], statement_kinds: set[str]) -> bool:
    """Return whether `token` adds nothing to `rules` in this position."""
    before, after = clause.split_at(token)
    match token.kind:
        case "haul":  # "Trips" is a word for orders, but "loaded" is a condition.
            return token.text not in load_cues("qualifier")
        case "permit":  # "Deadhead is fine" is an exception, unless the window bans only orders.
            allows_work = clause.has_kind(*ACTIONS) and not clause.has_kind("others", "rest", *FACTS)
            modes = {getattr(rule, "mode", "") for rule in rules}
            return not allows_work or (modes == {"no_orders"} and not clause.has_kind("take", "order"))
        case "after" | "before" | "later" | "by" | "until" if any(rule.kind == "window" for rule in rules):
            neighbours = before[-2:] + after[:2]  # "After lunch" is no time.
            return bool(find_token(neighbours, "time", "time_range", "dates", "that")) or clause.has_kind(
                "time"
            )
        case "after":  # With no event before it, 以后 means "from now on".
            follows_only_name = len(before) == 1 and before[0].kind in NAMES and not find_token(after, *NAMES)
            return follows_only_name or list_kinds(before) in ([], ["that"])
        case "site":  # The site has a point, or it imposes the rule, as in 车队下了指标.
            is_subject = find_token(after[:1], "must") and not find_token(before, "at", "go")
            return bool(is_subject) or clause.has_kind("point")
        case "per":
            is_sum = find_token(before[-1:], *MEASURES) or token.text in load_cues("same day")
            if is_sum and rules[0].counted_per != token.value:
                return False  # "500 yuan a day" is no limit on one order.
            # "Every week on Sunday" repeats the days, but "for a week from March 9" is a duration.
            repeats_days = token.text not in load_cues("duration") and any(
                rule.weekdays if token.value == "week" else rule.first_date for rule in rules
            )
            return repeats_days or any(token.value in ("day", rule.counted_per) for rule in rules)
        case "pickup" | "drop" if any(rule.kind in ("window", "hours") for rule in rules):
            return clause.separator == "conj"  # "No driving or loading" bans all work.
        case "pickup" | "drop" if rules[0].counted_orders.regions:
            # A filter on either end or on both needs both words. The other end may be allowed in contrast.
            is_pair = {"pickup", "drop"} <= statement_kinds and not clause.has_kind("only")
            return (
                rules[0].counted_orders.ends in ("pickup", "drop") if clause.stance == "permit" else is_pair
            )
        case "either":  # "Saturday or Sunday off" leaves a choice, unlike "no work on Saturday or Sunday".
            return clause.is_refusal
        case "over" | "under":
            return not clause.has_facts or token.value == "post" or _has_own_amount(token, clause)
        case "every":
            return clause.has_kind("fine")
        case "each":
            return clause.has_kind("fine", "breach", "carry") or bool(clause.fine_unit)
        case "perkm" | "km":  # `apply_fine` checks the unit of a fine.
            return clause.fine_unit == "km"
        case "otherwise":
            return not clause.has_facts
        case "background" if (
            rules[0].kind == "area" and not clause.is_refusal and token.value in (None, "transient")
        ):
            return True  # The clause describes the area that another clause bans.
        case "background":
            # The person imposes the rule or is its purpose, unless an English preposition makes a condition.
            is_condition = (
                token.text.isascii()
                and clause.has_facts
                and bool(before)
                and not clause.has_kind("rest", "whole", "must")
            )
            return (
                token.value in ("person", "party")
                and (clause.has_facts or clause.has_kind("must"))
                and not is_condition
            )
    return False


def _has_own_amount(comparison: Token, clause: Clause) -> bool:
    """Return whether `clause` has an amount for `comparison`, and for each such word before it."""
    before, _ = clause.split_at(comparison)
    earlier_count = sum(token.kind == comparison.kind and token.value != "post" for token in before)
    amounts = [token for token in filter_tokens(clause.tokens, *AMOUNTS, "time") if not token.is_optional]
    return len(amounts) > earlier_count
