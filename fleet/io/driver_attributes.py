"""Reading a driver's start position, truck and costs."""

import numpy as np
import pyarrow as pa

from fleet.io import common_fields
from fleet.io.equipment import read_equipment, read_truck_lengths
from fleet.io.field_table import FieldTable
from fleet.io.locations import LocationFields, find_main_country, read_locations
from fleet.io.measures import KM_PER_UNIT, read_weights_kg
from fleet.io.money import read_amounts
from fleet.io.options import RecordOptions
from fleet.io.texts import match_regex
from fleet.preferences.drivers import Driver

START_LOCATION = LocationFields("location", "current_lat", "current_lng", "point")
ATTRIBUTE_SOURCES = {
    "current_lat": ("point", "location"),
    "current_lng": ("point", "location"),
    "cost_per_km": ("cost_per_mile",),
    "capacity_kg": ("capacity",),
    "truck_length": ("equipment",),
}
"""For a field of Driver, the fields of a file with other names from which it may come."""


def read_driver_attributes(
    fields: FieldTable, options: RecordOptions
) -> tuple[FieldTable, dict[str, list[object]]]:
    """Return `fields` with its country, and each row's value for each attribute of Driver."""
    table, columns = fields.table, fields.columns
    if fields.is_native:
        lat, lng = common_fields.read_points(table, columns["current_lat"], columns["current_lng"], False)
    else:
        (location,) = read_locations(fields, [START_LOCATION], required=False)
        fields, lat, lng = fields.with_country(find_main_country(location)), location.lat, location.lng
    numbers = {"current_lat": lat, "current_lng": lng, "cost_per_km": _read_costs_per_km(fields)}
    if not fields.is_native:
        rule = f"{Driver.model_fields['cost_per_km'].default}, the default"
        fields.report_derived_rows("cost_per_km", np.isnan(numbers["cost_per_km"]) & ~np.isnan(lat), rule)
    if "cost_per_day" in columns:
        numbers["cost_per_day"] = read_amounts(fields, "cost_per_day")
    if "capacity" in columns:
        numbers["capacity_kg"] = read_weights_kg(fields, "capacity", options.weight_unit)
    values = {field: pa.array(column, from_pandas=True).to_pylist() for field, column in numbers.items()}
    for field in columns.keys() & {"name", "vehicle_no", "policy"}:
        values[field] = common_fields.read_names(table, columns[field], required=False).to_pylist()
    if column := columns.get("equipment"):
        types = read_equipment(fields).cast(pa.string())
        table.reject_rows(match_regex(types, ","), column, "should be one trailer type")
        values["equipment"] = types.to_pylist()
    if column := columns.get("truck_length") or column:
        lengths = read_truck_lengths(fields, "truck_length", is_minimum=False).cast(pa.string())
        table.reject_rows(match_regex(lengths, ","), column, "should be one length such as 4.2m")
        values["truck_length"] = [float(length) if length else None for length in lengths.to_pylist()]
    common_fields.reject_similar_cells(table, columns.values(), values)
    return fields, values


def _read_costs_per_km(fields: FieldTable) -> np.ndarray:
    costs = fields.create_empty_values()
    for field, unit in (("cost_per_km", "km"), ("cost_per_mile", "mi")):
        if field in fields.columns:
            costs = np.where(np.isnan(costs), read_amounts(fields, field) / KM_PER_UNIT[unit], costs)
            fields.report.distance_unit = fields.report.distance_unit or unit
    return costs
