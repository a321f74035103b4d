"""Recognises the totals and subtotals in a user's table, which must not be analysed as units."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import Bounds, LinearConstraint, milp, nnls

from fleet.io.columns import InputTable
from fleet.review.data.periods import VOCABULARY

_TOTAL_NAME = re.compile("|".join(VOCABULARY["total_patterns"]))
_POSSIBLE_TOTAL_NAME = re.compile("|".join(VOCABULARY["possible_total_patterns"]))
_MIN_EVIDENCE_BITS = 14
"""A match must be 2**14 times less likely by chance than the number of subsets searched would explain."""
_MAX_SEARCHED_TOTALS = 40
_MAX_SEARCHED_UNITS = 500
_MAX_SEARCHED_PERIODS = 400
_MAX_GROUPINGS = 8
_MAX_INTEGER_PARTS = 40


def find_total_labels(table: InputTable, column: str) -> list[str]:
    """Return the values of `column` that can only name a total, such as "North subtotal" or 合计."""
    labels = table.read_texts(column).drop_null().unique().to_pylist()
    return sorted(label for label in labels if _TOTAL_NAME.fullmatch(_normalize_label(label)))


def drop_labelled_rows(table: InputTable, column: str, labels: Collection[str]) -> InputTable:
    """Return `table` without the rows that have one of `labels` in `column`."""
    is_dropped = pc.is_in(table.read_texts(column), pa.array(labels, pa.string()))
    return select_rows(table, ~np.asarray(is_dropped))


def select_rows(table: InputTable, mask: np.ndarray) -> InputTable:
    """Return the rows of `table` in `mask`. Errors still give each row's location in the file."""
    if mask.all():
        return table
    rows = np.flatnonzero(mask)
    return replace(table, table=table.table.take(rows), locate_row=lambda row: table.locate_row(rows[row]))


def read_groupings(table: InputTable, unit_column: str, rows: np.ndarray) -> list[np.ndarray]:
    """Return the labels at `rows` of each text column that could group the units, such as a region."""
    names = [
        field.name
        for field in table.table.schema
        if pa.types.is_string(field.type) and field.name != unit_column
    ]
    columns = (np.array(table.table[name].take(rows).fill_null("").to_pylist(), object) for name in names)
    groupings = (labels for labels in columns if 1 < len(set(labels)) <= len(rows) / 2)
    return list(islice(groupings, _MAX_GROUPINGS))


def find_total_units(
    names: list[str], outcome: np.ndarray, groupings: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Return a mask of the units whose values show that they are totals of other units.

    Args:
        names: The unit names, in the order of the file.
        outcome: A row for each of those units, and a column for each period.
        groupings: For each other text column, such as a region, each unit's label in it.
    """
    sizes = np.nansum(np.abs(outcome), axis=1) / np.maximum(np.isfinite(outcome).sum(axis=1), 1)
    is_total = np.array([bool(_POSSIBLE_TOTAL_NAME.fullmatch(_normalize_label(name))) for name in names])
    is_total &= sizes > 1.5 * np.median(sizes)
    # A subtotal has its group's label as its own label or as its name, and is the largest in that group.
    groups = (np.where(pd.Index(names).isin(labels), names, labels) for labels in groupings)
    ranks = [np.arange(len(names)), *(np.argsort(np.lexsort((sizes, labels))) for labels in groups)]
    # Removing the subtotals can reveal a grand total. The slower search runs if the first finds nothing.
    while len(rows := np.flatnonzero(~is_total & (sizes > 0))) > 2:
        search = _SumSearch(outcome[rows])
        found = [row for rank in ranks for row in search.find_adjacent_sums(np.argsort(rank[rows]))]
        if not (found := found or list(search.find_scattered_sums())):
            break
        is_total[rows[found]] = True
    return is_total


def _normalize_label(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).casefold().replace("_", " ")
    return re.sub(r"(?<=[^\x00-\x7f])\s+(?=[^\x00-\x7f])", "", text).strip(" *-=:.。()[]【】")


class _SumSearch:
    """Finds the rows of a matrix of units by periods that equal a sum of other rows, up to rounding."""

    def __init__(self, outcome: np.ndarray) -> None:
        self._outcome, self._values = outcome, np.nan_to_num(outcome)
        counts = np.isfinite(outcome).sum(axis=0)
        self._search_values = self._values[:, counts >= np.median(counts)][:, :_MAX_SEARCHED_PERIODS]
        self._resolutions = np.full(len(outcome), 1e-7 * np.abs(self._values).max())
        for decimals in range(6, -1, -1):
            is_rounded = (np.abs(self._values - self._values.round(decimals)) < 1e-8).all(axis=1)
            self._resolutions[is_rounded] = 10.0**-decimals

    def find_adjacent_sums(self, row_order: np.ndarray) -> Iterator[int]:
        """Yield each row that is the sum of all others, or of a run of rows next to it in `row_order`."""
        values, rows = self._search_values, np.arange(len(self._values))
        for row in np.flatnonzero(self._is_close(values, values.sum(axis=0) - values, len(rows))).tolist():
            if self._verify_sum(row, np.delete(rows, row), math.log2(len(rows))):
                yield row
        for order in (row_order, row_order[::-1]):
            prefix_sums = np.vstack([np.zeros(values.shape[1]), values[order].cumsum(axis=0)])
            # The prefix that precedes the parts equals the prefix before the total, minus the total.
            sums, targets = prefix_sums.sum(axis=1), (prefix_sums[:-1] - values[order]).sum(axis=1)
            ranked = np.argsort(sums)
            starts = ranked[np.searchsorted((sums[ranked][1:] + sums[ranked][:-1]) / 2, targets)]
            run_sums = prefix_sums[:-1] - prefix_sums[starts]
            is_close = self._is_close(values[order], run_sums, rows - starts) & (rows - starts > 1)
            for index in np.flatnonzero(is_close):
                if self._verify_sum(order[index], order[starts[index] : index], 2 * math.log2(len(rows))):
                    yield int(order[index])

    def find_scattered_sums(self) -> Iterator[int]:
        """Yield each of the largest rows that is the sum of any subset of the smaller rows."""
        values = self._search_values
        if len(values) > _MAX_SEARCHED_UNITS:
            return
        sizes, is_dependent = np.abs(values).sum(axis=1), self._find_dependent_rows()
        for row in np.argsort(-sizes, kind="stable")[:_MAX_SEARCHED_TOTALS].tolist():
            candidates = np.flatnonzero(sizes < sizes[row])
            is_observed = values[row] != 0
            if len(candidates) < 2 or is_observed.sum() < 3 or (is_observed.all() and not is_dependent[row]):
                continue
            tolerance = self._resolutions[row] * math.sqrt(len(candidates))
            matrix, target = values[candidates][:, is_observed].T, values[row, is_observed]
            parts = candidates[_select_subset(matrix / tolerance, target / tolerance)]
            subset_bits = math.log2(len(values) * math.comb(len(candidates), len(parts)))
            if len(parts) > 1 and self._verify_sum(row, parts, subset_bits):
                yield row

    def _find_dependent_rows(self) -> np.ndarray:
        """Return a mask of the rows that a ridge regression on the other rows fits to within rounding."""
        values, resolution = self._search_values, self._resolutions.max()
        triangle = np.linalg.qr(np.vstack([values.T, resolution * np.eye(len(values))]), mode="r")
        residuals = 1 / np.linalg.norm(np.linalg.inv(triangle), axis=1)
        return residuals <= 2 * resolution * math.sqrt(values.size)

    def _is_close(self, totals: np.ndarray, sums: np.ndarray, part_counts: np.ndarray | int) -> np.ndarray:
        """Return a mask of the rows that match `sums` in at least half of the periods."""
        tolerances = np.reshape(self._resolutions.max() * (np.sqrt(np.abs(part_counts)) + 1), (-1, 1))
        return (np.abs(totals - sums) <= tolerances).mean(axis=1) >= 0.5

    def _verify_sum(self, row: int, parts: np.ndarray, subset_bits: float) -> bool:
        """Return whether `row` matches the sum of `parts` too closely to be one of 2**subset_bits chances."""
        errors = np.abs(self._outcome[row] - self._values[parts].sum(axis=0))
        resolutions = self._resolutions[[row, *parts]]
        is_match = errors <= resolutions.sum() / 2
        # A total may include the value of a part whose own cell is missing.
        is_unknown = np.isnan(errors) | np.isnan(self._outcome[parts]).any(axis=0)
        if not (is_match | is_unknown).all() or (match_count := is_match.sum()) < 2:
            return False
        # Parts that only follow a common trend match by their levels alone, so that trend is no evidence.
        part_values = self._values[parts][:, is_match]
        trend = part_values.sum(axis=0, keepdims=True)
        noise = np.linalg.norm(part_values - part_values @ np.linalg.pinv(trend) @ trend) / match_count**0.5
        window = max(2 * errors[is_match].max(), resolutions.min())
        bits_per_period = math.log2(max(1, math.sqrt(2 * math.pi) * noise / window))
        return bool(np.count_nonzero(trend) * bits_per_period >= subset_bits + _MIN_EVIDENCE_BITS)


def _select_subset(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return a mask of columns of `matrix` whose sum may be within 1 of `target` in each row."""
    column_count = matrix.shape[1]
    weights, residual = nnls(matrix, target, maxiter=50 * column_count)
    is_selected = weights > 0.5
    if residual > math.sqrt(len(target)):
        return np.zeros(column_count, bool)
    if column_count > _MAX_INTEGER_PARTS or np.abs(matrix @ is_selected - target).max() <= 1:
        return is_selected
    # With more units than periods, fractional weights also fit.
    result = milp(
        np.zeros(column_count),
        integrality=np.ones(column_count),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix, target - 1, target + 1),
        options={"node_limit": 50},
    )
    return is_selected if result.x is None else result.x > 0.5
