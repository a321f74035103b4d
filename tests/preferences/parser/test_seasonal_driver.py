"""Worked examples of the fines for the four preferences of the contest's three-month driver (0608)."""

from datetime import date, datetime

import numpy as np
import pytest

from fleet.domain.clock import Clock
from fleet.domain.records import STEP, Outcome, Vocabulary
from fleet.io.drivers import read_drivers
from fleet.preferences.ledger import Ledger
from fleet.preferences.parser import parse_fleet_preferences

CLOCK = Clock(date(2026, 3, 1), 92)
CATEGORIES = PAPER, FRUIT, MATERIALS = ("纸类", "水果", "建材")
NIGHT_INDEX, APRIL_INDEX, MAY_INDEX, LONG_HAUL_INDEX = range(4)
PARAPHRASES = [
    {"content": "21点到次日6点停车睡觉，周末可以推迟两小时。", "penalty_amount": 2700},
    {"content": "四月水果至少要拉12单。", "penalty_amount": 500},
    {"content": "四月欠的五月得补上；五月建材也必须拉够12单。", "penalty_amount": 3500},
    {"content": "耗时超过8小时的单，每月最多5单。", "penalty_amount": 1000},
]


@pytest.fixture(params=["paraphrased", "official"])
def rule_sets(request, parse_preferences):
    """The driver's four rule sets, parsed from our paraphrases or from the contest's sentences."""
    if request.param == "official":
        drivers = read_drivers(request.getfixturevalue("shared") / "contest" / "drivers" / "0608.json")
        (preferences,) = parse_fleet_preferences(drivers, None, CLOCK)
    else:
        preferences = parse_preferences(*PARAPHRASES)
    return [preference.ground_truth for preference in preferences]


def compute_fines(rule_sets, hauls):
    """Return the fines of a driver who only waits between the (start, minutes, category) hauls."""
    steps, minute = np.zeros(2 * len(hauls) + 1, STEP), 0
    for index, (start_time, haul_minutes, category) in enumerate(sorted(hauls)):
        wait, haul, start = steps[2 * index], steps[2 * index + 1], CLOCK.to_minute(start_time)
        wait["began"], wait["acted"], wait["ended"] = minute, minute, start
        minute = start + haul_minutes
        haul["outcome"], haul["began"], haul["acted"], haul["ended"] = Outcome.HAULED, start, start, minute
        haul["listing"]["category"] = CATEGORIES.index(category)
        haul["listing"]["haul_minutes"] = haul_minutes
    steps[-1]["began"], steps[-1]["acted"], steps[-1]["ended"] = minute, minute, CLOCK.horizon + 360
    ledger = Ledger(rule_sets, CLOCK, Vocabulary(CATEGORIES, ("广州",)), {})
    ledger.record_steps(steps)
    ledger.close_history(CLOCK.horizon + 360, 0, 0)
    return ledger.fines.tolist()


def build_daily_hauls(month, day_count, category, minutes=60, hour=8):
    return [(datetime(2026, month, day, hour), minutes, category) for day in range(1, day_count + 1)]


@pytest.mark.parametrize(
    ("start_time", "haul_minutes", "expected_fine"),
    [
        (datetime(2026, 3, 6, 20), 60, 0),  # The haul ends at exactly 21:00 on a Friday.
        (datetime(2026, 3, 6, 20), 61, 2700),
        (datetime(2026, 3, 7, 20), 180, 0),  # Saturday's night begins at 23:00.
        (datetime(2026, 3, 8, 20), 181, 2700),
        (datetime(2026, 3, 9, 5, 59), 60, 2700),  # This is the last minute of Sunday's night.
        (datetime(2026, 3, 1, 2), 60, 0),  # The first morning is not checked.
    ],
)
def test_night_window_fines_overlapping_haul(rule_sets, start_time, haul_minutes, expected_fine):
    assert compute_fines(rule_sets, [(start_time, haul_minutes, PAPER)])[NIGHT_INDEX] == expected_fine


@pytest.mark.parametrize(
    ("april_fruit", "may_fruit", "may_materials", "april_fine", "may_fine"),
    [
        (12, 0, 12, 0, 0),
        (9, 0, 12, 3 * 500, 3 * 3500),
        (9, 3, 12, 3 * 500, 0),
        (9, 1, 10, 3 * 500, (2 + 2) * 3500),
        (9, 0, 20, 3 * 500, 3 * 3500),  # Building materials do not count towards the fruit quota.
        (15, 5, 11, 0, 3500),
    ],
)
def test_shortfall_is_due_in_may(rule_sets, april_fruit, may_fruit, may_materials, april_fine, may_fine):
    hauls = build_daily_hauls(3, 4, FRUIT) + build_daily_hauls(4, april_fruit, FRUIT)
    hauls += build_daily_hauls(5, may_fruit, FRUIT) + build_daily_hauls(5, may_materials, MATERIALS, hour=12)
    fines = compute_fines(rule_sets, hauls)
    assert (fines[APRIL_INDEX], fines[MAY_INDEX]) == (april_fine, may_fine)


def test_long_haul_limit_counts_hauls_strictly_over_eight_hours_per_month(rule_sets):
    hauls = build_daily_hauls(3, 7, PAPER, 481) + build_daily_hauls(4, 5, PAPER, 600)
    hauls += build_daily_hauls(5, 9, PAPER, 480)
    assert compute_fines(rule_sets, hauls)[LONG_HAUL_INDEX] == 2 * 1000
