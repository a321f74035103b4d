"""Maps as Plotly scatter plots, which need no tiles and no network because the data is the backdrop.

`build_map_figure` turns layers into a figure for a template's `plot(...)`. All names and labels are escaped.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet.report.page import MUTED_COLOUR, PlotlyJson, escape_plot_text

MAX_MARKERS_PER_LAYER = 12_000
"""A browser draws this many without delay. A larger layer is sampled, outside the viewport first."""

FloatValues = Sequence[float] | np.ndarray


class MapViewport(NamedTuple):
    """The area that a map shows when it opens, in degrees."""

    south: float = -90
    north: float = 90
    west: float = -180
    east: float = 180


@dataclass(frozen=True)
class _MapLayer:
    name: str
    lat: FloatValues
    lng: FloatValues
    hovers: Sequence[str] | None = None
    """The text that each point shows under the pointer."""

    def _build_scatter_trace(self, rows: np.ndarray) -> PlotlyJson:
        lat, lng = (np.asarray(degrees, float)[rows].round(5) for degrees in (self.lat, self.lng))
        trace = {"type": "scatter", "name": escape_plot_text(self.name), "x": lng, "y": lat}
        if self.hovers is None:
            return trace | {"hoverinfo": "skip"}
        hover_texts = [escape_plot_text(self.hovers[row]).replace("\n", "<br>") for row in rows]
        return trace | {"hoverinfo": "text", "hovertext": hover_texts}


@dataclass(frozen=True)
class PointLayer(_MapLayer):
    """A marker at each (`lat`, `lng`), listed in the legend as `name`."""

    captions: Sequence[str] | None = None
    """Labels that are always shown: inside the markers if every `size` is at least 16, or else above them."""
    size: float | FloatValues = 7
    """The diameter in pixels of all markers, or of each."""
    colour: str | None = None
    opacity: float = 1.0

    def build_trace(self, viewport: MapViewport) -> PlotlyJson:
        """Return a trace of at most MAX_MARKERS_PER_LAYER points, preferring those near `viewport`."""
        # The plot seldom has the viewport's aspect ratio, so it also shows points outside the viewport.
        max_offset = 1.2 * max(viewport.north - viewport.south, viewport.east - viewport.west)
        lat_offsets = np.abs(np.subtract(self.lat, (viewport.south + viewport.north) / 2))
        lng_offsets = np.abs(np.subtract(self.lng, (viewport.west + viewport.east) / 2))
        is_visible = np.maximum(lat_offsets, lng_offsets) <= max_offset
        rows = _sample_evenly(np.flatnonzero(is_visible), MAX_MARKERS_PER_LAYER)
        outside_rows = _sample_evenly(np.flatnonzero(~is_visible), MAX_MARKERS_PER_LAYER - len(rows))
        rows = np.union1d(rows, outside_rows)
        sizes = np.asarray(self.size, float)
        marker = {"size": sizes[rows] if sizes.ndim else float(sizes), "opacity": self.opacity}
        trace = self._build_scatter_trace(rows) | {"marker": marker | _build_colour_style(self.colour)}
        if self.captions is None:
            return trace | {"mode": "markers"}
        is_caption_inside = sizes.min(initial=16) >= 16
        return trace | {
            "mode": "markers+text",
            "meta": "captioned",  # page.js gives these markers priority under the pointer
            "text": [escape_plot_text(self.captions[row]) for row in rows],
            "textposition": "middle center" if is_caption_inside else "top center",
            "textfont": {"color": "#fff" if is_caption_inside else "#5d6877", "size": 11},
        }


@dataclass(frozen=True)
class LineLayer(_MapLayer):
    """A line through the points (`lat`, `lng`), with a gap at each NaN."""

    colour: str | None = None
    width: float = 1.5
    is_dotted: bool = False

    def build_trace(self, viewport: MapViewport) -> PlotlyJson:
        """Return a trace of all points, whatever the `viewport`."""
        line = {"width": self.width, "dash": "dot" if self.is_dotted else "solid"}
        trace = self._build_scatter_trace(np.arange(len(self.lat)))
        return trace | {"mode": "lines", "line": line | _build_colour_style(self.colour)}


def build_backdrop(name: str, lat: FloatValues, lng: FloatValues) -> PointLayer:
    """Return a layer of faint markers, one for each distinct point, that shows the shape of the region."""
    points = np.unique(np.round(lat, 4) + 1j * np.round(lng, 4))
    return PointLayer(name, points.real, points.imag, size=3, colour=MUTED_COLOUR, opacity=0.55)


def build_map_figure(
    layers: Sequence[PointLayer | LineLayer], focus: Sequence[PointLayer] = ()
) -> PlotlyJson:
    """Return a map on which both axes have the same kilometre scale at the centre.

    Args:
        layers: The layers to draw, from the bottom up.
        focus: The layers whose points the initial viewport covers. By default it covers all `layers`.
    """
    south, north = _get_padded_range([layer.lat for layer in focus or layers])
    west, east = _get_padded_range([layer.lng for layer in focus or layers])
    axis = {"zeroline": False, "ticksuffix": "°", "showline": True, "mirror": True, "linecolor": "#dfe3e9"}
    scale_ratio = 1 / max(np.cos(np.radians((south + north) / 2)), 0.05)
    layout = {
        "xaxis": axis | {"range": [west, east]},
        "yaxis": axis | {"range": [south, north], "scaleanchor": "x", "scaleratio": scale_ratio},
        "dragmode": "pan",
        "hovermode": "closest",
        "showlegend": True,
    }
    traces = [layer.build_trace(MapViewport(south, north, west, east)) for layer in layers]
    return {"data": traces, "layout": layout, "config": {"scrollZoom": True}}


def _sample_evenly(rows: np.ndarray, max_count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), max_count)).astype(int)]


def _build_colour_style(colour: str | None) -> PlotlyJson:
    return {"color": colour} if colour else {}


def _get_padded_range(coordinates_by_layer: list[FloatValues]) -> tuple[float, float]:
    """Return the minimum and the maximum of the finite coordinates, each moved outwards by a margin."""
    degrees = np.concatenate([np.asarray(coordinates, float) for coordinates in coordinates_by_layer])
    degrees = degrees[np.isfinite(degrees)]
    minimum, maximum = (degrees.min(), degrees.max()) if len(degrees) else (0.0, 0.0)
    margin = max((maximum - minimum) * 0.08, 0.004)
    return float(minimum - margin), float(maximum + margin)
