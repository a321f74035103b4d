"""Tests `parse_fleet_preferences`: refusals, fines, typed rules, other sentences and the market's names."""

from datetime import date, datetime

import pyarrow as pa
import pytest

from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA, Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.preferences.rules import OrderFilter
from fleet.preferences.rules.limit import Limit

DEPOT_SENTENCE = "每月至少三天要去仓库(22.5,113.9)。"
DEPOT_ERRAND = "4月9日得去仓库盘点，待两个小时。"
"""An errand to the depot, whose coordinates only `DEPOT_SENTENCE` gives."""


def build_cargo(*listings):
    """Return a market with one listing for each (category, place, lat, lng)."""
    start = datetime(2026, 3, 1)
    rows = [
        {"cargo_id": str(row), "created": start, "removed": start, "category": category, "trucks": ""}
        | {"origin": place, "pickup_lat": lat, "pickup_lng": lng, "haul_minutes": 60}
        | {"destination": place, "drop_lat": lat, "drop_lng": lng, "price_yuan": 300.0}
        for row, (category, place, lat, lng) in enumerate(listings)
    ]
    return Cargo.from_table(pa.Table.from_pylist(rows, CARGO_SCHEMA))


def build_typed_ban(**orders):
    """Return a preference whose typed rule bans `orders`, and whose sentence is refused."""
    return {"content": "Not those.", "rule": [{"kind": "limit", "orders": orders}]}


def test_refusal_error_names_driver_cause_and_remedies(parse_preferences):
    with pytest.raises(FleetError) as error:
        parse_preferences("No coal.", "No driving in the rain.")
    for text in ("D7", "No driving in the rain.", "'rain'", "Reword", "`rule`", "model", "unreadable=ignore"):
        assert text in str(error.value)


def test_ignored_sentence_keeps_content_and_has_no_rules(parse_preferences):
    (preference,) = parse_preferences("No driving in the rain.", unreadable="ignore")
    assert preference.content == "No driving in the rain."
    assert (preference.ground_truth.source, preference.ground_truth.rules) == ("unread", ())


@pytest.mark.parametrize(
    "sentence",
    [
        "No coal, and nothing from rude shippers.",
        "不拉煤，也不拉没打包好的货。",
        "每天连续休息8小时，下雨天不出车。",
        "不去广州，市中心除外。",
        "No unpackaged furniture.",
        "No loads from Foshan to Shenzhen or back.",
        "No fruit at night.",
        "休息8小时以后才能开车4小时。",
        "每月歇三四天。",
        "2月30日不去深圳。",
        "No coal if it's wet.",
        "No vegetables that are badly packed.",
        "蔬菜要是没包好就不拉。",
        "深圳以前不去，现在可以去了。",
        "深圳的单只在周末接。",
        "I can take hauls over 300 km.",
        "I never turn down fruit.",
        "I need every second Sunday off.",
        "每月最多休4天。",
        "Don't take listing 12345.",
        "No coal. " * 300,
        "",
    ],
)
def test_parser_refuses_whole_sentence_with_unsupported_part(parse_preferences, sentence):
    assert parse_preferences(sentence, unreadable="ignore")[0].parsed.rules == ()


def test_typed_rule_does_not_affect_parsed_rules(parse_preferences):
    rule = [{"kind": "rest", "minutes": 300}]
    records = [{"content": sentence, "rule": rule} for sentence in ("Go easy on me.", "No coal.")]
    vague, ban = parse_preferences(*records)
    assert vague.parsed.source == "unread"
    assert [parsed_rule.kind for parsed_rule in ban.parsed.rules] == ["limit"]
    assert vague.ground_truth.rules == ban.ground_truth.rules and vague.ground_truth.source == "typed"


@pytest.mark.parametrize(
    ("preference", "fine_yuan", "cap_yuan"),
    [
        ("不拉煤，拉一次罚三百，最多罚一千五。", 300, 1500),
        ("No coal (fine: 250 yuan, capped at 2,000).", 250, 2000),
        ("不去惠州（去了扣800元，最多扣一次）。", 800, 800),
        ({"content": "不拉煤，罚300元。", "penalty_amount": 40, "penalty_cap": 90}, 40, 90),
    ],
)
def test_fine_and_cap_come_from_fields_or_else_sentence(parse_rule_set, preference, fine_yuan, cap_yuan):
    rule_set = parse_rule_set(preference)
    assert (rule_set.fine_yuan, rule_set.cap_yuan, rule_set.rules[0].fine_yuan) == (fine_yuan, cap_yuan, None)


def test_each_rule_keeps_its_stated_fine(parse_rule_set):
    rule_set = parse_rule_set("不拉煤，罚500；每天最多3单，超一单罚100。")
    assert [rule.fine_yuan for rule in rule_set.rules] == [500, 100]


def test_start_and_end_time_set_visibility_and_current_month(parse_preferences):
    times = {"start_time": "2026-04-01 00:00:00", "end_time": "2026-04-30 23:59:59"}
    (preference,) = parse_preferences({"content": "这个月至少拉五单水果。", **times})
    assert (preference.visible_from, preference.visible_until) == (31 * DAY_MINUTES, 61 * DAY_MINUTES - 1)
    assert preference.ground_truth.rules[0].first_date == date(2026, 4, 1)


def test_trigger_becomes_after_filter(parse_rule_set):
    rule_set = parse_rule_set({"content": "No coal.", "trigger": {"regions": ["Shanghai"]}})
    assert rule_set.rules[0].after == OrderFilter(regions=("上海",))


def test_errand_takes_point_from_other_sentence_of_driver(parse_preferences, parse_rule_set):
    _, errand = parse_preferences(DEPOT_SENTENCE, DEPOT_ERRAND)
    assert errand.ground_truth.rules[0].stops[0].place.lat == 22.5
    assert parse_rule_set(DEPOT_ERRAND, unreadable="ignore").source == "unread"


def test_errand_ignores_sentence_that_is_not_yet_visible(parse_preferences):
    later_preference = {"content": DEPOT_SENTENCE, "start_time": "2026-04-20 00:00:00"}
    _, errand = parse_preferences(later_preference, DEPOT_ERRAND, unreadable="ignore")
    assert errand.ground_truth.source == "unread"


def test_rules_use_market_names(parse_preferences):
    listing = ("Fresh Vegetables", "Shenzhen", 22.5, 114.1)
    cargo = build_cargo(listing, ("Tulips", "Aalsmeer, Holland", 52.3, 4.7))
    sentences = "不拉白菜。", "不出深圳。", "No tulips.", "Avoid Aalsmeer.", "不去广东。"
    preferences = parse_preferences(*sentences, cargo=cargo)
    filters = [preference.ground_truth.rules[0].orders for preference in preferences]
    # The gazetteer lacks "Aalsmeer, Holland", so coordinates decide whether it lies in Shenzhen or Guangdong.
    expected = [("Fresh Vegetables",), ("广东省深圳市",), ("Tulips",), ("Aalsmeer",), ("广东省",)]
    assert [orders.categories + orders.regions for orders in filters] == expected


def test_city_takes_precedence_over_district_of_same_name(parse_rule_set):
    listing = ("纸类", "广东省中山市小榄镇", 22.7, 113.2)
    cargo = build_cargo(listing, ("纸类", "辽宁省大连市中山区", 38.9, 121.6))
    assert parse_rule_set("不去中山。", cargo=cargo).rules[0].orders.regions == ("中山市",)


def test_parser_refuses_place_that_is_ambiguous_in_market(parse_rule_set):
    listing = ("纸类", "广东省广州市白云区", 23.2, 113.3)
    cargo = build_cargo(listing, ("纸类", "贵州省贵阳市白云区", 26.7, 106.6))
    with pytest.raises(FleetError, match="广州市白云区 or 贵州省贵阳市白云区"):
        parse_rule_set("不去白云区。", cargo=cargo)
    assert parse_rule_set("不去贵阳白云区。", cargo=cargo).rules[0].orders.regions == ("贵州省贵阳市白云区",)


def test_place_missing_from_gazetteer_gets_mean_point_of_listings(parse_rule_set):
    cargo = build_cargo(*(("纸类", "广东省佛山市南海区狮山镇", lat, 113.0) for lat in (23.1, 23.2)))
    place = parse_rule_set("3月9日10点前到狮山镇。", cargo=cargo).rules[0].stops[0].place
    assert (place.lat, place.lng) == (23.15, 113.0)


def test_typed_rule_resolves_known_names_and_rejects_unknown_names(parse_rule_set):
    cargo = build_cargo(("蔬菜", "广东省深圳市宝安区", 22.6, 113.9))
    rule_set = parse_rule_set(build_typed_ban(categories=["vegetables"], regions=["Shenzhen"]), cargo=cargo)
    assert rule_set.rules == (Limit(orders=OrderFilter(categories=("蔬菜",), regions=("深圳",))),)
    with pytest.raises(FleetError, match="driver D7: unknown category '疏菜'"):
        parse_rule_set(build_typed_ban(categories=["疏菜"]), cargo=cargo)
    with pytest.raises(FleetError, match="driver D7: unknown place 'Shenzen'"):
        parse_rule_set(build_typed_ban(regions=["Shenzen"]), cargo=cargo)


def test_typed_rule_resolves_route_and_excluded_regions(parse_rule_set):
    route = {"regions": ["Guangzhou"], "ends": "pickup", "to_regions": ["Shenzhen"]}
    ban = build_typed_ban(**route, except_regions=["Panyu"])
    orders = parse_rule_set(ban, unreadable="ignore").rules[0].orders
    assert (orders.regions, orders.to_regions, orders.except_regions) == (("广州",), ("深圳",), ("番禺",))


@pytest.mark.parametrize(
    ("sentence", "expected_orders"),
    [
        ("超过200公里的单，运费不能低于800元。", {"haul_km": {"over": 200}, "price_yuan": {"under": 800}}),
        ("蔬菜只接100公里以内的。", {"categories": ["蔬菜"], "haul_km": {"over": 100}}),
        ("蔬菜不拉水果可以", {"categories": ["蔬菜"]}),
    ],
)
def test_condition_narrows_ban(parse_rule_set, sentence, expected_orders):
    assert parse_rule_set(sentence).rules == (Limit(orders=expected_orders),)
