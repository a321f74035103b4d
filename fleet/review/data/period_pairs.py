"""Orders periods that are written as two numbers, such as 09.2026, 2026.9, 3.11 or 11/3.

One such text can be a month and a year, a month and a day in either order, or a decimal number. The
interpretation is therefore chosen for the whole column, by the spacing of the periods and the row order.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from fleet.core.errors import FleetError

_PAIR_PATTERNS = [
    re.compile(r"(\d{1,4})[.,](\d{1,4})\.?"),
    re.compile(r"(\d\d?)[-/月](\d\d?)[日号]?"),
    re.compile(r"(0?[1-9]|1[0-2])((?:19|20)\d\d)"),
]
_MONTH_DAYS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_MIN_REGULARITY = 0.75  # Working days have four equal steps in five.
_MAX_TRUNCATED_TEXTS = 6


@dataclass(frozen=True)
class PairLayout:
    """One interpretation of a pair of numbers, which maps a period's text to a key that sorts by time."""

    fields: Literal["year_ordinal", "short_year", "month_day", "decimal"]
    is_reversed: bool = False
    """Whether the smaller unit of time is written first."""
    periods_per_year: int = 365
    new_year_key: float = 0
    """For `month_day`, a day of the year below this is in the second year."""
    truncated_texts: tuple[str, ...] = ()
    """The texts that lost a trailing zero when they were stored as numbers, such as 3.1 for 3.10."""

    def parse_key(self, text: str) -> float:
        """Return the key of `text`, or NaN if it is not valid in this layout."""
        if not (pair := split_pair(text + "0" * (text in self.truncated_texts))):
            return np.nan
        major_text, minor_text = pair[::-1] if self.is_reversed else pair
        major, minor = int(major_text), int(minor_text)
        if self.fields == "decimal":
            return float(".".join(pair)) if re.fullmatch(r"\d+[.,]\d+", text) else np.nan
        if self.fields == "month_day":
            if not (1 <= major <= 12 and 1 <= minor <= _MONTH_DAYS[major - 1]):
                return np.nan
            day = sum(_MONTH_DAYS[: major - 1]) + minor - (major > 2 and self.periods_per_year == 365)
            return day + self.periods_per_year * (day < self.new_year_key)
        if self.fields == "short_year":
            major = major + (2000 if major < 69 else 1900) if len(major_text) == 2 else 0
        is_valid = 1800 <= major < 2200 and 1 <= minor <= self.periods_per_year
        return major * self.periods_per_year + minor if is_valid else np.nan

    def parse_keys(self, texts: list[str]) -> np.ndarray:
        return np.array([self.parse_key(text) for text in texts], float)


def split_pair(text: str) -> tuple[str, str] | None:
    """Return the digits of the two numbers in `text`, or None if it is not a pair."""
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PAIR_PATTERNS)), None)
    return (match[1], match[2]) if match else None


def choose_pair_layout(texts: list[str], date_order: str | None, subject: str) -> PairLayout | None:
    """Return the layout that orders a column of pairs, or None if they are plain numbers or invalid.

    Args:
        texts: The column's distinct values, in the order of their first rows.
        date_order: The value of `dates=`.
        subject: The file and column, for the error message.

    Raises:
        FleetError: Neither the spacing nor the row order decides between layouts that order `texts`
            differently.
    """
    keys = dict(_generate_candidates(texts, date_order))
    hint = "write the periods with their year, as in 2026-03-05 or 2026-03"
    if not keys:
        pairs = np.array([split_pair(text) for text in texts]).astype(int)
        if _is_monotonic(pairs @ [10_000, 1]) and not _is_monotonic(PairLayout("decimal").parse_keys(texts)):
            raise FleetError(f"{subject} holds neither valid dates nor ordered decimal numbers; {hint}")
        return None
    layouts = _select_plausible_layouts(keys)
    chosen, order = layouts[0], np.argsort(keys[layouts[0]])
    for other in layouts[1:]:
        other_order = np.argsort(keys[other])
        if len(differences := np.flatnonzero(order != other_order)):
            first, second = (texts[indexes[differences[0]]] for indexes in (order, other_order))
            if other.fields == chosen.fields == "month_day" and other.is_reversed != chosen.is_reversed:
                hint = f"set dates=day_first or dates=month_first, or {hint}"
            raise FleetError(f"{subject} is ambiguous: {first} may be before or after {second}; {hint}")
    is_supported = _measure_regularity(keys[chosen]) >= _MIN_REGULARITY or _is_monotonic(keys[chosen])
    if chosen.new_year_key and not is_supported:
        raise FleetError(f"{subject} is ambiguous: {texts[order[-1]]} may be in the next year; {hint}")
    return None if chosen.fields == "decimal" else chosen


def _select_plausible_layouts(keys: dict[PairLayout, np.ndarray]) -> list[PairLayout]:
    """Return the layouts that the spacing of their `keys` supports best, and then those in row order."""
    regularity = {layout: _measure_regularity(keys[layout]) for layout in keys}
    spans = {layout: np.ptp(keys[layout]) for layout in keys}
    min_day_span, min_year_span = (
        min((spans[layout] for layout in keys if layout.fields == fields), default=np.inf)
        for fields in ("month_day", "short_year")
    )
    # Days that are misread as two-digit years, and years that are misread as days, are far apart.
    layouts = []
    for layout in keys:
        if layout.fields == "short_year":
            is_compact = spans[layout] < min_day_span
        else:
            is_compact = spans[layout] <= 2 * min_year_span or regularity[layout] >= 0.99
        if is_compact or regularity[layout] == 1:
            layouts.append(layout)
    best_regularity = max(regularity[layout] for layout in layouts)
    if best_regularity >= _MIN_REGULARITY:
        margin = 0 if best_regularity == 1 else 0.1
        layouts = [layout for layout in layouts if regularity[layout] >= best_regularity - margin]
    return [layout for layout in layouts if _is_monotonic(keys[layout])] or layouts


def _generate_candidates(texts: list[str], date_order: str | None) -> Iterator[tuple[PairLayout, np.ndarray]]:
    """Yield each layout in which all `texts` are valid, with their keys, in order of preference."""
    decimal = PairLayout("decimal")
    # Dates that were sorted as numbers are in decimal order, so only even spacing is evidence of decimals.
    is_decimal = _measure_regularity(decimal_keys := decimal.parse_keys(texts)) == 1
    if is_decimal and all(re.fullmatch(r"[1-9]\d?[.,]\d", text) for text in texts):
        yield decimal, decimal_keys
    certain, possible = _find_truncated_texts(texts)
    for layout in _generate_calendar_layouts(texts, date_order):
        for count in range(len(possible) + 1):
            for guessed in combinations(possible, count):
                candidate = replace(layout, truncated_texts=certain + guessed)
                if np.isnan(keys := candidate.parse_keys(texts)).any():
                    continue
                if layout.fields == "month_day":
                    candidate = replace(candidate, new_year_key=_find_new_year_key(keys))
                    keys = candidate.parse_keys(texts)
                if not guessed or _measure_regularity(keys) == 1 or _is_monotonic(keys):
                    yield candidate, keys
    if is_decimal and len(texts) > 2:
        yield decimal, decimal_keys


def _generate_calendar_layouts(texts: list[str], date_order: str | None) -> Iterator[PairLayout]:
    pairs = np.array([split_pair(text) for text in texts]).astype(int)
    for is_reversed in (False, True):
        major, minor = pairs.T[::-1] if is_reversed else pairs.T
        # The ordinal is a half-year, a quarter, a month or a week.
        periods_per_year = next((count for count in (2, 4, 12, 52) if minor.max() <= count), 53)
        yield PairLayout("year_ordinal", is_reversed, periods_per_year)
        if date_order != ("month_first" if is_reversed else "day_first"):
            yield PairLayout("month_day", is_reversed, 365 + int(((major == 2) & (minor == 29)).any()))
        yield PairLayout("short_year", is_reversed, max(12, periods_per_year))


def _find_truncated_texts(texts: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the texts that certainly lost a trailing zero, and those that may have lost one."""
    if not all(re.fullmatch(r"[1-9]\d*[.,]\d*[1-9]", text) for text in texts):
        return (), ()
    if any(re.search(r"[.,]\d{4}", text) for text in texts):
        return tuple(text for text in texts if re.search(r"[.,]\d{3}$", text)), ()
    if any(re.search(r"[.,]0", text) for text in texts):
        return tuple(text for text in texts if re.search(r"[.,]\d$", text)), ()
    if not any(re.search(r"[.,]\d\d", text) for text in texts):
        return (), ()
    return (), tuple(text for text in texts if re.search(r"[.,][1-3]$", text))[:_MAX_TRUNCATED_TEXTS]


def _find_new_year_key(days: np.ndarray) -> float:
    """Return the first period's day of the year if `days`, in row order, cross a new year, or else 0."""
    ordered = np.sort(days)
    steps = np.diff(ordered, prepend=ordered[-1] - 365)
    # Steps of several days are equal across 31 December only if a new year really lies between them.
    other_steps = np.delete(steps, steps.argmax())
    if steps.max() > 365 / 2 or 1 < other_steps.min() == other_steps.max():
        first_day = ordered[steps.argmax()]
    else:
        rotations = (day for day in days[[0, -1]] if _is_monotonic(days + 366 * (days < day)))
        first_day = next(rotations, ordered[steps.argmax() if steps.max() > 2 * steps[0] + 7 else 0])
    return 0 if first_day == ordered[0] else float(first_day)


def _measure_regularity(keys: np.ndarray) -> float:
    """Return the fraction of steps within 15% of the median step. It is 1 only if all steps are equal."""
    steps = np.diff(np.sort(keys))
    if np.allclose(steps, steps[:1], rtol=1e-6):
        return 1
    median_step = np.median(steps)
    return min(0.99, float(np.mean(np.abs(steps - median_step) <= 0.15 * median_step)))


def _is_monotonic(keys: np.ndarray) -> bool:
    steps = np.diff(keys)
    return bool((steps >= 0).all() or (steps <= 0).all())
