"""Reading and writing cargo files, and the cache of cargo tables."""

import csv
import gzip
import io
import json
import os
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fleet.core import limits
from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA
from fleet.io import cargo as cargo_module
from fleet.io.cargo import read_cargo
from fleet.io.input_file import hash_file
from fleet.io.options import CargoOptions, CargoSettings
from fleet.io.sources import load_cargo
from fleet.io.writing import write_cargo


def build_listing(cargo_id, /, **overrides):
    """Return a valid record in the contest's format."""
    return {
        "cargo_id": str(cargo_id),
        "create_time": "2026-03-02 08:15:30",
        "remove_time": "2026-03-14 09:00:00",
        "cargo_name": "建材",
        "start": {"city": "广东省深圳市宝安区", "lat": 22.6, "lng": 113.9},
        "end": {"city": "广东省广州市白云区", "lat": 23.25, "lng": 113.3},
        "load_time": ["2026-03-02 10:00:00", "2026-03-02 13:00:00"],
        "cost_time_minutes": 400,
        "price": 41234.5,
        "truck_length": ["4.2米", "5米"],
    } | overrides


LISTINGS = [build_listing(1), build_listing(2, load_time=None), build_listing(3, truck_length=[])]
FIRST_ROW = {
    "cargo_id": "1",
    "created": datetime(2026, 3, 2, 8, 15, 30),
    "removed": datetime(2026, 3, 14, 9),
    "category": "建材",
    "origin": "广东省深圳市宝安区",
    "pickup_lat": 22.6,
    "pickup_lng": 113.9,
    "destination": "广东省广州市白云区",
    "drop_lat": 23.25,
    "drop_lng": 113.3,
    "opens": datetime(2026, 3, 2, 10),
    "closes": datetime(2026, 3, 2, 13),
    "haul_minutes": 400,
    "price_yuan": 412.345,
    "trucks": "4.2,5",
}
EXPECTED_ROWS = [
    FIRST_ROW,
    FIRST_ROW | {"cargo_id": "2", "opens": None, "closes": None},
    FIRST_ROW | {"cargo_id": "3", "trucks": ""},
]


def format_jsonl(listings=LISTINGS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in listings)


def build_rows(listings=LISTINGS):
    """Return a header row, and a row of flat cells for each listing."""
    rows = []
    for record in listings:
        row = dict(record)
        for end in ("start", "end"):
            row |= {f"{end}_{name}": value for name, value in row.pop(end).items()}
        row["load_time"] = " ~ ".join(row["load_time"] or ())
        row["truck_length"] = "/".join(row["truck_length"])
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def format_csv(listings=LISTINGS, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(build_rows(listings))
    return text.getvalue()


@pytest.fixture
def write_file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


EQUIVALENT_FILES = {
    "clean.jsonl": format_jsonl(),
    "货源 [3月] (1).JSONL": "\ufeff" + format_jsonl().replace("\n", "\r\n\r\n"),
    "zipped.jsonl.gz": gzip.compress(format_jsonl().encode()),
    "array.json": json.dumps(LISTINGS, indent=1),
    "wrapped.json": json.dumps({"cargo": LISTINGS}),
    "lines.json": format_jsonl(),
    "mixed-ids.jsonl": format_jsonl(
        [LISTINGS[0] | {"cargo_id": 1}, LISTINGS[1] | {"cargo_id": 2.0}, LISTINGS[2]]
    ),
    "one-key-case.jsonl": format_jsonl().replace('"price"', '"Price"', 1),
    "offsets.jsonl": format_jsonl().replace(':00"', ':00+08:00"').replace(':30"', ':30.9+08:00"'),
    "clean.csv": format_csv(),
    "zipped.csv.gz": gzip.compress(format_csv().encode()),
    "titled.csv": "\ufeffMarch cargo,,,\nExported,today\n\n"
    + format_csv().replace("\n", "\r\n,,,\r\n")
    + "Total,,3\n",
    "european.csv": format_csv(delimiter=";").replace(".", ",").replace("41234", "41.234"),
    "tabs.tsv": format_csv(delimiter="\t").upper().replace("米", "m"),
    "slashes.csv": format_csv().replace("2026-03-02", "2026/3/2").replace("2026-03-14", "2026/03/14"),
    "day-first.csv": format_csv().replace("2026-03-02", "02/03/2026").replace("2026-03-14", "14/03/2026"),
    "month-first.csv": format_csv()
    .replace("2026-03-02", "3/2/2026")
    .replace("2026-03-14", "3/14/2026")
    .replace("13:00:00", "1:00 PM"),
    "chinese-dates.csv": format_csv().replace("2026-03-02", "2026年3月2日"),
    "chinese-hours.csv": format_csv().replace(" 08:15", " 上午8:15").replace("13:00:00", "下午1:00"),
    "guarded-ids.csv": format_csv().replace("\n1,", '\n="1",'),
    "units-in-headings.csv": format_csv()
    .replace("truck_length", "车长(米)")
    .replace("_minutes", "_minutes (min)"),
    "yuan-sign.csv": format_csv().replace("41234.5", "¥412.345"),
    "yuan-column.csv": format_csv().replace("41234.5", "412.345").replace("price", "Price (yuan)"),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_read_cargo_gives_same_table_for_equivalent_files(write_file, name):
    table = read_cargo(write_file(name, EQUIVALENT_FILES[name]))
    assert table.schema == CARGO_SCHEMA
    assert table.to_pylist() == EXPECTED_ROWS


def test_read_cargo_reads_nested_parquet_from_uri(tmp_path):
    pq.write_table(pa.Table.from_pylist(LISTINGS), tmp_path / "cargo.parquet")
    assert read_cargo((tmp_path / "cargo.parquet").as_uri()).to_pylist() == EXPECTED_ROWS


def test_read_cargo_finds_sheet_and_rejects_invalid_workbook_cells(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes", "for the reader"])
    worksheet = workbook.create_sheet("三月")
    listings = [record | {"create_time": FIRST_ROW["created"]} for record in LISTINGS]
    for row in [["Title"], [], *build_rows(listings)]:
        worksheet.append([None, *row])
    workbook.save(tmp_path / "cargo.xlsx")
    assert read_cargo(tmp_path / "cargo.xlsx").to_pylist() == EXPECTED_ROWS
    worksheet.merge_cells("E4:E6")
    workbook.save(tmp_path / "cargo.xlsx")
    assert read_cargo(tmp_path / "cargo.xlsx").to_pylist() == EXPECTED_ROWS
    for value, message in (
        ("#DIV/0!", "sheet 三月, row 4: load_time .*#DIV/0!"),
        ("=A1", "F4: .* never computed"),
    ):
        worksheet["F4"] = value
        workbook.save(tmp_path / "cargo.xlsx")
        with pytest.raises(FleetError, match=message):
            read_cargo(tmp_path / "cargo.xlsx")


AMBIGUOUS_FILES_BY_OPTION = {
    "dates=day_first": format_csv().replace("2026-03-02", "02/03/2026"),
    "dates=month_first": format_csv().replace("2026-03-02", "3/2/26").replace("2026-03-14", "3/14/26"),
    "price_unit=yuan": format_csv().replace("41234.5", "412.345"),
    "encoding=gb18030": format_csv().encode("gb18030"),
    "time_zone=Asia/Shanghai": format_csv().replace("2026-03-02 08:15:30", "2026-03-02T00:15:30Z"),
}


@pytest.mark.parametrize("option", AMBIGUOUS_FILES_BY_OPTION)
def test_read_cargo_names_option_that_resolves_ambiguity(write_file, option):
    path = write_file("cargo.csv", AMBIGUOUS_FILES_BY_OPTION[option])
    with pytest.raises(FleetError, match=f"cargo.{option}"):
        read_cargo(path)
    assert read_cargo(path, CargoOptions(**dict([option.split("=")]))).to_pylist() == EXPECTED_ROWS


def build_data_frame():
    """Return EXPECTED_ROWS with naive timestamps, and with row labels that are not in order."""
    return pd.DataFrame(EXPECTED_ROWS, index=[7, 2, 30]).replace("4.2,5", "4.2|5")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_read_cargo_reads_pandas_orientations(write_file, orient):
    path = write_file("cargo.json", build_data_frame().to_json(orient=orient, date_format="iso"))
    assert read_cargo(path).to_pylist() == EXPECTED_ROWS


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_read_cargo_advises_utc_for_naive_pandas_timestamps(write_file, unit):
    path = write_file("cargo.json", build_data_frame().to_json(date_format="epoch", date_unit=unit))
    with pytest.raises(FleetError, match=r"2026-03-02 08:15:30 in UTC; .*pandas.* cargo.time_zone=UTC"):
        read_cargo(path)
    assert read_cargo(path, CargoOptions(time_zone="UTC")).to_pylist() == EXPECTED_ROWS


@pytest.mark.parametrize("name", ["cargo.csv", "cargo.parquet"])
def test_read_cargo_converts_columns_to_offset_of_creation_times(tmp_path, name):
    frame = build_data_frame()
    zones = {"created": "Asia/Shanghai", "removed": "UTC", "opens": "Asia/Kolkata", "closes": "America/Lima"}
    for column, zone in zones.items():
        frame[column] = frame[column].dt.tz_localize("Asia/Shanghai").dt.tz_convert(zone)
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(tmp_path / name, index=False)
    assert read_cargo(tmp_path / name).to_pylist() == EXPECTED_ROWS


@pytest.mark.parametrize("column", ["Pickup Date", "earliest_pickup", "ready_at", "Trailer length (ft)"])
def test_read_cargo_rejects_column_that_a_default_would_replace(write_file, column):
    frame = build_data_frame().drop(columns=["opens", "closes", "trucks"]).assign(**{column: 1})
    with pytest.raises(FleetError, match="looks like"):
        read_cargo(write_file("cargo.csv", frame.to_csv(index=False)))


INVALID_FIELDS_BY_MESSAGE = {
    "price is missing": {"price": None},
    "price is not a number": {"price": "ask"},
    "price is out of range": {"price": -1},
    "cargo_id is a duplicate of the one at line": {"cargo_id": "1"},
    "create_time is not a time": {"create_time": "2026-02-30 08:00:00"},
    "remove_time is before create_time": {"remove_time": "2026-03-01 08:00:00"},
    "start.lat and start.lng seem to be swapped": {"start": {"city": "深圳", "lat": 113.9, "lng": 22.6}},
    "end.lat and end.lng are both 0": {"end": {"city": "广州", "lat": 0, "lng": 0}},
    "load_time should be two times": {"load_time": ["2026-03-02 10:00:00"]},
    "truck_length should be lengths": {"truck_length": ["long"]},
    "cargo_name is longer than the limit": {"cargo_name": "x" * 201},
}


@pytest.mark.parametrize("message", INVALID_FIELDS_BY_MESSAGE)
@pytest.mark.parametrize("row_count", [3, 80])  # The longer CSV is read by Arrow's parser.
def test_read_cargo_reports_line_and_field_of_invalid_record(write_file, message, row_count):
    listings = [
        *map(build_listing, range(1, row_count)),
        build_listing(row_count, **INVALID_FIELDS_BY_MESSAGE[message]),
    ]
    for name, text in (("a.jsonl", "\n" + format_jsonl(listings)), ("a.csv", format_csv(listings))):
        with pytest.raises(FleetError, match=f"{name}, line {row_count + 1}: {message}"):
            read_cargo(write_file(name, text))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.jsonl", format_jsonl()[:-30], "line 3: not valid JSON"),
        ("cut.jsonl.gz", gzip.compress(format_jsonl().encode(), mtime=0)[:-20], "cannot be read"),
        ("typo.jsonl", format_jsonl().replace("load_time", "load_tme"), "'load_tme'; did you mean load_time"),
        (
            "deep.jsonl",
            format_jsonl() + '{"a":' * 100_000 + "1" + "}" * 100_000,
            "nested deeper than the limit",
        ),
        (
            "deep.jsonl",
            format_jsonl() + '{"a":' + "[" * 40 + "]" * 40 + "}",
            "line 4: nested deeper than the limit",
        ),
        (
            "array.json",
            json.dumps([build_listing(1), build_listing(2, price="x")], indent=1),
            r"line 28 \(record 2\): price",
        ),
        ("wide.csv", format_csv() + "4," * 20, "line 5: has 21 cells under 14 headings"),
        ("quote.csv", format_csv().replace("建材", '"建材', 1), "line 2: a quotation mark"),
        (
            "window.csv",
            format_csv().replace("load_time", "pickup window"),
            "'pickup window' looks like opens and",
        ),
        (
            "trucks.csv",
            format_csv().replace("truck_length", "vehicle size"),
            "'vehicle size' looks like trucks",
        ),
        (
            "days.csv",
            format_csv().replace(" 10:00:00", "").replace(" 13:00:00", ""),
            "line 2: .* a time of day",
        ),
        (
            "goods.csv",
            format_csv().replace("price", "goods"),
            "no column for price .*; its other columns are goods",
        ),
        ("empty.csv", "", "is empty"),
        ("text.parquet", "not parquet", "cannot be read"),
        ("cargo.pdf", "", "unknown format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_read_cargo_rejects_malformed_file_with_one_line_message(write_file, name, content, message):
    with pytest.raises(FleetError, match=message) as raised:
        read_cargo(write_file(name, content))
    assert "\n" not in str(raised.value)


def test_read_cargo_replaces_no_break_spaces_in_names(write_file):
    listings = [build_listing(1, cargo_name="auto parts"), build_listing(2, cargo_name="auto\u00a0parts")]
    assert (
        read_cargo(write_file("a.jsonl", format_jsonl(listings)))["category"].to_pylist()
        == ["auto parts"] * 2
    )


def test_read_cargo_detects_swapped_coordinates_from_other_rows(write_file):
    listings = [
        build_listing(index, start={"city": "乌鲁木齐", "lat": 43.8, "lng": 87.6}) for index in range(4)
    ]
    listings[2]["start"] |= {"lat": 87.6, "lng": 43.8}
    with pytest.raises(FleetError, match=r"line 3: .* swapped"):
        read_cargo(write_file("west.jsonl", format_jsonl(listings)))


def test_read_cargo_keeps_window_that_closes_before_it_opens(write_file):
    reversed_listing = build_listing(1, load_time=["2026-03-02 13:00:00", "2026-03-02 10:00:00"])
    (record,) = read_cargo(write_file("a.jsonl", format_jsonl([reversed_listing]))).to_pylist()
    assert record["closes"] < record["opens"]


def test_read_cargo_rejects_too_many_rows_before_parsing(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LISTINGS", 1000)
    with pytest.raises(FleetError, match="limit of 1,000 rows"):
        read_cargo(write_file("a.jsonl", format_jsonl() + "never parsed\n" * 2000))


def test_load_cargo_rejects_file_outside_simulated_dates(write_file):
    settings = CargoSettings(path=str(write_file("a.jsonl", format_jsonl())))
    assert load_cargo(settings, None, 1, 0).start == date(2026, 3, 2)
    with pytest.raises(FleetError, match="from 2026-03-02 to 2026-03-02, lies wholly outside"):
        load_cargo(settings, date(2026, 4, 1), 30, 0)


def test_cache_is_reused_until_file_or_options_change(write_file, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("fleet.io.input_file._TIMESTAMP_RESOLUTION_SECONDS", 0)
    text = format_jsonl(map(build_listing, range(13_000)))
    path = write_file("a.jsonl", text)
    first_table, original_stat, original_hash = read_cargo(path), path.stat(), hash_file(path)
    with monkeypatch.context() as patched:
        patched.setattr(cargo_module, "open_table", None)
        assert read_cargo(path).equals(first_table)
    assert read_cargo(path, CargoOptions(price_unit="yuan"))["price_yuan"][0].as_py() == 41234.5

    write_file("a.jsonl", text.replace("41234.5", "51234.5"))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert hash_file(path) != original_hash
    assert read_cargo(path)["price_yuan"][0].as_py() == 512.345
    for entry in list((tmp_path / "cache/cargo").iterdir()):
        entry.unlink()
        entry.write_bytes(b"damaged")
    assert read_cargo(path)["price_yuan"][0].as_py() == 512.345


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet"])
def test_write_cargo_round_trips_and_does_not_overwrite(write_file, tmp_path, name):
    table = read_cargo(
        write_file("in.jsonl", format_jsonl([*LISTINGS, build_listing('=1+"x"', cargo_name="@a,\\b")]))
    )
    write_cargo(table, tmp_path / name)
    assert read_cargo(tmp_path / name).to_pylist() == table.to_pylist()
    with pytest.raises(FleetError, match="already exists"):
        write_cargo(table, tmp_path / name)


def test_read_cargo_matches_json_module_on_contest_listings(shared):
    path = shared / "contest/real-listings.jsonl"
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for row, record in zip(read_cargo(path).to_pylist(), records, strict=True):
        assert row["cargo_id"] == record["cargo_id"]
        assert str(row["created"]) == record["create_time"]
        assert row["trucks"] == ""
        assert row["price_yuan"] == pytest.approx(record["price"] / 100)
