"""Map figures have the right scale and viewport, sample large layers, and escape user text."""

import numpy as np
import pytest

from fleet.report.map import (
    MAX_MARKERS_PER_LAYER,
    LineLayer,
    MapViewport,
    PointLayer,
    build_backdrop,
    build_map_figure,
)


def test_both_axes_have_same_kilometre_scale():
    layout = build_map_figure([PointLayer("yards", [59.9, 60.1], [10, 11])])["layout"]
    assert layout["yaxis"]["scaleratio"] == pytest.approx(2)


def test_viewport_covers_only_focus_layers():
    near_layer, far_layer = PointLayer("near", [23.0], [113.0]), PointLayer("far", [40.0], [116.0])
    south, north = build_map_figure([far_layer, near_layer], focus=[near_layer])["layout"]["yaxis"]["range"]
    assert 22.9 < south < 23 < north < 23.1


def test_sampling_keeps_each_hover_text_with_its_marker():
    rows = np.arange(50_000)
    trace = PointLayer("places", rows / 1000, rows / 1000, hovers=rows.astype(str)).build_trace(MapViewport())
    assert len(trace["x"]) == MAX_MARKERS_PER_LAYER
    assert trace["hovertext"] == [str(round(lng * 1000)) for lng in trace["x"]]


def test_sampling_keeps_all_markers_in_viewport():
    degrees = np.arange(50_000) / 1000
    figure = build_map_figure([PointLayer("places", degrees, degrees)], [PointLayer("site", [7, 8], [7, 8])])
    assert set(degrees[7000:8001]) <= set(figure["data"][0]["x"])


def test_names_hover_texts_and_captions_are_escaped():
    layer = PointLayer("<b>a</b>", [0], [0], hovers=["<a href='x'>\n%{x}"], captions=["<i>"])
    trace = layer.build_trace(MapViewport())
    assert trace["name"] == "&lt;b&gt;a&lt;/b&gt;"
    assert trace["hovertext"] == ["&lt;a href='x'&gt;<br>&#37;{x}"]
    assert trace["text"] == ["&lt;i&gt;"]


def test_line_layer_keeps_gaps_and_backdrop_may_be_empty():
    hauls = LineLayer("hauls", [1, 2, np.nan, 3, 4, np.nan], [5, 6, np.nan, 7, 8, np.nan])
    haul_trace, backdrop_trace = build_map_figure([hauls, build_backdrop("places", [], [])])["data"]
    np.testing.assert_array_equal(haul_trace["y"], [1, 2, np.nan, 3, 4, np.nan])
    assert len(backdrop_trace["x"]) == 0
