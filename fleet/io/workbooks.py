"""Reading Excel workbooks: .xlsx, .xlsm and .xls."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fleet.io.columns import InputTable
from fleet.io.header_detection import HEAD_ROWS, NumberedRow, extract_table, score_table
from fleet.io.input_file import InputFile
from fleet.io.texts import format_cell

# A script may write a formula without its value, which Calamine would read as an empty cell.
_UNCOMPUTED_FORMULA = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(input_file: InputFile, expected_names: set[str]) -> InputTable:
    """Return the table on the sheet that the `sheet` option names, or else on the one that matches best."""
    content = input_file.read_bytes()
    _validate_archive(input_file, content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        option_name, names = input_file.options.sheet, workbook.sheet_names
        if option_name is not None and option_name not in names:
            raise input_file.build_error(f"no sheet {option_name!r}; it has {', '.join(names)}")
        names = [option_name] if option_name else names
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names}
    except CalamineError as error:
        raise input_file.build_error(f"not a readable workbook: {error}") from None
    name, *other_names = _find_best_sheets(sheets, expected_names) or names[:1]
    if other_names:
        hint = f"choose with {input_file.option_prefix}sheet=NAME"
        raise input_file.build_error(f"has tables on sheets {name}, {', '.join(other_names)}; {hint}")
    return extract_table(input_file, _read_rows(sheets[name]), expected_names, f"sheet {name}, row")


def _find_best_sheets(sheets: dict[str, CalamineSheet], expected_names: set[str]) -> list[str]:
    """Return the names of the sheets that hold a table, and that have the most of `expected_names`."""
    name_counts = {}
    for name, sheet in sheets.items():
        head = [cells for _, cells in islice(_read_rows(sheet), HEAD_ROWS)]
        name_count, row_count = score_table(head, expected_names)
        if name_count or row_count > 1:
            name_counts[name] = name_count
    return [name for name, count in name_counts.items() if count == max(name_counts.values())]


def _read_rows(sheet: CalamineSheet) -> Iterator[NumberedRow]:
    """Yield each row as text. A cell that is merged vertically is repeated in each of its rows."""
    if not (sheet.height and sheet.start and sheet.end):
        return
    (_, first_column), (last_row, last_column) = sheet.start, sheet.end
    merged_columns = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in range(top + 1, min(bottom, last_row) + 1):
            if first_column <= left <= last_column:
                merged_columns[row].append(left - first_column)
    previous_texts = [""] * sheet.width
    rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
    for row, cells in enumerate(rows):
        texts = [cell if type(cell) is str else format_cell(cell) for cell in cells]
        for column in merged_columns.get(row, ()):
            texts[column] = previous_texts[column]
        yield row + 1, (previous_texts := texts)


def _validate_archive(input_file: InputFile, content: bytes) -> None:
    """Reject an xlsx archive that is too large when decompressed, or that has an uncomputed formula."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        input_file.check_document_size(sum(member.file_size for member in archive.infolist()))
        for xml in (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/")):
            if b"</f>" in xml and (match := _UNCOMPUTED_FORMULA.search(xml)):
                message = "has a formula that was never computed; open the file in a spreadsheet and save it"
                raise input_file.build_error(message, f"cell {match[1].decode()}")
