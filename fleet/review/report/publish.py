"""Writes a review's final files: the charts, report.md, report.html and review.json."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pydantic_core import to_json

from fleet.core.directory import Directory
from fleet.report.page import render_page, render_plot
from fleet.review.approvals import ApprovalDecision
from fleet.review.findings import Findings
from fleet.review.report.charts import ReviewChart, build_charts
from fleet.review.report.formatting import PhraseCatalog, escape_markdown, format_number
from fleet.review.report.markdown import TEMPLATE_DIRECTORY
from fleet.review.report.revision import ReviewReport
from fleet.review.stored_schema import REVIEW_FORMAT, to_stored_value


def publish_report(
    directory: Directory, findings: Findings, report: ReviewReport, decisions: list[ApprovalDecision]
) -> None:
    """Write the files into `directory`. review.json is written last, so it marks a finished review."""
    phrases = PhraseCatalog(report.language)
    title, banner = phrases.format_phrase("title"), _format_banner(report, phrases)
    charts = build_charts(findings, phrases)
    for name, chart in charts.items():
        directory.write_bytes(f"{name}.svg", chart.to_svg())
    quoted_banner = "".join(f"> {line}\n" for line in banner.splitlines())
    directory.write_bytes("report.md", f"# {title}\n\n{quoted_banner}\n{report.markdown}".encode())
    page = render_page(
        TEMPLATE_DIRECTORY / "review.html",
        title=title,
        language=report.language,
        passed=report.passed,
        banner=_render_html(banner, {}),
        cards=_format_cards(findings, phrases),
        body=_render_html(report.markdown, charts),
    )
    directory.write_bytes("report.html", page.encode())
    stored = {"version": REVIEW_FORMAT, "passed": report.passed, **to_stored_value(findings)}
    stored["approvals"] = list(map(to_stored_value, decisions))
    stored["verification"] = list(map(to_stored_value, report.rounds))
    directory.write_bytes("review.json", to_json(stored, indent=1, inf_nan_mode="null"))


def _format_banner(report: ReviewReport, phrases: PhraseCatalog) -> str:
    """Return Markdown that says whether the report passed verification, and lists any violations."""
    last_round = report.rounds[-1]
    if report.passed:
        keys = ["passed", "by_model"] if last_round.prose.author == "model" else ["passed"]
        return " ".join(map(phrases.format_phrase, keys))
    items = [escape_markdown(f"{violation.rule}: {violation.detail}") for violation in last_round.violations]
    return "\n- ".join([phrases.format_phrase("failed"), *items])


def _format_cards(findings: Findings, phrases: PhraseCatalog) -> list[tuple[str, str]]:
    """Return the label and value of each headline figure at the top of the page."""
    cards = {
        "estimate": format_number(findings.estimate),
        "interval": phrases.format_interval(*findings.interval),
        "grade": f"{findings.grade} · {phrases.format_phrase(f'grades.{findings.grade}')}",
    }
    if findings.ground_truth:
        cards["truth"] = format_number(findings.ground_truth.effect)
    return [(phrases.format_phrase(f"cards.{key}"), value) for key, value in cards.items()]


def _render_html(markdown: str, charts: dict[str, ReviewChart]) -> Markup:
    """Convert `markdown` to HTML, in which each SVG image is replaced by its interactive chart."""

    def render_figure(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
        chart = charts[str(tokens[index].attrs["src"]).removesuffix(".svg")]
        caption = f"<figcaption>{escape(tokens[index].content)}</figcaption>"
        return f"<figure>{render_plot(chart.to_plotly(), 340)}{caption}</figure>"

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule("image", render_figure)
    html = parser.render(markdown).replace("<p><figure>", "<figure>").replace("</figure></p>", "</figure>")
    html = html.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")
    return Markup(html)
