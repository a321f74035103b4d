"""The sample files in docs/inputs.md and docs/own-data.md."""

import json
import re
import shlex
from pathlib import Path

from sims import api
from sims.cli import main


def test_documented_sample_files_run(tmp_path):
    page = (Path(__file__).parents[2] / "docs/inputs.md").read_text("utf-8")
    code_blocks = dict(re.findall(r"```(json|yaml)\n(.*?)```", page, re.DOTALL))
    (cargo_path := tmp_path / "cargo.jsonl").write_text(code_blocks["json"], "utf-8")
    (drivers_path := tmp_path / "drivers.yaml").write_text(code_blocks["yaml"], "utf-8")
    input_options = {"cargo": {"path": cargo_path}, "drivers": {"path": drivers_path}}
    run = api.run(**input_options, days=1, engine="inline", out=tmp_path / "run")
    assert run.table("market")["price_yuan"].to_pylist() == [203.01]
    assert run.table("drivers")["policy"].to_pylist() == ["greedy"]
    assert run.table("preferences")["read"].to_pylist() == [True, True]


def test_own_data_page_runs_and_stores_the_lines_that_it_shows(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/own-data.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for name, content in re.findall(r"`(\w+\.csv)`:\n\n```csv\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(content, "utf-8")
    command, output = (re.search(rf"```{tag}\n(.*?)```", page, re.DOTALL)[1] for tag in ("sh", "text"))
    assert main([*shlex.split(command)[1:], "policy=greedy"]) == 0
    stored_lines = json.loads(Path("first/run.json").read_bytes())["imports"]["cargo"]["lines"]
    assert [f"cargo: {line}" for line in stored_lines] == output.splitlines()
    run = api.open_run("first")
    hauls = {(order["driver_id"], order["cargo_id"]) for order in run.table("orders").to_pylist()}
    assert hauls == {("North", "501"), ("North", "502"), ("South", "503"), ("South", "504")}
    assert run.summary["currency"] == "USD" and Path("first/report.html").is_file()
