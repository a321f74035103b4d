import numpy as np
import pytest

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.market.assignment import Rollout
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.interventions import apply_intervention

DAYS = 6


@pytest.fixture(scope="module")
def cargo():
    return load_cargo(CargoSettings(per_day=2000), None, DAYS, seed=0)


def apply_options(cargo, seed=0, **options):
    return apply_intervention(
        cargo, InterventionSettings.validate_input({"from_day": 3, **options}), DAYS, seed
    )


def get_city_mask(cargo, city, first_day=3, last_day=DAYS):
    is_in_city = np.array([city in place for place in cargo.place_names])[cargo.listings["origin"]]
    days = cargo.listings["created"] // DAY_MINUTES + 1
    return is_in_city & (days >= first_day) & (days <= last_day)


@pytest.mark.parametrize(("kind", "sign"), [("subsidy", 1), ("commission", -1)])
def test_price_intervention_changes_only_fares_in_its_city_and_days(cargo, kind, sign):
    changed = apply_options(cargo, kind=kind, rate=0.1, yuan=5, cities="Foshan", until_day=4)
    fares, is_treated = cargo.listings["price_yuan"], get_city_mask(cargo, "佛山市", 3, 4)
    assert is_treated.sum() > 100
    expected_fares = np.where(is_treated, fares + sign * (0.1 * fares + 5), fares)
    assert changed.listings["price_yuan"] == pytest.approx(expected_fares, abs=0.0051)
    assert changed.table.drop_columns("price_yuan").equals(cargo.table.drop_columns("price_yuan"))


@pytest.mark.parametrize("rate", [-1, -0.4, 1.5])
def test_demand_intervention_scales_only_its_city(cargo, rate):
    changed = apply_options(cargo, kind="demand", rate=rate, cities=["广州"])
    mask_before, mask_after = get_city_mask(cargo, "广州市"), get_city_mask(changed, "广州市")
    assert mask_after.sum() == pytest.approx(mask_before.sum() * (1 + rate), rel=0.06)
    assert changed.table.filter(~mask_after).to_pylist() == cargo.table.filter(~mask_before).to_pylist()
    assert len(changed.table["cargo_id"].unique()) == len(changed.table)


def test_start_days_are_assigned_to_cities_in_rotation(cargo):
    settings = InterventionSettings(kind="subsidy", cities=("佛山", "东莞市", "Huizhou"), from_day=(2, 4))
    rollout = Rollout.from_settings(settings, cargo, 0)
    first_days = {
        city: day for city, day in zip(rollout.cities, rollout.first_days, strict=True) if day < NEVER
    }
    assert first_days == {"佛山市": 1, "东莞市": 3, "惠州市": 1}


def test_seed_selects_the_default_cities(cargo):
    first, same_seed, other_seed = (
        apply_options(cargo, seed, kind="subsidy", rate=0.2).table for seed in (1, 1, 2)
    )
    assert first.equals(same_seed)
    assert not first.equals(other_seed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "subsidy", "cities": "哈尔滨"}, "has no city '哈尔滨'"),
        ({"kind": "subsidy", "from_day": 7}, "after the run's 6 days"),
        ({"kind": "commission", "rate": 1.5}, "0.1 is 10%"),
        ({"rate": 0.2}, "need intervention=subsidy"),
    ],
)
def test_intervention_rejects_invalid_options(cargo, options, message):
    with pytest.raises(FleetError, match=message):
        apply_options(cargo, **options)
