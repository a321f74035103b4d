"""Simulates drivers who return to their yard each night."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from fleet.core.errors import FleetError
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.domain.world_settings import WorldSettings
from fleet.engine.inline import run_inline
from fleet.engine.scoring import score_driver_log
from fleet.engine.spec import build_simulation_spec
from fleet.policies.registry import PolicySpec
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.rule_sets import ParsedPreference, RuleSet
from fleet.preferences.rules.curfew import Curfew
from fleet.preferences.rules.shapes import Circle
from fleet.siting.results import LatLng

NIGHT_AWAY_FINE_YUAN = 2000
"""This exceeds a day's income, so that drivers do return."""


@dataclass(frozen=True)
class YardSettings:
    """The drivers of each yard, their working hours and cost, and the world in which they drive."""

    drivers_per_yard: int = 2
    leave_hour: int = 6
    home_hour: int = 22
    cost_per_km: float = 1.5
    world: WorldSettings = field(default_factory=WorldSettings)


class YardEarnings(NamedTuple):
    """Yuan per driver and day, with an element for each yard."""

    net_yuan: np.ndarray
    fines_yuan: np.ndarray


def count_active_days(cargo: Cargo) -> int:
    """Count the days up to the last with a tenth of the median daily listings, so that outliers add none."""
    days, counts = np.unique(cargo.listings["created"] // DAY_MINUTES, return_counts=True)
    return max(int(days[counts * 10 >= np.median(counts)].max()) + 1, 1)


def sample_cargo_days(cargo: Cargo, first_day: int, day_count: int, share: float = 1, seed: int = 0) -> Cargo:
    """Return a random `share` of the listings of a range of days, as cargo that starts on `first_day`.

    Raises:
        FleetError: The sample is empty.
    """
    days = cargo.listings["created"] // DAY_MINUTES - first_day
    is_sampled = (days >= 0) & (days < day_count) & (np.random.default_rng(seed).random(len(days)) < share)
    start = cargo.start + timedelta(days=first_day)
    if not is_sampled.any():
        raise FleetError(f"the cargo has too few listings in the {day_count} days from {start}")
    return Cargo.from_table(cargo.table.filter(is_sampled), start)


def simulate_yards(yards: Sequence[LatLng], cargo: Cargo, settings: YardSettings, seed: int) -> YardEarnings:
    """Run planners that have a curfew at their yard, in one simulation. Raise FleetError if one fails."""
    days, drivers, preferences = count_active_days(cargo), [], []
    home_time, leave_time = f"{settings.home_hour:02}:00", f"{settings.leave_hour:02}:00"
    for index, (lat, lng) in enumerate([*yards] * settings.drivers_per_yard):
        curfew = Curfew(home=Circle(lat=lat, lng=lng), by=home_time, until=leave_time)
        driver = Driver(
            driver_id=f"D{index + 1}",
            current_lat=lat,
            current_lng=lng,
            cost_per_km=settings.cost_per_km,
            preferences=(PreferenceRecord(content=str(curfew)),),
        )
        drivers.append(driver)
        rules = RuleSet((curfew,), NIGHT_AWAY_FINE_YUAN, source="typed")
        preferences.append([ParsedPreference(str(curfew), rules, rules, 0, NEVER)])
    policies, world = [PolicySpec("planner")] * len(drivers), settings.world
    spec = build_simulation_spec(cargo, drivers, preferences, policies, days=days, world=world, seed=seed)
    logs, _ = run_inline(spec, cargo)
    totals = []
    for log, driver, driver_preferences in zip(logs, drivers, preferences, strict=True):
        score = score_driver_log(log.steps, driver, driver_preferences, cargo.listings, spec.context)
        if error := log.error or score.validation_error:
            raise FleetError(f"the simulated driver {driver.driver_id} failed: {error}")
        totals.append((score.net, score.preference_fines.sum()))
    return YardEarnings(*np.reshape(totals, (settings.drivers_per_yard, len(yards), 2)).mean(axis=0).T / days)
