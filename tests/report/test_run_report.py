"""A run's report agrees with the run's tables, stays within its size limit, and works in a browser."""

import base64
import json
import re
import shlex
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from fleet.domain.clock import DAY_MINUTES
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.policies.agent_trace import TraceRow
from fleet.report.run import write_run_report
from fleet.report.run.activity import count_state_minutes_by_hour
from fleet.report.run.stored_run import StoredRun
from fleet.storage.run_directory import RunDirectory
from sims import api
from sims.cli import main

MARKUP_TEXT = "</script><img src=x onerror=alert(1)>%{x}<b>广州"
REST_PREFERENCE = "每天连续休息至少8小时。"
DRIVER_COUNT, DAYS, LISTINGS_PER_DAY = 12, 4, 1500


@dataclass
class CustomDecisionRow:
    """A row of `decisions` with other columns than the planner's."""

    reason: str
    probability: float


class MarkupPolicy(api.Policy):
    """Puts MARKUP_TEXT in its tables and counters, and in the exception that ends it on the second day."""

    async def decide(self):
        self.view.note("decisions", CustomDecisionRow(MARKUP_TEXT, float("nan")))
        node = {key: type_() for key, type_ in TraceRow.__annotations__.items()} | {
            "minute": self.view.minute
        }
        node |= dict.fromkeys(["agent", "input", "output", "fallback"], MARKUP_TEXT)
        self.view.note("agent_io", node)
        self.view.tally(MARKUP_TEXT)
        offers = api.Offers.of(self.view, await self.view.search())
        if self.view.minute > 2000:
            raise ValueError(MARKUP_TEXT)
        return offers.best(offers.net_yuan) or api.Wait(30)


class WaitOnlyPolicy(api.Policy):
    async def decide(self):
        return api.Wait(9000)


@pytest.fixture(scope="module")
def planner_run(tmp_path_factory):
    """The directory of a planner run with its report. Tests must not change it."""
    run_directory = tmp_path_factory.mktemp("planner") / "run"
    options = {"drivers.count": DRIVER_COUNT, "cargo.per_day": LISTINGS_PER_DAY}
    api.run(options, days=DAYS, engine="inline", out=run_directory)
    write_run_report(RunDirectory(run_directory))
    return run_directory


@pytest.fixture
def planner_run_copy(planner_run, tmp_path):
    return Path(shutil.copytree(planner_run, tmp_path / "a copy [副本]"))


@pytest.fixture(scope="module")
def markup_run(tmp_path_factory):
    """The directory of a run with its report, in which every text that a user controls is MARKUP_TEXT."""
    directory = tmp_path_factory.mktemp("markup")
    listing = dict.fromkeys(["category", "origin", "destination"], MARKUP_TEXT)
    listing |= {
        "pickup_lat": 23.1,
        "pickup_lng": 113.3,
        "drop_lat": 23.2,
        "drop_lng": 113.4,
        "price_yuan": 500,
    }
    listing |= {"created": "2026-03-01 00:00:00", "removed": "2026-03-03 00:00:00", "haul_minutes": 300}
    listings = [listing | {"cargo_id": f"{MARKUP_TEXT}{index}"} for index in range(20)]
    (directory / "cargo.json").write_text(json.dumps(listings))
    preferences = [
        {"content": REST_PREFERENCE, "penalty_amount": 300},
        {"content": MARKUP_TEXT, "penalty_amount": 1},
    ]
    driver = {"driver_id": MARKUP_TEXT, "current_lat": 23.1, "current_lng": 113.3, "preferences": preferences}
    (directory / "drivers.json").write_text(json.dumps([driver]))
    with pytest.warns(RuntimeWarning):
        api.run(
            cargo={"path": directory / "cargo.json"},
            drivers={"path": directory / "drivers.json", "unreadable": "ignore"},
            days=2,
            policy=MarkupPolicy,
            engine="inline",
            out=directory / "run",
        )
    write_run_report(RunDirectory(directory / "run"))
    return directory / "run"


def read_report(run_directory):
    return (run_directory / "report.html").read_text("utf-8")


def read_packets(run_directory, group_name):
    return read_report(run_directory).partition(f'id="packet-{group_name}">')[2].partition("<")[0].split()


def decode_packet_header(packet):
    return json.loads(zlib.decompress(base64.b64decode(packet)).partition(b"\0")[0])


def open_report(open_page, run_directory):
    """Return the browser's page, after the report's script has drawn everything."""
    page = open_page(run_directory / "report.html")
    page.evaluate("reportReady")
    return page


def test_report_is_rebuilt_from_run_directory_alone(planner_run, planner_run_copy):
    (planner_run_copy / "report.html").unlink()
    assert main(["report", f"run={planner_run_copy}"]) == 0
    assert (planner_run_copy / "report.html").read_bytes() == (planner_run / "report.html").read_bytes()
    assert str(planner_run.parent) not in read_report(planner_run_copy)


def test_documented_commands_run_and_every_column_is_documented(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text("utf-8")
    assert [main(shlex.split(line)) for line in re.findall(r"^fleet (.*)", manual, re.MULTILINE)] == [0, 0]
    run = api.open_run("runs/first")
    column_names = {name for table in run.tables for name in run.table(table).column_names}
    assert {name for name in [*column_names, *TraceRow.__annotations__] if f"`{name}`" not in manual} == set()


def test_market_table_matches_reference_count(planner_run):
    run = api.open_run(planner_run)
    cargo = load_cargo(CargoSettings(per_day=LISTINGS_PER_DAY), None, DAYS, 0)
    hauled_ids, expected = set(run.table("orders")["cargo_id"].to_pylist()), {}
    for listing, cargo_id in zip(cargo.listings, cargo.table["cargo_id"].to_pylist(), strict=True):
        if listing["created"] < DAYS * DAY_MINUTES and listing["removed"] >= 0:
            cell = (round(listing[name] * 10) / 10 for name in ("pickup_lat", "pickup_lng"))
            counts = expected.setdefault((max(listing["created"] // DAY_MINUTES, 0), *cell), [0, 0])
            counts[0] += 1
            counts[1] += cargo_id in hauled_ids
    rows = run.table("market").to_pylist()
    actual = {(row["day"], row["lat"], row["lng"]): [row["listings"], row["hauled"]] for row in rows}
    assert actual == expected


def test_every_minute_is_in_exactly_one_state(planner_run):
    run = StoredRun(RunDirectory(planner_run))
    minutes_by_state = count_state_minutes_by_hour(run)
    assert sum(minutes_by_state.values()).tolist() == [60 * DAYS * DRIVER_COUNT] * 24
    expected_hauling = np.zeros(24, int)
    for order in run.read_table("orders").to_pylist():
        minutes = np.arange(order["loaded"], min(order["ended"], DAYS * DAY_MINUTES))
        np.add.at(expected_hauling, minutes // 60 % 24, 1)
    assert minutes_by_state["hauling"].tolist() == expected_hauling.tolist()


def test_report_shows_share_of_upper_bound_only_after_it_is_stored(planner_run_copy):
    assert "of the bound" not in read_report(planner_run_copy)
    drivers = api.open_run(planner_run_copy).summary["drivers"]
    bounds = [{"driver_id": driver["driver_id"], "bound": driver["net"] * 1.25} for driver in drivers]
    (planner_run_copy / "bound.json").write_text(json.dumps({"drivers": bounds}))
    main(["report", f"run={planner_run_copy}"])
    assert "<b>80.0%</b>of the bound" in read_report(planner_run_copy)


def test_size_limit_keeps_requested_and_extreme_drivers_and_is_stated(planner_run_copy, monkeypatch):
    max_bytes = sum(
        len(packet) for name in ("fleet", "timelines") for packet in read_packets(planner_run_copy, name)
    )
    monkeypatch.setattr("fleet.report.run.MAX_PACKET_BYTES", max_bytes)
    monkeypatch.setattr("fleet.report.run.overview.MAX_LISTED_DRIVERS", 10)
    ranked_ids = api.open_run(planner_run_copy).table("drivers").sort_by("net")["driver_id"].to_pylist()
    main(["report", f"run={planner_run_copy}", f"drivers=[{ranked_ids[3]}]"])
    [fleet_packet] = read_packets(planner_run_copy, "fleet")
    timelines, explanations = (read_packets(planner_run_copy, name) for name in ("timelines", "explanations"))
    assert sum(map(len, [fleet_packet, *timelines, *explanations])) <= max_bytes
    assert 4 <= len(timelines) < DRIVER_COUNT
    listed_ids = decode_packet_header(fleet_packet)["drivers"]["jsonColumns"]["driver_id"]
    assert listed_ids[:4] == [ranked_ids[3], ranked_ids[6], ranked_ids[0], ranked_ids[-1]]
    assert f"holds the days of {len(timelines)} of {DRIVER_COUNT}" in read_report(planner_run_copy)


def test_report_rejects_unknown_driver_and_directory_without_run(planner_run_copy, capsys):
    assert main(["report", f"run={planner_run_copy}", "drivers=[D001]"]) == 2
    assert main(["report", f"run={planner_run_copy.parent}"]) == 2
    errors = capsys.readouterr().err
    assert "has no driver 'D001'" in errors
    assert "not a run directory" in errors


def test_report_escapes_markup(markup_run):
    assert "<img src=x" not in read_report(markup_run)


@pytest.mark.browser
def test_clicking_haul_shows_stored_options(planner_run, open_page):
    run, page = api.open_run(planner_run), open_report(open_page, planner_run)
    best_driver = run.table("drivers").sort_by("net").to_pylist()[-1]
    page.locator("#driver-table a").first.click()
    page.locator("#driver-totals", has_text=f"{best_driver['net']:,.0f}").wait_for()
    orders, decisions = (
        [row for row in run.table(name).to_pylist() if row["driver_id"] == best_driver["driver_id"]]
        for name in ("orders", "decisions")
    )
    order = orders[0]
    page.locator("#timeline .barlayer .trace").first.locator(".point path").first.click(force=True)
    page.locator("#explanation h3", has_text=f"Hauled listing {order['cargo_id']}").wait_for()
    option = [
        row for row in decisions if row["step"] <= order["step"] and row["cargo_id"] == order["cargo_id"]
    ][-1]
    expected_cells = [
        f"take {option['cargo_id']}",
        f"{option['value_yuan']:,.0f}",
        f"{option['net_yuan']:,.0f}",
    ]
    assert page.locator("#explanation tr.chosen td").all_inner_texts()[:3] == expected_cells
    assert order["origin"] in page.inner_text("#explanation")
    page.click("#next-step")
    assert f"Step {order['step'] + 1} " in page.inner_text("#explanation")


@pytest.mark.browser
def test_slider_shows_hauls_of_selected_day(planner_run, open_page):
    run, page = api.open_run(planner_run), open_report(open_page, planner_run)
    page.locator("#period-slider").fill("2")
    hauls = [row for row in run.table("orders").to_pylist() if row["loaded"] // DAY_MINUTES == 1]
    assert page.inner_text("#period-label") == f"Mon Mar 2 · {len(hauls)} hauls"
    pickup_latitudes = page.evaluate("document.getElementById('map').data[1].y")[::3]
    assert pickup_latitudes == pytest.approx([row["pickup_lat"] for row in hauls], abs=1e-3)


@pytest.mark.browser
def test_filter_finds_preference(planner_run, open_page):
    page = open_report(open_page, planner_run)
    preference = api.open_run(planner_run).table("preferences").to_pylist()[-1]
    page.fill("#preference-table input", preference["content"])
    assert preference["understood"][0] in page.inner_text("#preference-table")


@pytest.mark.browser
def test_browser_shows_markup_as_text(markup_run, open_page):
    page = open_report(open_page, markup_run)
    assert page.locator("img").count() == 0
    assert page.inner_text("#explanation").count(MARKUP_TEXT) >= 6
    assert all(
        text in page.inner_text("#preference-table") for text in (MARKUP_TEXT, REST_PREFERENCE, "not read")
    )
    assert page.locator("#map .legendtext").last.text_content() == MARKUP_TEXT[:15] + "…"
    assert MARKUP_TEXT in page.inner_text(".note.bad")


@pytest.mark.browser
def test_long_run_without_hauls_has_date_ranges_and_multi_day_periods(tmp_path, open_page):
    options = {"drivers.count": 70, "cargo.per_day": 5}
    api.run(options, days=150, policy=WaitOnlyPolicy, engine="inline", out=tmp_path / "run")
    write_run_report(RunDirectory(tmp_path / "run"))
    page = open_report(open_page, tmp_path / "run")
    page.select_option("#date-range-select", index=4)
    page.locator("#timeline .ytick", has_text="Jul 28").wait_for()
    page.locator("#period-slider").fill("75")
    assert page.inner_text("#period-label") == "Mon Jul 27 to Tue Jul 28 · 0 hauls"
