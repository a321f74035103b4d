"""The report's phrases, charts, and escaping of names from the user's data."""

from xml.etree import ElementTree

import pytest
import yaml

from fleet.review.report.formatting import PHRASE_DIRECTORY
from fleet.review.workflow import review
from tests.review.generated_panels import generate_table

MARKUP_NAME = "<img src=x> | `a` **b** [c](d) $9$ %{y} we recommend 42"


@pytest.fixture(scope="module")
def review_directory(build_request, tmp_path_factory):
    """A review in which a unit, a segment, the outcome and the question are all MARKUP_NAME."""
    table = generate_table().replace({"city": {"city 000": MARKUP_NAME}})
    table = table.rename(columns={"sales": MARKUP_NAME})
    table["region"] = table.city.map(lambda city: MARKUP_NAME if city < "city 005" else "华南")
    request = build_request(
        table, outcome=MARKUP_NAME, segments="region", question=MARKUP_NAME, language="zh"
    )
    directory = tmp_path_factory.mktemp("markup")
    assert review(request, directory).report.passed
    return directory


def collect_dotted_keys(tree, prefix=""):
    if not isinstance(tree, dict):
        return {prefix}
    return {key for name, child in tree.items() for key in collect_dotted_keys(child, f"{prefix}.{name}")}


def test_both_languages_have_the_same_phrase_keys():
    first, second = (yaml.safe_load(path.read_bytes()) for path in PHRASE_DIRECTORY.iterdir())
    assert collect_dotted_keys(first) == collect_dotted_keys(second)


def test_report_has_three_charts_and_escapes_names(review_directory):
    for name in ("trend", "events", "placebos"):
        assert f"]({name}.svg)" in (review_directory / "report.md").read_text("utf-8")
        assert (review_directory / f"{name}.svg").exists()
    assert MARKUP_NAME in ElementTree.parse(review_directory / "trend.svg").getroot().itertext()
    assert "<img src=x>" not in (review_directory / "report.html").read_text("utf-8")


@pytest.mark.browser
def test_page_draws_charts_offline(review_directory, open_page):
    page = open_page(review_directory / "report.html")
    assert page.locator(".plot.js-plotly-plot").count() == 3
    assert page.locator(".ytitle").first.text_content() == MARKUP_NAME
    assert page.locator("td").all_inner_texts().count(MARKUP_NAME) == 2
