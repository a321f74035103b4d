"""Builds small markets and fleets, with a default for every value that a test does not depend on."""

from datetime import date

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from fleet.domain.cargo import CARGO_SCHEMA, OPTIONAL_CARGO_SCHEMA, Cargo
from fleet.domain.clock import DAY_MINUTES, NEVER, Clock
from fleet.domain.world_settings import WorldSettings
from fleet.engine.inline import run_inline
from fleet.engine.scoring import score_driver_log
from fleet.engine.spec import build_simulation_spec
from fleet.policies.registry import PolicySpec
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.rule_sets import ParsedPreference, RuleSet
from fleet.preferences.rules import AnyRule

START = date(2026, 3, 2)  # a Monday
HOME = (23.0, 113.0)
RULES = TypeAdapter(tuple[AnyRule, ...])


def to_datetime(minute):
    return None if minute is None else Clock(START, 1).to_datetime(minute)


def build_listing(
    pickup=HOME, drop=(23.5, 113.0), created=0, removed=DAY_MINUTES, opens=None, closes=None, **fields
):
    return {
        "created": to_datetime(created),
        "removed": to_datetime(removed),
        "category": "steel",
        "origin": "Aton",
        "pickup_lat": float(pickup[0]),
        "pickup_lng": float(pickup[1]),
        "destination": "Beton",
        "drop_lat": float(drop[0]),
        "drop_lng": float(drop[1]),
        "opens": to_datetime(opens),
        "closes": to_datetime(closes),
        "haul_minutes": 300,
        "price_yuan": 500.0,
        "trucks": "",
    } | fields


def build_cargo(listings):
    rows = [{"cargo_id": f"L{row}"} | listing for row, listing in enumerate(listings)]
    optional_fields = [field for field in OPTIONAL_CARGO_SCHEMA if any(field.name in row for row in rows)]
    return Cargo.from_table(pa.Table.from_pylist(rows, pa.schema([*CARGO_SCHEMA, *optional_fields])), START)


def build_random_cargo(seed, count, days, life=300, degrees=0.5):
    """Points lie on a coarse grid so that distances tie, and many load windows are hard to reach."""
    rng = np.random.default_rng(seed)
    listings = []
    for _ in range(count):
        pickup, drop = (np.round(HOME + rng.uniform(-degrees, degrees, 2), 1) for _ in range(2))
        created = rng.integers(-60, days * DAY_MINUTES)
        opens = created + rng.integers(-90, 120)
        listings.append(
            build_listing(
                pickup,
                drop,
                created,
                created + rng.integers(0, life),
                opens,
                opens + rng.choice([-5, 60, 240, 900], p=[0.04, 0.32, 0.32, 0.32]),
                category=str(rng.choice(["steel", "fruit", "paper"])),
                origin="North" if pickup[0] > HOME[0] else "South",
                destination="North" if drop[0] > HOME[0] else "South",
                haul_minutes=int(rng.integers(120, 600)),
                price_yuan=round(rng.uniform(100, 700), 2),
                trucks=str(rng.choice(["", "4.2", "6.8"], p=[0.6, 0.3, 0.1])),
            )
        )
    return build_cargo(listings)


def build_driver(index=0, at=HOME, **fields):
    return Driver(driver_id=f"D{index}", current_lat=at[0], current_lng=at[1], truck_length=4.2, **fields)


def build_rule_set(*rules, fine=100.0, cap=None):
    return RuleSet(RULES.validate_python(rules), fine, cap)


def build_preference(*rules, visible_from=0, **fines):
    rule_set = build_rule_set(*rules, **fines)
    return ParsedPreference("a preference", rule_set, rule_set, visible_from, NEVER)


def build_spec(cargo, drivers, policy, days=2, driver_preferences=(), world=None, seed=0, **settings):
    """Give every driver the same `policy`, with `settings`, and the same `driver_preferences`."""
    records = tuple(PreferenceRecord(content=preference.content) for preference in driver_preferences)
    return build_simulation_spec(
        cargo,
        [driver.model_copy(update={"preferences": records}) for driver in drivers],
        [driver_preferences] * len(drivers),
        [PolicySpec(policy, settings)] * len(drivers),
        days=days,
        world=WorldSettings(**(world or {})),
        seed=seed,
    )


def run_and_score(cargo, policy, drivers=None, driver_preferences=(), **options):
    """Run inline, and return each driver's (log, score)."""
    drivers = drivers or [build_driver()]
    spec = build_spec(cargo, drivers, policy, driver_preferences=driver_preferences, **options)
    logs, _ = run_inline(spec, cargo)
    return [
        (log, score_driver_log(log.steps, driver, driver_preferences, cargo.listings, spec.context))
        for log, driver in zip(logs, drivers, strict=True)
    ]
