"""Parses periods as users write them: numbers, dates, 2026-03, 03.2026, Q1 2026, week 7, before and after."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core.errors import FleetError
from fleet.io.columns import InputTable
from fleet.review.data.period_pairs import PairLayout, choose_pair_layout, split_pair

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
"""The cell values that mean "on", "off", "never", "before" and "after", and total patterns."""

_PHASE_KEYS = dict.fromkeys(VOCABULARY["before"], 0) | dict.fromkeys(VOCABULARY["after"], 1)
_YEAR_FIRST = re.compile(r"\D*?(?:(?P<year>\d{4})\D+)?(?P<ordinal>\d{1,4})\D*")
_YEAR_LAST = re.compile(r"\D*(?P<ordinal>\d{1,2})\D+(?P<year>\d{4})\D*")
_QUARTER = r"(?:q\W*(?P<prefixed>[1-4])|第?(?P<suffixed>[1-4])(?:st|nd|rd|th)?\W*(?:q|quarter|季度?))"
_YEAR = r"(?:fy)?\W*(?P<year>\d{4}|\d\d)年?"
_QUARTER_PATTERNS = [re.compile(rf"{_QUARTER}\W*{_YEAR}"), re.compile(rf"{_YEAR}[\W_]*{_QUARTER}")]
_CHINESE_DIGITS = str.maketrans("一二三四", "1234")
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$"


@dataclass(frozen=True)
class PeriodFormat:
    """How a column writes its periods. It maps each period to a key: a number that sorts in time order."""

    kind: Literal["numbers", "dates", "pairs", "quarters", "ordinals", "phases"]
    """An ordinal is a numbered week or month, with an optional year. A phase is before or after."""
    pair_layout: PairLayout | None = None

    @classmethod
    def from_column(cls, table: InputTable, column: str) -> Self:
        """Detect the format from the distinct values of `column`, or raise FleetError if it is ambiguous."""
        unique = table.read_texts(column, required=True).unique()
        if pc.all(pc.match_substring_regex(unique, _COMPACT_DATE)).as_py():
            return cls("dates")
        texts = unique.to_pylist()
        if all(text.lower() in _PHASE_KEYS for text in texts):
            return cls("phases")
        if not any(np.isnan(_parse_quarter(text)) for text in texts):
            return cls("quarters")
        if all(map(split_pair, texts)):
            subject = f"{table.input_file.path}: {column}"
            if layout := choose_pair_layout(texts, table.input_file.options.dates, subject):
                return cls("pairs", layout)
        if not any(re.search(r"\d[-/]\d|[^\W\d]", text) for text in texts):
            with suppress(FleetError):
                table.read_numbers(column)
                return cls("numbers")
        # The text around the digits must be constant, or "March 2026" would be read as period 2026.
        is_uniform = len({re.sub(r"\d+", "", text) for text in texts}) == 1
        return cls("ordinals" if is_uniform and all(map(_match_ordinal, texts)) else "dates")

    def read_keys(self, table: InputTable, column: str) -> np.ndarray:
        """Return each row's key, or NaN for an empty cell. Raise FleetError for a cell in another format."""
        if self.kind == "numbers":
            return table.read_numbers(column)
        if self.kind == "dates":
            return table.read_datetimes(column).cast(pa.int64()).to_numpy(zero_copy_only=False).astype(float)
        texts = table.read_texts(column)
        encoded = texts.fill_null("").dictionary_encode()
        keys = np.take([self._parse_key(text) for text in encoded.dictionary.to_pylist()], encoded.indices)
        is_invalid = np.isnan(keys) & np.asarray(texts.is_valid())
        table.reject_rows(is_invalid, column, "is not like the panel's periods")
        return keys

    def format_labels(self, keys: np.ndarray, texts: list[str]) -> tuple[str, ...]:
        """Return a label for each key: a normalised number or date, or else its text from the file."""
        if self.kind == "numbers":
            return tuple(f"{key:.15g}" for key in keys)
        if self.kind == "dates":
            resolution = "D" if not (keys % 86400).any() else "s" if (keys % 60).any() else "m"
            return tuple(map(str, keys.astype("datetime64[s]").astype(f"datetime64[{resolution}]")))
        return tuple(texts)

    def find_calendar_breaks(self, keys: np.ndarray) -> np.ndarray:
        """Return the indexes of the sorted `keys` that follow a step of over 1.5 times the median step."""
        if len(steps := np.diff(keys)) < 2:
            return np.empty(0, int)
        is_new_year = (np.diff(keys // 100) > 0) & (keys[1:] % 100 == 1) & (keys[1:] > 1e5)
        return 1 + np.flatnonzero((steps > 1.5 * np.median(steps)) & ~(is_new_year & (self.kind != "dates")))

    def _parse_key(self, text: str) -> float:
        if self.kind == "phases":
            return _PHASE_KEYS.get(text.lower(), np.nan)
        if self.kind == "quarters":
            return _parse_quarter(text)
        if self.pair_layout:
            return self.pair_layout.parse_key(text)
        match = _match_ordinal(text)
        return int(match["year"] or 0) * 10_000 + int(match["ordinal"]) if match else np.nan


def _parse_quarter(text: str) -> float:
    """Return the number of quarters since year 0 for a text such as Q42010, 4Q10 or 2010Q4, or else NaN."""
    text = text.lower().translate(_CHINESE_DIGITS)
    for pattern in _QUARTER_PATTERNS:
        if match := pattern.fullmatch(text):
            year = int(match["year"])
            century = 0 if year > 99 else 2000 if year < 69 else 1900
            return 4 * (century + year) + int(match["prefixed"] or match["suffixed"])
    return np.nan


def _match_ordinal(text: str) -> re.Match[str] | None:
    return _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
