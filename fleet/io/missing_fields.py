"""The error for a file that lacks required fields, with a `columns` option that its cells suggest."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from fleet.core.errors import FleetError
from fleet.domain.equipment_types import EQUIPMENT_TYPES
from fleet.geo.gazetteer.geocoding import geocode_names
from fleet.io.columns import InputTable
from fleet.io.equipment import parse_equipment
from fleet.io.field_table import FieldTable
from fleet.io.headings import DATE_PATTERN, drop_columns, format_names, has_cells, sample_texts
from fleet.io.locations import POINT_PATTERN
from fleet.io.money import load_currency_spellings
from fleet.io.units import find_heading_spelling
from fleet.io.vocabulary import UNITS

_PLACEHOLDER = "COLUMN"
_SAMPLE_CELLS = 20
_MAX_EXAMINED_COLUMNS = 100
_CARGO_FIELDS_BY_CONTENT = {
    "place": ("origin", "destination"),
    "time": ("opens", "closes"),
    "money": ("price",),
    "weight": ("weight",),
    "distance": ("distance",),
    "equipment": ("equipment",),
}
_DRIVER_FIELDS_BY_CONTENT = {"place": ("location",), "weight": ("capacity",), "equipment": ("equipment",)}
_DESCRIPTIONS = {"opens": "opens (the pickup time)", "price": "price (or set cargo.tariff)"}


def build_missing_fields_error(fields: FieldTable, missing_fields: Sequence[str]) -> FleetError:
    """Return an error that names all of `missing_fields`, the file's unused columns and an option to edit."""
    table = drop_columns(fields.table, fields.columns.values())
    is_cargo = "location" not in missing_fields
    guesses = {key: fields.columns.get(field, "null") for field, key in fields.option_keys.items()}
    open_fields = {
        content: [name for name in names if name not in fields.columns and _is_open(name, missing_fields)]
        for content, names in (_CARGO_FIELDS_BY_CONTENT if is_cargo else _DRIVER_FIELDS_BY_CONTENT).items()
    }
    for column in table.column_names[:_MAX_EXAMINED_COLUMNS]:
        if names := next(filter(None, map(open_fields.get, _iter_content_types(table, column))), None):
            guesses[names.pop(0)] = column
    guesses |= {name: _PLACEHOLDER for name in missing_fields if name not in guesses}
    pairs = ",".join(f"{name}:{_quote_heading(column)}" for name, column in guesses.items())
    option = shlex.quote(f"{fields.format_option('columns')}={{{pairs}}}")
    missing = ", ".join(_DESCRIPTIONS.get(name, name) for name in missing_fields)
    return table.input_file.build_error(
        f"no column for {missing}; its other columns are {format_names(table.column_names) or 'none'};"
        f" check this option and add it: {option}"
    )


def _is_open(field: str, missing_fields: Sequence[str]) -> bool:
    """Return whether to guess a column for `field`. A required field may already be given in another form."""
    required_field = "opens" if field == "closes" else field
    return required_field in missing_fields or required_field not in (
        "origin",
        "destination",
        "opens",
        "price",
    )


def _iter_content_types(table: InputTable, column: str) -> Iterator[str]:
    """Yield what a column may hold, judged by its cells and by a unit in its heading."""
    cells = sample_texts(table, column)[:_SAMPLE_CELLS].to_pylist()
    affix = re.sub(r"[\d.,\s]", "", cells[0]) if cells and re.match(r"\W?\d", cells[0]) else ""
    if has_cells(table, column, rf"^.{{0,12}}(?:{DATE_PATTERN})"):
        yield "time"
    spellings_by_content: dict[str, Collection[str]] = {"money": load_currency_spellings(), **UNITS}
    for content, spellings in spellings_by_content.items():
        if affix in spellings or find_heading_spelling(re.sub(r"[A-Za-z]+\d", "", column), spellings):
            yield content
    known_types = set(EQUIPMENT_TYPES.values())
    if sum(known_types.issuperset(parse_equipment(cell) or [""]) for cell in cells) > len(cells) / 2:
        yield "equipment"
    if has_cells(table, column, r"\d\.\d+\D+\d+\.\d") and has_cells(table, column, POINT_PATTERN):
        yield "place"
    if (
        sum(bool(places) for places in geocode_names([cell for cell in cells if len(cell) > 1]))
        > len(cells) / 2
    ):
        yield "place"


def _quote_heading(heading: str) -> str:
    """Quote a heading for the option parser, unless it is a plain word."""
    return (
        heading
        if re.fullmatch(r"[A-Za-z_]\w*", heading, re.ASCII)
        else '"' + heading.replace('"', '\\"') + '"'
    )
