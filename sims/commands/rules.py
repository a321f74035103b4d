"""Print each driver's sentences with their parsed rules, so that you can check them.

fleet rules drivers.path=drivers.json cargo.path=march.jsonl

With a cargo file, categories and places are matched to its names.
The exit status is 1 if a sentence would stop a run.
"""

from contextlib import nullcontext
from datetime import date

from pydantic import Field

from fleet.core import limits
from fleet.core.validation import FrozenModel
from fleet.domain.clock import Clock
from fleet.domain.world_settings import WorldSettings
from fleet.io.options import DEFAULT_START, CargoSettings, DriverSettings
from fleet.model.settings import ModelSettings
from sims.config.options import parse_options


class RulesOptions(FrozenModel):
    """The options of `fleet rules`."""

    days: int | None = Field(None, ge=1, le=limits.MAX_DAYS)
    """The length of the run; by default 31, or the cargo file's own span if that is shorter."""
    start: date | None = Field(None, ge=date(1900, 1, 1), le=date(9000, 1, 1))
    """The first day; by default 2026-03-01, or the cargo file's first busy day."""
    seed: int = Field(0, ge=0, lt=2**32)
    world: WorldSettings = WorldSettings()
    drivers: DriverSettings = DriverSettings()
    cargo: CargoSettings = CargoSettings()
    model: ModelSettings = ModelSettings()


def main(arguments: list[str]) -> int:
    """Run `fleet rules` with the command-line `arguments`, and return its exit status."""
    options = parse_options(RulesOptions, arguments, __doc__, "rules")
    # These are imported after the options are parsed, so that --help starts quickly.
    from fleet.io.drivers import import_drivers
    from fleet.io.import_report import ImportReport, resolve_currency
    from fleet.io.sources import generate_drivers, load_cargo, resolve_days
    from fleet.model.blocking import open_model
    from fleet.preferences.parser.fleet_preferences import REFUSAL_ADVICE, parse_driver_preferences
    from fleet.preferences.parser.formatting import format_driver_results

    cargo = None
    if options.cargo.path or not options.drivers.path:
        cargo = load_cargo(options.cargo, options.start, options.days, options.seed)
    days = resolve_days(options.days, options.cargo, cargo)
    clock = Clock(cargo.start if cargo else options.start or DEFAULT_START, days)
    drivers, drivers_report = None, ImportReport()
    cargo_report = ImportReport.from_table(cargo.table) if cargo else ImportReport()
    if options.drivers.path:
        drivers, drivers_report = import_drivers(options.drivers.path, options.drivers)
    currency = resolve_currency(options.world.model_dump().get("currency"), cargo_report, drivers_report)
    world = options.world.model_copy(update={"currency": currency})
    if drivers is None:
        assert cargo
        drivers = generate_drivers(options.drivers.count, options.seed, cargo, options.cargo, world)
    with nullcontext() if options.model.kind == "none" else open_model(options.model, "rules") as model:
        fleet_results = parse_driver_preferences(drivers, cargo, clock, world, model)
    market = cargo.vocabulary if cargo else None
    for driver, driver_results in zip(drivers, fleet_results, strict=True):
        if driver_results:
            print(*format_driver_results(driver.driver_id, driver_results, market, currency), "", sep="\n")
    results = [result for driver_results in fleet_results for result in driver_results]
    print(
        f"{sum(bool(result.preference.parsed.rules) for result in results)} of {len(results)} sentences read."
    )
    if options.drivers.unreadable == "stop" and any(result.is_unscorable for result in results):
        print(f"A sentence that is not read stops a run. {REFUSAL_ADVICE}.")
        return 1
    return 0
