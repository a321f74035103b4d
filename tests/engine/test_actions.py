"""The exact steps that each action logs, by the rules in docs/concepts.md."""

import pytest

from fleet.domain.records import Outcome
from tests.builders import build_cargo, build_listing, run_and_score
from tests.policy_fixtures import SCRIPTED

NORTH = (23.5, 113.0)  # 55.6 km from the driver's start


def run_steps(listings, steps, **options):
    """Return the (outcome, began, acted, arrived, ended) of each scripted step, and the score."""
    [(log, score)] = run_and_score(build_cargo(listings), SCRIPTED, steps=steps, **options)
    assert (log.error, score.validation_error) == (None, None)
    rows = log.steps[["outcome", "began", "acted", "arrived", "ended"]].tolist()[: len(steps)]
    return [(Outcome(outcome).name, *times) for outcome, *times in rows], score


def test_search_takes_a_minute_per_ten_listings_and_early_truck_waits():
    listings = [build_listing(NORTH, (24, 113), opens=100, closes=200)] * 11
    log, score = run_steps(listings, [(1, "take", 0), (0, "move", 24, 113)])
    assert log == [("HAULED", 0, 2, 58, 400), ("REPOSITIONED", 400, 400, 401, 401)]
    assert (score.gross, score.distance_km) == (500, pytest.approx(111.2))


def test_empty_search_takes_no_time():
    log, _ = run_steps([build_listing(created=5)], [(3, "wait", 5)])
    assert log == [("WAITED", 0, 0, 0, 5)]


@pytest.mark.parametrize(
    "listing_fields",
    [{"created": 9}, {"removed": -1, "created": -9}, {"opens": 9, "closes": 8}, {"trucks": "6.8"}],
)
def test_claim_of_unavailable_listing_costs_a_minute(listing_fields):
    log, _ = run_steps([build_listing(**listing_fields)], [(0, "take", 0)])
    assert log == [("GONE", 0, 0, 0, 1)]


@pytest.mark.parametrize("world", ["shared", "private"])
def test_claimed_listing_leaves_the_market(world):
    log, _ = run_steps([build_listing()], [(0, "take", 0), (1, "take", 0)], world={"kind": world})
    assert log == [("HAULED", 0, 0, 0, 300), ("GONE", 300, 300, 300, 301)]


@pytest.mark.parametrize(("world", "expected_km"), [("private", 55.6), ("contest", 0)])
def test_drive_to_missed_window_is_free_only_in_contest(world, expected_km):
    log, score = run_steps(
        [build_listing(NORTH, opens=0, closes=55)], [(0, "take", 0)], world={"kind": world}
    )
    assert log == [("MISSED", 0, 0, 56, 56)]
    assert (score.gross, score.distance_km) == (0, pytest.approx(expected_km))


def test_contest_world_ignores_truck_length():
    _, score = run_steps([build_listing(trucks="6.8")], [(0, "take", 0)], world={"kind": "contest"})
    assert score.gross == 500


@pytest.mark.parametrize(("haul_minutes", "expected_gross"), [(1440, 500), (1441, 0)])
def test_haul_past_horizon_is_charged_but_not_paid(haul_minutes, expected_gross):
    _, score = run_steps([build_listing(haul_minutes=haul_minutes)], [(0, "take", 0)], days=1)
    assert (score.gross, score.cost) == (expected_gross, pytest.approx(83.4))


def test_speed_and_detour_scale_the_empty_drive():
    log, score = run_steps([build_listing()], [(0, "move", *NORTH)], world={"speed_kmh": 30, "detour": 1.5})
    assert (log, score.distance_km) == ([("REPOSITIONED", 0, 0, 167, 167)], pytest.approx(83.4))


@pytest.mark.parametrize(
    ("step", "expected_error"),
    [
        ((0, "wait", 0), "ValueError: a wait takes 1 to 2000000 minutes, not 0"),
        ((0, "wait", 1.5), "TypeError: 'float' object cannot be interpreted as an integer"),
        ((0, "move", 113, 23), "ValueError: (113, 23) is not a latitude and a longitude"),
        ((2000, "wait", 1), "RuntimeError: more than 1000 searches in one step"),
    ],
)
def test_invalid_action_terminates_the_driver(step, expected_error):
    [(log, _)] = run_and_score(
        build_cargo([build_listing(created=9000, removed=9001)]), SCRIPTED, steps=[step]
    )
    assert log.error.startswith(f"{expected_error} (in decide, line ")
    assert len(log.steps) == 0
