"""Renders the report's Markdown. The HTML is made from it, so every reader sees what the verifier checked."""

from collections.abc import Iterator
from functools import partial
from inspect import getmembers, isfunction
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fleet.review.data.validation import DataNote
from fleet.review.findings import Findings
from fleet.review.report import formatting
from fleet.review.report.formatting import PhraseCatalog
from fleet.review.stored_schema import stored_dataclass

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_LOADER = FileSystemLoader(TEMPLATE_DIRECTORY)
_ENVIRONMENT = Environment(loader=_LOADER, undefined=StrictUndefined, trim_blocks=True)
_ENVIRONMENT.globals.update(getmembers(formatting, isfunction))


@stored_dataclass("meaning", "questions", "author")
class ReportProse:
    """The free text of a report. Everything else is filled in from the findings."""

    interpretation: str
    questions: tuple[str, ...]
    author: str = "templates"
    """Either "templates" or "model"."""


def render_report(findings: Findings, prose: ReportProse, phrases: PhraseCatalog) -> str:
    """Return the report's Markdown, without its title and verification banner."""
    return _render_template("report.md", findings, phrases, prose)


def render_facts(findings: Findings, phrases: PhraseCatalog) -> str:
    """Return the conclusion and the first six risks as plain text, for a model's prompt."""
    prose = build_default_prose(findings, phrases)
    lines = [_render_template("conclusion.md", findings, phrases, prose), prose.interpretation]
    lines += [risk for risk, _ in _describe_risks(findings, phrases)][:6]
    return "\n".join(lines).replace("**", "").replace("`", "").replace("\n\n", "\n")


def build_default_prose(findings: Findings, phrases: PhraseCatalog) -> ReportProse:
    """Return prose made of fixed phrases, for a review that has no model or has rejected its drafts."""
    direction = "unclear" if not findings.is_significant else "up" if findings.estimate > 0 else "down"
    keys = ["D"] if findings.grade == "D" and findings.is_significant else [direction, findings.grade]
    text = phrases.format_phrase("space", "").join(phrases.format_phrase(f"meaning.{key}") for key in keys)
    question_keys = [
        "why_apart" if findings.checks["pre_trends"].verdict in ("warned", "failed") else "other_changes",
        "lasting" if findings.is_significant else "smallest",
        "spillover" if any(breakdown.kind == "parts" for breakdown in findings.breakdowns) else "parts",
    ]
    return ReportProse(text, tuple(phrases.format_phrase(f"questions.{key}") for key in question_keys))


def _describe_risks(findings: Findings, phrases: PhraseCatalog) -> Iterator[tuple[str, str]]:
    """Yield each risk with its remedy, which says what to collect or rerun."""
    format_phrase = phrases.format_phrase
    for name, check in findings.checks.items():
        if check.verdict != "passed":
            verdict, remedy = format_phrase(f"verdicts.{check.verdict}"), format_phrase("any_check_next")
            if check.verdict != "impossible":
                remedy = format_phrase(f"checks.{name}.next", remedy)
            yield format_phrase("check_risk", name=_format_check_name(phrases, name), verdict=verdict), remedy
    notes = [*map(DataNote, findings.limitations), *findings.sample.notes]
    if findings.inferred_options:
        notes.append(DataNote("question", examples=tuple(map("=".join, findings.inferred_options.items()))))
    handling = format_phrase(f"handlings.{findings.specification.outlier_handling}")
    for note in [*notes, DataNote("assumptions")]:
        key, examples = f"risks.{note.kind}", phrases.format_names(note.examples)
        risk = format_phrase(f"{key}.what", count=note.count, examples=examples, handling=handling)
        yield risk, format_phrase(f"{key}.next")


def _format_check_name(phrases: PhraseCatalog, name: str) -> str:
    return phrases.format_phrase(f"checks.{name}.name", name.replace("_", " ").capitalize())


def _render_template(name: str, findings: Findings, phrases: PhraseCatalog, prose: ReportProse) -> str:
    return _ENVIRONMENT.get_template(name).render(
        prose=prose,
        risks=_describe_risks(findings, phrases),
        findings=findings,
        specification=findings.specification,
        estimation=findings.estimation,
        sample=findings.sample,
        format_phrase=phrases.format_phrase,
        format_interval=phrases.format_interval,
        format_names=phrases.format_names,
        format_check_name=partial(_format_check_name, phrases),
        space=phrases.format_phrase("space", ""),
    )
