"""Whole reviews: their stored files, approvals, resuming, and the graph that runs their nodes."""

import dataclasses
import json
import threading
from types import SimpleNamespace

import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from pyarrow.fs import FSSpecHandler, PyFileSystem

from fleet.core.errors import FleetError
from fleet.review.approvals import ApprovalPending
from fleet.review.checkpoints import CheckpointStore, ReviewManifest
from fleet.review.checks import leave_one_out
from fleet.review.graph import WorkflowGraph, WorkflowNode
from fleet.review.report.markdown import render_report
from fleet.review.request import Request
from fleet.review.workflow import resume_review, review
from sims.cli import main
from tests.review.generated_panels import PanelDesign, generate_table

pytestmark = pytest.mark.usefixtures("empty_charts")


def read_json(path):
    return json.loads(path.read_bytes())


def run_review_command(request, *extra_arguments):
    options = request.model_dump(include={"panel", "unit", "time", "outcome", "treated", "refits"})
    return main(["review", *(f"{name}={value}" for name, value in options.items()), *extra_arguments])


def test_command_writes_public_fields_and_node_progress(build_request, tmp_path, capsys):
    assert run_review_command(build_request(generate_table()), f"out={tmp_path}") == 0
    stored = read_json(tmp_path / "review.json")
    assert (stored["version"], stored["method"], stored["grade"], stored["passed"]) == (1, "did", "A", True)
    assert stored["interval"][0] < 5 < stored["interval"][1]
    assert stored["estimate"] == pytest.approx(5, abs=1)
    stderr = capsys.readouterr().err
    for name, node in read_json(tmp_path / "progress.json").items():
        assert (node["status"], node["seconds"] > 0, name in stderr) == ("done", True, True)
        assert (tmp_path / "nodes" / f"{name}.json").exists()


def test_review_is_written_to_and_resumed_from_an_object_store(build_request, tmp_path, monkeypatch):
    store = MemoryFileSystem()
    filesystem, out = PyFileSystem(FSSpecHandler(store)), f"mock://bucket/{tmp_path.name}"
    resolver = SimpleNamespace(from_uri=lambda uri: (filesystem, uri.removeprefix("mock:/")))
    monkeypatch.setattr("fleet.core.directory.FileSystem", resolver)
    monkeypatch.chdir(tmp_path)
    assert run_review_command(build_request(generate_table()), "approve=[method]", f"out={out}") == 3
    assert main(["review", f"resume={out}", "accept=yes"]) == 0
    assert json.loads(store.cat(f"/bucket/{tmp_path.name}/review.json"))["passed"]
    assert not list(tmp_path.iterdir())


def test_resumed_review_equals_uninterrupted_review(build_request, tmp_path, monkeypatch):
    request, directory = build_request(generate_table().drop(index=50)), tmp_path / "interrupted"
    review(request, tmp_path / "expected")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(leave_one_out, "run_check", lambda *_: 1 / 0)
        review(request, directory)
    progress = read_json(directory / "progress.json")
    assert (progress["leave_one_out"]["status"], progress["conclude"]["status"]) == ("failed", "pending")
    assert not (directory / "review.json").exists()
    resume_review(directory)
    assert read_json(directory / "progress.json")["estimate"] == progress["estimate"]
    for name in ("review.json", "report.md", "report.html"):
        assert (directory / name).read_bytes() == (tmp_path / "expected" / name).read_bytes()


def test_each_gate_waits_for_its_own_answer(build_request, tmp_path, capsys):
    request = build_request(generate_table())
    assert run_review_command(request, "approve=[outliers,method,conclusion]", f"out={tmp_path}") == 3
    assert "approval of the outliers: keep" in capsys.readouterr().out
    next_proposals = {"clip": "method: did", "keep": "method: did", "synthetic_did": "conclusion"}
    for answer, next_proposal in next_proposals.items():
        assert main(["review", f"resume={tmp_path}", f"accept={answer}"]) == 3
        output = capsys.readouterr()
        assert f"approval of the {next_proposal}" in output.out
        assert ("is not a choice" in output.err) == (answer == "keep")
        assert not (tmp_path / "report.md").exists()
    assert main(["review", f"resume={tmp_path}", "accept=yes"]) == 0
    stored = read_json(tmp_path / "review.json")
    assert (stored["method"], stored["choice"]["rule"]) == ("synthetic_did", "person")
    assert stored["specification"]["outliers"] == "clip"
    assert [decision["by_person"] for decision in stored["approvals"]] == [True] * 3


def test_frozen_specification_rejects_other_options_data_and_edits(build_request, tmp_path, capsys):
    request = build_request(generate_table(), approve="conclusion")
    with pytest.raises(ApprovalPending):
        review(request, tmp_path)
    with pytest.raises(FleetError, match="other options"):
        review(request.model_copy(update={"method": "twfe"}), tmp_path)
    assert main(["review", f"resume={tmp_path}", "since=3"]) == 2
    assert "keeps its options" in capsys.readouterr().err
    generate_table(seed=2).to_csv(request.panel, index=False)
    with pytest.raises(FleetError, match="other data"):
        review(request, tmp_path)
    path = tmp_path / "nodes" / "specification.json"
    path.write_text(path.read_text().replace('"leave_one_out"', '"pre_trends"'))
    with pytest.raises(FleetError, match="was changed"):
        resume_review(tmp_path)


def test_node_outputs_are_read_only(build_request, tmp_path):
    findings = review(build_request(generate_table()), tmp_path).findings
    with pytest.raises(dataclasses.FrozenInstanceError):
        findings.specification.method = "twfe"
    with pytest.raises(ValueError, match="read-only"):
        findings.estimation.event_study.gaps[0] = 0


def test_directory_is_reusable_only_after_rejected_input(build_request, tmp_path):
    with pytest.raises(FleetError, match="no field"):
        review(build_request(generate_table(), outcome="profit"), tmp_path / "review")
    assert review(build_request(generate_table()), tmp_path / "review").report.passed
    with pytest.raises(FleetError, match="not empty"):
        review(build_request(generate_table()), tmp_path)


def test_review_rejects_locked_directory(build_request, tmp_path):
    manifest = ReviewManifest(request=Request(), fingerprints=())
    with CheckpointStore(tmp_path).open_review(manifest), pytest.raises(FleetError, match="still running"):
        review(build_request(generate_table()), tmp_path)


def test_unrepairable_report_is_marked_as_not_verified(build_request, tmp_path, monkeypatch):
    def render_wrong_grade(*arguments):
        return render_report(*arguments).replace("**A**", "**B**")

    monkeypatch.setattr("fleet.review.report.revision.render_report", render_wrong_grade)
    assert run_review_command(build_request(generate_table()), f"out={tmp_path}") == 1
    assert read_json(tmp_path / "review.json")["passed"] is False
    for name in ("report.md", "report.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert "NOT VERIFIED" in text
        assert "rules hold" not in text


def test_counterfactual_panel_gives_true_effect_and_spillover(build_request, tmp_path):
    untreated = generate_table(effect=0)
    treated = untreated.assign(sales=untreated.sales + 4 * untreated.on - (untreated.day > 6))
    request = build_request(treated, twin=build_request(untreated).panel)
    truth = review(request, tmp_path).findings.ground_truth
    assert (truth.effect, truth.spillover) == pytest.approx((3, -1))


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    ("design", "options"),
    [
        (PanelDesign(6, 6, 8, (3, 5), missing_fraction=0.15), {"method": "twfe", "refits": 9}),
        (PanelDesign(1, 8, 12, (8,)), {"method": "synthetic_control", "scale": "log"}),
        (PanelDesign(1, 1, 12, (6,)), {}),
        (PanelDesign(3, 2, 2, (1,)), {}),
    ],
)
def test_weak_design_gets_verified_report_and_lower_grade(build_request, tmp_path, design, options, language):
    table = generate_table(design, effect=0, drift=0.5)
    result = review(build_request(pd.concat([table, table[:1]]), language=language, **options), tmp_path)
    assert result.report.rounds[-1].violations == ()
    assert result.findings.grade != "A"


def test_review_rejects_two_units_with_two_periods(build_request, tmp_path):
    with pytest.raises(FleetError, match="too little data for a confidence interval"):
        review(build_request(generate_table(PanelDesign(1, 1, 2, (1,)))), tmp_path)


def test_graph_runs_ready_nodes_concurrently(tmp_path):
    barrier = threading.Barrier(2, timeout=10)

    def increment_after_barrier(value: int) -> int:
        barrier.wait()
        return value + 1

    nodes = [WorkflowNode(name, increment_after_barrier, ("input",), str) for name in "ab"]
    graph, store = WorkflowGraph({"input": int}, nodes), CheckpointStore(tmp_path)
    with store.open_review(ReviewManifest(request=Request(), fingerprints=())):
        assert graph.run_nodes({"input": 1}, store) == {"input": 1, "a": 2, "b": 2}


def test_graph_rejects_input_of_the_wrong_type():
    def increment_value(value: int) -> int:
        return value + 1

    with pytest.raises(TypeError, match="inputs of the wrong types"):
        WorkflowGraph({"input": str}, [WorkflowNode("a", increment_value, ("input",), str)])
