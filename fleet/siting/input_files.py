"""Reads places and layers from users' files."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from fleet.core.errors import FleetError
from fleet.core.limits import check_limit
from fleet.io.cargo import read_cargo
from fleet.io.columns import InputTable
from fleet.io.common_fields import read_points
from fleet.io.tables import open_table
from fleet.io.vocabulary import normalize_name
from fleet.siting.layers import FeatureLayer, build_cargo_layers
from fleet.siting.options import LayerSource, PlaceSource
from fleet.siting.places import TEXT_COLUMNS, PlaceTable
from fleet.siting.sample_city import generate_sample_city
from fleet.siting.vocabulary import load_trade_words

MAX_PLACES = 5_000_000
MAX_LAYERS = 40
_NUMBER_PATTERN = re.compile(r"([A-Z]{0,3}\W{1,3})?\d[\d\s,.'’]*([eE][+-]?\d+)?\D{0,6}")
"""Matches no date or address. It matches a number with a currency or a unit, so that this is reported."""


def read_places(source: PlaceSource) -> PlaceTable:
    """Return the places in the file `source.pois`, or the sample city if it is None."""
    if source.pois is None:
        if source.columns:
            raise FleetError(f"columns={source.columns} requires pois=FILE")
        return PlaceTable.from_table(generate_sample_city())
    # A heading that columns= assigns to one field is no longer a default heading of another.
    assigned = set(map(normalize_name, source.columns.values()))
    aliases = {
        field: [name for name in names if normalize_name(name) not in assigned]
        for field, names in load_trade_words()["column_names"].items()
    }
    aliases.update((field, [heading]) for field, heading in source.columns.items())
    table, lat, lng = _open_point_table(source.pois, source, aliases)
    check_limit(len(table), MAX_PLACES, "places", source.pois)
    for required_field in ("category", *source.columns):
        _require_field(table, required_field, aliases)
    columns = {"lat": lat, "lng": lng}
    for field in TEXT_COLUMNS:
        if column_name := table.find_column(*aliases[field]):
            columns[field] = table.read_texts(column_name)
    return PlaceTable.from_table(pa.table(columns))


def read_layers(source: LayerSource) -> list[FeatureLayer]:
    """Return a layer for each numeric column of `source.layers`, then those of any cargo file.

    Raises:
        FleetError: A file has no numeric column, two layers have one name, or there are too many layers.
    """
    aliases, layers = load_trade_words()["column_names"], list[FeatureLayer]()
    for path in source.layers:
        table, lat, lng = _open_point_table(path, source, aliases)
        ignored = {table.find_column(name) for field in ("lat", "lng", "id") for name in aliases[field]}
        other_names = [name for name in table.table.column_names if name not in ignored]
        names = [name for name in other_names if _is_numeric(table, name)]
        if not names:
            raise FleetError(f"{path}: a layer needs a column of numbers beside lat and lng")
        check_limit(len(layers) + len(names), MAX_LAYERS, "layer columns", path)
        layers += [FeatureLayer(name, lat, lng, table.read_numbers(name)) for name in names]
    if source.cargo.path:
        layers += build_cargo_layers(read_cargo(source.cargo.path, source.cargo))
    names = [layer.name for layer in layers]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise FleetError(f"two layers are named {duplicates[0]}; rename one column")
    return layers


def _open_point_table(
    path: str, options: PlaceSource, aliases: Mapping[str, Sequence[str]]
) -> tuple[InputTable, np.ndarray, np.ndarray]:
    """Return a file's table, and the latitudes and longitudes of its rows."""
    table = open_table(path, options, expected_names=[name for names in aliases.values() for name in names])
    lat_column, lng_column = (
        _require_field(table, field, aliases, path == options.pois) for field in ("lat", "lng")
    )
    return table, *read_points(table, lat_column, lng_column)


def _require_field(
    table: InputTable, field: str, aliases: Mapping[str, Sequence[str]], is_places: bool = True
) -> str:
    """Return the column of `field`, or raise FleetError. For the places, the error suggests `columns=`."""
    try:
        return table.require_column(*aliases[field])
    except FleetError as error:
        if is_places:
            raise FleetError(f"{error} (set its heading with 'columns={{{field}:COLUMN}}')") from None
        raise


def _is_numeric(table: InputTable, column_name: str) -> bool:
    """Decide by the majority of the first 100 values, so that a typo is reported and drops no layer."""
    values = table.read_texts(column_name).drop_null()[:100].to_pylist()
    return sum(bool(_NUMBER_PATTERN.fullmatch(value)) for value in values) > len(values) / 2
