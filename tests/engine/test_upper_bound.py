import math

import pytest

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.world_settings import WorldSettings
from fleet.engine.upper_bound import compute_upper_bounds
from fleet.geo.coordinates import get_haversine_km
from tests.builders import HOME, build_cargo, build_driver, build_listing, build_random_cargo, run_and_score


def compute_bound(cargo, days):
    [bound] = compute_upper_bounds(cargo, [build_driver()], WorldSettings(kind="private"), days * DAY_MINUTES)
    return bound


def find_best_net_by_brute_force(listings, minute, position, horizon):
    """Try every sequence of hauls. A truck may drive towards a pickup before it is listed."""
    best_net = 0.0
    for index, listing in enumerate(listings):
        km = get_haversine_km(*position, listing["pickup_lat"], listing["pickup_lng"])
        loaded = max(minute + math.ceil(km), listing["created"], listing["opens"])
        ended = loaded + listing["haul_minutes"]
        if minute <= listing["removed"] and loaded <= listing["closes"] and ended <= horizon:
            remaining, drop = (
                listings[:index] + listings[index + 1 :],
                (listing["drop_lat"], listing["drop_lng"]),
            )
            future_net = find_best_net_by_brute_force(remaining, ended, drop, horizon)
            best_net = max(best_net, listing["price_yuan"] - 1.5 * (km + listing["haul_km"]) + future_net)
    return best_net


@pytest.mark.parametrize("seed", range(25))
def test_bound_matches_brute_force(seed):
    cargo = build_random_cargo(seed, 16, 2, life=1500 if seed % 2 else 200)
    listings = list(
        cargo.listings[cargo.vocabulary.get_truck_mask(build_driver().vehicle)[cargo.listings["trucks"]]]
    )
    assert compute_bound(cargo, 2) == pytest.approx(
        find_best_net_by_brute_force(listings, 0, HOME, 2 * DAY_MINUTES)
    )


def test_long_lived_listing_is_counted_once():
    assert compute_bound(build_cargo([build_listing(drop=HOME, removed=9000)]), 5) == 500


def test_planner_stays_below_the_bound():
    cargo = build_random_cargo(0, 3000, 4)
    bound = compute_bound(cargo, 4)
    [(_, score)] = run_and_score(cargo, "planner", days=4, world={"kind": "private"})
    assert 0.4 * bound < score.net < bound
