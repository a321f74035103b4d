"""`policy=hourly` ranks listings by net per minute, including the time before loading."""

import pytest

from tests.builders import build_cargo, build_listing, run_and_score


@pytest.mark.parametrize(("policy", "expected_row"), [("greedy", 0), ("hourly", 2)])
def test_baseline_takes_its_best_listing_first(policy, expected_row):
    long_haul = build_listing(price_yuan=900.0, haul_minutes=600)
    late_window = build_listing(price_yuan=600.0, haul_minutes=100, opens=500, closes=600)
    short_haul = build_listing(price_yuan=500.0, haul_minutes=100)
    [(log, _)] = run_and_score(build_cargo([long_haul, late_window, short_haul]), policy)
    assert log.steps["listing"]["row"][0] == expected_row
