"""Loading a run's cargo from the source that its options select: a file or the market generator."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain

import numpy as np

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.domain.cargo import NOTE_EFFECT_COLUMNS, Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.world_settings import WorldSettings
from fleet.generators.fleets import generate_fleet, select_first_day
from fleet.generators.hot_spots import customize_region
from fleet.generators.market import generate_cargo
from fleet.generators.notes import load_phrasings
from fleet.generators.notes.listing_notes import FareScale, add_notes
from fleet.generators.notes.pool import GeneratedNote, build_note_pool
from fleet.generators.region import MarketRegion
from fleet.io.cargo import read_cargo
from fleet.io.common_fields import detect_swapped_points
from fleet.io.headings import format_names
from fleet.io.import_report import ImportReport, resolve_currency
from fleet.io.options import DEFAULT_DAYS, DEFAULT_START, CargoSettings, DriverSettings
from fleet.io.region_files import load_region
from fleet.preferences.drivers import Driver, PreferenceRecord

_HAUL_MARGIN = 2  # The rests that a driving-hour law requires can double a haul's duration.


def load_cargo(
    settings: CargoSettings, start: date | None, days: int | None, seed: int, legacy: bool = False
) -> Cargo:
    """Read the file `settings.path`, or else generate `days` days of cargo from `seed`.

    If `start` is None, a file starts on its first busy day, and a generated market on DEFAULT_START.
    If `days` is None, DEFAULT_DAYS is used. `legacy` is passed to `read_cargo`.

    Raises:
        FleetError: An option or the file is invalid, or no listing is live on the simulated dates.
    """
    days = DEFAULT_DAYS if days is None else days
    limits.check_limit(days, limits.MAX_DAYS, "days")
    if start and not 1900 <= start.year <= 9000:
        raise FleetError(f"start={start} is not between the years 1900 and 9000")
    if settings.path is None:
        region = customize_region(load_region(settings.region), settings.per_day, settings.hot_spots)
        cargo = generate_region_cargo(region, start or DEFAULT_START, days, seed)
        return add_generated_notes(cargo, settings, seed, region)
    if settings.per_day or settings.hot_spots:
        raise FleetError("cargo.per_day and cargo.hot_spots apply only to generated cargo, not to cargo.path")
    cargo = Cargo.from_table(read_cargo(settings.path, settings, legacy), start)
    created, removed = cargo.listings["created"], cargo.listings["removed"]
    if not ((created < days * DAY_MINUTES) & (removed >= 0)).any():
        first, last = cargo.get_records([int(created.argmin()), int(created.argmax())])
        end = cargo.start + timedelta(days=days - 1)
        raise FleetError(
            f"{settings.path}: its cargo, listed from {first['created'].date()} to {last['created'].date()},"
            f" lies wholly outside the simulated dates, {cargo.start} to {end}; set start= to match"
        )
    return add_generated_notes(cargo, settings, seed)


def add_generated_notes(
    cargo: Cargo, settings: CargoSettings, seed: int, region: MarketRegion | None = None
) -> Cargo:
    """Give the share `settings.notes` of the listings a note.

    `region` is the one that generated `cargo`. Without it the cargo is a user's, whose fares do not change.

    Raises:
        FleetError: The file has notes or effects of its own.
    """
    if not settings.notes:
        return cargo
    if names := [name for name in ("notes", *NOTE_EFFECT_COLUMNS) if name in cargo.table.column_names]:
        omitted = ",".join(f"{name}:null" for name in names)
        raise FleetError(
            f"cargo.notes={settings.notes:g} generates notes, but {settings.path} has its own; remove"
            f" cargo.notes to use those, or set cargo.columns='{{{omitted}}}' to replace them"
        )
    scale = FareScale.from_region(region) if region else FareScale.from_cargo(cargo)
    return add_notes(cargo, load_note_pool(settings, scale), settings.notes, seed, scale if region else None)


def load_note_pool(settings: CargoSettings, scale: FareScale | None = None) -> list[GeneratedNote]:
    """Return the notes that listings draw from. `scale` is by default that of the region in `settings`."""
    scale = scale or FareScale.from_region(
        customize_region(load_region(settings.region), None, settings.hot_spots)
    )
    return build_note_pool(load_phrasings(settings.phrasings), scale.mean_fare, settings.note_texts)


def generate_region_cargo(region: MarketRegion, start: date, days: int, seed: int) -> Cargo:
    """Generate cargo whose table records the region's currency and distance unit, as a file's does."""
    cargo = generate_cargo(region, start, days, seed)
    if not (region.currency or region.distance_unit):
        return cargo
    currencies = [region.currency] if region.currency else []
    report = ImportReport([], region.currency, currencies, region.distance_unit)
    return replace(cargo, table=report.attach_to(cargo.table))


def generate_drivers(
    count: int, seed: int, cargo: Cargo, settings: CargoSettings, world: WorldSettings
) -> list[Driver]:
    """Generate a fleet in the currency and the distance unit of `cargo`, which `settings` selected."""
    report = ImportReport.from_table(cargo.table)
    currency = resolve_currency(world.model_dump().get("currency"), report, ImportReport())
    # Drivers that depended on other `world` options, or on `days`, would confound comparisons.
    world, distance_unit = WorldSettings(currency=currency), settings.distance_unit or report.distance_unit
    phrasings = load_phrasings(settings.phrasings) if "note_properties" in cargo.table.column_names else ()
    reference = cargo if settings.path else select_first_day(cargo)
    return generate_fleet(count, seed, reference, world, distance_unit or "km", phrasings)


def select_preferences(drivers: Sequence[Driver], settings: DriverSettings) -> Sequence[Driver]:
    """Return `drivers` with only the preferences that `settings.preferences` keeps."""
    if settings.preferences is True:
        return drivers

    def is_kept(record: PreferenceRecord) -> bool:
        return bool(settings.preferences) and any(
            rule.counted_orders.properties for rule in record.rule or ()
        )

    return [
        driver.model_copy(update={"preferences": tuple(filter(is_kept, driver.preferences))})
        for driver in drivers
    ]


def resolve_days(days: int | None, settings: CargoSettings, cargo: Cargo | None) -> int:
    """Return a run's length: `days`, or else a cargo file's own span up to DEFAULT_DAYS."""
    if days or not (cargo and settings.path):
        return days or DEFAULT_DAYS
    days = cargo.count_days()
    if ImportReport.from_table(cargo.table).derived_fields:
        # An export lists loads days before they are delivered, so the run goes on until nearly all can be.
        listings = cargo.listings[cargo.listings["created"] < days * DAY_MINUTES]
        end_minutes = (
            np.maximum(listings["created"], listings["opens"]) + listings["haul_minutes"] * _HAUL_MARGIN
        )
        if len(end_minutes):
            days = max(days, int(np.quantile(end_minutes, 0.95, method="higher")) // DAY_MINUTES + 1)
    return min(days, DEFAULT_DAYS)


def check_start_positions(drivers: list[Driver], cargo: Cargo) -> None:
    """Raise FleetError if a driver starts where the cargo would be with latitude and longitude swapped."""
    lat, lng = np.array([(driver.current_lat, driver.current_lng) for driver in drivers]).T
    sample = cargo.listings[:: len(cargo.listings) // 1000 + 1]
    median_lat, median_lng = np.median(sample["pickup_lat"]), np.median(sample["pickup_lng"])
    is_swapped = detect_swapped_points(lat, lng, median_lat, median_lng)
    if is_swapped.any():
        raise FleetError(
            f"driver {drivers[is_swapped.argmax()].driver_id} starts far from the cargo: latitude and"
            " longitude seem to be swapped, in the drivers or in the cargo"
        )


def describe_unmatched_trucks(drivers: Sequence[Driver], cargo: Cargo) -> list[str]:
    """Return a printable line if some drivers have a trailer type that no listing accepts."""
    accepted_types = set(cargo.vocabulary.equipment)
    if not accepted_types or () in accepted_types:
        return []
    cargo_types = sorted(set(chain(*accepted_types)))
    unmatched = [driver for driver in drivers if driver.equipment and driver.equipment not in cargo_types]
    names = format_names([f"{driver.driver_id} ({driver.equipment})" for driver in unmatched], 5)
    line = f"no listing accepts the equipment of {names}; the cargo needs {format_names(cargo_types, 10)}"
    return [line] if unmatched else []
