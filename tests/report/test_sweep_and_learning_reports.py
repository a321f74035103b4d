"""The reports of a sweep and of `fleet learn` draw the stored estimates, and escape user text."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fleet.policies.team.lessons import LearningRound, LessonFile, LessonTrial
from sims.cli import main

MARKUP_TEXT = "</script><img src=x>%{x} 先看装货时间"


def build_report_figures(directory):
    """Run `fleet report`, check that it escaped MARKUP_TEXT, and return the page's Plotly figures."""
    assert main(["report", f"run={directory}"]) == 0
    html = (directory / "report.html").read_text("utf-8")
    assert "<img src=x>" not in html
    return list(map(json.loads, re.findall(r'</div><script type="application/json">(.*?)</script>', html)))


def build_trial(lesson, gain_yuan, lower_bound_yuan):
    outcome = {"gain_yuan": gain_yuan, "at_least_yuan": lower_bound_yuan, "kept": lower_bound_yuan > 0}
    return LessonTrial(agent="decision", lesson=lesson, evidence="fine", **outcome)


@pytest.fixture
def learning_directory(tmp_path):
    """The output of `fleet learn` with two rounds, in which two of three lessons were kept."""
    first_trials = [build_trial(MARKUP_TEXT, 100, 40), build_trial("b", 30, -9)]
    rounds = [
        LearningRound(seeds=(1, 2), net_before_yuan=900, net_after_yuan=1000, trials=first_trials),
        LearningRound(
            seeds=(3, 4), net_before_yuan=700, net_after_yuan=750, trials=[build_trial("c", 50, 1)]
        ),
    ]
    LessonFile(lessons={"decision": (MARKUP_TEXT, "c")}, rounds=rounds).write_file(tmp_path / "lessons.yaml")
    return tmp_path


@pytest.fixture
def sweep_directory(tmp_path):
    """The output of a sweep with three groups of two runs, and one failed run."""
    nets_by_label = {
        "policy=greedy": (90, 110),
        MARKUP_TEXT: (190, 230),
        "policy=rules": (70, 90),
        "policy=team": (None,),
    }
    jobs = [
        {"job": 0, "folder": "0", "policy": label, "seed": seed, "dropped": 0}
        | {"net": net, "error": None if net else MARKUP_TEXT}
        for label, nets in nets_by_label.items()
        for seed, net in enumerate(nets)
    ]
    pq.write_table(pa.Table.from_pylist(jobs), tmp_path / "sweep.parquet")
    keys = ("label", "mean", "interval", "difference", "difference_interval")
    rows = [
        ("policy=greedy", 100, [80, 120], None, None),
        (MARKUP_TEXT, 210, [170, 250], 110, [90, 130]),
        ("policy=rules", 80, [60, 100], -20, [-45, 5]),
    ]
    shared_fields = {"runs": 2, "mean_per_driver": 1, "seed_changed_nothing": False}
    groups = [dict(zip(keys, row, strict=True), options={"policy": row[0]}, **shared_fields) for row in rows]
    comparison = {"format": 1, "options": ["policy"], "groups": groups}
    (tmp_path / "comparison.json").write_text(json.dumps(comparison))
    return tmp_path


def test_learning_progress_sums_only_kept_lessons(learning_directory):
    gain_figure, progress_figure = build_report_figures(learning_directory)
    assert [trace["error_x"]["arrayminus"] for trace in gain_figure["data"][1:]] == [[60], [39], [49]]
    assert [trace["y"] for trace in progress_figure["data"]] == [[100, 100, 150], [100, 130, 150]]


def test_learning_report_without_trials_has_no_figures(tmp_path):
    LessonFile().write_file(tmp_path / "lessons.yaml")
    assert build_report_figures(tmp_path) == []


def test_sweep_report_ranks_groups_with_stored_intervals(sweep_directory):
    mean_figure, difference_figure, progress_figure = build_report_figures(sweep_directory)
    error_bars = [(trace["x"], trace["error_x"]["array"]) for trace in mean_figure["data"][1:]]
    assert error_bars == [([210], [40]), ([100], [20]), ([80], [20])]
    assert mean_figure["data"][0]["x"] == [190, 230, 90, 110, 70, 90]
    assert [trace["x"] for trace in difference_figure["data"][1:]] == [[110], [-20]]
    assert progress_figure["data"][0]["y"] == [100, 210, 210]


def test_sweep_report_links_only_to_existing_reports(tmp_path):
    options = ["days=1", "drivers.count=2", "cargo.per_day=500", "engine=inline", f"out={tmp_path}"]
    assert main(["run", "-m", "policy=greedy,rules", "seed=0,1", *options]) == 0
    run_name = pq.read_table(tmp_path / "sweep.parquet")["folder"][0].as_py()
    assert main(["report", f"run={tmp_path / run_name}"]) == 0
    assert len(build_report_figures(tmp_path)[0]["data"][0]["x"]) == 4
    links = re.findall(r'<td><a href="(.*?)"', (tmp_path / "report.html").read_text("utf-8"))
    assert f"{run_name}/report.html" in links
    assert all((tmp_path / link).is_file() for link in links)


@pytest.mark.browser
@pytest.mark.parametrize("fixture_name", ["learning_directory", "sweep_directory"])
def test_browser_shows_markup_in_labels_as_text(fixture_name, request, open_page):
    directory = request.getfixturevalue(fixture_name)
    build_report_figures(directory)
    page = open_page(directory / "report.html")
    assert page.locator("img").count() == 0
    assert page.locator(".ytick").first.text_content().endswith(MARKUP_TEXT)
