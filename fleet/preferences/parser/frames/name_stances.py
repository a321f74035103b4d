"""Decides whether a category or a place in a ban is refused, or is the only one that the driver accepts."""

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import MEASURES, NAMES, ORDER_ENDS, SCOPES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token, list_kinds


def is_required(statement: Statement, name: Token, is_exception: bool) -> bool:
    """Return True if the driver accepts only `name`, and False if the driver refuses it.

    Raises:
        ParseError: The statement says neither.
    """
    clause, (stance, source) = statement.clause_of[name], statement.find_stance(name)
    nameless_refusals = [refusal for refusal in statement.refusals if not refusal.has_kind(*NAMES)]
    complement_kinds = ("others", "other", "otherwise", "leave", "any")
    refuses_others = any(refusal.has_kind(*complement_kinds) for refusal in nameless_refusals)
    before, after = clause.split_at(name)
    nearby_kinds = list_kinds(before[-3:] + after[:2])
    is_leaving = name.kind == "place" and "leave" in nearby_kinds and "pickup" not in nearby_kinds
    # If this is true, the stance is about everything but `name`.
    is_complement = is_exception or is_leaving or "other" in nearby_kinds
    if stance == "refuse":
        if is_exception and source.has_kind(name.kind) and source is not clause:
            raise ParseError(f"it is unclear whether {name.text} is an exception or one more ban")
        _check_no_contrast(name, clause, source)
        is_about_others = source is not clause and (not source.has_kind("any") or bool(clause.stance))
        return is_complement or (refuses_others and is_about_others)
    if is_complement:
        if stance in ("permit", "do", None) and statement.has_kind("any", "others"):
            return False
    elif statement.states_kind(*MEASURES):
        return True
    elif stance == "permit" and any(refusal.has_kind("dates", "weekdays") for refusal in nameless_refusals):
        return False
    elif stance == "only" or (refuses_others and stance != "like") or _must_stay_within(statement, name):
        return True
    raise ParseError(f"it does not say whether {name.text} is refused or required")


def _must_stay_within(statement: Statement, name: Token) -> bool:
    """Return whether `name` is a region to stay in, as opposed to the destination of an errand."""
    clause, (stance, _) = statement.clause_of[name], statement.find_stance(name)
    is_errand = statement.states_kind("dates") or clause.has_kind("go", "reach")
    if name.kind != "place" or is_errand or clause.is_reason:
        return False
    if stance in ("must", "do") and clause.has_kind("stay", "within"):
        return True
    is_keep_to = clause.tokens[0].text == "keep" and not clause.has_kind("unknown")
    is_end_rule = (
        clause.has_kind(*ORDER_ENDS) and clause.has_kind("at") and not statement.states_kind(*SCOPES)
    )
    is_end_rule &= not statement.has_kind("per")
    is_area = clause.has_kind("work") or statement.has_value("ends", "and")
    return stance == "must" and (is_area or is_keep_to or is_end_rule)


def _check_no_contrast(name: Token, clause: Clause, source: Clause) -> None:
    """Raise `ParseError` if `name` is contrasted with what `source` refuses, as fruit is in 要水果不要煤."""
    if source is clause:
        before, after = clause.split_at(name)
        has_request = find_token(before, "must", "take", "like", "go")
        is_requested = has_request and not find_token(before, "neg", "refuse")
        kinds = list_kinds(after)
        is_contrast = is_requested and "neg" in kinds and name.kind in kinds[kinds.index("neg") :]
    else:
        both_name_ends = source.has_kind("pickup", "drop") and clause.has_kind("pickup", "drop")
        is_contrast = (both_name_ends or clause.stance == "do") and source.has_kind("but")
        is_contrast |= (
            source.has_kind("from") and not source.has_facts and clause.has_kind("go", "reach", "drop")
        )
        # In "I go to Foshan, just not Shenzhen", each name has its own verb or negation.
        has_own_verb = clause.tokens[0].kind in ("go", "take", "work") and clause.text.isascii()
        is_contrast |= clause.stance == "do" and source.has_kind("unknown")
        is_contrast |= clause.tokens[0].kind == "but" and source.has_kind(name.kind)
        is_contrast |= has_own_verb and source.has_kind(name.kind) and not clause.follows_conjunction
    if is_contrast:
        raise ParseError(f"it is unclear whether {name.text} is refused")


def is_allowlisted(statement: Statement, name: Token) -> bool:
    """Return whether "only" applies to `name`. In 蔬菜只接50公里以内的, it applies to the distance."""
    (stance, _), (before, after) = statement.find_stance(name), statement.clause_of[name].split_at(name)
    if statement.has_kind("if") or find_token(after, "must"):
        return False  # "Only coal must pay over 500 yuan"
    if any(token.text == "才" for token in before) and find_token(
        statement.tokens[: statement.tokens.index(name)], *MEASURES
    ):
        return False  # 运费超过800才去深圳
    return stance == "only" and not (find_token(after, "only") and find_token(after, *MEASURES))


def check_allowlist_scope(statement: Statement) -> None:
    """Raise `ParseError` if "only" does not make an allowlist for all orders."""
    for only in statement.get_tokens("only"):
        index = statement.tokens.index(only)
        before, after = statement.tokens[:index], statement.tokens[index:]
        kinds_before, kinds_after = _collect_name_kinds(before), _collect_name_kinds(after)
        if kinds_before and kinds_after and kinds_before != kinds_after:
            raise ParseError(f"no rule can apply {only.text!r} to just some orders")


def check_only_scope(statement: Statement) -> None:
    """Raise `ParseError` if "only" may restrict the days, and not the orders.

    "At weekends I only go there" restricts the orders, but "I only go there at weekends" does not.
    """
    for only in statement.get_tokens("only"):
        before, after = (
            statement.tokens[: statement.tokens.index(only)],
            statement.tokens[statement.tokens.index(only) :],
        )
        # "I only go to Foshan with fruit" and 水果才跑200公里 make a condition, and no allowlist.
        is_trip = list_kinds(after[1:2]) == ["go"] and only.text.isascii() and not statement.has_kind("if")
        subjects = filter_tokens(statement.clause_of[only].tokens, *NAMES, *MEASURES)
        is_name_condition = only.text == "才" and find_token(before, *NAMES) and find_token(after, *MEASURES)
        if is_name_condition or (is_trip and len(subjects) > 1):
            raise ParseError(f"it is unclear what {only.text!r} restricts")
        if scope := find_token(statement.tokens if only.text == "才" else after, *SCOPES):
            raise ParseError(f"it is unclear whether {only.text!r} is about {scope.text}")


def _collect_name_kinds(tokens: list[Token]) -> set[str]:
    return {token.kind for token in filter_tokens(tokens, *NAMES) if not token.is_optional}
