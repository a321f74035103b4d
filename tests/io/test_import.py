"""Reading load-board exports, trip records and truck lists, which lack fields and have their own units."""

import re
import shlex
from datetime import datetime

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from fleet.core.errors import FleetError
from fleet.io.cargo import read_cargo
from fleet.io.drivers import import_drivers
from fleet.io.equipment import parse_equipment
from fleet.io.import_report import ImportReport, resolve_currency
from fleet.io.options import CargoOptions, CargoSettings, DriverSettings
from fleet.io.sources import describe_unmatched_trucks, load_cargo, resolve_days
from fleet.io.writing import write_cargo, write_drivers

TULSA_TO_DALLAS = {
    "origin": "Tulsa, OK",
    "destination": "Dallas, TX",
    "pickup": "2027-04-13 09:00",
    "rate": "800",
}
POINTS = {"from_lat": "41.88", "from_lon": "-87.63", "to_lat": "41.90", "to_lon": "-87.67"}


def format_csv(*rows):
    return "\n".join(
        ",".join(f'"{cell}"' for cell in cells) for cells in [rows[0], *(row.values() for row in rows)]
    )


@pytest.fixture
def write_csv(tmp_path):
    """A function that saves rows, of which the first has the headings as keys, and returns the path."""

    def write(*rows, name="loads.csv"):
        (tmp_path / name).write_text(format_csv(*rows), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def read_listing(write_csv):
    """A function that reads TULSA_TO_DALLAS with `changes`, where None removes a column."""

    def read(changes, **options):
        row = {heading: cell for heading, cell in (TULSA_TO_DALLAS | changes).items() if cell is not None}
        table = read_cargo(write_csv(row), CargoOptions(**options))
        return table.to_pylist()[0], ImportReport.from_table(table)

    return read


def april(day, hour=0, minute=0):
    return datetime(2027, 4, day, hour, minute)


def test_minimal_file_gets_derived_fields_and_reports_each(read_listing):
    listing, report = read_listing({"broker": "Acme"})
    assert (listing["cargo_id"], listing["category"], listing["price_yuan"]) == ("1", "general", 800)
    assert [round(listing[name], 1) for name in ("pickup_lat", "drop_lng")] == [36.2, -96.8]
    times = [listing[name] for name in ("created", "opens", "closes", "removed")]
    assert times == [april(12, 9), april(13, 9), april(13, 11), april(13, 11)]
    assert 370 < listing["haul_minutes"] < 390 and listing["is_duration_derived"]
    expected_fields = "cargo_id category pickup_point drop_point created closes removed haul_minutes"
    assert report.derived_fields == expected_fields.split()
    assert "ignored columns: broker" in report.lines and report.currency == "USD"


@pytest.mark.parametrize(
    ("changes", "field", "expected"),
    [
        ({"Miles": "258"}, "road_km", 415.2),
        ({"distance": "258"}, "road_km", 415.2),
        ({"distance": "415.2"}, "road_km", 415.2),
        ({"distance": "415200"}, "road_km", 415.2),
        ({"Distance": "258 mi"}, "road_km", 415.2),
        ({"weight": "20,000"}, "weight_kg", 9071.8),
        ({"weightLbs": "20000"}, "weight_kg", 9071.8),
        ({"Weight": "20,000 lbs."}, "weight_kg", 9071.8),
        ({"Weight (tons)": "10"}, "weight_kg", 9071.8),
        ({"重量(吨)": "10"}, "weight_kg", 10_000),
        ({"Gross weight kg": "900"}, "weight_kg", 900),
        ({"origin": "Bonn, DE", "rate": "990,50 €", "weight": "12.000"}, "weight_kg", 12_000),
        ({"rate": "$1,250"}, "price_yuan", 1250),
        ({"rate": "USD 1,250.50"}, "price_yuan", 1250.5),
        ({"rate": None, "Rate/mile": "2.50", "miles": "258"}, "price_yuan", 645),
        ({"transit_hours": "5.5"}, "haul_minutes", 330),
        ({"duration": "5h 30m"}, "haul_minutes", 330),
        ({"duration": "05:30:00"}, "haul_minutes", 330),
        ({"trip_duration": "19800"}, "haul_minutes", 330),
        ({"dropoff_time": "2027-04-13 14:30"}, "haul_minutes", 330),
        ({"end_time": "2:30 PM"}, "haul_minutes", 330),
    ],
    ids=str,
)
def test_quantities_are_converted_from_any_unit(read_listing, changes, field, expected):
    assert read_listing(changes)[0][field] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    "changes",
    [
        {"PU Earliest": "2027-04-13 09:00", "PU Latest": "2027-04-13 15:00"},
        {"Pickup Date": "4/13/2027", "Pickup Time": "9:00 AM - 3:00 PM"},
        {"Pickup Date": "Apr 13, 2027", "Pickup Window": "9am-3pm"},
        {"pickup_date": "2027-04-13", "pickup_start": "09:00", "pickup_end": "15:00"},
        {"PU Date": "4/13/2027", "PU Time": "0900-1500"},
        {"pickup window": "2027-04-13 09:00-15:00"},
        {"装货时间": "2027-04-13 09:00 ~ 2027-04-13 15:00"},
    ],
    ids=str,
)
def test_load_window_is_read_from_any_layout(read_listing, changes):
    listing, _ = read_listing({"pickup": None} | changes)
    assert (listing["opens"], listing["closes"]) == (april(13, 9), april(13, 15))


def test_dates_without_times_last_until_the_end_of_the_day(read_listing):
    listing, _ = read_listing({"pickup": "2027-04-13", "delivery": "2027-04-14"})
    assert (listing["closes"], listing["deadline"]) == (april(13, 23, 59), april(14, 23, 59))


def test_utc_offset_is_not_read_as_end_of_window(read_listing):
    assert read_listing({"pickup": "2027-04-13 09:00-05:00"})[0]["closes"] == april(13, 11)


def test_options_set_notice_and_window(read_listing):
    listing, _ = read_listing({}, notice_minutes=60, window_minutes=30)
    assert (listing["created"], listing["removed"]) == (april(13, 8), april(13, 9, 30))


def test_city_trip_is_an_on_demand_request_with_tariff_and_place_names(read_listing):
    changes = POINTS | {"origin": None, "destination": None, "rate": None, "miles": "3"}
    listing, _ = read_listing(changes, tariff={"base": 2, "per_mile": 1.5, "minimum": 5})
    assert (listing["created"], listing["removed"], listing["opens"]) == (
        april(13, 9),
        april(13, 9, 10),
        None,
    )
    assert listing["price_yuan"] == 6.5 and listing["origin"].endswith(", IL, US")


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("origin", "36.15, -95.99"),
        ("Pickup (lng, lat)", "(-95.99 36.15)"),
        ("origin", "POINT (-95.99 36.15)"),
    ],
)
def test_one_cell_may_hold_both_coordinates(read_listing, heading, cell):
    listing, _ = read_listing({"origin": None} | {heading: cell})
    assert (listing["pickup_lat"], listing["pickup_lng"], listing["origin"]) == (
        36.15,
        -95.99,
        "Tulsa, OK, US",
    )


def test_chinese_export_joins_divisions_and_is_in_yuan(write_csv):
    origin = {"发货省": "四川省", "发货城市": "成都市", "发货区县": "双流区"}
    load = {"车型": "9.6米高栏", "货重(吨)": "12", "运费": "30000", "备注": "需雨布"}
    table = read_cargo(write_csv(origin | {"收货地": "重庆市", "装车时间": "2027/4/13"} | load))
    expected = {"origin": "四川省成都市双流区", "trucks": "9.6", "equipment": "stake", "weight_kg": 12_000}
    assert table.to_pylist()[0].items() >= (expected | {"price_yuan": 30_000, "notes": "需雨布"}).items()
    assert ImportReport.from_table(table).currency == "CNY"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("53' Dry Van", ["van"]),
        ("Van or Refrigerated", ["reefer", "van"]),
        ("VR", ["reefer", "van"]),
        ("40ft_step-deck", ["step_deck"]),
        ("Car Hauler", ["carhauler"]),
        ("Any", []),
    ],
)
def test_parse_equipment_normalizes_types(text, expected):
    assert parse_equipment(text) == expected


def test_weight_that_is_to_be_determined_is_unknown(read_listing):
    assert read_listing({"weight_lbs": "TBD"})[0]["weight_kg"] is None


def test_trailer_type_that_no_listing_accepts_is_reported(write_csv):
    cargo = load_cargo(
        CargoSettings(path=str(write_csv(TULSA_TO_DALLAS | {"equipment": "V"}))), None, None, 0
    )
    rows = ({"location": "Tulsa, OK", "trailer": trailer} for trailer in ("Dry van", "Sprinter", ""))
    lines = describe_unmatched_trucks(import_drivers(write_csv(*rows, name="trucks.csv"))[0], cargo)
    assert lines == ["no listing accepts the equipment of 2 (sprinter); the cargo needs van"]


def test_length_in_feet_accepts_longer_trailers(read_listing):
    for changes in ({"Trailer length (ft)": "48"}, {"Length": "48"}, {"Equipment": "48' Flatbed"}):
        assert read_listing(changes)[0]["trucks"] == "14.63,16.15"


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"origin": "Portland"}, {}, "line 2: origin may be Portland, OR, US or Portland, ME, US"),
        ({"origin": "Tulsa, FL"}, {}, "origin is not a known place"),
        ({"origin": "Texas"}, {}, "has no single point"),
        ({"miles": "258"}, {"distance_unit": "km"}, "miles is in mi, but cargo.distance_unit=km"),
        ({"distance": "9000"}, {}, "set cargo.distance_unit=km|mi"),
        ({"miles": "40"}, {}, "far less than the straight line"),
        ({"weight": "20"}, {}, "set cargo.weight_unit=kg"),
        ({"rate": "2.40"}, {}, "price_per_distance:rate"),
        ({"rate": None, "rate_eur": "$800"}, {}, "convert them to one currency"),
        ({"origin": "Bonn, DE", "rate": "1.200 €"}, {}, "cargo.decimal=comma"),
        ({"delivery": "2027-04-12 10:00"}, {}, "delivery is before the pickup time"),
        (
            {"pickup": "4/5/2027 09:00"},
            {"unusable": "skip"},
            r"month_first \(got [^;]*$",
        ),
        ({"est weight carried": "9"}, {}, "looks like weight"),
        ({}, {"columns": {"orign": "origin"}}, "unknown field 'orign'; did you mean origin"),
        ({}, {"columns": {"price": "Preis"}}, "no field Preis"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unclear_file_is_rejected_with_the_cause(read_listing, changes, options, message):
    with pytest.raises(FleetError, match=message):
        read_listing(changes, **options)


def test_error_names_all_missing_fields_and_an_option_that_reads_the_file(write_csv):
    headings = ["Départ", "Arrivée", "Chargé le", "Poids (t)", "Prix"]
    path = write_csv(
        dict(zip(headings, ["Lille, FR", "Dijon, FR", "13.04.2027 09:00", "7,5", "990,50 €"], strict=True))
    )
    with pytest.raises(FleetError, match=r"no column for origin, destination, opens .*, price") as raised:
        read_cargo(path)
    (argument,) = shlex.split(str(raised.value).partition("add it: ")[2])
    columns = OverridesParser.create().parse_override(argument).value()
    (listing,) = read_cargo(path, CargoOptions(columns=columns)).to_pylist()
    assert (listing["destination"], listing["weight_kg"], listing["price_yuan"]) == ("Dijon, FR", 7500, 990.5)


def test_columns_option_takes_unit_from_key_and_omits_null(read_listing):
    changes = {"Masse": "900", "delivery": "2027-04-01 10:00"}
    listing, _ = read_listing(changes, columns={"weight_kg": "Masse", "deadline": None})
    assert listing["weight_kg"] == 900 and "deadline" not in listing


def test_unusable_rows_are_counted_together_or_skipped(write_csv):
    changes = [{}, {"rate": "call"}, {"origin": "Nosuch, OK"}, {"pickup": ""}, {"rate": "900"}, {"rate": ""}]
    path = write_csv(*(TULSA_TO_DALLAS | change for change in changes))
    summary = "rows: 4 of 6 (line 3, line 4, line 5, line 7)"
    with pytest.raises(FleetError, match=re.escape(f"{summary}; correct them, or set cargo.unusable=skip")):
        read_cargo(path)
    table = read_cargo(path, CargoOptions(unusable="skip"))
    assert table.select(["cargo_id", "price_yuan"]).to_pydict() == {
        "cargo_id": ["1", "5"],
        "price_yuan": [800, 900],
    }
    assert f"skipped {summary}" in ImportReport.from_table(table).lines


def test_run_lasts_until_the_loads_can_be_delivered(write_csv):
    settings = CargoSettings(path=str(write_csv(TULSA_TO_DALLAS | {"destination": "Seattle, WA"})))
    cargo = load_cargo(settings, None, None, 0)
    assert (cargo.start, resolve_days(None, settings, cargo)) == (april(12).date(), 5)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_write_cargo_keeps_optional_fields_and_currency(write_csv, tmp_path, name):
    extras = {
        "equipment": "V/R",
        "lbs": "900",
        "miles": "258",
        "due": "2027-04-14 08:00",
        "notes": "a \\ b, c",
    }
    table = read_cargo(write_csv(TULSA_TO_DALLAS | extras, TULSA_TO_DALLAS | dict.fromkeys(extras, "")))
    write_cargo(table, tmp_path / name)
    written = read_cargo(tmp_path / name)
    assert written.to_pylist() == table.drop_columns("is_duration_derived").to_pylist()
    assert ImportReport.from_table(written).currency == "USD"


def test_complete_file_ignores_measures_without_unit_and_legacy_reading_ignores_all(write_csv, tmp_path):
    write_cargo(read_cargo(write_csv(TULSA_TO_DALLAS | {"rate": "¥800"})), tmp_path / "own.csv")
    header, line = (tmp_path / "own.csv").read_text("utf-8").splitlines()
    (tmp_path / "own.csv").write_text(f"{header},weight,equipment\n{line},9,Reefer", "utf-8")
    (listing,) = read_cargo(tmp_path / "own.csv").to_pylist()
    assert (listing["weight_kg"], listing["equipment"]) == (None, "reefer")
    assert "equipment" not in read_cargo(tmp_path / "own.csv", legacy=True).column_names


def test_import_drivers_reads_truck_list_and_round_trips(write_csv, tmp_path):
    row = {"Unit #": "7", "City": "Portland", "State": "ME", "Trailer": "53' Reefer", "Max weight": "44,000"}
    drivers, report = import_drivers(write_csv(row | {"Cost/mile": "$1.609344", "Daily cost": "$210"}))
    expected = {"driver_id": "7", "equipment": "reefer", "truck_length": 16.15, "cost_per_day": 210}
    assert (
        drivers[0].model_dump().items() >= (expected | {"cost_per_km": 1, "capacity_kg": 19958.064}).items()
    )
    assert (round(drivers[0].current_lng), report.currency, report.distance_unit) == (-70, "USD", "mi")
    for name in ("out.csv", "out.yaml"):
        write_drivers(drivers, tmp_path / name)
        assert import_drivers(tmp_path / name)[0] == drivers


def test_import_drivers_uses_columns_option(write_csv):
    path = write_csv({"Standort": "Bonn, DE", "Nutzlast (t)": "7,5", "EUR/km": "1,1"})
    with pytest.raises(FleetError, match=r"drivers.columns=\{location:Standort,capacity:"):
        import_drivers(path)
    options = DriverSettings(columns={"location": "Standort", "capacity": "Nutzlast (t)"})
    (driver,), report = import_drivers(path, options)
    assert (driver.driver_id, driver.capacity_kg, driver.cost_per_km, report.currency) == (
        "1",
        7500,
        1.1,
        "EUR",
    )


def test_resolve_currency_prefers_option_and_rejects_conflict(read_listing):
    (_, dollars), (_, unstated), empty = read_listing({"rate": "$800"}), read_listing({}), ImportReport()
    euros = ImportReport(currency="EUR", stated_currencies=["EUR"])
    assert [resolve_currency(None, report, empty) for report in (dollars, empty)] == ["USD", "CNY"]
    assert (resolve_currency("CAD", dollars, empty), resolve_currency("EUR", unstated, euros)) == (
        "CAD",
        "EUR",
    )
    with pytest.raises(FleetError, match=r"world\.currency=EUR, but the cargo file is in USD"):
        resolve_currency("EUR", dollars, empty)
    with pytest.raises(FleetError, match="the cargo is in CNY, but the drivers file is in EUR"):
        resolve_currency(None, empty, euros)
