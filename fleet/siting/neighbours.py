"""The k nearest places of query points. A fixed k keeps the cost per point independent of density."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

MAX_NEIGHBOUR_METRES = 3000.0


@dataclass(frozen=True)
class NearestPlaces:
    """The result of a k-nearest-neighbour query. The arrays have one row for each query point."""

    indexes: np.ndarray
    """The indexes of the nearest places, nearest first."""
    metres: np.ndarray
    """The distances. A neighbour that is withheld or beyond MAX_NEIGHBOUR_METRES has an infinite one."""
    place_count: int

    @classmethod
    def from_query(cls, tree: KDTree, points: np.ndarray, neighbour_count: int) -> Self:
        metres, indexes = tree.query(points, neighbour_count, distance_upper_bound=MAX_NEIGHBOUR_METRES)
        return cls(np.minimum(indexes, tree.n - 1), metres.astype(np.float32), tree.n)

    def to_matrix(self, weights: np.ndarray) -> csr_array:
        """Return a points-by-places matrix. Multiplying a table of places by it gives weighted sums."""
        return build_sparse_rows(self.indexes, weights, self.place_count)


def build_sparse_rows(columns: np.ndarray, values: np.ndarray, column_count: int) -> csr_array:
    """Return the matrix whose row i has `values[i]` in the columns `columns[i]`."""
    row_starts = np.arange(len(columns) + 1) * columns.shape[1]
    return csr_array((values.ravel(), columns.ravel(), row_starts), (len(columns), column_count))


def encode_one_hot(codes: np.ndarray, column_count: int) -> csr_array:
    """Return a matrix with a row for each code. A negative code gives a row of zeros."""
    rows = np.flatnonzero(codes >= 0)
    return csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), (len(codes), column_count))


def split_batches(count: int, batch_size: int = 8192) -> Iterator[slice]:
    return (slice(start, start + batch_size) for start in range(0, count, batch_size))
