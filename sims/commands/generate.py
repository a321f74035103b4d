"""Write a generated market or fleet as files, or fit the generator to your own cargo.

fleet generate days=7 cargo_out=week.jsonl drivers.count=20 drivers_out=fleet.yaml
fleet generate cargo.path=march.csv region_out=mine.yaml
fleet generate cargo.path=march.csv start=2026-09-01 cargo.per_day=5000 cargo_out=september.parquet
"""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from fleet.core import limits
from fleet.core.validation import FrozenModel
from fleet.domain.world_settings import WorldSettings
from fleet.io.options import DEFAULT_START, CargoSettings
from sims.config.options import parse_options


class GeneratedCargoSettings(CargoSettings):
    """The `cargo` options of this command, in which `path` is a file to fit instead of one to simulate."""

    path: str | None = None
    """A cargo file to fit the generator to, in place of `region`."""


class GeneratedFleetSettings(FrozenModel):
    """The `drivers` options of this command."""

    count: int = Field(10, ge=1, le=limits.MAX_DRIVERS)
    """The number of drivers to generate."""


class GenerateOptions(FrozenModel):
    """The options of `fleet generate`."""

    cargo_out: str | None = None
    """A new .jsonl (the contest's format), .csv or .parquet file, with or without .gz."""
    drivers_out: str | None = None
    """A new .json, .yaml or .csv file."""
    region_out: str | None = None
    """A new .yaml file for the generator's parameters, which `cargo.region=` accepts."""
    days: int = Field(31, ge=1, le=limits.MAX_DAYS)
    start: date | None = Field(None, ge=date(1900, 1, 1), le=date(9000, 1, 1))
    """The first day; by default 2026-03-01, or the fitted file's first busy day."""
    seed: int = Field(0, ge=0, lt=2**32)
    cargo: GeneratedCargoSettings = GeneratedCargoSettings()
    drivers: GeneratedFleetSettings = GeneratedFleetSettings()
    world: WorldSettings = WorldSettings()
    """Only `currency` is used."""

    @model_validator(mode="after")
    def _require_output(self) -> Self:
        if not (self.cargo_out or self.drivers_out or self.region_out):
            raise ValueError("cargo_out, drivers_out or region_out is required, as in cargo_out=cargo.jsonl")
        return self


def main(arguments: list[str]) -> int:
    """Write the files that `arguments` request, and return the exit status."""
    options = parse_options(GenerateOptions, arguments, __doc__, "generate")
    # These imports load PyArrow, which --help does not need.
    from fleet.domain.cargo import Cargo
    from fleet.generators.fitting import fit_region
    from fleet.generators.hot_spots import customize_region
    from fleet.io import writing
    from fleet.io.cargo import read_cargo
    from fleet.io.region_files import load_region, write_region
    from fleet.io.sources import add_generated_notes, generate_drivers, generate_region_cargo

    outputs = {options.cargo_out: writing.CARGO_SUFFIXES, options.drivers_out: writing.DRIVER_SUFFIXES}
    for path, suffixes in (outputs | {options.region_out: (".yaml",)}).items():
        if path:
            writing.check_new_file(path, suffixes)
    settings = options.cargo
    user_cargo = Cargo.from_table(read_cargo(settings.path, settings)) if settings.path else None
    region = fit_region(user_cargo) if user_cargo else load_region(settings.region)
    region = customize_region(region, settings.per_day, settings.hot_spots)
    if options.region_out:
        write_region(region, options.region_out)
        print(f"the parameters of {len(region.places)} places written to {options.region_out}")
    if not (options.cargo_out or options.drivers_out):
        return 0
    start = options.start or (user_cargo.start if user_cargo else DEFAULT_START)
    if user_cargo and not options.cargo_out:  # A fleet without new cargo is meant for the user's file.
        cargo = add_generated_notes(Cargo.from_table(user_cargo.table, start), settings, options.seed)
    else:
        cargo = generate_region_cargo(region, start, options.days, options.seed)
        cargo = add_generated_notes(cargo, settings, options.seed, region)
        settings = settings.model_copy(update={"path": None})
    if options.cargo_out:
        writing.write_cargo(cargo.table, options.cargo_out)
        print(f"{len(cargo.table):,} listings written to {options.cargo_out}")
    if options.drivers_out:
        drivers = generate_drivers(options.drivers.count, options.seed, cargo, settings, options.world)
        writing.write_drivers(drivers, options.drivers_out)
        print(f"{len(drivers):,} drivers written to {options.drivers_out}")
    return 0
