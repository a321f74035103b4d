"""Converting nested records, as JSON, YAML and Parquet files hold them, to a flat table."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pyarrow as pa

from fleet.core import limits
from fleet.io.columns import InputTable
from fleet.io.header_detection import count_expected_names
from fleet.io.input_file import InputFile
from fleet.io.texts import to_text_array
from fleet.io.vocabulary import normalize_name

TOO_DEEP_MESSAGE = f"nested deeper than the limit of {limits.MAX_NESTING} levels"
_BATCH_ROWS = 2048


def extract_records(input_file: InputFile, document: object, expected_names: set[str]) -> list[object]:
    """Return the records of a list, an object that wraps one list, a data frame, or one record."""
    if isinstance(document, dict):
        if (frame_records := _extract_frame_records(input_file, document, expected_names)) is not None:
            return frame_records
        lists = [value for value in document.values() if isinstance(value, list) and value]
        record_lists = [items for items in lists if isinstance(items[0], dict)]
        is_record = count_expected_names(map(str, document), expected_names) > 1
        return record_lists[0] if len(record_lists) == 1 and not is_record else [document]
    if not isinstance(document, list):
        raise input_file.build_error("is empty" if document is None else "expected a list of records")
    return document


def _extract_frame_records(
    input_file: InputFile, document: dict[object, object], expected_names: set[str]
) -> list[object] | None:
    """Return the rows of a data frame in pandas' orientation split, list, columns or index, or None."""
    names, rows, values = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        names = list(map(str, names))
        if len(set(names)) < len(names) or any(len(row) != len(names) for row in rows):
            raise input_file.build_error("columns needs one distinct name for each value in a row of data")
        return [dict(zip(names, row, strict=True)) for row in rows]
    name_count = count_expected_names(map(str, document), expected_names)
    lists = [value for value in values if isinstance(value, list)]
    if name_count > 1 and len(lists) == len(values):
        if len(set(map(len, lists))) > 1:
            raise input_file.build_error("has a list for each field, but their lengths differ")
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    objects = [value for value in values if isinstance(value, dict)]
    if not objects or len(objects) < len(values):
        return None
    # The keys of one level are column names, and those of the other are row labels.
    inner_name_count = count_expected_names(map(str, objects[0]), expected_names)
    if inner_name_count > name_count or all(str(key).isdecimal() for key in document):
        return values
    records: dict[object, dict[object, object]] = {}
    for name, cells in zip(document, objects, strict=True):
        for label, cell in cells.items():
            records.setdefault(label, {})[name] = cell
    return list(records.values())


def build_table(
    input_file: InputFile, records: Iterable[object], locate_row: Callable[[int], str]
) -> InputTable:
    """Return a table with a row for each record. Every value becomes text, so a field may mix types.

    Raises:
        FleetError: There is no record, a record is not a dict or repeats a field, or a limit is exceeded.
    """
    first_spellings: dict[str, str] = {}
    tables, row_count = [], 0
    records = iter(records)
    while batch := list(islice(records, _BATCH_ROWS)):
        columns: dict[str, list[object]] = {}
        for index, record in enumerate(batch):
            if not isinstance(record, dict):
                message = f"expected a record with named fields, got {record!r:.60}"
                raise input_file.build_error(message, locate_row(row_count + index))
            for name, value in _flatten_record(record):
                if name not in columns:
                    name = first_spellings.setdefault(normalize_name(name), name)
                    limits.check_limit(len(first_spellings), limits.MAX_COLUMNS, "columns", input_file.path)
                    columns.setdefault(name, [None] * len(batch))
                if columns[name][index] not in (None, value):
                    raise input_file.build_error(f"{name} is given twice", locate_row(row_count + index))
                columns[name][index] = value
        limits.check_limit(row_count := row_count + len(batch), limits.MAX_LISTINGS, "rows", input_file.path)
        tables.append(pa.table({name: to_text_array(cells) for name, cells in columns.items()}))
    if not tables:
        raise input_file.build_error("has no records")
    return InputTable(pa.concat_tables(tables, promote_options="default"), input_file, locate_row)


def _flatten_record(record: dict[object, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield each field's name and value, with one level of nested objects as names such as `start.lat`."""
    for name, value in record.items():
        if isinstance(value, dict) and value and not prefix:
            yield from _flatten_record(value, f"{name}.")
        else:
            yield f"{prefix}{name}", value


def flatten_table(table: pa.Table) -> pa.Table:
    """Expand struct columns, decode dictionary columns, and give all text the `string` type."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    for index, field in enumerate(table.schema):
        dtype = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if dtype in (pa.large_string(), pa.string_view(), pa.binary(), pa.null()):
            dtype = pa.string()
        if dtype != field.type:
            table = table.set_column(index, field.name, table.column(index).cast(dtype))
    return table


def is_too_deep(value: object) -> bool:
    """Return whether `value` has more than MAX_NESTING levels of lists and dicts."""
    containers = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_NESTING):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in containers)
        containers = [item for items in children for item in items if isinstance(item, dict | list)]
        if not containers:
            return False
    return True
