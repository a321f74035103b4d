"""Reading the columns of a cargo file that state the true effect of each listing's note."""

import re

import numpy as np
import pyarrow as pa

from fleet.core import limits
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.notes import PROPERTIES
from fleet.io.columns import InputTable
from fleet.io.field_table import FieldTable
from fleet.io.money import read_amounts
from fleet.io.texts import normalize_texts, to_flat_texts
from fleet.io.units import read_numbers_with_units

_MAX_MINUTES = limits.MAX_DAYS * DAY_MINUTES


def read_note_effects(fields: FieldTable) -> dict[str, pa.Array | np.ndarray]:
    """Return those of NOTE_EFFECT_COLUMNS that the file has. An empty cell means no effect."""
    table, effects = fields.table, dict[str, pa.Array | np.ndarray]()
    if column := fields.columns.get("note_minutes"):
        minutes = np.nan_to_num(table.read_numbers(column, unit="minutes"))
        table.reject_rows(
            (minutes < 0) | (minutes > _MAX_MINUTES), column, f"is not from 0 to {_MAX_MINUTES}"
        )
        effects["note_minutes"] = np.ceil(minutes).astype(np.int32)
    if column := fields.columns.get("note_cost"):
        effects["note_cost"] = costs = np.nan_to_num(read_amounts(fields, "note_cost"))
        table.reject_rows(costs < 0, column, "is negative")
    if column := fields.columns.get("note_cancellation"):
        effects["note_cancellation"] = _read_probabilities(table, column)
    if column := fields.columns.get("note_properties"):
        effects["note_properties"] = _read_properties(table, column)
    return effects


def _read_probabilities(table: InputTable, column: str) -> np.ndarray:
    values, signs = read_numbers_with_units(table, column, ["%"])
    if signs is not None:
        values = np.where(signs.is_valid(), values / 100, values)
    table.reject_rows((values < 0) | (values > 1), column, "is not a probability such as 0.3 or 30%")
    return np.nan_to_num(values)


def _read_properties(table: InputTable, column: str) -> pa.DictionaryArray:
    """Return each cell's properties in the order of PROPERTIES, separated by commas."""
    cell_texts = normalize_texts(to_flat_texts(table.table[column].combine_chunks()))
    cells = cell_texts.fill_null("").dictionary_encode()
    name_sets = [set(re.findall(r"\w+", text)) for text in cells.dictionary.to_pylist()]
    is_invalid = pa.array([not names.issubset(PROPERTIES) for names in name_sets]).take(cells.indices)
    table.reject_rows(is_invalid, column, f"has a property other than {', '.join(PROPERTIES)}")
    texts = [",".join(name for name in PROPERTIES if name in names) for names in name_sets]
    return pa.array(texts).take(cells.indices).dictionary_encode()
