"""Every violation is shown, on the day and at the time at which it happened."""

from collections import Counter
from datetime import date, datetime, timedelta

import pytest

from fleet.domain.clock import DAY_MINUTES
from fleet.report.explanation import explain_step
from fleet.report.run.decisions import find_step_decisions
from fleet.report.run.stored_run import StoredRun
from fleet.report.run.violations import ViolationReader
from fleet.storage.run_directory import RunDirectory
from sims import api

FAR_AREA = {"lat": 25.0, "lng": 116.0, "radius_km": 1}
DAILY_RULES = [
    {"kind": "window", "start": "01:00", "end": "05:00"},
    {"kind": "window", "start": "00:00", "end": "24:00", "mode": "parked"},
    {"kind": "window", "start": "09:00", "end": "20:00", "mode": "no_orders"},
    {"kind": "curfew", "home": {"lat": 23.1, "lng": 113.3, "radius_km": 30}, "by": "02:00", "until": "03:00"},
    {"kind": "rest", "minutes": 400},
    {"kind": "hours", "minutes": 500},
    {"kind": "streak", "at_most": 2},
    {"kind": "days_off", "at_least": 1, "per": "day"},
    {"kind": "days_off", "at_least": 1, "per": "day", "mode": "no_orders"},
    {"kind": "quota", "at_least": 2, "per": "day"},
    {"kind": "visits", "at_least": 1, "per": "day", "place": FAR_AREA},
]


class RandomPolicy(api.Policy):
    """Takes steps of up to three days. Every third driver is dropped after nine days."""

    async def decide(self):
        view = self.view
        if int(view.truck.driver_id[1:]) % 3 == 0 and view.minute > 9 * DAY_MINUTES:
            raise ValueError("dropped")
        rng = view.rng(f"step {len(view.steps)}")
        if rng.random() < 0.4:
            return api.Wait(int(rng.choice([50, 500, 4000])))
        return api.Take(int(rng.choice((await view.search())["row"])))


class EveningPolicy(api.Policy):
    """Takes one listing at 20:00 on the first day."""

    async def decide(self):
        if self.view.minute == 1200:
            return api.Take(int((await self.view.search())["row"][0]))
        return api.Wait(1200)


def build_preference(content, rule, cap=None):
    return {"content": content, "rule": rule, "penalty_amount": 100, "penalty_cap": cap}


@pytest.fixture(scope="module")
def weekend_run(simulate_run):
    """One haul lasts from 20:01 on Saturday to 08:01 on Tuesday."""
    preferences = [
        build_preference("Sundays off", {"kind": "window", "weekdays": ["sun"]}),
        build_preference("Short hauls", {"kind": "limit", "orders": {"haul_minutes": {"over": 60}}}),
        build_preference("No tiles", {"kind": "limit", "orders": {"categories": ["tiles"]}}),
        build_preference("Early sleep", {"kind": "window", "start": "03:00", "end": "05:00"}, cap=150),
    ]
    return simulate_run(
        [{"preferences": preferences}], [{"haul_minutes": 3600}], days=4, policy=EveningPolicy
    )


def list_violations(run, driver_index):
    return ViolationReader(run, find_step_decisions(run)).list_violations(driver_index)


def test_daily_violations_match_scorer_with_one_rule_for_each_day(simulate_run):
    dates = [str(date(2026, 3, 7) + timedelta(day)) for day in range(13)]
    restrictions = [{}, *({"first_date": day, "last_date": day} for day in dates)]
    drivers = [
        {"preferences": [build_preference("A typed rule", rule | days) for days in restrictions]}
        for rule in DAILY_RULES * 3
    ]
    listings = [{"haul_minutes": 30 + index**2, "drop_lat": 23 + index % 7 / 10} for index in range(60)]
    with pytest.warns(RuntimeWarning):
        directory = simulate_run(drivers, listings, days=len(dates), policy=RandomPolicy, world="private")
    run = StoredRun(RunDirectory(directory))
    for index, driver in enumerate(run.drivers):
        violations, actual = list_violations(run, index), Counter()
        for violation in (violation for violation in violations if violation.preference == 0):
            actual[violation.minute // DAY_MINUTES] += violation.violations
        expected = Counter(dict(enumerate(item["violations"] for item in driver["preferences"][1:])))
        assert actual == expected, driver["preferences"][0]["understood"]
        assert sum(violation.fine_yuan for violation in violations) == driver["fines"]
    assert sum(driver["fines"] > 0 for driver in run.drivers) >= 30


def test_deadline_is_violated_when_it_passes(simulate_run):
    stop = {"place": FAR_AREA, "not_before": "2026-03-08T06:00", "by": "2026-03-08T09:30"}
    rules = [
        {"kind": "errand", "stops": [stop]},
        {"kind": "presence", "place": FAR_AREA, "start": "2026-03-09T07:00", "end": "2026-03-09T08:00"},
        {"kind": "hours", "minutes": 600, "per": "run"},
        {"kind": "days_off", "at_least": 4, "per": "run"},
    ]
    drivers = [{"preferences": [build_preference("A typed rule", rule) for rule in rules]}]
    directory = simulate_run(drivers, [{"haul_minutes": 3600}], days=4, policy=EveningPolicy)
    run = StoredRun(RunDirectory(directory))
    times = {item.preference: run.clock.to_datetime(item.minute) for item in list_violations(run, 0)}
    expected_times = ["08 09:30", "09 07:00", "08 06:01", "10 23:59"]
    assert [f"{times[index]:%d %H:%M}" for index in range(4)] == expected_times


def test_hourly_fines_period_caps_and_constraints_are_explained(simulate_run):
    overtime = build_preference("Short days", [{"kind": "hours", "minutes": 420, "fine_per": "hour"}])
    preferences = [
        overtime | {"penalty_cap_per_day": 900},
        {"content": "Mondays off", "rule": [{"kind": "window", "weekdays": ["mon"]}]},
    ]
    listings = [{"haul_minutes": 3600}]
    directory = simulate_run([{"preferences": preferences}], listings, days=4, policy=EveningPolicy)
    assert explain_step(RunDirectory(directory), "D0", datetime(2026, 3, 8)).splitlines()[1:-1] == [
        "Fined 900 yuan at 03-08 07:00: Short days",
        "  The daily cap of 900 yuan is reached.",
        "Violated with no fine at 03-09 00:00: Mondays off",
        "  This preference states no fine, so it is a constraint.",
        "Fined 900 yuan at 03-09 07:00: Short days",
        "  The daily cap of 900 yuan is reached.",
        "Fined 102 yuan at 03-10 07:00: Short days",
    ]


def test_explain_gives_time_of_each_violation(weekend_run):
    assert explain_step(RunDirectory(weekend_run), "D0", datetime(2026, 3, 8)).splitlines()[1:-1] == [
        "Fined 100 yuan at 03-07 20:01: Short hauls",
        "Fined 100 yuan at 03-07 20:01: No tiles",
        "Fined 100 yuan at 03-08 00:00: Sundays off",
        "Fined 100 yuan at 03-08 03:00: Early sleep",
        "Fined 50 yuan at 03-09 03:00: Early sleep",
        "  The cap of 150 yuan is reached.",
        "Violated with no fine at 03-10 03:00: Early sleep",
        "  The cap of 150 yuan is reached.",
    ]


@pytest.mark.browser
def test_day_off_fine_is_drawn_on_that_day(weekend_run, open_run_report, hover_element):
    page = open_run_report(weekend_run)
    marker = page.locator("#timeline .scatterlayer .point").nth(1)
    assert hover_element(marker) == ["Sun Mar 8 00:00Fined ¥100: Sundays off"]
    row_box, marker_box = (
        page.locator("#timeline .ytick", has_text="Sun").bounding_box(),
        marker.bounding_box(),
    )
    assert row_box["y"] < marker_box["y"] + marker_box["height"] / 2 < row_box["y"] + row_box["height"]


@pytest.mark.browser
def test_overlapping_and_capped_violations_are_visible(weekend_run, open_run_report, hover_element):
    page = open_run_report(weekend_run)
    markers = page.locator("#timeline .scatterlayer .point")
    assert hover_element(markers.first) == ["Sat Mar 7 20:01Fined ¥100: Short haulsFined ¥100: No tiles"]
    assert page.locator("#timeline .textpoint").first.text_content() == "2"
    assert hover_element(markers.last) == ["Tue Mar 10 03:00Violated with no fine: Early sleep"]
    assert page.locator("#explanation p.bad").count() == 6
