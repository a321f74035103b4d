"""The scene model, which estimates the categories and the chains that suit a location.

It is collaborative filtering with locations as users, and categories and chains as items. A ridge regression
from a location's surroundings to its categories defines the similarity of two locations. The most similar
training locations then vote for the items that they contain.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from fleet.core.errors import FleetError
from fleet.siting.embeddings import PlaceEmbeddings
from fleet.siting.grid import get_cell_points, rank_descending, to_cartesian
from fleet.siting.neighbours import NearestPlaces, build_sparse_rows, encode_one_hot, split_batches
from fleet.siting.places import PlaceTable
from fleet.siting.results import WithheldUnit

SceneInputs = Literal["both", "counts", "embeddings"]
"""How the surroundings are described: by counts of categories, by embeddings, or by both."""

NEIGHBOUR_COUNT = 128
DECAY_LENGTHS_METRES = (20, 60, 200, 600)
DUPLICATE_METRES = 2
"""Any place this close is withheld with a location, because it is often the same shop listed twice."""
MIN_NEIGHBOUR_METRES = 10
VOTER_COUNT = 200
MIN_LOCATIONS, MAX_LOCATIONS = 50, 40_000
MAX_CATEGORIES = 120
MAX_CHAINS = 2000
RIDGE_PENALTY = 30
BRAND_PRIOR_VOTES = 40
OUTLET_METRES, OUTLET_FACTOR = 150, 0.3
"""A chain's share is multiplied by OUTLET_FACTOR if it already has an outlet within OUTLET_METRES."""


@dataclass(frozen=True)
class SceneExamples:
    """Locations whose places are known, with neighbours that exclude those places."""

    catalogue: "SceneCatalogue"
    place_rows: np.ndarray
    """The row of one place of each location."""
    neighbours: NearestPlaces
    membership: csr_array
    """A locations-by-places matrix that is 1 where the location contains the place."""

    def select_rows(self, rows: np.ndarray) -> "SceneExamples":
        indexes, metres = self.neighbours.indexes[rows], self.neighbours.metres[rows]
        neighbours = replace(self.neighbours, indexes=indexes, metres=metres)
        return SceneExamples(self.catalogue, self.place_rows[rows], neighbours, self.membership[rows])


@dataclass(frozen=True)
class ScenePrediction:
    """The scene model's output. Each array has a row for each query location."""

    category_shares: np.ndarray
    """The shares of the catalogue's categories, which sum to about 1."""
    brand_shares: np.ndarray
    """The shares of the catalogue's chains. Each is a part of its category's share."""
    similar_rows: np.ndarray
    """The row of one place of each voting location, most similar first."""


class SceneCatalogue:
    """The items that can be recommended: the informative categories and their chains.

    Attributes:
        category_codes, brand_codes: The items' codes in `places`, most frequent first.
        category_matrix, brand_matrix: One-hot matrices of places by items.
        context_matrix: A one-hot matrix of places by frequent categories, uninformative ones included.
    """

    def __init__(self, places: PlaceTable) -> None:
        self.places, self._tree = places, KDTree(places.points)
        frequent_codes = rank_descending(np.bincount(places.category_codes))[:MAX_CATEGORIES]
        self.category_codes = frequent_codes[places.is_informative[frequent_codes]]
        if len(self.category_codes) < 2:
            raise FleetError("scene needs places of at least 2 categories")
        is_listed = np.isin(places.brand_categories, self.category_codes)
        chain_codes = np.flatnonzero((places.brand_site_counts >= 2) & is_listed)
        self.brand_codes = chain_codes[rank_descending(places.brand_site_counts[chain_codes])[:MAX_CHAINS]]
        one_hot = encode_one_hot(places.category_codes, len(places.categories))
        self.context_matrix = one_hot[:, frequent_codes]
        self.category_matrix = one_hot[:, self.category_codes]
        self.brand_matrix = encode_one_hot(places.brand_codes, len(places.brands))[:, self.brand_codes]

    def sample_locations(self, withheld: WithheldUnit, seed: int) -> SceneExamples:
        """Return at most MAX_LOCATIONS random locations. Each is one place or one cell, by `withheld`."""
        places = self.places
        location_ids = places.cells if withheld == "cell" else np.arange(len(places))
        item_rows = np.flatnonzero(np.isin(places.category_codes, self.category_codes))
        _, first_indexes, inverse = np.unique(location_ids[item_rows], return_index=True, return_inverse=True)
        shape = len(first_indexes), len(places)
        membership = csr_array((np.ones(len(item_rows), np.float32), (inverse, item_rows)), shape)
        sample = np.sort(np.random.default_rng(seed).permutation(len(first_indexes))[:MAX_LOCATIONS])
        rows = item_rows[first_indexes[sample]]
        points = get_cell_points(places.cells[rows]) if withheld == "cell" else places.points[rows]
        neighbours = NearestPlaces.from_query(self._tree, points, NEIGHBOUR_COUNT)
        is_member = location_ids[neighbours.indexes] == location_ids[rows, None]
        neighbours.metres[is_member | (neighbours.metres < DUPLICATE_METRES)] = np.inf
        return SceneExamples(self, rows, neighbours, membership[sample])

    def find_neighbours(self, lat: float, lng: float) -> NearestPlaces:
        """Return a point's neighbours. A place at the point, such as its landmark, counts as adjacent."""
        neighbours = NearestPlaces.from_query(self._tree, to_cartesian(lat, lng), NEIGHBOUR_COUNT)
        return replace(neighbours, metres=np.maximum(neighbours.metres, MIN_NEIGHBOUR_METRES))


class SceneModel:
    """A scene model that is fitted on construction. Fewer than MIN_LOCATIONS examples raise FleetError.

    Attributes:
        popularity: The mean share of each of the catalogue's categories in the examples.
        brand_site_counts: The number of outlets of each of the catalogue's chains in the examples.
    """

    def __init__(self, examples: SceneExamples, embeddings: PlaceEmbeddings, inputs: SceneInputs) -> None:
        if (count := len(examples.place_rows)) < MIN_LOCATIONS:
            raise FleetError(f"too few places for scene: {count}, and {MIN_LOCATIONS} are needed")
        self.catalogue, self._place_rows = examples.catalogue, examples.place_rows
        self._embeddings, self._inputs = embeddings, inputs
        self._category_counts = examples.membership @ self.catalogue.category_matrix
        self._brand_counts = examples.membership @ self.catalogue.brand_matrix
        is_present = (self._category_counts.toarray() > 0).astype(np.float32)
        self._shares = is_present / is_present.sum(axis=1, keepdims=True)
        self.popularity, self.brand_site_counts = self._shares.mean(axis=0), self._brand_counts.sum(axis=0)
        features = self._compute_features(examples.neighbours)
        self._feature_means = features.mean(axis=0)
        features -= self._feature_means
        gram = features.T @ features + RIDGE_PENALTY * np.eye(features.shape[1], dtype=np.float32)
        self._coefficients = np.linalg.solve(gram, features.T @ (self._shares - self.popularity))
        # Without this scaling, the frequent categories alone would determine similarity.
        self._scale = np.maximum(self.popularity, 1e-4) ** -0.25
        self._profiles = features @ self._coefficients * self._scale

    def predict_shares(self, neighbours: NearestPlaces) -> ScenePrediction:
        """Return the items' shares at the query locations: the mean of the vote and the regression."""
        deviations = (self._compute_features(neighbours) - self._feature_means) @ self._coefficients
        voters = self._find_voters(deviations * self._scale)
        votes = build_sparse_rows(voters, np.ones(voters.shape, np.float32), len(self._profiles))
        regression_shares = np.maximum(self.popularity + deviations, self.popularity / 10)
        shares = (votes @ self._shares / voters.shape[1] + regression_shares) / 2
        brand_shares = self._predict_brands(neighbours, votes, shares)
        return ScenePrediction(shares, brand_shares, self._place_rows[voters])

    def _compute_features(self, neighbours: NearestPlaces) -> np.ndarray:
        columns = []
        for decay_metres in DECAY_LENGTHS_METRES:
            weights = neighbours.to_matrix(np.exp(-neighbours.metres / decay_metres))
            total = weights.sum(axis=1)[:, None]
            columns.append(0.15 * np.log(total + 0.01))
            if self._inputs != "embeddings":
                columns.append(np.sqrt((weights @ self.catalogue.context_matrix).toarray() / (total + 0.5)))
            if self._inputs != "counts":
                columns.append(weights @ self._embeddings.place_vectors / (total + 0.5))
        return np.hstack(columns, dtype=np.float32)

    def _find_voters(self, profiles: np.ndarray) -> np.ndarray:
        """Return, for each profile, the indexes of the examples with the nearest profiles, nearest first."""
        count, squared_norms = min(VOTER_COUNT, len(self._profiles) // 4), (self._profiles**2).sum(axis=1)
        voters = []
        for batch in split_batches(len(profiles), 256):
            distances = squared_norms - 2 * profiles[batch] @ self._profiles.T
            nearest = np.argpartition(distances, count, axis=1)[:, :count]
            order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
            voters.append(np.take_along_axis(nearest, order, axis=1))
        return np.vstack(voters)

    def _predict_brands(self, neighbours: NearestPlaces, votes: csr_array, shares: np.ndarray) -> np.ndarray:
        """Divide each category's share among its chains.

        A chain with few votes is ranked by its prior, which grows with the fit of its embedding to the
        surroundings.
        """
        catalogue, embeddings = self.catalogue, self._embeddings
        category_codes = catalogue.places.brand_categories[catalogue.brand_codes]
        columns = np.argmax(category_codes[:, None] == catalogue.category_codes, axis=1)
        prior = (self.brand_site_counts + 0.5) / (self._category_counts.sum(axis=0)[columns] + 1)
        if self._inputs != "counts":
            weights = neighbours.to_matrix(np.exp(-neighbours.metres / 100))
            context_vectors = weights @ embeddings.place_vectors / (weights.sum(axis=1)[:, None] + 0.5)
            brand_vectors = embeddings.brand_vectors[catalogue.brand_codes]
            offsets = brand_vectors - embeddings.category_vectors[category_codes]
            prior = prior * np.exp(context_vectors @ offsets.T)
        brand_votes = (votes @ self._brand_counts).toarray() + BRAND_PRIOR_VOTES * prior
        fractions = brand_votes / ((votes @ self._category_counts).toarray()[:, columns] + BRAND_PRIOR_VOTES)
        is_near = neighbours.to_matrix((neighbours.metres < OUTLET_METRES).astype(np.float32))
        has_outlet = (is_near @ catalogue.brand_matrix).toarray() > 0
        return shares[:, columns] * fractions * np.where(has_outlet, OUTLET_FACTOR, 1)
