"""Reading JSON Lines files and JSON documents."""

import json
import re
import statistics
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.json

from fleet.core import limits
from fleet.io import records
from fleet.io.columns import InputTable
from fleet.io.input_file import InputFile
from fleet.io.vocabulary import normalize_name

_HEAD_BYTES = 1 << 16
_MAX_UNIFORM_FIELDS = 200


def read_json(input_file: InputFile, expected_names: set[str]) -> InputTable:
    """Read one record a line or one document. The content decides, as either extension is used for both."""
    with input_file.open_text() as file:
        head = [line for line in file.read(_HEAD_BYTES).split("\n") if line.strip()]
    if not head:
        raise input_file.build_error("is empty")
    first_line = head[0].strip()
    has_second_record = len(head) > 1 and (first_line[-1] == "}" or head[1][0] == "{")
    if first_line[0] == "{" and (has_second_record or (input_file.suffix != ".json" and len(head) == 1)):
        return _read_json_lines(input_file)
    text = input_file.read_text()
    rows = records.extract_records(input_file, _decode_json(input_file, text, 1), expected_names)
    return records.build_table(input_file, rows, lambda row: _locate_record(text, row, len(rows)))


def _read_json_lines(input_file: InputFile) -> InputTable:
    def enumerate_lines() -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(input_file.read_lines(), 1) if line.strip())

    def locate_row(row: int) -> str:
        return f"line {next((number for number, _ in islice(enumerate_lines(), row, None)), row + 1)}"

    input_file.check_size_limits()
    if input_file.options.encoding == "utf-8" and (table := _read_uniform_lines(input_file)):
        return InputTable(table, input_file, locate_row)
    rows = (_decode_json(input_file, line, number) for number, line in enumerate_lines())
    return records.build_table(input_file, rows, locate_row)


def _read_uniform_lines(input_file: InputFile) -> pa.Table | None:
    """Read with Arrow's fast parser. Return None unless each field keeps one type and one spelling."""
    try:
        with input_file.open_stream() as stream:
            head = stream.read(_HEAD_BYTES)
        schema = pyarrow.json.read_json(pa.BufferReader(head[: head.rfind(b"\n") + 1] or head)).schema
        if str(schema).count("\n") > _MAX_UNIFORM_FIELDS:
            return None
        # Arrow would convert a time with an offset to UTC, so times are requested as text. The file is read
        # again if a field of times first occurs after the head.
        while True:
            text_fields = [_replace_timestamps(field) for field in schema if _needs_text_type(field)]
            parse_options = pyarrow.json.ParseOptions(pa.schema(text_fields))
            with input_file.open_stream() as stream:
                table = pyarrow.json.read_json(stream, parse_options=parse_options)
            schema = table.schema
            if all(field.type == _replace_timestamps(field).type for field in schema):
                break
        if max(map(_get_type_depth, schema.types), default=0) >= limits.MAX_NESTING:
            return None
        table = records.flatten_table(table)
        table.validate(full=True)
    except (pa.ArrowException, RecursionError):
        return None
    return table if len(set(map(normalize_name, table.column_names))) == table.num_columns else None


def _needs_text_type(field: pa.Field) -> bool:
    """Return whether Arrow has inferred timestamps within `field`, or might do so from later rows."""
    return pa.types.is_string(field.type) or field.type != _replace_timestamps(field).type


def _get_type_depth(dtype: pa.DataType) -> int:
    return max((1 + _get_type_depth(dtype.field(index).type) for index in range(dtype.num_fields)), default=0)


def _replace_timestamps(field: pa.Field) -> pa.Field:
    """Return `field` with a string type in place of each timestamp type, at any depth."""
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_replace_timestamps(field.type.value_field)))
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_replace_timestamps, field.type)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _decode_json(input_file: InputFile, text: str, line_number: int) -> object:
    """Decode `text`, which starts on `line_number`. Invalid JSON or a duplicate key raises FleetError."""
    location = f"line {line_number}"
    try:
        document = json.loads(text, object_pairs_hook=_build_object)
    except json.JSONDecodeError as error:
        line_number += min(error.lineno - 1, text.rstrip().count("\n"))
        message = f"not valid JSON: {error.msg}, at column {error.colno}"
        raise input_file.build_error(message, f"line {line_number}") from None
    except ValueError as error:
        raise input_file.build_error(str(error), "" if "\n" in text.strip() else location) from None
    except RecursionError:
        raise input_file.build_error(records.TOO_DEEP_MESSAGE, location) from None
    if text.count("[") + text.count("{") > limits.MAX_NESTING and records.is_too_deep(document):
        raise input_file.build_error(records.TOO_DEEP_MESSAGE, location)
    return document


def _build_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Return `pairs` as a dict, or raise ValueError for a duplicate key, which `json` would accept."""
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError(f"{statistics.mode(key for key, _ in pairs)} is given twice in one record")
    return record


def _locate_record(text: str, row: int, record_count: int) -> str:
    """Return where record `row` starts in a document, by decoding its array again one item at a time."""
    array_start = re.search(r"\[\s*(?=\{)", text)
    decoder, separator = json.JSONDecoder(), re.compile(r"\s*,\s*")
    offsets = [array_start.end()] if array_start else []
    while offsets and (match := separator.match(text, decoder.raw_decode(text, offsets[-1])[1])):
        offsets.append(match.end())
    if len(offsets) != record_count:
        return f"record {row + 1}"
    return f"line {text.count(chr(10), 0, offsets[row]) + 1} (record {row + 1})"
