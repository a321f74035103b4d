"""Training examples: cells that have a site, and nearby cells that have none."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fleet.siting.grid import get_cell_points
from fleet.siting.options import SamplingSettings
from fleet.siting.places import PlaceTable

MAX_POSITIVES = 60_000
"""More sites than this add time and no accuracy, so a random sample of them is used."""


@dataclass(frozen=True)
class CellExamples:
    """Cells, whether each has a site, and the weight of each in training."""

    cells: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def select_rows(self, rows: np.ndarray) -> "CellExamples":
        return CellExamples(self.cells[rows], self.labels[rows], self.weights[rows])


def sample_examples(
    places: PlaceTable, weights: np.ndarray, is_visible: np.ndarray, sampling: SamplingSettings, seed: int
) -> CellExamples:
    """Return positive and negative examples, sorted by cell. A negative has the weight of its site.

    A negative always contains a visible place, so a positive must too. Otherwise an empty cell would imply
    a site, and the model would recommend empty land.

    Args:
        places: The table of places.
        weights: For each place, its weight as a site, or 0 if it is not one.
        is_visible: For each place, whether the features count it.
        sampling: The number of negatives for each site, and their maximum distance from it.
        seed: The seed of the random draws.
    """
    rng = np.random.default_rng(seed)
    site_cells, cell_indexes = np.unique(places.cells[weights > 0], return_inverse=True)
    site_weights = np.zeros(len(site_cells))
    np.maximum.at(site_weights, cell_indexes, weights[weights > 0])
    occupied_cells = np.unique(places.cells[is_visible])
    other_cells = np.setdiff1d(occupied_cells, site_cells, assume_unique=True)
    positives = rng.permutation(len(site_cells))[:MAX_POSITIVES]
    tree, other_weights = KDTree(get_cell_points(other_cells)), np.zeros(len(other_cells))
    for site_index, point in zip(positives, get_cell_points(site_cells[positives]), strict=True):
        in_range = np.array(tree.query_ball_point(point, sampling.radius_m), int)
        negatives = rng.permutation(in_range[other_weights[in_range] == 0])[: sampling.negatives]
        other_weights[negatives] = site_weights[site_index]
    positives = positives[np.isin(site_cells[positives], occupied_cells)]
    cells = np.r_[site_cells[positives], other_cells[other_weights > 0]]
    cell_weights = np.r_[site_weights[positives], other_weights[other_weights > 0]]
    labels = np.arange(len(cells)) < len(positives)
    return CellExamples(cells, labels, cell_weights).select_rows(np.argsort(cells))
