"""Generating drivers with varied preferences, each with its sentence and its ground-truth rules."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.world_settings import WorldSettings
from fleet.generators.fleets.judgement import sample_judgement_preference
from fleet.generators.fleets.preferences import SAMPLERS_BY_TOPIC, SLEEP_SAMPLERS
from fleet.generators.fleets.profiles import DriverProfile, MarketProfile, is_long_haul
from fleet.generators.notes import Phrasing
from fleet.preferences.drivers import Driver

_DEFAULT_TRUCK_METRES = 4.2
_MAX_OTHER_PREFERENCES = 3
_CONTEST_COST_PER_KM = 1.5
_COST_SHARE_OF_FARE = 0.4
_CAPACITY_STEP_KG = 100
_DEFAULT_WORLD = WorldSettings()


def generate_fleet(
    count: int,
    seed: int,
    cargo: Cargo,
    world: WorldSettings = _DEFAULT_WORLD,
    distance_unit: str = "km",
    phrasings: Sequence[Phrasing] = (),
) -> list[Driver]:
    """Return `count` drivers whose trucks, language and preferences suit `cargo`.

    Each driver has its own random stream, so a larger fleet starts with the same drivers. Each also has one
    preference from `phrasings`, if they have any.
    """
    market = MarketProfile(cargo, world, distance_unit)
    cost_per_km, has_sleep = _estimate_cost_per_km(market), not is_long_haul(market.sample)
    return [
        _generate_driver(index, seed, market, cost_per_km, has_sleep, phrasings) for index in range(count)
    ]


def select_first_day(cargo: Cargo) -> Cargo:
    """Return the first day of a generated market, which is the same however many days were generated."""
    days = cargo.listings["created"] // DAY_MINUTES
    return Cargo.from_table(cargo.table.slice(0, np.searchsorted(days, days[0], "right")), cargo.start)


def _generate_driver(
    driver_index: int,
    seed: int,
    market: MarketProfile,
    cost_per_km: float,
    has_sleep: bool,
    phrasings: Sequence[Phrasing],
) -> Driver:
    """Return a driver who starts at a random listing's pickup, with a truck that can carry that listing."""
    rng, vocabulary = Random(f"{seed}/{driver_index}/driver"), market.cargo.vocabulary
    profile = DriverProfile(rng, market, market.sample_listing(rng))
    requirement = profile.home_listing["trucks"]
    lengths = vocabulary.trucks[requirement]
    # On long hauls a driver sleeps within an order, which only driving-hour law can express.
    other_topics = [
        samplers for topic, samplers in SAMPLERS_BY_TOPIC.items() if has_sleep or topic != "hours"
    ]
    topics = [SLEEP_SAMPLERS] * has_sleep + rng.sample(other_topics, rng.randint(0, _MAX_OTHER_PREFERENCES))
    judgement_rng = Random(f"{seed}/{driver_index}/judgement")
    judgement = sample_judgement_preference(judgement_rng, market, phrasings)
    return Driver(
        driver_id=f"D{driver_index + 1:04}",
        current_lat=profile.home.lat,
        current_lng=profile.home.lng,
        truck_length=_DEFAULT_TRUCK_METRES if _DEFAULT_TRUCK_METRES in lengths else next(iter(lengths), None),
        equipment=_choose_equipment(profile),
        capacity_kg=_choose_capacity_kg(market, requirement),
        cost_per_km=cost_per_km,
        preferences=tuple(filter(None, (*(rng.choice(samplers)(profile) for samplers in topics), judgement))),
    )


def _estimate_cost_per_km(market: MarketProfile) -> float:
    """Return the contest's cost if it is plausible for the market, and otherwise a share of its fares."""
    if market.currency == "CNY" and 2 < market.fare_per_km / _CONTEST_COST_PER_KM < 5:
        return _CONTEST_COST_PER_KM
    return float(f"{market.fare_per_km * _COST_SHARE_OF_FARE:.2g}")


def _choose_equipment(profile: DriverProfile) -> str | None:
    """Return a trailer type of the home listing, or else of another. A truck with none fits every listing."""
    accepted_sets = profile.market.cargo.vocabulary.equipment
    if not (stated_sets := profile.market.stated_equipment):
        return None
    return profile.rng.choice(
        accepted_sets[profile.home_listing["trucks"]] or profile.rng.choice(stated_sets)
    )


def _choose_capacity_kg(market: MarketProfile, requirement: int) -> float | None:
    if not (weights_kg := market.cargo.vocabulary.weights_kg):
        return None
    weight_kg = max(weights_kg[requirement], market.heavy_load_kg)
    return math.ceil(weight_kg / _CAPACITY_STEP_KG) * _CAPACITY_STEP_KG or None
