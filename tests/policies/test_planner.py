"""The planner keeps or prices each rule kind, and earns more than the baselines."""

from types import SimpleNamespace

import numpy as np
import pytest

from fleet.domain.actions import Reposition, Wait
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.records import Outcome, Vocabulary
from fleet.domain.run_context import RunContext
from fleet.domain.world_settings import WorldSettings
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.policies.planner.errands import ErrandProgress, Itinerary
from fleet.preferences.rules import Circle
from fleet.preferences.rules.planning_constraints import Appointment
from tests.builders import (
    START,
    build_cargo,
    build_driver,
    build_listing,
    build_preference,
    run_and_score,
    to_datetime,
)

DAYS = 14
GUANGZHOU, DONGGUAN = {"lat": 23.13, "lng": 113.26}, {"lat": 23.02, "lng": 113.75}
NIGHT_WINDOW = {"kind": "window", "start": "22:15", "end": "05:45"}
RULES = [
    {"kind": "rest", "minutes": 480},
    NIGHT_WINDOW,
    NIGHT_WINDOW | {"mode": "parked"},
    {"kind": "window", "start": "12:00", "end": "14:00", "mode": "no_orders"},
    {"kind": "window", "weekdays": ["sun"]},
    {"kind": "curfew", "home": GUANGZHOU, "by": "22:00", "until": "07:00"},
    {"kind": "limit", "orders": {"haul_km": {"over": 80}}},
    {"kind": "limit", "orders": {"haul_minutes": {"over": 480}}, "at_most": 3},
    {"kind": "limit", "at_most": 1, "per": "day"},
    {"kind": "quota", "orders": {"categories": ["水果"]}, "at_least": 4},
    {"kind": "quota", "orders": {"regions": ["惠州"]}, "at_least": 4, "by_days": True, "once": True},
    {"kind": "visits", "place": DONGGUAN, "at_least": 3},
    {"kind": "days_off", "at_least": 2, "per": "week"},
    {"kind": "days_off", "at_least": 3, "mode": "no_orders"},
    {"kind": "streak", "at_most": 4},
    {"kind": "hours", "minutes": 600},
    {"kind": "hours", "minutes": 3600, "per": "week"},
    {"kind": "first_order", "by": "09:00"},
    {"kind": "gap", "min_minutes": 90},
    {"kind": "area", "shape": GUANGZHOU | {"radius_km": 70}, "stay": "inside"},
    {"kind": "area", "shape": DONGGUAN | {"radius_km": 30}, "stay": "outside"},
    {"kind": "distance", "at_most_km": 300},
    {
        "kind": "presence",
        "place": DONGGUAN,
        "start": to_datetime(4 * DAY_MINUTES),
        "end": to_datetime(5 * DAY_MINUTES),
    },
    {
        "kind": "errand",
        "stops": [
            {
                "place": DONGGUAN,
                "not_before": to_datetime(3 * DAY_MINUTES),
                "by": to_datetime(3 * DAY_MINUTES + 720),
                "stay_minutes": 30,
            },
            {
                "place": GUANGZHOU,
                "not_before": to_datetime(3 * DAY_MINUTES),
                "by": to_datetime(3 * DAY_MINUTES + 720),
                "until": to_datetime(3 * DAY_MINUTES + 840),
            },
        ],
    },
]


@pytest.fixture(scope="module")
def cargo():
    return load_cargo(CargoSettings(per_day=6000), START, DAYS, seed=5)


def run_fleet(cargo, driver_count, *driver_preferences, policy="planner", **options):
    """Run drivers from Guangzhou, check that none fails, and return each one's (log, score)."""
    drivers = [build_driver(index, (GUANGZHOU["lat"], GUANGZHOU["lng"])) for index in range(driver_count)]
    results = run_and_score(cargo, policy, drivers, driver_preferences, days=DAYS, **options)
    assert not any(log.error or score.validation_error for log, score in results)
    return results


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["kind"])
@pytest.mark.parametrize("world", ["private", "shared"])
def test_strict_planner_keeps_rule_and_earns(cargo, rule, world):
    [(_, score)] = run_fleet(cargo, 1, build_preference(rule), preferences="strict", world={"kind": world})
    assert score.preference_fines.sum() == 0
    assert score.net > 3000


def test_priced_planner_violates_rule_only_if_fine_is_low(cargo):
    [(_, low_fine_score)] = run_fleet(cargo, 1, build_preference(NIGHT_WINDOW, fine=20))
    [(_, high_fine_score)] = run_fleet(cargo, 1, build_preference(NIGHT_WINDOW, fine=3000))
    assert low_fine_score.fines >= 200
    assert high_fine_score.fines == 0
    assert low_fine_score.net > high_fine_score.net


def test_planner_pays_low_cap_to_earn_more(cargo):
    preference = build_preference(NIGHT_WINDOW, fine=900, cap=1800)
    [(_, score)] = run_fleet(cargo, 1, preference)
    [(_, score_without_waivers)] = run_fleet(cargo, 1, preference, without=["waivers"])
    assert score.fines == 1800
    assert score.net > score_without_waivers.net


def test_planner_earns_more_than_baselines_in_shared_market(cargo):
    nights = build_preference(NIGHT_WINDOW, fine=500)
    days_off = build_preference({"kind": "days_off", "at_least": 2}, fine=3000)
    net_by_policy = {
        policy: sum(score.net for _, score in run_fleet(cargo, 6, nights, days_off, policy=policy))
        for policy in ("greedy", "rules", "planner")
    }
    assert net_by_policy["greedy"] < net_by_policy["rules"] < net_by_policy["planner"] / 1.3


def test_planner_meets_load_windows_and_horizon_despite_failed_claims(cargo):
    steps = np.concatenate([log.steps for log, _ in run_fleet(cargo, 20)])
    assert (steps["outcome"] == Outcome.GONE).any()
    assert not (steps["outcome"] == Outcome.MISSED).any()
    assert steps["ended"][steps["outcome"] == Outcome.HAULED].max() <= DAYS * DAY_MINUTES


def test_preference_has_no_effect_before_it_is_visible(cargo):
    visible_from = 5 * DAY_MINUTES
    [(baseline_log, _)] = run_fleet(cargo, 1)
    [(log, _)] = run_fleet(cargo, 1, build_preference(NIGHT_WINDOW, fine=3000, visible_from=visible_from))
    expected_steps = baseline_log.steps[baseline_log.steps["began"] < visible_from]
    assert log.steps[log.steps["began"] < visible_from].tobytes() == expected_steps.tobytes()
    assert log.steps.tobytes() != baseline_log.steps.tobytes()


def test_long_search_does_not_make_planner_miss_urgent_errand(cargo):
    start = 2 * DAY_MINUTES + 600
    stop = {"place": DONGGUAN, "not_before": to_datetime(start), "by": to_datetime(start + DAY_MINUTES)}
    errand = {"kind": "errand", "stops": [stop | {"until": to_datetime(start + 3 * DAY_MINUTES)}]}
    visits = build_preference({"kind": "visits", "place": DONGGUAN, "at_least": 8}, fine=3000)
    preferences = build_preference(errand, fine=30_000, visible_from=start), visits
    [(_, score)] = run_fleet(cargo, 1, *preferences, search_size=400)
    assert score.preference_fines[0] == 0


def test_planner_hauls_promised_listing():
    promised = build_listing((24, 113), created=900, removed=905, opens=900, closes=960, price_yuan=100.0)
    pickup = {"lat": 24, "lng": 113}
    rule = {"kind": "promise", "cargo_id": "L1", "pickup": pickup, "listed": to_datetime(900)}
    cargo, preferences = build_cargo([build_listing(), promised]), [build_preference(rule, fine=5000)]
    [(log, score)] = run_and_score(cargo, "planner", driver_preferences=preferences)
    assert 1 in log.steps["listing"]["row"][log.steps["outcome"] == Outcome.HAULED]
    assert score.preference_fines.sum() == 0


def test_planner_finds_listings_after_days_of_empty_market():
    creation_minutes = [4 * DAY_MINUTES + 400 * index for index in range(6)]
    late_listings = [build_listing(created=minute, removed=minute + 600) for minute in creation_minutes]
    cargo = build_cargo([build_listing(price_yuan=1.0, removed=5), *late_listings])
    [(_, score)] = run_and_score(cargo, "planner", days=7)
    assert score.gross >= 1500


def test_recorded_option_value_equals_sum_of_its_parts(cargo):
    [(log, _)] = run_fleet(cargo, 1, build_preference(NIGHT_WINDOW))
    rows = log.tables["decisions"].rows
    gains = rows["net_yuan"] + rows["place_yuan"] + rows["duty_yuan"]
    assert rows["value_yuan"] == pytest.approx(gains - rows["fine_yuan"] - rows["time_yuan"], abs=0.05)
    assert set(rows["rank"]) == {0, 1, 2}


def test_errand_resumes_from_stop_index_and_phase():
    context = RunContext(Clock(START, 1), WorldSettings(), Vocabulary())
    stops = [
        Appointment(Circle(**DONGGUAN), 300, 0, stay_minutes=30),
        Appointment(Circle(**GUANGZHOU), 600, 700),
    ]
    itinerary = Itinerary.from_stops(stops, context.travel)
    progress, actions = ErrandProgress(itinerary), []
    for minute, position in ((0, GUANGZHOU), (52, DONGGUAN), (82, DONGGUAN), (134, GUANGZHOU)):
        view = SimpleNamespace(context=context, minute=minute, **position)
        progress = ErrandProgress(itinerary, progress.stop_index, progress.phase)
        actions.append(progress.pop_next_action(view, skip_windows=lambda minute: minute))
    assert actions == [Reposition(**DONGGUAN), Wait(30), Reposition(**GUANGZHOU), None]
