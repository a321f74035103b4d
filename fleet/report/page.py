"""Renders HTML pages, each as a single file that opens offline and fetches nothing.

A page is a Jinja template that extends `page.html` and fills its `body` block. All values are escaped. In a
template, `plot(figure)` draws a Plotly figure, and `embed_json(name, value)` stores a value that the page's
script reads with `readEmbeddedJson(name)`.
"""

import html
import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from fleet.core.cache import get_cache_directory
from fleet.core.directory import Directory

REPORT_FILE = "report.html"
TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
PALETTE = ("#1f5fa8", "#d9730d", "#2e8b6b", "#b23a48", "#7654a8", "#8a6d3b", "#3aa0b8", "#c0599f")
MUTED_COLOUR, GAIN_COLOUR, LOSS_COLOUR = "#a3abb5", PALETTE[2], PALETTE[3]
_SCRIPT_ESCAPES = str.maketrans({"<": "\\u003c", ">": "\\u003e", "&": "\\u0026"})

PlotlyJson = dict[str, Any]
"""A figure, trace or layout in Plotly's JSON schema. Building one needs no import of Plotly."""


def render_page(template: Path, *, title: str, language: str = "en", **variables: object) -> str:
    """Return a complete page, which the caller must write as UTF-8.

    Args:
        template: The path of a template that extends `page.html`.
        title: The page's title and first heading.
        language: The language code of the page's text, such as `en` or `zh`.
        variables: The template's other variables.
    """
    page = _get_environment(template.parent).get_template(template.name)
    return page.render(title=title, language=language, **variables)


def write_report(directory: Directory, template: Path, *, title: str, **variables: object) -> None:
    """Render an English page, as `render_page` does, to `report.html` in `directory`.

    Chunks are encoded before they are joined, because one Chinese character would double the memory that
    megabytes of joined text need.
    """
    page = _get_environment(template.parent).get_template(template.name)
    chunks = page.generate(title=title, language="en", **variables)
    directory.write_bytes(REPORT_FILE, b"".join(chunk.encode() for chunk in chunks))


def render_plot(figure: Any, height: int = 360, id: str | None = None) -> Markup:
    """Return the HTML of a plot, which `page.js` draws when the page opens.

    Args:
        figure: A Plotly `Figure`, or its PlotlyJson form `{"data": ..., "layout": ...}`.
        height: The plot's height in pixels.
        id: The HTML id of the plot's element, if it needs one.
    """
    content = figure if isinstance(figure, dict) else json.loads(figure.update_layout(template={}).to_json())
    element = Markup('<div class="plot"{} style="height:{}px"></div>')
    script = Markup('<script type="application/json">{}</script>').format(_encode_json(content))
    return element.format(Markup(' id="{}"').format(id) if id else "", height) + script


def escape_plot_text(text: object) -> str:
    """Escape user text for a trace name, label or hover text, in which Plotly interprets tags and `%{}`."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{")


def _embed_json(name: str, value: object) -> Markup:
    script = Markup('<script type="application/json" id="data-{}">{}</script>')
    return script.format(name, _encode_json(value))


def _encode_json(value: object) -> Markup:
    """Return JSON that cannot close its script element. NumPy arrays become lists, and NaN becomes null."""
    text = to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode()
    return Markup(text.translate(_SCRIPT_ESCAPES))


def _read_plotly_script() -> Markup:
    return Markup((files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"))


@cache
def _get_environment(template_directory: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([template_directory, TEMPLATE_DIRECTORY]),
        bytecode_cache=FileSystemBytecodeCache(str(get_cache_directory("templates"))),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plot=render_plot, embed_json=_embed_json)
    environment.globals.update(read_plotly_script=_read_plotly_script, palette=PALETTE)
    return environment
