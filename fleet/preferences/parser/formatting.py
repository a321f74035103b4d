"""Formats parse results for `fleet rules`, so that a user can compare each sentence with its rules."""

from collections.abc import Iterator

from fleet.domain.records import Vocabulary
from fleet.preferences.parser.fine_units import get_violation_unit
from fleet.preferences.parser.fleet_preferences import ParseResult
from fleet.preferences.rule_sets import RuleSet
from fleet.preferences.rules import Rule
from fleet.preferences.rules.region_grid import classify_place_names
from fleet.preferences.rules.rule import get_currency_name


def format_driver_results(
    driver_id: str, results: list[ParseResult], market: Vocabulary | None, currency: str
) -> list[str]:
    """Return one driver's lines. With `market`, they also note the names that match no listing."""
    lines = [driver_id]
    for result in results:
        parsed, ground_truth = result.preference.parsed, result.preference.ground_truth
        lines.append(f"  {result.preference.content}")
        if not parsed.rules:
            lines.append(f"    NOT READ: {result.refusal_reason}")
        lines += _format_rule_set(
            "the model reads" if parsed.source == "model" else "means", parsed, market, currency
        )
        if ground_truth.source == "typed" and ground_truth.rules != parsed.rules:
            lines += _format_rule_set("fined by its typed rule", ground_truth, market, currency)
    # The user's text must not break a line or control the terminal.
    return ["".join(character if character.isprintable() else " " for character in line) for line in lines]


def _format_rule_set(
    label: str, rule_set: RuleSet, market: Vocabulary | None, currency: str
) -> Iterator[str]:
    for rule in rule_set.rules:
        yield f"    {label}: {rule.to_text(currency)} ({format_fine(rule, rule_set, currency)})"
        if market:
            orders = rule.counted_orders
            regions = orders.regions + orders.to_regions + orders.except_regions
            missing = [name for name in orders.categories if name not in market.categories]
            missing += [name for name in regions if not any(name in place for place in market.places)]
            missing = [name for name in missing if name not in orders.by_coordinates]
            for name in orders.by_coordinates:
                if classify_place_names(name, market.places)[1].any():
                    yield f"    note: coordinates decide what lies in {name}, where place names do not"
            if missing:
                yield f"    note: no listing in this market has {' or '.join(missing)}"


def format_fine(rule: Rule, rule_set: RuleSet, currency: str) -> str:
    """Return the fine of `rule` with its unit and caps, such as "200 yuan per day, at most 900 a month"."""
    if rule_set.is_constraint(rule):
        return "no fine is given, so it is a constraint"
    fine_yuan, unit = rule_set.get_fine_yuan(rule), get_violation_unit(rule)
    amount = f"{100 * (rule.fare_share or 0):g}% of the fare"
    if fine_yuan is not None:
        amount = f"{fine_yuan:,g} {get_currency_name(currency)}"
    caps = [
        *zip(("a day", "a week", "a month"), rule_set.period_caps, strict=True),
        ("in all", rule_set.cap_yuan),
    ]
    cap_text = "".join(
        f", at most {cap_yuan:,g} {period}" for period, cap_yuan in caps if cap_yuan is not None
    )
    return f"{amount} {'once' if unit == 'run' else f'per {unit}'}{cap_text}"
