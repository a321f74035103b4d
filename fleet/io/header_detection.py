"""Finding the table in rows of cells that may include titles, blank or separator rows, comments and a total.

Every `expected_names` parameter is a set of normalized column names that the header probably contains.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from fleet.core import limits
from fleet.io.columns import InputTable
from fleet.io.input_file import InputFile
from fleet.io.numbers import FLOAT_PATTERN
from fleet.io.vocabulary import TOTAL_LABELS, normalize_name

NumberedRow = tuple[int, list[str]]
"""The line number on which a row starts, and its cells. A named tuple would slow the parsing of each row."""

HEAD_ROWS = 60
"""The number of rows at the start of a file that are searched for the header."""
_BATCH_ROWS = 2048
_SEPARATOR_ROW = re.compile(r"[-=_*+|:`\s]*")


def count_expected_names(cells: Iterable[str], expected_names: set[str]) -> int:
    return len(expected_names.intersection(map(normalize_name, cells)))


def count_nonblank_cells(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def score_table(head: list[list[str]], expected_names: set[str]) -> tuple[int, int]:
    """Return a sort key that is higher the more the rows `head` resemble the expected table.

    The key is the most expected names in one row, and then the most rows that share a width above 1.
    """
    name_count = max((count_expected_names(cells, expected_names) for cells in head), default=0)
    row_counts = Counter(len(cells) for cells in head if len(cells) > 1 and count_nonblank_cells(cells))
    return name_count, max(row_counts.values(), default=0)


def find_header_index(head: list[list[str]], expected_names: set[str]) -> int:
    """Return the index of the row with the most expected names, or else of the first nearly full row."""
    name_counts = [count_expected_names(cells, expected_names) for cells in head]
    if max(name_counts) > 1:
        return name_counts.index(max(name_counts))
    widths = [count_nonblank_cells(cells[1:]) + 1 if count_nonblank_cells(cells) else 0 for cells in head]
    index = next(index for index, width in enumerate(widths) if width >= 0.75 * max(widths))
    has_number = [any(re.match(FLOAT_PATTERN, cell) for cell in cells) for cells in head]
    # A header that leaves some columns unnamed has fewer nonblank cells than the data under it.
    if index and has_number[index] and not has_number[index - 1] and widths[index - 1] > max(widths) / 2:
        return index - 1
    return index


def _is_table_row(cells: list[str]) -> bool:
    """Return false for a blank row, a separator row or a `#` comment."""
    if cells and cells[0][:1].isalnum():
        return True
    is_separator = _SEPARATOR_ROW.fullmatch("".join(cells))
    return not is_separator and not (cells[0].startswith("#") and count_nonblank_cells(cells) == 1)


def extract_table(
    input_file: InputFile, rows: Iterator[NumberedRow], expected_names: set[str], row_label: str = "line"
) -> InputTable:
    """Return the rows under the header as text, without unnamed columns, repeated headers or a final total.

    `row_label` precedes a row's number in error messages.

    Raises:
        FleetError: There are no rows, a row is wider than the header, or the table exceeds a limit.
    """
    rows = ((line_number, cells) for line_number, cells in rows if _is_table_row(cells))
    if not (head := list(islice(rows, HEAD_ROWS))):
        raise input_file.build_error("is empty")
    header_index = find_header_index([cells for _, cells in head], expected_names)
    (_, header), *first_rows = head[header_index:]
    width = len(header)
    limits.check_limit(width, limits.MAX_COLUMNS, "columns", input_file.path)
    body = ((line_number, cells) for line_number, cells in chain(first_rows, rows) if cells != header)
    line_number_chunks: list[np.ndarray] = [np.empty(0, int)]
    column_chunks: list[list[pa.Array]] = [[] for _ in header]
    row_count, cells = 0, [""]
    while batch := list(islice(body, _BATCH_ROWS)):
        limits.check_limit(row_count := row_count + len(batch), limits.MAX_LISTINGS, "rows", input_file.path)
        for line_number, cells in batch:
            if len(cells) != width:
                if count_nonblank_cells(cells[width:]):
                    message = f"has {len(cells)} cells under {width} headings; quote text with a delimiter"
                    raise input_file.build_error(message, f"{row_label} {line_number}")
                cells[:] = (cells + [""] * width)[:width]
        batch_line_numbers, batch_cells = zip(*batch, strict=True)
        line_number_chunks.append(np.array(batch_line_numbers))
        for chunks, texts in zip(column_chunks, zip(*batch_cells, strict=True), strict=True):
            chunks.append(pa.array(texts, pa.string()))
    names = [" ".join(name.split()) for name in header]
    table = pa.table([pa.chunked_array(chunks, pa.string()) for chunks in column_chunks], names)
    table = table.select([index for index, name in enumerate(names) if name])
    last_row_label = normalize_name(next(filter(None, cells), ""))
    if last_row_label in TOTAL_LABELS and count_nonblank_cells(cells) < table.num_columns:
        table = table.slice(0, row_count - 1)
    line_numbers = np.concatenate(line_number_chunks)
    return InputTable(table, input_file, lambda row: f"{row_label} {line_numbers[row]}")
