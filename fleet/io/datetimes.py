"""Parsing dates and times in the formats that people and spreadsheets write."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.io.texts import match_regex
from fleet.io.vocabulary import MONTH_PREFIXES

DAY_SECONDS = 86400
_DATETIME_PATTERN = (
    r"^(?P<date_1>\d{1,4})\s*[-/.年]\s*(?P<date_2>\d{1,2})\s*[-/.月]\s*(?P<date_3>\d{1,4})日?"
    r"(?:[t,\s]*(?P<chinese_meridiem>[上下]午)?\s*(?P<hour>\d{1,2})[:时点](?P<minute>\d\d)"
    r"(?:[:分](?P<second>\d\d)(?:[.,]\d+)?秒?)?分?\s*(?P<meridiem>[ap]m)?)?"
    r"\s*(?P<utc>z|utc|gmt)?(?:(?P<offset_sign>[-+])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?)?$"
)


class DatetimeParts:
    """A column of normalized texts, split into parts before the order of day and month is known.

    Attributes:
        has_short_year: A mask of the dates such as 5/3/26, in which any number could be the year.
        has_ambiguous_order: A mask of the dates that end in a year and depend on the order of day and month.
    """

    def __init__(self, texts: pa.Array) -> None:
        texts = pc.replace_substring_regex(texts, r"^(\d{8})[t ]?(\d\d)(\d\d)(\d\d)\b", r"\1 \2:\3:\4")
        texts = pc.replace_substring_regex(texts, r"^(\d{4})(\d\d)(\d\d)($|[t ])", r"\1-\2-\3\4")
        if match_regex(texts, r"[ap]m$").any():
            texts = pc.replace_substring_regex(texts, r"(\s\d\d?)\s*([ap]m)$", r"\1:00 \2")
        if match_regex(texts, "|".join(MONTH_PREFIXES)).any():
            for month, prefix in enumerate(MONTH_PREFIXES, 1):
                name, day, year = rf"{prefix}[a-z]*\.?", r"(\d\d?)(?:st|nd|rd|th)?", r"(\d{4})"
                for pattern in (rf"^{day}[- ]{name}[-, ]+{year}", rf"^{name} {day},? {year}"):
                    texts = pc.replace_substring_regex(texts, pattern, rf"\2-{month}-\1")
        self._parts = pc.extract_regex(texts, _DATETIME_PATTERN)
        first, second, third = self._date_numbers = [self._get_integers(f"date_{n}") for n in (1, 2, 3)]
        self.has_short_year = (first > 0) & (first < 100) & (third < 100)
        self.has_ambiguous_order = (third > 999) & (first != second)

    def detect_date_orders(self) -> set[str]:
        """Return each order, "day_first" or "month_first", that a day above 12 proves."""
        first, second, third = self._date_numbers
        days_by_order = {"day_first": first, "month_first": second}
        return {order for order, days in days_by_order.items() if ((third > 999) & (days > 12)).any()}

    def get_utc_offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a mask of the texts that state a time zone, and each text's seconds east of UTC."""
        seconds = self._get_integers("offset_hours") * 3600 + self._get_integers("offset_minutes") * 60
        has_zone = self._match_part("offset_sign", "+", "-") | self._match_part("utc", "z", "utc", "gmt")
        return has_zone, np.where(self._match_part("offset_sign", "-"), -seconds, seconds)

    def to_epoch_seconds(self, date_order: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the seconds since 1970, ignoring any UTC offset, and a mask of the valid datetimes."""
        first, second, third = self._date_numbers
        last_year = third + 2000 * self.has_short_year
        reordered = (last_year, second, first) if date_order == "day_first" else (last_year, first, second)
        year, month, day = np.where(last_year > 999, reordered, self._date_numbers)
        hours, minutes, seconds = map(self._get_integers, ("hour", "minute", "second"))
        is_am = self._match_part("meridiem", "am") | self._match_part("chinese_meridiem", "上午")
        is_pm = self._match_part("meridiem", "pm") | self._match_part("chinese_meridiem", "下午")
        time_of_day = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours) * 3600 + minutes * 60 + seconds
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        dates = months.astype("M8[D]") + (day - 1)
        is_valid_date = (year > 999) & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
        is_valid_time = (minutes < 60) & (seconds < 60) & (time_of_day <= DAY_SECONDS)
        return dates.astype(np.int64) * DAY_SECONDS + time_of_day, is_valid_date & is_valid_time

    def _get_integers(self, part: str) -> np.ndarray:
        """Return the value of the regex group `part` in each text, or 0 where it is absent."""
        digits = pc.struct_field(self._parts, part)
        return pc.if_else(pc.ascii_is_decimal(digits), digits, None).cast(pa.int64()).fill_null(0).to_numpy()

    def _match_part(self, part: str, *values: str) -> np.ndarray:
        """Return a mask of the texts whose regex group `part` is one of `values`."""
        return np.asarray(pc.is_in(pc.struct_field(self._parts, part), pa.array(values)))
