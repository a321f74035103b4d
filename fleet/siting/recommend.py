"""Trains a site model, and recommends the best cells with the reasons for their scores."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from fleet.core.errors import FleetError
from fleet.siting.features import FeatureExtractor, FeatureTopic, FeatureVocabulary
from fleet.siting.geocoder import CandidateRegion, Geocoder
from fleet.siting.grid import encode_geohash, get_cell_centres, get_cell_points, select_spaced
from fleet.siting.layers import FeatureLayer
from fleet.siting.neighbours import split_batches
from fleet.siting.options import SamplingSettings
from fleet.siting.places import PlaceTable
from fleet.siting.results import RecommendedSite
from fleet.siting.sampling import sample_examples
from fleet.siting.site_model import FeatureSpec, SiteModel, predict_scores, train_booster
from fleet.siting.targets import SiteTarget

REASON_COUNT = 4


def train_site_model(
    places: PlaceTable,
    target: SiteTarget,
    layers: Sequence[FeatureLayer] = (),
    sampling: SamplingSettings | None = None,
    seed: int = 0,
) -> SiteModel:
    """Return a model that is trained on all of `places`. Raise FleetError if there are too few examples."""
    weights, source_brands = target.compute_weights(places, np.ones(len(places), bool))
    examples = sample_examples(places, weights, target.is_visible, sampling or SamplingSettings(), seed)
    target.check_example_counts(examples)
    spec = FeatureSpec(
        target=target.name,
        is_brand=target.is_brand,
        borrow=bool(target.is_borrowable.any()),
        source_brands=tuple(source_brands),
        vocabulary=FeatureVocabulary.from_places(places, target.is_visible),
        layer_names=tuple(layer.name for layer in layers),
    )
    extractor = FeatureExtractor(places, target.is_visible, spec.vocabulary, layers)
    return SiteModel(spec, train_booster(extractor.compute_features(examples.cells), examples, seed))


def recommend_sites(
    model: SiteModel,
    geocoder: Geocoder,
    layers: Sequence[FeatureLayer] = (),
    region: CandidateRegion | None = None,
    max_count: int = 10,
    spacing_metres: float = 500,
) -> list[RecommendedSite]:
    """Return the best cells that have no site yet and, like the training examples, contain another place.

    Args:
        model: A model, which may have been trained on another table.
        geocoder: The source of the places and of the results' addresses.
        layers: Layers with the names that the model was trained with, in any order.
        region: The region to search, or None for the whole table.
        max_count: The maximum number of results.
        spacing_metres: The minimum distance between results, and from a brand's existing sites.

    Raises:
        FleetError: The layers differ from the model's, or no cell is a candidate.
    """
    places, spec = geocoder.places, model.spec
    layer_by_name = {layer.name: layer for layer in layers}
    if set(layer_by_name) != set(spec.layer_names):
        expected, actual = (", ".join(names) or "none" for names in (spec.layer_names, layer_by_name))
        raise FleetError(f"the model was trained with the layers: {expected}; given: {actual}")
    target = SiteTarget.from_spec(places, spec)
    cells = np.setdiff1d(places.cells[target.is_visible], places.cells[target.is_site])
    if region:
        cells = cells[region.contains(*get_cell_centres(cells))]
    if target.is_brand and target.is_site.any():
        nearest_site_metres, _ = KDTree(places.points[target.is_site]).query(get_cell_points(cells))
        cells = cells[nearest_site_metres >= spacing_metres]
    if not len(cells):
        scope = f" in {region.name}" if region else ""
        raise FleetError(f"the table has no free cell with other places{scope}")

    layers = [layer_by_name[name] for name in spec.layer_names]
    extractor = FeatureExtractor(places, target.is_visible, spec.vocabulary, layers)
    batches = (extractor.compute_features(cells[batch]) for batch in split_batches(len(cells)))
    scores = np.concatenate([predict_scores(model.booster, features) for features in batches])
    selected = select_spaced(get_cell_points(cells), scores, max_count, spacing_metres)
    features = extractor.compute_features(cells[selected])
    contribution_rows = np.asarray(model.booster.predict(features, pred_contrib=True, num_threads=1))
    column_topics, sites = extractor.get_column_topics(), []
    for cell, score, contributions in zip(cells[selected], scores[selected], contribution_rows, strict=True):
        totals = defaultdict[FeatureTopic, float](float)
        for topic, contribution in zip(column_topics, contributions[:-1].tolist(), strict=True):
            totals[topic] += contribution
        main_topics = sorted(totals, key=lambda topic: -abs(totals[topic]))[:REASON_COUNT]
        reasons = [extractor.build_reason(cell, topic, totals[topic]) for topic in main_topics]
        remainder = float(contributions.sum()) - sum(reason.contribution for reason in reasons)
        lat, lng = (round(float(degrees), 6) for degrees in get_cell_centres(cell))
        address = geocoder.get_address(lat, lng)
        sites.append(RecommendedSite(encode_geohash(lat, lng), lat, lng, address, score, reasons, remainder))
    return sites
