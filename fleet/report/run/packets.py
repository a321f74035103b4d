"""Encodes tables as compressed text, which the page decodes only when it needs them (see packets.js).

A packet is the base64 of a zlib stream. The stream holds a JSON header with the text columns, a zero byte,
and each table's numeric columns as 32-bit integers. The integers' bytes are grouped by significance, which
halves their compressed size.
"""

import base64
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from fleet.report.units import DisplayUnits

_DEFAULT_UNITS = DisplayUnits()
_NULL_INTEGER = -(2**31)
"""The encoding of NaN, and of a value that does not fit in 32 bits."""


@dataclass(frozen=True)
class PacketTable:
    """A table whose numeric columns are rounded to the digits that a page shows."""

    scales: dict[str, int]
    """The factor by which each numeric column was multiplied before it was rounded."""
    integers: np.ndarray
    """The numeric columns, indexed by the position in `scales` and then by row."""
    json_columns: dict[str, list[object] | pa.Array]
    """The other columns, which are stored unchanged in the packet's header."""

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, np.ndarray | list[object] | pa.Array], units: DisplayUnits = _DEFAULT_UNITS
    ) -> Self:
        """Round the NumPy arrays to the decimals of `units`, and keep lists and Arrow arrays as they are."""
        arrays = {name: values for name, values in columns.items() if isinstance(values, np.ndarray)}
        scales = {name: _choose_scale(name, values, units) for name, values in arrays.items()}
        integers = np.empty((len(arrays), len(next(iter(arrays.values()), ()))), "<i4")
        for index, (name, values) in enumerate(arrays.items()):
            if values.dtype.kind == "f" or values.itemsize > 4:
                values = np.rint(values * float(scales[name]))
                values[~(np.abs(values) < -_NULL_INTEGER)] = _NULL_INTEGER
            integers[index] = values
        return cls(scales, integers, {name: values for name, values in columns.items() if name not in arrays})

    @classmethod
    def from_arrow(cls, table: pa.Table, units: DisplayUnits) -> Self:
        columns = {name: _convert_arrow_column(table[name]) for name in table.column_names}
        return cls.from_columns(columns, units)

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, object]], keys: Iterable[str]) -> Self:
        """Return the columns `keys` of `rows`, without rounding."""
        return cls.from_columns({key: [row[key] for row in rows] for key in keys})

    def slice_rows(self, start: int, stop: int) -> "PacketTable":
        json_columns = {name: values[start:stop] for name, values in self.json_columns.items()}
        return PacketTable(self.scales, self.integers[:, start:stop], json_columns)


def encode_packet(tables: Mapping[str, PacketTable]) -> str:
    """Return one packet with all `tables`, by name. A column `*_yuan` is named `*_amount` in it."""
    header, byte_planes = {}, []
    for name, table in tables.items():
        scales = [(_to_page_name(column), scale) for column, scale in table.scales.items()]
        json_columns = {_to_page_name(column): values for column, values in table.json_columns.items()}
        header[name] = {"rowCount": table.integers.shape[1], "scales": scales, "jsonColumns": json_columns}
        byte_planes.append(np.ascontiguousarray(table.integers).view(np.uint8).reshape(-1, 4).T.tobytes())
    header_json = to_json(header, inf_nan_mode="null", bytes_mode="hex", fallback=_to_json_value)
    return base64.b64encode(zlib.compress(b"".join([header_json, b"\0", *byte_planes]), 1)).decode()


def _to_page_name(column_name: str) -> str:
    return column_name.replace("_yuan", "_amount")


def _to_json_value(value: object) -> object:
    return value.to_pylist() if isinstance(value, pa.Array | pa.ChunkedArray) else str(value)


def _convert_arrow_column(column: pa.ChunkedArray) -> np.ndarray | pa.Array:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy()  # a null becomes NaN
    array = column.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(column.type) else array


def _choose_scale(column_name: str, values: np.ndarray, units: DisplayUnits) -> int:
    """Keep the shown decimals of amounts and distances, three of degrees, and two of other floats."""
    if values.dtype.kind != "f":
        return 1
    if column_name.endswith(("_yuan", "_distance")):
        return int(10 ** (units.money_decimals if column_name.endswith("_yuan") else units.distance_decimals))
    return 1000 if column_name.endswith(("lat", "lng")) else 100
