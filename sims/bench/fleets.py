"""The suites `headline`, `fleets` and `growth`: whole runs of `fleet run`, from its start to its exit."""

import itertools
import os
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from sims.bench.harness import CaseResult, Harness, Metrics

TYPICAL_DRIVER_COUNT = 500
TYPICAL_LISTINGS_PER_DAY = 500_000 / 31


def measure_headline_runs(harness: Harness) -> Iterator[CaseResult]:
    """Measure the runs that the README quotes."""
    settings, run = harness.settings, partial(harness.run_simulation, f"cargo.path={harness.cargo_path}")
    small_fleet = [f"drivers.path={settings.small_fleet}"] if settings.small_fleet else []
    run_small_fleet = partial(run, *small_fleet, "days=30", "world=contest", "engine=inline")
    with patch.dict(os.environ, FLEET_CACHE=harness.allocate_path()):
        yield harness.measure_case("the default run on Ray, cold caches", harness.run_simulation, repeats=1)
    run_small_fleet()  # fill the caches
    yield harness.measure_case("a small fleet, contest world, inline", run_small_fleet)
    yield harness.measure_case("Ray's start and end", partial(run, "days=1", "drivers.count=14"))
    large_fleet = f"drivers.count={max(settings.fleets)}"
    for world in ("world=shared", "world=private"):
        pair = [(large_fleet, world, engine) for engine in ("engine=ray", "engine=inline")]
        yield from harness.measure_interleaved({" ".join(case): partial(run, *case) for case in pair})


def measure_fleet_sizes(harness: Harness) -> Iterator[CaseResult]:
    """Measure each fleet size by policy, world and engine, and once with more actors than the default.

    A fleet above TYPICAL_DRIVER_COUNT gets a generated market that is larger in proportion, and runs only
    in a shared world on Ray.
    """
    harness.run_simulation(f"cargo.path={harness.cargo_path}", "days=1", "engine=inline")  # fill the caches
    for driver_count in harness.settings.fleets:
        cargo = f"cargo.path={harness.cargo_path}"
        worlds, engines = ["world=shared", "world=private"], ["engine=inline", "engine=ray"]
        if driver_count > TYPICAL_DRIVER_COUNT:
            cargo = _format_scaled_market(driver_count)
            worlds, engines = ["world=shared"], ["engine=ray"]
        variants = list(itertools.product(["policy=greedy", "policy=planner"], worlds, engines))
        if 12 < driver_count <= TYPICAL_DRIVER_COUNT:  # up to 12 drivers get an actor each by default
            group_size = 1 if driver_count <= 100 else 50
            variants.append(("policy=greedy", "world=shared", f"engine.drivers_per_actor={group_size}"))
        for variant in variants:
            options = f"drivers.count={driver_count}", *variant
            yield harness.measure_case(" ".join(options), partial(harness.run_simulation, cargo, *options))


def measure_growth(harness: Harness) -> Iterator[CaseResult]:
    """Measure the largest fleet on Ray, and ten times that fleet on a generated market ten times the size."""

    def run_fleet(driver_count: int) -> Metrics:
        return harness.run_simulation(f"drivers.count={driver_count}", _format_scaled_market(driver_count))

    def compare_sizes() -> Metrics:
        typical, tenfold = run_fleet(driver_count), run_fleet(10 * driver_count)
        growth = {"time_growth": tenfold["seconds"] / typical["seconds"]}
        return growth | typical | {f"tenfold_{metric}": value for metric, value in tenfold.items()}

    driver_count = max(harness.settings.fleets)
    harness.run_simulation("days=1", "engine=inline")  # fill the caches
    yield harness.measure_case(f"{driver_count} and {10 * driver_count} drivers", compare_sizes)


def _format_scaled_market(driver_count: int) -> str:
    """Return the option for a generated market with the typical number of listings for each driver."""
    return f"cargo.per_day={TYPICAL_LISTINGS_PER_DAY * driver_count / TYPICAL_DRIVER_COUNT:.0f}"
