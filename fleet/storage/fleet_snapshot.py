"""`fleet.json`: a run's drivers and their parsed preferences, which a model might not parse alike twice."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NotRequired, Self, TypedDict

from pydantic import TypeAdapter

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.preferences.drivers import Driver
from fleet.preferences.period_caps import PeriodCaps
from fleet.preferences.rule_sets import FleetPreferences, ParsedPreference, RuleSet
from fleet.preferences.rules import AnyRule, Rule

SNAPSHOT_FILE = "fleet.json"


class _StoredRuleSet(TypedDict):
    rules: list[dict[str, object]]
    """In the typed form of a drivers file."""
    fine_yuan: float | None
    cap_yuan: float | None
    source: str
    period_caps: NotRequired[dict[str, float | None]]
    owes_full_month: NotRequired[bool]
    """Release 0.1.0 lacks this key, and owed the month in full in every world."""


class _StoredPreference(TypedDict):
    content: str
    understood: _StoredRuleSet
    true: _StoredRuleSet
    visible_from: int
    visible_until: int


class _StoredDriver(TypedDict):
    driver: dict[str, object]
    """As in a drivers file."""
    policy: str
    wishes: list[_StoredPreference]


@dataclass(frozen=True)
class FleetSnapshot:
    """Each field has one element for each driver, in the order of the drivers file."""

    drivers: Sequence[Driver]
    policy_names: Sequence[str]
    preferences: FleetPreferences

    def write_snapshot(self, directory: Directory) -> None:
        stored: list[_StoredDriver] = [
            {
                "driver": driver.model_dump(mode="json"),
                "policy": policy,
                "wishes": list(map(_encode_preference, preferences)),
            }
            for driver, policy, preferences in zip(
                self.drivers, self.policy_names, self.preferences, strict=True
            )
        ]
        directory.write_json(SNAPSHOT_FILE, stored, indent=None)

    @classmethod
    def from_directory(cls, directory: Directory) -> Self:
        """Read a run's snapshot, or raise FleetError if it is damaged."""
        try:
            return cls(*_decode_snapshot(directory.read_bytes(SNAPSHOT_FILE)))
        except (LookupError, TypeError, ValueError):
            raise FleetError(f"{directory}/{SNAPSHOT_FILE} is damaged") from None


@lru_cache(1)  # a resume and its report read the same snapshot four times
def _decode_snapshot(content: bytes) -> tuple[Sequence[Driver], Sequence[str], FleetPreferences]:
    stored: list[_StoredDriver] = json.loads(content)
    rules_adapter = TypeAdapter(tuple[AnyRule, ...])
    return (
        [Driver.model_validate(row["driver"]) for row in stored],
        [row["policy"] for row in stored],
        [tuple(_decode_preference(item, rules_adapter) for item in row["wishes"]) for row in stored],
    )


def _encode_preference(preference: ParsedPreference) -> _StoredPreference:
    def encode_rule_set(rule_set: RuleSet) -> _StoredRuleSet:
        caps = rule_set.period_caps
        return {
            "rules": [rule.model_dump(mode="json") for rule in rule_set.rules],
            "fine_yuan": rule_set.fine_yuan,
            "cap_yuan": rule_set.cap_yuan,
            "source": rule_set.source,
            "period_caps": {"day": caps.day, "week": caps.week, "month": caps.month},
            "owes_full_month": rule_set.owes_full_month,
        }

    return {
        "content": preference.content,
        "understood": encode_rule_set(preference.parsed),
        "true": encode_rule_set(preference.ground_truth),
        "visible_from": preference.visible_from,
        "visible_until": preference.visible_until,
    }


def _decode_preference(
    stored: _StoredPreference, rules_adapter: TypeAdapter[tuple[Rule, ...]]
) -> ParsedPreference:
    def decode_rule_set(item: _StoredRuleSet) -> RuleSet:
        rules = rules_adapter.validate_python(item["rules"])
        caps = PeriodCaps(*map(item.get("period_caps", {}).get, ("day", "week", "month")))
        owes_full_month = item.get("owes_full_month", True)
        return RuleSet(rules, item["fine_yuan"], item["cap_yuan"], item["source"], caps, owes_full_month)

    rule_sets = decode_rule_set(stored["understood"]), decode_rule_set(stored["true"])
    return ParsedPreference(stored["content"], *rule_sets, stored["visible_from"], stored["visible_until"])
