"""Reading a drivers file of any supported format into Driver records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.io import common_fields, vocabulary
from fleet.io.columns import InputTable
from fleet.io.driver_attributes import ATTRIBUTE_SOURCES, START_LOCATION, read_driver_attributes
from fleet.io.field_table import FieldTable
from fleet.io.headings import describe_columns, drop_columns, match_headings
from fleet.io.import_report import ImportReport
from fleet.io.missing_fields import build_missing_fields_error
from fleet.io.money import choose_currency, detect_heading_currency, read_amounts
from fleet.io.options import RecordOptions, TableOptions
from fleet.io.records import TOO_DEEP_MESSAGE, build_table, is_too_deep
from fleet.io.tables import open_table
from fleet.io.vocabulary import get_field_aliases, normalize_name
from fleet.preferences.drivers import Driver, PreferenceRecord

_RawRecord = dict[str, object]
"""The field values of a driver or a preference, before its model validates them."""

_DRIVER_ALIASES, _PREFERENCE_ALIASES = get_field_aliases("drivers"), get_field_aliases("preferences")
# A preference's fields may also be columns of the driver's row, with or without a prefix.
_ROW_ALIASES = _DRIVER_ALIASES | {
    field: [prefix + name for prefix in ("", "preference.", "preferences.") for name in names]
    for field, names in _PREFERENCE_ALIASES.items()
}
_NUMBERED_COLUMN = re.compile(rf"(?:{'|'.join(_DRIVER_ALIASES['preferences'])})\d+")
_NATIVE_FIELDS = ("driver_id", "current_lat", "current_lng")
_DETAIL_FIELDS = _PREFERENCE_ALIASES.keys() - {"content"}
_FINE_FIELDS = {field for field in _DETAIL_FIELDS if field.startswith("penalty_")}
_TRIGGER_EVENT = re.compile(vocabulary.TRIGGER_EVENT_PATTERN)


def read_drivers(path: str | Path, options: TableOptions | None = None) -> list[Driver]:
    """Return the drivers of `import_drivers`, without the report."""
    return import_drivers(path, options)[0]


def import_drivers(
    path: str | Path, options: TableOptions | None = None
) -> tuple[list[Driver], ImportReport]:
    """Return a file's drivers in file order, and what was detected and derived.

    A driver may have several rows, one for each preference.

    Raises:
        FleetError: The file is unreadable, invalid, or ambiguous under `options`.
    """
    options = RecordOptions(**options.model_dump(include=set(RecordOptions.model_fields)) if options else {})
    mapped_names = filter(None, options.columns.values())
    expected_names = chain(*_DRIVER_ALIASES.values(), *_PREFERENCE_ALIASES.values(), mapped_names)
    table = open_table(path, options, expected_names=expected_names, option_prefix="drivers.")
    limits.check_limit(len(table), limits.MAX_DRIVERS * limits.MAX_PREFERENCES, "rows", str(path))
    numbered = [name for name in table.column_names if _NUMBERED_COLUMN.fullmatch(normalize_name(name))]
    fields = _match_fields(drop_columns(table, numbered), options)
    columns = fields.columns
    if "driver_id" in columns:
        ids = common_fields.read_ids(table, columns["driver_id"], required=False)
    else:
        fields.report.add_derivation("driver_id", "the row's number, from 1")
        ids = pa.array([str(row + 1) for row in range(len(table))])
    limits.check_limit(len(ids.drop_null().unique()), limits.MAX_DRIVERS, "drivers", str(path))
    entries = _read_preference_entries(table, columns, numbered)
    fields, attribute_values = read_driver_attributes(fields, options)
    attributes = _to_records(attribute_values)
    first_rows = _find_first_rows(table, columns, ids.to_pylist(), entries, attributes)

    preferences: dict[int, list[PreferenceRecord]] = {row: [] for row in first_rows}
    for row, preference in _parse_preference_entries(fields, entries):
        preferences[first_rows[row]].append(preference)
    drivers = []
    for row, driver_preferences in preferences.items():
        record = attributes[row] | {"driver_id": ids[row].as_py(), "preferences": driver_preferences}
        try:
            limits.check_limit(len(driver_preferences), limits.MAX_PREFERENCES, "preferences")
            drivers.append(Driver.validate_input(record))
        except FleetError as error:
            raise table.input_file.build_error(str(error), table.locate_row(row)) from None
    for field in columns.keys() & _FINE_FIELDS:
        detect_heading_currency(fields, columns[field])
    choose_currency(fields)
    if not fields.is_native:
        fields.report.lines[:0] = describe_columns(fields)
    return drivers, fields.report


def _match_fields(table: InputTable, options: RecordOptions) -> FieldTable:
    """Find each field's column, or raise FleetError if the position is absent or an unused column matters."""
    has_own_names = all(table.find_column(*_DRIVER_ALIASES[field]) for field in _NATIVE_FIELDS)
    is_native = has_own_names and not any(options.columns.values())
    fields = match_headings(table, "drivers", _ROW_ALIASES, options.columns, is_native)
    if not START_LOCATION.is_given(fields):
        raise build_missing_fields_error(fields, ["location"])
    checked_fields = {
        "preferences",
        *(_ROW_ALIASES.keys() - fields.columns.keys()),
    } - fields.option_keys.keys()
    checked_fields -= {"cost_per_km"} if "cost_per_mile" in fields.columns else set()
    common_fields.reject_similar_columns(table, fields.columns.values(), checked_fields)
    return fields


def _find_first_rows(
    table: InputTable,
    columns: dict[str, str],
    ids: list[str | None],
    entries: list[list[_RawRecord]],
    attributes: list[_RawRecord],
) -> list[int]:
    """Return, for each row, the first row of the driver that it belongs to.

    A later row must add a preference, and must repeat the driver's attributes or leave them empty. A row
    without an id continues the driver of the row above.
    """
    id_column = columns.get("driver_id", "")
    has_row_per_preference = "content" in columns or "penalty_amount" in columns
    first_rows: list[int] = []
    first_rows_by_id: dict[str, int] = {}
    for row, driver_id in enumerate(ids):
        if driver_id is None and not (row and entries[row] and not attributes[row]):
            raise table.build_cell_error(row, id_column, "is missing")
        first_row = first_rows_by_id.setdefault(driver_id, row) if driver_id else first_rows[-1]
        first_rows.append(first_row)
        if first_row == row:
            continue
        adds_preference = entries[row] and entries[row] != entries[first_row]
        if not (adds_preference and (has_row_per_preference or driver_id is None)):
            raise common_fields.build_duplicate_error(table, id_column, row, first_row)
        for field, value in attributes[row].items():
            if value != attributes[first_row].get(field):
                message = f"differs from {table.locate_row(first_row)}, which has the same {id_column}"
                sources = (field, *ATTRIBUTE_SOURCES.get(field, ()))
                raise table.build_cell_error(row, next(filter(None, map(columns.get, sources))), message)
    return first_rows


def _read_preference_entries(
    table: InputTable, columns: dict[str, str], numbered_columns: list[str]
) -> list[list[_RawRecord]]:
    """Return each row's preferences as saved.

    A preferences cell holds one entry, a list, or a sentence on each line. Detail columns, such as the fine,
    apply to the row's only entry.
    """
    details = {field: name for field, name in columns.items() if field in _DETAIL_FIELDS}
    entries: list[list[_RawRecord]] = [[] for _ in range(len(table))]
    for column in filter(None, (columns.get("preferences"), *numbered_columns, columns.get("content"))):
        for row, cell in enumerate(table.read_objects(column)):
            if is_too_deep(cell):
                raise table.build_cell_error(row, column, f"is {TOO_DEEP_MESSAGE}")
            if isinstance(cell, str) and not details:
                cell = cell.split("\n")
            for item in cell if isinstance(cell, list) else [cell]:
                if str(item).strip().casefold() not in vocabulary.NULL_MARKERS:
                    entries[row].append(item if isinstance(item, dict) else {"content": item})
    detail_values = {field: table.read_objects(column) for field, column in details.items()}
    common_fields.reject_similar_cells(table, columns.values(), detail_values)
    for row, record in enumerate(_to_records(detail_values)):
        if record and len(entries[row]) != 1:
            column = details[next(iter(record))]
            raise table.build_cell_error(row, column, "needs exactly one sentence in its row")
        entries[row] = [entry | record for entry in entries[row]]
    return entries


def _parse_preference_entries(
    driver_fields: FieldTable, entries: list[list[_RawRecord]]
) -> list[tuple[int, PreferenceRecord]]:
    """Return each entry's row in the drivers' table, and its validated preference."""
    driver_table = driver_fields.table
    rows = [row for row, row_entries in enumerate(entries) for _ in row_entries]
    if not rows:
        return []

    def locate_entry(index: int) -> str:
        return f"{driver_table.locate_row(rows[index])}, preference {index - rows.index(rows[index]) + 1}"

    # A list around a dict, such as a rule, keeps it from being flattened into columns.
    records = (
        {name: [value] if isinstance(value, dict) else value for name, value in entry.items()}
        for entry in chain.from_iterable(entries)
    )
    table = replace(build_table(driver_table.input_file, records, locate_entry), parent=driver_table)
    columns = table.match_fields(_PREFERENCE_ALIASES)
    common_fields.reject_similar_columns(table, columns.values(), _PREFERENCE_ALIASES.keys() - columns.keys())
    preferences, fields = [], replace(driver_fields, table=table, columns=columns)
    for index, record in enumerate(_read_preference_fields(fields)):
        try:
            preference = PreferenceRecord.validate_input(record)
        except FleetError as error:
            raise table.input_file.build_error(str(error), locate_entry(index)) from None
        if preference.start_time and preference.end_time and preference.end_time < preference.start_time:
            raise table.build_cell_error(index, columns["end_time"], f"is before {columns['start_time']}")
        preferences.append((rows[index], preference))
    return preferences


def _read_preference_fields(fields: FieldTable) -> list[_RawRecord]:
    """Return each row's values for the fields of PreferenceRecord."""
    table, columns = fields.table, fields.columns
    content_column = table.require_column(*_PREFERENCE_ALIASES["content"])
    values = {"content": table.read_texts(content_column, required=True).to_pylist()}
    limit = limits.MAX_SENTENCE_CHARACTERS
    is_too_long = np.array([len(sentence) > limit for sentence in values["content"]])
    table.reject_rows(is_too_long, content_column, f"is longer than the limit of {limit:,} characters")
    for field in columns.keys() & _FINE_FIELDS:
        values[field] = pa.array(read_amounts(fields, field), from_pandas=True).to_pylist()
    for field in sorted(columns.keys() & {"start_time", "end_time"}, reverse=True):
        values[field] = table.read_datetimes(columns[field]).to_pylist()
    if column := columns.get("rule"):
        cells = table.read_objects(column)
        values["rule"] = [_remove_nulls([cell] if isinstance(cell, dict) else cell) for cell in cells]
    if column := columns.get("trigger"):
        values["trigger"] = [normalize_trigger(cell) for cell in table.read_objects(column)]
    common_fields.reject_similar_cells(table, columns.values(), values)
    return _to_records(values)


def normalize_trigger(trigger: object) -> object:
    """Return a preference's `trigger` with the field names of OrderFilter.

    The contest's form, which names an event and a city or a category, is converted. Anything that is not
    recognized is returned unchanged, for validation to reject.
    """
    trigger = _remove_nulls(trigger[0] if isinstance(trigger, list) and len(trigger) == 1 else trigger)
    if not isinstance(trigger, dict):
        return trigger
    order_filter = {}
    for name, value in trigger.items():
        key, event = normalize_name(name), normalize_name(str(value))
        if field := vocabulary.TRIGGER_FIELDS_BY_ALIAS.get(key):
            order_filter[field] = [value] if isinstance(value, str) else value
        elif key not in vocabulary.TRIGGER_EVENT_KEYS or not _TRIGGER_EVENT.fullmatch(event):
            order_filter[name] = value
    return order_filter


def _remove_nulls(value: object) -> object:
    """Remove null fields at any depth. A columnar file gives each record every field that any record has."""
    if isinstance(value, dict):
        return {name: _remove_nulls(item) for name, item in value.items() if item is not None}
    return [_remove_nulls(item) for item in value] if isinstance(value, list) else value


def _to_records(values_by_field: Mapping[str, Sequence[object]]) -> list[_RawRecord]:
    """Transpose columns of values into records, and omit the empty values."""
    return [
        {field: value for field, value in zip(values_by_field, row, strict=True) if value not in (None, "")}
        for row in zip(*values_by_field.values(), strict=True)
    ]
