"""Preferences after parsing: the rules that each one means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fleet.domain.clock import Clock
from fleet.preferences.calendar import Calendar, build_calendar
from fleet.preferences.period_caps import NO_CAPS, PeriodCaps
from fleet.preferences.rules import Rule


@dataclass(frozen=True)
class RuleSet:
    """The rules of one preference, and their fine."""

    rules: tuple[Rule, ...] = ()
    """Empty if the sentence could not be parsed."""
    fine_yuan: float | None = 0.0
    """The fine for each violation of a rule that has no fine of its own. None makes it a constraint."""
    cap_yuan: float | None = None
    """The maximum sum of these rules' fines."""
    source: str = "parser"
    """`parser`, `model`, `typed` or `unread`."""
    period_caps: PeriodCaps = NO_CAPS
    owes_full_month: bool = False
    """Whether a run within one month owes a monthly minimum in full, as the contest's 30 days of March do."""

    def build_calendar(self, rule: Rule, clock: Clock) -> Calendar:
        """Return the read-only calendar of one of `rules`."""
        dates = rule.weekdays, rule.first_date, rule.last_date
        return build_calendar(clock, rule.counted_per, *dates, self.owes_full_month)

    def get_fine_yuan(self, rule: Rule) -> float | None:
        """Return the fixed sum for one violation of `rule`, or None if it has none."""
        if rule.fare_share is not None:
            return None
        return self.fine_yuan if rule.fine_yuan is None else rule.fine_yuan

    def is_constraint(self, rule: Rule) -> bool:
        """Return whether `rule` has no stated fine, so that a driver keeps it and nothing is fined."""
        return rule.fare_share is None and self.get_fine_yuan(rule) is None


@dataclass(frozen=True)
class ParsedPreference:
    """One preference, with the rules that the driver plans by and those that the scorer fines by."""

    content: str
    parsed: RuleSet
    """The rules that were parsed from `content`."""
    ground_truth: RuleSet
    """The file's typed rules if it has any, and otherwise `parsed`."""
    visible_from: int
    visible_until: int
    """The first and the last minute in which the driver can see the sentence."""


FleetPreferences = Sequence[Sequence[ParsedPreference]]
"""Each driver's preferences, in the order of the drivers file."""


def list_named_cargo_ids(rule_sets: Iterable[RuleSet]) -> list[str]:
    """Return the distinct cargo ids that the rules name, in order of first use."""
    rules = (rule for rule_set in rule_sets for rule in rule_set.rules)
    filters = (order_filter for rule in rules for order_filter in (rule.counted_orders, rule.after))
    return list(dict.fromkeys(each.cargo_id for each in filters if each and each.cargo_id))
