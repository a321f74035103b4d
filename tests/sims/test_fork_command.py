"""`fleet fork` as one job, as a sweep and from Python, and the divergence that `fleet compare` finds."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from sims import api
from sims.cli import main

SMALL_RUN = ["engine=inline", "policy=greedy", "days=2", "cargo.per_day=400", "drivers.count=3"]
FORK_TIME, FORK_MINUTE = "2026-03-01T10:00", 600
IDLE_POLICY = """
from sims.api import Policy, Wait


class Idle(Policy):
    async def decide(self):
        return Wait(97)
"""


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    path = tmp_path_factory.mktemp("fork") / "父, run"
    assert main(["run", *SMALL_RUN, f"out={path}"]) == 0
    return path


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("idle.py").write_text(IDLE_POLICY)


def read_comparison(path):
    return json.loads(Path(path, "comparison.json").read_bytes())


def test_compare_finds_the_first_step_in_which_a_fork_differs(parent, capsys):
    changes = "policy=idle.py", "driver_ids=[D0002]"
    assert main(["fork", f"run={parent}", f"at={FORK_TIME}", *changes, "out=fork"]) == 0
    assert Path("fork/.hydra/config.yaml").exists()
    assert main(["compare", "fork", "out=compared"]) == 0

    parent_run, fork_run = api.open_run(parent), api.open_run("fork")
    parent_steps = [row for row in parent_run.table("steps").to_pylist() if row["driver_id"] == "D0002"]
    expected_step = next(row for row in parent_steps if row["began"] >= FORK_MINUTE)
    expected_time = (datetime(2026, 3, 1) + timedelta(minutes=expected_step["began"])).isoformat()[:16]
    comparison = read_comparison("compared")
    [divergence] = comparison["forks"]
    first = divergence["first_difference"]
    assert (first["driver_id"], first["step"], first["time"]) == (
        "D0002",
        expected_step["step"],
        expected_time,
    )
    assert first["fork_action"].startswith("waited until")
    net_differences = dict(zip(divergence["times"], divergence["net_differences"], strict=True))
    assert net_differences[FORK_TIME] == 0
    expected_difference = fork_run.summary["net"] - parent_run.summary["net"]
    assert net_differences["2026-03-03T00:00"] == pytest.approx(expected_difference, abs=0.1)
    assert comparison["groups"][1]["options"]["driver_ids"] == "[D0002]"
    assert f"diverges at {expected_time}" in capsys.readouterr().out
    assert first["parent_action"] in Path("compared/report.html").read_text("utf-8")

    same_fork = api.fork(
        parent_run, datetime.fromisoformat(FORK_TIME), policy="idle.py", driver_ids=["D0002"]
    )
    assert same_fork.summary["digest"] == fork_run.summary["digest"] != parent_run.summary["digest"]


@pytest.mark.slow
def test_compare_finds_a_parent_that_has_moved(parent):
    shutil.copytree(parent, "parent")
    assert (
        api.fork("parent", FORK_MINUTE, out="fork").summary["digest"]
        == api.open_run(parent).summary["digest"]
    )
    Path("parent").rename("moved")
    assert main(["compare", "moved", "fork", "out=compared"]) == 0
    comparison = read_comparison("compared")
    assert comparison["options"] == ["at"]
    assert [(fork["first_difference"], fork["diverged_drivers"]) for fork in comparison["forks"]] == [
        (None, 0)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["at=0", "seed=1"], "cannot change seed"),
        ([], "option at is required"),
        (["-m", "at=x,y"], "at=x is not"),
    ],
)
def test_invalid_fork_is_one_line_and_writes_nothing(parent, arguments, message, capsys):
    assert main(["fork", f"run={parent}", *arguments, "out=fork"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("fork").exists()


@pytest.mark.slow
@pytest.mark.parametrize("launch_option", ["engine=inline", "engine=ray", "hydra/launcher=basic"])
def test_sweep_of_forks_is_paired_with_its_parents_and_resumes(launch_option, monkeypatch, capsys):
    assert main(["run", "-m", *SMALL_RUN, "seed=0,1", "out=parents"]) == 0
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    arguments = "run=../parents", f"at={FORK_TIME}", "policy=greedy,../idle.py", launch_option
    assert main(["fork", "-m", *arguments, "out=forks"]) == 0
    comparison = read_comparison("forks")
    parents, unchanged, idle = comparison["groups"]
    assert (parents["label"], unchanged["pairs"], unchanged["difference"], idle["pairs"]) == (
        "parent",
        2,
        0,
        2,
    )
    assert idle["metrics"]["orders"]["difference"] < 0
    assert [bool(fork["first_difference"]) for fork in comparison["forks"]] == [False, True] * 2

    Path(comparison["forks"][1]["run"], "summary.json").unlink()
    assert main(["resume", "run=forks"]) == 0
    assert "3 of 4 jobs are already finished" in capsys.readouterr().err
    assert read_comparison("forks") == comparison
