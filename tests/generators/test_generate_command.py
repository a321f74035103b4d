"""The `fleet generate` command."""

import json

import pytest

from fleet.io.cargo import read_cargo
from sims.cli import main


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_run_on_written_files_equals_run_on_generated_inputs(tmp_path):
    options = "days=3", "seed=4", "drivers.count=6"
    assert main(["generate", *options, "cargo.per_day=900", "cargo_out=c.jsonl", "drivers_out=d.yaml"]) == 0
    run_command = "run", *options, "policy=greedy", "engine=inline"
    assert main([*run_command, "out=a", "cargo.per_day=900"]) == 0
    assert main([*run_command, "out=b", "cargo.path=c.jsonl", "drivers.path=d.yaml"]) == 0
    expected, actual = (json.loads((tmp_path / name / "summary.json").read_bytes()) for name in "ab")
    assert (actual["digest"], actual["net"]) == (expected["digest"], expected["net"])


def test_generate_fits_file_and_scales_it_to_another_month():
    assert main(["generate", "cargo=ports", "cargo.per_day=500", "days=2", "cargo_out=mine.csv"]) == 0
    command = "generate", "start=2026-09-01", "days=3", "cargo.per_day=100"
    assert main([*command, "cargo.path=mine.csv", "cargo_out=new.parquet", "region_out=r.yaml"]) == 0
    table = read_cargo("new.parquet")
    assert len(table) == 300 and table["created"][0].as_py().month == 9
    assert main([*command, "cargo.region=r.yaml", "cargo_out=same.parquet"]) == 0
    assert read_cargo("same.parquet").equals(table)


def test_generate_does_not_overwrite_existing_file(tmp_path, capsys):
    (tmp_path / "d.json").write_text("mine")
    assert main(["generate", "days=1", "cargo_out=c.jsonl", "drivers_out=d.json"]) == 2
    assert "d.json already exists" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["d.json"]
