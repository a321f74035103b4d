"""Select the best yards for drivers who return each night, from a cargo file, a run or generated cargo.

A simulated trial then compares them on other cargo with the busiest districts and with random yards.
Writes yards.json, trial.json and map.html.
"""

import sys
from typing import Self

from pydantic import Field, model_validator

from fleet.domain.world_settings import WorldSettings
from fleet.io.options import CargoSettings
from fleet.scenario.options import Scenario
from fleet.siting.results import MeanEstimate, YardTrial
from sims.commands.site.base import SiteOptions, write_json, write_results
from sims.config.options import parse_options


class YardOptions(SiteOptions):
    """The options of `fleet site yards`."""

    cargo: CargoSettings = CargoSettings()
    world: WorldSettings = WorldSettings()
    run: str | None = None
    """A run directory, whose cargo and world are used."""
    k: int = Field(3, ge=1, le=50)
    """The number of yards."""
    drivers_per_yard: int = Field(2, ge=1, le=100)
    spacing_km: float = Field(10, ge=0)
    leave_hour: int = Field(6, ge=0, le=22)
    home_hour: int = Field(22, ge=1, le=23)
    cost_per_km: float = Field(1.5, ge=0)
    seeds: int = Field(10, ge=0, le=1000)
    """The number of seeds in the trial. 0 skips the trial, and selects from all of the cargo."""
    days: int = Field(7, ge=1, le=92)
    """The length of the trial, which uses at most the later half of a file."""

    @model_validator(mode="after")
    def _reject_conflicts(self) -> Self:
        if self.leave_hour >= self.home_hour:
            raise ValueError(f"leave_hour={self.leave_hour} must be before home_hour={self.home_hour}")
        if self.seeds == 1:
            raise ValueError("seeds=1 gives no interval; use at least 2 seeds, or 0 for no trial")
        if self.run and self.cargo != CargoSettings():
            raise ValueError("give run= or cargo.*, not both")
        if self.run and self.world != WorldSettings():
            raise ValueError("give run= or world.*, not both")
        return self


def run_yards(arguments: list[str]) -> None:
    options = parse_options(YardOptions, arguments, __doc__, config="yards")
    directory, tools = options.choose_directory("yards"), options.create_tools(uses_places=False)
    from fleet.io.sources import load_cargo
    from fleet.scenario.travel_inputs import resolve_travel
    from fleet.siting.yard_selection import HISTORY_DAYS, select_yards  # engine and optional extra
    from fleet.siting.yard_simulation import YardSettings
    from fleet.storage.run_directory import RunDirectory
    from sims.workflows.resume import load_stored_inputs
    from sims.workflows.yard_trial import CargoSplit, run_trial

    if options.run:
        scenario, inputs = load_stored_inputs(RunDirectory.open(options.run))
        cargo = inputs.cargo
    else:
        cargo = load_cargo(options.cargo, None, HISTORY_DAYS, options.seed)
        cargo, world = resolve_travel(cargo, options.world)
        scenario = Scenario(cargo=options.cargo, world=world, days=HISTORY_DAYS, seed=options.seed)
        if not options.cargo.path:
            print("This cargo is generated; cargo.path=FILE or run=DIR gives your own.", file=sys.stderr)
    settings = YardSettings(
        options.drivers_per_yard, options.leave_hour, options.home_hour, options.cost_per_km, scenario.world
    )
    split = CargoSplit(scenario, cargo, options.days if options.seeds else 0)
    yards = select_yards(split.history, options.k, settings, options.spacing_km, options.seed)
    result = tools.describe_yards(yards, split.history.listings)
    print(result.format_text(), flush=True)
    if options.seeds:
        trial = run_trial([(yard.lat, yard.lng) for yard in yards], split, settings, options.seeds)
        _print_trial(trial)
        write_json(directory / "trial.json", trial)
    write_results(directory, [result], None)


def _print_trial(trial: YardTrial) -> None:
    size = f"{trial.driver_count} drivers, {trial.days} days, {trial.seed_count} seeds"
    print(f"\n{size}; yuan per driver and day")
    print(f"{'Bases':<13}{'net (95% interval)':<24}{'fines':<7}lead of recommended")
    for name, arm in trial.arms.items():
        lead = _format_estimate(arm.lead_of_recommended) if name != "recommended" else ""
        print(f"{name:<13}{_format_estimate(arm.net):<24}{arm.fines:<7.0f}{lead}".rstrip())


def _format_estimate(estimate: MeanEstimate) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(estimate.mean, *estimate.interval)
