"""Equipment, weight, deadlines, a listing's own distance and the fixed cost."""

import pytest

from fleet.domain.actions import Take, Wait
from fleet.domain.records import Outcome
from fleet.policies.policy import Policy
from tests.builders import HOME, build_cargo, build_driver, build_listing, run_and_score, to_datetime


class TakesEveryRow(Policy):
    async def decide(self):
        row = len(self.view.steps)
        return Take(row) if row < 5 else Wait(10_000)


def list_hauled_rows(log):
    return log.steps["listing"]["row"][log.steps["outcome"] == Outcome.HAULED].tolist()


@pytest.mark.parametrize("policy", ["greedy", f"{__file__}:TakesEveryRow"])
@pytest.mark.parametrize(
    ("truck", "expected_rows"),
    [
        ({"equipment": "van", "capacity_kg": 10_000}, [0, 2, 4]),
        ({"equipment": "reefer", "capacity_kg": 20_000}, [1, 2, 4]),
        ({"equipment": "van"}, [0, 2, 3, 4]),
        ({}, [0, 1, 2, 3, 4]),
    ],
)
def test_truck_hauls_only_what_it_can_carry(policy, truck, expected_rows):
    loads = [("van", 10_000), ("reefer", 5000), ("reefer,van", None), ("van", 10_010), ("", 100)]
    cargo = build_cargo(
        build_listing(drop=HOME, haul_minutes=30, equipment=equipment, weight_kg=weight_kg)
        for equipment, weight_kg in loads
    )

    [(log, score)] = run_and_score(cargo, policy, [build_driver(**truck)])

    assert sorted(list_hauled_rows(log)) == expected_rows
    assert score.gross == 500 * len(expected_rows)


def test_listing_distance_lateness_and_fixed_cost_are_charged():
    cargo = build_cargo([build_listing(road_km=80.0, haul_minutes=299, deadline=to_datetime(120))])

    [(_, score)] = run_and_score(cargo, "greedy", [build_driver(cost_per_day=40)], days=2)

    assert score.distance_km == 80
    assert score.late_charges == pytest.approx(500 * 0.02 * 3)
    assert score.net == pytest.approx(500 - 80 * 1.5 - 30 - 2 * 40)


def test_policy_prices_lateness_and_charge_is_at_most_the_fare():
    late = build_listing(price_yuan=600.0, deadline=to_datetime(0), removed=1)
    cargo = build_cargo([late, build_listing(removed=1, deadline=None)])
    world = {"late_share_per_hour": 0.5}

    [(greedy_log, _)] = run_and_score(cargo, "greedy", world=world)
    [(_, score)] = run_and_score(cargo, f"{__file__}:TakesEveryRow", world=world)

    assert list_hauled_rows(greedy_log) == [1]
    assert score.late_charges == score.gross == 600


def test_scan_rate_sets_the_duration_of_a_search():
    cargo = build_cargo([build_listing()] * 30)
    acted_minutes = [
        run_and_score(cargo, "greedy", world={"scan_rate": rate})[0][0].steps["acted"][0] for rate in (2, 100)
    ]
    assert acted_minutes == [15, 1]
