"""The graph of a review's nodes, and the functions that run and resume it."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from fleet.core.errors import FleetError
from fleet.io.input_file import hash_file
from fleet.model.blocking import BlockingClient
from fleet.review import steps
from fleet.review.approvals import ApprovalDecision, Approver, defer_approval
from fleet.review.check_registry import CHECKS
from fleet.review.checkpoints import CheckpointStore, ProgressCallback, ReviewManifest
from fleet.review.estimation import estimate_effect
from fleet.review.findings import Findings
from fleet.review.graph import WorkflowGraph, WorkflowNode
from fleet.review.question import format_options, resolve_request
from fleet.review.report.publish import publish_report
from fleet.review.report.revision import ReviewReport, verify_and_repair, write_prose
from fleet.review.request import Request

_STUDY_INPUTS = ("specification", "prepare")

# Each node has a name, a function, inputs and a summary. The names are stored keys.
# fmt: off
WORKFLOW = WorkflowGraph({"request": Request, "model": BlockingClient | None, "approver": Approver}, [
    WorkflowNode("question", resolve_request, ("request", "model"),
                 lambda resolved: format_options(resolved.inferred_options) or "all options were given"),
    WorkflowNode("check_data", steps.validate_data, ("question",),
                 lambda data: f"{len(data.panel.units)} units by {len(data.panel.periods)} periods"
                 + "".join(f", {note.kind} {note.count}" for note in data.notes)),
    WorkflowNode("approve_outliers", steps.approve_outliers, ("question", "check_data", "approver"),
                 ApprovalDecision.format_summary),
    WorkflowNode("prepare", steps.prepare_data, ("check_data", "approve_outliers"),
                 lambda data: f"outliers: {data.outlier_handling}" if data.outlier_variant
                 else "no outliers"),
    WorkflowNode("choose_method", steps.propose_method, ("question", "prepare"),
                 lambda choice: f"{choice.method} ({choice.rule})"),
    WorkflowNode("approve_method", steps.approve_method, ("question", "choose_method", "approver"),
                 ApprovalDecision.format_summary),
    WorkflowNode("specification", steps.freeze_specification, ("question", "prepare", "approve_method"),
                 lambda specification: f"frozen as {specification.sha256[:12]}"),

    WorkflowNode("estimate", estimate_effect, _STUDY_INPUTS, lambda result: f"{result.effect.value:.5g}"),
    *(WorkflowNode(name, partial(steps.run_planned_check, name), _STUDY_INPUTS,
                   lambda check: check.verdict if check else "does not apply") for name in CHECKS),
    WorkflowNode("robustness", steps.collect_checks, ("specification", *CHECKS),
                 lambda checks: f"{sum(check.verdict == 'passed' for check in checks.values())} passed"),
    WorkflowNode("attribution", steps.run_attribution, _STUDY_INPUTS,
                 lambda breakdowns: ", ".join(item.column or item.kind for item in breakdowns)
                 or "nothing to split by"),
    WorkflowNode("truth", steps.compare_with_counterfactual, ("question", *_STUDY_INPUTS),
                 lambda truth: f"{truth.effect:.5g}" if truth else "no twin"),

    WorkflowNode("conclude", steps.build_findings,
                 ("question", "check_data", "prepare", "choose_method", "specification", "estimate",
                  "robustness", "attribution", "truth"), Findings.format_summary),
    WorkflowNode("approve_conclusion", steps.approve_conclusion, ("question", "conclude", "approver"),
                 ApprovalDecision.format_summary),
    WorkflowNode("write", write_prose, ("question", "conclude", "approve_conclusion", "model"),
                 lambda prose: f"by {prose.author}"),
    WorkflowNode("verify", verify_and_repair, ("question", "conclude", "write", "model"),
                 lambda report: f"{'passed' if report.passed else 'FAILED'} in round {len(report.rounds)}"),
])
# fmt: on


@dataclass(frozen=True)
class ReviewResult:
    """The findings of a finished review, and the report that was written from them."""

    findings: Findings
    report: ReviewReport


def review(
    request: Request,
    out: Path | str,
    model: BlockingClient | None = None,
    approver: Approver = defer_approval,
    on_progress: ProgressCallback | None = None,
) -> ReviewResult:
    """Estimate the effect that `request` describes, check it, and write the report.

    Args:
        request: The panel and the options of the analysis.
        out: A directory or URI. If it holds the same review, that review continues from its saved nodes.
        model: A language model that infers options from the question and writes the report's prose.
        approver: Answers at the approval gates. By default, the review stops at a gate that needs an answer.
        on_progress: Is called with the progress of every node after each change.

    Returns:
        The findings and the report. `report.passed` is false if the report failed verification.

    Raises:
        FleetError: An option or the panel is invalid, or `out` holds something else.
        ApprovalPending: The review is waiting for approval.
    """
    if request.panel is None:
        raise FleetError("a review needs panel=FILE")
    paths = {name: _to_absolute(path) for name in ("panel", "twin") if (path := getattr(request, name))}
    hashes = tuple(map(hash_file, paths.values()))
    manifest = ReviewManifest(request=request.model_copy(update=paths), fingerprints=hashes)
    return _run_workflow(manifest, CheckpointStore(out, on_progress), model, approver)


def resume_review(
    out: Path | str,
    model: BlockingClient | None = None,
    approver: Approver = defer_approval,
    on_progress: ProgressCallback | None = None,
) -> ReviewResult:
    """Continue the review in `out` with its stored request. The other arguments are those of `review`.

    The panel file is not read again once the `check_data` node has finished.
    """
    store = CheckpointStore(out, on_progress)
    return _run_workflow(store.read_manifest(), store, model, approver)


def _run_workflow(
    manifest: ReviewManifest, store: CheckpointStore, model: BlockingClient | None, approver: Approver
) -> ReviewResult:
    if model:
        manifest = manifest.model_copy(update={"model": model.settings})
    # The libraries warn on every placebo fit. The checks detect the problems that matter in the real fit.
    with store.open_review(manifest), warnings.catch_warnings(action="ignore"):
        state = WORKFLOW.run_nodes({"request": manifest.request, "model": model, "approver": approver}, store)
        result = ReviewResult(cast(Findings, state["conclude"]), cast(ReviewReport, state["verify"]))
        if not store.directory.contains_file("review.json"):  # The user may have edited a finished report.
            decisions = [output for output in state.values() if isinstance(output, ApprovalDecision)]
            publish_report(store.directory, result.findings, result.report, decisions)
    return result


def _to_absolute(path: str) -> str:
    return path if "://" in path else str(Path(path).expanduser().absolute())
