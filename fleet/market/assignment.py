"""Assigns cities, listings, time blocks and drivers to an intervention's treatment.

A haul is treated if both its listing and its driver are. A listing is assigned by its pickup and by the
minute in which it was created, and keeps that assignment for its lifetime.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.core.errors import FleetError, suggest_names
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.geo.gazetteer import Gazetteer, Place
from fleet.market.intervention_settings import ALL_CITIES, InterventionSettings
from fleet.market.listing_draws import draw_uniform, hash_cargo_ids

RANDOM_STREAM_ID = 0x1D1D
_BLOCK_STREAM, _DRIVER_STREAM = 2, 3


@dataclass(frozen=True)
class Rollout:
    """Which cities an intervention treats, and on which days. Days count from 0."""

    cities: tuple[str, ...]
    """Every city in the market. A place that lies in no known city counts as a city."""
    city_indexes: np.ndarray
    """The city of each place in the cargo's vocabulary."""
    first_days: np.ndarray
    """Each city's first treated day, or NEVER."""
    end_day: int

    @classmethod
    def from_settings(cls, settings: InterventionSettings, cargo: Cargo, seed: int) -> Self:
        """Resolve `settings.cities`, or draw them from `seed`. Raise FleetError for an unknown city."""
        gazetteer = Gazetteer(cargo)
        places_by_name = gazetteer.places_by_market_name
        places = [_get_city(places_by_name[name]) if name else None for name in cargo.place_names]
        names = [place.name if place else "unknown" for place in places]
        cities, city_indexes = np.unique(names, return_inverse=True)
        if settings.cities == (ALL_CITIES,) or (settings.unit != "city" and not settings.cities):
            treated_groups = list(np.arange(len(cities))[:, None])
        elif settings.cities or settings.kind == "none":
            treated_groups = [
                city_indexes[find_places_inside(name, places, gazetteer, "intervention.cities")]
                for name in settings.cities
            ]
        else:
            # Only listings from before the intervention count, so that the changed cargo gives the same draw.
            is_earlier = cargo.listings["created"] < (min(settings.from_day) - 1) * DAY_MINUTES
            origins = cargo.listings["origin"][is_earlier]
            candidates = np.unique(city_indexes[origins] if len(origins) else city_indexes)
            count = max(1, len(candidates) // 3)
            if settings.share is not None:  # a share of 1 must include cities that have no listing yet
                candidates = np.arange(len(cities))
                count = _count_treated(settings, len(cities))
            treated_groups = list(
                np.random.default_rng([seed, RANDOM_STREAM_ID]).permutation(candidates)[:count, None]
            )
        first_days = np.full(len(cities), NEVER)
        for index, group in enumerate(treated_groups):
            first_days[group] = settings.from_day[index % len(settings.from_day)] - 1
        return cls(tuple(cities.tolist()), city_indexes, first_days, settings.until_day or NEVER)

    def is_treated(self, city_indexes: np.ndarray, days: np.ndarray) -> np.ndarray:
        return (self.first_days[city_indexes] <= days) & (days < self.end_day)


def assign_listings(settings: InterventionSettings, cargo: Cargo, days: int, seed: int) -> np.ndarray:
    """Return whether each listing is treated. With `unit=driver`, it is so only for treated drivers."""
    if settings.kind == "none":
        return np.zeros(len(cargo.listings), bool)
    rollout, created = Rollout.from_settings(settings, cargo, seed), cargo.listings["created"]
    is_treated = rollout.is_treated(rollout.city_indexes[cargo.listings["origin"]], created // DAY_MINUTES)
    if settings.hours:
        is_treated &= np.isin(created % DAY_MINUTES // 60, settings.hours)
    if settings.unit == "listing":
        is_treated &= draw_uniform(hash_cargo_ids(cargo), seed, "treatment") < _get_share(settings)
    elif settings.unit == "time":
        blocks = assign_blocks(settings, days, seed)
        is_treated &= blocks[np.clip(created // settings.block_minutes, 0, len(blocks) - 1)]
    return is_treated


def assign_blocks(settings: InterventionSettings, days: int, seed: int) -> np.ndarray:
    """Return whether each block of `settings.block_minutes`, from minute 0 to the horizon, is treated."""
    first_block = (min(settings.from_day) - 1) * DAY_MINUTES // settings.block_minutes
    end_block = -(-min(settings.until_day or days, days) * DAY_MINUTES // settings.block_minutes)
    is_treated = np.zeros(-(-days * DAY_MINUTES // settings.block_minutes), bool)
    is_treated[first_block:end_block] = _draw_sample(settings, end_block - first_block, seed, _BLOCK_STREAM)
    return is_treated


def assign_drivers(settings: InterventionSettings, driver_count: int, seed: int) -> np.ndarray:
    """Return whether each driver is treated. Unless `unit=driver`, all are."""
    if settings.unit != "driver":
        return np.ones(driver_count, bool)
    return _draw_sample(settings, driver_count, seed, _DRIVER_STREAM)


def find_places_inside(
    name: str, places: list[Place | None], gazetteer: Gazetteer, option: str
) -> list[bool]:
    """Return whether each of `places` lies in the area `name`. Raise FleetError if none does."""
    areas = gazetteer.find_places(name)
    is_inside = [bool(place and any(area.contains_place(place) for area in areas)) for place in places]
    if not any(is_inside):
        hint = suggest_names(name, {_get_city(place).name for place in places if place})
        raise FleetError(f"{option}: the market has no city {name!r}; {hint}")
    return is_inside


def _get_share(settings: InterventionSettings) -> float:
    return 0.5 if settings.share is None else settings.share


def _count_treated(settings: InterventionSettings, unit_count: int) -> int:
    return int(_get_share(settings) * unit_count + 0.5)


def _draw_sample(settings: InterventionSettings, unit_count: int, seed: int, stream: int) -> np.ndarray:
    """Return a mask that selects exactly the treated share of `unit_count` units."""
    ranks = np.random.default_rng([seed, RANDOM_STREAM_ID, stream]).permutation(unit_count)
    return ranks < _count_treated(settings, unit_count)


def _get_city(place: Place) -> Place:
    # Municipalities such as Shanghai have the level of a province.
    cities = (area for area in place.lineage if area.level == "city" or area.name.endswith("市"))
    return next(cities, place)
