"""The figures of a search for a target, and of forks against their parents."""

from collections.abc import Sequence
from itertools import cycle

from fleet.report.page import MUTED_COLOUR, PALETTE, PlotlyJson, escape_plot_text
from fleet.report.sweep_metrics import Metric
from fleet.storage.comparison_schema import ComparedGroup, Estimate, ForkDivergence, TargetResult


def build_target_figure(
    results: Sequence[TargetResult], estimates: Sequence[tuple[ComparedGroup, Estimate]], y_title: str
) -> PlotlyJson:
    """Return a line for each search through the values that it tried, and a dashed line at the target."""
    traces, layout = [], {"yaxis": {"title": {"text": y_title}}, "showlegend": len(results) > 1}
    for result in results:
        key, level = result["key"], result["target"]
        points = sorted(
            (float(group["options"][key]), estimate["mean"], (estimate["interval"] or [estimate["mean"]])[0])
            for group, estimate in estimates
            if key in group["options"] and result["options"].items() <= group["options"].items()
        )
        traces.append(
            {
                "name": escape_plot_text(" ".join(map("=".join, result["options"].items()))),
                "x": [value for value, _, _ in points],
                "y": [mean for _, mean, _ in points],
                "error_y": {"array": [mean - lower for _, mean, lower in points], "width": 0},
                "mode": "lines+markers",
            }
        )
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}
        layout["shapes"] = [line | {"line": {"dash": "dash", "color": MUTED_COLOUR}}]
        layout["xaxis"] = {"title": {"text": escape_plot_text(key)}}
    return {"data": traces, "layout": layout}


def build_fork_figure(forks: Sequence[ForkDivergence], currency: str) -> PlotlyJson:
    """Return each fork's net minus its parent's over time, with a marker at the first different step."""
    traces: list[PlotlyJson] = []
    for fork, colour in zip(forks, cycle(PALETTE), strict=False):
        style = {"name": (label := escape_plot_text(fork["label"])), "legendgroup": label}
        line = {"x": fork["times"], "y": fork["net_differences"], "mode": "lines", "line": {"color": colour}}
        traces.append(line | style)
        if first := fork["first_difference"]:
            marker = {"color": colour, "size": 11, "symbol": "diamond"}
            traces.append(
                {"x": [first["time"]], "y": [0], "mode": "markers", "marker": marker, "showlegend": False}
                | style
            )
    y_axis = {"title": {"text": f"net minus the parent's, in {currency}"}}
    return {"data": traces, "layout": {"xaxis": {"type": "date"}, "yaxis": y_axis}}


def apply_metric_format(figure: PlotlyJson, metric: Metric) -> PlotlyJson:
    """Return `figure` with its values formatted for `metric`, where whole numbers would be too coarse."""
    if metric.unit in ("money", "count"):
        return figure
    axis_name = "x" if "tickvals" in figure["layout"]["yaxis"] else "y"
    figure["layout"][f"{axis_name}axis"] |= {"tickformat": metric.number_format}
    for trace in figure["data"]:
        if hover_text := trace.get("hovertext"):
            texts = [hover_text] if isinstance(hover_text, str) else hover_text
            trace["hovertext"] = [
                f"{text.rpartition('<br>')[0]}<br>{metric.format_value(value)}"
                for text, value in zip(texts, trace[axis_name], strict=True)
            ]
    return figure
