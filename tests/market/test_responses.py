"""Shippers' and drivers' responses, and the assignment of treatments."""

import numpy as np
import pytest

from fleet.engine.market_outcome import ListingStatus
from fleet.market.assignment import assign_blocks, assign_drivers, assign_listings
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.settings import ShipperSettings
from fleet.market.shippers import Shippers
from tests.builders import build_cargo, build_driver, build_listing, build_random_cargo
from tests.market.platform_runs import run_platform
from tests.policy_fixtures import SCRIPTED

CARGO = build_cargo([build_listing(created=row, removed=row + 100) for row in range(2880)])
RESPONSIVE = {"kind": "responsive"}


def build_shippers(seed=0, **settings):
    return Shippers(
        [ShipperSettings(**RESPONSIVE, **settings)], np.zeros(len(CARGO.listings), int), CARGO, seed
    )


def assign_rows(seed=0, **options):
    return assign_listings(InterventionSettings(kind="subsidy", from_day=1, **options), CARGO, 2, seed)


@pytest.mark.parametrize(("elasticity", "multiplier"), [(0.8, 1.5), (2, 1.2), (0, 3), (1, 0.8), (1, 1)])
def test_demand_has_the_stated_elasticity(elasticity, multiplier):
    shippers = build_shippers(elasticity=elasticity, base_share=0.7)
    assert (shippers.max_multipliers >= multiplier).mean() == pytest.approx(
        0.7 * multiplier**-elasticity, abs=0.03
    )


def test_stated_share_cancels_within_the_lifetime():
    shippers = build_shippers(cancel_share=0.4)
    lifetimes = shippers.last_minutes - CARGO.listings["created"]
    assert (lifetimes < 100).mean() == pytest.approx(0.4, abs=0.03)
    assert (lifetimes.min(), lifetimes.max()) == (0, 100)


def test_waiting_listing_pays_a_raised_fare():
    shippers = RESPONSIVE | {"elasticity": 0, "cancel_share": 0, "max_raise": 0.4}
    steps = [(0, "wait", 250), (0, "take", 0)]
    run = run_platform(
        build_cargo([build_listing(removed=1000)]), policy=SCRIPTED, steps=steps, shippers=shippers
    )
    assert run.gross == run.figures["shipper_payments"] == 550


@pytest.mark.parametrize(
    ("options", "expected_status"),
    [
        ({"shippers": RESPONSIVE | {"cancel_share": 1}}, ListingStatus.CANCELLED),
        (
            {"shippers": RESPONSIVE | {"elasticity": 20}, "platform": {"hour_multipliers": {0: 5}}},
            ListingStatus.PRICED_OUT,
        ),
    ],
)
def test_withdrawn_listing_cannot_be_seen_or_claimed(options, expected_status):
    steps = [(0, "wait", 100), (1, "take", 0)]
    run = run_platform(build_cargo([build_listing(removed=100)]), policy=SCRIPTED, steps=steps, **options)
    assert (run.outcome.statuses.tolist(), run.logs[0].counters["listings seen"]) == ([expected_status], 0)


def test_driver_goes_offline_after_a_shift_below_its_reservation_income():
    supply = {"reservation_income": 50, "spread": 0, "shift_hours": 5, "offline_hours": 12}
    run = run_platform(build_cargo([build_listing()]), days=1, supply=supply)
    assert run.logs[0].tables["offline_periods"].rows == [{"began": 601, "ended": 1321, "hourly_net_yuan": 0}]
    assert run.figures["online_share"] == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_higher_pay_raises_supply_and_higher_prices_lower_demand(seed):
    cargo, drivers = build_random_cargo(seed, 600, 3), [build_driver(index) for index in range(30)]
    supply = {"reservation_income": 35, "shift_hours": 12, "offline_hours": 12}
    baseline, lower_pay, surge = (
        run_platform(
            cargo, drivers, days=3, seed=seed, shippers=RESPONSIVE, supply=supply, platform=platform
        ).figures
        for platform in ({}, {"commission": 0.3}, {"pricing": "surge", "batch_minutes": 30})
    )
    assert baseline["online_share"] > lower_pay["online_share"]
    assert surge["listings"] < baseline["listings"] == lower_pay["listings"]


def test_listings_are_assigned_by_seed_within_the_hours():
    is_treated = assign_rows(unit="listing", share=0.3, hours=tuple(range(12)))
    is_morning = CARGO.listings["created"] % 1440 < 720
    assert is_treated[is_morning].mean() == pytest.approx(0.3, abs=0.04)
    assert not is_treated[~is_morning].any()
    assert (assign_rows(unit="listing") == assign_rows(seed=1, unit="listing")).mean() == pytest.approx(
        0.5, abs=0.04
    )


def test_switchback_treats_half_of_the_blocks():
    settings = InterventionSettings(kind="subsidy", unit="time", block_minutes=120, from_day=2)
    blocks = assign_blocks(settings, 2, 0)
    assert (blocks[:12].sum(), blocks[12:].sum()) == (0, 6)
    assert assign_listings(settings, CARGO, 2, 0).tolist() == blocks.repeat(120).tolist()


def test_exact_share_of_drivers_is_treated():
    assert assign_drivers(InterventionSettings(kind="subsidy", unit="driver", share=0.25), 40, 0).sum() == 10


@pytest.mark.parametrize("options", [{"cities": "all"}, {"share": 1}, {"unit": "time", "share": 1}])
def test_full_rollout_treats_every_listing(options):
    assert assign_rows(**options).all()
