"""Reading truck lengths and trailer types."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fleet.domain.equipment_types import EQUIPMENT_TYPES
from fleet.io import vocabulary
from fleet.io.field_table import FieldTable
from fleet.io.texts import to_flat_texts
from fleet.io.units import find_heading_unit

_LENGTH_UNITS = vocabulary.UNITS["length"]
_UNIT = "|".join(_LENGTH_UNITS)
_LENGTH = re.compile(rf"(\d+(?:\.\d+)?)\s*(?:({_UNIT})(\d\b)?)?")
_LENGTH_WITH_UNIT = re.compile(rf"\d+(?:\.\d+)?[\s-]*(?:{_UNIT})(?:\d(?!\d))?(?![a-z])")
_TYPE_SEPARATOR = re.compile(r"[,;|/、或]|\bor\b")
_MAX_TRUCK_METRES = 60
_METRES_PER_FOOT = 0.3048
_STANDARD_TRAILER_FEET = (20, 24, 26, 28, 40, 45, 48, 53)


def read_truck_lengths(fields: FieldTable, field: str, is_minimum: bool) -> pa.DictionaryArray:
    """Return each row's lengths in metres, in the form "4.2,5", from `field` or else from `equipment`.

    If `is_minimum` is true, a length in feet stands for every longer standard trailer too.
    """
    if field not in fields.columns and "equipment" in fields.columns:

        def parse_equipment_cell(text: str) -> str:
            lengths = "/".join(_LENGTH_WITH_UNIT.findall(_normalize_cell(text))).replace("-", "")
            return _format_lengths(lengths, "m", is_minimum) or ""

        return _parse_distinct_cells(fields, "equipment", parse_equipment_cell, "")
    local_unit = "ft" if fields.country_code in ("US", "CA") else "m"
    unit = (field in fields.columns and find_heading_unit(fields, field, "length")) or local_unit
    message = "should be lengths such as 4.2m or 53ft"
    return _parse_distinct_cells(fields, field, lambda text: _format_lengths(text, unit, is_minimum), message)


def read_equipment(fields: FieldTable) -> pa.DictionaryArray:
    """Return each row's trailer types in the form "reefer,van", or "" if it names none."""
    return _parse_distinct_cells(fields, "equipment", lambda text: ",".join(parse_equipment(text)), "")


def parse_equipment(text: str) -> list[str]:
    """Return the sorted trailer types in a text such as `53' Dry Van or Reefer`, `VR` or `9.6米高栏`."""
    text = _LENGTH_WITH_UNIT.sub(" ", _normalize_cell(text))
    if text in vocabulary.NULL_MARKERS:
        return []
    types = set[str]()
    for name in (vocabulary.normalize_name(part) for part in _TYPE_SEPARATOR.split(text)):
        if name in vocabulary.ANY_TRUCK_MARKERS:
            return []
        if re.fullmatch("[vrf]{2,3}", name) and name not in EQUIPMENT_TYPES:
            types.update(EQUIPMENT_TYPES[letter] for letter in name)
        elif name:
            types.add(
                EQUIPMENT_TYPES.get(re.sub(r"^\d\d|\d\d$|trailer$", "", name))
                or EQUIPMENT_TYPES.get(name, name)
            )
    return sorted(types)


def _normalize_cell(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    # Outside a JSON list, the comma in "4,2" is a decimal mark.
    return text if text.startswith("[") else re.sub(r"(?<![\d.])(\d+),(\d)(?![\d.])", r"\1.\2", text)


def _format_lengths(text: str, default_unit: str, is_minimum: bool) -> str | None:
    """Return the sorted metres in `4米2`, `4.2m/5m`, `53'` or a JSON list, or None if it is invalid."""
    text = _normalize_cell(text)
    if text in vocabulary.NULL_MARKERS or text in vocabulary.ANY_TRUCK_MARKERS:
        return ""
    if text.startswith(("[", "'")):  # These apostrophes are quotation marks, and not feet.
        text = re.sub(r"'([^']*)'", r" \1 ", text)
    lengths = []
    for number, spelling, tenths in _LENGTH.findall(text):
        if _LENGTH_UNITS.get(spelling, default_unit) == "m":
            lengths.append(float(number) + float(tenths or 0) / 10)
        else:
            longer_feet = [feet for feet in _STANDARD_TRAILER_FEET if is_minimum and feet > float(number)]
            lengths += [feet * _METRES_PER_FOOT for feet in (float(number), *longer_feet)]
    has_other_text = re.search(r"[^\s,;|/、\[\]\"']", _LENGTH.sub("", text))
    if has_other_text or not all(0 < length <= _MAX_TRUCK_METRES for length in lengths):
        return None
    return ",".join(f"{length:g}" for length in sorted({round(length, 2) for length in lengths}))


def _parse_distinct_cells(
    fields: FieldTable, field: str, parse_cell: Callable[[str], str | None], message: str
) -> pa.DictionaryArray:
    """Call `parse_cell` once for each distinct cell. If it returns None, reject the rows with `message`."""
    table, column = fields.table, fields.columns.get(field)
    cells = table.table[column].combine_chunks() if column else pa.nulls(len(table))
    encoded = to_flat_texts(cells).dictionary_encode(null_encoding="encode")
    parsed = [parse_cell(text or "") for text in encoded.dictionary.to_pylist()]
    is_invalid = np.array([text is None for text in parsed])[encoded.indices.to_numpy()]
    table.reject_rows(is_invalid, column or field, message)
    return pa.array(parsed, pa.string()).dictionary_encode().take(encoded.indices)
