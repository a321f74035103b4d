"""Every command that stores, repeats or explains a run agrees with a run that has notes."""

import json
from pathlib import Path

import pyarrow.compute as pc
import pytest

from fleet.report.explanation import explain_step
from fleet.storage.run_directory import RunDirectory
from sims.cli import main
from sims.workflows.fork import prepare_fork, run_fork

MARKET = "days=4", "seed=2", "drivers.count=10", "cargo.phrasings=train"
GENERATED = "cargo.per_day=600", "cargo.notes=1", "cargo.note_texts=120"


def read_summary(path):
    return json.loads(Path(path, "summary.json").read_bytes())


def run_fleet(output_directory, *options):
    assert main(["run", "engine=inline", *MARKET, *options, f"out={output_directory}"]) == 0
    return RunDirectory(str(output_directory))


@pytest.fixture(scope="module")
def blind_run(tmp_path_factory):
    return run_fleet(tmp_path_factory.mktemp("blind"), *GENERATED, "policy=greedy")


def test_tables_summary_and_report_agree(blind_run):
    summary, steps, orders = blind_run.read_summary(), *map(blind_run.read_table, ("steps", "orders"))
    assert summary["dropped"] == []
    assert summary["cancelled_loads"] == steps["outcome"].to_pylist().count("cancelled") > 0
    note_cost = pc.sum(orders["note_cost"]).as_py()
    assert note_cost > 0 and summary["cost"] == pytest.approx(
        summary["distance_km"] * 1.5 + note_cost, abs=0.2
    )
    report = blind_run.read_bytes("report.html").decode()
    assert "of the cost is from listings' notes" in report and "loads cancelled at the pickup" in report


def test_explanation_states_the_effect_and_the_cancellation(blind_run):
    order = next(row for row in blind_run.read_table("orders").to_pylist() if row["note_minutes"])
    text = explain_step(blind_run, order["driver_id"], step_index=order["step"])
    assert f"Notes: {order['notes']}\nEffect: {order['note_minutes']} min extra" in text
    step = next(row for row in blind_run.read_table("steps").to_pylist() if row["outcome"] == "cancelled")
    assert "which was then cancelled" in explain_step(blind_run, step["driver_id"], step_index=step["step"])


def test_exported_logs_score_the_same(blind_run, tmp_path):
    assert main(["export", f"run={blind_run}", f"out={tmp_path}/logs"]) == 0
    assert main(["score", f"logs={tmp_path}/logs", f"out={tmp_path}/scored"]) == 0
    expected, actual = blind_run.read_summary(), read_summary(tmp_path / "scored")
    assert (actual["net"], actual["cancelled_loads"]) == (expected["net"], expected["cancelled_loads"])


def test_generated_files_give_the_same_run(blind_run, tmp_path):
    cargo_path, drivers_path = tmp_path / "cargo.csv", tmp_path / "drivers.yaml"
    assert (
        main(["generate", *MARKET, *GENERATED, f"cargo_out={cargo_path}", f"drivers_out={drivers_path}"]) == 0
    )
    files = f"cargo.path={cargo_path}", f"drivers.path={drivers_path}"
    expected, actual = (
        blind_run.read_summary(),
        run_fleet(tmp_path / "run", *files, "policy=greedy").read_summary(),
    )
    assert (actual["digest"], actual["net"]) == (expected["digest"], expected["net"])


@pytest.mark.slow
@pytest.mark.parametrize("option", ["policy.notes=keywords", "world.notes=disclosed"])
def test_fork_from_a_checkpoint_replay_and_bound_agree_with_an_informed_planner(tmp_path, option):
    run = run_fleet(tmp_path / "run", *GENERATED, "policy=planner", option, "engine.checkpoint_days=1")
    summary, fork = run.read_summary(), run_fork(prepare_fork(run, 3500, {"out": str(tmp_path / "fork")}, ()))
    assert (summary["dropped"], fork.read_summary()["digest"]) == ([], summary["digest"])
    assert main(["replay", f"run={run}", f"out={tmp_path}/replay"]) == 0
    assert read_summary(tmp_path / "replay")["digest"] == summary["digest"]
    assert main(["bound", f"run={run}"]) == 0
    for driver, bound in zip(summary["drivers"], run.read_json("bound.json")["drivers"], strict=True):
        assert driver["net"] <= bound["bound"]


@pytest.mark.slow
@pytest.mark.parametrize("world", ["shared", "private"])
def test_ray_engine_applies_the_same_effects(tmp_path, world):
    options = *MARKET, *GENERATED, "policy=greedy", f"world={world}"
    for engine in ("inline", "ray"):
        assert main(["run", *options, f"engine={engine}", f"out={tmp_path / engine}"]) == 0
    expected, actual = read_summary(tmp_path / "inline"), read_summary(tmp_path / "ray")
    assert (actual["digest"], actual["net"], actual["dropped"]) == (expected["digest"], expected["net"], [])
