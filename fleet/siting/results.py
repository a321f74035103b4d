"""The stored schemas of the JSON files that the site commands write.

A field's stored key is its `serialization_alias` if it has one, and otherwise its name. Users' programs
read these keys, so a field that is renamed must keep its key as an alias. tests/siting/test_stored_keys.py
pins the keys of every file.
"""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

LocationKind = Literal["area", "place", "point", "cell"]
WithheldUnit = Literal["place", "cell"]
"""What a scene evaluation hides from the model: one place, or every place in its cell."""
LatLng = tuple[float, float]


@dataclass(frozen=True)
class GeocodedLocation:
    """An area, a place of the table, a coordinate pair or a geohash cell (geocode.json, match.json)."""

    name: str
    kind: LocationKind
    lat: float
    lng: float
    geohash: str
    english_name: Annotated[str, Field(serialization_alias="english")] = ""
    parent_names: Annotated[tuple[str, ...], Field(serialization_alias="within")] = ()
    """The normalized names of what contains the location. They distinguish it from others of its name."""


_LocationField = Annotated[GeocodedLocation, Field(serialization_alias="spot")]


@dataclass(frozen=True)
class AddressResult:
    """The address of a location (reverse.json)."""

    location: _LocationField
    address: str


@dataclass(frozen=True)
class GeohashResult:
    """The cell that contains a location, its centre, and the eight adjacent geohashes (geohash.json)."""

    location: _LocationField
    geohash: str
    lat: float
    lng: float
    neighbours: list[str]


@dataclass(frozen=True)
class NearbyPlace:
    """A place, and its distance from the location of a NearbyResult."""

    name: str
    category: str
    lat: float
    lng: float
    distance_metres: Annotated[int, Field(serialization_alias="metres")]


@dataclass(frozen=True)
class NearbyResult:
    """The number of places within a radius of a location, and the nearest of them (nearby.json)."""

    location: _LocationField
    category: str | None
    radius_m: int | float
    count: int
    places: list[NearbyPlace]


@dataclass(frozen=True)
class ScoreReason:
    """One FeatureTopic's contribution to the log-odds of a score, and a value that illustrates the topic."""

    kind: str
    name: str
    value: int | float | None
    contribution: float


@dataclass(frozen=True)
class RecommendedSite:
    """A recommended cell, with its score and the largest contributions to that score."""

    geohash: str
    lat: float
    lng: float
    address: str
    score: float
    reasons: list[ScoreReason]
    other_contributions: float
    """The part of the log-odds that `reasons` do not cover. It includes the model's base rate."""


@dataclass(frozen=True)
class SiteRecommendation:
    """The best cells for a category or a brand, best first (recommend.json)."""

    target: str
    region: str | None
    within_km: float | None
    source_brands: Annotated[tuple[str, ...], Field(serialization_alias="lenders")]
    """The similar brands whose sites the model also learned from."""
    sites: list[RecommendedSite]


@dataclass(frozen=True)
class SceneItem:
    """A category or a brand that suits a location."""

    name: str
    share: float
    """The item's estimated share of the places at similar locations."""
    lift: float
    """The ratio of `share` to the item's share of all places."""
    nearby_count: Annotated[int, Field(serialization_alias="nearby")]


@dataclass(frozen=True)
class SimilarLocation:
    """A location whose surroundings resemble those of a SceneResult's location."""

    address: str
    lat: float
    lng: float


@dataclass(frozen=True)
class SceneResult:
    """The categories and the brands that suit a location, best first (scene.json)."""

    location: _LocationField
    categories: list[SceneItem]
    brands: list[SceneItem]
    similar_locations: Annotated[list[SimilarLocation], Field(serialization_alias="similar")]


@dataclass(frozen=True)
class Passage:
    """A few consecutive sentences of a document."""

    source: str
    """The document's path, relative to `documents=`."""
    section: str
    """The page number, or the preceding heading."""
    text: str


@dataclass(frozen=True)
class PassageHit:
    """A passage, and its cosine similarity to the question."""

    passage: Passage
    similarity: float


@dataclass(frozen=True)
class DocumentSearchResult:
    """The passages that are relevant to a question, best first (search.json)."""

    industry: str | None
    """None if the question names no industry, in which case all documents were searched."""
    hits: list[PassageHit]


@dataclass(frozen=True)
class RankingMetrics:
    """The quality of a ranking of all occupied held-out cells, averaged over folds. A hit has a site."""

    precision_at_20: float
    ndcg_at_20: float
    sites_in_top_tenth: float


@dataclass(frozen=True)
class SiteEvaluation:
    """The cross-validation of a site model (evaluation.json)."""

    target: str
    auc: float
    """The AUC of the held-out scores of all folds together."""
    accuracy: float
    majority_rate: float
    fold_aucs: list[float]
    positive_count: Annotated[int, Field(serialization_alias="positives")]
    negative_count: Annotated[int, Field(serialization_alias="negatives")]
    shuffled: bool
    ranking: RankingMetrics
    density_ranking: Annotated[RankingMetrics, Field(serialization_alias="busiest_ranking")]
    """The baseline, which ranks cells by the number of places within 220 m."""
    site_rate: float
    """The share of held-out cells that have a site, which is the precision of a random ranking."""


@dataclass(frozen=True)
class SceneMetrics:
    """The quality of one variant of the scene model, averaged over the held-out locations."""

    ndcg_at_10: float
    brand_ndcg_at_10: float | None
    """The mean over the locations that have a chain, or None if there are none."""
    accuracy: float
    """How often a true (location, category) pair is told from one with a random category. Chance is 0.5."""
    accuracy_4_to_1: float
    """The accuracy with four true pairs for each false pair. Accepting every pair gives 0.8."""


@dataclass(frozen=True)
class SceneEvaluation:
    """The cross-validation of the scene model (evaluation.json with task=scene)."""

    withheld: WithheldUnit
    location_count: Annotated[int, Field(serialization_alias="locations")]
    gain: float
    """The relative gain in NDCG@10 of the variant `both` over `commonest`; 0.15 is 15%."""
    metrics: Annotated[dict[str, SceneMetrics], Field(serialization_alias="figures")]


@dataclass(frozen=True)
class Yard:
    """A recommended base for drivers who return to it each night (an element of yards.json)."""

    geohash: str
    address: str
    lat: float
    lng: float
    daily_yuan: float
    """A driver's daily net. It is optimistic, as it is measured on the days that the selection used."""
    round_trips_per_day: Annotated[float, Field(serialization_alias="round_trips_a_day")]
    """The mean number of profitable round trips on offer each morning."""


@dataclass(frozen=True)
class MeanEstimate:
    """A mean over seeds, and its 95% Student's t interval."""

    mean: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class YardTrialArm:
    """The outcome of one set of yards, in yuan per driver and day."""

    net: MeanEstimate
    lead_of_recommended: MeanEstimate
    """The net at the recommended yards minus the net at these yards, paired by seed."""
    fines: float
    net_by_seed: list[float]


@dataclass(frozen=True)
class YardTrial:
    """The simulated comparison of the recommended yards with two baselines (trial.json)."""

    days: int
    seed_count: Annotated[int, Field(serialization_alias="seeds")]
    driver_count: Annotated[int, Field(serialization_alias="drivers")]
    arms: dict[str, YardTrialArm]
    busiest_districts: Annotated[list[LatLng], Field(serialization_alias="busiest_bases")]
