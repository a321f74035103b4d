"""Drafts the report's prose, verifies the report, and redrafts the prose until the report passes."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field

from fleet.model.blocking import BlockingClient
from fleet.review.approvals import ApprovalDecision
from fleet.review.findings import Findings
from fleet.review.prompting import PROMPT_DIRECTORY, ask_model
from fleet.review.question import ResolvedRequest
from fleet.review.report.formatting import PhraseCatalog
from fleet.review.report.markdown import ReportProse, build_default_prose, render_facts, render_report
from fleet.review.stored_schema import stored_dataclass, to_stored_value
from fleet.review.verifier.rules import verify_report

_MAX_DRAFTS = 2
_FEEDBACK_TEMPLATE = (PROMPT_DIRECTORY / "write_feedback.txt").read_text("utf-8")

_Question = Annotated[str, Field(pattern=r'^[^{}\[\]"\\\n?]+[?？]$')]


# The names, fields and docstrings of the two answer classes are sent to the model, so comments describe them.
class Draft(BaseModel):
    # The answer to write.txt. Without the patterns, small models fill the strings with more JSON. They
    # set no maximum length, because a counted repetition breaks vLLM's grammar.
    meaning: str = Field(pattern=r'^[^{}\[\]"\\\n]+$')
    questions: list[_Question] = Field(min_length=2, max_length=3)


class Challenge(BaseModel):
    # The answer to challenge.txt, in which the model audits a draft against the facts.
    fault: str = Field(max_length=200)
    sound: bool


@stored_dataclass("rule", "detail")
class ReportViolation:
    """One way in which a report breaks a rule."""

    rule: str
    detail: str


@stored_dataclass("prose", "violations")
class VerificationRound:
    """One draft of the prose, and the violations in the report that contained it."""

    prose: ReportProse
    violations: tuple[ReportViolation, ...]


@stored_dataclass("language", "text", "rounds")
class ReviewReport:
    """The report's final text, and each round of its verification."""

    language: str
    markdown: str
    rounds: tuple[VerificationRound, ...]

    @property
    def passed(self) -> bool:
        """Whether the final text breaks no rule."""
        return not self.rounds[-1].violations


def write_prose(
    resolved: ResolvedRequest, findings: Findings, approval: ApprovalDecision, model: BlockingClient | None
) -> ReportProse:
    """Return the first draft. `approval` is an input only so that this node runs after the last gate."""
    return _draft_prose(findings, PhraseCatalog(resolved.request.language), model, [])


def verify_and_repair(
    resolved: ResolvedRequest, findings: Findings, prose: ReportProse, model: BlockingClient | None
) -> ReviewReport:
    """Verify the report. A rejected model draft is redrafted once, and then the default prose replaces it."""
    phrases, stored = PhraseCatalog(resolved.request.language), to_stored_value(findings)
    rounds: list[VerificationRound] = []
    while True:
        markdown = render_report(findings, prose, phrases)
        violations = [ReportViolation(rule, detail) for rule, detail in verify_report(markdown, stored)]
        if not violations and prose.author == "model":
            violations = list(_check_plain_words(prose, phrases))
            violations = violations or _challenge_prose(findings, phrases, model, prose)
        rounds.append(VerificationRound(prose, tuple(violations)))
        if not violations or prose.author != "model":
            return ReviewReport(resolved.request.language, markdown, tuple(rounds))
        prose = _draft_prose(findings, phrases, model if len(rounds) < _MAX_DRAFTS else None, violations)


def _draft_prose(
    findings: Findings,
    phrases: PhraseCatalog,
    model: BlockingClient | None,
    violations: list[ReportViolation],
) -> ReportProse:
    """Return a draft by `model`, which is shown the last draft's `violations`, or else the default prose."""
    if model:
        faults = "\n".join(f"- {violation.detail}" for violation in violations[:5])
        feedback = _FEEDBACK_TEMPLATE.format(faults=faults) if violations else ""
        language, facts = phrases.format_phrase("language"), render_facts(findings, phrases)
        if draft := ask_model(model, "write", Draft, 400, language=language, facts=facts, feedback=feedback):
            return ReportProse(draft.meaning, tuple(draft.questions), "model")
    return build_default_prose(findings, phrases)


def _check_plain_words(prose: ReportProse, phrases: PhraseCatalog) -> Iterator[ReportViolation]:
    """Yield a violation if the interpretation repeats a figure, or is not in the report's language."""
    # The verifier traces a figure to the findings, but cannot tell whether it describes the right quantity.
    if figure := re.search(r"\d+(\.\d+%?|%)", prose.interpretation):
        yield ReportViolation("plain_words", f"the paragraph repeats the figure {figure[0]}")
    letters = "".join(re.findall(r"[^\W\d_]", prose.interpretation))
    if len(re.findall(phrases.format_phrase("letters"), letters)) < len(letters) / 3:
        yield ReportViolation("plain_words", f"the paragraph is not in {phrases.format_phrase('language')}")


def _challenge_prose(
    findings: Findings, phrases: PhraseCatalog, model: BlockingClient | None, prose: ReportProse
) -> list[ReportViolation]:
    """Ask `model` to audit the interpretation. A missing or invalid answer counts as a violation."""
    facts, paragraph = render_facts(findings, phrases), prose.interpretation
    answer = model and ask_model(model, "challenge", Challenge, 150, facts=facts, paragraph=paragraph)
    fault = answer.fault if answer else "the second pass gave no usable answer"
    return [] if answer and answer.sound else [ReportViolation("challenge", fault)]
