"""Reading and validating the fields that several kinds of file have: names, ids and points."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.geo.coordinates import get_haversine_km
from fleet.io import vocabulary
from fleet.io.columns import InputTable
from fleet.io.texts import match_regex, normalize_texts, to_text_array


def reject_similar_columns(table: InputTable, used_columns: Collection[str], fields: Iterable[str]) -> None:
    """Raise FleetError if an unused column resembles one of the optional `fields`.

    Ignoring such a column could silently change the result.
    """
    for field, name in _find_similar_columns(table, used_columns, fields):
        raise table.input_file.build_error(f"unknown field {name!r} {_describe_similarity(field)}")


def reject_similar_cells(
    table: InputTable, used_columns: Collection[str], values_by_field: Mapping[str, Sequence[object]]
) -> None:
    """Raise FleetError for a row that has no value for a field, but a value in an unused column like it."""
    for field, name in _find_similar_columns(table, used_columns, values_by_field):
        has_value = np.asarray(normalize_texts(to_text_array(table.table[name].to_pylist())).is_valid())
        uses_default = np.array([value in (None, "") for value in values_by_field[field]])
        table.reject_rows(has_value & uses_default, name, _describe_similarity(field))


def _find_similar_columns(
    table: InputTable, used_columns: Collection[str], fields: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Yield each of `fields` with each unused column that resembles it."""
    for field in sorted(vocabulary.SIMILAR_NAME_PATTERNS.keys() & fields):
        pattern = vocabulary.SIMILAR_NAME_PATTERNS[field]
        for name in table.table.column_names:
            if name not in used_columns and re.search(pattern, vocabulary.normalize_name(name)):
                yield field, name


def _describe_similarity(field: str) -> str:
    expected = vocabulary.EXPECTED_COLUMNS.get(field, field)
    return f"looks like {expected}; convert and rename it, name it in the columns option, or remove it"


def read_names(table: InputTable, column: str, required: bool = True) -> pa.Array:
    """Return a text column with no-break spaces replaced, or raise FleetError if a name is too long."""
    texts = pc.replace_substring(table.read_texts(column, required), "\u00a0", " ")
    limit = limits.MAX_NAME_CHARACTERS
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > limit:  # Bytes are quicker to count than characters.
        is_too_long = np.asarray(pc.utf8_length(texts)) > limit
        table.reject_rows(is_too_long, column, f"is longer than the limit of {limit} characters")
    return texts


def read_ids(table: InputTable, column: str, required: bool = True) -> pa.Array:
    """Return a column of ids as text, so that 7, 7.0 and "7" are the same id."""
    ids = read_names(table, column, required)
    if pc.match_substring(ids, ".").true_count:
        is_rounded = match_regex(ids, r"^\d\.\d+[eE]\+\d+$")
        table.reject_rows(is_rounded, column, "has lost digits as a number; save it as text")
        ids = pc.replace_substring_regex(ids, r"^(\d+)\.0+$", r"\1")
    return ids


def build_duplicate_error(table: InputTable, column: str, row: int, first_row: int) -> FleetError:
    """Return the error for an id in `row` that `first_row` already has."""
    return table.build_cell_error(row, column, f"is a duplicate of the one at {table.locate_row(first_row)}")


def read_points(
    table: InputTable, lat_column: str, lng_column: str, required: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return latitudes and longitudes in degrees, with NaN for an empty cell.

    Raises:
        FleetError: A point is out of range, is (0, 0), or appears to have its coordinates swapped.
    """
    lat, lng = (table.read_numbers(column, required, "degrees") for column in (lat_column, lng_column))
    swap_message = f"and {lng_column} seem to be swapped"
    is_invalid_lat = np.abs(lat) > 90
    table.reject_rows(is_invalid_lat & (np.abs(lat) <= 180) & (np.abs(lng) <= 90), lat_column, swap_message)
    table.reject_rows(is_invalid_lat, lat_column, "is not between -90 and 90")
    table.reject_rows(np.abs(lng) > 180, lng_column, "is not between -180 and 180")
    table.reject_rows((lat == 0) & (lng == 0), lat_column, f"and {lng_column} are both 0, a placeholder")
    if len(rows := np.flatnonzero(~np.isnan(lat + lng))):
        rows = rows[:: len(rows) // 1000 + 1]
        is_swapped = detect_swapped_points(lat, lng, np.median(lat[rows]), np.median(lng[rows]))
        table.reject_rows(is_swapped, lat_column, swap_message)
    return lat, lng


def detect_swapped_points(
    lat: np.ndarray, lng: np.ndarray, median_lat: float, median_lng: float
) -> np.ndarray:
    """Return a mask of the points that are far from the median point, but near it if swapped."""
    mask = np.abs(lat - median_lat) + np.abs(lng - median_lng) > 20
    distance_km = get_haversine_km(lat[mask], lng[mask], median_lat, median_lng)
    mask[mask] = get_haversine_km(lng[mask], lat[mask], median_lat, median_lng) < distance_km / 5
    return mask
