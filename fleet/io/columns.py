"""A user's table, converted one column at a time. Every error names the file, the row and the field."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core.errors import FleetError, suggest_names
from fleet.io.datetimes import DAY_SECONDS, DatetimeParts
from fleet.io.input_file import InputFile
from fleet.io.numbers import AMBIGUOUS_NUMBER_PATTERN, detect_decimal_marks, normalize_numbers, parse_numbers
from fleet.io.texts import match_regex, normalize_texts
from fleet.io.vocabulary import normalize_name

TIMESTAMP_TYPE = pa.timestamp("s")
_PADDING_CHARACTERS = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_JSON_START = re.compile(r"""\s*(\[\s*["'{\]]|\{\s*["'}])""")
_SAMPLE_ROWS = 5000
# A spreadsheet stores a date as a serial day number. These bounds are in 1954 and 2119.
_MIN_SERIAL_DAY, _MAX_SERIAL_DAY = 20_000, 80_000
_UNIX_EPOCH_SERIAL_DAY = 25_569


class InvalidRowsError(FleetError):
    """Some rows are invalid in the same way, and the rest of the file may be usable without them."""

    def __init__(self, message: str, rows: np.ndarray) -> None:
        super().__init__(message)
        self.rows = rows

    def __reduce__(self) -> tuple[type[FleetError], tuple[str]]:
        return FleetError, (str(self),)  # Another process needs only the message.


@dataclass
class LocalClock:
    """The clock to which a file's times are converted if the options name no time zone."""

    utc_offset_seconds: int | None = None
    """The offset of the first column that was read with one."""


@dataclass(frozen=True)
class InputTable:
    """The unconverted cells of a file, with methods that convert a column to the requested type.

    Each `read_*` method takes a column's exact name. It raises FleetError for an invalid cell and, if
    `required` is true, for an empty one.
    """

    table: pa.Table
    """The cells as saved. The fields of a nested object are columns such as `start.lat`."""
    input_file: InputFile
    locate_row: Callable[[int], str]
    """Returns the location of a row index in the file, such as "line 12"."""
    parent: "InputTable | None" = None
    """The table that these rows were nested in, which has the same number and date formats."""
    local_clock: LocalClock | None = dataclasses.field(default_factory=LocalClock)
    """If None, each column keeps its own UTC offset."""
    selected_rows: np.ndarray | None = None
    """The index in the file of each row, if some rows were left out."""
    local_decimal_mark: str | None = None
    """The usual decimal mark, "point" or "comma", in the country that the file is from."""

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def column_names(self) -> list[str]:
        return self.table.column_names

    def find_column(self, *names: str) -> str | None:
        """Return the file's spelling of the first of `names` that it has, or None.

        Raises:
            FleetError: Several columns match a name, and none matches it exactly.
        """
        for name in names:
            key = normalize_name(name)
            matches = [column for column in self.table.column_names if normalize_name(column) == key]
            if len(matches) > 1 and name not in matches:
                message = f"{' and '.join(map(repr, matches))} could both be {name}; rename one"
                raise self.input_file.build_error(message)
            if matches:
                return name if name in matches else matches[0]
        return None

    def require_column(self, *names: str) -> str:
        """Return the result of `find_column`, or raise FleetError if the file has none of `names`."""
        if column := self.find_column(*names):
            return column
        columns = self.table.column_names
        if len(names) == 1:
            raise self.input_file.build_error(f"no field {names[0]}; {suggest_names(names[0], columns)}")
        listed = ", ".join(columns[:30]) + ", ..." * (len(columns) > 30)
        raise self.input_file.build_error(f"no field {names[0]} (or {names[1]}); its fields are {listed}")

    def match_fields(self, aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Return the column name for each field that the file has under one of its `aliases`.

        Raises:
            FleetError: An unknown column looks like a misspelling of an absent field.
        """
        columns = {field: name for field, names in aliases.items() if (name := self.find_column(*names))}
        self.reject_misspellings(aliases, [field for field in aliases if field not in columns])
        return columns

    def reject_misspellings(self, aliases: Mapping[str, Sequence[str]], absent_fields: Iterable[str]) -> None:
        """Raise FleetError if an unknown column looks like a misspelling of one of `absent_fields`."""
        names_by_key = {normalize_name(name): name for name in self.table.column_names}
        unknown_keys = names_by_key.keys() - map(normalize_name, chain(*aliases.values()))
        for name in (name for field in absent_fields for name in aliases[field][:2]):
            # A suffix such as `_usd` or `_ft` is no misspelling, and a rename would misread the values.
            candidates = [key for key in unknown_keys if not key[:-2].startswith(normalize_name(name))]
            for key in get_close_matches(normalize_name(name), candidates, n=1, cutoff=0.88):
                message = f"unknown field {names_by_key[key]!r}; did you mean {name}?"
                raise self.input_file.build_error(message)

    def build_cell_error(self, row: int, name: str, message: str) -> FleetError:
        """Return an error with the location of `row`, the column's `name`, `message` and the cell's value."""
        value = self.table[name][row].as_py()
        value_note = "" if value in (None, "") else f" (got {str(value)!r:.80})"
        return self.input_file.build_error(f"{name} {message}{value_note}", self.locate_row(row))

    def reject_rows(self, is_invalid: np.ndarray | pa.BooleanArray, name: str, message: str) -> None:
        """Raise InvalidRowsError for the first row in the mask `is_invalid`, with a count of the others."""
        if len(rows := np.flatnonzero(is_invalid)):
            error = self.build_cell_error(int(rows[0]), name, message)
            raise InvalidRowsError(str(error) + f"; {len(rows) - 1:,} more like it" * (len(rows) > 1), rows)

    def reject_ambiguous_rows(self, is_ambiguous: np.ndarray, name: str, message: str) -> None:
        """Like `reject_rows`, for a problem that an option resolves, so that the rows are never skipped."""
        try:
            self.reject_rows(is_ambiguous, name, message)
        except InvalidRowsError as error:
            raise FleetError(str(error)) from None

    def select_rows(self, rows: np.ndarray) -> Self:
        """Return a table of `rows`, which keep their locations and the formats that all rows show."""
        selection = replace(self, table=self.table.take(rows), parent=self, selected_rows=rows)
        return replace(selection, locate_row=lambda row: self.locate_row(int(rows[row])))

    def get_row_indexes(self) -> np.ndarray:
        """Return each row's index among the records of the file."""
        return np.arange(len(self)) if self.selected_rows is None else self.selected_rows

    def read_texts(self, name: str, required: bool = False) -> pa.Array:
        """Return trimmed strings, with null for an empty cell. An integer has no decimal point."""
        column = self._get_scalar_column(name, "text")
        if pa.types.is_floating(column.type):
            self.reject_rows(np.abs(column) >= 2**53, name, "has lost digits as a number; save it as text")
            with suppress(pa.ArrowInvalid):
                column = column.cast(pa.int64())
        texts = pc.utf8_trim(column.cast(pa.string()), _PADDING_CHARACTERS)
        is_empty = pc.binary_length(texts).fill_null(0).to_numpy() == 0
        self.reject_rows(is_empty & required, name, "is missing")
        return pc.if_else(is_empty, None, texts) if is_empty.any() else texts

    def read_numbers(self, name: str, required: bool = False, unit: str | None = None) -> np.ndarray:
        """Return finite floats, with NaN for an empty cell. A cell may include a spelling of `unit`."""
        column = self._get_scalar_column(name, "a number")
        if pa.types.is_boolean(column.type) or pa.types.is_temporal(column.type):
            self.reject_rows(column.is_valid(), name, "is not a number")
        if pa.types.is_string(column.type):
            column = self._parse_numbers(name, column, unit)
        values = np.asarray(column.cast(pa.float64(), safe=False))
        self.reject_rows(np.isinf(values), name, "is not a finite number")
        self.reject_rows(np.isnan(values) & required, name, "is missing")
        return values

    def read_datetimes(self, name: str, required: bool = False) -> pa.Array:
        """Return naive local timestamps, rounded down to the second, with null for an empty cell."""
        column = self._get_scalar_column(name, "a time")
        if pa.types.is_timestamp(column.type) and not column.type.tz:
            timestamps = pc.floor_temporal(column, unit="second").cast(TIMESTAMP_TYPE)
        else:
            texts = column.cast(pa.string())
            try:
                texts[:_SAMPLE_ROWS].cast(TIMESTAMP_TYPE)  # A full cast is slow to fail, so try a sample.
                timestamps = texts.cast(TIMESTAMP_TYPE)
            except pa.ArrowInvalid:
                timestamps = self._parse_datetimes(name, normalize_texts(texts))
        self.reject_rows(np.asarray(timestamps.is_null()) & required, name, "is missing")
        return timestamps

    def read_objects(self, name: str) -> list[object]:
        """Return the cells as Python values. Text that starts like a JSON array or object is decoded."""
        cells = self.table[name].to_pylist()
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and _JSON_START.match(cell):
                try:
                    cells[row] = json.loads(cell)
                except (ValueError, RecursionError) as error:
                    raise self.build_cell_error(row, name, f"is not valid JSON: {error}") from None
        return cells

    def add_columns(self, columns: Mapping[str, pa.Array]) -> Self:
        """Return a copy with `columns` appended. A column whose name already exists is replaced."""
        table = self.table
        for name, column in columns.items():
            index = table.schema.get_field_index(name)
            table = table.append_column(name, column) if index < 0 else table.set_column(index, name, column)
        return replace(self, table=table)

    def _get_scalar_column(self, name: str, expected_type: str) -> pa.Array:
        """Return a column as one array, or raise FleetError if a cell holds a list."""
        column = self.table[name].combine_chunks()
        if pa.types.is_nested(column.type):
            self.reject_rows(column.is_valid(), name, f"should be {expected_type}, not a list")
            return pa.nulls(len(column), pa.string())
        return column

    def _sample_text_columns(self) -> Iterator[pa.Array]:
        columns = self.table.slice(0, _SAMPLE_ROWS).columns
        yield from (column.combine_chunks() for column in columns if pa.types.is_string(column.type))
        yield from self.parent._sample_text_columns() if self.parent else ()

    @cached_property
    def _file_decimal_marks(self) -> set[str]:
        columns = self._sample_text_columns()
        if self.local_decimal_mark == "comma":  # Amounts with a currency symbol may be the only evidence.
            columns = (pc.replace_substring_regex(texts, r"^\w?\p{Sc}|\p{Sc}$", "") for texts in columns)
        return detect_decimal_marks(columns)

    @cached_property
    def _file_date_orders(self) -> set[str]:
        columns = map(normalize_texts, self._sample_text_columns())
        return {order for texts in columns for order in DatetimeParts(texts).detect_date_orders()}

    def _parse_numbers(self, name: str, texts: pa.Array, unit: str | None) -> pa.Array:
        """Parse with the decimal mark that the options, else this column, else the other columns imply."""
        option_mark, option = self.input_file.options.decimal, f"{self.input_file.option_prefix}decimal"
        if "comma" not in (option_mark or self.local_decimal_mark, *self._file_decimal_marks):
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64())
        texts = normalize_numbers(texts, unit)
        marks = {option_mark} if option_mark else detect_decimal_marks([texts]) or self._file_decimal_marks
        if len(marks) > 1 or (not marks and self.local_decimal_mark != "point"):
            # A point is a decimal mark, unless the file has both marks or its country writes a comma.
            is_point_ambiguous = bool(marks or self.local_decimal_mark)
            is_ambiguous = match_regex(texts, AMBIGUOUS_NUMBER_PATTERN)
            message = f"may hold thousands or decimals; set {option}=point or {option}=comma"
            is_ambiguous &= is_point_ambiguous | match_regex(texts, ",")
            self.reject_ambiguous_rows(is_ambiguous, name, message)
        values = parse_numbers(texts, "comma" if marks == {"comma"} else "point")
        self.reject_rows(pc.and_(values.is_null(), texts.is_valid()), name, "is not a number")
        return values

    def _choose_date_order(self, name: str, parts: DatetimeParts) -> str:
        """Return the order of day and month that the options, else this column, else the others imply."""
        if option_order := self.input_file.options.dates:
            return option_order
        prefix = self.input_file.option_prefix
        hint = f"set {prefix}dates=day_first or {prefix}dates=month_first"
        message = f"has a year of two digits; if it comes last, {hint}"
        self.reject_ambiguous_rows(parts.has_short_year, name, message)
        orders = parts.detect_date_orders()
        if not orders and parts.has_ambiguous_order.any() and len(orders := self._file_date_orders) != 1:
            message = f"may have the day or the month first; {hint}"
            self.reject_ambiguous_rows(parts.has_ambiguous_order, name, message)
        return min(orders, default="day_first")

    def _parse_datetimes(self, name: str, texts: pa.Array) -> pa.Array:
        """Parse written dates, serial day numbers, and Unix times in any unit from seconds to nanoseconds."""
        parts = DatetimeParts(texts)
        seconds, is_date = parts.to_epoch_seconds(self._choose_date_order(name, parts))
        values = np.asarray(parse_numbers(pc.replace_substring(texts, ",", "."), "point"))
        is_serial = ~is_date & (values > _MIN_SERIAL_DAY) & (values < _MAX_SERIAL_DAY)
        is_unix = ~is_date & (values >= 1e9) & (values < 1e19)
        seconds[is_serial] = np.round((values[is_serial] - _UNIX_EPOCH_SERIAL_DAY) * DAY_SECONDS)
        seconds[is_unix] = values[is_unix] // 1000 ** np.digitize(values[is_unix], (1e10, 1e13, 1e16))
        is_null = np.asarray(texts.is_null())
        is_valid = is_date | is_serial | is_unix | is_null
        self.reject_rows(~is_valid, name, "is not a time such as 2026-03-01 08:30:00")

        has_zone, utc_offsets = parts.get_utc_offsets()
        has_zone = has_zone | is_unix
        if time_zone := self.input_file.options.time_zone:
            instants = pa.array(seconds - utc_offsets, pa.timestamp("s", time_zone))
            seconds = np.where(has_zone, pc.local_timestamp(instants).cast(pa.int64()), seconds)
        elif has_zone.any():
            offset_seconds, clock = int(utc_offsets[has_zone][0]), self.local_clock or LocalClock()
            option = f"{self.input_file.option_prefix}time_zone"
            hint = f"set the local time zone, as in {option}=Asia/Shanghai"
            is_different = has_zone & (utc_offsets != offset_seconds)
            message = f"has another UTC offset than the rows above; {hint}"
            self.reject_ambiguous_rows(is_different, name, message)
            clock.utc_offset_seconds = clock.utc_offset_seconds or offset_seconds
            # pandas saves a naive timestamp as if it were in UTC, so UTC does not show the local time.
            if not clock.utc_offset_seconds or is_unix.any():
                utc_time = seconds[has_zone][0].astype("M8[s]").item()
                message = (
                    f"is {utc_time} in UTC; if that is already the local time, as when pandas saves naive"
                    f" timestamps, set {option}=UTC; otherwise {hint}"
                )
                self.reject_ambiguous_rows(has_zone, name, message)
            seconds[has_zone] += clock.utc_offset_seconds - offset_seconds
        return pa.array(seconds, TIMESTAMP_TYPE, mask=is_null)
