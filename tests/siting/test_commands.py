"""The `fleet site` commands: their files and their errors."""

import csv
import json
from pathlib import Path

import pytest
from pyarrow.parquet import write_table

from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.siting.sample_city import generate_sample_city
from sims.cli import main
from sims.commands.site import SUBCOMMANDS

INJECTION_TEXT = "</script><img src=x onerror=alert(1)>{{7*7}}"
PLACE_COLUMNS = ("name", "category", "brand", "lat", "lng")


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_site(*arguments):
    return main(["site", *arguments])


def write_csv(name, rows, header=PLACE_COLUMNS, encoding="utf-8", delimiter=","):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])


def read_json(name):
    return json.loads(Path(name).read_bytes())


def generate_city_rows():
    """Return the rows of a small sample city, with the values of PLACE_COLUMNS."""
    return [list(row.values()) for row in generate_sample_city(2500).to_pylist()]


@pytest.mark.parametrize(
    "subcommand",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in ("search", "yards"))) for name in SUBCOMMANDS],
)
def test_subcommand_runs_without_options_and_has_help(subcommand, capsys):
    assert run_site(subcommand) == 0
    assert capsys.readouterr().out
    with pytest.raises(SystemExit):
        run_site(subcommand, "--help")
    assert "out=" in capsys.readouterr().out


def test_evaluate_writes_metrics_and_does_not_overwrite_them():
    write_csv("地点 (1).csv", generate_city_rows())
    arguments = "evaluate", "pois=地点 (1).csv", "category=pharmacy", "folds=3", "out=result"
    assert run_site(*arguments) == 0
    result = read_json("result/evaluation.json")
    assert result["auc"] > 0.7 and result["accuracy"] > 0.6 and 0.5 < result["majority_rate"] < 0.9
    assert run_site(*arguments) == 2
    assert read_json("result/evaluation.json") == result


def test_recommend_gives_same_sites_for_spreadsheet_export_and_stored_model():
    write_csv("clean.csv", rows := generate_city_rows())
    exported_rows = []
    for index, (name, category, brand, *coordinates) in enumerate(reversed(rows)):
        spelling = {0: f" {category.upper()}", 1: f"{category}."}.get(index % 9, category)
        exported_rows.append(
            [name, spelling, brand, *(str(value).replace(".", ",") for value in coordinates)]
        )
    write_csv("excel.csv", exported_rows, ("名称", "类别", "品牌", "Latitude", "Longitude"), "utf-8-sig", ";")
    for name in ("clean", "excel"):
        assert run_site("recommend", f"pois={name}.csv", "category=cafe", f"out={name}") == 0
    assert run_site("recommend", "pois=clean.csv", "trained=excel", "out=reloaded") == 0
    assert len({Path(name, "recommend.json").read_bytes() for name in ("clean", "excel", "reloaded")}) == 1


def test_recommend_uses_numeric_columns_and_cargo_as_layers():
    rows = [
        [lat, lng, "east", "2026-03-01", f"{index} Oak Road", index, 9]
        for index, (*_, lat, lng) in enumerate(generate_city_rows())
    ]
    write_csv("people.csv", rows, ("lat", "lng", "note", "counted", "street", "people", "rent"))
    write_table(load_cargo(CargoSettings(per_day=500), None, 1, 0).table, "cargo.parquet")
    assert run_site("recommend", "layers=[people.csv]", "cargo.path=cargo.parquet", "out=result") == 0
    layers = read_json("result/site-model.json")["recipe"]["layers"]
    assert layers == ["people", "rent", "cargo pickups", "cargo drop-offs", "cargo fares"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recomend", "did you mean recommend"),
        ("recommend category=cinema", "too few sites"),
        ("recommend category=cafe brand=x", "not both"),
        ("recommend region=白云区", "ambiguous"),
        ("recommend region=北京", "no free cell"),
        ("recommend pois=swapped.csv", "line 2: lat and lng seem to be swapped"),
        ("recommend pois=two.csv", "commonest categories are cafe"),
        ("scene pois=two.csv place=23.1,113.3", "at least 2 categories"),
        ("search pois=two.csv", "give documents="),
        ("ask documents=nowhere question=rent", "does not exist"),
        ("recommend trained=nowhere", "not a site model"),
        ("recommend layers=[rent.csv]", "rent is not a number (got '¥120')"),
        ("sample out=city.parquet", ".csv"),
        ("sample out=two.csv", "exists"),
        ("evaluate task=scene category=cafe", "does not apply"),
    ],
)
def test_invalid_input_prints_error_and_writes_nothing(arguments, message, tmp_path, capsys):
    write_csv("swapped.csv", [["", "cafe", "", 113.3, 23.1]])
    write_csv("two.csv", [["", "cafe", "", 23.1, 113.3]] * 2)
    write_csv("rent.csv", [[23.1, 113.3, 5, "¥120"]], ("lat", "lng", "people", "rent"))
    assert run_site(*arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("question", "cause"),
    [("Where should I put 2 yards?", "give cargo.path="), ("Where should I open a cinema?", "too few sites")],
)
def test_ask_prints_cause_when_files_cannot_answer(question, cause, capsys):
    write_csv("places.csv", generate_city_rows())
    assert run_site("ask", "pois=places.csv", f"question={question}") == 0
    output = capsys.readouterr()
    assert "could not answer" in output.out
    assert cause in output.err


@pytest.mark.browser
def test_map_opens_offline_and_escapes_names(tmp_path, open_page):
    write_csv("places.csv", [[INJECTION_TEXT, *row[1:]] for row in generate_city_rows()])
    assert run_site("recommend", "pois=places.csv", "category=cafe", "top=4", "out=result") == 0
    page = open_page(tmp_path / "result/map.html")
    assert page.locator("#map .textpoint").all_text_contents() == ["1", "2", "3", "4"]
    assert INJECTION_TEXT in page.inner_text("section")


def test_columns_maps_other_headings_to_the_same_result():
    rows = generate_city_rows()
    write_csv("standard.csv", rows)
    # The heading "type" is a default for the category, but here it holds the brand.
    write_csv("export.csv", rows, header=("Shop name", "大类", "type", "Y", "X"))
    columns = "columns={name:Shop name,category:大类,brand:type,lat:Y,lng:X}"
    assert run_site("nearby", "pois=standard.csv", "place=23.13,113.33", "out=expected") == 0
    assert run_site("nearby", "pois=export.csv", columns, "place=23.13,113.33", "out=actual") == 0
    assert read_json("actual/nearby.json") == read_json("expected/nearby.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pois=export.csv"], "columns={category:COLUMN}"),
        (["pois=export.csv", "columns={category:amenity,brand:chian}"], "did you mean chain"),
        (["pois=export.csv", "columns={kind:amenity}"], "category"),
        (["columns={category:amenity}"], "requires pois="),
    ],
)
def test_invalid_columns_are_rejected(arguments, message, capsys):
    write_csv("export.csv", [["cafe", "", 23.1, 113.3]], header=("amenity", "chain", "lat", "lng"))
    assert run_site("map", *arguments) == 2
    assert message in capsys.readouterr().err
