"""Reading CSV files that are delimited by commas, semicolons, tabs or vertical bars."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fleet.core import limits
from fleet.io import header_detection
from fleet.io.columns import InputTable
from fleet.io.header_detection import HEAD_ROWS, NumberedRow, extract_table
from fleet.io.input_file import InputFile
from fleet.io.vocabulary import TOTAL_LABELS

FORMULA_START_PATTERN = r"\s*[-+=@＝＋－＠]|[\t\r\n]"
"""Matches the start of a text that a spreadsheet would evaluate as a formula."""


def read_csv(input_file: InputFile, expected_names: set[str]) -> InputTable:
    """Return a CSV file's table as text. `expected_names` help to detect the delimiter and the header."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    head_lines = list(islice(input_file.read_lines(), HEAD_ROWS))
    heads = {delimiter: list(csv.reader(head_lines, delimiter=delimiter)) for delimiter in ",;\t|"}
    delimiter = max(heads, key=lambda key: header_detection.score_table(heads[key], expected_names))
    input_file.check_size_limits()
    table = _read_regular_csv(input_file, delimiter, head_lines, expected_names)
    table = table or extract_table(input_file, _read_rows(input_file, delimiter), expected_names)
    return table.add_columns(dict(_unescape_columns(table.table)))


def _read_regular_csv(
    input_file: InputFile, delimiter: str, head_lines: list[str], expected_names: set[str]
) -> InputTable | None:
    """Read a long file with Arrow's fast parser.

    Return None unless the header is on the first line and every other line is one row of data.
    """
    head = list(csv.reader(head_lines, delimiter=delimiter))
    if input_file.options.encoding != "utf-8" or len(head) < HEAD_ROWS or f"{delimiter} " in head_lines[0]:
        return None
    has_blank_row = not all(map(header_detection.count_nonblank_cells, head))
    if has_blank_row or header_detection.find_header_index(head, expected_names) > 0:
        return None
    names = [" ".join(name.split()) for name in head[0]]
    if not all(names) or len(set(names)) < len(names) or len(names) > limits.MAX_COLUMNS:
        return None
    read_options = pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=limits.MAX_LINE_BYTES)
    parse_options = pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
    convert_options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    try:
        with input_file.open_stream() as stream:
            table = pyarrow.csv.read_csv(stream, read_options, parse_options, convert_options)
    except pa.ArrowInvalid:
        return None
    # The first cell reveals a blank row, a separator row, a comment, a repeated header or a total.
    non_data_pattern = rf"^([^\pL\pN]|$)|^(?i:{'|'.join(map(re.escape, (names[0], *TOTAL_LABELS)))})\W*$"
    has_non_data_row = pc.any(pc.match_substring_regex(table[0], non_data_pattern)).as_py()
    if has_non_data_row or any(_contains_bytes(column, b"\n", b"\0", b' "') for column in table.columns):
        return None
    return InputTable(table, input_file, lambda row: f"line {row + 2}")


def _contains_bytes(column: pa.ChunkedArray, *sequences: bytes) -> bool:
    """Return whether the data buffer of a string column contains any of `sequences`."""
    buffers = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(sequence in buffer for buffer in buffers for sequence in sequences)


def _unescape_columns(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """Yield the columns that may have spreadsheet escapes, such as `'=1` or `="007"`, without them."""
    pattern = f"""^'({FORMULA_START_PATTERN})|^="([^"]*)"$"""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _contains_bytes(column, b"'", b'="'):
            yield name, pc.replace_substring_regex(column, pattern, r"\1\2")


def _read_rows(input_file: InputFile, delimiter: str) -> Iterator[NumberedRow]:
    """Yield every row with Python's parser, which is slower but accepts rows of any width."""
    lines = (line.rstrip(" \n") + "\n" for line in input_file.read_lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        message = f"a quotation mark is misplaced ({error})"
        raise input_file.build_error(message, f"line {line_number}") from None
