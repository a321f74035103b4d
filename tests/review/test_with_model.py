"""Reviews in which a language model infers the options and writes the prose."""

from contextlib import closing

import pytest

from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient, open_model
from fleet.model.scripted import Fault, ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.review.approvals import ApprovalPending
from fleet.review.question import resolve_request
from fleet.review.workflow import review
from tests.review.generated_panels import generate_table

pytestmark = pytest.mark.usefixtures("empty_charts")

QUESTIONS = ["Does it last?", "Where is it largest?"]
VALID_DRAFT = {
    "meaning": "Sales were higher after day 7, and the checks <b>held</b>.",
    "questions": QUESTIONS,
}
INVALID_DRAFT = {"meaning": "Sales rose by 93%, so we should expand.", "questions": QUESTIONS}
AUDIT_PASSED, AUDIT_FAILED = {"fault": "none", "sound": True}, {"fault": "It overstates.", "sound": False}


def open_scripted_model(*answers, prompts=None):
    """Return a client whose model gives `answers` in order, and appends each user message to `prompts`."""
    remaining_answers = iter(answers)

    def answer_request(request):
        if prompts is not None:
            prompts.append(request["messages"][-1]["content"])
        return next(remaining_answers)

    return closing(BlockingClient(ModelSettings(), [ScriptedModel(answer_request)]))


def summarise_rounds(result):
    """Return the author and the broken rules of each verification round."""
    rounds = result.report.rounds
    return [(item.prose.author, {violation.rule for violation in item.violations}) for item in rounds]


def test_rejected_draft_is_redrafted_with_its_violations(build_request, tmp_path):
    with open_scripted_model(INVALID_DRAFT, VALID_DRAFT, AUDIT_PASSED, prompts=(prompts := [])) as model:
        result = review(build_request(generate_table()), tmp_path, model)
    assert summarise_rounds(result) == [("model", {"no_advice", "traceable_numbers"}), ("model", set())]
    assert "93% is not in the findings" in prompts[1]
    assert "the checks &lt;b&gt;held&lt;/b&gt;" in (tmp_path / "report.html").read_text("utf-8")


def test_default_prose_replaces_drafts_that_fail_the_audit(build_request, tmp_path):
    with open_scripted_model(VALID_DRAFT, AUDIT_FAILED, VALID_DRAFT, Fault("{")) as model:
        result = review(build_request(generate_table()), tmp_path, model)
    expected = [("model", {"challenge"}), ("model", {"challenge"}), ("templates", set())]
    assert summarise_rounds(result) == expected
    assert "held" not in result.report.markdown


@pytest.mark.parametrize(
    ("language", "text"),
    [("en", "Sales would be 95% without it."), ("en", "策略之后销量更高。"), ("zh", "The checks held.")],
)
def test_draft_with_a_figure_or_in_another_language_is_rejected(build_request, tmp_path, language, text):
    repaired_text = {"en": "The checks held in 佛山市.", "zh": "sales 的检验见下。"}[language]
    drafts = [VALID_DRAFT | {"meaning": text}, VALID_DRAFT | {"meaning": repaired_text}]
    with open_scripted_model(*drafts, AUDIT_PASSED) as model:
        result = review(build_request(generate_table(), language=language), tmp_path, model)
    assert summarise_rounds(result) == [("model", {"plain_words"}), ("model", set())]


def test_inferred_options_need_approval_and_are_reported(build_request, tmp_path):
    question = "Did the coupon in city 000 and city 001 from day 7 lift sales?"
    table = generate_table().drop(columns="on")
    request = build_request(table, unit=None, time=None, outcome=None, treated=None, question=question)
    columns = {"unit": "city", "time": "day", "outcome": "sales"}
    treatment = {"start": "7", "treated_units": ["city 000", "city 001"]}
    draft = VALID_DRAFT | {"meaning": "The checks are listed below."}
    with open_scripted_model(columns, treatment, draft, AUDIT_PASSED) as model:
        with pytest.raises(ApprovalPending, match="treated_units=city 000,city 001"):
            review(request, tmp_path, model)
        result = review(request, tmp_path, model, approver=lambda proposal: "yes")
    specification = result.findings.specification
    assert (specification.treated_units, specification.start_periods) == (("city 000", "city 001"), ("7",))
    assert result.report.passed
    assert "read from the question: `unit=city`" in result.report.markdown


def test_resolve_request_rejects_column_that_is_not_in_the_table(build_request):
    request = build_request(generate_table(), outcome=None, question="Did profit rise?")
    with (
        open_scripted_model({"outcome": "profit"}) as model,
        pytest.raises(FleetError, match="needs outcome="),
    ):
        resolve_request(request, model)


def test_resolve_request_infers_outcome_without_a_model(build_request):
    table = generate_table().assign(fill_rate=1, rate=2)
    request = build_request(table, outcome=None, question="And the fill rate?")
    assert resolve_request(request, None).inferred_options == {"outcome": "fill_rate"}


@pytest.mark.vllm
def test_report_passes_with_a_real_model(build_request, tmp_path, vllm_url):
    request = build_request(generate_table(), outcome=None, question="Did sales change?")
    with open_model(ModelSettings(kind="endpoint", url=vllm_url)) as model:
        result = review(request, tmp_path, model)
    assert result.findings.inferred_options["outcome"] in ("sales", "on")
    assert result.report.passed
