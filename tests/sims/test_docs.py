"""Runs the manual's commands that need no model, cluster or user's file, exactly as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sims import api

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def run_shell_blocks(tmp_path, monkeypatch):
    """A function that runs the first shell block of a page that has each phrase, and returns their stdout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("tests").symlink_to(ROOT / "tests")

    def run_blocks(page, *phrases):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
        script = "".join(next(block for block in blocks if phrase in block) for phrase in phrases)
        process = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_blocks


def read_json(path):
    return json.loads(Path(path).read_bytes())


def check_run(path, stdout, days, driver_count):
    """Assert that the run at `path` hauled cargo, dropped no driver and was reported. Return its summary."""
    run = api.open_run(path)
    summary = run.summary
    assert (summary["days"], len(summary["drivers"]), summary["dropped"]) == (days, driver_count, [])
    assert len(run.table("orders")) == summary["orders"] > 0
    assert f"digest {summary['digest'][:16]}\nwritten to {path}\n" in stdout
    assert summary["digest"][:8] in Path(path, "report.html").read_text("utf-8")
    return summary


@pytest.mark.slow
def test_readme_commands_run_generated_files_a_sweep_and_siting(run_shell_blocks):
    stdout = run_shell_blocks("README.md", "fleet generate")
    check_run("week", stdout, days=7, driver_count=10)
    assert read_json("week/run.json")["inputs"].keys() == {"cargo", "drivers"}
    [comparison_path] = Path("outputs").glob("sweep-*/comparison.json")
    groups = read_json(comparison_path)["groups"]
    assert [(group["label"], group["runs"]) for group in groups] == [
        ("policy=greedy", 3),
        ("policy=planner", 3),
    ]
    assert f"{groups[1]['difference']:+,.0f}" in stdout
    assert len(list(Path("outputs").glob("site-*/recommend.json"))) == 1


@pytest.mark.slow
def test_contest_page_commands_run_agents_and_score_exported_logs(run_shell_blocks):
    stdout = run_shell_blocks("docs/contest.md", "policy.path=tests", "fleet export", "fleet pack")
    exported = check_run("march", stdout, days=2, driver_count=10)
    [scored_path] = Path("outputs").glob("score-*/summary.json")
    assert read_json(scored_path)["net"] == pytest.approx(exported["net"], abs=0.05)
    agent_runs = list(Path("outputs").glob("run-*"))
    assert len(agent_runs) == 2
    for path in agent_runs:
        assert list(check_run(path, stdout, days=2, driver_count=2)["policies"]) == ["contest"]


@pytest.mark.slow
def test_inputs_page_commands_fit_a_region_and_run_in_it(run_shell_blocks):
    stdout = run_shell_blocks("docs/inputs.md", "fleet generate")
    assert all(Path(name).stat().st_size > 0 for name in ("week.jsonl", "fleet.yaml", "mine.yaml"))
    [path] = Path("outputs").glob("run-*")
    assert check_run(path, stdout, days=3, driver_count=10)["start"] == "2026-09-01"
    assert read_json(path / "run.json")["options"]["cargo"]["region"] == "mine.yaml"


@pytest.mark.slow
def test_policies_page_commands_explain_a_step_and_bound_each_driver(run_shell_blocks):
    stdout = run_shell_blocks("docs/policies.md", "fleet explain", "fleet bound")
    summary = check_run("week", stdout, days=7, driver_count=10)
    assert re.search(r"written to week\n.*D0004", stdout)
    for driver, bound in zip(summary["drivers"], read_json("week/bound.json")["drivers"], strict=True):
        assert bound["bound"] > driver["net"]
        assert f"{driver['net'] / bound['bound']:.0%}" in stdout


@pytest.mark.slow
def test_reports_page_commands_rebuild_the_report(run_shell_blocks):
    stdout = run_shell_blocks("docs/reports.md", "fleet report")
    check_run("runs/first", stdout, days=3, driver_count=10)
    assert stdout.splitlines()[-1] == "runs/first/report.html"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_point_to_existing_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
