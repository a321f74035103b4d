"""Layers: numbers at coordinates, such as population, rent or cargo, as features of cells."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from fleet.siting.grid import CellPrefixSums, get_cell_points, get_cells

MAX_NEAREST_METRES = 5000
"""A cell that is further than this from every point of a layer has no nearest value."""


class FeatureLayer:
    """One named column of numbers at coordinates. NaN values are ignored.

    A user's column can be additive (population) or not (rent), so its features include the nearest value,
    sums and means. If `is_additive` is true, a cell's own value is the sum of its points, not their mean.
    """

    def __init__(
        self, name: str, lat: np.ndarray, lng: np.ndarray, values: np.ndarray, is_additive: bool = False
    ) -> None:
        is_finite = np.isfinite(values)
        cells, cell_indexes = np.unique(get_cells(lat[is_finite], lng[is_finite]), return_inverse=True)
        sums, counts = np.bincount(cell_indexes, values[is_finite]), np.bincount(cell_indexes)
        self.name, self._is_additive = name, is_additive
        self._cell_values = np.append(sums / (1 if is_additive else counts), np.nan)
        self._prefix_sums = CellPrefixSums(cells, np.column_stack([sums, counts]))
        self._tree = KDTree(get_cell_points(cells))

    def compute_columns(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the nearest value of each cell, then the sum and the mean within 1 km and within 3 km."""
        yield self._get_nearest_values(cells)
        for radius_metres in (1000, 3000):
            sums, counts = self._prefix_sums.sum_within(cells, radius_metres).T
            yield sums
            yield sums / np.where(counts > 0, counts, np.nan)

    def get_display_value(self, cell: int) -> float | None:
        """Return the sum within 1 km for an additive layer, and otherwise the nearest value, if any."""
        cells = np.array([cell])
        total = self._prefix_sums.sum_within(cells, 1000)[0, 0]
        value = total if self._is_additive else self._get_nearest_values(cells)[0]
        return round(float(value), 2) if np.isfinite(value) else None

    def _get_nearest_values(self, cells: np.ndarray) -> np.ndarray:
        _, indexes = self._tree.query(get_cell_points(cells), distance_upper_bound=MAX_NEAREST_METRES)
        return self._cell_values[indexes]


def build_cargo_layers(cargo: pa.Table) -> list[FeatureLayer]:
    """Return additive layers of the pickups, the drop-offs and the fares of a cargo table."""
    pickup_lat, pickup_lng = cargo["pickup_lat"].to_numpy(), cargo["pickup_lng"].to_numpy()
    drop_lat, drop_lng = cargo["drop_lat"].to_numpy(), cargo["drop_lng"].to_numpy()
    return [
        FeatureLayer("cargo pickups", pickup_lat, pickup_lng, np.ones(len(cargo)), is_additive=True),
        FeatureLayer("cargo drop-offs", drop_lat, drop_lng, np.ones(len(cargo)), is_additive=True),
        FeatureLayer("cargo fares", pickup_lat, pickup_lng, cargo["price_yuan"].to_numpy(), is_additive=True),
    ]
