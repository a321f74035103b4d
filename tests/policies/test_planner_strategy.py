"""The planner's trained strategy, its offer samples, and the rows that it records."""

import math
import runpy
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from fleet.domain.records import Outcome
from fleet.policies.planner import Option, PlannerSettings, strategy
from fleet.policies.planner.arrays import PLANNER_STATE, RULE_WEIGHT
from fleet.policies.planner.offer_samples import MAX_SAMPLES, get_observed_samples, select_samples_by_hour
from fleet.policies.planner.options import DECISION_ROW, OPTION, to_options, to_rows
from fleet.policies.planner.outcomes import record_offers
from fleet.policies.planner.strategy import TRAINED_WEIGHTS, MarketFeatures, Strategy, choose_strategy
from sims.bench.generated_markets import MarketProfile, generate_markets
from tests.builders import build_cargo, build_listing, run_and_score

TRAINING_SCRIPT = Path(__file__).parents[2] / "scripts/train_strategy.py"


def test_trained_weights_have_a_row_for_each_factor_and_a_column_for_each_feature():
    assert tuple(TRAINED_WEIGHTS) == Strategy._fields
    assert {len(row) for row in TRAINED_WEIGHTS.values()} == {len(MarketFeatures._fields)}


def test_features_are_limited_beyond_the_training_markets():
    assert MarketFeatures.from_scales(1.0, 1e9, 1e-9, 1e9) == (1, 2, 2, -2, 0)


def test_given_weights_replace_only_their_own_factor():
    features = MarketFeatures(1.0, 0.5, -1.0, 2.0, 0.0)
    changed = choose_strategy(features, {"place": (1.0, 2.0, 3.0, 0.25, 4.0)})
    assert changed == choose_strategy(features, {})._replace(place=math.exp(1 + 1 - 3 + 0.5))


@pytest.mark.parametrize(
    ("weights", "expected_message"),
    [
        ({"palce": [0, 0, 0, 0, 0]}, "not among the factors"),
        ({"place": [0, 0, 0, 0, 1e3]}, "less than or equal"),
    ],
)
def test_invalid_weights_are_refused(weights, expected_message):
    with pytest.raises(ValidationError, match=expected_message):
        PlannerSettings(strategy=weights)


def test_higher_deadhead_factor_shortens_drives_to_pickups():
    profile = MarketProfile(1, 100, 40, 30, 200, load_ratio=10, is_shared=False, has_load_windows=False)
    cargo, [driver] = generate_markets(profile)[0]
    mean_km = []
    for bias in (-1.0, 1.5):
        options = {"world": {"speed_kmh": profile.speed_kmh}, "strategy": {"deadhead": (bias, 0, 0, 0, 0)}}
        [(log, _)] = run_and_score(cargo, "planner", [driver], days=3, **options)
        mean_km.append(log.steps["deadhead_km"][log.steps["outcome"] == Outcome.HAULED].mean())
    assert mean_km[1] < 0.7 * mean_km[0]


def test_fallback_that_was_not_claimed_stays_in_cargo_memory():
    listings = [build_listing(price_yuan=price, haul_minutes=60, removed=900) for price in (900.0, 800.0)]
    [(_, score)] = run_and_score(build_cargo(listings), "planner", days=1, world={"kind": "shared"})
    assert score.gross == 1700


def test_full_sample_buffer_replaces_oldest_sample_of_fullest_hour():
    states, weights = np.zeros(1, PLANNER_STATE), np.zeros(0, RULE_WEIGHT)
    minutes = [day * 1440 + hour * 60 for day in range(MAX_SAMPLES // 3) for hour in (3, 9, 9)]
    new_minute = minutes[-1] + 300
    for minute in [*minutes, new_minute]:
        count = record_offers(states, weights, minute, minute, minute, 0.0)

    assert count == MAX_SAMPLES + 1
    kept_minutes = get_observed_samples(states[0]["samples"])["minute"].tolist()
    assert sorted(kept_minutes) == [minutes[0], *minutes[2:], new_minute]
    nearest_indexes = select_samples_by_hour(states[0]["samples"], 4)[23, :3]
    assert [kept_minutes[index] % 1440 for index in nearest_indexes] == [180] * 3


def test_options_and_decision_rows_match_numpy_conversion():
    records = np.array([(3, -1, 5, 9, 0, 2, *np.linspace(-1e5, 1e5, 9))], OPTION)
    [option] = to_options(records.view("u1").data, np.zeros(0))
    assert option == Option("errand", *records.item()[1:])
    expected_row = (0, *(getattr(option, name) for name in DECISION_ROW.names[1:]))
    assert to_rows([option]).tobytes() == np.array([expected_row], DECISION_ROW).tobytes()


@pytest.mark.slow
def test_training_script_writes_changed_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(strategy, "WEIGHTS_PATH", tmp_path / "strategy.toml")
    monkeypatch.setattr(sys, "argv", ["train_strategy.py", "--episodes", "2", "--seed", "2"])
    runpy.run_path(str(TRAINING_SCRIPT), run_name="__main__")
    weights = tomllib.loads((tmp_path / "strategy.toml").read_text())
    assert weights.keys() == TRAINED_WEIGHTS.keys()
    assert weights != TRAINED_WEIGHTS
