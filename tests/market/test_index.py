import numpy as np
import pytest

from fleet.geo.coordinates import get_haversine_km
from fleet.market.index import SpatiotemporalIndex
from tests.builders import HOME, build_cargo, build_listing, build_random_cargo


def find_nearest_by_brute_force(listings, lat, lng, k, minute, unavailable_rows):
    candidates = [
        (round(get_haversine_km(lat, lng, listing["pickup_lat"], listing["pickup_lng"]), 7), listing["row"])
        for listing in listings[(listings["created"] <= minute) & (minute <= listings["removed"])]
        if listing["row"] not in unavailable_rows
    ]
    return [row for _, row in sorted(candidates)[:k]]


def search_unclaimed(listings, lat, lng, minute):
    index = SpatiotemporalIndex(build_cargo(listings).listings, end_minute=1000)
    return index.find_nearest(lat, lng, 1, minute, np.zeros(len(listings), np.int64), 0)["row"].tolist()


@pytest.mark.parametrize(
    ("seed", "count", "life", "degrees"),
    [(0, 3000, 900, 0.3), (1, 1500, 3000, 60), (2, 30, 50, 1), (3, 800, 900, 0)],
)
def test_find_nearest_matches_brute_force_with_ties_and_claims(seed, count, life, degrees):
    listings = build_random_cargo(seed, count, 2, life, degrees).listings
    index, rng = SpatiotemporalIndex(listings, 4000), np.random.default_rng(seed)
    claim_keys = np.full(count, 100)
    claim_keys[::7] = rng.integers(0, 100, len(claim_keys[::7]))
    for _ in range(40):
        lat, lng = np.round(rng.uniform(-degrees, degrees, 2) + HOME, 1) + rng.choice([0, 0.013])
        k, minute, as_of_key = rng.choice([1, 7, 100, 600]), rng.integers(0, 3500), rng.integers(0, 100)
        excluded_rows = rng.integers(0, count, 3)
        unavailable_rows = {*excluded_rows, *np.flatnonzero(claim_keys < as_of_key)}
        results = index.find_nearest(lat, lng, k, minute, claim_keys, as_of_key, excluded_rows)
        assert results["row"].tolist() == find_nearest_by_brute_force(
            listings, lat, lng, k, minute, unavailable_rows
        )
        assert (results == listings[results["row"]]).all()
        distances_km = get_haversine_km(lat, lng, results["pickup_lat"], results["pickup_lng"])
        assert (np.diff(distances_km) > -1e-6).all()


@pytest.mark.parametrize("decimals", [1, 6])
def test_find_nearest_matches_a_full_sort_in_a_dense_market(decimals):
    rng = np.random.default_rng(decimals)
    listings = build_cargo([build_listing()]).listings.repeat(20_000)
    spreads = rng.choice([0.01, 0.3, 5], len(listings))
    listings["row"] = np.arange(len(listings))
    listings["pickup_lat"], listings["pickup_lng"] = rng.normal(np.c_[list(HOME)], spreads).round(decimals)
    index, claim_keys = SpatiotemporalIndex(listings, 1000), np.zeros(len(listings), np.int64)
    for k in rng.integers(1, 601, 100):
        lat, lng = rng.normal(HOME, rng.choice([0.01, 1, 10]))
        distances_km = get_haversine_km(lat, lng, listings["pickup_lat"], listings["pickup_lng"])
        expected_rows = distances_km.round(7).argsort(kind="stable")[:k]
        results = index.find_nearest(lat, lng, k, listings["created"][0], claim_keys, 0)
        assert np.allclose(distances_km[results["row"]], distances_km[expected_rows], rtol=0, atol=1e-6)
        assert decimals > 1 or results["row"].tolist() == expected_rows.tolist()


@pytest.mark.parametrize(("minute", "expected_rows"), [(59, []), (60, [0]), (90, [0]), (91, []), (5000, [])])
def test_listing_is_live_from_created_to_removed_inclusive(minute, expected_rows):
    assert search_unclaimed([build_listing(created=60, removed=90)], *HOME, minute) == expected_rows


def test_find_nearest_crosses_the_date_line():
    assert search_unclaimed(
        [build_listing(pickup=(0, 178)), build_listing(pickup=(0, -179.9))], 0.0, 179.9, 0
    ) == [1]
