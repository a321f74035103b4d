"""Finds the numbers and durations that a note states, in digits, Chinese characters or English words."""

import re
import unicodedata

from fleet.preferences.parser.numerals import CHINESE_DIGITS, ENGLISH_NUMBERS, parse_number

_ENGLISH_NUMERAL = rf"\b(?:{'|'.join(ENGLISH_NUMBERS)}|hundred|thousand)\b"
_NUMBER_IN_WORDS = re.compile(
    rf"(?<![\d.])[{''.join(CHINESE_DIGITS)}十百千]+|{_ENGLISH_NUMERAL}(?:[ -]{_ENGLISH_NUMERAL})*"
)
_HOUR_UNIT = r"(?:个?多?(?:小时|钟头|钟)|(?:hours?|hrs?|h)(?![a-z]))"
_MINUTE_UNIT = r"(?:分钟|(?:minutes?|mins?)(?![a-z]))"
_REWRITES = (
    (r"(?<=\d),(?=\d{3})", ""),
    (r"\ba couple(?: of)?\b", "2"),
    (r"(?:(\d+) |an )?hours? and a half", lambda match: f"{match[1] or 1}.5 hours"),
    (r"(\d+)(?:个半| and a half)", r"\1.5"),
    (rf"(?:半|half(?: an)?[ -])(?={_HOUR_UNIT})", "0.5"),
    (r"\ban(?=(?: extra)? hour)", "1"),
)
NUMBER_PATTERN = r"\d{1,9}(?:\.\d+)?"
DURATION = re.compile(
    rf"({NUMBER_PATTERN})[ +-]*(?:(?:extra|more) )?(?:{_MINUTE_UNIT}|(?P<hours>{_HOUR_UNIT}))"
)
"""Matches a duration in the result of `normalize_note`."""


def normalize_note(text: str) -> str:
    """Return `text` in lower case and half-width characters, with its numbers in digits."""

    def convert_to_digits(match: re.Match[str]) -> str:
        value = parse_number(re.findall(r"[a-z]+|\w", match[0]))
        return match[0] if value is None else f"{value:.0f}"

    text = _NUMBER_IN_WORDS.sub(convert_to_digits, unicodedata.normalize("NFKC", text).lower())
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def find_numbers(text: str) -> list[float]:
    """Return every number that `text` states."""
    return [float(number) for number in re.findall(NUMBER_PATTERN, normalize_note(text))]


def get_duration_minutes(duration: re.Match[str]) -> int:
    """Return the length of a match of `DURATION`."""
    return round(float(duration[1]) * (60 if duration["hours"] else 1))
