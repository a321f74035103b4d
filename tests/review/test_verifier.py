"""The verifier, on valid reports and on reports that are edited to break one rule."""

import ast
import copy
import json
import re
from pathlib import Path

import pytest

from fleet.review import verifier
from fleet.review.verifier.rules import RULES, verify_report
from fleet.review.workflow import review
from tests.review.generated_panels import generate_table


def remove_section(heading):
    """Return an edit that removes the section or subsection under `heading`."""
    level = len(heading) - len(heading.lstrip("#"))
    return lambda text: re.sub(rf"(?ms)^{heading}.*?(?=^#{{2,{level}}} |\Z)", "", text)


def replace_first(pattern, replacement):
    """Return an edit that replaces the first match of `pattern`."""
    return lambda text: re.sub(pattern, replacement, text, count=1)


def add_to_conclusion(sentence):
    """Return an edit that appends `sentence` to the first section."""
    return replace_first(r"(?s)(\n## .*?)\n## ", rf"\1\n{sentence}\n\n## ")


def find_broken_rules(markdown, findings):
    return {rule for rule, _ in verify_report(markdown, findings)}


INVALID_EDITS = [
    ("confidence_interval", "en", replace_first(r"95% confidence interval [^;]*; ", "")),
    ("confidence_interval", "en", replace_first(r"interval (\S+) to (\S+);", r"interval \2 to \1;")),
    ("confidence_interval", "zh", replace_first(r"95% 置信区间为[^，]*，", "")),
    ("evidence_grade", "en", replace_first(r"Evidence grade: \*\*A\*\*", "")),
    ("evidence_grade", "zh", replace_first(r"\*\*A\*\*", "**B**")),
    ("attribution_section", "en", remove_section("## Attribution")),
    ("attribution_section", "zh", remove_section("### 按时间段")),
    ("no_advice", "en", add_to_conclusion("We recommend extending the subsidy.")),
    ("no_advice", "en", add_to_conclusion("Expand it to every city.")),
    ("no_advice", "en", add_to_conclusion("The company should go on.")),
    ("no_advice", "zh", add_to_conclusion("建议在全国上线。")),
    ("closing_questions", "en", remove_section("## Follow-up")),
    ("closing_questions", "en", lambda text: text + "\n## Thanks\n\nThat is all.\n"),
    ("closing_questions", "zh", lambda text: text.rstrip().removesuffix("？") + "。"),
    ("traceable_numbers", "en", add_to_conclusion("That is worth 48,000 a year.")),
    ("traceable_numbers", "en", add_to_conclusion("Sales moved by 20%.")),
    ("traceable_numbers", "en", add_to_conclusion("Sales doubled.")),
    ("traceable_numbers", "en", add_to_conclusion("Sales fell.")),
    ("traceable_numbers", "en", add_to_conclusion("It is `77` in all.")),
    ("traceable_numbers", "en", replace_first(r"\*\*(\d)", r"**-\1")),
    ("traceable_numbers", "en", replace_first(r"Result: p = 0\.\d+", "Result: p < 0.001")),
    ("traceable_numbers", "zh", replace_first(r"(另一半 \| )\S+", r"\g<1>9.876")),
    ("method_as_run", "en", replace_first("The method is two-group", "The method is synthetic")),
    ("method_as_run", "zh", replace_first("方法：两组双重差分", "方法：合成控制法")),
    ("every_check", "en", remove_section("### Swapped controls")),
    ("every_check", "zh", replace_first("事前趋势：通过", "事前趋势：未通过")),
    ("risks_stated", "en", replace_first(r"- Values are missing.*\n", "")),
    ("risks_stated", "en", replace_first(r"Next: Collect them.*", "")),
    ("risks_stated", "zh", remove_section("## 风险")),
]


@pytest.fixture(scope="module")
def reports(build_request, tmp_path_factory):
    """The Markdown and the parsed review.json of one review in each language."""
    by_language = {}
    for language in ("en", "zh"):
        directory = tmp_path_factory.mktemp(language)
        review(build_request(generate_table().drop(index=200), language=language), directory)
        findings = json.loads((directory / "review.json").read_bytes())
        by_language[language] = (directory / "report.md").read_text("utf-8"), findings
    return by_language


def test_unedited_reports_pass(reports):
    assert [verify_report(markdown, findings) for markdown, findings in reports.values()] == [[], []]


def test_invalid_edits_cover_all_nine_rules():
    assert {rule for rule, _, _ in INVALID_EDITS} == set(RULES)
    assert len(RULES) == 9


@pytest.mark.parametrize(("rule", "language", "edit_report"), INVALID_EDITS)
def test_edited_report_breaks_only_the_expected_rule(reports, rule, language, edit_report):
    markdown, findings = reports[language]
    assert find_broken_rules(edit_report(markdown), findings) == {rule}


@pytest.mark.parametrize(
    ("rule", "edit_findings"),
    [
        ("method_as_run", lambda findings: findings["specification"].update(since="3")),
        ("method_as_run", lambda findings: findings["estimation"].update(method="synthetic_did")),
        ("every_check", lambda findings: findings["checks"].pop("leave_one_out")),
        ("risks_stated", lambda findings: findings["checks"]["placebo_dates"].update(verdict="failed")),
    ],
)
def test_verifier_detects_findings_that_deviate_from_specification(reports, rule, edit_findings):
    markdown, findings = copy.deepcopy(reports["en"])
    edit_findings(findings)
    assert rule in find_broken_rules(markdown, findings)


def test_verifier_imports_no_other_project_package():
    paths = Path(verifier.__file__).parent.glob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    packages = {module.rpartition(".")[0] for module in modules if module.startswith("fleet")}
    assert packages == {verifier.__name__}
