"""The frame for counts of orders per period: limits, quotas, and quotas that carry over."""

from datetime import timedelta

from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.dates import get_month_end
from fleet.preferences.parser.frames.orders import build_order_filter
from fleet.preferences.parser.statement import Statement
from fleet.preferences.parser.token_kinds import MEASURES, NAMES
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token
from fleet.preferences.parser.values import DateRange
from fleet.preferences.parser.vocabulary import load_cues
from fleet.preferences.rules import Rule
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.quota import Quota


def parse_order_count(statement: Statement) -> list[Rule]:
    """Parse a maximum or a minimum count: "At most 3 orders a day", "At least 10 fruit loads a month"."""
    amounts = statement.get_tokens("norders", "ntimes", "ndays")
    if not amounts and statement.states_kind("per") and statement.has_kind("must"):
        amounts = statement.get_tokens("norders", "ntimes", with_optional=True)
    if not amounts:
        return _parse_shortfall(statement)
    amount, clause = amounts[0], statement.clause_of[amounts[0]]
    statement.consumed.add(amount)
    if amount.kind == "ndays":
        is_days_off = statement.get_rest_mode() and not statement.states_kind(*NAMES)
        if is_days_off or clause.has_kind("rest") or statement.has_kind("consecutive"):
            return []
    is_max, count = _parse_count_threshold(statement, amount)
    bans_name = any(ban.has_kind(*NAMES) and not ban.has_kind("under") for ban in statement.refusals)
    if not _counts_orders(statement, amount) or (bans_name and not is_max):
        return []
    orders, period = build_order_filter(statement), statement.consume_period()
    if not period and [len(days.weekdays) for days in statement.get_tokens("weekdays")] == [1]:
        period = "day"
    if not period:
        raise ParseError(f"it does not say over what period {amount.text} is counted")
    once = statement.has_kind("once")
    if is_max:
        return [] if amount.kind == "ndays" else [Limit(orders=orders, at_most=count, per=period, once=once)]
    if statement.has_kind("if") and not statement.has_kind("fine") and _has_working_condition(statement):
        raise ParseError(f"no rule can require {amount.text} only on working days")
    if any(ban.has_kind("otherwise") and ban.has_kind("work", "take") for ban in statement.refusals):
        raise ParseError(f"no rule can require either {amount.text} or no work")
    if amount.kind == "ndays" and not statement.has_kind("take", "order", *NAMES):
        raise ParseError(f"no rule can require {amount.text} of work")
    by_days = amount.kind == "ndays" or statement.has_kind("counts")
    once |= by_days and not statement.has_kind("each")
    carries = statement.kinds >= {"carry", "nextmonth"} and not statement.has_kind("inmonth")
    statement.consume_kinds("nextmonth")
    quota = Quota(orders=orders, at_least=count, per=period, by_days=by_days, once=once, carry_over=carries)
    return _carry_between_months(statement, quota, clause) if _carries_to_month(statement) else [quota]


def _parse_count_threshold(statement: Statement, amount: Token) -> tuple[bool, int]:
    """Return whether the count is a maximum, and the last count that the driver accepts."""
    threshold, comparison = statement.find_threshold(amount), statement.find_comparison(amount)
    if not threshold:
        fine_units = " ".join(token.text for token in statement.get_tokens("each"))
        fines_shortfall = any(cue in fine_units for cue in load_cues("shortfall"))
        if not (
            fines_shortfall or statement.has_kind("must") or (statement.has_kind("breach") and not fine_units)
        ):
            raise ParseError(f"it does not say at least or at most {amount.text}")
        return False, int(amount.number)
    if threshold.is_max and threshold.is_strict and comparison and comparison.text == "以上":
        raise ParseError(f"it is unclear whether {amount.text} itself is allowed")
    return threshold.is_max or statement.rests_on_reaching(amount), threshold.to_count()


def _counts_orders(statement: Statement, amount: Token) -> bool:
    """Return whether `amount` counts orders, as opposed to visits or a streak."""
    if statement.clause_of[amount].has_kind("consecutive", "single"):
        return False
    is_about_orders = statement.states_kind(*NAMES, *MEASURES) or statement.has_kind("take", "work", "order")
    is_visit = statement.has_kind("home", "site") and not statement.has_kind(*NAMES)
    return amount.kind == "norders" or (is_about_orders and not is_visit)


def _has_working_condition(statement: Statement) -> bool:
    return any(clause.has_kind("work") and not clause.has_facts for clause in statement.find_clauses("if"))


def _carries_to_month(statement: Statement) -> bool:
    return statement.has_kind("carry") and statement.has_kind("inmonth")


def _carry_between_months(statement: Statement, quota: Quota, clause: Clause) -> list[Rule]:
    """Return `quota` for the month that `clause` is about, and a second quota for a shortfall.

    If the statement names a later month, this quota's shortfall is due by then. Otherwise, the previous
    month's shortfall is due in this one.
    """
    month_tokens = statement.consume_kinds("inmonth")
    last_month = max(token.closed_date_ranges[0] for token in month_tokens)
    earlier_tokens = filter_tokens(statement.tokens[: statement.tokens.index(clause.tokens[0])], "inmonth")
    month_token = find_token(clause.tokens, "inmonth") or (earlier_tokens or month_tokens[:1])[-1]
    month = month_token.closed_date_ranges[0]
    monthly_quota = quota.model_copy(update={"first_date": month.first, "last_date": month.last})
    if statement.has_kind("nextmonth"):
        due_date = get_month_end(month.last + timedelta(1))
    elif last_month > month:
        due_date = last_month.last
    else:
        return [_extend_previous_quota(statement, month), monthly_quota]
    return [monthly_quota, monthly_quota.model_copy(update={"per": "run", "last_date": due_date})]


def _parse_shortfall(statement: Statement) -> list[Rule]:
    """Parse "April's shortfall is due in May", for which another sentence gives the count."""
    if not _carries_to_month(statement):
        return []
    month = max(token.closed_date_ranges[0] for token in statement.consume_kinds("inmonth"))
    rule = _extend_previous_quota(statement, month)
    statement.consume_values("category", rule.counted_orders.categories)
    return [rule]


def _extend_previous_quota(statement: Statement, month: DateRange) -> Rule:
    """Return the quota that ends just before `month`, extended to the end of `month`."""
    for rule in statement.context.iter_other_rules():
        if isinstance(rule, Quota) and rule.last_date == month.first - timedelta(1):
            return rule.model_copy(update={"per": "run", "last_date": month.last, "fine_yuan": None})
    raise ParseError(f"no other sentence gives the quota that is carried over to {month.first:%Y-%m}")
