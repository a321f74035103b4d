"""Extracts the fines and caps that a sentence states, so that their amounts are not mistaken for rules."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.preferences.parser.clause_splitting import is_anecdote
from fleet.preferences.parser.clauses import Clause, StatedFine
from fleet.preferences.parser.fine_phrases import (
    COUNTS,
    MONEY,
    check_fine_words,
    implies_fine,
    is_money_clause,
    is_one,
    merge_violation_conditions,
)
from fleet.preferences.parser.token_kinds import AMOUNTS, COMPARISONS, FACTS, LIMITS, NAMES, SCOPES, SUBJECTS
from fleet.preferences.parser.tokens import (
    ParseError,
    Token,
    count_values,
    filter_tokens,
    find_token,
    list_kinds,
)
from fleet.preferences.parser.vocabulary import load_cues

_BARE_AMOUNT_KINDS = frozenset(("nyuan", "num", "ntimes", "per", "total", "but", "at", *COMPARISONS))
_FINE_MODIFIERS = ("once", "each", "perkm", "carry", "nextmonth")
_UNITS_BY_PRIORITY = ("km", "hour", "order", "run", "day", "week", "month", "item")
_UNITS_BY_KIND = {
    **dict.fromkeys(("perkm", "nrate"), "km"),
    **dict.fromkeys(("days", "ndays"), "day"),
    "perhour": "hour",
    "weeks": "week",
    "months": "month",
}


class StatedCap(NamedTuple):
    """A maximum of the fines in one period."""

    amount: float
    is_count: bool = False
    """`amount` is a number of fines, as in "fined at most twice", and not a sum of money."""


@dataclass
class StatedFines:
    """The amounts that apply to a whole sentence. The fine for one rule is in `Clause.fine`."""

    caps: dict[str, StatedCap] = field(default_factory=dict)
    """By period: `day`, `week`, `month` or `run`."""
    per_minute_yuan: float | None = None


def extract_fines(clauses: list[Clause]) -> StatedFines:
    """Remove the words about fines from `clauses` in place, and set each clause's `fine` and `fine_unit`.

    A clause that fines something becomes a refusal of it.

    Raises:
        ParseError: A clause states two fines, or a fine or a cap that the ledger cannot charge.
    """
    fines, has_fine, follows_fine, follows_cap = StatedFines(), False, False, False
    clauses[:] = [part for clause in clauses for part in _split_before_cap(clause)]
    merge_violation_conditions(clauses)
    for index, clause in enumerate(clauses):
        if follows_fine and _is_frequency(clause):
            _extract_frequency(clause, clauses[index - 1])
            continue
        is_money = is_money_clause(clause)
        # With no subject of its own, a sum or a count that follows a fine is about that fine.
        is_bare = follows_fine and clause.has_facts and clause.kinds <= _BARE_AMOUNT_KINDS
        is_count = clause.separator != "stop" and clause.kinds <= {"norders", "per", "atmost"}
        is_bare |= follows_fine and clause.has_facts and is_count
        is_limit = (
            is_money
            and not clause.has_kind("order", "take")
            and (clause.has_kind("cap") or (has_fine and clause.has_kind("atmost")))
        )
        is_limit |= is_bare and clause.has_kind("atmost", "per", "total") and (follows_cap or not is_money)
        is_implied = is_money and implies_fine(clause, clauses[:index])
        follows_fine = clause.has_kind("fine", "uncapped") or is_limit or is_implied or is_bare
        if follows_fine := follows_fine and not is_anecdote(clause):
            _check_month(clause, clauses)
            _check_fined_action(clause)
            has_fine, follows_cap = True, is_limit or (is_money and clause.has_kind("atmost"))
            _extract_fine(clause, clauses[:index], fines, follows_cap)
        for token in filter_tokens(clause.tokens, "cap", "perhour", "share"):
            token.kind = "atmost" if token.kind == "cap" else "unsupported"
            clause.refresh_summary()
    return fines


def _is_frequency(clause: Clause) -> bool:
    """Return whether `clause` is only "once" or "once a day". A bare 一次 may mean "each time" instead."""
    counts = [token for token in filter_tokens(clause.tokens, "ntimes") if is_one(token)]
    is_bare = bool(counts) and clause.kinds <= {"ntimes", "per"} and not clause.has_facts
    return is_bare and (clause.has_kind("per") or counts[0].text.isascii())


def _extract_frequency(clause: Clause, fine_clause: Clause) -> None:
    """Set `clause.fine_unit` to the period for which the fine in `fine_clause` is charged once."""
    period = find_token(clause.tokens, "per")
    default_unit = fine_clause.fine_unit if fine_clause.fine_unit in ("day", "week", "month") else "run"
    clause.tokens, clause.fine_unit = [Token("fine")], period.label if period else default_unit
    clause.refresh_summary()


def _check_month(clause: Clause, clauses: list[Clause]) -> None:
    """Refuse "no coal, fined 100 in April", whose month applies to the fine and not to the rule."""
    month = find_token(clause.tokens, "inmonth")
    has_rule = any(token.value != 1 for token in filter_tokens(clause.tokens, *FACTS - {"inmonth", *MONEY}))
    if (
        month
        and not has_rule
        and not any(other.has_kind("inmonth") for other in clauses if other is not clause)
    ):
        raise ParseError(f"no fine or cap can apply only in {month.text}")


def _check_fined_action(clause: Clause) -> None:
    """Refuse 不拉煤罚200, which may fine the driver for hauling coal or for not hauling it."""
    fine = find_token(clause.tokens, "fine")
    action = clause.split_at(fine)[0] if fine else []
    names_violation = any(map(is_one, action[1:])) or find_token(action, "breach", "otherwise", *COMPARISONS)
    if find_token(action, *NAMES, *SCOPES) and find_token(action, "neg", "rest") and not names_violation:
        raise ParseError(f"it is unclear what {clause.text!r} fines")


def _split_before_cap(clause: Clause) -> list[Clause]:
    """Split "fine 50 a load up to 400 a month", so that the fine and the cap each have their own unit."""
    tokens = clause.tokens
    amounts = [token for token in filter_tokens(tokens, *MONEY) if not token.is_optional]
    if len(amounts) != 2 or not clause.has_kind("fine", "cap"):
        return [clause]
    first_index, second_index = map(tokens.index, amounts)
    if not (cap := find_token(tokens[first_index:], "cap", "atmost")):
        return [clause]
    index = min(tokens.index(cap), second_index)
    period = tokens[index - 1]
    index -= period.kind == "per" and (not period.text.isascii() or period.text.endswith("ly"))
    parts = Clause(tokens[:index], clause.separator), Clause(tokens[index:], "comma")
    return list(parts) if parts[0].has_kind("fine") or cap.kind == "cap" else [clause]


def _extract_fine(clause: Clause, earlier: list[Clause], fines: StatedFines, is_cap: bool) -> None:
    """Move the clause's fine or cap to `clause.fine` or to `fines`."""
    tokens = clause.tokens
    start = list_kinds(tokens).index("fine") if clause.has_kind("fine") else 0
    amounts = [token for token in filter_tokens(tokens[start:], *MONEY) if token.text not in ("一", "one")]
    if not amounts:  # The amount may precede the word, as in "a 200 yuan fine".
        amounts = filter_tokens(tokens[:start][-2:], "share")
        amounts += [token for token in filter_tokens(tokens[:start][-1:], "nyuan", "num") if token.value != 1]
    if len(amounts) > 1:
        raise ParseError(f"{clause.text!r} states two fines")
    _check_fixed_amount(clause, amounts[0] if amounts else None)
    if amounts and not is_cap and clause.has_kind("total") and not clause.has_kind(*SUBJECTS - {*MONEY}):
        raise ParseError(f"it is unclear whether {clause.text!r} states a fine or a cap")
    durations = filter_tokens(tokens, "minutes", "nminutes")
    minute_unit = next((token for token in durations if token.kind == "minutes" or token.value == 1), None)
    max_count = find_token(tokens[start:], "ntimes") if clause.has_kind("atmost", "only") else None
    extracted = [token for token in (*amounts, minute_unit, max_count) if token]
    unit = _extract_unit(clause, earlier, extracted)
    counts_fines = any(not is_one(token) for token in filter_tokens(tokens[start:][:2], *COUNTS))
    if not extracted and clause.has_facts and (counts_fines or not clause.has_kind("fine", "uncapped")):
        raise ParseError(f"it is unclear what {clause.text!r} limits")
    if not extracted and unit == "order" and clause.has_kind("only", "atmost"):
        raise ParseError(f"it is unclear how many fines {clause.text!r} allows")
    if amounts and is_cap:
        if amounts[0].kind == "share" or minute_unit:
            raise ParseError(f"the cap {clause.text!r} is not a fixed sum")
        _add_cap(fines, "order" if clause.has_kind("single") else unit, StatedCap(amounts[0].number))
    elif amounts and minute_unit:
        fines.per_minute_yuan = amounts[0].number
    elif amounts:
        # The excess in a rule, as in 超过200公里的单每公里罚2元, is no unit of the fine.
        is_for_excess = clause.has_kind("each") or (
            clause.has_kind("over", "later", "then") and not clause.has_kind("nkm")
        )
        unit_km = next((token.number for token in filter_tokens(tokens, "perkm") if token.value), 1)
        clause.fine = StatedFine(amounts[0].number / unit_km, amounts[0].kind == "share", is_for_excess)
        clause.fine_unit = unit
        if max_count:
            _add_cap(fines, None, StatedCap(max_count.number, is_count=True))
    elif max_count:
        if not unit and any(other.fine_unit in ("day", "week", "month") for other in earlier):
            raise ParseError(f"it is unclear whether {clause.text!r} is per period or for the run")
        _add_cap(fines, unit, StatedCap(max_count.number, is_count=True))
    elif not clause.has_kind("uncapped"):
        clause.fine_unit = unit
    _remove_fine_tokens(clause, extracted)


def _check_fixed_amount(clause: Clause, amount: Token | None) -> None:
    """Refuse a fine that is denied, is open-ended, has two periods, or is not money: 罚停运一天."""
    kinds = list_kinds(clause.tokens)
    index = kinds.index("fine") if "fine" in kinds else 0
    if not amount:
        is_unclear = kinds[index : index + 2] == ["fine", "rest"] or kinds[:index][-1:] == ["neg"]
    else:
        following = clause.split_at(amount)[1]
        is_open = any(token.value == "post" or token.text == "more" for token in following[:1])
        has_two_periods = count_values(filter_tokens(following, "per")) > 1
        is_unclear = is_open or has_two_periods or kinds[:index][-1:] == ["neg"]
    if is_unclear:
        raise ParseError(f"it is unclear what fine {clause.text!r} states")


def _add_cap(fines: StatedFines, unit: str | None, cap: StatedCap) -> None:
    if unit in ("km", "hour", "order"):
        raise ParseError(f"a cap applies to a day, a week, a month or the run, and not per {unit}")
    if fines.caps.setdefault(unit or "run", cap) != cap:
        raise ParseError(f"it states caps of {fines.caps[unit or 'run'].amount:g} and {cap.amount:g}")


def _extract_unit(clause: Clause, earlier: list[Clause], extracted: list[Token]) -> str | None:
    """Return what the clause's fine or cap is for. Raise `ParseError` if the ledger cannot charge it."""
    tokens = [token for token in clause.tokens if token not in extracted or token.kind == "nrate"]
    facts = filter_tokens(tokens, *FACTS - {"inmonth"})
    subjects = [token for token in facts if token.value != 1 and token not in extracted]
    if subjects:
        quantifier = find_token(tokens, "each", "every")
        quantified = [token for token in subjects if quantifier and token in clause.split_at(quantifier)[1]]
        if step := find_token(quantified, "nkm", "nminutes", *COUNTS):
            raise ParseError(f"no rule can charge a fine for each {step.text}")
        # The words before the fine describe what is fined, except a unit such as the 每天 of 每天罚.
        start = clause.tokens.index(find_token(clause.tokens, "fine") or clause.tokens[0])
        end = min((index for index in map(clause.tokens.index, subjects) if index > start), default=None)
        units = filter_tokens(clause.tokens[:start][-1:], "per", "single", "perkm", "perhour", "once")
        units += filter_tokens(clause.tokens[:start], "perhour")
        units += clause.tokens[:1] if _is_period_fined(clause, start) else []
        tokens = [token for token in units + clause.tokens[start:end] if token in tokens]
        # In "over 55 km in a day costs 65", the period belongs to the rule too.
        periods = filter_tokens(clause.tokens[start:] if find_token(subjects, *AMOUNTS) else tokens, "per")
        clause.tokens = [token for token in clause.tokens if token not in periods or token not in tokens]
    check_fine_words([token for token in tokens if token in clause.tokens], clause, earlier)
    stated_units = {_get_unit(token, clause) for token in tokens}
    # In "each extra load in a day" and "once for the month", the period belongs to the rule.
    return next((unit for unit in _UNITS_BY_PRIORITY if unit in stated_units), None)


def _is_period_fined(clause: Clause, fine_index: int) -> bool:
    """Return whether the subject before `fine_index` is a period, as in "a day with over 3 loads"."""
    subject = clause.tokens[:fine_index]
    if not (period := find_token(subject[:1], "per")) or clause.has_kind("each", "further"):
        return False
    has_other_role = find_token(subject, "every", "single", "neg", "must", *LIMITS)
    return period.text.startswith(("any", "哪")) or not has_other_role


def _get_unit(token: Token, clause: Clause) -> str | None:
    """Return the unit of a fine that `token` names, if any."""
    if token.kind in ("per", "once"):
        return token.label if token.kind == "per" else "run"
    if token.kind == "each" and token.value:
        return "item"
    if token.kind == "single":
        return None if token.text in load_cues("each violation") else "order"
    if token.kind == "norders" or (
        token.kind in ("order", "pickup", "drop") and clause.has_kind("each", "every", "any")
    ):
        return "order"
    return _UNITS_BY_KIND.get(token.kind)


def _remove_fine_tokens(clause: Clause, extracted: list[Token]) -> None:
    """Reduce the clause to what is fined, if it names that, and to the modifiers of the fine."""
    tokens = [token for token in clause.tokens if token not in extracted and token.kind != "perhour"]
    units = [token for token in tokens if is_one(token) and (token.kind != "num" or token.text == "one")]
    modifiers = filter_tokens(tokens, *_FINE_MODIFIERS)
    if find_token(extracted, "nrate"):
        modifiers.append(Token("perkm"))
    elif find_token(units, "ndays") and clause.has_kind("under", "every"):
        modifiers.append(Token("each"))
    tokens = [token for token in tokens if token not in units and token not in modifiers]
    if any(token.text != "一" for token in filter_tokens(tokens, *FACTS - {"inmonth"})):
        clause.tokens = [token for token in tokens if token.kind not in ("single", "if")] + modifiers
        has_directive = clause.has_kind("neg", "must", *COMPARISONS - {"over", "under"})
        if not has_directive and not find_token(extracted, "minutes", "nminutes"):
            clause.tokens.append(Token("refuse", "fined"))
    else:
        clause.tokens = [Token("fine"), *modifiers]
        if clause.has_kind("otherwise", "breach", "under", "neg", "each"):
            clause.tokens.append(Token("breach"))
    clause.refresh_summary()
