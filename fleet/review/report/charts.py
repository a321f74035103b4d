"""The report's charts. Each is described once, and drawn with Plotly for HTML and as SVG for Markdown."""

import io
import math
from dataclasses import dataclass

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from fleet.report.page import MUTED_COLOUR, PALETTE, escape_plot_text
from fleet.review.findings import Findings
from fleet.review.report.formatting import PhraseCatalog

_UNTREATED_COLOUR = "#5d6877"
# Text stays text and is not parsed as mathematics, and the fixed salt makes the file reproducible.
_STYLE: dict = {"svg.fonttype": "none", "svg.hashsalt": "review", "text.parse_math": False, "font.size": 9}


@dataclass(frozen=True)
class ChartSeries:
    """A line or a set of bars. A series without a name is a guide line, and is left out of the legend."""

    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    is_dashed: bool = False
    band: tuple[np.ndarray, np.ndarray] | None = None
    """The lower and upper edge of a shaded interval around the line."""
    is_bars: bool = False

    def to_plotly_traces(self, x_labels: list[str]) -> list[dict[str, object]]:
        trace = {"x": self.x, "y": self.y, "name": escape_plot_text(self.name), "showlegend": bool(self.name)}
        if self.is_bars:
            return [trace | {"type": "bar", "marker": {"color": self.colour}}]
        dash, width = "dash" if self.is_dashed else "solid", 2 if self.name else 1
        trace["mode"] = "lines+markers" if self.band and len(self.x) < 60 else "lines"
        trace["line"] = {"color": self.colour, "dash": dash, "width": width}
        if not self.name:
            trace["hoverinfo"] = "skip"
        elif x_labels:
            trace |= {"text": x_labels, "hoverinfo": "text+y+name"}
        if not self.band:
            return [trace]
        edge = {"x": self.x, "mode": "lines", "line": {"width": 0}, "showlegend": False, "hoverinfo": "x+y"}
        fill = {"fill": "tonexty", "fillcolor": "rgba(31, 95, 168, 0.15)"}
        return [edge | {"y": self.band[0]}, edge | {"y": self.band[1]} | fill, trace]


@dataclass(frozen=True)
class ReviewChart:
    """A chart that does not depend on the library that draws it."""

    x_title: str
    y_title: str
    series: list[ChartSeries]
    x_labels: tuple[str, ...] = ()
    """The label of each integer x, or an empty tuple for a numeric axis."""

    @property
    def tick_indexes(self) -> list[int]:
        """Up to seven evenly spaced indexes into `x_labels`."""
        return list(range(0, len(self.x_labels), math.ceil(len(self.x_labels) / 7)))

    def to_plotly(self) -> dict[str, object]:
        x_axis: dict[str, object] = {"title": {"text": escape_plot_text(self.x_title)}, "zeroline": False}
        y_axis = {"title": {"text": escape_plot_text(self.y_title)}}
        if labels := [escape_plot_text(label) for label in self.x_labels]:
            x_axis |= {"tickvals": self.tick_indexes, "ticktext": [labels[i] for i in self.tick_indexes]}
        traces = [trace for series in self.series for trace in series.to_plotly_traces(labels)]
        return {"data": traces, "layout": {"xaxis": x_axis, "yaxis": y_axis, "bargap": 0.08}}

    def to_svg(self) -> bytes:
        with rc_context(_STYLE):
            figure = Figure((8, 3.4), layout="constrained")
            axes = figure.subplots()
            for series in self.series:
                x, y, colour = series.x, series.y, series.colour
                if series.is_bars:
                    axes.bar(x, y, 0.92 * (x[1] - x[0]), color=colour, label=series.name)
                else:
                    axes.plot(x, y, "--" if series.is_dashed else "-", color=colour, label=series.name)
                if series.band:
                    axes.fill_between(x, *series.band, color=colour, alpha=0.15, linewidth=0)
            if self.x_labels:
                axes.set_xticks(self.tick_indexes, [self.x_labels[index] for index in self.tick_indexes])
            axes.set(xlabel=self.x_title, ylabel=self.y_title)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
        return buffer.getvalue()


def build_charts(findings: Findings, phrases: PhraseCatalog) -> dict[str, ReviewChart]:
    """Return the charts by file name, without its suffix. The placebo chart needs placebos."""
    charts = {"trend": _build_trend_chart(findings, phrases), "events": _build_event_chart(findings, phrases)}
    if findings.checks["placebo_units"].placebo_values:
        charts["placebos"] = _build_placebo_chart(findings, phrases)
    return charts


def _build_trend_chart(findings: Findings, phrases: PhraseCatalog) -> ReviewChart:
    periods, trends = findings.estimation.periods, findings.estimation.trends
    series, x, values = [], np.arange(len(periods)), np.array([trend.values for trend in trends])
    for trend, colour in zip(trends, PALETTE, strict=False):
        name = phrases.format_phrase(f"figures.{trend.kind}", start=trend.start_period)
        if trend.start_period:
            series.append(ChartSeries(name, x, trend.values, colour))
            start_x = periods.index(trend.start_period) - 0.5
            series.append(_build_vertical_line(start_x, values, colour if len(trends) > 2 else MUTED_COLOUR))
        else:
            series.append(ChartSeries(name, x, trend.values, _UNTREATED_COLOUR, is_dashed=True))
    prefix = "log " if findings.specification.scale == "log" else ""
    return ReviewChart("", prefix + findings.specification.outcome, series, periods)


def _build_event_chart(findings: Findings, phrases: PhraseCatalog) -> ReviewChart:
    events, gap_title = findings.estimation.event_study, phrases.format_phrase("figures.gap")
    offsets, band = np.array(events.offsets), (events.low, events.high)
    series = [
        ChartSeries("", offsets[[0, -1]], np.zeros(2), MUTED_COLOUR),
        _build_vertical_line(-0.5, np.array(band), MUTED_COLOUR),
        ChartSeries(gap_title, offsets, events.gaps, PALETTE[0], band=band),
    ]
    if findings.ground_truth:
        x, y = np.array([-0.5, offsets[-1]]), np.full(2, findings.ground_truth.effect)
        series.append(ChartSeries(phrases.format_phrase("figures.truth"), x, y, PALETTE[2], is_dashed=True))
    return ReviewChart(phrases.format_phrase("figures.offset"), gap_title, series)


def _build_placebo_chart(findings: Findings, phrases: PhraseCatalog) -> ReviewChart:
    """Return a histogram of the statistic that the placebo test ranks, with a line at its real value."""
    check, y_title = findings.checks["placebo_units"], phrases.format_phrase("figures.draws")
    if check.trials:
        real_value, real_key, x_key = check.trials[0].value, "figures.treated", "trials.rmse_ratio"
    else:
        real_value, real_key, x_key = findings.estimate, "figures.estimate", "figures.scaled_effect"
    x_limit = 1.15 * max(*map(abs, check.placebo_values), abs(real_value)) or 1
    counts, edges = np.histogram(check.placebo_values, 41, (0 if check.trials else -x_limit, x_limit))
    histogram = ChartSeries(y_title, (edges[1:] + edges[:-1]) / 2, counts, MUTED_COLOUR, is_bars=True)
    x, y = np.full(2, real_value), np.array([0, counts.max()])
    real_line = ChartSeries(phrases.format_phrase(real_key), x, y, PALETTE[3])
    return ReviewChart(phrases.format_phrase(x_key), y_title, [histogram, real_line])


def _build_vertical_line(x: float, y_values: np.ndarray, colour: str) -> ChartSeries:
    y_range = np.array([np.nanmin(y_values), np.nanmax(y_values)])
    return ChartSeries("", np.full(2, x), y_range, colour, is_dashed=True)
