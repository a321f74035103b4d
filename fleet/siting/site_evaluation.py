"""Spatially blocked cross-validation of the site model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from fleet.core.errors import FleetError
from fleet.siting.cross_validation import compute_ndcg, split_blocks
from fleet.siting.features import FeatureExtractor, FeatureVocabulary
from fleet.siting.grid import CellPrefixSums, get_blocks, rank_descending
from fleet.siting.layers import FeatureLayer
from fleet.siting.options import SamplingSettings
from fleet.siting.places import PlaceTable
from fleet.siting.results import RankingMetrics, SiteEvaluation
from fleet.siting.sampling import sample_examples
from fleet.siting.site_model import predict_scores, train_booster
from fleet.siting.targets import SiteTarget

RANKING_DEPTH = 20
DENSITY_RADIUS_METRES = 220


def evaluate_site_model(
    places: PlaceTable,
    target: SiteTarget,
    layers: Sequence[FeatureLayer] = (),
    sampling: SamplingSettings | None = None,
    fold_count: int = 5,
    shuffle: bool = False,
    seed: int = 0,
) -> SiteEvaluation:
    """Train a model for each fold, and measure it on the fold's held-out blocks.

    Only the target's own sites are tested. The brands to borrow from are chosen again from each fold's
    training blocks. `shuffle` permutes the labels, which gives an AUC near 0.5 unless there is a leak.

    Raises:
        FleetError: There are too few examples, or they lie in too few blocks.
    """
    sampling, is_visible = sampling or SamplingSettings(), target.is_visible
    examples = sample_examples(places, target.is_site.astype(float), is_visible, sampling, seed)
    target.check_example_counts(examples)
    if shuffle:
        examples = replace(examples, labels=np.random.default_rng(seed).permutation(examples.labels))
    cells, vocabulary = np.unique(places.cells[is_visible]), FeatureVocabulary.from_places(places, is_visible)
    features = FeatureExtractor(places, is_visible, vocabulary, layers).compute_features(cells)
    has_site = np.isin(cells, places.cells[target.is_site])
    example_rows = np.searchsorted(cells, examples.cells)
    scores, fold_aucs, ranked_folds = np.zeros(len(cells)), [], []
    for blocks in split_blocks(examples.cells, fold_count):
        training = examples
        if target.is_borrowable.any() and not shuffle:
            weights, _ = target.compute_weights(places, ~np.isin(get_blocks(places.cells), blocks))
            training = sample_examples(places, weights, is_visible, sampling, seed)
        training = training.select_rows(~np.isin(get_blocks(training.cells), blocks))
        if training.labels.all() or not training.labels.any():
            raise FleetError(f"the sites of {target.name} lie in too few blocks to hold any out")
        booster = train_booster(features[np.searchsorted(cells, training.cells)], training, seed)
        is_held_out = np.isin(get_blocks(cells), blocks)
        scores[is_held_out] = predict_scores(booster, features[is_held_out])
        is_test = is_held_out[example_rows]
        if len(set(examples.labels[is_test])) == 2:
            fold_aucs.append(float(roc_auc_score(examples.labels[is_test], scores[example_rows[is_test]])))
        if has_site[is_held_out].any():
            ranked_folds.append(is_held_out)
    place_counts = CellPrefixSums(places.cells[is_visible], np.ones((is_visible.sum(), 1)))
    densities = place_counts.sum_within(cells, DENSITY_RADIUS_METRES)[:, 0]
    positive_count, negative_count = int(examples.labels.sum()), int((~examples.labels).sum())
    return SiteEvaluation(
        target=target.name,
        auc=float(roc_auc_score(examples.labels, scores[example_rows])),
        accuracy=float(np.mean((scores[example_rows] > 0.5) == examples.labels)),
        majority_rate=max(positive_count, negative_count) / len(example_rows),
        fold_aucs=fold_aucs,
        positive_count=positive_count,
        negative_count=negative_count,
        shuffled=shuffle,
        ranking=_measure_ranking(scores, has_site, ranked_folds),
        density_ranking=_measure_ranking(densities, has_site, ranked_folds),
        site_rate=float(np.mean([has_site[mask].mean() for mask in ranked_folds])),
    )


def _measure_ranking(scores: np.ndarray, has_site: np.ndarray, folds: list[np.ndarray]) -> RankingMetrics:
    """Rank the cells of each mask in `folds` by `scores`, and return the means of the metrics."""
    precisions, ndcgs, recalls = [], [], []
    for mask in folds:
        hits = has_site[mask][rank_descending(scores[mask])]
        precisions.append(hits[:RANKING_DEPTH].mean())
        ndcgs.append(compute_ndcg(scores[None, mask], has_site[None, mask], RANKING_DEPTH)[0])
        recalls.append(hits[: max(len(hits) // 10, 1)].sum() / hits.sum())
    return RankingMetrics(float(np.mean(precisions)), float(np.mean(ndcgs)), float(np.mean(recalls)))
