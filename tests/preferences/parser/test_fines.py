"""The fines and caps that sentences and drivers files state, from parsing to the stored run."""

import pytest

from fleet.core.errors import FleetError
from fleet.domain.world_settings import WorldSettings
from fleet.preferences.parser.formatting import format_fine
from fleet.preferences.period_caps import PeriodCaps
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.run_directory import RunDirectory
from tests.builders import build_driver


@pytest.mark.parametrize(
    ("sentence", "expected_fine"),
    [
        ("不拉钢材。", "no fine is given, so it is a constraint"),
        ("不拉钢材，罚0元。", "0 yuan per order"),
        ("不拉钢材，违者扣三成运费。", "30% of the fare per order"),
        ("不拉钢材，扣一半运费，每周最多扣900元。", "50% of the fare per order, at most 900 a week"),
        ("No steel; the penalty is twice the fare.", "200% of the fare per order"),
        ("No steel, fine 3 times the fare.", "300% of the fare per order"),
        ("At most 3 loads a day, each extra load costs me 20% of its fare.", "20% of the fare per order"),
        ("去装货空驶不超过30公里，每多一公里扣3块。", "3 yuan per km over"),
        ("No hauls over 100 miles, fine 2 yuan per mile over.", "1.24274 yuan per km over"),
        ("单趟运输时间不超过5小时，每超一小时罚20元。", "20 yuan per hour over"),
        ("每天连续休息8小时，少一小时罚30元。", "30 yuan per hour short"),
        ("No driving from 22:00 to 06:00, fine 40 yuan an hour.", "40 yuan per hour of work"),
        ("No steel, fine 200 yuan per load up to 600 a day.", "200 yuan per order, at most 600 a day"),
        ("不拉钢材，罚100元，每天最多罚两次。", "100 yuan per order, at most 200 a day"),
        (
            "No steel, 90 yuan per load, at most 400 a day and 3000 a month, 5000 in total.",
            "90 yuan per order, at most 400 a day, at most 3,000 a month, at most 5,000 in all",
        ),
    ],
)
def test_stated_fine_is_parsed(parse_rule_set, sentence, expected_fine):
    rule_set = parse_rule_set(sentence)
    assert [format_fine(rule, rule_set, "CNY") for rule in rule_set.rules] == [expected_fine]


@pytest.mark.parametrize(
    ("sentence", "expected_fines"),
    [
        ("不拉钢材，周五不出车，罚90元。", [90, 90]),
        ("不拉钢材，罚90元。周五不出车。", [90, None]),
        ("罚90元：不拉钢材，周五不出车。", [90, 90]),
        ("Fine 90 yuan for steel or for hauls over 80 km.", [90, 90]),
    ],
)
def test_only_fine_applies_to_earlier_rules_and_those_it_introduces(parse_rule_set, sentence, expected_fines):
    rule_set = parse_rule_set(sentence)
    assert list(map(rule_set.get_fine_yuan, rule_set.rules)) == expected_fines


def test_record_overrides_one_stated_cap(parse_rule_set):
    preference = {"content": "不拉钢材，罚90元，每天最多200元，每月最多900元。", "penalty_cap_per_month": 700}
    assert parse_rule_set(preference).period_caps == PeriodCaps(day=200, month=700)


def test_typed_rule_does_not_inherit_fine_in_another_unit(parse_rule_set):
    content, rule = (
        "运距最多90公里，每超一公里罚2元。",
        {"kind": "limit", "orders": {"haul_km": {"over": 90}}},
    )
    assert parse_rule_set({"content": content, "rule": [rule | {"fine_per": "km"}]}).fine_yuan == 2
    with pytest.raises(FleetError, match="is in another unit"):
        parse_rule_set({"content": content, "rule": [rule]})


@pytest.mark.parametrize("world", ["shared", "contest"])
def test_snapshot_keeps_fines_and_proration(parse_preferences, tmp_path, world):
    sentences = (
        "每月休息四天。",
        "不拉钢材，扣运费的8%，每周最多300元。",
        "每天最多干9小时，每超一小时罚20元。",
    )
    preferences = parse_preferences(*sentences, world=WorldSettings(kind=world))
    assert preferences[0].ground_truth.owes_full_month == (world == "contest")
    snapshot = FleetSnapshot([build_driver()], ["planner"], [preferences])
    snapshot.write_snapshot(RunDirectory(tmp_path))
    assert FleetSnapshot.from_directory(RunDirectory(tmp_path)) == snapshot
