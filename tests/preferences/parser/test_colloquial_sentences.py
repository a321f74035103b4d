"""Everyday wordings of fines, reasons and polarity, and the equivalence by which they are graded."""

import pytest

from fleet.preferences.parser.grading import grade_sentences

COAL = {"categories": ["coal"]}


def build_ban(fine_yuan=None, **orders):
    return {"kind": "limit", "orders": orders, "fine_yuan": fine_yuan}


def build_window(start, end, **fields):
    return {"kind": "window", "start": start, "end": end, **fields}


def list_outcomes(*rows):
    return [
        grade.outcome for grade in grade_sentences([{"text": text, "rule": rule} for text, *rule in rows])
    ]


def test_colloquial_sentences_are_read():
    rows = [
        ("Coal's a no, my springs are shot. 90 a pop.", build_ban(90, **COAL)),
        ("No coal, 70 if I do.", build_ban(70, **COAL)),
        ("不拉煤，车厢洗不干净，拉一单扣120", build_ban(120, **COAL)),
        ("腰不行，单趟不能超过5个钟头", build_ban(haul_minutes={"over": 300})),
        ("No loads over 9 tonnes.", build_ban(weight_kg={"over": 9000})),
        ("超过150公里的单，运费低于900就不接", build_ban(haul_km={"over": 150}, price_yuan={"under": 900})),
        (
            "I only take paper; anything else is 90 yuan an order.",
            build_ban(90, categories=["paper"], negate=True),
        ),
        ("Apart from Foshan, I deliver nowhere.", build_ban(regions=["Foshan"], ends="drop", negate=True)),
        ("No loads that start and end in Foshan.", build_ban(regions=["Foshan"], ends="both")),
        ("佛山装或者佛山卸的都不行", build_ban(regions=["Foshan"])),
        ("Never work seven days in a row.", {"kind": "streak", "at_most": 6}),
        ("No coal - 200/load", build_ban(200, **COAL)),
        ("15号要去医院，不出车", {"kind": "window", "first_date": "2026-03-15", "last_date": "2026-03-15"}),
        ("周日不接单，接一单扣60", build_ban(60) | {"weekdays": ["sun"]}),
        ("周五晚上9点到周六早上5点不出车", build_window("21:00", "05:00", weekdays=["fri"])),
        ("一周两天不出车", {"kind": "days_off", "at_least": 2, "per": "week"}),
        (
            "My shift runs 3 pm to 1 am. Any day I work outside it, fine me 100 yuan.",
            build_window("01:00", "15:00", fine_yuan=100),
        ),
    ]
    assert list_outcomes(*rows) == ["right"] * len(rows)


def test_sentences_with_unaccounted_meaning_are_refused(parse_preferences):
    sentences = [
        "Busy Mondays, no coal.",
        "No good furniture.",
        "I'll take fruit, just nothing that stinks.",
        "No coal, the bagged kind is another matter.",
        "No coal. That was last year's policy.",
        "No coal, and I don't tarp.",
        "No coal, 100 if it's wet.",
        "No coal, 100 at night.",
        "No coal, I'd need 2000 a load.",
        "No coal, but not always.",
        "No coal, 25 yuan per tonne hauled.",
        "At most 200 km a haul, 600 a day.",
        "At most 3 loads a day is too much.",
        "Under 50 km, that's a joke.",
        "It's raining, no driving after 8pm.",
        "Never take a Sunday off.",
        "If I worked over 10 hours yesterday, no loads before 9am.",
        "Skip a load if it's steel and it's going to Foshan.",
        "Leave (23.1, 113.2) by 7am every day.",
        "编号66120别接，接了罚900",
        "不拉煤，袋装的随你",
        "不拉煤，最多罚500",
        "钢材太重，不去深圳",
        "佛山只装不卸",
        "佛山只去不回",
        "每天睡不了8小时",
        "除了水果，建材我也不拉",
    ]
    preferences = parse_preferences(*sentences, unreadable="ignore")
    assert [preference.content for preference in preferences if preference.parsed.rules] == []


@pytest.mark.parametrize(
    ("rules", "expected_outcome"),
    [
        ([build_ban(40, haul_km={"over": 50, "under": 200}, negate=True)], "right"),
        ([build_ban(40, haul_km={"over": 200}), build_ban(40, haul_km={"under": 50})], "right"),
        ([build_ban(40, haul_km={"over": 200})], "misread"),
        ([build_ban(40, haul_km={"over": 50, "under": 200})], "misread"),
        ([build_ban(41, haul_km={"over": 50, "under": 200}, negate=True)], "misread"),
        ([], "misread"),
    ],
)
def test_grade_depends_on_fines_and_not_on_spelling(rules, expected_outcome):
    assert list_outcomes(("只接50到200公里的单，违反罚40元", *rules)) == [expected_outcome]
