"""Finding units in headings and cells."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.columns import InputTable, InvalidRowsError
from fleet.io.field_table import FieldTable
from fleet.io.texts import match_regex, normalize_texts
from fleet.io.vocabulary import UNITS

_SAMPLE_ROWS = 1000
_HEADING_WORD = re.compile(r"[A-Za-z]{0,2}\$|[A-Z]?[a-zčł]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+|[^\w\s]")
_AFFIXES_PATTERN = (
    r"^(?P<prefix>[^\d(−+-]*?)\.?\s*(?P<number>[(−+-]?\.?\d(?:.*\d)?\)?)(?:[.,]-+)?\s*(?P<suffix>\D*?)\.?$"
)


def find_heading_spelling(heading: str, spellings: Collection[str]) -> str | None:
    """Return the last word of `heading` that is one of `spellings`. A Chinese word may end in one."""
    for word in reversed(_HEADING_WORD.findall(unicodedata.normalize("NFKC", heading))):
        word = word.lower()
        suffixes = [word] if word.isascii() else [word[start:] for start in range(len(word))]
        if spelling := next((suffix for suffix in suffixes if suffix in spellings), None):
            return spelling
    return None


def find_heading_unit(fields: FieldTable, field: str, dimension: str) -> str | None:
    """Return the unit that a field's heading names, or else its key in the `columns` option."""
    spellings = UNITS[dimension]
    for heading in (fields.columns[field], fields.option_keys.get(field, "")):
        suffixes = (text for text in spellings if len(text) > 1 and heading.lower().endswith(text))
        if spelling := find_heading_spelling(heading, spellings) or max(suffixes, key=len, default=None):
            return spellings[spelling]
    return None


def read_numbers_with_units(
    table: InputTable, column: str, spellings: Collection[str]
) -> tuple[np.ndarray, pa.DictionaryArray | None]:
    """Return a column's numbers, and which of `spellings` each cell has before or after its number.

    The second result is null for a cell without a unit, and is None if no cell has one.
    """
    cells = table.table[column]
    if not pa.types.is_string(cells.type):
        return table.read_numbers(column), None
    if not match_regex(cells[:_SAMPLE_ROWS], r"[^\d.,]").any():
        with suppress(InvalidRowsError):  # Only a later cell has a unit, or is invalid.
            return table.read_numbers(column), None
    texts = normalize_texts(cells.combine_chunks())
    prefixes, numbers, suffixes = pc.extract_regex(texts, _AFFIXES_PATTERN).flatten()
    affixes = pc.binary_join_element_wise(prefixes, suffixes, "")
    has_unit = pc.is_in(affixes, pa.array(list(spellings)))
    if not has_unit.true_count:
        return table.read_numbers(column), None
    values = table.add_columns({column: pc.if_else(has_unit, numbers, cells)}).read_numbers(column)
    return values, pc.if_else(has_unit, affixes, None).dictionary_encode()
