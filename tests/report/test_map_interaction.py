"""A map's hover text belongs to the marker under the pointer, and the slider keeps the user's zoom."""

import pytest

from fleet.report.map import PointLayer
from fleet.report.run.market import count_pickups_by_cell
from fleet.report.run.stored_run import StoredRun
from fleet.siting.maps import build_ranked_layer, render_map_page
from fleet.siting.results import NearbyPlace
from fleet.storage.run_directory import RunDirectory


class LayerResult:
    """The part of a site selection result that the map page reads."""

    def __init__(self, *map_layers):
        self.map_layers = map_layers

    def format_text(self, language):
        return "Nearby"


@pytest.fixture(scope="module")
def market_run(simulate_run):
    """The busiest cell has a small neighbour, and the last listing in it has an unusual origin."""
    listings = [{"origin": "Quay", "created": f"2026-03-0{day} 08:00"} for day in (7, 8) for _ in range(20)]
    listings += [
        {"origin": "Side gate", "created": "2026-03-09 08:00"},
        {"origin": "Lane", "pickup_lng": 113.4},
    ]
    listings += [{"origin": "Far depot", "pickup_lat": 33.0, "pickup_lng": 120.0}] * 9
    return simulate_run([{}], listings, days=3, policy="greedy")


def test_cell_is_named_after_its_most_frequent_origin(market_run):
    cells = count_pickups_by_cell(StoredRun(RunDirectory(market_run)))
    assert cells.place_names == ["Quay", "Far depot", "Lane"]


@pytest.mark.browser
def test_hot_spot_shows_its_own_name_and_count(market_run, open_run_report, hover_element):
    page = open_run_report(market_run)
    marker = page.locator("#map .textpoint").first
    assert hover_element(marker) == ["1. Quay41 listings"]
    page.locator("#period-slider").fill("2")
    assert hover_element(marker) == ["1. Quay20 listings"]


@pytest.mark.browser
def test_numbered_site_shows_its_own_name(tmp_path, open_page, hover_element):
    longitudes = [113.3, 113.3012, 113.4, 113.4]  # the first two markers overlap, and the others coincide
    shops = [NearbyPlace(name, "cafe", 23.1, lng, 0) for name, lng in zip("ABCD", longitudes, strict=True)]
    covered_layer = PointLayer("others", [23.1] * 4, longitudes, ["Covered"] * 4, size=5)
    result = LayerResult(covered_layer, build_ranked_layer("cafe", shops, [shop.name for shop in shops]))
    (tmp_path / "map.html").write_text(render_map_page([result], None), "utf-8")
    markers = open_page(tmp_path / "map.html").locator("#map .textpoint")
    hover_texts = [sorted(hover_element(marker)) for marker in markers.all()]
    assert hover_texts == [["1. A"], ["2. B"], ["3. C", "4. D"], ["3. C", "4. D"]]


@pytest.mark.browser
def test_slider_keeps_zoom_until_it_is_reset(market_run, open_run_report):
    page = open_run_report(market_run)

    def read_axis_labels():
        return page.locator("#map .xtick, #map .ytick").all_text_contents()

    initial_labels = read_axis_labels()
    page.click("#map [data-title='Zoom']")
    plot_area = page.locator("#map .nsewdrag")
    corners = {"source_position": {"x": 200, "y": 100}, "target_position": {"x": 300, "y": 180}}
    plot_area.drag_to(plot_area, **corners, force=True)
    zoomed_labels = read_axis_labels()
    assert zoomed_labels != initial_labels
    for position in ("2", "0"):
        page.locator("#period-slider").fill(position)
        assert read_axis_labels() == zoomed_labels
    page.click("#map [data-title='Reset axes']")
    assert read_axis_labels() == initial_labels
