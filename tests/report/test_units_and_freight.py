"""A run's currency and units in its tables, page and text, and the details of loads, trucks and stops."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fleet.policies.planner.stored_memory import read_memory
from fleet.preferences.ledger import CONSTRAINT_PRICE_YUAN
from fleet.report.explanation import explain_step
from fleet.report.run import write_run_report
from fleet.report.run.activity import count_state_minutes_by_hour
from fleet.report.run.stored_run import StoredRun
from fleet.report.units import DisplayUnits
from fleet.storage.run_directory import RunDirectory
from sims import api
from sims.workflows.progress import print_run_result

NOTES = "<img src=x onerror=alert(1)> call <b>first</b>"
CARGO_CSV = f"""\
id,origin,destination,posted,pickup_time,deadline,equipment,rate_usd,weight_lbs,miles,notes,haul_minutes
L1,"Tulsa, OK","Denver, CO",2026-05-04 00:00,2026-05-04 00:00,2026-05-04 20:00,Reefer,4000,38000,690,\
{NOTES},780
L2,"Tulsa, OK","Wichita, KS",2026-05-04 00:00,2026-05-04 01:00,2026-05-05 20:00,Reefer,290,12000,175,,200
"""
DRIVERS_CSV = """id,location,equipment,capacity_lbs,length_ft,cost_per_mile,cost_per_day
T1,"Tulsa, OK",reefer,44000,53,1.5,120
"""


@pytest.fixture(scope="module")
def dollar_run(tmp_path_factory):
    """A run in which T1 hauls L1 under US law, with a break and a daily rest, and delivers it late."""
    directory = tmp_path_factory.mktemp("dollars")
    (directory / "cargo.csv").write_text(CARGO_CSV)
    (directory / "drivers.csv").write_text(DRIVERS_CSV)
    options = {"cargo.path": directory / "cargo.csv", "drivers.path": directory / "drivers.csv"}
    options |= {"world.regulation": "us", "policy.remember": True}
    api.run(options, days=2, engine="inline", out=directory / "run")
    write_run_report(RunDirectory(directory / "run"))
    return directory / "run"


@pytest.fixture(scope="module")
def late_order(dollar_run):
    """The order L1, with the minutes and the charge of its lateness."""
    [order] = pq.read_table(dollar_run / "orders.parquet").to_pylist()
    late_minutes = order["ended"] - 20 * 60
    assert order["cargo_id"] == "L1" and late_minutes > 0
    return order | {"late_minutes": late_minutes, "charge": 4000 * 0.02 * late_minutes / 60}


@pytest.fixture(scope="module")
def constraint_run(simulate_run):
    """A run with small fares, in whose `decisions` the second option of a step violates a constraint."""
    listings = [{"price_yuan": 61.25, "haul_minutes": 20}, {"price_yuan": 55.5, "haul_minutes": 20}]
    directory = RunDirectory(simulate_run([{"cost_per_km": 0.1}], listings, days=1))
    rows = directory.read_table("decisions").to_pylist()
    for row in rows:
        if row["rank"] == 1:
            row |= {"fine_yuan": CONSTRAINT_PRICE_YUAN, "value_yuan": -CONSTRAINT_PRICE_YUAN}
    directory.write_table("decisions", pa.Table.from_pylist(rows, directory.read_table("decisions").schema))
    write_run_report(directory)
    return directory


def test_every_stored_money_column_has_currency_of_run(dollar_run):
    run = api.open_run(dollar_run)
    api_names = {name for table in run.tables for name in run.table(table).column_names}
    file_names = {name for path in dollar_run.glob("*.parquet") for name in pq.read_schema(path).names}
    assert (
        {"fare_usd", "fine_usd", "value_usd", "list_price_usd", "usd_per_minute"} <= file_names <= api_names
    )
    assert [name for name in api_names if "yuan" in name] == []
    manifest = json.loads((dollar_run / "run.json").read_text())
    assert (run.summary["currency"], manifest["distance_unit"]) == ("USD", "mi")


def test_code_reads_money_columns_by_internal_names(dollar_run):
    assert RunDirectory(dollar_run).read_table("orders", ["fare_yuan"]).to_pydict() == {"fare_yuan": [4000]}


def test_history_is_read_from_dollar_run(dollar_run):
    expected = pq.read_table(dollar_run / "memory_offers.parquet")["gain_usd"].to_pylist()
    assert read_memory(str(dollar_run)).offers["gain_yuan"].tolist() == expected


def test_policy_columns_in_both_currencies_keep_their_names(tmp_path):
    directory, table = RunDirectory(tmp_path), pa.table({"tip_yuan": [7], "tip_usd": [1]})
    directory.write_manifest({"format": 1, "options": {"world": {"currency": "USD"}}})
    directory.write_table("tips", table)
    assert directory.read_stored_table("tips") == directory.read_table("tips") == table


def test_units_are_formatted():
    metric, imperial = DisplayUnits("CHF", "km", 2), DisplayUnits("USD", "mi")
    assert [metric.format_money(-1234.5), imperial.format_money(-0.2)] == ["-CHF\u00a01,234.50", "$0"]
    assert [metric.format_weight(12_500), metric.format_weight(80)] == ["12.5 t", "80 kg"]
    assert [metric.format_distance(3.26), imperial.format_distance(1609.344)] == ["3.3 km", "1,000 mi"]


def test_explain_shows_units_load_lateness_and_stops(dollar_run, late_order):
    text = explain_step(RunDirectory(dollar_run), "T1", step_index=late_order["step"])
    assert "690 mi" in text and "4,000 USD" in text and "reefer; 38,000 lb" in text and NOTES in text
    assert f"{late_order['late_minutes']} min late, charged {late_order['charge']:,.0f} USD" in text
    assert text.count("Required stop") == pq.read_table(dollar_run / "stops.parquet").num_rows > 0
    assert re.search(r"-> Denver.*; fare 4,000", text) and not re.search("yuan|km", text)


def test_terminal_summary_names_currency(dollar_run, capsys):
    print_run_result(RunDirectory(dollar_run))
    assert "amounts in USD" in capsys.readouterr().out


def test_required_stops_are_not_counted_as_driving(dollar_run):
    minutes = count_state_minutes_by_hour(StoredRun(RunDirectory(dollar_run)))
    assert minutes["hauling"].sum() == 780
    assert sum(minutes.values()).tolist() == [120] * 24


def test_explain_shows_constraint_and_small_fares(constraint_run):
    text = explain_step(constraint_run, "D0")
    assert "61.25 yuan" in text and "constraint" in text and "10000000" not in text


@pytest.mark.browser
def test_page_of_dollar_run_shows_units_load_and_costs(dollar_run, late_order, open_run_report):
    assert not re.search(
        "yuan|¥", (dollar_run / "report.html").read_text("utf-8").partition("<main>")[2][: 10**5]
    )
    page = open_run_report(dollar_run)
    assert not re.search(r"yuan|¥|\bkm\b", page.inner_text("main"))
    panel, charge = page.inner_text("#explanation"), f"${late_order['charge']:,.0f}"
    for expected in (
        "690 mi loaded",
        "Fare $4,000",
        "reefer · 38,000 lb",
        NOTES,
        f"late, {charge} of the cost",
    ):
        assert expected in panel
    assert page.locator("img").count() == 0
    assert "53 ft reefer for 44,000 lb" in page.inner_text("#driver-totals")
    assert f"($240 fixed, {charge} for lateness)" in page.inner_text("#driver-totals")
    assert "$240 is fixed" in page.inner_text("#totals") and charge in page.inner_text("#totals")


@pytest.mark.browser
def test_timeline_shows_required_stops_between_drives(dollar_run, open_run_report):
    traces = open_run_report(dollar_run).evaluate("document.getElementById('timeline').data")
    minutes = {trace["name"]: 60 * sum(trace["x"]) for trace in traces}
    stops = pq.read_table(dollar_run / "stops.parquet").to_pylist()
    assert minutes["required stop"] == pytest.approx(sum(stop["ended"] - stop["began"] for stop in stops))
    assert minutes["hauling"] == pytest.approx(780)


@pytest.mark.browser
def test_panel_shows_constraint_and_small_fares(constraint_run, open_run_report):
    page = open_run_report(constraint_run.path)
    panel = page.inner_text("#explanation")
    assert "Fare ¥61.25" in panel and "10,000,000" not in panel
    assert page.locator("#explanation td", has_text="constraint").count() == 1
