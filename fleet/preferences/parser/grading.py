"""Grades the parser, with or without a model, on sentences that are labelled with typed rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Literal

from fleet.domain.clock import Clock
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.parser.equivalence import are_equivalent
from fleet.preferences.parser.fleet_preferences import parse_driver_preferences
from fleet.preferences.parser.lexicon import DEFAULT_WORLD, Lexicon
from fleet.preferences.parser.typed_rules import MarketNameResolver
from fleet.preferences.rule_sets import RuleSet

if TYPE_CHECKING:  # Importing this loads the HTTP client.
    from fleet.model.blocking import BlockingClient

_CLOCK = Clock(date(2026, 3, 1), 31)


@dataclass(frozen=True)
class Grade:
    """The result for one labelled sentence."""

    parsed: RuleSet
    expected: RuleSet
    """Has no rules if the sentence is not checkable, and so must be refused."""
    refusal_reason: str

    @property
    def outcome(self) -> Literal["right", "refused", "misread"]:
        """`refused` if `parsed` has no rules, whether or not the sentence is checkable."""
        if not self.parsed.rules:
            return "refused"
        return (
            "right"
            if are_equivalent(_omit_run_dates(self.parsed), _omit_run_dates(self.expected))
            else "misread"
        )


def _omit_run_dates(rule_set: RuleSet) -> RuleSet:
    """Return `rule_set` without the date ranges that equal the whole run, as "this month" does."""
    run_dates, no_dates = (
        (_CLOCK.start, _CLOCK.to_date(_CLOCK.days - 1)),
        {"first_date": None, "last_date": None},
    )
    rules = (
        rule.model_copy(update=no_dates) if (rule.first_date, rule.last_date) == run_dates else rule
        for rule in rule_set.rules
    )
    return replace(rule_set, rules=tuple(rules))


def grade_sentences(
    rows: Sequence[Mapping[str, object]], model: "BlockingClient | None" = None
) -> list[Grade]:
    """Parse each sentence for its own driver, who starts at (23, 113), in a CNY run of March 2026.

    Args:
        rows: Each has `text`, `rule` (typed rules with their own fines, or None) and optionally the
            `penalty_cap` fields of a preference.
        model: A model for the sentences that the parser refuses. The disk cache of its answers is not used.
    """
    drivers = [
        Driver(driver_id="D", current_lat=23, current_lng=113, preferences=[{"content": row["text"]}])
        for row in rows
    ]
    results = parse_driver_preferences(drivers, None, _CLOCK, DEFAULT_WORLD, model, use_cache=False)
    resolver = MarketNameResolver(Lexicon(None))
    return [
        Grade(result.preference.parsed, _build_expected_rules(row, resolver), result.refusal_reason)
        for row, (result,) in zip(rows, results, strict=True)
    ]


def _build_expected_rules(row: Mapping[str, object], resolver: MarketNameResolver) -> RuleSet:
    fields = {name: value for name, value in row.items() if name in PreferenceRecord.model_fields}
    record = PreferenceRecord.model_validate(fields | {"content": row["text"]})
    rules = tuple(rule.map_filters(resolver.resolve_filter) for rule in record.rule or ())
    return RuleSet(rules, record.penalty_amount, record.penalty_cap, "typed", record.period_caps)
