"""The nine report rules. Each reads the report's blocks and the findings, and yields its violations."""

import hashlib
import json
import re
from collections.abc import Iterator

from fleet.review.verifier.document import TextBlock, parse_blocks
from fleet.review.verifier.patterns import PATTERNS, classify_text, get_check_pattern, search_text
from fleet.review.verifier.schema import FindingsJson
from fleet.review.verifier.tracing import find_untraced_numbers, is_rounded_from

_PLAIN_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*")


def verify_report(markdown: str, findings: FindingsJson) -> list[tuple[str, str]]:
    """Return the rule's name and a description for each distinct violation in a report.

    Args:
        markdown: The report's text.
        findings: The parsed content of review.json.
    """
    blocks = parse_blocks(markdown)
    violations = ((name, detail) for name, rule in RULES.items() for detail in rule(blocks, findings))
    return list(dict.fromkeys(violations))


def _check_interval(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The conclusion must give the estimated confidence interval."""
    intervals = re.findall(PATTERNS["interval"], _join_text(blocks, "conclusion"), re.IGNORECASE)
    if not intervals:
        yield "the conclusion gives no confidence interval"
    for bounds in intervals:
        if not all(map(is_rounded_from, bounds, findings["interval"])):
            yield f"the interval {' to '.join(bounds)} is not the one that was estimated"


def _check_grade(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The conclusion must give the evidence grade, and no section may give another."""
    if not search_text(PATTERNS["grade"], _join_text(blocks, "conclusion")):
        yield "the conclusion gives no evidence grade"
    for grade in re.findall(PATTERNS["grade"], _join_text(blocks), re.IGNORECASE):
        if grade != findings["grade"]:
            yield f"the grade is {findings['grade']}, not {grade}"


def _check_attribution(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The attribution section must give the effect of every subgroup."""
    section = [block for block in blocks if block.section == "attribution" and block.tag != "h2"]
    if not section:
        yield "there is no attribution section"
    cells = [block.text for block in section if block.tag == "td" and _PLAIN_NUMBER.fullmatch(block.text)]
    for breakdown in findings["attribution"]:
        for subgroup in breakdown["shares"]:
            if section and not any(is_rounded_from(cell, subgroup["value"]) for cell in cells):
                yield f"the attribution leaves out {subgroup['label']}"


def _check_no_advice(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The report must give no business advice."""
    for block in blocks:
        for pattern in PATTERNS["advice"]:
            if match := search_text(pattern, block.text):
                yield f'"{match[0].strip(".;:! ")}" is business advice'


def _check_closing_questions(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The last section must consist of follow-up questions."""
    section = [block for block in blocks if block.section == "questions" and block.tag != "h2"]
    if not section or section[-1] is not blocks[-1]:
        yield "the report does not close with follow-up questions"
    for block in section:
        if not block.text.endswith(("?", "？")):
            yield f'"{block.text[:60]}" is not a question'


def _check_numbers(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """Every number must be in the findings, and the conclusion's claims must agree with the interval."""
    yield from (f"{number} is not in the findings" for number in find_untraced_numbers(blocks, findings))
    conclusion = _join_text(blocks, "conclusion")
    if match := search_text(PATTERNS["multiples"], conclusion):
        yield f'"{match[0]}" is an amount that is not in the findings'
    first_number = _PLAIN_NUMBER.search(conclusion)
    if conclusion and not (first_number and is_rounded_from(first_number[0], findings["estimate"])):
        yield "the conclusion does not open with the estimate"
    low, high = findings["interval"]
    has_zero = low <= 0 <= high
    claims = {"increase": low > 0, "decrease": high < 0, "significant": not has_zero, "no_effect": has_zero}
    for claim, is_true in claims.items():
        if not is_true and (match := search_text(PATTERNS[claim], conclusion)):
            yield f'"{match[0]}" does not agree with the interval'


def _check_method(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """The report must name only the method that ran, which must be that of the frozen specification."""
    specification, method = findings["specification"], findings["estimation"]["method"]
    sha256 = hashlib.sha256(json.dumps(specification, sort_keys=True).encode()).hexdigest()
    is_same_method = method == findings["method"] == specification["method"]
    if findings["estimation"]["specification_sha256"] != sha256 or not is_same_method:
        yield "the estimate was not made under the frozen specification"
    if method not in _find_named_methods(_join_text(blocks, "method")):
        yield "the method that ran is not named"
    for other_method in _find_named_methods(_join_text(blocks)) - {method}:
        yield f"the report names {other_method}, but {method} ran"


def _check_verdicts(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """Every planned robustness check must have run, and must be reported with its verdict."""
    headings = [block.text for block in blocks if block.section == "robustness" and block.tag == "h3"]
    for name in findings["specification"]["checks"]:
        pattern = get_check_pattern(name)
        verdicts = {classify_text(text, "verdicts") for text in headings if search_text(pattern, text)}
        if name not in findings["checks"]:
            yield f"{name} was planned but not run"
        elif not verdicts:
            yield f"{name} is not reported"
        elif verdicts != {findings["checks"][name]["verdict"]}:
            yield f"{name} is reported with the wrong verdict"


def _check_risks(blocks: list[TextBlock], findings: FindingsJson) -> Iterator[str]:
    """Every limitation, data note and check that did not pass must come with what to collect or rerun."""
    items = [block.text for block in blocks if block.section == "risks" and block.tag == "li"]
    kinds = ["assumptions", *findings["limits"], *(note["kind"] for note in findings["sample"]["notes"])]
    kinds += ["question"] if findings["read_from_question"] else []
    patterns = {kind: PATTERNS["risks"][kind] for kind in kinds}
    for name, check in findings["checks"].items():
        if (verdict := check["verdict"]) != "passed":
            patterns[f"check {name}"] = f"(?:{get_check_pattern(name)}).*(?:{PATTERNS['verdicts'][verdict]})"
    for risk, pattern in patterns.items():
        if not (matching_items := [item for item in items if search_text(pattern, item)]):
            yield f"a risk is not stated: {risk}"
        elif not all(search_text(PATTERNS["next_step"], item) for item in matching_items):
            yield f"nothing to collect or rerun is given for: {risk}"


RULES = {
    "confidence_interval": _check_interval,
    "evidence_grade": _check_grade,
    "attribution_section": _check_attribution,
    "no_advice": _check_no_advice,
    "closing_questions": _check_closing_questions,
    "traceable_numbers": _check_numbers,
    "method_as_run": _check_method,
    "every_check": _check_verdicts,
    "risks_stated": _check_risks,
}
"""The rules by the names that review.json stores."""


def _join_text(blocks: list[TextBlock], section: str | None = None) -> str:
    return "\n".join(block.text for block in blocks if section in (None, block.section))


def _find_named_methods(text: str) -> set[str]:
    methods = set()
    for method, pattern in PATTERNS["methods"].items():
        text, match_count = re.subn(pattern, " ", text, flags=re.IGNORECASE)
        if match_count:
            methods.add(method)
    return methods
