"""Reading distances, weights and durations in any unit, which is inferred if the file states none."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.geo.coordinates import KM_PER_MILE
from fleet.io.field_table import FieldTable
from fleet.io.headings import has_cells
from fleet.io.texts import match_regex, normalize_texts
from fleet.io.units import find_heading_unit, read_numbers_with_units
from fleet.io.vocabulary import UNITS, UNKNOWN_MEASURE_PATTERN

KM_PER_UNIT = {"km": 1, "mi": KM_PER_MILE, "m": 0.001}
_KG_PER_UNIT = {"kg": 1, "lb": 0.45359237, "t": 1000, "ton": 1000}
_KG_PER_SHORT_TON = 907.18474
_MINUTES_PER_UNIT = {"seconds": 1 / 60, "minutes": 1, "hours": 60, "days": 1440}
_DETOUR_RANGES = {"km": (0.95, 1.9), "mi": (0.95, 1.5), "m": (0.95, 1.9)}
"""For each unit, the plausible median of road distance over straight-line distance. No two overlap."""
_MIN_DETOUR, _PLACE_TOLERANCE_KM = 0.7, 30
_MAX_DISTANCE_KM = 40_000
_MAX_TONNES = 100
_MIN_SPEED_KMH, _MAX_SPEED_KMH = 5, 115
_COMPOUND_DURATION = (
    r"^(?:(?P<days>\d+)\s*(?:days?|d|天),?\s*)?(?P<hours>\d+)\s*(?::|hours?|hrs?|h|小时)\s*"
    r"(?P<minutes>\d+)\s*(?:minutes?|mins?|m|分钟?)?(?::(?P<seconds>\d\d))?$"
)


def read_distances_km(fields: FieldTable, straight_km: np.ndarray, option_unit: str | None) -> np.ndarray:
    """Return the field `distance`, with NaN where it is empty or 0, and set the report's `distance_unit`."""

    def infer_unit(values: np.ndarray) -> str | None:
        is_usable = (values > 0) & (straight_km > 0.2)
        ratio = np.median(values[is_usable] / straight_km[is_usable]) if is_usable.any() else 0
        ranges = _DETOUR_RANGES.items()
        return next((unit for unit, (low, high) in ranges if low <= ratio * KM_PER_UNIT[unit] < high), None)

    column = fields.columns["distance"]
    km, unit = _read_measures(fields, "distance", "distance", KM_PER_UNIT, option_unit, infer_unit)
    fields.table.reject_rows(km > _MAX_DISTANCE_KM, column, "is out of range")
    fields.report.distance_unit = "km" if unit == "m" else unit
    if not fields.is_native:
        is_too_short = km < _MIN_DETOUR * straight_km - _PLACE_TOLERANCE_KM
        message = "is far less than the straight line between the row's places"
        fields.table.reject_rows(is_too_short, column, message)
    return km


def read_weights_kg(fields: FieldTable, field: str, option_unit: str | None) -> np.ndarray:
    """Return a weight or a capacity, with NaN where it is empty or 0."""

    def infer_unit(values: np.ndarray) -> str | None:
        is_heavy = np.median(values[values > 0]) > _MAX_TONNES
        if fields.country_code in ("US", "CA"):
            return "lb" if is_heavy and fields.country_code == "US" else None
        return "kg" if is_heavy else "t" if np.nanmax(values) <= _MAX_TONNES else None

    factors = _KG_PER_UNIT | ({"ton": _KG_PER_SHORT_TON} if fields.country_code == "US" else {})
    # Rounding keeps a load within a capacity of the same weight in another unit.
    return np.round(_read_measures(fields, field, "weight", factors, option_unit, infer_unit)[0], 3)


def read_durations_minutes(fields: FieldTable, distances_km: np.ndarray) -> np.ndarray:
    """Return the field `haul_minutes`, with NaN where it is empty or 0. A cell may be `7:30` or `7h 30m`."""

    def infer_unit(values: np.ndarray) -> str | None:
        km_per_unit = np.median(distances_km[values > 0] / values[values > 0])
        speeds = {
            unit: km_per_unit * 60 / _MINUTES_PER_UNIT[unit] for unit in ("seconds", "minutes", "hours")
        }
        return next((unit for unit, kmh in speeds.items() if _MIN_SPEED_KMH <= kmh <= _MAX_SPEED_KMH), None)

    table, column = fields.table, fields.columns["haul_minutes"]
    if pa.types.is_duration((cells := table.table[column]).type):
        return cells.to_numpy() / np.timedelta64(1, "m")
    if not has_cells(table, column, _COMPOUND_DURATION):
        return _read_measures(fields, "haul_minutes", "duration", _MINUTES_PER_UNIT, None, infer_unit)[0]
    texts = normalize_texts(table.read_texts(column))
    parts = pc.extract_regex(texts, _COMPOUND_DURATION)
    table.reject_rows(pc.and_(parts.is_null(), texts.is_valid()), column, "is not a duration such as 7:30")
    minutes = np.zeros(len(table))
    for unit, factor in _MINUTES_PER_UNIT.items():
        minutes += np.asarray(pc.utf8_lpad(pc.struct_field(parts, unit), 1, "0").cast("float64")) * factor
    return minutes


def _read_measures(
    fields: FieldTable,
    field: str,
    dimension: str,
    factors: Mapping[str, float],
    option_unit: str | None,
    infer_unit: Callable[[np.ndarray], str | None],
) -> tuple[np.ndarray, str | None]:
    """Return a field's values times their units' `factors`, and the column's unit.

    A cell without a unit has that of the heading, of all other cells, of the option, or else the inferred
    one. Nothing is inferred for a native file, whose column is then not read.
    """
    table, column, spellings = fields.table, fields.columns[field], UNITS[dimension]
    if pa.types.is_string((cells := table.table[column]).type):
        is_unknown = match_regex(cells, UNKNOWN_MEASURE_PATTERN)
        table = table.add_columns({column: pc.if_else(is_unknown, None, cells)})
    values, cell_spellings = read_numbers_with_units(table, column, spellings)
    table.reject_rows(values < 0, column, "is negative")
    cell_units = [spellings[text] for text in cell_spellings.dictionary.to_pylist()] if cell_spellings else []
    cell_factors = fields.create_empty_values()
    if cell_spellings:
        cell_factors = np.array([*map(factors.get, cell_units), np.nan])[cell_spellings.indices.fill_null(-1)]
    unit = find_heading_unit(fields, field, dimension) or (
        cell_units[0] if len(set(cell_units)) == 1 else None
    )
    option = fields.format_option(f"{dimension}_unit")
    if option_unit and unit not in (None, option_unit, "ton", "m"):
        raise table.input_file.build_error(f"{column} is in {unit}, but {option}={option_unit}")
    unit = unit if unit == "m" else option_unit or unit
    if not unit and (np.isnan(cell_factors) & (values > 0)).any():
        if fields.is_native:
            fields.report.lines.append(f"{column} is ignored, as it has no unit; set {option} to read it")
            return fields.create_empty_values(), None
        if cell_units or not (unit := infer_unit(values)):
            units = "|".join(unit for unit in factors if unit not in ("ton", "m"))
            hint = f"add {units} to its heading" if dimension == "duration" else f"set {option}={units}"
            omission = f"omit it with '{fields.format_option('columns')}={{{field}:null}}'"
            raise table.input_file.build_error(f"the unit of {column} is not clear; {hint}, or {omission}")
        fields.report.lines.append(f"{column} has no unit, and is read in {unit}, which fits its values")
    values = values * np.where(np.isnan(cell_factors), factors.get(unit or "", 1), cell_factors)
    return np.where(values > 0, values, np.nan), unit
