"""A fine's period, a rule's days and an order's end come only from words that refer to them."""

import pytest


@pytest.mark.parametrize(
    ("sentence", "expected_period", "expected_once"),
    [
        ("A day with more than four loads costs 70 yuan, once.", "day", True),
        ("Each week with over 12 orders is fined 70 yuan.", "week", True),
        ("A day with a steel load costs 70 yuan.", "day", True),
        ("At most four loads a day, fine 70 yuan, just once.", "day", True),
        ("No steel, fine 70 yuan, once a week.", "week", True),
        ("不拉钢材，罚70元，一天一次。", "day", True),
        ("一天超过四单罚70元。", "day", True),
        ("A day with more than four loads costs 70 yuan a load.", "day", False),
        ("A day with more than four loads costs 70 yuan per extra load.", "day", False),
        ("Any day with more than four loads costs 70 yuan per extra load.", "day", False),
        ("一天最多四单，超一次罚70元。", "day", False),
    ],
)
def test_fine_is_charged_in_stated_unit(parse_rule_set, sentence, expected_period, expected_once):
    rule_set = parse_rule_set(sentence)
    (rule,) = rule_set.rules
    assert (rule.per, rule.once, rule_set.get_fine_yuan(rule)) == (expected_period, expected_once, 70)


def test_single_fine_for_same_day_is_daily_cap(parse_rule_set):
    rule_set = parse_rule_set("一天最多四单，超了罚70元，当天只罚一次。")
    assert (rule_set.cap_yuan, tuple(rule_set.period_caps)) == (None, (70, None, None))


@pytest.mark.parametrize(
    ("sentence", "plain_sentence"),
    [
        ("On Tuesdays, minimum 450 a load.", "No loads under 450 yuan on Tuesdays."),
        ("I swim on Tuesdays, no steel that day.", "No steel on Tuesdays."),
        ("I swim on Tuesdays, so no work.", "I never work on Tuesdays."),
        ("周二，不拉钢材。", "No steel on Tuesdays."),
        ("东莞的货每月至少要有五天拉到", "每月至少五天要接东莞的货"),
        ("每周至少拉到两单东莞的货", "每周至少接两单东莞的货"),
        ("拉到东莞的货不接", "No drops in Dongguan."),
        ("在东莞卸的货不接", "No drops in Dongguan."),
    ],
)
def test_sentence_has_rules_of_plain_sentence(parse_rule_set, sentence, plain_sentence):
    assert parse_rule_set(sentence).rules == parse_rule_set(plain_sentence).rules


@pytest.mark.parametrize(
    "sentence",
    [
        "At most four loads a day, 70 yuan per load, once.",
        "At most four loads a day, fine 70 yuan, once a week.",
        "I swim on Tuesdays, minimum 450 a load.",
        "I got married in Dongguan on March 14, no Dongguan loads.",
        "I get paid on Thursdays, no steel.",
        "My son visits on Fridays. No hauls over 180 km.",
        "My loan is due on March 25, so at least 2 loads a day.",
        "I swim on Tuesdays and I need 9 hours of rest every day.",
        "我周二打球，不拉钢材。",
        "我周五去东莞，不拉钢材。",
        "我周二钓鱼，晚上九点到早上六点不出车。",
        "I won't deliver Dongguan loads.",
        "I must deliver at least 4 Dongguan loads a week.",
        "东莞的货每月至少送到六单",
        "东莞出发的货不送",
        "每周至少两天拉到东莞的货",
    ],
)
def test_ambiguous_unit_day_or_end_is_refused(parse_rule_set, sentence):
    assert parse_rule_set(sentence, unreadable="ignore").rules == ()
