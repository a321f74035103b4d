"""The options of `fleet bench`. Their names are public, and are stored in `bench.json`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from fleet.core.limits import MAX_DRIVERS
from fleet.core.validation import ONE_OR_MANY, FrozenModel
from fleet.model.settings import ModelSettings

SuiteName = Literal[
    "loading", "searches", "headline", "fleets", "growth", "parallelism", "commands", "server", "latency",
    "scheduling", "sweep", "markets", "environments",
]  # fmt: skip


class BenchmarkSettings(FrozenModel):
    """Which suites to run, and on what inputs."""

    suites: Annotated[tuple[SuiteName, ...], ONE_OR_MANY] = ("loading", "searches", "headline")
    """Any of the suites in docs/benchmarks.md."""
    fleets: tuple[Annotated[int, Field(ge=1, le=MAX_DRIVERS)], ...] = Field((10, 100, 500), min_length=1)
    """Fleet sizes. The suite `server` uses the smallest, `fleets` all, and the others the largest."""
    server_days: int = Field(7, ge=1)
    """The length of the runs of the suites `server` and `latency`."""
    market: str | None = None
    """A month of cargo as JSON Lines. By default one is generated."""
    small_fleet: str | None = None
    """A drivers file for the headline suite's small run. By default ten drivers are generated."""
    market_seeds: tuple[Annotated[int, Field(ge=0)], ...] = tuple(range(1, 17))
    """The generated markets of the suite `markets`. The planner was tuned on seeds from 100."""
    scenarios: tuple[str, ...] = (
        "cargo=yangtze cargo.per_day=4000 drivers.count=50 drivers.preferences=false days=14",
        "cargo=us world.regulation=us drivers.count=20 drivers.preferences=false days=28",
    )
    """Further markets for that suite, each given as the options of `fleet run`."""
    commands: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    """The cases of the suite `commands` to run, as in [fork,dataset]. By default it runs all."""
    repeats: int = Field(3, ge=1, le=100)
    """How many times each case is measured."""
    seed: int = Field(0, ge=0)
    out: Path | None = None
    """A new directory. By default it is under outputs/."""
    model: ModelSettings = ModelSettings()
