"""Sentences whose words are all known, but that the frames would combine into a wrong rule."""

import pytest

from fleet.domain.clock import Clock
from fleet.preferences.drivers import PreferenceRecord
from fleet.preferences.parser import parse_fleet_preferences
from tests.builders import START, build_driver


@pytest.mark.parametrize(
    "sentence",
    [
        "每天须连续休息8小时，否则罚款100元，周日除外。",
        "只有运费满900元的单才跑200公里以上，违反一单罚50。",
        "Refuse loads that are steel and bound for Foshan, 50 yuan each.",
        "3月12日非回佛山不可，没回罚800元。",
        "本月运费收入不得低于9000元，否则罚500元。",
        "I'll haul anything except coal, which costs me 80 yuan a load.",
        "The 90 km haul limit applies only to fruit, at 60 yuan per breach.",
        "Never take a load that doesn't end in Foshan.",
        "拉水果没什么不行的。",
        "I only drive empty more than 30 km for fares above 900 yuan.",
        "Take no orders after 7 pm. Each one is fined 50 yuan.",
        "不拉煤这条只管周末，周末拉一单罚100。",
        "Decline any order that pays below 300 yuan or needs more than 50 km of empty driving.",
        "只有运费在900元以上，我才跑超过200公里的单。",
    ],
)
def test_rule_that_the_sentence_does_not_license_is_refused(sentence):
    driver = build_driver(preferences=[PreferenceRecord(content=sentence)])
    [[preference]] = parse_fleet_preferences([driver], None, Clock(START, 28), unreadable="ignore")
    assert preference.parsed.rules == ()


@pytest.mark.parametrize("unit", ["per mile over", "for each extra mile", "for each mile over"])
def test_fine_for_each_mile_is_converted_to_kilometres(unit):
    driver = build_driver(preferences=[PreferenceRecord(content=f"No hauls over 100 miles, 4 yuan {unit}.")])
    [[preference]] = parse_fleet_preferences([driver], None, Clock(START, 28))
    assert preference.parsed.fine_yuan == pytest.approx(4 / 1.609344)
