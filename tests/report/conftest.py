"""Fixtures that simulate small runs from inline data, and open their reports."""

import json

import pytest

from fleet.report.run import write_run_report
from fleet.storage.run_directory import RunDirectory
from sims import api


@pytest.fixture(scope="module")
def simulate_run(tmp_path_factory):
    """A function that returns the directory of a new run with its report. The run starts on a Saturday.

    Each of `drivers` and `listings` gives only the fields that differ from a default. Without `listings`,
    the market is generated.
    """

    def run_simulation(drivers, listings=None, **options):
        directory = tmp_path_factory.mktemp("inputs")
        default_listing = {"category": "tiles", "origin": "Quay", "destination": "Mill", "price_yuan": 900}
        default_listing |= {"pickup_lat": 23.1, "pickup_lng": 113.3, "drop_lat": 23.2, "drop_lng": 113.4}
        default_listing |= {"created": "2026-03-07 00:00", "removed": "2026-03-20 00:00", "haul_minutes": 300}
        for name, default, rows in (
            ("drivers", {"lat": 23.1, "lng": 113.3}, drivers),
            ("cargo", default_listing, listings or []),
        ):
            rows = [{"id": f"{name[0].upper()}{index}"} | default | row for index, row in enumerate(rows)]
            (directory / f"{name}.json").write_text(json.dumps(rows))
        api.run(
            cargo={"path": directory / "cargo.json"} if listings else {"per_day": 1500},
            drivers={"path": directory / "drivers.json"},
            start="2026-03-07",
            engine="inline",
            out=directory / "run",
            **options,
        )
        write_run_report(RunDirectory(directory / "run"))
        return directory / "run"

    return run_simulation


@pytest.fixture
def open_run_report(open_page):
    """A function that returns the page of a run's report, after its script has drawn everything."""

    def open_report(run_directory):
        page = open_page(run_directory / "report.html")
        page.evaluate("reportReady")
        return page

    return open_report


@pytest.fixture
def hover_element():
    """A function that points at the centre of a plot's element, and returns the hover texts that appear."""

    def move_pointer(locator):
        page = locator.page
        locator.scroll_into_view_if_needed()
        page.mouse.move(0, 0)
        page.locator(".hovertext").first.wait_for(state="detached")
        box = locator.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.locator(".hovertext").first.wait_for()
        return page.locator(".hovertext").all_text_contents()

    return move_pointer
