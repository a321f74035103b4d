"""The siting tools, which the commands and the assistant share.

The modules that need LightGBM or the simulation engine are imported by the tools that use them, because
those imports take longer than a look-up does.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pygeohash

from fleet.core.errors import FleetError
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.report.map import PointLayer
from fleet.report.page import PALETTE
from fleet.siting import results
from fleet.siting.geocoder import Geocoder, get_district_name
from fleet.siting.grid import CELL_DEGREES, encode_geohash, rank_descending, to_cartesian
from fleet.siting.input_files import read_layers, read_places
from fleet.siting.knowledge.retriever import SAMPLE_DOCUMENTS, DocumentRetriever
from fleet.siting.layers import FeatureLayer
from fleet.siting.maps import build_marker_layer, build_pickup_layer, build_place_layer, build_ranked_layer
from fleet.siting.options import SitingSources
from fleet.siting.places import PlaceTable
from fleet.siting.results import GeocodedLocation
from fleet.siting.scene_recommender import SceneRecommender
from fleet.siting.tool_result import SitingResult

if TYPE_CHECKING:
    from fleet.siting.site_model import SiteModel


class SitingTools:
    """Runs the tools on one set of inputs, which are loaded on first use. Bad input raises FleetError."""

    def __init__(self, sources: SitingSources, seed: int = 0) -> None:
        self._sources, self._seed = sources, seed
        self._model_by_target: dict[str, SiteModel] = {}
        self._yards_by_count: dict[int, SitingResult] = {}

    @cached_property
    def places(self) -> PlaceTable:
        return read_places(self._sources)

    @cached_property
    def geocoder(self) -> Geocoder:
        return Geocoder(self.places)

    @cached_property
    def layers(self) -> list[FeatureLayer]:
        return read_layers(self._sources)

    @cached_property
    def retriever(self) -> DocumentRetriever:
        sources = self._sources
        if sources.pois and not sources.documents:
            raise FleetError("there are no documents to search; give documents=FOLDER")
        return DocumentRetriever(sources.documents or SAMPLE_DOCUMENTS, sources.encoder, sources.relevant)

    @cached_property
    def _scene_recommender(self) -> SceneRecommender:
        return SceneRecommender(self.geocoder, self._seed)

    def load_inputs(self) -> None:
        """Read the user's files now, so that an error in one is not mistaken for a failed assistant step."""
        _ = self.places, self.layers, self._sources.documents and self.retriever

    def draw_categories(self, category: str | None = None) -> SitingResult:
        """Count and draw the places of `category`, or else of the five most frequent categories."""
        places = self.places
        counts = np.bincount(places.category_codes) * places.is_informative
        codes = [places.find_category(category)] if category else rank_descending(counts)[:5].tolist()
        masks = {places.categories[code]: places.category_codes == code for code in codes}
        layers = tuple(build_place_layer(name, places, masks[name], None) for name in reversed(masks))
        return SitingResult("overview", {name: int(mask.sum()) for name, mask in masks.items()}, "", layers)

    def describe_matches(self, locations: Sequence[GeocodedLocation]) -> SitingResult:
        """List the standard names of `locations`."""
        layer = build_ranked_layer("matches", locations, [location.name for location in locations])
        return SitingResult("match", locations, locations[0].name, (layer,))

    def describe_location(self, tool: str, location: GeocodedLocation) -> SitingResult:
        """Give the address for the `tool` "reverse", the cell for "geohash", and else the coordinates."""
        layers = (build_marker_layer(location),)
        if tool == "reverse":
            data = results.AddressResult(location, self.geocoder.get_address(location.lat, location.lng))
            return SitingResult(tool, data, data.address.split(" · ")[0], layers)
        if tool == "geohash":
            return SitingResult(tool, _describe_cell(location), location.geohash, layers)
        return SitingResult(tool, location, str(location.lat), layers)

    def find_nearby(
        self, location: GeocodedLocation, category: str | None, radius_metres: float, max_count: int
    ) -> SitingResult:
        """Count the places in range, of `category` if it is given, and list the nearest `max_count`."""
        places, rows = self.places, self.geocoder.find_rows_within(location, radius_metres)
        if category:
            code = places.find_category(category)
            category, rows = places.categories[code], rows[places.category_codes[rows] == code]
        distances = np.linalg.norm(places.points[rows] - to_cartesian(location.lat, location.lng), axis=1)
        nearest = []
        for metres, row in sorted(zip(distances.tolist(), rows, strict=True))[:max_count]:
            names = places.get_label(row), places.get_text("category", row)
            nearest.append(results.NearbyPlace(*names, places.lat[row], places.lng[row], round(metres)))
        layer = build_ranked_layer(category or "nearby", nearest, [place.name for place in nearest])
        data = results.NearbyResult(location, category, radius_metres, len(rows), nearest)
        return SitingResult("nearby", data, str(len(rows)), (build_marker_layer(location), layer))

    def get_site_model(self, target_name: str) -> "SiteModel":
        """Return the model of a category or a brand. It is trained once, with the default sampling."""
        from fleet.siting.recommend import train_site_model  # Loads LightGBM.
        from fleet.siting.targets import SiteTarget

        target, models = SiteTarget.from_name(self.places, target_name), self._model_by_target
        if target.name not in models:
            models[target.name] = train_site_model(self.places, target, self.layers, seed=self._seed)
        return models[target.name]

    def recommend_sites(
        self,
        model: "SiteModel",
        location: GeocodedLocation | None = None,
        radius_km: float | None = None,
        max_count: int = 10,
        spacing_metres: float = 500,
    ) -> SitingResult:
        """Rank the cells of the region that `location` and `radius_km` define, or else of the whole table."""
        from fleet.siting.recommend import recommend_sites  # Loads LightGBM.
        from fleet.siting.targets import SiteTarget

        places, spec = self.places, model.spec
        region = self.geocoder.build_region(location, radius_km) if location else None
        sites = recommend_sites(model, self.geocoder, self.layers, region, max_count, spacing_metres)
        is_site = SiteTarget.from_spec(places, spec).is_site
        existing = build_place_layer(spec.target, places, is_site, PALETTE[0])
        hover_texts = [f"{site.address}\n{site.geohash}: {site.score:.2f}" for site in sites]
        region_name, radius_km = (region.name, region.radius_km) if region else (None, None)
        data = results.SiteRecommendation(spec.target, region_name, radius_km, spec.source_brands, sites)
        layers = existing, build_ranked_layer("recommended", sites, hover_texts)
        return SitingResult("recommend", data, sites[0].geohash, layers)

    def recommend_trades(self, location: GeocodedLocation, max_count: int = 10) -> SitingResult:
        """Rank the categories and the brands that suit `location`. This is the tool `scene`."""
        scene = self._scene_recommender.recommend_items(location, max_count)
        similar = scene.similar_locations
        lat, lng = [match.lat for match in similar], [match.lng for match in similar]
        layer = PointLayer("similar", lat, lng, [match.address for match in similar], size=11)
        return SitingResult("scene", scene, scene.categories[0].name, (layer, build_marker_layer(location)))

    def recommend_yards(self, count: int) -> SitingResult:
        """Select `count` yards from all of the cargo, with the default settings and no trial."""
        from fleet.siting.yard_selection import HISTORY_DAYS, select_yards  # Loads the engine.
        from fleet.siting.yard_simulation import YardSettings

        if self._sources.pois and self._sources.cargo == CargoSettings():
            raise FleetError("there is no cargo to choose yards from; give cargo.path=FILE")
        if count not in self._yards_by_count:
            cargo = load_cargo(self._sources.cargo, None, HISTORY_DAYS, self._seed)
            yards = select_yards(cargo, count, YardSettings(), seed=self._seed)
            self._yards_by_count[count] = self.describe_yards(yards, cargo.listings)
        return self._yards_by_count[count]

    def describe_yards(self, yards: list[results.Yard], listings: np.ndarray) -> SitingResult:
        """Add addresses to `yards`, and draw them over the pickups of `listings`."""
        yards = [replace(yard, address=self._get_real_address(yard.lat, yard.lng)) for yard in yards]
        layer = build_ranked_layer("yards", yards, [yard.address for yard in yards])
        return SitingResult("yards", yards, yards[0].geohash, (build_pickup_layer(listings), layer))

    def search_documents(self, question: str, industry: str | None, max_count: int) -> SitingResult:
        data = self.retriever.search_passages(question, industry, max_count)
        return SitingResult("search", data, "[1]" if data.hits else "")

    def _get_real_address(self, lat: float, lng: float) -> str:
        """Return an address that never uses the sample city's invented landmarks."""
        if self._sources.pois:
            return self.geocoder.get_address(lat, lng)
        return get_district_name(lat, lng) or f"{lat},{lng}"


def _describe_cell(location: GeocodedLocation) -> results.GeohashResult:
    """Return the centre of a location's cell, and the adjacent cells from north-west to south-east."""
    lat, lng = (round(degrees, 6) for degrees in pygeohash.decode_exactly(location.geohash)[:2])
    neighbours = [
        encode_geohash(np.clip(lat + north, -90, 90), (lng + east + 180) % 360 - 180)
        for north in (CELL_DEGREES, 0, -CELL_DEGREES)
        for east in (-CELL_DEGREES, 0, CELL_DEGREES)
        if north or east
    ]
    return results.GeohashResult(location, location.geohash, lat, lng, neighbours)
