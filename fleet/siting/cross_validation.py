"""Spatial cross-validation folds, and the NDCG ranking metric."""

import numpy as np
from sklearn.model_selection import GroupKFold

from fleet.core.errors import FleetError
from fleet.siting.grid import get_blocks, rank_descending


def split_blocks(cells: np.ndarray, fold_count: int) -> list[np.ndarray]:
    """Return the held-out geohash-5 blocks of each fold, balanced by their share of `cells`.

    Folds consist of complete blocks, so that a test cell's neighbours are rarely training cells.

    Raises:
        FleetError: `cells` cover fewer than `fold_count` blocks.
    """
    blocks = get_blocks(cells)
    if (count := len(np.unique(blocks))) < fold_count:
        hint = f"try folds={count}" if count > 1 else "the table must cover a larger area"
        raise FleetError(f"folds={fold_count} needs as many geohash-5 blocks (5 km), not {count}; {hint}")
    return [np.unique(blocks[rows]) for _, rows in GroupKFold(fold_count).split(blocks, groups=blocks)]


def compute_ndcg(scores: np.ndarray, is_relevant: np.ndarray, depth: int) -> np.ndarray:
    """Return the NDCG@`depth` of each row of `scores`. Each row must have a relevant item."""
    depth = min(depth, scores.shape[1])
    discounts = 1 / np.log2(np.arange(depth) + 2)
    gains = np.take_along_axis(is_relevant, rank_descending(scores)[:, :depth], axis=1) @ discounts
    return gains / np.cumsum(discounts)[np.minimum(is_relevant.sum(axis=1), depth) - 1]
