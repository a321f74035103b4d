"""Scores a directory of action logs with the same scorer as a simulated run."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from fleet.contest.export import CARGO_FILE, DRIVERS_FILE, RUN_SUMMARY_FILE
from fleet.contest.logs import add_haul_effects, decode_logs, find_start_date, read_logs
from fleet.contest.score_options import ScoreOptions
from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.domain.run_context import RunContext
from fleet.domain.world_settings import WorldSettings
from fleet.engine.driver_state import DriverLog
from fleet.engine.scoring import find_duplicate_claims
from fleet.engine.spec import find_named_rows
from fleet.io.drivers import read_drivers
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.market.haul_effects import draw_haul_effects
from fleet.model.blocking import open_model
from fleet.preferences.parser import parse_fleet_preferences
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.results import score_and_write_results
from fleet.storage.run_directory import SUMMARY_FILE, RunDirectory
from fleet.storage.schemas import RunSummary

KIT_0509_MAX_DAYS = 30


class _RunSettings(NamedTuple):
    days: int
    step_days: int
    """The days whose steps count. After `days` they cost kilometres, but earn nothing."""
    world: WorldSettings
    is_export: bool
    seed: int
    """It decides which loads are cancelled."""


class _ScoreDirectory(RunDirectory):
    """Names money columns as a run in `currency` does, although it has no manifest."""

    currency = "CNY"

    def read_currency(self) -> str:
        return self.currency


def score_logs(options: ScoreOptions, output_path: Path) -> RunSummary:
    """Write the tables and the summary of the logs in `options.logs` to `output_path`, and return the latter.

    Raises:
        FleetError: An input is missing or invalid, the logs have a driver that the drivers file lacks, or
            two drivers claimed one listing in a shared world.
    """
    log_directory = options.logs.expanduser()
    logs = read_logs(log_directory)
    days, step_days, world, is_export, seed = _resolve_run_settings(options, log_directory / RUN_SUMMARY_FILE)
    uses_exported_drivers = is_export and not options.drivers.path
    unreadable = options.drivers.unreadable or ("ignore" if uses_exported_drivers else "stop")
    drivers_path = _resolve_input_path("drivers.path", options.drivers.path, log_directory / DRIVERS_FILE)
    drivers = read_drivers(drivers_path, options.drivers)
    if unknown_ids := logs.keys() - {driver.driver_id for driver in drivers}:
        raise FleetError(f"the logs have a driver {min(unknown_ids)}, who is not in {drivers_path}")
    cargo_path = _resolve_input_path("cargo.path", options.cargo.path, log_directory / CARGO_FILE)
    cargo = load_cargo(CargoSettings(**dict(options.cargo, path=cargo_path)), find_start_date(logs), days, 0)
    clock, ordered_logs = Clock(cargo.start, days), [logs.get(driver.driver_id, []) for driver in drivers]
    step_logs = decode_logs(ordered_logs, cargo, world.travel, step_days * DAY_MINUTES)
    cargo.check_note_effects(world)
    if (effects := draw_haul_effects(cargo, seed)) is not None:
        for steps in step_logs:
            add_haul_effects(steps, effects)
    if world.is_shared and len(rows := find_duplicate_claims(step_logs)):
        raise FleetError(f"listing {cargo.get_ids(rows)[0]} is claimed twice, which world=shared forbids")
    with nullcontext() if options.model.kind == "none" else open_model(options.model, "score") as model:
        preferences = parse_fleet_preferences(
            drivers, cargo, clock, world=world, unreadable=unreadable, model=model
        )
    context = RunContext(clock, world, cargo.vocabulary, seed, find_named_rows(preferences, cargo))
    driver_logs = [
        DriverLog(index, steps, error=None if len(steps) else "no log")
        for index, steps in enumerate(step_logs)
    ]
    fleet = FleetSnapshot(drivers, ["logs"] * len(drivers), preferences)
    output_directory = _ScoreDirectory(output_path)
    output_directory.currency = world.currency
    summary = score_and_write_results(output_directory, driver_logs, fleet, cargo, context)
    output_directory.write_json(SUMMARY_FILE, summary)
    return summary


def _resolve_input_path(option_name: str, path: str | None, default_path: Path) -> str:
    if path is None and not default_path.exists():
        raise FleetError(f"option {option_name} is required, because {default_path} does not exist")
    return path or str(default_path)


def _resolve_run_settings(options: ScoreOptions, summary_file: Path) -> _RunSettings:
    """Return the settings that `summary_file` states. `options` override them."""
    try:
        summary = json.loads(summary_file.read_bytes()) if summary_file.exists() else {}
        is_export = "fleet" in summary
        world_fields = summary["fleet"]["world"] if is_export else {"kind": "contest"}
        # A kit that rounds positions has already done so in its logs.
        world = WorldSettings(**{"round_positions": False} | world_fields)
        seed = int(summary["fleet"].get("seed", 0)) if is_export else 0
        days = options.days or int(summary.get("simulation_duration_days", 0))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FleetError(f"{summary_file} is not a valid run summary") from None
    if days < 1:
        raise FleetError(f"option days is required, because {summary_file} is missing or gives no days")
    # Later kits state a token limit. The 0509 scorer caps the days, but charges for every logged step.
    is_0509_kit = "driver_result_files" in summary and "driver_max_total_tokens" not in summary
    scored_days = min(days, KIT_0509_MAX_DAYS) if is_0509_kit and not options.days else days
    world = world.model_copy(update={"kind": options.world or world.kind})
    return _RunSettings(scored_days, days, world, is_export, seed)
