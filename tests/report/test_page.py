"""`render_page` keeps user text as text in the page's body, its plots and its embedded JSON."""

import numpy as np
import pytest

from fleet.report.page import escape_plot_text, render_page

MARKUP_TEXT = "</script><b>广州</b> & %{x} <!--"


@pytest.fixture
def page_file(tmp_path):
    """A page with MARKUP_TEXT in its title, a paragraph, a trace name and an embedded value."""
    template = tmp_path / "sample.html"
    template.write_text(
        '{% extends "page.html" %}{% block body %}'
        '<p>{{ text }}</p>{{ plot(figure) }}{{ embed_json("rows", rows) }}{% endblock %}'
    )
    trace = {"y": np.array([1, np.nan, 3]), "name": escape_plot_text(MARKUP_TEXT), "showlegend": True}
    rows = [MARKUP_TEXT, np.int64(2)]
    html = render_page(template, title=MARKUP_TEXT, text=MARKUP_TEXT, figure={"data": [trace]}, rows=rows)
    (tmp_path / "out.html").write_text(html, "utf-8")
    return tmp_path / "out.html"


def test_render_page_escapes_markup_and_encodes_nan_as_null(page_file):
    html = page_file.read_text("utf-8")
    assert "<b>广州" not in html
    assert '"y":[1.0,null,3.0]' in html


@pytest.mark.browser
def test_browser_shows_markup_as_text_in_body_plot_and_json(page_file, open_page):
    page = open_page(page_file)
    assert page.inner_text("h1") == page.inner_text("p") == page.text_content(".legendtext") == MARKUP_TEXT
    assert page.evaluate("readEmbeddedJson('rows')") == [MARKUP_TEXT, 2]
