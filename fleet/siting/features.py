"""The site model's features of a cell: the places around it, the user's layers and the cargo."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial import KDTree

from fleet.core.validation import FrozenModel
from fleet.siting.embeddings import EMBEDDING_SIZE, PlaceEmbeddings
from fleet.siting.grid import CellPrefixSums, get_cell_points, rank_descending
from fleet.siting.layers import FeatureLayer
from fleet.siting.neighbours import MAX_NEIGHBOUR_METRES, NearestPlaces, encode_one_hot, split_batches
from fleet.siting.places import PlaceTable
from fleet.siting.results import ScoreReason
from fleet.siting.vocabulary import normalize_text

VectorsByName = dict[str, tuple[float, ...]]

MAX_CATEGORIES = 40
MAX_VECTORS = 2000
MIN_CHAIN_SITES = 5
NEIGHBOUR_COUNT = 64
BANDWIDTHS_METRES = (40, 80, 160, 320)
"""Of the Gaussian kernels that weight neighbours. In the next three constants, 0 means the cell alone."""
CATEGORY_BANDWIDTHS_METRES = (0, 80, 160)
EMBEDDING_BANDWIDTHS_METRES = (40, 160, 320)
COUNT_RADII_METRES = (0, 220, 500, 1000)
NEIGHBOUR_RANKS = (0, 1, 2, 4, 7, 15, 31)
"""The distance to the neighbour of each of these ranks is a feature."""
REASON_RADIUS_METRES = 300


@dataclass(frozen=True)
class FeatureTopic:
    """A group of feature columns whose contributions are summed into one reason.

    `kind` is stored in recommend.json; "character" stands for the neighbours' embeddings. `name` is the
    name of a category or a layer.
    """

    kind: Literal["category", "density", "chains", "variety", "centrality", "character", "layer"]
    name: str = ""


class FeatureVocabulary(FrozenModel):
    """The categories that have columns, and the embeddings. They go by name, so they apply to any table.

    This is a stored schema: the field names are keys of site-model.json.
    """

    categories: tuple[str, ...]
    category_vectors: VectorsByName
    brand_vectors: VectorsByName

    @classmethod
    def from_places(cls, places: PlaceTable, is_visible: np.ndarray) -> Self:
        """Learn the vectors of the most frequent categories and brands among the visible places."""
        embeddings = PlaceEmbeddings(places, is_visible)

        def select_frequent(names: Sequence[str], codes: np.ndarray, vectors: np.ndarray) -> VectorsByName:
            counts = np.bincount(codes[is_visible & (codes >= 0)], minlength=len(names))
            frequent_codes = [code for code in rank_descending(counts)[:MAX_VECTORS] if counts[code] > 1]
            return {names[code]: tuple(vectors[code].astype(float).round(4)) for code in frequent_codes}

        by_category = select_frequent(places.categories, places.category_codes, embeddings.category_vectors)
        by_brand = select_frequent(places.brands, places.brand_codes, embeddings.brand_vectors)
        categories = tuple(by_category)[:MAX_CATEGORIES]
        return cls(categories=categories, category_vectors=by_category, brand_vectors=by_brand)

    def embed_places(self, places: PlaceTable) -> np.ndarray:
        """Return a row for each place: its brand's vector, or else its category's, or else zeros."""
        vectors = [(0,) * EMBEDDING_SIZE, *self.category_vectors.values(), *self.brand_vectors.values()]
        category_rows = _find_indexes(places.categories, self.category_vectors)[places.category_codes]
        brand_rows = np.append(_find_indexes(places.brands, self.brand_vectors), -1)[places.brand_codes]
        rows = np.where(brand_rows >= 0, len(self.category_vectors) + brand_rows, category_rows)
        return np.array(vectors, np.float32)[1 + rows]


def _find_indexes(names: Sequence[str], known_names: Iterable[str]) -> np.ndarray:
    """Return the index of each name in `known_names`, or -1."""
    index_by_name = {normalize_text(name): index for index, name in enumerate(known_names)}
    return np.array([index_by_name.get(normalize_text(name), -1) for name in names], int)


class FeatureExtractor:
    """Computes the features of cells from the visible places only, so that no site leaks its own label."""

    def __init__(
        self,
        places: PlaceTable,
        is_visible: np.ndarray,
        vocabulary: FeatureVocabulary,
        layers: Sequence[FeatureLayer],
    ) -> None:
        self._categories, self._layers = vocabulary.categories, layers
        column_count = len(self._categories) + 1  # The last column counts all other categories.
        columns = _find_indexes(places.categories, self._categories)[places.category_codes[is_visible]]
        self._category_matrix = encode_one_hot(columns % column_count, column_count)
        self._cells, self._tree = places.cells[is_visible], KDTree(places.points[is_visible])
        brand_codes = places.brand_codes[is_visible]
        chain_sizes = np.where(brand_codes >= 0, np.bincount(brand_codes + 1)[brand_codes + 1], 0)
        self._log_chain_sizes = np.log1p(chain_sizes)
        self._vectors = vocabulary.embed_places(places)[is_visible]
        # A sum of these rows is a pair of counts: all places, and outlets of chains.
        self._indicators = np.column_stack([np.ones(len(brand_codes)), chain_sizes >= MIN_CHAIN_SITES])
        self._prefix_sums = CellPrefixSums(self._cells, self._indicators)

    def compute_features(self, cells: np.ndarray) -> np.ndarray:
        """Return a float32 matrix with a row for each cell."""
        batches = (self._compute_columns(cells[batch]) for batch in split_batches(len(cells)))
        matrices = (np.column_stack([values for _, values in columns]) for columns in batches)
        return np.vstack([matrix.astype(np.float32) for matrix in matrices])

    def get_column_topics(self) -> list[FeatureTopic]:
        return [topic for topic, _ in self._compute_columns(self._cells[:1])]

    def build_reason(self, cell: int, topic: FeatureTopic, contribution: float) -> ScoreReason:
        """Return a topic's `contribution`, with a name and a value that illustrate the topic at `cell`."""
        name, point = topic.name, get_cell_points(cell)[0]
        rows = np.array(self._tree.query_ball_point(point, REASON_RADIUS_METRES), int)
        category_counts = self._category_matrix[rows].sum(axis=0)
        if topic.kind == "layer":
            value = next(layer for layer in self._layers if layer.name == name).get_display_value(cell)
        elif topic.kind == "centrality":
            value = round(float(self._tree.query(point)[0]))
        elif topic.kind in ("category", "character"):
            name = name if topic.kind == "category" else self._categories[category_counts[:-1].argmax()]
            value = int(category_counts[self._categories.index(name)])
        else:
            place_count, outlet_count = self._indicators[rows].sum(axis=0)
            counts = {"density": place_count, "chains": outlet_count, "variety": (category_counts > 0).sum()}
            value = int(counts[topic.kind])
        return ScoreReason(topic.kind, name, value, contribution)

    def _compute_columns(self, cells: np.ndarray) -> Iterator[tuple[FeatureTopic, np.ndarray]]:
        """Yield each column. Stored models depend on the order, so a change needs a new SITE_MODEL_FORMAT."""
        points = get_cell_points(cells)
        nearest = NearestPlaces.from_query(self._tree, points, NEIGHBOUR_COUNT)
        radius_counts = [self._prefix_sums.sum_within(cells, metres) for metres in COUNT_RADII_METRES]
        kernels = {0: (self._cells[nearest.indexes] == cells[:, None]).astype(np.float32)}
        kernels |= {metres: np.exp(-0.5 * (nearest.metres / metres) ** 2) for metres in BANDWIDTHS_METRES}
        kernel_counts = []
        for bandwidth, kernel in kernels.items():
            weights = nearest.to_matrix(np.where(kernel > 1e-3, kernel, np.float32(0)))
            category_counts = (weights @ self._category_matrix).toarray()
            yield FeatureTopic("variety"), (1 - np.exp(-category_counts)).sum(axis=1)
            if bandwidth:
                kernel_counts.append(weights @ self._indicators)
            if bandwidth in CATEGORY_BANDWIDTHS_METRES:
                topics = (FeatureTopic("category", name) for name in self._categories)
                yield from zip(topics, category_counts.T, strict=False)
            if bandwidth in EMBEDDING_BANDWIDTHS_METRES:
                total, chain_sizes = kernel_counts[-1][:, 0] + 0.5, weights @ self._log_chain_sizes
                yield FeatureTopic("chains"), chain_sizes
                yield FeatureTopic("chains"), chain_sizes / total
                yield from ((FeatureTopic("character"), sums / total) for sums in (weights @ self._vectors).T)
        for place_counts, outlet_counts in (counts.T for counts in radius_counts + kernel_counts):
            yield FeatureTopic("density"), place_counts
            yield FeatureTopic("density"), place_counts - outlet_counts
            yield FeatureTopic("chains"), outlet_counts
            yield FeatureTopic("chains"), outlet_counts / (place_counts + 0.1)
        for inner_counts in radius_counts[:2] + kernel_counts[:-1]:
            for outer_counts in radius_counts[2:]:
                yield FeatureTopic("centrality"), (inner_counts[:, 0] + 0.1) / (outer_counts[:, 0] + 0.1)
        for rank in NEIGHBOUR_RANKS:
            yield FeatureTopic("density"), np.minimum(nearest.metres[:, rank], MAX_NEIGHBOUR_METRES)
        for count in (3, 8, 16, 32):
            is_in_range = np.isfinite(nearest.metres[:, :count, None])
            offsets = (self._tree.data[nearest.indexes[:, :count]] - points[:, None]) * is_in_range
            yield FeatureTopic("centrality"), np.linalg.norm(offsets.mean(axis=1), axis=1)
        for layer in self._layers:
            for values in layer.compute_columns(cells):
                yield FeatureTopic("layer", layer.name), values
