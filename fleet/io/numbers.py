"""Parsing numbers that have units, thousands separators, or a comma as the decimal mark."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.texts import match_regex, normalize_texts
from fleet.io.vocabulary import UNIT_SPELLINGS

FLOAT_PATTERN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
AMBIGUOUS_NUMBER_PATTERN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""Matches a number such as 1,234, whose separator may precede either thousands or decimals."""
# With a decimal point, digits may also be grouped as in India: 1,02,000.
_NUMBER_PATTERNS_BY_MARK = {
    "point": r"^[-+]?(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][-+]?\d+)?$",
    "comma": r"^[-+]?(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?([eE][-+]?\d+)?$",
}
_HEAD_CELLS = 20
_THOUSANDS_SEPARATORS_BY_MARK = {"point": r"[,' ]", "comma": r"[.' ]"}


def build_unit_pattern(unit: str) -> str:
    """Return a regex that matches any spelling of `unit` at the start or the end of a text."""
    spellings = "|".join(map(re.escape, UNIT_SPELLINGS[unit]))
    return rf"^({spellings})\s*|\s*({spellings})$"


def normalize_numbers(texts: pa.Array, unit: str | None = None) -> pa.Array:
    """Normalize `texts`, remove `unit`, and rewrite accounting negatives such as `(5)` and `5-` as `-5`."""
    texts = normalize_texts(texts)
    if unit:
        texts = pc.replace_substring_regex(texts, build_unit_pattern(unit), "")
    return pc.replace_substring_regex(texts, r"^−(.+)$|^\((.+)\)$|^([^-]+)-$", r"-\1\2\3")


def detect_decimal_marks(columns: Iterable[pa.Array]) -> set[str]:
    """Return each decimal mark, "point" or "comma", that is the only valid one for some column."""
    # The first cells rule out most columns of text, which are slow to normalize.
    mark_lists = (_find_valid_marks(column[:_HEAD_CELLS]) and _find_valid_marks(column) for column in columns)
    return {marks[0] for marks in mark_lists if len(marks) == 1}


def _find_valid_marks(column: pa.Array) -> list[str]:
    texts = normalize_numbers(column).drop_null()
    return [mark for mark, regex in _NUMBER_PATTERNS_BY_MARK.items() if match_regex(texts, regex).all()]


def parse_numbers(texts: pa.Array, decimal_mark: str) -> pa.Array:
    """Convert normalized `texts` to floats, with null where a text is not a number with `decimal_mark`."""
    texts = pc.if_else(match_regex(texts, _NUMBER_PATTERNS_BY_MARK[decimal_mark]), texts, None)
    texts = pc.replace_substring_regex(texts, _THOUSANDS_SEPARATORS_BY_MARK[decimal_mark], "")
    texts = pc.replace_substring(texts, ",", ".")
    return pc.if_else(match_regex(texts, FLOAT_PATTERN), texts, None).cast(pa.float64())
