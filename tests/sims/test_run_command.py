"""`fleet run` on the inline engine, the commands that read its output, and every command's help."""

import json
import subprocess
import sys

import pytest

from fleet.storage.run_directory import RunDirectory
from sims.cli import COMMANDS_DIRECTORY, main

SMALL_RUN_COMMAND = ["run", "days=4", "cargo.per_day=2000", "drivers.count=4", "engine=inline"]
COMMAND_NAMES = sorted(path.stem for path in COMMANDS_DIRECTORY.iterdir() if not path.name.startswith("_"))


def run_small_fleet(output_directory, *options):
    """Run `fleet run`, and return the summary."""
    assert main([*SMALL_RUN_COMMAND, *options, f"out={output_directory}"]) == 0
    return json.loads((output_directory / "summary.json").read_bytes())


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "结果 (1)"
    run_small_fleet(path, "policy.remember=true")
    return RunDirectory.open(path)


def test_tables_add_up_to_the_summary(finished_run):
    summary = finished_run.read_summary()
    for table, column, total in [
        ("orders", "fare_yuan", "gross"),
        ("steps", "cost_yuan", "cost"),
        ("fines", "fine_yuan", "fines"),
    ]:
        amounts = finished_run.read_table(table)[column].to_pylist()
        assert sum(amounts) == pytest.approx(summary[total], abs=0.05), total
    assert summary["net"] == pytest.approx(summary["gross"] - summary["cost"] - summary["fines"], abs=0.05)
    assert summary["orders"] > 10


def test_digest_is_repeatable_and_depends_on_the_seed(finished_run, tmp_path):
    digest = finished_run.read_summary()["digest"]
    assert run_small_fleet(tmp_path / "same")["digest"] == digest
    assert run_small_fleet(tmp_path / "other", "seed=1")["digest"] != digest


def test_run_does_not_overwrite_an_existing_run(finished_run, capsys):
    expected = finished_run.read_summary()
    assert main([*SMALL_RUN_COMMAND, "seed=1", f"out={finished_run}"]) == 2
    assert "already exists" in capsys.readouterr().err
    assert finished_run.read_summary() == expected


def test_summary_totals_a_mixed_fleet_by_policy(tmp_path):
    options = "policy.mix={greedy:1,planner:3}", "policy.effort=deep", "policy.idle_minutes=20"
    summary = run_small_fleet(tmp_path, *options)
    policies = summary["policies"]
    assert {name: totals["drivers"] for name, totals in policies.items()} == {"planner": 3, "greedy": 1}
    assert sum(totals["net"] for totals in policies.values()) == pytest.approx(summary["net"])


def test_history_option_uses_a_saved_memory_and_rejects_a_run_without_one(finished_run, tmp_path, capsys):
    later_summary = run_small_fleet(tmp_path / "later", f"policy.history={finished_run}")
    assert later_summary["digest"] != finished_run.read_summary()["digest"]
    assert main([*SMALL_RUN_COMMAND, f"policy.history={tmp_path / 'later'}", f"out={tmp_path / 'last'}"]) == 2
    assert "policy.remember=true" in capsys.readouterr().err


def test_explain_shows_the_options_behind_a_haul(finished_run, capsys):
    order = finished_run.read_table("orders").to_pylist()[1]
    step_options = f"driver={order['driver_id']}", f"step={order['step']}"
    assert main(["explain", f"run={finished_run}", *step_options]) == 0
    stdout = capsys.readouterr().out
    assert f"hauled listing {order['cargo_id']}" in stdout
    assert f" take {order['cargo_id']} " in stdout


def test_bound_is_stored_with_the_run_and_exceeds_each_net(finished_run):
    assert main(["bound", f"run={finished_run}"]) == 0
    bounds, drivers = finished_run.read_json("bound.json")["drivers"], finished_run.read_summary()["drivers"]
    assert all(bound["bound"] > driver["net"] for bound, driver in zip(bounds, drivers, strict=True))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("dayz=3", "unknown option dayz; did you mean days"),
        ("days=many", "option days: Input should be a valid integer"),
        ("world=sharde", "did you mean shared"),
        ("policy=planer", "did you mean planner"),
        ("policy.efort=deep", "did you mean effort"),
        ("policy=single", "needs a model: add model=vllm"),
        ("cargo.path=货源 (1).csv", "货源 (1).csv"),
        ("seed", "expected key=value"),
    ],
)
def test_run_rejects_invalid_option_before_writing(option, message, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sims.workflows.simulation.start_services", None)  # fail if Ray is started
    assert main(["run", option, f"out={tmp_path / 'run'}"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", COMMAND_NAMES)
def test_command_help_lists_options(command, capsys):
    try:
        exit_code = main([command, "--help"])
    except SystemExit as system_exit:
        exit_code = system_exit.code
    assert exit_code == 0
    assert "=" in capsys.readouterr().out


def test_driver_actor_with_a_simple_policy_imports_no_numba_pyarrow_or_hydra():
    program = "import sys, actors.driver, fleet.policies.greedy, fleet.policies.single; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "actors.driver" in module_names
    assert not {"numba", "pyarrow", "hydra"} & set(module_names)
