"""Geohash-7 cells as integers, so that a million places do not need a million strings.

A cell's id is `row * COLUMN_COUNT + column`. A cell spans the same angle in both directions, which is
153 m from north to south. A block is a geohash-5 cell.
"""

import numpy as np
import pygeohash
from numpy.typing import ArrayLike

from fleet.geo.coordinates import EARTH_RADIUS_KM, KM_PER_DEGREE, to_unit_vector

COLUMN_COUNT = 2**18
CELL_DEGREES = 360 / COLUMN_COUNT
CELL_METRES = CELL_DEGREES * KM_PER_DEGREE * 1000
CELLS_PER_BLOCK_SIDE = 32


def get_cells(lat: ArrayLike, lng: ArrayLike) -> np.ndarray:
    """Return the id of the cell that contains each coordinate pair."""
    row = np.minimum((np.asarray(lat) + 90) // CELL_DEGREES, COLUMN_COUNT // 2 - 1)
    column = np.minimum((np.asarray(lng) + 180) // CELL_DEGREES, COLUMN_COUNT - 1)
    return (row * COLUMN_COUNT + column).astype(np.int64)


def get_cell_centres(cells: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Return the latitudes and the longitudes of the centres of `cells`."""
    row, column = np.divmod(cells, COLUMN_COUNT)
    return (row + 0.5) * CELL_DEGREES - 90, (column + 0.5) * CELL_DEGREES - 180


def get_cell_points(cells: np.ndarray | int) -> np.ndarray:
    """Return the Cartesian points of the centres of `cells`."""
    return to_cartesian(*get_cell_centres(cells))


def get_blocks(cells: np.ndarray) -> np.ndarray:
    """Return the id of the geohash-5 block that contains each cell."""
    row, column = np.divmod(cells, COLUMN_COUNT)
    return row // CELLS_PER_BLOCK_SIDE * COLUMN_COUNT + column // CELLS_PER_BLOCK_SIDE


def encode_geohash(lat: float, lng: float) -> str:
    return pygeohash.encode(float(lat), float(lng), 7)


def to_cartesian(lat: ArrayLike, lng: ArrayLike) -> np.ndarray:
    """Return (x, y, z) rows in metres, in which a k-d tree's distances are valid at any latitude."""
    return np.column_stack(to_unit_vector(np.asarray(lat), np.asarray(lng))) * EARTH_RADIUS_KM * 1000


class CellPrefixSums:
    """Sums the rows of `values`, one for each of `cells`, by radius. The cost is independent of density."""

    def __init__(self, cells: np.ndarray, values: np.ndarray) -> None:
        order = np.argsort(cells, kind="stable")
        self._cells = cells[order]
        self._sums = np.vstack([np.zeros(values.shape[1]), np.cumsum(values[order], axis=0, dtype=float)])

    def sum_within(self, cells: np.ndarray, radius_metres: float) -> np.ndarray:
        """Return, for each cell, the sum over the cells whose centres are in range. 0 is the cell alone."""
        width_metres = CELL_METRES * np.cos(np.radians(get_cell_centres(cells)[0]))
        totals = np.zeros((len(cells), self._sums.shape[1]))
        max_row_offset = int(radius_metres / CELL_METRES)
        for row_offset in range(-max_row_offset, max_row_offset + 1):
            half_chord_metres = np.sqrt(radius_metres**2 - (row_offset * CELL_METRES) ** 2)
            column_offset = (half_chord_metres / width_metres).astype(np.int64)
            shifted_cells = cells + row_offset * COLUMN_COUNT
            totals += self._sums[np.searchsorted(self._cells, shifted_cells + column_offset, "right")]
            totals -= self._sums[np.searchsorted(self._cells, shifted_cells - column_offset, "left")]
        return totals


def select_spaced(points: np.ndarray, scores: np.ndarray, max_count: int, spacing_metres: float) -> list[int]:
    """Return the indexes of the best Cartesian `points`, best first, by non-maximum suppression.

    A point is skipped if its score is -inf, or if a selected point is within `spacing_metres` of it.
    """
    remaining_scores, selected = scores.astype(float), list[int]()
    while len(selected) < max_count and remaining_scores.max(initial=-np.inf) > -np.inf:
        selected.append(best_index := int(remaining_scores.argmax()))
        remaining_scores[np.linalg.norm(points - points[best_index], axis=1) <= spacing_metres] = -np.inf
    return selected


def rank_descending(values: np.ndarray) -> np.ndarray:
    """Return the indexes that sort the last axis of `values`, largest first. Ties keep their order."""
    return np.argsort(-values, kind="stable")
