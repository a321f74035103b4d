"""Reading a cargo file of any supported format into the cargo table."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core import limits
from fleet.domain.cargo import CARGO_SCHEMA, NOTE_EFFECT_COLUMNS, OPTIONAL_CARGO_SCHEMA
from fleet.domain.clock import DAY_MINUTES
from fleet.geo.coordinates import get_haversine_km
from fleet.io import common_fields, load_windows, measures
from fleet.io.cargo_prices import PRICE_SAMPLE_ROWS, TOTAL_PRICE_FIELDS, read_prices
from fleet.io.cargo_times import read_deadlines, read_listing_times, to_timestamps
from fleet.io.columns import InputTable
from fleet.io.equipment import read_equipment, read_truck_lengths
from fleet.io.field_table import FieldTable
from fleet.io.headings import describe_columns, match_headings
from fleet.io.import_report import ImportReport
from fleet.io.locations import LocationFields, complete_names, find_main_country, read_locations
from fleet.io.missing_fields import build_missing_fields_error
from fleet.io.note_effects import read_note_effects
from fleet.io.options import CargoOptions
from fleet.io.table_cache import load_cached_table
from fleet.io.tables import open_table
from fleet.io.texts import to_flat_texts
from fleet.io.unusable_rows import convert_usable_rows
from fleet.io.vocabulary import NULL_MARKERS, get_field_aliases

_ALIASES = get_field_aliases("cargo")
_ENDS = (
    LocationFields("origin", "pickup_lat", "pickup_lng", "pickup_point"),
    LocationFields("destination", "drop_lat", "drop_lng", "drop_point"),
)
_NATIVE_FIELDS = [
    name for name in CARGO_SCHEMA.names if name not in ("opens", "closes", "price_yuan", "trucks")
]
_NATIVE_PATTERN_FIELDS = (
    "price",
    "currency",
    "equipment",
    "weight",
    "deadline",
    "distance",
    "notes",
    *NOTE_EFFECT_COLUMNS,
)
_FULL_SCHEMA = pa.schema([*CARGO_SCHEMA, *OPTIONAL_CARGO_SCHEMA, ("is_duration_derived", pa.bool_())])
_DEFAULT_CATEGORY = "general"
_DEFAULT_SPEED_KMH = 60

_Columns = dict[str, pa.Array | np.ndarray]


def read_cargo(path: str | Path, options: CargoOptions | None = None, legacy: bool = False) -> pa.Table:
    """Return a file's listings in file order. A file that was read before is cached.

    The table has CARGO_SCHEMA, those columns of OPTIONAL_CARGO_SCHEMA that the file gives, and
    `is_duration_derived` if any `haul_minutes` is an estimate. `ImportReport.from_table` reads its metadata.

    If `legacy` is true, the file is read as it was for a run that release 0.1.0 stored: unknown columns are
    ignored, and each column keeps its own UTC offset.

    Raises:
        FleetError: The file is unreadable, invalid, or ambiguous under `options`.
    """
    options = options or CargoOptions()
    # The additional fields of a subclass do not affect the table, so they stay out of the cache key.
    options_key = options.model_dump_json(include=set(CargoOptions.model_fields))
    return load_cached_table(path, f"{options_key} {legacy}", lambda: _parse_cargo(path, options, legacy))


def _parse_cargo(path: str | Path, options: CargoOptions, legacy: bool) -> pa.Table:
    expected_names = chain(*_ALIASES.values(), filter(None, options.columns.values()))
    table = open_table(path, options, expected_names=expected_names, option_prefix="cargo.")
    is_complete = all(table.find_column(*_ALIASES[field]) for field in _NATIVE_FIELDS)
    fields = _match_fields(table, options, is_complete, legacy)
    has_contest_names = is_complete or bool(table.find_column("cost_time_minutes"))
    may_be_fen = has_contest_names and fields.columns.get("price") == table.find_column(*_ALIASES["price"])

    def convert_rows(rows: InputTable) -> tuple[_Columns, ImportReport]:
        row_fields = replace(fields, table=rows, report=ImportReport())
        return _convert_listings(row_fields, options, may_be_fen), row_fields.report

    (cargo, report), skipped_lines = convert_usable_rows(
        fields.table, convert_rows, options.unusable == "skip"
    )
    if not fields.is_native:
        source = "the file states" if report.stated_currencies else "the file's country uses"
        report.lines = [*describe_columns(fields), *report.lines, f"currency: {source} {report.currency}"]
    report.lines += skipped_lines
    schema = pa.schema([field for field in _FULL_SCHEMA if field.name in cargo])
    return report.attach_to(pa.table(cargo, schema=schema))


def _match_fields(table: InputTable, options: CargoOptions, is_complete: bool, legacy: bool) -> FieldTable:
    """Find each field's column, or raise FleetError if a required one is absent or an unused one matters."""
    if legacy:
        return FieldTable(replace(table, local_clock=None), table.match_fields(_ALIASES), is_native=True)
    is_native = is_complete and not any(options.columns.values())
    pattern_fields = _NATIVE_PATTERN_FIELDS if is_native else None
    fields = match_headings(table, "cargo", _ALIASES, options.columns, is_native, pattern_fields)
    is_native &= all(field in fields.columns for field in _NATIVE_FIELDS)
    given_fields = set(fields.columns)
    missing_fields = [end.name for end in _ENDS if not end.is_given(fields)]
    if not given_fields & {"created", "opens", "opens_clock", "window"}:
        missing_fields.append("opens")
    if not (given_fields & {*TOTAL_PRICE_FIELDS, "price_per_distance"} or options.tariff):
        missing_fields.append("price")
    if missing_fields:
        raise build_missing_fields_error(fields, missing_fields)
    absent_fields = {"window", "trucks", *(() if is_native else ("weight", "equipment"))}
    given_fields |= fields.option_keys.keys()
    absent_fields -= given_fields | ({"window"} if "opens" in given_fields else set())
    common_fields.reject_similar_columns(table, fields.columns.values(), absent_fields)
    return replace(fields, is_native=is_native)


def _convert_listings(fields: FieldTable, options: CargoOptions, may_be_fen: bool) -> _Columns:
    cargo: _Columns = {"cargo_id": _read_unique_ids(fields), "category": _read_categories(fields)}
    if fields.is_native:
        cargo |= _read_native_fields(fields)
    else:
        locations = read_locations(fields, _ENDS, required=True)
        for end, location in zip(_ENDS, locations, strict=True):
            names = complete_names(fields, end.name, location).dictionary_encode()
            cargo |= {end.name: names, end.lat: location.lat, end.lng: location.lng}
        fields = fields.with_country(find_main_country(locations[0]))
    # A native file needs distances only to check its price unit, for which a sample is enough.
    needs_distances = not fields.is_native or "distance" in fields.columns or options.tariff
    step = 1 if needs_distances else len(fields.table) // PRICE_SAMPLE_ROWS + 1
    coordinates = (cargo[field][::step] for end in _ENDS for field in (end.lat, end.lng))
    km = straight_km = get_haversine_km(*coordinates).repeat(step)[: len(fields.table)]
    if "distance" in fields.columns:
        road_km = measures.read_distances_km(fields, straight_km, options.distance_unit)
        cargo["road_km"] = pa.array(road_km, from_pandas=True)
        km = np.where(road_km > 0, road_km, straight_km)
    if not fields.is_native:
        cargo |= _derive_times(fields, options, straight_km, km)
    cargo |= read_note_effects(fields)  # before the prices, which settle the currency
    cargo["price_yuan"] = read_prices(fields, options, straight_km if may_be_fen else km, may_be_fen)
    cargo["trucks"] = read_truck_lengths(fields, "trucks", is_minimum=True)
    if "equipment" in fields.columns:
        cargo["equipment"] = read_equipment(fields)
    if "weight" in fields.columns:
        weights_kg = measures.read_weights_kg(fields, "weight", options.weight_unit)
        cargo["weight_kg"] = pa.array(weights_kg, from_pandas=True)
    if column := fields.columns.get("notes"):
        notes = pc.utf8_trim_whitespace(to_flat_texts(fields.table.table[column].combine_chunks()))
        is_empty = pc.is_in(pc.utf8_lower(notes), pa.array([*NULL_MARKERS, "[]", None]))
        cargo["notes"] = pc.if_else(is_empty, "", notes).dictionary_encode()
    return cargo


def _read_native_fields(fields: FieldTable) -> _Columns:
    """Read the places and the times of a file that must state all of them."""
    table, columns, cargo = fields.table, fields.columns, _Columns()
    cargo["created"], cargo["removed"] = load_windows.read_lifetimes(table, columns)
    for end in _ENDS:
        cargo[end.name] = common_fields.read_names(table, columns[end.name]).dictionary_encode()
        cargo[end.lat], cargo[end.lng] = common_fields.read_points(table, columns[end.lat], columns[end.lng])
    cargo["opens"], cargo["closes"] = load_windows.read_load_windows(table, columns)
    minutes = table.read_numbers(columns["haul_minutes"], required=True, unit="minutes")
    cargo["haul_minutes"] = _round_durations(table, columns["haul_minutes"], minutes)
    if "deadline" in columns:
        cargo["deadline"] = to_timestamps(read_deadlines(fields))
    return cargo


def _derive_times(
    fields: FieldTable, options: CargoOptions, straight_km: np.ndarray, km: np.ndarray
) -> _Columns:
    """Read the times and the durations that the file has, and derive the others."""
    times, columns = read_listing_times(fields, options, straight_km), fields.columns
    cargo = {name: to_timestamps(getattr(times, name)) for name in ("created", "removed", "opens", "closes")}
    if not np.isnan(times.deadline).all():
        cargo["deadline"] = to_timestamps(times.deadline)
    minutes = fields.create_empty_values()
    if "haul_minutes" in columns:
        minutes = measures.read_durations_minutes(fields, km)
    trip_minutes = np.where(times.trip_minutes > 0, times.trip_minutes, np.nan)
    minutes = fields.fill_values("haul_minutes", minutes, trip_minutes, "from the trip's start to its end")
    if (is_derived := np.isnan(minutes)).any():
        cargo["is_duration_derived"] = is_derived
    driving_minutes = np.maximum(km * 60 / _DEFAULT_SPEED_KMH, 1)
    minutes = fields.fill_values(
        "haul_minutes", minutes, driving_minutes, "the driving time at the run's speed"
    )
    column = next(filter(None, map(columns.get, ("haul_minutes", "ended"))), "")
    return cargo | {"haul_minutes": _round_durations(fields.table, column, minutes.round(6))}


def _round_durations(table: InputTable, column: str, minutes: np.ndarray) -> np.ndarray:
    table.reject_rows((minutes < 0) | (minutes > limits.MAX_DAYS * DAY_MINUTES), column, "is out of range")
    return np.ceil(minutes).astype(np.int32)


def _read_unique_ids(fields: FieldTable) -> pa.Array:
    table = fields.table
    if not (column := fields.columns.get("cargo_id")):
        fields.report.add_derivation("cargo_id", "the row's number, from 1")
        return pa.array(table.get_row_indexes() + 1).cast(pa.string())
    ids = common_fields.read_ids(table, column)
    codes = ids.dictionary_encode().indices.to_numpy()
    # Codes count up from 0 in order of first occurrence, so a duplicate does not raise their maximum.
    if (is_duplicate := np.diff(np.maximum.accumulate(codes), prepend=-1) == 0).any():
        first_row = int(codes[is_duplicate.argmax()])
        table.reject_rows(is_duplicate, column, f"is a duplicate of the one at {table.locate_row(first_row)}")
    return ids


def _read_categories(fields: FieldTable) -> pa.DictionaryArray:
    names = pa.nulls(len(fields.table), pa.string())
    if column := fields.columns.get("category"):
        names = common_fields.read_names(fields.table, column, required=fields.is_native)
    if names.null_count:
        fields.report_derived_rows("category", np.asarray(names.is_null()), f'"{_DEFAULT_CATEGORY}"')
    return names.fill_null(_DEFAULT_CATEGORY).dictionary_encode()
