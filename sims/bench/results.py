"""Writes benchmark results as `bench.json` and as a page of plots."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil

from fleet.core.directory import Directory
from fleet.report.page import escape_plot_text, render_page
from sims.bench.harness import CaseResult
from sims.bench.settings import BenchmarkSettings

BENCHMARK_FILE, BENCHMARK_FORMAT = "bench.json", 1
_TEMPLATE_PATH = Path(__file__).with_name("bench.html")


def describe_hardware() -> dict[str, object]:
    """Return the `hardware` object of `bench.json`: the machine, and the versions that affect speed."""
    cpu_info = path.read_text() if (path := Path("/proc/cpuinfo")).exists() else ""
    model_name = re.search(r"(?m)^model name.*?:(.*)", cpu_info)
    return {
        "processor": model_name[1].strip() if model_name else platform.processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
        **{package: version(package) for package in ("fleet", "ray", "numba", "numpy")},
    }


def write_results(
    path: Path, hardware: dict[str, object], settings: BenchmarkSettings, suites: dict[str, list[CaseResult]]
) -> None:
    """Write `bench.json` and `report.html` to the directory `path`. `suites` has each suite's results.

    The literal keys below are the stored schema, so a change needs a new BENCHMARK_FORMAT.
    """
    stored_suites = {
        name: [{"case": case.name, "median": case.medians, "repeats": case.samples} for case in cases]
        for name, cases in suites.items()
    }
    header = {"format": BENCHMARK_FORMAT, "hardware": hardware, "options": settings.model_dump(mode="json")}
    Directory(path).write_json(BENCHMARK_FILE, header | {"suites": stored_suites})
    figures = {name: _build_figure(results) for name, results in suites.items()}
    page = render_page(_TEMPLATE_PATH, title="Benchmarks", hardware=hardware, suites=suites, figures=figures)
    (path / "report.html").write_text(page, "utf-8")


def _build_figure(results: list[CaseResult]) -> dict[str, object]:
    """Return a Plotly bar chart of the suite's first metric, and of any others in microseconds."""
    first_metric, *other_metrics = results[0].samples
    metrics = [first_metric, *(metric for metric in other_metrics if metric.endswith("_microseconds"))]
    layout = {"showlegend": True, "yaxis": {"autorange": "reversed", "automargin": True}}
    return {"data": [_build_bar_trace(metric, results) for metric in metrics], "layout": layout}


def _build_bar_trace(metric: str, results: list[CaseResult]) -> dict[str, object]:
    """Return a bar for each case that has `metric`: its median, with the range of its repeats."""
    results = [result for result in results if metric in result.samples]
    errors = {
        "array": [max(result.samples[metric]) - result.medians[metric] for result in results],
        "arrayminus": [result.medians[metric] - min(result.samples[metric]) for result in results],
    }
    medians = [result.medians[metric] for result in results]
    labels = [escape_plot_text(result.name) for result in results]
    return {"type": "bar", "orientation": "h", "name": metric, "error_x": errors, "x": medians, "y": labels}
