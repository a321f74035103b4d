"""The functions of the workflow's nodes that connect several modules. workflow.py gives their inputs."""

from typing import get_args

from fleet.core.errors import FleetError
from fleet.review.approvals import ApprovalDecision, ApprovalProposal, Approver, request_approval
from fleet.review.attribution import EffectBreakdown, attribute_effect
from fleet.review.check_registry import CHECKS
from fleet.review.check_results import CheckResult
from fleet.review.data.preparation import PreparedPanel, prepare_panel
from fleet.review.data.validation import ValidatedPanel, validate_panel
from fleet.review.estimation import EstimationResult
from fleet.review.findings import Findings, SampleSummary
from fleet.review.grading import compute_grade, find_limitations
from fleet.review.ground_truth import GroundTruth, measure_ground_truth
from fleet.review.methods.selection import MethodChoice, choose_method
from fleet.review.question import ResolvedRequest, format_options
from fleet.review.report.formatting import PhraseCatalog
from fleet.review.request import OutlierHandling
from fleet.review.specification import Specification


def validate_data(resolved: ResolvedRequest) -> ValidatedPanel:
    return validate_panel(resolved.request)


def approve_outliers(resolved: ResolvedRequest, data: ValidatedPanel, approver: Approver) -> ApprovalDecision:
    """Propose the request's handling of outliers, with examples of those that were found."""
    count, examples = data.outliers.count, ", ".join(data.outliers.examples)
    reason = f"{count} found, such as {examples}" if count else "0 found"
    proposal = ApprovalProposal("outliers", resolved.request.outliers, get_args(OutlierHandling), reason)
    return request_approval(proposal, proposal.gate in resolved.request.approve, approver)


def prepare_data(validated: ValidatedPanel, outlier_decision: ApprovalDecision) -> PreparedPanel:
    return prepare_panel(validated, outlier_decision.choice)


def propose_method(resolved: ResolvedRequest, prepared: PreparedPanel) -> MethodChoice:
    return choose_method(prepared.panel, resolved.request.method)


def approve_method(resolved: ResolvedRequest, choice: MethodChoice, approver: Approver) -> ApprovalDecision:
    """Propose the chosen method, and show the options that were inferred from the question."""
    reason = PhraseCatalog("en").format_phrase(f"rules.{choice.rule}")
    if resolved.inferred_options:
        reason += f"; read from the question: {format_options(resolved.inferred_options)}"
    # No check can detect that a model has named the wrong treated units, so the user confirms them.
    is_unconfirmed = "treated_units" in resolved.inferred_options and not resolved.request.trust_question
    proposal = ApprovalProposal("method", choice.method, choice.applicable_methods, reason)
    return request_approval(proposal, is_unconfirmed or proposal.gate in resolved.request.approve, approver)


def freeze_specification(
    resolved: ResolvedRequest, prepared: PreparedPanel, method: ApprovalDecision
) -> Specification:
    return Specification.from_request(resolved.request, prepared, method.choice)


def run_planned_check(name: str, specification: Specification, prepared: PreparedPanel) -> CheckResult | None:
    """Run the check `name`, or return None if the specification does not plan it."""
    is_planned = name in specification.checks
    return CHECKS[name].run_check(specification.get_study(prepared), prepared) if is_planned else None


def collect_checks(specification: Specification, *results: CheckResult | None) -> dict[str, CheckResult]:
    """Return the check nodes' `results` by name, or raise FleetError if a planned check has none."""
    checks = {name: result for name, result in zip(CHECKS, results, strict=True) if result}
    if skipped := set(specification.checks) - set(checks):
        raise FleetError(f"planned checks did not run: {', '.join(sorted(skipped))}")
    return checks


def run_attribution(specification: Specification, prepared: PreparedPanel) -> tuple[EffectBreakdown, ...]:
    return attribute_effect(specification.get_study(prepared), specification.scale == "log")


def compare_with_counterfactual(
    resolved: ResolvedRequest, specification: Specification, prepared: PreparedPanel
) -> GroundTruth | None:
    """Return the true effect, or None if the request has no `twin`."""
    study = specification.get_study(prepared)
    return measure_ground_truth(resolved.request, study, prepared) if resolved.request.twin else None


def build_findings(
    resolved: ResolvedRequest,
    validated: ValidatedPanel,
    prepared: PreparedPanel,
    choice: MethodChoice,
    specification: Specification,
    estimation: EstimationResult,
    checks: dict[str, CheckResult],
    breakdowns: tuple[EffectBreakdown, ...],
    ground_truth: GroundTruth | None,
) -> Findings:
    """Grade the evidence, and collect the outputs of the earlier nodes."""
    panel, effect, study = prepared.panel, estimation.effect, specification.get_study(prepared)
    if choice.method != specification.method:
        choice = MethodChoice(specification.method, "person", choice.applicable_methods)
    return Findings(
        method=estimation.method,
        estimate=effect.value,
        interval=(effect.low, effect.high),
        grade=compute_grade(study, checks),
        standard_error=effect.standard_error,
        p_value=effect.p_value,
        is_significant=effect.is_significant,
        question=resolved.request.question,
        inferred_options=resolved.inferred_options,
        specification=specification,
        method_choice=choice,
        sample=SampleSummary(
            row_count=validated.row_count,
            treated_count=panel.treated_count,
            control_count=panel.control_count,
            pre_period_count=panel.first_start,
            post_period_count=len(panel.periods) - panel.first_start,
            cohort_count=len(panel.cohorts),
            notes=tuple(note for note in (*validated.notes, validated.outliers) if note.count),
        ),
        limitations=tuple(find_limitations(study, checks)),
        estimation=estimation,
        checks=checks,
        breakdowns=breakdowns,
        ground_truth=ground_truth,
    )


def approve_conclusion(resolved: ResolvedRequest, findings: Findings, approver: Approver) -> ApprovalDecision:
    """Propose the estimate and its grade, with the checks that did not pass."""
    checks = findings.checks.items()
    problems = ", ".join(f"{name} {check.verdict}" for name, check in checks if check.verdict != "passed")
    proposal = ApprovalProposal("conclusion", findings.format_summary(), (), problems or "every check passed")
    return request_approval(proposal, proposal.gate in resolved.request.approve, approver)
