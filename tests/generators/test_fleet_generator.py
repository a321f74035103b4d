"""The generator of drivers and preferences."""

import numpy as np
import pytest

from fleet.domain.clock import DAY_MINUTES
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from sims import api

SLEEP_KINDS = {"rest", "window"}


def load_inputs(region, count, seed=1, **options):
    cargo = {"region": region, "per_day": 300}
    scenario = Scenario.validate_input(
        {"days": 2, "seed": seed, "cargo": cargo, "drivers": {"count": count}} | options
    )
    return scenario, RunInputs.from_scenario(scenario)


@pytest.mark.parametrize(
    ("region", "options", "is_english", "min_kind_count"),
    [
        ("guangdong", {}, False, 14),
        ("yangtze", {"start": "2027-11-20", "days": 30}, False, 14),
        ("us", {}, True, 9),
    ],
)
def test_every_generated_sentence_parses_to_its_ground_truth(region, options, is_english, min_kind_count):
    scenario, inputs = load_inputs(region, 600, **options)
    preferences = [preference for driver in inputs.parse_preferences(scenario) for preference in driver]
    for preference in preferences:
        assert preference.parsed.rules == preference.ground_truth.rules, preference.content
        assert preference.content.isascii() == is_english
    kinds = {rule.kind for preference in preferences for rule in preference.ground_truth.rules}
    assert len(kinds) >= min_kind_count


@pytest.mark.parametrize("region", ["guangdong", "us"])
def test_driver_depends_on_seed_but_not_on_count_days_or_world(region):
    drivers = load_inputs(region, 40)[1].drivers
    assert load_inputs(region, 50)[1].drivers[:40] == drivers
    assert load_inputs(region, 40, days=45, world={"regulation": "eu", "detour": 2})[1].drivers == drivers
    assert load_inputs(region, 40, seed=4)[1].drivers != drivers


def test_quotas_never_require_banned_cargo():
    for driver in load_inputs("guangdong", 800, seed=2)[1].drivers:
        names_by_kind = {"limit": set(), "quota": set()}
        for rule in (rule for preference in driver.preferences for rule in preference.rule):
            orders = rule.counted_orders
            if rule.kind in names_by_kind:
                names_by_kind[rule.kind].update(orders.categories, orders.regions)
        assert names_by_kind["limit"].isdisjoint(names_by_kind["quota"])


def test_every_driver_has_a_daily_sleep_that_the_planner_keeps(tmp_path):
    run = api.run(days=5, engine="inline", out=tmp_path, **{"cargo.per_day": 3000, "drivers.count": 16})

    drivers, orders = load_inputs("guangdong", 200)[1].drivers, run.table("orders")
    assert {driver.preferences[0].rule[0].kind for driver in drivers} == SLEEP_KINDS
    assert [driver["preferences"][0]["violations"] for driver in run.summary["drivers"]] == [0] * 16
    order_share = np.sum(orders["ended"].to_numpy() - orders["acted"].to_numpy()) / (16 * 5 * DAY_MINUTES)
    assert 0.2 < order_share < 17 / 24


def test_us_trucks_suit_their_market():
    _, inputs = load_inputs("us", 200)
    listings, vocabulary = inputs.cargo.listings, inputs.cargo.vocabulary

    assert inputs.world.currency == "USD"
    assert listings["road_km"].mean() / 1.609344 == pytest.approx(696, rel=0.1)
    assert {driver.equipment for driver in inputs.drivers} == {"van", "reefer", "flatbed"}
    for driver in inputs.drivers:
        assert 0.1 < vocabulary.get_truck_mask(driver.vehicle)[listings["trucks"]].mean() < 0.7
        assert 1 < driver.cost_per_km * 1.609344 < 1.6


def test_fleet_without_preferences_is_otherwise_the_same():
    drivers = load_inputs("guangdong", 5)[1].drivers
    plain_drivers = load_inputs("guangdong", 5, drivers={"count": 5, "preferences": False})[1].drivers
    assert plain_drivers == [driver.model_copy(update={"preferences": ()}) for driver in drivers]
