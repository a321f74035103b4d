"""Driving-hour law, against a reference that checks each minute of a history by the laws' own wording."""

from datetime import timedelta

import numpy as np
import pytest

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import Outcome
from fleet.domain.regulation import RESTED, load_regulation, schedule_drive, schedule_segment
from fleet.engine.inline import run_inline
from fleet.engine.scoring import score_driver_log
from tests.builders import START, build_cargo, build_driver, build_listing, build_spec, run_and_score

HOUR, WEEK = 60, 7 * DAY_MINUTES


def find_rest_end(is_driving, minute, rest_minutes):
    """Return the first minute of driving after the latest rest of `rest_minutes`, if `minute` is driven."""
    driven = np.append(np.flatnonzero(is_driving[:minute]), minute)
    return driven[np.flatnonzero(np.diff(driven, prepend=-(10**9)) > rest_minutes)[-1]]


def is_lawful(name, is_driving, minute, weekday):
    """Return whether a driver with the history `is_driving` may drive in `minute`."""

    def count_driven(since):
        return is_driving[max(since, 0) : minute].sum()

    def find_end(rest_minutes):
        return find_rest_end(is_driving, minute, rest_minutes)

    if name == "cn":
        return count_driven(find_end(20)) < 4 * HOUR
    if name == "us":
        shift_start, cycle_start = find_end(10 * HOUR), (minute // DAY_MINUTES - 7) * DAY_MINUTES
        return (
            count_driven(find_end(30)) < 8 * HOUR
            and count_driven(shift_start) < 11 * HOUR
            and minute - shift_start < 14 * HOUR
            and count_driven(max(cycle_start, find_end(34 * HOUR))) < 70 * HOUR
        )
    shift_start, monday = find_end(11 * HOUR), minute - (minute + weekday * DAY_MINUTES) % WEEK
    return (
        count_driven(find_end(45)) < 4.5 * HOUR
        and count_driven(shift_start) < 9 * HOUR
        and minute - shift_start < (24 - 11) * HOUR
        and minute - find_end(45 * HOUR) < 6 * DAY_MINUTES
        and count_driven(monday) < 56 * HOUR
        and count_driven(monday - WEEK) < 90 * HOUR
    )


def assert_drives_exactly_when_lawful(name, is_driving, is_en_route, weekday):
    for minute in np.flatnonzero(is_en_route):
        assert is_driving[minute] == is_lawful(name, is_driving, minute, weekday), minute


@pytest.mark.parametrize("name", ["cn", "us", "eu"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_random_drives_break_no_limit_and_make_no_needless_stop(name, seed):
    rng, start = np.random.default_rng(seed), START + timedelta(days=seed + 2)
    regulation, duty, minute = load_regulation(name, start), RESTED, 0
    is_driving, is_en_route = np.zeros((2, 40 * DAY_MINUTES), bool)
    while minute < (3 if name == "cn" else 19) * DAY_MINUTES:
        minute += int(rng.choice([0, 19, 20, 29, 30, 44, 45, 200, 599, 600, 660])) + 2040 * (
            rng.random() < 0.03
        )
        remaining = int(rng.integers(1, rng.choice([100, 500, 3000])))
        end, end_duty = schedule_drive(regulation, duty, minute, remaining)
        is_en_route[minute:end] = True
        while remaining:
            segment_start, duty = schedule_segment(regulation, duty, minute, remaining)
            minute, remaining = duty.last_drive_end, remaining - (duty.last_drive_end - segment_start)
            is_driving[segment_start:minute] = True
        assert (minute, duty) == (end, end_duty)

    assert_drives_exactly_when_lawful(name, is_driving, is_en_route, start.weekday())


@pytest.mark.parametrize(
    ("name", "driving_hours", "expected_minutes"),
    [
        ("none", 42, 42 * HOUR),
        ("cn", 4, 4 * HOUR),
        ("cn", 9, 9 * HOUR + 2 * 20),
        ("us", 11, 11 * HOUR + 30),
        ("us", 23, 23 * HOUR + 2 * (30 + 10 * HOUR)),
        ("eu", 10, 10 * HOUR + 45 + 11 * HOUR),
    ],
)
def test_long_drive_takes_the_textbook_time(name, driving_hours, expected_minutes):
    regulation = load_regulation(name, START)
    assert schedule_drive(regulation, RESTED, 0, driving_hours * HOUR)[0] == expected_minutes


def build_long_hauls(count=150):
    rng = np.random.default_rng(3)
    points, minutes = (
        rng.uniform((22, 110), (26, 116), (count, 2, 2)),
        rng.integers(0, 9 * DAY_MINUTES, count),
    )
    return build_cargo(
        build_listing(
            *ends, minute, minute + 2000, minute + 300, minute + 900, haul_minutes=haul, price_yuan=9000.0
        )
        for ends, minute, haul in zip(points, minutes, rng.integers(100, 1500, count).tolist(), strict=True)
    )


@pytest.mark.parametrize("name", ["cn", "us", "eu"])
def test_run_obeys_the_law_and_policy_foresees_every_stop(name):
    [(log, score)] = run_and_score(build_long_hauls(), "greedy", days=9, world={"regulation": name})

    hauls = log.steps[log.steps["outcome"] == Outcome.HAULED]
    is_en_route = np.zeros(12 * DAY_MINUTES, bool)
    for step in hauls:
        is_en_route[step["acted"] : step["arrived"]] = True
        is_en_route[max(step["arrived"], step["listing"]["opens"]) : step["ended"]] = True
    is_driving = is_en_route.copy()
    for stop in score.stops:
        is_driving[stop["began"] : stop["ended"]] = False
    assert score.validation_error is None
    assert len(hauls) >= 3 and len(score.stops) >= 3
    assert Outcome.MISSED not in log.steps["outcome"] and hauls["ended"].max() <= 9 * DAY_MINUTES
    assert_drives_exactly_when_lawful(name, is_driving, is_en_route, START.weekday())


def test_scorer_rejects_a_log_that_skips_a_stop():
    cargo, driver = build_cargo([build_listing(haul_minutes=300)]), build_driver()
    [log], _ = run_inline(build_spec(cargo, [driver], "greedy"), cargo)
    context = build_spec(cargo, [driver], "greedy", world={"regulation": "cn"}).context

    score = score_driver_log(log.steps, driver, (), cargo.listings, context)

    assert score.validation_error == "step 1 ends at the wrong time"
