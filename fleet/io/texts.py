"""Building, normalizing and matching Arrow arrays of text."""

import json
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.vocabulary import NULL_MARKERS


def format_cell(cell: object) -> str:
    """Return a value as text. A list or a dict becomes JSON, and an integral float has no decimal point."""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return str(cell)


def to_text_array(cells: Iterable[object]) -> pa.Array:
    """Return Python values of mixed types as a string array, with null for None."""
    texts = [cell if cell is None or type(cell) is str else format_cell(cell) for cell in cells]
    return pa.array(texts, pa.string())


def normalize_texts(texts: pa.Array) -> pa.Array:
    """Return `texts` trimmed, in lower case and in NFKC form, with null for markers such as `n/a`."""
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")))
    return pc.if_else(pc.is_in(texts, pa.array(NULL_MARKERS)), None, texts)


def match_regex(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the texts that contain a match of `pattern`. It is false for a null."""
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def to_flat_texts(cells: pa.Array) -> pa.Array:
    """Return each cell as one text. A list's items are joined by `|`, and any other nested cell is JSON."""
    if not pa.types.is_nested(cells.type):
        return cells.cast(pa.string())
    with suppress(pa.ArrowNotImplementedError):
        texts = pc.binary_join(cells.cast(pa.list_(pa.string())), "|")
        if texts.null_count == cells.null_count:
            return texts
    return to_text_array(cells.to_pylist())
