"""Runs and sweeps that release 0.1.0 stored still open, report, resume and replay."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fleet.model.stand_in import run_mock_server
from sims import api
from sims.cli import main
from tests.compatibility.added_keys import drop_added_keys

REPLAYABLE_RUNS, REVISED_RUNS = ["generated", "single"], ["finished", "team"]
FINISHED_RUNS = REPLAYABLE_RUNS + REVISED_RUNS


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_journal(run):
    segments = sorted(Path(run, "journal").glob("*.jsonl"))
    return [json.loads(line) for segment in segments for line in segment.read_text().splitlines()]


def get_key_tree(value):
    """Return the nested keys of a JSON value, without its data."""
    if isinstance(value, dict):
        return {key: get_key_tree(item) for key, item in value.items()}
    return [get_key_tree(item) for item in value] if isinstance(value, list) else None


def make_unfinished(run):
    for path in [Path(run, "summary.json"), *Path(run).glob("*.parquet")]:
        path.unlink()


@pytest.mark.parametrize("name", FINISHED_RUNS)
def test_finished_run_opens_and_reports(release, name):
    run = api.open_run(name)
    assert len(run.table("orders")) == run.summary["orders"] > 0
    assert sum(run.table("drivers")["net"].to_pylist()) == pytest.approx(run.summary["net"])
    assert main(["report", f"run={name}"]) == 0
    assert run.summary["digest"][:8] in Path(name, "report.html").read_text("utf-8")


def test_team_run_explains_a_decision(release, capsys):
    node = next(row for row in api.open_run("team").table("agent_io").to_pylist() if row["calls"])
    assert main(["explain", "run=team", f"driver={node['driver_id']}", f"step={node['step']}"]) == 0
    assert f"{node['agent']} [model" in capsys.readouterr().out


@pytest.mark.parametrize("command", [["replay"], ["fork", "at=600"]])
@pytest.mark.parametrize("name", REVISED_RUNS)
def test_run_of_a_revised_policy_names_the_release_that_repeats_it(release, capsys, name, command):
    assert main([*command, f"run={name}", "out=repeated"]) == 2
    assert "needs fleet 0.1.0" in capsys.readouterr().err
    assert not Path("repeated/run.json").exists()


@pytest.mark.parametrize("name", REPLAYABLE_RUNS)
def test_replay_writes_the_released_tables_and_summary(release, name):
    assert main(["replay", f"run={name}", "out=replayed"]) == 0
    recorded, replayed = api.open_run(name), api.open_run("replayed")
    assert set(replayed.tables) >= set(recorded.tables)
    for table_name in recorded.tables:
        actual, expected = replayed.table(table_name), recorded.table(table_name)
        assert actual.select(expected.column_names).schema == expected.schema, table_name
        for field in expected.schema:
            values = expected[field.name].to_pylist()
            expected_values = pytest.approx(values) if pa.types.is_floating(field.type) else values
            assert actual[field.name].to_pylist() == expected_values, (table_name, field.name)
    summary = drop_added_keys(replayed.summary, recorded.summary)
    assert get_key_tree(summary) == get_key_tree(recorded.summary)
    for key in recorded.summary.keys() - {"seconds", "engine"}:
        assert summary[key] == recorded.summary[key], key


@pytest.mark.parametrize(
    ("name", "policy_options"),
    [
        ("single", ["days=1", "policy=single"]),
        ("team", ["days=2", "policy=team", "policy.reasons=model", "policy.lessons=lessons.yaml"]),
    ],
)
def test_new_run_stores_the_released_keys(release, name, policy_options):
    options = ["cargo.path=cargo.csv.gz", "drivers.path=drivers.yaml", "engine=inline", "out=new"]
    with run_mock_server() as server:
        assert main(["run", *options, *policy_options, "model=endpoint", f"model.url={server.url}"]) == 0
    fleet, manifest = read_json(f"{name}/fleet.json"), read_json(f"{name}/run.json")
    assert drop_added_keys(read_json("new/fleet.json"), fleet) == fleet
    assert get_key_tree(drop_added_keys(read_json("new/run.json"), manifest)) == get_key_tree(manifest)
    new_entries, recorded_entries = (sorted(read_journal(run), key=str) for run in ("new", name))
    for entries in (new_entries, recorded_entries):
        for *_, reply in entries:
            reply["seconds"] = 0
            if name in REVISED_RUNS:  # a revised policy may offer another number of options
                reply["ranking"] = reply["ranking"][:1]
    assert get_key_tree(new_entries[0]) == get_key_tree(recorded_entries[0])
    assert name in REVISED_RUNS or new_entries == recorded_entries
    for table_name in api.open_run(name).tables:
        expected = api.open_run(name).table(table_name).schema
        assert api.open_run("new").table(table_name).select(expected.names).schema == expected, table_name


def test_unfinished_run_resumes_without_repeating_model_calls(release):
    expected, entries = api.open_run("single").summary["digest"], read_journal("single")
    make_unfinished("single")
    shutil.rmtree("single/journal")
    Path("single/journal").mkdir()
    Path("single/journal/00000000.jsonl").write_text(
        "".join(json.dumps(entry) + "\n" for entry in entries[:-3])
    )
    with run_mock_server() as server:
        assert main(["resume", "run=single", f"model.url={server.url}"]) == 0
    assert api.open_run("single").summary["digest"] == expected
    assert len(read_journal("single")) == len(entries)  # each call adds an entry


def test_unfinished_run_of_a_revised_policy_resumes_and_says_so(release, capsys):
    recorded_count = len(read_journal("unfinished"))
    with run_mock_server() as server:
        assert main(["resume", "run=unfinished", f"model.url={server.url}"]) == 0
    assert "policy team has changed since fleet 0.1.0" in capsys.readouterr().err
    assert api.open_run("unfinished").summary["orders"] > 0
    assert len(Path("unfinished/inherited.jsonl").read_text().splitlines()) == recorded_count
    assert main(["replay", "run=unfinished", "out=replayed"]) == 0


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the class was pickled as Python 3.11 bytecode")
def test_run_of_a_notebook_class_resumes(release):
    expected = api.open_run("class-policy").summary["digest"]
    make_unfinished("class-policy")
    assert main(["resume", "run=class-policy", "engine=inline"]) == 0
    assert api.open_run("class-policy").summary["digest"] == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the class was pickled as Python 3.11 bytecode")
def test_run_of_a_notebook_class_resumes_on_ray_in_a_new_process(release):
    expected = api.open_run("class-policy").summary["digest"]
    make_unfinished("class-policy")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    command = [sys.executable, "-m", "sims.cli", "resume", "run=class-policy"]
    subprocess.run(command, env=environment, check=True, timeout=240)
    assert api.open_run("class-policy").summary["digest"] == expected


def test_sweep_reports_and_resumes_only_its_unfinished_job(release):
    expected = pq.read_table("sweep/sweep.parquet").drop_columns("seconds")
    expected_comparison = read_json("sweep/comparison.json")
    assert main(["report", "run=sweep"]) == 0
    assert Path("sweep/report.html").is_file()

    unfinished, *finished = sorted(Path("sweep/jobs").iterdir())
    make_unfinished(unfinished)
    summaries = [read_json(job / "summary.json") for job in finished]
    assert main(["resume", "run=sweep"]) == 0
    assert sorted(Path("sweep/jobs").iterdir()) == [unfinished, *finished]
    assert [read_json(job / "summary.json") for job in finished] == summaries
    assert pq.read_table("sweep/sweep.parquet").select(expected.column_names) == expected
    assert drop_added_keys(read_json("sweep/comparison.json"), expected_comparison) == expected_comparison


def test_bound_is_stored_as_released(release):
    expected = read_json("finished/bound.json")
    assert main(["bound", "run=finished"]) == 0
    assert read_json("finished/bound.json") == expected


def test_released_api_examples_run_unchanged(release):
    namespace = {"__name__": "notebook"}
    for language, code in re.findall(
        r"```(python|sh)\n(.*?)```", Path("api.md").read_text("utf-8"), re.DOTALL
    ):
        if language == "sh":
            assert main(shlex.split(code)[1:]) == 0
            continue
        if code.startswith("# hourly.py"):
            Path("hourly.py").write_text(code)
        exec(code, namespace)
    assert namespace["mine"].summary["orders"] > 0
    assert len(namespace["mixed"].summary["policies"]) == 2
