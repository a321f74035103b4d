"""Converts the scene model's prediction for one location into named categories, brands and addresses."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fleet.core.errors import FleetError
from fleet.siting.embeddings import PlaceEmbeddings
from fleet.siting.geocoder import MAX_LANDMARK_METRES, Geocoder
from fleet.siting.grid import rank_descending, select_spaced
from fleet.siting.results import GeocodedLocation, SceneItem, SceneResult, SimilarLocation
from fleet.siting.scene_model import SceneCatalogue, SceneModel

NEARBY_METRES = 300
SIMILAR_COUNT = 3
SIMILAR_SPACING_METRES = 1000
"""The minimum distance of the similar locations from the query location and from each other."""


class SceneRecommender:
    """Recommends categories and brands. Its model is trained on the geocoder's places on first use."""

    def __init__(self, geocoder: Geocoder, seed: int) -> None:
        self._geocoder, self._places, self._seed = geocoder, geocoder.places, seed

    def recommend_items(self, location: GeocodedLocation, max_count: int) -> SceneResult:
        """Return the best `max_count` categories and brands. Raise FleetError if no place is near."""
        if not len(self._geocoder.find_rows_within(location, MAX_LANDMARK_METRES)):
            distance = f"{MAX_LANDMARK_METRES} m of {location.name}"
            raise FleetError(f"the table has no place within {distance}, so nothing to go by")
        places, catalogue = self._places, self._model.catalogue
        nearby_rows = self._geocoder.find_rows_within(location, NEARBY_METRES)
        prediction = self._model.predict_shares(catalogue.find_neighbours(location.lat, location.lng))

        def rank_items(
            shares: np.ndarray, item_codes: np.ndarray, place_codes: np.ndarray, names: Sequence[str]
        ) -> list[SceneItem]:
            informative_codes, items = place_codes[places.is_informative[places.category_codes]], []
            for index in rank_descending(shares)[:max_count]:
                code, share = item_codes[index], float(shares[index])
                lift = share / float(np.mean(informative_codes == code))
                items.append(SceneItem(names[code], share, lift, list(place_codes[nearby_rows]).count(code)))
            return items

        shares = prediction.category_shares[0]
        categories = rank_items(shares, catalogue.category_codes, places.category_codes, places.categories)
        shares = prediction.brand_shares[0]
        brands = rank_items(shares, catalogue.brand_codes, places.brand_codes, places.brands)
        similar_locations = self._select_distinct(location, prediction.similar_rows[0])
        return SceneResult(location, categories, brands, similar_locations)

    def _select_distinct(self, location: GeocodedLocation, rows: np.ndarray) -> list[SimilarLocation]:
        """Return the first few of the places `rows` that are far from `location` and from each other."""
        places, spacing = self._places, SIMILAR_SPACING_METRES
        rows = rows[~np.isin(rows, self._geocoder.find_rows_within(location, spacing))]
        rows = rows[select_spaced(places.points[rows], -np.arange(len(rows)), SIMILAR_COUNT, spacing)]
        coordinates = zip(places.lat[rows].tolist(), places.lng[rows].tolist(), strict=True)
        return [SimilarLocation(self._geocoder.get_address(lat, lng), lat, lng) for lat, lng in coordinates]

    @cached_property
    def _model(self) -> SceneModel:
        examples = SceneCatalogue(self._places).sample_locations("place", self._seed)
        embeddings = PlaceEmbeddings(self._places, np.ones(len(self._places), bool))
        return SceneModel(examples, embeddings, "both")
