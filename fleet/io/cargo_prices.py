"""Reading a listing's fare from a total, from a rate for each mile or kilometre, or from a tariff."""

import numpy as np

from fleet.io.field_table import FieldTable
from fleet.io.headings import sample_texts
from fleet.io.measures import KM_PER_UNIT
from fleet.io.money import choose_currency, read_amounts
from fleet.io.numbers import build_unit_pattern
from fleet.io.options import CargoOptions
from fleet.io.texts import match_regex
from fleet.io.units import find_heading_unit

TOTAL_PRICE_FIELDS = ("price_yuan", "price_fen", "price")
PRICE_SAMPLE_ROWS = 5000
_MIN_YUAN_PER_KM = 0.6  # Real fares are 2 to 20, so fares in yuan that are read as fen fall well below this.
_MIN_PRICE_PER_KM = 0.03  # in any currency
_MAX_PRICE = 1e12


def read_prices(
    fields: FieldTable, options: CargoOptions, distances_km: np.ndarray, may_be_fen: bool
) -> np.ndarray:
    """Return the fares in the main unit of their currency, and add that currency to the report.

    If `may_be_fen` is true, a `price` with no stated unit is in fen, as in the contest's files.
    """
    table, columns, prices = fields.table, fields.columns, fields.create_empty_values()
    if field := next((field for field in TOTAL_PRICE_FIELDS if field in columns), None):
        prices = _read_totals(fields, field, options.price_unit, distances_km, may_be_fen)
    if (rate_column := columns.get("price_per_distance")) and np.isnan(prices).any():
        unit = find_heading_unit(fields, "price_per_distance", "distance") or fields.report.distance_unit
        if not (unit := unit or options.distance_unit):
            option = fields.format_option("distance_unit")
            raise table.input_file.build_error(f"the unit of {rate_column} is not clear; set {option}=km|mi")
        totals = read_amounts(fields, "price_per_distance") * distances_km / KM_PER_UNIT[unit]
        prices = fields.fill_values("price", prices, totals.round(2), f"{rate_column} times the distance")
    if tariff := options.tariff:
        totals = tariff.base + (tariff.per_km + tariff.per_mile / KM_PER_UNIT["mi"]) * distances_km
        totals = np.maximum(totals, tariff.minimum).round(2)
        prices = fields.fill_values("price", prices, totals, f"from {fields.format_option('tariff')}")
    column = columns[field] if field else rate_column or ""
    table.reject_rows(np.isnan(prices), column, "is missing")
    table.reject_rows((prices < 0) | (prices > _MAX_PRICE), column, "is out of range")
    choose_currency(fields)
    return np.round(prices, 6)  # Rounding makes a fare the same float in fen and in yuan.


def _read_totals(
    fields: FieldTable, field: str, option_unit: str | None, distances_km: np.ndarray, may_be_fen: bool
) -> np.ndarray:
    table, column = fields.table, fields.columns[field]
    if field == "price_fen" or (field == "price" and _has_fen_cells(fields, column)):
        file_unit, prices = "fen", table.read_numbers(column, unit="fen")
    else:
        prices = read_amounts(fields, field)
        file_unit = "yuan" if field == "price_yuan" or fields.report.stated_currencies else ""
    if file_unit and option_unit and file_unit != option_unit:
        raise table.input_file.build_error(f"{column} is in {file_unit}, but cargo.price_unit={option_unit}")
    if (unit := file_unit or option_unit) == "fen":
        return prices / 100
    step = len(prices) // PRICE_SAMPLE_ROWS + 1
    rates = prices[::step] / np.maximum(distances_km[::step], 5)
    price_per_km = np.median(rates[rates >= 0]) if (rates >= 0).any() else np.nan
    if may_be_fen and not unit:
        if price_per_km / 100 < _MIN_YUAN_PER_KM:
            raise table.input_file.build_error(
                f"{column} may be in fen or yuan: as fen, the contest's unit, the median fare is only"
                f" {price_per_km / 100:.2f} yuan a km; set cargo.price_unit=yuan or cargo.price_unit=fen"
            )
        if not fields.is_native:
            fields.report.lines.append(f"{column} is read in fen, the contest's unit")
        return prices / 100
    if 0 < price_per_km < _MIN_PRICE_PER_KM and not fields.is_native and field not in fields.option_keys:
        raise table.input_file.build_error(
            f"{column} is only {price_per_km:.3f} a km; if it is a rate for each mile or km, set"
            f" 'cargo.columns={{price_per_distance:{column}}}', and else 'cargo.columns={{price:{column}}}'"
        )
    return prices


def _has_fen_cells(fields: FieldTable, column: str) -> bool:
    return bool(match_regex(sample_texts(fields.table, column), build_unit_pattern("fen")).any())
