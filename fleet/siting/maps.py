"""The map layers of the tools' results, and the page that shows them."""

from collections.abc import Sequence

import numpy as np

from fleet.report.map import PointLayer, build_backdrop, build_map_figure
from fleet.report.page import PALETTE, render_page
from fleet.siting.places import PlaceTable
from fleet.siting.results import GeocodedLocation, NearbyPlace, RecommendedSite, Yard
from fleet.siting.tool_result import TEMPLATE_DIRECTORY, SitingResult
from fleet.siting.vocabulary import Language

_RankedItems = Sequence[GeocodedLocation | NearbyPlace | RecommendedSite | Yard]

BIN_DEGREES = 0.02
BIN_OFFSET_DEGREES = 0.005
"""The offset keeps the bins' edges off the 0.01-degree grid to which cargo is often rounded."""


def render_map_page(results: list[SitingResult], places: PlaceTable | None, language: Language = "en") -> str:
    """Return an HTML page with the text and the map of `results`, on a backdrop of any `places`."""
    title, backdrop_name = {"en": ("Site selection", "places"), "zh": ("选址", "地点")}[language]
    layers = [build_backdrop(backdrop_name, places.lat, places.lng)] if places else []
    layers += [layer for result in results for layer in result.map_layers]
    figure = build_map_figure(layers, [result.map_layers[-1] for result in results if result.map_layers])
    lines = [result.format_text(language).splitlines() for result in results]
    template = TEMPLATE_DIRECTORY / "map.html"
    return render_page(template, title=title, language=language, figure=figure, result_lines=lines)


def build_marker_layer(location: GeocodedLocation) -> PointLayer:
    """Return one dot that is captioned with the location's name."""
    name, lat, lng = location.name, location.lat, location.lng
    return PointLayer(name, [lat], [lng], [location.geohash], [name], size=13, colour=PALETTE[1])


def build_ranked_layer(name: str, items: _RankedItems, hover_texts: list[str]) -> PointLayer:
    """Return large dots that are numbered from 1 in the order of `items`."""
    lat, lng = [item.lat for item in items], [item.lng for item in items]
    ranks = [str(index + 1) for index in range(len(items))]
    hover_texts = [f"{rank}. {text}" for rank, text in zip(ranks, hover_texts, strict=True)]
    return PointLayer(name, lat, lng, hover_texts, ranks, size=20, colour=PALETTE[3])


def build_place_layer(name: str, places: PlaceTable, mask: np.ndarray, colour: str | None) -> PointLayer:
    """Return small dots for the places that `mask` selects."""
    labels = [places.get_label(row) for row in np.flatnonzero(mask).tolist()]
    return PointLayer(name, places.lat[mask], places.lng[mask], labels, size=5, colour=colour, opacity=0.7)


def build_pickup_layer(listings: np.ndarray) -> PointLayer:
    """Return a dot for each square bin of coordinates, with an area that follows its number of pickups."""
    lat, lng = (
        np.round((listings[field] - BIN_OFFSET_DEGREES) / BIN_DEGREES) * BIN_DEGREES + BIN_OFFSET_DEGREES
        for field in ("pickup_lat", "pickup_lng")
    )
    bins, counts = np.unique(lat + 1j * lng, return_counts=True)
    sizes = 1 + 17 * np.sqrt(counts / counts.max())
    return PointLayer("pickups", bins.real, bins.imag, size=sizes, colour=PALETTE[0], opacity=0.4)
