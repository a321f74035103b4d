"""The constraints that rules add make the planner take the breaks and days off that they require."""

import pytest

from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from tests.builders import START, build_driver, build_preference, run_and_score

DAYS = 14
DRIVERS = [build_driver(0, (23.13, 113.26))]


@pytest.fixture(scope="module")
def cargo():
    return load_cargo(CargoSettings(per_day=6000), START, DAYS, seed=5)


@pytest.mark.parametrize(
    "rules",
    [
        [{"kind": "breaks", "after_minutes": 240, "minutes": 30}],
        [{"kind": "days_off", "at_least": 3, "in_a_row": True}],
        [
            {"kind": "days_off", "at_least": 2, "per": "week", "in_a_row": True},
            {"kind": "window", "weekdays": ["wed"]},
        ],
    ],
    ids=["breaks", "consecutive_days_off", "consecutive_days_off_with_fixed_day"],
)
def test_strict_planner_takes_required_time_off_and_earns(cargo, rules):
    preferences = [build_preference(rule) for rule in rules]
    [(_, score)] = run_and_score(cargo, "planner", DRIVERS, preferences, days=DAYS, preferences="strict")
    assert score.preference_fines.sum() == 0
    assert score.net > 3000


def test_planner_does_not_postpone_due_day_off_indefinitely(cargo):
    """One fine is less than a day's earnings, but it recurs on each day until the driver rests."""
    preferences = [build_preference({"kind": "streak", "at_most": 4}, fine=600)]
    [(_, score)] = run_and_score(cargo, "planner", DRIVERS, preferences, days=DAYS)
    assert score.preference_fines.sum() <= 2 * 600


@pytest.mark.parametrize(
    "rule",
    [
        {"kind": "window", "weekdays": ["sun"]},
        {"kind": "rest", "minutes": 480},
        {"kind": "days_off", "at_least": 5},
        {"kind": "limit", "orders": {"haul_km": {"over": 80}}},
        {"kind": "limit", "at_most": 1, "per": "day"},
        {"kind": "hours", "minutes": 600},
        {"kind": "distance", "at_most_km": 150},
    ],
    ids=lambda rule: rule["kind"],
)
def test_planner_keeps_preference_with_no_fine(cargo, rule):
    [(_, score)] = run_and_score(cargo, "planner", DRIVERS, [build_preference(rule, fine=None)], days=DAYS)
    assert len(score.fine_rows) == 0
    assert score.net > 1000
