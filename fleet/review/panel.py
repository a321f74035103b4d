"""The panel: a matrix of units by periods, which is the input of every method and check."""

from collections.abc import Sequence
from dataclasses import field, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from fleet.review.stored_schema import stored_dataclass

NEVER = 2**30
"""The start index of a unit that is never treated."""


def _to_read_only_array(dtype: type, values: Sequence[object]) -> np.ndarray:
    array: np.ndarray = np.array(values, dtype)
    array.flags.writeable = False
    return array


_LIST_SERIALIZER = PlainSerializer(np.ndarray.tolist)
FloatArray = Annotated[np.ndarray, PlainValidator(partial(_to_read_only_array, float)), _LIST_SERIALIZER]
IntArray = Annotated[np.ndarray, PlainValidator(partial(_to_read_only_array, int)), _LIST_SERIALIZER]


@stored_dataclass("units", "periods", "outcome", "starts", "parts", "predictors", "segments", eq=False)
class Panel:
    """The outcome of each unit in each period, and the period in which each unit's treatment starts."""

    units: tuple[str, ...]
    periods: tuple[str, ...]
    outcome: FloatArray
    """A row for each unit and a column for each period. NaN is a missing value."""
    starts: IntArray
    """The index of each unit's first treated period, or NEVER for a control."""
    parts: dict[str, FloatArray] = field(default_factory=dict)
    predictors: dict[str, FloatArray] = field(default_factory=dict)
    segments: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each unit's label in each segment column."""

    @property
    def is_treated(self) -> np.ndarray:
        """A mask of the units that are treated in any period."""
        return self.starts < NEVER

    @property
    def treated_count(self) -> int:
        return int(self.is_treated.sum())

    @property
    def control_count(self) -> int:
        return len(self.units) - self.treated_count

    @property
    def control_outcome(self) -> np.ndarray:
        return self.outcome[~self.is_treated]

    @property
    def cohorts(self) -> np.ndarray:
        """The distinct start indexes of the treated units, in ascending order."""
        return np.unique(self.starts[self.is_treated])

    @property
    def first_start(self) -> int:
        """The index of the first treated period, which is also the number of pre-treatment periods."""
        return int(self.starts.min())

    @property
    def is_under_treatment(self) -> np.ndarray:
        """A mask of the treated units' cells from their start on."""
        return np.arange(len(self.periods)) >= self.starts[:, None]

    @property
    def is_post(self) -> np.ndarray:
        """A mask of the cells from each unit's start on. For a control, that is from `first_start` on."""
        starts = np.where(self.is_treated, self.starts, self.first_start)
        return np.arange(len(self.periods)) >= starts[:, None]

    @property
    def is_missing(self) -> np.ndarray:
        """A mask of the cells that have no outcome."""
        return np.isnan(self.outcome)

    @property
    def pre_means(self) -> np.ndarray:
        """Each unit's mean outcome before treatment."""
        return np.nanmean(np.where(self.is_post, np.nan, self.outcome), axis=1)

    @property
    def tolerance(self) -> float:
        """The size below which a difference in the outcome is floating-point error."""
        return 1e-9 * float(np.nanmax(np.abs(self.outcome))) or 1e-12

    def get_unit_names(self, mask: np.ndarray) -> tuple[str, ...]:
        return tuple(self.units[row] for row in np.flatnonzero(mask))

    def select_units(self, mask: np.ndarray) -> "Panel":
        """Return a panel of the units for which `mask` is true."""
        rows = np.flatnonzero(mask)
        segments = {name: tuple(labels[row] for row in rows) for name, labels in self.segments.items()}
        panel = self._slice_matrices(rows)
        return replace(panel, units=self.get_unit_names(mask), starts=self.starts[rows], segments=segments)

    def select_periods(self, mask: np.ndarray) -> "Panel":
        """Return a panel of the periods in `mask`. A unit that starts after all of them becomes a control."""
        columns = np.flatnonzero(mask)
        starts = np.searchsorted(columns, self.starts)
        starts[starts == len(columns)] = NEVER
        periods = tuple(self.periods[column] for column in columns)
        return replace(self._slice_matrices(np.s_[:, columns]), periods=periods, starts=starts)

    def drop_cells(self, mask: np.ndarray) -> "Panel":
        """Return a copy in which the outcome is missing where `mask` is true."""
        return replace(self, outcome=np.where(mask, np.nan, self.outcome))

    def drop_incomparable(self) -> "Panel | None":
        """Return the comparable part of the panel, or None if it has no treated unit or no control.

        A period needs a value in both groups, and a unit needs a value both before and after its start.
        """
        panel = self
        while panel.treated_count and panel.control_count:
            observed = ~panel.is_missing
            period_mask = observed[panel.is_treated].any(axis=0) & observed[~panel.is_treated].any(axis=0)
            unit_mask = (observed & panel.is_post).any(axis=1) & (observed & ~panel.is_post).any(axis=1)
            if period_mask.all() and unit_mask.all():
                return panel
            panel = panel.select_units(unit_mask) if period_mask.all() else panel.select_periods(period_mask)
        return None

    def _slice_matrices(self, index: np.ndarray | tuple[slice, np.ndarray]) -> "Panel":
        parts = {name: matrix[index] for name, matrix in self.parts.items()}
        predictors = {name: matrix[index] for name, matrix in self.predictors.items()}
        return replace(self, outcome=self.outcome[index], parts=parts, predictors=predictors)


def to_log_scale(values: np.ndarray) -> np.ndarray:
    """Return the natural logarithm of `values`, with NaN where a value is not positive."""
    return np.log(np.where(values > 0, values, np.nan))
