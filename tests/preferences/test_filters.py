"""Order filters judge regions by names or by coordinates, and loads by weight and equipment."""

import numpy as np
import pytest

from fleet.domain.clock import Clock
from fleet.domain.records import STEP, Outcome, Vocabulary
from fleet.domain.world_settings import WorldSettings
from fleet.preferences.ledger import Ledger
from fleet.preferences.parser import parse_fleet_preferences
from tests.builders import START, build_cargo, build_driver, build_listing, build_rule_set

CLOCK = Clock(START, 2)
POINTS = {
    "Futian": (22.54, 114.05),
    "Bao'an": (22.58, 113.9),
    "Tianhe": (23.13, 113.35),
    "Huicheng": (23.09, 114.4),
    "Houston": (29.76, -95.37),
    "Tulsa": (36.15, -95.99),
}


def list_violated_indexes(rule_set, listings, vocabulary):
    steps = np.zeros(len(listings), STEP)
    steps["outcome"], steps["listing"] = Outcome.HAULED, listings
    violations, _ = Ledger([rule_set], CLOCK, vocabulary, {}).record_steps(steps)
    return np.flatnonzero(violations.sum(axis=1)).tolist()


def list_violating_points(preference, names, world="shared"):
    """Return the POINTS at which a haul that starts and ends there, under its name, violates `preference`."""
    cargo = build_cargo(
        [
            build_listing(
                origin=name, destination=name, pickup_lat=lat, pickup_lng=lng, drop_lat=lat, drop_lng=lng
            )
            for name, (lat, lng) in zip(names, POINTS.values(), strict=True)
        ]
    )
    driver = build_driver(preferences=[preference])
    [[parsed]] = parse_fleet_preferences([driver], cargo, CLOCK, world=WorldSettings(kind=world))
    indexes = list_violated_indexes(parsed.ground_truth, cargo.listings, cargo.vocabulary)
    return [list(POINTS)[index] for index in indexes]


@pytest.mark.parametrize(
    "names",
    [
        ["W-1", "W-10", "W-11", "W-2", "W-3", "W-4"],
        [""] * 6,
        ["仓库"] * 6,
        ["深圳市", "深圳市", "深圳路8号", "广东省", "Houston, TX", "Gate 4"],
    ],
    ids=["codes", "blank", "same", "mixed"],
)
@pytest.mark.parametrize(
    ("preference", "expected"),
    [
        ({"content": "深圳的货不拉。"}, ["Futian", "Bao'an"]),
        ({"content": "深圳的货不拉，宝安区除外。"}, ["Futian"]),
        ({"content": "I only work within the Pearl River Delta."}, ["Houston", "Tulsa"]),
        ({"content": "?", "rule": [{"kind": "limit", "orders": {"regions": ["Guangzhou"]}}]}, ["Tianhe"]),
        ({"content": "?", "rule": [{"kind": "limit", "orders": {"regions": ["Texas"]}}]}, ["Houston"]),
    ],
)
def test_region_is_judged_by_coordinates_where_names_do_not_show_it(preference, names, expected):
    assert list_violating_points(preference, names) == expected


def test_name_overrides_coordinates():
    names = ["广东省东莞市", "W-1", "广东省深圳市龙岗区", "W-2", "W-3", "W-4"]
    assert list_violating_points({"content": "不去深圳。"}, names) == ["Bao'an", "Tianhe"]


def test_contest_judges_regions_by_names_alone():
    assert list_violating_points({"content": "不去深圳。"}, ["W-1"] * 6, "contest") == []


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ({"weight_kg": {"over": 10000}}, [2]),
        ({"weight_kg": {"under": 10000}}, [3]),
        ({"equipment": ["reefer"]}, [1]),
        ({"equipment": ["reefer"], "negate": True}, [0, 3]),
    ],
)
def test_weight_and_equipment_are_matched(orders, expected):
    equipment = (), ("reefer",), ("reefer", "van"), ("flatbed",)
    vocabulary = Vocabulary(("fruit",), ("A",), ((),) * 4, equipment, (0, 10000, 12000, 500))
    listings = np.zeros(4, STEP)["listing"]
    listings["trucks"] = range(4)
    rule_set = build_rule_set({"kind": "limit", "orders": orders})
    assert list_violated_indexes(rule_set, listings, vocabulary) == expected
