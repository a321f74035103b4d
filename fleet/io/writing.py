"""Writing cargo, drivers and other tables to new files. An existing file is never overwritten."""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import yaml

from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA, OPTIONAL_CARGO_SCHEMA
from fleet.io.csv_files import FORMULA_START_PATTERN
from fleet.io.import_report import DEFAULT_CURRENCY, ImportReport
from fleet.io.input_file import InputFile
from fleet.io.texts import format_cell
from fleet.preferences.drivers import Driver, PreferenceRecord

CARGO_SUFFIXES = (".jsonl", ".csv", ".parquet")
DRIVER_SUFFIXES = (".json", ".yaml", ".yml", ".csv")

_BATCH_ROWS = 100_000
_CONTEST_LINE_TEMPLATE = (
    '{"cargo_id": %s, "create_time": "%s", "remove_time": "%s", "cargo_name": %s, '
    '"start": {"city": %s, "lat": %s, "lng": %s}, "end": {"city": %s, "lat": %s, "lng": %s}, '
    '"load_time": %s, "cost_time_minutes": %s, "price": %s, "truck_length": %s%s}\n'
)


def check_new_file(path: str | Path, suffixes: Sequence[str]) -> str:
    """Return the suffix of `path`, ignoring `.gz`.

    Raises:
        FleetError: `path` exists, or its suffix is not one of `suffixes`.
    """
    if Path(path).expanduser().exists():
        raise FleetError(f"{path} already exists; choose another name")
    if (suffix := InputFile(str(path)).suffix) not in suffixes:
        raise FleetError(f"{path}: the name should end in one of {', '.join(suffixes)}, with or without .gz")
    return suffix


@contextmanager
def open_new_file(path: str | Path) -> Iterator[BufferedIOBase]:
    """Yield a binary stream, compressed if `path` ends in `.gz`. The file is removed if the block raises."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        is_compressed = path.suffix.lower() == ".gz"
        with file, gzip.GzipFile("", "wb", 3, file, mtime=0) if is_compressed else file as stream:
            yield stream
    except BaseException:
        path.unlink()
        raise


def write_csv(table: pa.Table, path: str | Path) -> None:
    """Write a CSV file with formulas escaped, and with a byte order mark, by which Excel detects UTF-8."""
    columns = [_escape_formulas(column) for column in table.columns]
    names = _escape_formulas(pa.array(table.column_names)).to_pylist()
    with open_new_file(path) as stream:
        stream.write("\ufeff".encode())
        pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), stream)


def write_cargo(table: pa.Table, path: str | Path) -> None:
    """Write a cargo table as JSON Lines in the contest's format, or as CSV or Parquet with its columns."""
    suffix = check_new_file(path, CARGO_SUFFIXES)
    currency = ImportReport.from_table(table).currency or DEFAULT_CURRENCY
    names = [
        name for name in (*CARGO_SCHEMA.names, *OPTIONAL_CARGO_SCHEMA.names) if name in table.column_names
    ]
    table = table.select(names).replace_schema_metadata()
    if currency != DEFAULT_CURRENCY and suffix == ".jsonl":
        table = table.append_column("currency", pa.repeat(currency, len(table)))
    elif currency != DEFAULT_CURRENCY:
        table = table.rename_columns({"price_yuan": f"price_{currency.lower()}"})
    if suffix == ".csv":
        lengths = pc.replace_substring(table["trucks"].cast(pa.string()), ",", "|")
        write_csv(table.drop_columns("trucks").append_column("trucks", lengths), path)
        return
    with open_new_file(path) as stream:
        if suffix == ".parquet":
            pyarrow.parquet.write_table(table, stream, compression="zstd")
            return
        for first_row in range(0, len(table), _BATCH_ROWS):
            lines = _format_contest_lines(table.slice(first_row, _BATCH_ROWS))
            # A string array's data buffer holds its texts end to end.
            stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def write_drivers(drivers: Sequence[Driver], path: str | Path) -> None:
    """Write drivers in the contest's format as JSON or YAML, or as CSV with a row for each preference."""
    suffix = check_new_file(path, DRIVER_SUFFIXES)
    if suffix == ".csv":
        rows = [row for driver in drivers for row in _build_csv_rows(driver)]
        write_csv(pa.Table.from_struct_array(pa.array(rows)).drop_columns("preferences"), path)
        return
    records = [_serialize_driver(driver) for driver in drivers]
    if suffix == ".json":
        text = json.dumps(records, ensure_ascii=False, indent=2) + "\n"
    else:
        text = yaml.dump(records, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False, width=10_000)
    with open_new_file(path) as stream:
        stream.write(text.encode())


def _serialize_driver(driver: Driver) -> dict[str, object]:
    """Return a driver's record in the contest's format. The keys are the stored schema `Driver`'s fields."""
    record = driver.model_dump(mode="json", exclude_none=True)
    if driver.truck_length:
        record["truck_length"] = f"{driver.truck_length:g}米"
    return record | {"preferences": list(map(_serialize_preference, driver.preferences))}


def _serialize_preference(preference: PreferenceRecord) -> dict[str, object]:
    """Return a preference's record in the contest's format, with any ground-truth rules added."""
    record = preference.model_dump(mode="json", exclude_none=True)
    times = {"start_time": preference.start_time, "end_time": preference.end_time}
    record |= {key: str(time) for key, time in times.items() if time}
    if preference.penalty_amount is not None:
        record["penalty_cap"] = preference.penalty_cap
    if preference.trigger:
        record["trigger"] = preference.trigger.model_dump(mode="json", exclude_defaults=True)
    for index, rule in enumerate(preference.rule or ()):
        record["rule"][index] = {"kind": rule.kind} | rule.model_dump(mode="json", exclude_defaults=True)
    return record


def _build_csv_rows(driver: Driver) -> Iterator[dict[str, object]]:
    """Yield a row for each preference, or one row for a driver without any. Nested values become JSON."""
    driver_cells = _serialize_driver(driver) | {"preferences": None}
    for record in list(map(_serialize_preference, driver.preferences)) or [{}]:
        json_cells = {key: format_cell(record[key]) for key in record.keys() & {"rule", "trigger"}}
        yield driver_cells | record | json_cells


def _escape_formulas(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Put an apostrophe before each text that a spreadsheet would evaluate as a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type not in (pa.string(), pa.large_string()):
        return column
    return pc.replace_substring_regex(column, f"^({FORMULA_START_PATTERN})", r"'\1", max_replacements=1)


def _format_contest_lines(table: pa.Table) -> pa.Array:
    """Return a line of JSON for each listing, built a column at a time, which is faster than `json`."""

    def format_column(name: str) -> pa.Array:
        return table[name].combine_chunks().cast(pa.string())

    def encode_column(name: str, convert: Callable[[str], object] = str) -> pa.Array:
        column = table[name].combine_chunks().dictionary_encode()
        values = [json.dumps(convert(text), ensure_ascii=False) for text in column.dictionary.to_pylist()]
        return pa.array(values).take(column.indices)

    has_plain_ids = pc.all(pc.ascii_is_alnum(table["cargo_id"])).as_py()  # They need no JSON escapes.
    return _fill_template(
        _CONTEST_LINE_TEMPLATE,
        _fill_template('"%s"', format_column("cargo_id")) if has_plain_ids else encode_column("cargo_id"),
        *(format_column("created"), format_column("removed"), encode_column("category")),
        *(encode_column("origin"), format_column("pickup_lat"), format_column("pickup_lng")),
        *(encode_column("destination"), format_column("drop_lat"), format_column("drop_lng")),
        _fill_template('["%s", "%s"]', format_column("opens"), format_column("closes")).fill_null("null"),
        format_column("haul_minutes"),
        pa.array(np.round(table["price_yuan"].to_numpy() * 100, 4)).cast(pa.string()),
        encode_column("trucks", lambda lengths: [f"{length}米" for length in lengths.split(",") if length]),
        _format_additional_fields(table),
    )


def _format_additional_fields(table: pa.Table) -> pa.Array:
    """Return each row's JSON members for the columns that the contest's format lacks."""
    members = [pa.repeat("", len(table))]
    for name in table.column_names[len(CARGO_SCHEMA) :]:
        column = pc.dictionary_encode(table[name].combine_chunks(), null_encoding="encode")
        values = (
            json.dumps(value, ensure_ascii=False, default=str) for value in column.dictionary.to_pylist()
        )
        members.append(pa.array([f', "{name}": {value}' for value in values]).take(column.indices))
    return pc.binary_join_element_wise(*members, "")


def _fill_template(template: str, *columns: pa.Array) -> pa.Array:
    """Return `template` for each row, with each `%s` replaced by that row of the next column."""
    *literals, ending = template.split("%s")
    parts = [part for pair in zip(literals, columns, strict=True) for part in pair]
    return pc.binary_join_element_wise(*parts, ending, "")
