"""A seeded family of small markets, from couriers in one town to long hauls across a continent."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import CARGO_SCHEMA, Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import KM_PER_DEGREE, get_haversine_km
from fleet.preferences.drivers import Driver

START_DATE = date(2026, 3, 2)
SHARED_DRIVER_COUNT, PRIVATE_DRIVER_COUNT = 16, 8
HAULS_PER_DRIVER = 60
"""A run is long enough for about this many hauls, within 2 to 30 days."""
MEAN_HAUL_SHARE = 0.3
"""The approximate mean length of a haul, as a share of the market's width."""


@dataclass(frozen=True)
class MarketProfile:
    """The scales of one member of the family."""

    seed: int
    width_km: float
    speed_kmh: float
    handling_minutes: float
    """The time to load and unload."""
    lifetime_minutes: float
    """The mean time for which a listing is live."""
    load_ratio: float
    """The listings for each haul that the trucks of one market have time for. Below 1, loads are scarce."""
    is_shared: bool
    has_load_windows: bool
    shared_driver_count: int = SHARED_DRIVER_COUNT

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        """Draw a profile. Each four consecutive seeds have every combination of the two flags."""
        rng = np.random.default_rng([seed, 0])
        width_km = _draw_log_uniform(rng, 10, 2000)
        speed_kmh = round(25 * (width_km / 10) ** 0.2)
        drive_minutes = MEAN_HAUL_SHARE * width_km / speed_kmh * 60
        lifetime_minutes = _draw_log_uniform(rng, max(drive_minutes / 15, 5), min(drive_minutes * 40, 2880))
        handling_minutes, load_ratio = drive_minutes * rng.uniform(0.2, 1.5), _draw_log_uniform(rng, 0.7, 40)
        flags = seed % 2 == 1, seed % 4 >= 2
        return cls(seed, width_km, speed_kmh, handling_minutes, lifetime_minutes, load_ratio, *flags)

    @property
    def haul_minutes(self) -> float:
        """The approximate mean duration of a haul."""
        return self.handling_minutes + MEAN_HAUL_SHARE * self.width_km / self.speed_kmh * 60

    @property
    def days(self) -> int:
        return min(max(round(HAULS_PER_DRIVER * 1.5 * self.haul_minutes / DAY_MINUTES), 2), 30)

    @property
    def world(self) -> WorldSettings:
        return WorldSettings(kind="shared" if self.is_shared else "private", speed_kmh=self.speed_kmh)

    def __str__(self) -> str:
        scales = f"{self.width_km:.0f} km, {self.lifetime_minutes:.0f} min, {self.load_ratio:.1f} loads"
        return f"seed {self.seed}: {scales}, {self.world.kind}{', windows' * self.has_load_windows}"


def generate_markets(profile: MarketProfile) -> list[tuple[Cargo, list[Driver]]]:
    """Return the listings and the drivers of each run of `profile`. The drivers have no preferences.

    A shared market is one run. Drivers of one private market soon take the same loads, so each of them gets
    a run with its own draw of the listings.
    """
    rng = np.random.default_rng([profile.seed, 1])
    driver_count = profile.shared_driver_count if profile.is_shared else PRIVATE_DRIVER_COUNT
    count = round(profile.load_ratio * profile.days * DAY_MINUTES / profile.haul_minutes * driver_count)
    origins, pickups, drops = _draw_routes(rng, profile.width_km, count)
    haul_km = get_haversine_km(*pickups, *drops)
    haul_minutes = profile.handling_minutes * rng.uniform(0.5, 1.5, count) + haul_km / profile.speed_kmh * 60
    fare_per_km = _draw_log_uniform(rng, 1, 10)
    origin_factors = rng.lognormal(0, 0.12, origins.max() + 1)[origins]
    fares = fare_per_km * (haul_km + 0.4 * profile.handling_minutes * profile.speed_kmh / 60)
    fares *= origin_factors * rng.lognormal(0, rng.uniform(0.08, 0.35), count)
    columns = {
        "cargo_id": np.arange(count).astype(str),
        "category": ["general"] * count,
        "origin": ["region"] * count,
        "destination": ["region"] * count,
        "trucks": [""] * count,
        "haul_minutes": np.ceil(haul_minutes).astype(np.int32),
        "price_yuan": fares.round(2),
        **dict(zip(("pickup_lat", "pickup_lng", "drop_lat", "drop_lng"), (*pickups, *drops), strict=True)),
        **_draw_times(rng, profile, count),
    }
    cost_per_km = round(fare_per_km * rng.uniform(0.15, 0.5), 2)
    drivers = [
        Driver(driver_id=f"D{index}", current_lat=lat, current_lng=lng, cost_per_km=cost_per_km)
        for index, (lat, lng) in enumerate(rng.choice(drops.T, driver_count).tolist())
    ]
    table = pa.Table.from_pydict(columns, CARGO_SCHEMA)
    if profile.is_shared:
        return [(Cargo.from_table(table, START_DATE), drivers)]
    run_indexes = rng.integers(driver_count, size=count)
    return [
        (Cargo.from_table(table.filter(run_indexes == index), START_DATE), [driver])
        for index, driver in enumerate(drivers)
    ]


def _draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _draw_routes(
    rng: np.random.Generator, width_km: float, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each listing's origin city, and the pickups and the drops as rows of latitudes and longitudes.

    Lanes follow a gravity model in which a city's outbound and inbound volumes differ.
    """
    city_count = rng.integers(4, 16)
    centres_km = rng.uniform(-width_km / 2, width_km / 2, (city_count, 2))
    radii_km = width_km * rng.uniform(0.02, 0.12, city_count)
    outbound = rng.lognormal(0, 0.8, city_count)
    inbound = outbound * rng.lognormal(0, 0.7, city_count)
    distances = np.linalg.norm(centres_km[:, None] - centres_km, axis=2) / width_km
    flows = (np.outer(outbound, inbound) / (distances + 0.3)).ravel()
    origins, destinations = np.divmod(rng.choice(len(flows), count, p=flows / flows.sum()), city_count)
    centre = np.array([rng.uniform(-45, 55), rng.uniform(-150, 150)])
    km_per_degree = KM_PER_DEGREE * np.array([1, np.cos(np.radians(centre[0]))])
    pickups, drops = (
        (centre + rng.normal(centres_km[cities], radii_km[cities, None]) / km_per_degree).T
        for cities in (origins, destinations)
    )
    return origins, pickups, drops


def _draw_times(rng: np.random.Generator, profile: MarketProfile, count: int) -> dict[str, pa.Array]:
    """Return the four time columns. The volume follows a daily cycle of random strength."""
    minutes = np.arange(-round(profile.lifetime_minutes), profile.days * DAY_MINUTES)
    volume = 1 + rng.uniform(0, 0.95) * np.cos(2 * np.pi * (minutes / DAY_MINUTES - rng.uniform(0.35, 0.75)))
    created = np.sort(rng.choice(minutes, count, p=volume / volume.sum()))
    lifetimes = profile.lifetime_minutes * rng.gamma(3, 1 / 3, count)
    opens = created + rng.uniform(0, 1, count) * lifetimes
    closes = opens + profile.haul_minutes * rng.uniform(0.3, 1.5, count)
    times = {"created": created, "removed": created + lifetimes, "opens": opens, "closes": closes}
    return {
        name: pa.array((np.datetime64(START_DATE, "m") + values.astype(int)).astype("datetime64[s]"))
        if profile.has_load_windows or name in ("created", "removed")
        else pa.nulls(count, pa.timestamp("s"))
        for name, values in times.items()
    }
