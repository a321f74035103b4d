"""The market view, the map of the selected step, the options' listings, and the selection after a reload."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from fleet.report.run import write_run_report
from fleet.report.run.market_view import build_market_view
from fleet.report.run.stored_run import StoredRun
from fleet.storage.run_directory import RunDirectory
from sims import api

MARKUP_PLACE = "<b>Far</b>%{x}"


@pytest.fixture(scope="module")
def market_run(simulate_run):
    """A run with a commission of 10%, in which three listings in MARKUP_PLACE are out of reach."""
    near = [{"price_yuan": 2000 - 100 * index, "destination": f"Mill {index}"} for index in range(6)]
    far = {"origin": MARKUP_PLACE, "pickup_lat": 30.0, "drop_lat": 30.1, "price_yuan": 300}
    far |= {"created": "2026-03-07 05:10", "removed": "2026-03-07 06:00"}
    return simulate_run([{"lat": 23.0}] * 2, near + [far] * 3, days=2, platform={"commission": 0.1})


def test_market_view_agrees_with_summary(market_run):
    view = build_market_view(StoredRun(RunDirectory(market_run)))
    unfilled = api.open_run(market_run).summary["market"]["unfilled"]
    totals = Counter({trace["name"]: trace["y"].sum() for trace in view.reason_figure["data"]})
    assert totals.total() == sum(unfilled.values()) and totals["no truck in reach"] == 3
    assert view.zones[0][:3] == (MARKUP_PLACE, 3, 3)
    assert view.price_figure["data"][0]["y"][0] == pytest.approx((10_500 + 900) / 9, abs=0.01)


def test_options_store_fare_after_commission(market_run):
    options = [row for row in api.open_run(market_run).table("decisions").to_pylist() if row["cargo_id"]]
    assert options
    for option in options:
        index = int(option["cargo_id"][1:])
        assert option["destination"] == f"Mill {index}"
        assert option["fare_yuan"] == pytest.approx(0.9 * (2000 - 100 * index))


@pytest.mark.browser
def test_page_shows_unserved_listings_by_place_and_hour(market_run, open_run_report):
    page = open_run_report(market_run)
    assert page.locator("#unserved-table td").all_inner_texts()[:4] == [MARKUP_PLACE, "3", "3", "3"]
    assert page.locator("#unserved-zones .ytick text").first.text_content() == MARKUP_PLACE
    heat_map = page.evaluate("document.getElementById('unserved-zones').data[0]")
    assert heat_map["z"][0] == [3 * (hour == 5) for hour in range(24)]
    assert heat_map["hovertext"][0][5].endswith("05:00<br>3 no truck in reach")
    assert page.locator("#prices .point").count() and page.locator("#fill-rates .point").count()
    assert "platform revenue" in page.inner_text("#platform-totals")


@pytest.mark.browser
def test_selected_step_is_drawn_with_labels_and_direction(market_run, open_run_report):
    page = open_run_report(market_run)
    destination = page.inner_text("#explanation").partition("Quay → ")[2][:6]
    labels = page.locator("#leg-map .annotation-text")
    assert labels.all_text_contents() == ["Pickup: Quay", f"Drop-off: {destination}", "Start: 23.00, 113.30"]
    traces = {trace.get("name"): trace for trace in page.evaluate("document.getElementById('leg-map').data")}
    assert traces["empty"]["y"] == pytest.approx([23.0, 23.05, 23.1])
    assert traces["hauling"]["y"] == pytest.approx([23.1, 23.15, 23.2])
    assert traces["hauling"]["marker"]["symbol"] == "arrow" and traces["hauling"]["marker"]["size"][0] == 0
    page.click("#next-step")
    labels.filter(has_text=f"Drop-off: {destination}").wait_for(state="detached")
    assert labels.last.text_content().endswith(destination)


@pytest.mark.browser
def test_options_show_origin_destination_and_fare(market_run, open_run_report):
    rows = open_run_report(market_run).locator("#explanation tr.listing").all_inner_texts()
    assert [row.strip() for row in rows] == [
        f"Quay → Mill {index} · fare ¥{1800 - 90 * index:,}" for index in range(3)
    ]


@pytest.mark.browser
def test_selected_driver_and_step_survive_reload(market_run, open_run_report):
    page = open_run_report(market_run)
    other_id = "D1" if "driver=D0" in page.inner_text("#explanation code") else "D0"
    page.locator("#driver-table a", has_text=other_id).click()
    page.locator("#explanation code", has_text=f"driver={other_id}").wait_for()
    page.click("#next-step")
    expected = page.inner_text("#explanation")
    page.click("nav a[href='#market']")
    page.wait_for_function("location.hash.startsWith('#driver=')")
    page.reload()
    page.evaluate("reportReady")
    assert page.inner_text("#explanation") == expected


@pytest.mark.browser
def test_report_of_released_run_opens_without_market_view(tmp_path, open_run_report):
    source = Path(__file__).parents[1] / "compatibility" / "release-0.1.0" / "finished"
    write_run_report(RunDirectory(shutil.copytree(source, tmp_path / "run")))
    page = open_run_report(tmp_path / "run")
    assert page.locator("#leg-map .annotation-text").count() and not page.locator("#platform-totals").count()
