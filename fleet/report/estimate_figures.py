"""The figures that the sweep and learning reports share: confidence intervals, and the best value so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet.report.page import MUTED_COLOUR, PALETTE, PlotlyJson, escape_plot_text

MAX_TICK_CHARACTERS, MAX_HOVER_CHARACTERS = 44, 120


@dataclass(frozen=True)
class PlottedEstimate:
    """A labelled value, with the optional ends of its interval and the samples that it is the mean of."""

    label: str
    value: float
    lower_bound: float | None = None
    upper_bound: float | None = None
    colour: str = PALETTE[0]
    samples: Sequence[float] = ()

    @property
    def hover_text(self) -> str:
        return f"{self.format_label(MAX_HOVER_CHARACTERS)}<br>{self.value:,.0f}"

    def format_label(self, max_characters: int) -> str:
        """Return the label, truncated to `max_characters` and escaped for Plotly."""
        is_too_long = len(self.label) > max_characters
        return escape_plot_text(f"{self.label[: max_characters - 1]}…" if is_too_long else self.label)


def build_interval_figure(
    estimates: Sequence[PlottedEstimate], axis_title: str, include_zero: bool = False
) -> PlotlyJson:
    """Return a figure with one row for each estimate, from the top down, that shows its interval and samples.

    If `include_zero` is true, the value axis extends to zero.
    """
    samples_trace = {
        "x": [sample for estimate in estimates for sample in estimate.samples],
        "y": [row for row, estimate in enumerate(estimates) for _ in estimate.samples],
        "mode": "markers",
        "marker": {"color": MUTED_COLOUR, "symbol": "line-ns-open", "size": 14},
        "hoverinfo": "x",
    }
    traces = [samples_trace, *(_build_error_bar(estimate, row) for row, estimate in enumerate(estimates))]
    x_axis = {"title": {"text": axis_title}, "rangemode": "tozero" if include_zero else "normal"}
    y_axis = {
        "tickvals": list(range(len(estimates))),
        "ticktext": [estimate.format_label(MAX_TICK_CHARACTERS) for estimate in estimates],
        "range": [len(estimates) - 0.5, -0.5],
        "zeroline": False,
        "ticklabelstandoff": 8,
    }
    layout = {"showlegend": False, "margin": {"t": 8}, "xaxis": x_axis, "yaxis": y_axis}
    return {"data": traces, "layout": layout}


def build_progress_figure(
    trials: Sequence[PlottedEstimate], best_values: Sequence[float], x_title: str, y_title: str
) -> PlotlyJson:
    """Return a figure with a marker for each trial, and a line through the best value known after each."""
    positions = list(range(1, len(trials) + 1))
    markers = {
        "name": x_title,
        "x": positions,
        "y": [trial.value for trial in trials],
        "mode": "markers",
        "marker": {"color": [trial.colour for trial in trials], "size": 8},
        "hovertext": [trial.hover_text for trial in trials],
        "hoverinfo": "text",
    }
    line = {"name": "best so far", "x": positions, "y": best_values, "mode": "lines", "line": {"shape": "hv"}}
    x_axis = {"title": {"text": x_title}} | ({"dtick": 1} if len(trials) <= 20 else {})
    return {"data": [line, markers], "layout": {"xaxis": x_axis, "yaxis": {"title": {"text": y_title}}}}


def _build_error_bar(estimate: PlottedEstimate, row: int) -> PlotlyJson:
    error_above = 0 if estimate.upper_bound is None else estimate.upper_bound - estimate.value
    error_below = 0 if estimate.lower_bound is None else estimate.value - estimate.lower_bound
    return {
        "x": [estimate.value],
        "y": [row],
        "mode": "markers",
        "marker": {"color": estimate.colour, "size": 10},
        "cliponaxis": False,
        "error_x": {
            "array": [error_above],
            "arrayminus": [error_below],
            "color": estimate.colour,
            "width": 0,
        },
        "hovertext": estimate.hover_text,
        "hoverinfo": "text",
    }
