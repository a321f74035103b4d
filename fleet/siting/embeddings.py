"""Vectors for categories and brands, learned from which of them are located near each other."""

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.spatial import KDTree

from fleet.siting.grid import rank_descending
from fleet.siting.neighbours import NearestPlaces, encode_one_hot, split_batches
from fleet.siting.places import PlaceTable

EMBEDDING_SIZE = 16
COOCCURRENCE_METRES = 200
NEIGHBOUR_COUNT = 32
CONTEXT_SIZE = 300
"""Each token is described by its co-occurrence with this many of the most frequent tokens."""
PRIOR_PAIR_COUNT = 3
PRIOR_SITE_COUNT = 5


class PlaceEmbeddings:
    """A factorisation of the smoothed pointwise mutual information of tokens (categories and brands).

    Only the places for which `is_training` is true are learned from.

    Attributes:
        category_vectors: A row for each category code.
        brand_vectors: A row for each brand code.
        place_vectors: A row for each place: its brand's vector, or else its category's.
    """

    def __init__(self, places: PlaceTable, is_training: np.ndarray) -> None:
        category_count = len(places.categories)
        categories = encode_one_hot(places.category_codes, category_count)
        brands = encode_one_hot(places.brand_codes, len(places.brands))
        tokens = csr_array(hstack([categories, brands]))[is_training]
        token_counts = tokens.sum(axis=0)
        site_counts = token_counts[category_count:]
        embedded_codes = np.r_[np.arange(category_count), category_count + np.flatnonzero(site_counts >= 2)]
        context = tokens[:, rank_descending(token_counts)[:CONTEXT_SIZE]]
        pmi = _compute_pmi(places.points[is_training], tokens[:, embedded_codes], context)
        components = np.linalg.eigh(pmi.T @ pmi)[1][:, -EMBEDDING_SIZE:]
        vectors = np.zeros((tokens.shape[1], EMBEDDING_SIZE), np.float32)
        vectors[embedded_codes, : components.shape[1]] = pmi @ components
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        self.category_vectors = vectors[:category_count]
        # The fewer sites a brand has, the more its vector is shrunk towards its category's.
        weights = (site_counts / (site_counts + PRIOR_SITE_COUNT))[:, None]
        prior_vectors = self.category_vectors[places.brand_categories]
        self.brand_vectors = weights * vectors[category_count:] + (1 - weights) * prior_vectors
        self.place_vectors = self.category_vectors[places.category_codes]
        has_brand = places.brand_codes >= 0
        self.place_vectors[has_brand] = self.brand_vectors[places.brand_codes[has_brand]]


def _compute_pmi(points: np.ndarray, tokens: csr_array, context: csr_array) -> np.ndarray:
    """Return the smoothed PMI of each token with each context token. Each argument has a row per place."""
    tree = KDTree(points)
    pair_counts = np.zeros((tokens.shape[1], context.shape[1]), np.float32)
    for batch in split_batches(tree.n, 65_536):
        nearest = NearestPlaces.from_query(tree, points[batch], NEIGHBOUR_COUNT)
        is_other = nearest.indexes != np.arange(tree.n)[batch, None]
        is_pair = is_other & (nearest.metres <= COOCCURRENCE_METRES)
        pair_counts += (tokens[batch].T @ (nearest.to_matrix(is_pair.astype(np.float32)) @ context)).toarray()
    expected_counts = np.outer(pair_counts.sum(axis=1), pair_counts.sum(axis=0)) / max(pair_counts.sum(), 1)
    return np.log((pair_counts + PRIOR_PAIR_COUNT) / (expected_counts + PRIOR_PAIR_COUNT))
