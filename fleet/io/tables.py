"""The table reader that every command uses. It selects a format by the file's extension."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from fleet.core import limits
from fleet.io.columns import InputTable
from fleet.io.csv_files import read_csv
from fleet.io.input_file import InputFile
from fleet.io.json_files import read_json
from fleet.io.options import TableOptions
from fleet.io.records import flatten_table
from fleet.io.vocabulary import normalize_name
from fleet.io.workbooks import read_workbook
from fleet.io.yaml_files import read_yaml


def open_table(
    path: str | Path,
    options: TableOptions | None = None,
    *,
    expected_names: Iterable[str] = (),
    option_prefix: str = "",
) -> InputTable:
    """Read a file into a table whose columns are converted on request.

    Args:
        path: A local path or a URI.
        options: How to read what the file leaves ambiguous.
        expected: Probable column names, which help to find the header and the sheet.
        option_prefix: What the user types before the name of one of `options`, such as "cargo.".

    Raises:
        FleetError: The file is unreadable, has no rows or duplicate column names, or exceeds a limit.
    """
    input_file = InputFile(str(path), options or TableOptions(), option_prefix)
    if input_file.suffix not in _READERS:
        input_file.open_stream().close()  # A missing file or a directory gets its own, clearer error.
        raise input_file.build_error(f"unknown format; the name should end in one of {', '.join(_READERS)}")
    try:
        table = _READERS[input_file.suffix](input_file, set(map(normalize_name, expected_names)))
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise input_file.build_error(f"cannot be read: {str(error).splitlines()[0]}") from None
    limits.check_limit(len(table), limits.MAX_LISTINGS, "rows", input_file.path)
    for name, count in Counter(table.table.column_names).items():
        if count > 1:
            raise input_file.build_error(f"has {count} columns named {name}; rename all but one")
    if not len(table):
        raise input_file.build_error("has no rows")
    return table


def _read_parquet(input_file: InputFile, expected_names: set[str]) -> InputTable:
    with input_file.open_stream() as stream:
        file = ParquetFile(stream if stream.seekable() else pa.BufferReader(input_file.read_bytes()))
        limits.check_limit(file.metadata.num_rows, limits.MAX_LISTINGS, "rows", input_file.path)
        return InputTable(flatten_table(file.read()), input_file, lambda row: f"row {row + 1}")


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), read_workbook),
    **dict.fromkeys((".yaml", ".yml"), read_yaml),
    ".parquet": _read_parquet,
}
