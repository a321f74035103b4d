"""The planner adapts to a market's scale, its law and its rivals, and survives a checkpoint."""

from dataclasses import replace

import numpy as np
import pytest

from fleet.domain.records import Outcome
from fleet.policies.planner import Planner
from fleet.policies.planner.array_packing import compress_array, expand_array
from fleet.policies.planner.competition import CLAIM_STATISTICS, record_claim
from fleet.policies.registry import PolicySpec
from sims.bench.earnings import build_generated_runs, tune_baselines
from sims.bench.generated_markets import MarketProfile, generate_markets
from tests.builders import (
    HOME,
    build_cargo,
    build_driver,
    build_listing,
    build_preference,
    build_random_cargo,
    run_and_score,
    to_datetime,
)

COURIER = MarketProfile(
    1, 10, 25, 5, lifetime_minutes=8, load_ratio=4, is_shared=False, has_load_windows=True
)
LONG_HAUL = MarketProfile(2, 2000, 72, 300, 300, load_ratio=8, is_shared=False, has_load_windows=True)
HOME_CIRCLE = {"lat": HOME[0], "lng": HOME[1]}


class RestoredPlanner(Planner):
    """Makes every decision with a new planner that was restored from the previous one's state."""

    async def decide(self):
        state = self.__dict__.get("state", {})
        self.view._state.random_streams.clear()  # a restored driver constructs its policy as at minute 0
        planner = Planner(self.settings, self.view)
        planner.set_state(state)
        action = await planner.decide()
        self.state = planner.get_state()
        return action


@pytest.mark.slow
@pytest.mark.parametrize("profile", [COURIER, LONG_HAUL], ids=["courier", "long_haul"])
def test_planner_earns_more_than_tuned_baselines(profile):
    runs = build_generated_runs(profile)
    _, baseline_net = tune_baselines(runs)
    assert sum(run.measure_net(PolicySpec("planner")) for run in runs) > baseline_net


def test_planner_keeps_searching_after_its_first_guess_proves_too_high():
    profile = MarketProfile.from_seed(986)
    cargo, drivers = generate_markets(profile)[0]
    [(_, score)] = run_and_score(cargo, "planner", drivers, days=1, world={"speed_kmh": profile.speed_kmh})
    assert score.net > 0


def test_decisions_do_not_depend_on_unit_of_money():
    [(cargo, [driver]), *_] = generate_markets(LONG_HAUL)
    listings = cargo.listings.copy()
    listings["price_yuan"] *= 64
    scaled_driver = driver.model_copy(update={"cost_per_km": driver.cost_per_km * 64})
    [(log, score)] = run_and_score(cargo, "planner", [driver], days=8)
    [(scaled_log, _)] = run_and_score(replace(cargo, listings=listings), "planner", [scaled_driver], days=8)
    assert score.net > 0
    assert scaled_log.steps["listing"]["row"].tolist() == log.steps["listing"]["row"].tolist()


@pytest.mark.parametrize("world", ["private", "shared"])
def test_restored_planner_decides_as_original(world):
    cargo, drivers = build_random_cargo(seed=3, count=1500, days=4), [build_driver(0), build_driver(1)]
    stop = {
        "place": HOME_CIRCLE,
        "not_before": to_datetime(3600),
        "by": to_datetime(3900),
        "stay_minutes": 60,
    }
    preferences = [
        build_preference({"kind": "rest", "minutes": 400}, fine=300, cap=600),
        build_preference({"kind": "quota", "orders": {"categories": ["fruit"]}, "at_least": 3}),
        build_preference({"kind": "errand", "stops": [stop]}, fine=5000, visible_from=2000),
    ]
    original, restored = (
        run_and_score(cargo, policy, drivers, preferences, days=4, world={"kind": world})
        for policy in ("planner", f"{__name__}:RestoredPlanner")
    )
    for (log, score), (restored_log, _) in zip(original, restored, strict=True):
        assert score.gross > 0
        assert restored_log.error is None
        assert restored_log.steps.tobytes() == log.steps.tobytes()
        assert restored_log.tables["decisions"].rows.tobytes() == log.tables["decisions"].rows.tobytes()


@pytest.mark.parametrize("regulation", ["cn", "us", "eu"])
def test_planner_meets_load_windows_under_driving_hour_law(regulation):
    cargo, world = build_random_cargo(seed=4, count=1500, days=5, degrees=1.5), {"regulation": regulation}
    [(log, score)] = run_and_score(cargo, "planner", days=5, world=world)
    hauls = log.steps[log.steps["outcome"] == Outcome.HAULED]
    assert not (log.error or score.validation_error)
    assert len(hauls) >= 3
    assert Outcome.MISSED not in log.steps["outcome"]
    assert hauls["ended"].max() <= 5 * 1440


def test_planner_takes_only_listing_although_its_window_opens_tomorrow():
    listing = build_listing(opens=1200, closes=1260, removed=1260, haul_minutes=60)
    [(_, score)] = run_and_score(build_cargo([listing]), "planner", days=3)
    assert score.gross == 500


def test_planner_prefers_listing_that_it_can_deliver_on_time():
    cargo = build_cargo([build_listing(price_yuan=520.0, removed=30), build_listing(removed=30)])
    cargo.listings["deadline"][0] = 0
    [(log, _)] = run_and_score(cargo, "planner", days=1)
    assert log.steps["listing"]["row"][log.steps["outcome"] == Outcome.HAULED].tolist() == [1]


@pytest.mark.parametrize("true_rate", [0.002, 0.05, 1.0])
def test_loss_rate_converges_at_any_scale(true_rate):
    rng, estimates = np.random.default_rng(0), []
    claims = np.zeros(1, CLAIM_STATISTICS).view(np.recarray)[0]
    for age_minutes in rng.integers(1, 1 + round(2 / true_rate), 200).tolist():
        record_claim(claims, age_minutes, rng.exponential(1 / true_rate) < age_minutes, haul_minutes=100)
        estimates.append(claims.loss_per_minute)
    assert np.median(estimates[50:]) == pytest.approx(true_rate, rel=0.35)


@pytest.mark.parametrize("word_count", [0, 7, 8, 1003])
def test_compressed_array_matches_numpy(word_count):
    rng = np.random.default_rng(word_count)
    words = rng.integers(2**32, size=word_count, dtype=np.uint32) * (rng.random(word_count) < 0.1)
    assert compress_array(words).tobytes() == np.packbits(words != 0).tobytes() + words[words != 0].tobytes()


def test_sparse_array_round_trip_keeps_every_bit():
    array, expanded = np.array([0.0, -0.0, np.inf, 1.5, 0.0, np.nan, 0.0]), np.ones(7)
    expand_array(compress_array(array), expanded)
    assert expanded.tobytes() == array.tobytes()
