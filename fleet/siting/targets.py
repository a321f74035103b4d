"""The target of a site model: a category, or a brand and the similar brands whose sites it borrows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.core.errors import FleetError
from fleet.siting.embeddings import PlaceEmbeddings
from fleet.siting.places import PlaceTable
from fleet.siting.sampling import CellExamples
from fleet.siting.site_model import FeatureSpec
from fleet.siting.vocabulary import get_synonyms, normalize_text

SUFFICIENT_SITES = 100
"""A brand with fewer sites borrows those of similar brands until it has this many."""
MIN_SOURCE_BRAND_SITES = 3
BORROWED_WEIGHT = 0.5
MIN_EXAMPLES_PER_LABEL = 20


@dataclass(frozen=True)
class SiteTarget:
    """A category or a brand to find sites for. The masks have one element for each place."""

    name: str
    is_brand: bool
    is_site: np.ndarray
    is_borrowable: np.ndarray
    """Whether a place belongs to another brand whose sites may serve as positive examples."""

    @classmethod
    def from_options(
        cls, places: PlaceTable, category: str | None = None, brand: str | None = None, borrow: bool = True
    ) -> Self:
        """Return the target for either `category` or `brand`. Raise FleetError if it is not in `places`."""
        no_places = np.zeros(len(places), bool)
        if category and brand:
            raise FleetError(f"give category={category} or brand={brand}, not both")
        if not brand:
            code = places.find_category(category)
            return cls(places.categories[code], False, places.category_codes == code, no_places)
        code = places.find_brand(brand)
        is_site = places.brand_codes == code
        if not borrow or is_site.sum() >= SUFFICIENT_SITES:
            return cls(places.brands[code], True, is_site, no_places)
        is_peer = places.brand_categories == places.brand_categories[code]
        is_peer &= places.brand_site_counts >= MIN_SOURCE_BRAND_SITES
        is_borrowable = np.append(is_peer, False)[places.brand_codes] & ~is_site
        return cls(places.brands[code], True, is_site, is_borrowable)

    @classmethod
    def from_name(cls, places: PlaceTable, name: str) -> Self:
        """Return the category `name` or, if there is no such category, the brand."""
        is_category = not set(get_synonyms(name)).isdisjoint(map(normalize_text, places.categories))
        if not is_category and normalize_text(name) in map(normalize_text, places.brands):
            return cls.from_options(places, brand=name)
        return cls.from_options(places, category=name)

    @classmethod
    def from_spec(cls, places: PlaceTable, spec: FeatureSpec) -> Self:
        """Return a trained model's target in any table, including one in which it has no site."""
        category, brand = (None, spec.target) if spec.is_brand else (spec.target, None)
        try:
            return cls.from_options(places, category, brand, spec.borrow)
        except FleetError:
            return cls(spec.target, spec.is_brand, np.zeros(len(places), bool), np.zeros(len(places), bool))

    @property
    def is_visible(self) -> np.ndarray:
        """Whether the features may count a place. They count none that could be a positive example."""
        return ~(self.is_site | self.is_borrowable)

    def compute_weights(self, places: PlaceTable, is_training: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return each place's weight as a site, and the brands that are borrowed from, most similar first.

        Only the places for which `is_training` is true have a weight or influence the choice of brands.
        """
        weights = (self.is_site & is_training).astype(float)
        if not (self.is_borrowable & is_training).any():
            return weights, []
        target_code = places.brand_codes[self.is_site][0]
        peers, sizes = np.unique(places.brand_codes[self.is_borrowable & is_training], return_counts=True)
        vectors = PlaceEmbeddings(places, is_training).brand_vectors
        norms = np.linalg.norm(vectors, axis=1) + 1e-6
        similarities = vectors[peers] @ vectors[target_code] / norms[peers] / norms[target_code]
        size_differences = np.abs(np.log(sizes / max(weights.sum(), 1)))
        order = np.argsort(0.05 * size_differences - similarities, kind="stable")
        source_count = 1 + np.searchsorted(np.cumsum(sizes[order]), SUFFICIENT_SITES - weights.sum())
        source_codes = peers[order[:source_count]]
        weights[np.isin(places.brand_codes, source_codes) & is_training] = BORROWED_WEIGHT
        return weights, [places.brands[code] for code in source_codes]

    def check_example_counts(self, examples: CellExamples) -> None:
        """Raise FleetError if there are fewer than MIN_EXAMPLES_PER_LABEL positives or negatives."""
        if (count := examples.labels.sum()) < MIN_EXAMPLES_PER_LABEL:
            hint = "try its category" if self.is_brand else "try a broader category"
            raise FleetError(
                f"too few sites to learn from: {self.name} has {self.is_site.sum()}, which gives {count} "
                f"cells that also hold another place, and {MIN_EXAMPLES_PER_LABEL} are needed; {hint}, "
                "or a larger table"
            )
        if (count := (~examples.labels).sum()) < MIN_EXAMPLES_PER_LABEL:
            raise FleetError(
                f"too few cells without {self.name} near its sites: {count}, and {MIN_EXAMPLES_PER_LABEL} "
                "are needed; add places of other categories, or raise sampling.radius_m"
            )
