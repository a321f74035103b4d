"""Finding the column of each field: by the `columns` option, by fleet's own names, then by headings.toml."""

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import pyarrow as pa

from fleet.core.errors import FleetError, suggest_names
from fleet.io.columns import InputTable
from fleet.io.field_table import FieldTable
from fleet.io.money import load_currency_spellings
from fleet.io.texts import match_regex, normalize_texts
from fleet.io.vocabulary import MONTH_PREFIXES, UNITS, normalize_name

TIME_FIELDS = ("created", "removed", "opens", "closes", "ended", "deadline")
CLOCK_SUFFIX = "_clock"
"""A time field's name with this suffix is the field of a separate column with its time of day."""
CLOCK_PATTERN = r"\d{1,2}(?::\d\d){1,2}\s*(?:[ap]m)?|\d{1,2}\s*[ap]m"
_MONTHS = "|".join(MONTH_PREFIXES)
DATE_PATTERN = (
    rf"\d[-/.]\d+[-/.]\d|\d年|\d[- ](?:{_MONTHS})[a-z]*[-, ]+\d|(?:{_MONTHS})[a-z]*\.? \d+\w*,? \d{{4}}"
)
_SAMPLE_ROWS = 200

Aliases = Mapping[str, Sequence[str]]


def match_headings(
    table: InputTable,
    record_type: str,
    aliases: Aliases,
    option: Mapping[str, str | None],
    is_native: bool,
    pattern_fields: Collection[str] | None = None,
) -> FieldTable:
    """Return `table` with the column of each field that it has.

    Args:
        table: The file's cells.
        record_type: The section of headings.toml: cargo or drivers.
        aliases: Fleet's own names for each field.
        option: The `columns` option. A field that it sets to None is not read.
        is_native: The value for the result's attribute of that name.
        pattern_fields: The only fields to find by headings.toml. By default all are.

    Raises:
        FleetError: `option` has an unknown field or column, or a heading looks like a misspelling.
    """
    patterns = _load_patterns(record_type)
    keys = {_resolve_option_key(table, key, aliases, patterns): key for key in option}
    columns = {field: table.require_column(name) for field, key in keys.items() if (name := option[key])}
    unused = drop_columns(table, columns.values())
    for field in (field for field in aliases if field not in keys):
        if column := unused.find_column(*aliases[field]):
            columns[field] = column
    headings = {
        name: _normalize_heading(table, name) for name in drop_columns(table, columns.values()).column_names
    }
    for field, regexes in patterns.items():
        if field in keys or (pattern_fields is not None and field not in pattern_fields):
            continue
        names = [name for regex in regexes for name in headings if re.fullmatch(regex, headings[name])]
        if field in TIME_FIELDS and not is_native:
            names = [*filter(None, [columns.pop(field, None)]), *names]
        for name in names:
            is_clock = field in TIME_FIELDS and has_clock_cells(table, name)
            if columns.setdefault(field + CLOCK_SUFFIX * is_clock, name) == name:
                headings.pop(name, None)
    unused = drop_columns(table, columns.values())
    unused.reject_misspellings(aliases, [field for field in aliases if field not in {*columns, *keys}])
    return FieldTable(table, columns, is_native, keys)


def drop_columns(table: InputTable, names: Collection[str]) -> InputTable:
    return replace(table, table=table.table.drop_columns(list(set(names))))


def sample_texts(table: InputTable, column: str) -> pa.Array:
    """Return the first nonempty cells of a column as normalized text. A nested column has none."""
    cells = table.table[column][:_SAMPLE_ROWS].combine_chunks()
    if pa.types.is_nested(cells.type):
        return pa.array([], pa.string())
    return normalize_texts(cells.cast(pa.string())).drop_null()


def has_cells(table: InputTable, column: str, pattern: str) -> bool:
    """Return whether most of a column's first nonempty cells contain a match of `pattern`."""
    is_match = match_regex(sample_texts(table, column), pattern)
    return bool(is_match.sum() > len(is_match) / 2)


def has_clock_cells(table: InputTable, column: str) -> bool:
    """Return whether a column holds times of day without dates, such as `8:00`, `8am-3pm` or `0800`."""
    return has_cells(table, column, rf"^(?:{CLOCK_PATTERN})|^\d{{3,4}}(\s*-\s*\d{{3,4}})?$")


def describe_columns(fields: FieldTable) -> list[str]:
    """Return the report's lines about the columns that were read and those that were not."""
    pairs = (field if field == name else f"{field}={name}" for field, name in fields.columns.items())
    unused_names = drop_columns(fields.table, fields.columns.values()).column_names
    return [
        f"columns: {', '.join(pairs)}",
        *[f"ignored columns: {format_names(unused_names)}"][: len(unused_names)],
    ]


def format_names(names: Sequence[str], max_count: int = 30) -> str:
    return ", ".join(names[:max_count]) + ", ..." * (len(names) > max_count)


def _normalize_heading(table: InputTable, name: str) -> str:
    """Return the text to match for a column. "Pickup" names a time if its cells are dates."""
    heading = normalize_name(name)
    is_end = re.fullmatch(_expand_terms("<from>|<to>"), heading)
    return f"{heading}time" if is_end and has_cells(table, name, DATE_PATTERN) else heading


def _resolve_option_key(
    table: InputTable, key: str, aliases: Aliases, patterns: Mapping[str, Sequence[str]]
) -> str:
    """Return the field that a key of the `columns` option names. Any heading of a field is a key for it."""
    clock_fields = [field + CLOCK_SUFFIX for field in TIME_FIELDS if field in patterns]
    if key in (fields := [*aliases, *patterns, *clock_fields]):
        return key
    name = normalize_name(key)
    matches = [field for field, names in aliases.items() if name in map(normalize_name, names)]
    matches += [
        field for field, regexes in patterns.items() if any(re.fullmatch(regex, name) for regex in regexes)
    ]
    if not matches:
        option = f"{table.input_file.option_prefix}columns"
        raise FleetError(f"{option} has an unknown field {key!r}; {suggest_names(key, set(fields))}")
    return matches[0]


@cache
def _load_headings() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("headings.toml").read_text("utf-8"))


@cache
def _load_patterns(record_type: str) -> dict[str, list[str]]:
    """Return each field's patterns uncompiled, as a file with only fleet's own names needs none."""
    patterns = _load_headings()[record_type]
    return {field: list(map(_expand_terms, texts)) for field, texts in patterns.items()}


@cache
def _expand_terms(pattern: str) -> str:
    """Replace each `<name>` in `pattern` with a group that matches the term or the dimension's units."""

    def expand_term(match: re.Match[str]) -> str:
        if term := _load_headings()["terms"].get(match[1]):
            return f"(?:{_expand_terms(term)})"
        spellings = load_currency_spellings() if match[1] == "currency" else UNITS[match[1]]
        return f"(?:{'|'.join(filter(str.isalpha, spellings))})"

    return re.sub(r"<(\w+)>", expand_term, pattern)
