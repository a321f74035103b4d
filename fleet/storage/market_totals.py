"""Builds the `market` table: listings posted and hauled, by day and by map cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES, Clock

CELLS_PER_DEGREE = 10
_CELLS_PER_ROW = 360 * CELLS_PER_DEGREE + 1


@dataclass(frozen=True)
class DailyGroups:
    """The listings, grouped by map cell and by the day of their creation, which is at least 0."""

    group_indexes: np.ndarray
    """By row."""
    table: pa.Table
    """One row for each group, with the day -1 for listings outside the run."""

    @classmethod
    def from_cargo(cls, cargo: Cargo, clock: Clock) -> Self:
        created = np.ascontiguousarray(cargo.listings["created"])
        is_in_run = (created < clock.horizon) & (cargo.listings["removed"] >= 0)
        days = np.where(is_in_run, np.maximum(created // DAY_MINUTES, 0), -1)
        lat, lng = cargo.table["pickup_lat"].to_numpy(), cargo.table["pickup_lng"].to_numpy()
        groups, group_count = encode_groups(get_cell_keys(lat, lng) * (clock.days + 1) + days)
        sample_rows = np.empty(group_count, np.int64)
        sample_rows[groups] = np.arange(len(groups))
        columns = {
            "day": days[sample_rows],
            "lat": np.rint(lat[sample_rows] * CELLS_PER_DEGREE) / CELLS_PER_DEGREE,
            "lng": np.rint(lng[sample_rows] * CELLS_PER_DEGREE) / CELLS_PER_DEGREE,
            "listings": np.bincount(groups, minlength=group_count),
            "price_yuan": np.bincount(groups, cargo.table["price_yuan"].to_numpy(), group_count).round(2),
            "place": cargo.table["origin"].take(sample_rows),
        }
        return cls(groups, pa.table(columns))

    def build_totals(self, hauled_rows: np.ndarray) -> pa.Table:
        """Return the `market` table. A listing that several drivers hauled in private markets counts once."""
        hauled_counts = np.bincount(self.group_indexes[np.unique(hauled_rows)], minlength=len(self.table))
        table = self.table.add_column(self.table.column_names.index("place"), "hauled", [hauled_counts])
        sort_keys = [(name, "ascending") for name in ("day", "lat", "lng")]
        return table.filter(table["day"].to_numpy() >= 0).sort_by(sort_keys)


def get_cell_keys(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """Return an integer that identifies each point's map cell."""
    north, east = np.rint(lat * CELLS_PER_DEGREE), np.rint(lng * CELLS_PER_DEGREE)
    return (north * _CELLS_PER_ROW + east).astype(np.int64)


def encode_groups(keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each key's group index and the number of groups. Hashing is faster than `np.unique`'s sort."""
    encoded = pa.array(keys).dictionary_encode()
    return encoded.indices.to_numpy(), len(encoded.dictionary)
