"""Tests that each word of a sentence is part of its rule, is harmless, or causes a refusal that names it."""

import pytest

from fleet.core.errors import FleetError


@pytest.mark.parametrize(
    ("sentence", "expected_rules"),
    [
        ("17:30到次日6:30不出车。", ["no work from 17:30 to 06:30"]),
        ("No driving from 20:00 to 9:00.", ["no work from 20:00 to 09:00"]),
        ("No driving from 6 pm to 7 the next day.", ["no work from 18:00 to 07:00"]),
        ("I work only from 6:00 to 22:00.", ["no work from 22:00 to 06:00"]),
        (
            "周六只在8点到12点出车。",
            ["no work from 00:00 to 08:00; on Sat", "no work from 12:00 to 24:00; on Sat"],
        ),
        ("周三只接短单，最多70公里。", ["no orders with a haul over 70 km; on Wed"]),
        (
            "Over 900 yuan any distance, otherwise at most 80 km.",
            ["no orders with a haul over 80 km and a fare under 900 yuan"],
        ),
        ("Steel or nothing.", ["no orders other than those with category 金属钢材"]),
        ("- No hauls over 90 km", ["no orders with a haul over 90 km"]),
        ("视力不好，晚上9点到早上5点不开车。", ["no work from 21:00 to 05:00"]),
        (
            "No steel if it pays under 700 yuan.",
            ["no orders with category 金属钢材 and a fare under 700 yuan"],
        ),
        (
            "I only haul steel if it pays over 700 yuan.",
            ["no orders with category 金属钢材 and a fare under 700 yuan"],
        ),
        ("只有运费超过700元才去佛山。", ["no orders with pickup or drop in 佛山 and a fare under 700 yuan"]),
        ("只接去佛山的单。", ["no orders other than those with drop in 佛山"]),
        ("No loads within Foshan.", ["no orders with pickup and drop in 佛山"]),
        ("No hauls over 80 km to Foshan.", ["no orders with drop in 佛山 and a haul over 80 km"]),
        ("五月以前不拉钢材。", ["no orders with category 金属钢材; until 2026-04-30"]),
        (
            "Every day but Friday, no driving after 9 pm.",
            ["no work from 21:00 to 24:00; on Mon, Tue, Wed, Thu, Sat, Sun"],
        ),
        (
            "No work on Fridays before 9 am or after 3 pm.",
            ["no work from 00:00 to 09:00; on Fri", "no work from 15:00 to 24:00; on Fri"],
        ),
        (
            "I only work weekends from 9 am to 3 pm.",
            [
                "no work from 00:00 to 09:00; on Sat, Sun",
                "no work from 15:00 to 24:00; on Sat, Sun",
                "no work from 00:00 to 24:00; on Mon, Tue, Wed, Thu, Fri",
            ],
        ),
        ("非工作日不拉钢材。", ["no orders with category 金属钢材; on Sat, Sun"]),
        ("I don't do Fridays.", ["no work from 00:00 to 24:00; on Fri"]),
        ("3号到5号车要年检，出不了车。", ["no work from 00:00 to 24:00; from 2026-03-03 until 2026-03-05"]),
        ("No driving between 2330 and 0415.", ["no work from 23:30 to 04:15"]),
        ("No work before 0700 hrs.", ["no work from 00:00 to 07:00"]),
        ("No driving from 21h30 to 05h00.", ["no work from 21:30 to 05:00"]),
        ("No night work between 10 and 4.", ["no work from 22:00 to 04:00"]),
        ("Keep my empty miles under 250 a week.", ["drive at most 402.336 km empty a week"]),
        ("只接100到300里的单。", ["no orders with a haul under 50 km", "no orders with a haul over 150 km"]),
        ("No loads to Guangzou.", ["no orders with drop in 广州"]),
        ("惠洲的单不接。", ["no orders with pickup or drop in 惠州"]),
        ("惠州到东莞的单不接，东莞到惠州的可以。", ["no orders with pickup in 惠州 and drop in 东莞"]),
        ("广州的单除了番禺的都不接。", ["no orders with pickup or drop in 广州 (but not 番禺)"]),
    ],
)
def test_sentence_parses_to_expected_rules(parse_rule_set, sentence, expected_rules):
    assert [str(rule) for rule in parse_rule_set(sentence).rules] == expected_rules


@pytest.mark.parametrize(
    ("sentence", "expected_period", "expected_once"),
    [
        ("不拉家具，每单罚80元。", "month", False),
        ("不拉家具，每天罚80元。", "day", True),
        ("No furniture, fine 80 yuan a week.", "week", True),
        ("No furniture, one-off fine of 80 yuan.", "run", True),
        ("每天最多3单，超了每天罚80元。", "day", True),
        ("每月空驶最多700公里，超了罚80元。", "month", True),
        ("每月空驶最多700公里，每超一公里罚80元。", "month", False),
    ],
)
def test_rule_counts_in_unit_of_its_fine(parse_rule_set, sentence, expected_period, expected_once):
    rule_set = parse_rule_set(sentence)
    (rule,) = rule_set.rules
    assert (rule.per, rule.once, rule_set.fine_yuan) == (expected_period, expected_once, 80)


@pytest.mark.parametrize(
    ("sentence", "expected_reason"),
    [
        ("No driving from 8:00 to 21:00 the next day.", "exceeds 24 hours"),
        ("No work from 8 pm Saturday to Monday.", "no rule can check"),
        ("No driving from 10 pm until dawn.", "no rule can check 'until dawn'"),
        ("周六不出车，下午可以。", "'下午' fits no rule"),
        ("No work the day after Sunday.", "no rule can check"),
        ("No driving after 10 pm or in the morning.", "no rule can check"),
        ("每月10号以后不拉煤。", "in each month"),
        ("I'm off for three days from March 10.", "start on the given date"),
        ("Rest an hour after two loads.", "'two loads' fits no rule"),
        ("不拉煤，周末罚200元。", "周末"),
        ("Only fruit or loads over 800 yuan.", "no rule can accept either"),
        ("No loads more than 70 km from Foshan.", "from a place"),
        ("No work after the 9th hour.", "no rule can check '9 th hour'"),
        ("第一单不拉煤。", "'第一单' fits no rule"),
        ("No long hauls to Foshan.", "'long hauls' fits no rule"),
        ("周四只跑短途。", "周四"),
        ("I take loads over 200 km only on Sundays.", "whether 'only' is about sundays"),
        ("I need 9 hours of rest at home each day.", "'home' fits no rule"),
        ("I need Saturday or Sunday off.", "'or' fits no rule"),
        ("I don't work most Sundays.", "no rule can check 'most'"),
        ("No loads under 500 yuan a day.", "'a day' fits no rule"),
        ("Steep hills, no steel.", "unknown word 'steep'"),
        ("No Foshan when empty.", "the condition 'when empty'"),
        ("No coal, fine 12% of the day's fares.", "may change the fine"),
        ("No coal, fine €40.", "amount in '€', but world.currency is CNY"),
        ("No hauls over 90 km, fine 3 yuan per km.", "only for the excess"),
        ("不去佛山，每公里罚3元。", "cannot be fined per km"),
        ("周日不出车，扣运费的5%。", "needs a rule that fines each order"),
        ("不拉煤，扣运费的5%，最少40元。", "'最少' may change the fine"),
        ("拉煤罚100元，去佛山罚300元，最多罚三次。", "needs one fixed sum"),
        ("不拉煤，五月罚100元。", "only in 五月"),
        ("周日不出车，每单罚100元。", "cannot be fined per order"),
        ("每月空驶最多500公里，每超100公里罚50元。", "a fine for each 100公里"),
        ("不拉煤，扣运费的5%，每单最多300元。", "not per order"),
        ("不拉钢材，罚80元以上。", "unclear what fine"),
        ("不拉钢材，不会罚80元。", "unclear what fine"),
        ("No steel, fine 80 yuan a day for a week.", "unclear what fine"),
        ("周五之前不出车。", "no rule can check"),
        ("No steel from Friday.", "no rule can check"),
        ("Diesel low, no pickups over 15 km.", "unknown word"),
        ("With the kids, no driving after 9 pm.", "the condition"),
        ("Police checks, no steel.", "'police' fits no rule"),
        ("年纪大了，山洪，不拉钢材。", "unknown word"),
        ("Humid Sundays, no driving.", "unknown word 'humid'"),
        ("No steel except on Fridays or from Foshan.", "is joined to"),
        ("No steel unless it is under 40 km or pays over 700 yuan.", "is joined to"),
        ("No steel over 80 km or under 400 yuan.", "is joined to"),
        ("No work on Fridays or after 9 pm.", "is joined to"),
        ("No steel, even on Fridays.", "what 'even' adds"),
        ("No steel even if it pays over 700 yuan.", "what 'even' adds"),
        ("超过80公里的不接，包括蔬菜。", "what '包括' adds"),
        ("One day off a week, ideally Friday.", "what 'ideally' adds"),
        ("除了不拉钢材，也不去佛山。", "除了不"),
        ("I'll go to Huizhou, just not Foshan.", "whether huizhou is refused"),
        ("Not steel but fruit.", "whether fruit is refused"),
        ("No coal with fruit.", "how the goods"),
        ("No personal furniture.", "unknown word 'personal'"),
        ("不进佛山城区。", "城区"),
        ("不拉钢材，周五也不拉。", "refuses"),
        ("每周休一天，周五不行。", "refuses"),
        ("I only go to Foshan with fruit.", "what 'only' restricts"),
        ("I only take Fridays off.", "allows on fridays"),
        ("I only work from 9 am to 5 pm, Monday to Friday.", "about the days or only about the hours"),
        ("周五晚上1点到4点不开车。", "or on the next day"),
        ("I'm off this Friday.", "no rule can check"),
        ("I don't work until Friday.", "no rule can check"),
        ("No steel until April.", "includes that month"),
        ("No deliveries after 9 pm.", "time of a delivery"),
        ("At least 2 loads a day when I work.", "only on working days"),
        ("No hauls over 1.200 km.", "thousands separator"),
        ("Avoid Dongguang.", "misspelling of dongguan"),
    ],
)
def test_refusal_names_its_cause(parse_rule_set, sentence, expected_reason):
    with pytest.raises(FleetError) as error:
        parse_rule_set(sentence)
    assert expected_reason in str(error.value).partition(f"{sentence!r}:")[2]
