"""Spatially blocked cross-validation of the scene model, against a popularity baseline."""

from collections import defaultdict
from typing import get_args

import numpy as np

from fleet.siting.cross_validation import compute_ndcg, split_blocks
from fleet.siting.embeddings import PlaceEmbeddings
from fleet.siting.grid import get_blocks
from fleet.siting.places import PlaceTable
from fleet.siting.results import SceneEvaluation, SceneMetrics, WithheldUnit
from fleet.siting.scene_model import SceneCatalogue, SceneInputs, SceneModel

RANKING_DEPTH = 10


def evaluate_scene_model(
    places: PlaceTable, withheld: WithheldUnit = "place", fold_count: int = 5, seed: int = 0
) -> SceneEvaluation:
    """Predict each held-out location's items with each of SceneInputs, and with the baseline "commonest".

    Raises:
        FleetError: There are too few categories, places or blocks.
    """
    catalogue = SceneCatalogue(places)
    examples = catalogue.sample_locations(withheld, seed)
    cells = places.cells[examples.place_rows]
    rows_by_variant = defaultdict[str, list[np.ndarray]](list)
    for blocks in split_blocks(cells, fold_count):
        is_held_out = np.isin(get_blocks(cells), blocks)
        training, test = examples.select_rows(~is_held_out), examples.select_rows(is_held_out)
        embeddings = PlaceEmbeddings(places, ~np.isin(get_blocks(places.cells), blocks))
        has_category = (test.membership @ catalogue.category_matrix).toarray() > 0
        has_brand = (test.membership @ catalogue.brand_matrix).toarray() > 0
        for inputs in get_args(SceneInputs):
            model = SceneModel(training, embeddings, inputs)
            prediction = model.predict_shares(test.neighbours)
            shares = prediction.category_shares, prediction.brand_shares
            rows_by_variant[inputs].append(_measure_locations(*shares, has_category, has_brand))
        repeats = len(test.place_rows), 1
        shares = np.tile(model.popularity, repeats), np.tile(model.brand_site_counts, repeats)
        rows_by_variant["commonest"].append(_measure_locations(*shares, has_category, has_brand))
    metrics = {variant: _average_metrics(np.vstack(rows)) for variant, rows in rows_by_variant.items()}
    gain = metrics["both"].ndcg_at_10 / metrics["commonest"].ndcg_at_10 - 1
    return SceneEvaluation(withheld, len(cells), gain, metrics)


def _measure_locations(
    category_shares: np.ndarray, brand_shares: np.ndarray, has_category: np.ndarray, has_brand: np.ndarray
) -> np.ndarray:
    """Return a row for each location: its NDCG, its brand NDCG or NaN, and its accuracy at 1:1 and at 4:1."""
    has_chain, brand_ndcg = has_brand.any(axis=1), np.full(len(has_brand), np.nan)
    if has_chain.any():
        brand_ndcg[has_chain] = compute_ndcg(brand_shares[has_chain], has_brand[has_chain], RANKING_DEPTH)
    accuracies, absent_counts = [], np.maximum((~has_category).sum(axis=1), 1)
    for ratio in (1, 4):
        # This is Bayes' rule for uniformly drawn false pairs, so no threshold is fitted.
        is_accepted = category_shares * ratio > 1 / category_shares.shape[1]
        true_positive_rate = (is_accepted & has_category).sum(axis=1) / has_category.sum(axis=1)
        false_positive_rate = (is_accepted & ~has_category).sum(axis=1) / absent_counts
        accuracies.append((ratio * true_positive_rate + 1 - false_positive_rate) / (ratio + 1))
    ndcg = compute_ndcg(category_shares, has_category, RANKING_DEPTH)
    return np.column_stack([ndcg, brand_ndcg, *accuracies])


def _average_metrics(rows: np.ndarray) -> SceneMetrics:
    ndcg, _, accuracy, accuracy_4_to_1 = rows.mean(axis=0).tolist()
    brand_ndcg = None if np.isnan(rows[:, 1]).all() else float(np.nanmean(rows[:, 1]))
    return SceneMetrics(ndcg, brand_ndcg, accuracy, accuracy_4_to_1)
