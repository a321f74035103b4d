"""The general table reader, its column conversions, and the CSV writer."""

import csv
import random
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from fleet.core.errors import FleetError
from fleet.io import csv_files
from fleet.io.columns import InputTable
from fleet.io.input_file import InputFile
from fleet.io.options import TableOptions
from fleet.io.tables import open_table
from fleet.io.writing import write_csv


def test_column_is_converted_to_requested_type(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Sales by store\n\ncode;week;sales;note\n007;1;1.234,5;NA\n010;2;n/a;open\n"
    )
    table = open_table(tmp_path / "a.csv")
    assert table.read_texts("code").to_pylist() == ["007", "010"]
    assert table.read_texts("note").to_pylist() == ["NA", "open"]
    assert table.read_numbers("week").tolist() == [1, 2]
    np.testing.assert_array_equal(table.read_numbers("sales"), [1234.5, np.nan])


@pytest.mark.parametrize(
    "time_format",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%Y%m%d%H%M%S",
        "%d %B %Y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
    ],
)
def test_read_datetimes_inverts_strftime(tmp_path, time_format):
    rng = random.Random(time_format)
    expected = [datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(2 * 10**9)) for _ in range(300)]
    (tmp_path / "a.csv").write_text("id;at\n" + "".join(f"1;{time:{time_format}}\n" for time in expected))
    assert open_table(tmp_path / "a.csv").read_datetimes("at").to_pylist() == expected


def test_open_table_keeps_rows_with_unnamed_column_or_value_named_total(tmp_path):
    (tmp_path / "a.csv").write_text("brand,size,\nShell,1,new\nTotal,2,old\n")
    table = open_table(tmp_path / "a.csv").table
    assert table.to_pydict() == {"brand": ["Shell", "Total"], "size": ["1", "2"]}


def test_read_datetimes_accepts_serial_days_and_unix_times(tmp_path):
    (tmp_path / "a.csv").write_text("serial,unix,millis\n46082.5,1772337600,1772337600250\n")
    table = open_table(tmp_path / "a.csv", TableOptions(time_zone="Asia/Shanghai"))
    times = {table.read_datetimes(name)[0].as_py() for name in ("serial", "unix", "millis")}
    assert times == {datetime(2026, 3, 1, 12)}


@pytest.mark.parametrize(
    "last_line",
    [
        "",
        "\n",
        ",,\n",
        "# note,,\n",
        '9,"two\nlines",3\n',
        '9, "x",3\n',
        "9,x\n",
        "Total,,3\n",
        "id,name,size\n",
    ],
)
def test_arrow_and_python_csv_parsers_agree(tmp_path, monkeypatch, last_line):
    (tmp_path / "a.csv").write_text("id,name,size\n" + '1,"a, b",2\n' * 100 + last_line)
    arrow_table = open_table(tmp_path / "a.csv")
    monkeypatch.setattr(csv_files, "_read_regular_csv", lambda *_: None)
    python_table = open_table(tmp_path / "a.csv")
    assert arrow_table.table.equals(python_table.table)
    assert arrow_table.locate_row(len(arrow_table) - 1) == python_table.locate_row(len(arrow_table) - 1)


def test_open_table_rejects_missing_file_and_directory(tmp_path):
    with pytest.raises(FleetError, match=r"none\.csv: no such file"):
        open_table(tmp_path / "none.csv")
    with pytest.raises(FleetError, match="a directory, not a file"):
        open_table(tmp_path)


def test_write_csv_escapes_formulas(tmp_path):
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "plain"]
    write_csv(pa.table({"=name": texts, "net": [-1.5] * 6}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "net"]
    assert rows == [[f"'{text}", "-1.5"] for text in texts[:-1]] + [["plain", "-1.5"]]


def test_columns_are_read_across_chunks_slices_and_nulls():
    cells = pa.table({"count": pa.chunked_array([[1, None], [3, 4]]), "name": ["x", "货", None, ""]}).slice(1)
    table = InputTable(cells, InputFile("a.parquet"), lambda row: f"row {row + 1}")
    np.testing.assert_array_equal(table.read_numbers("count"), [np.nan, 3, 4])
    assert table.read_texts("count").to_pylist() == [None, "3", "4"]
    assert table.read_texts("name").to_pylist() == ["货", None, None]
    with pytest.raises(FleetError, match="row 2: name is missing; 1 more like it"):
        table.read_texts("name", required=True)
