"""The ledger's fines equal those of the reference scorer, and respect caps and calendars."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import STEP, Outcome
from fleet.preferences.ledger import CONSTRAINT_PRICE_YUAN, Ledger
from fleet.preferences.period_caps import PeriodCaps
from fleet.preferences.rules import RULE_CLASSES
from tests.builders import (
    START,
    build_cargo,
    build_driver,
    build_listing,
    build_random_cargo,
    build_rule_set,
    run_and_score,
    to_datetime,
)
from tests.preferences.reference_scorer import ReferenceScorer, compute_capped_fine

CLOCK = Clock(START, 14)
CENTRE = {"lat": 23, "lng": 113, "radius_km": 20}
NORTH = {"lat": 23.2, "lng": 113, "radius_km": 25}
FRUIT = {"categories": ["fruit"]}
PROPORTIONAL_RULES = [
    {"kind": "limit", "orders": FRUIT, "fare_share": 0.15},
    {"kind": "limit", "orders": {"haul_km": {"over": 30}}, "fine_per": "km"},
    {"kind": "limit", "orders": FRUIT | {"pickup_km": {"over": 2}}, "fine_per": "km"},
    {"kind": "limit", "orders": {"haul_minutes": {"over": 200}}, "fine_per": "hour"},
    {"kind": "hours", "minutes": 600, "fine_per": "hour"},
    {"kind": "rest", "minutes": 300, "fine_per": "hour"},
    {"kind": "window", "start": "22:00", "end": "05:00", "fine_per": "hour"},
]
RULES = [
    *PROPORTIONAL_RULES,
    {"kind": "rest", "minutes": 240},
    {"kind": "rest", "minutes": 480, "weekdays": ["mon", "sat"]},
    {"kind": "window", "start": "23:00", "end": "06:00"},
    {"kind": "window", "start": "21:00", "end": "02:00", "mode": "parked", "weekdays": ["sun", "tue"]},
    {"kind": "window", "start": "12:00", "end": "16:00", "mode": "no_orders", "orders": FRUIT},
    {"kind": "window", "weekdays": ["wed"]},
    {"kind": "curfew", "home": CENTRE, "by": "23:00", "until": "01:00"},
    {"kind": "limit", "orders": FRUIT},
    {
        "kind": "limit",
        "orders": FRUIT | {"negate": True},
        "first_date": "2026-03-04",
        "last_date": "2026-03-08",
    },
    {"kind": "limit", "orders": {"regions": ["Nor"], "ends": "both"}},
    {"kind": "limit", "orders": {"regions": ["South"], "ends": "drop"}, "after": FRUIT},
    {"kind": "limit", "orders": {"haul_km": {"over": 30}, "price_yuan": {"under": 500}}},
    {
        "kind": "limit",
        "orders": {"haul_minutes": {"over": 400}, "pickup_km": {"over": 5}},
        "at_most": 2,
        "per": "week",
        "once": True,
    },
    {"kind": "limit", "orders": {"regions": ["North"], "ends": "pickup", "to_regions": ["South"]}},
    {"kind": "limit", "orders": {"regions": ["th"], "except_regions": ["South"]}},
    {"kind": "limit", "at_most": 1, "per": "day"},
    {"kind": "quota", "orders": FRUIT, "at_least": 4, "per": "week", "carry_over": True},
    {"kind": "quota", "orders": {"regions": ["North"]}, "at_least": 26, "by_days": True, "once": True},
    {"kind": "visits", "place": NORTH, "at_least": 7, "per": "week", "once": False},
    {"kind": "days_off", "at_least": 1, "per": "week"},
    {"kind": "days_off", "at_least": 11, "mode": "no_orders", "once": False},
    {"kind": "days_off", "at_least": 4, "mode": "no_orders", "in_a_row": True},
    {"kind": "breaks", "after_minutes": 400, "minutes": 45},
    {"kind": "streak", "at_most": 3},
    {"kind": "hours", "minutes": 600},
    {"kind": "hours", "minutes": 3500, "per": "week"},
    {"kind": "first_order", "by": "09:00"},
    {"kind": "gap", "min_minutes": 30},
    {"kind": "gap", "max_minutes": 200, "orders": FRUIT},
    {"kind": "area", "shape": NORTH, "stay": "outside"},
    {"kind": "area", "shape": {"south": 22.8, "north": 23.2, "west": 112.8, "east": 113.2}, "stay": "inside"},
    {"kind": "distance", "at_most_km": 100},
    {"kind": "distance", "at_most_km": 90, "per": "day", "loaded_too": True, "once": True},
    {"kind": "promise", "cargo_id": "L7"},
    {"kind": "presence", "place": CENTRE, "start": to_datetime(2000), "end": to_datetime(6000)},
    {
        "kind": "errand",
        "stops": [
            {"place": NORTH, "not_before": to_datetime(1000), "by": to_datetime(6000), "stay_minutes": 30},
            {"place": CENTRE, "not_before": to_datetime(1000), "by": to_datetime(9000), "stay_minutes": 200},
        ],
    },
    {
        "kind": "errand",
        "stops": [
            {
                "place": CENTRE | {"radius_km": 40},
                "not_before": to_datetime(0),
                "by": to_datetime(3000),
                "until": to_datetime(3100),
            }
        ],
    },
]


@pytest.fixture(scope="module")
def cargo():
    return build_random_cargo(0, 1200, CLOCK.days, degrees=0.3)


@pytest.fixture(scope="module")
def random_logs(cargo):
    """The steps of 12 drivers that act at random."""
    drivers, policy = [build_driver(index) for index in range(12)], "tests.policy_fixtures:RandomPolicy"
    results = run_and_score(cargo, policy, drivers, days=CLOCK.days, world={"kind": "private"})
    return [log.steps for log, _ in results]


def build_waits(*boundary_minutes):
    """Return a wait at CENTRE between each two consecutive `boundary_minutes`."""
    steps = np.zeros(len(boundary_minutes) - 1, STEP)
    steps["began"] = steps["acted"] = boundary_minutes[:-1]
    steps["ended"], steps["to_lat"], steps["to_lng"] = boundary_minutes[1:], CENTRE["lat"], CENTRE["lng"]
    return steps


def compute_total_fine(rule_set, steps, clock=CLOCK):
    ledger = Ledger([rule_set], clock, build_cargo([build_listing()]).vocabulary, {})
    ledger.record_steps(steps)
    ledger.close_history(int(steps["ended"][-1]), CENTRE["lat"], CENTRE["lng"])
    return ledger.fines[0]


def test_example_rules_cover_every_kind():
    expected_kinds = {rule_class.model_fields["kind"].default for rule_class in RULE_CLASSES}
    assert {rule["kind"] for rule in RULES} == expected_kinds


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["kind"])
@pytest.mark.parametrize("cap", [None, 250])
def test_step_prices_sum_to_reference_fine(cargo, random_logs, rule, cap):
    rule_set, expected_fines = build_rule_set(rule, fine=100, cap=cap), []
    for steps in random_logs:
        ledger, price_sum = Ledger([rule_set], CLOCK, cargo.vocabulary, {"L7": 7}), 0.0
        for index in range(len(steps)):
            # The previous step is priced too, to check that pricing it does not affect the next price.
            price_sum += ledger.price_steps(steps[max(index - 1, 0) : index + 1])[-1].sum()
            ledger.record_steps(steps[index : index + 1])
        _, final_fines = ledger.close_history(*steps[["ended", "to_lat", "to_lng"]][-1].item())
        violations = ReferenceScorer(rule_set.rules[0], steps, cargo, CLOCK).count_violations()
        expected_fines.append(min(rule.get("fare_share", 100) * violations, cap or np.inf))
        assert price_sum + final_fines.sum() == pytest.approx(expected_fines[-1]) == ledger.fines[0]
    assert any(expected_fines)


@pytest.mark.parametrize(("cap", "expected_fine"), [(None, 270), (230, 230)])
def test_cap_covers_all_rules_of_preference(cap, expected_fine):
    rules = {"kind": "quota", "at_least": 4}, {"kind": "quota", "at_least": 2, "fine_yuan": 70}
    assert compute_total_fine(build_rule_set(*rules, cap=cap), build_waits(0, 9)) == expected_fine


@pytest.mark.parametrize("caps", [(150, None, None), (None, 450, None), (130, 700, 950)])
@pytest.mark.parametrize(
    "rules",
    [
        *([rule] for rule in PROPORTIONAL_RULES),
        [
            {"kind": "limit"},
            {"kind": "window", "start": "01:00", "end": "04:00"},
            {"kind": "streak", "at_most": 2},
        ],
        [
            {"kind": "curfew", "home": CENTRE, "by": "23:00", "until": "01:00"},
            {"kind": "rest", "minutes": 400},
        ],
    ],
    ids=lambda rules: rules[0]["kind"],
)
def test_period_caps_equal_reference(cargo, random_logs, rules, caps):
    rule_set = replace(build_rule_set(*rules), period_caps=PeriodCaps(*caps))
    clock = Clock(date(2026, 3, 25), CLOCK.days)
    for steps in random_logs[:2]:
        ledger = Ledger([rule_set], clock, cargo.vocabulary, {})
        for step in np.split(steps, len(steps)):
            price = ledger.price_steps(step).sum()
            fine = ledger.record_steps(step)[1].sum()
            assert fine == pytest.approx(price) or (len(rules) > 1 and fine < price)
        ledger.close_history(*steps[["ended", "to_lat", "to_lng"]][-1].item())
        assert ledger.fines[0] == pytest.approx(compute_capped_fine(rule_set, steps, cargo, clock))


def test_constraint_is_priced_and_counted_but_not_fined(cargo, random_logs):
    hauls = random_logs[0][random_logs[0]["outcome"] == Outcome.HAULED]
    ledger = Ledger([build_rule_set({"kind": "limit"}, fine=None, cap=50)], CLOCK, cargo.vocabulary, {})
    assert (ledger.price_steps(hauls) == CONSTRAINT_PRICE_YUAN).all()
    violations, fines = ledger.record_steps(hauls)
    assert (violations.sum(), fines.sum(), ledger.fines[0]) == (len(hauls), 0, 0)


@pytest.mark.parametrize(
    "rule",
    [
        {"kind": "rest", "minutes": 60, "fare_share": 0.1},
        {"kind": "limit", "fare_share": 0.1, "fine_yuan": 5},
        {"kind": "limit", "orders": FRUIT, "fine_per": "km"},
        {"kind": "limit", "orders": {"haul_km": {"over": 9}}, "fine_per": "hour"},
    ],
)
def test_fine_that_rule_cannot_count_is_invalid(rule):
    with pytest.raises(ValueError, match=r"fare_share|fine_per"):
        build_rule_set(rule)


@pytest.mark.parametrize(("owes_full_month", "expected_fine"), [(False, 200), (True, 1000)])
def test_quota_is_prorated_for_run_within_one_month(owes_full_month, expected_fine):
    quota = replace(build_rule_set({"kind": "quota", "at_least": 10}), owes_full_month=owes_full_month)
    assert compute_total_fine(quota, build_waits(0, 9), Clock(date(2026, 3, 25), 7)) == expected_fine


def test_days_after_end_of_log_are_fined():
    rest = build_rule_set({"kind": "rest", "minutes": 60})
    assert compute_total_fine(rest, build_waits(0, 3 * DAY_MINUTES)) == 1100


def test_quota_is_prorated_for_partly_covered_month():
    quota = build_rule_set({"kind": "quota", "at_least": 10})
    assert compute_total_fine(quota, build_waits(0, 9), Clock(date(2026, 3, 1), 37)) == 1000 + 200


@pytest.mark.parametrize(
    ("departure", "late_ok", "expected_fine"), [(900, True, 0), (899, True, 100), (900, False, 100)]
)
def test_late_ok_allows_late_arrival_but_not_early_departure(departure, late_ok, expected_fine):
    times = {"not_before": to_datetime(0), "by": to_datetime(100), "until": to_datetime(900)}
    errand = build_rule_set({"kind": "errand", "stops": [{"place": CENTRE, "late_ok": late_ok, **times}]})
    steps = build_waits(0, 200, departure, 905)
    steps["outcome"][[0, 2]] = Outcome.REPOSITIONED
    assert compute_total_fine(errand, steps) == expected_fine
