"""Scores each design against the true effect, and writes `trial.json` and its page. See docs/trials.md."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NotRequired, TypedDict

import pyarrow as pa

from fleet.core.confidence import get_mean_interval
from fleet.core.directory import Directory
from fleet.report.estimate_figures import PlottedEstimate, build_interval_figure
from fleet.report.page import GAIN_COLOUR, LOSS_COLOUR, PlotlyJson, write_report
from fleet.review.experiments.contrast import EffectEstimate

TRIAL_FILE, TRIAL_FORMAT = "trial.json", 1
TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
TABLE_HEADINGS = ("design", "estimate", "bias (95% interval)", "relative bias", "RMSE", "coverage", "power")


class MeanInterval(TypedDict):
    """A mean over seeds, with its 95% interval."""

    mean: float
    low: float
    high: float


class SeedTruth(TypedDict):
    """The outcome of one seed without the intervention, and with its full roll-out."""

    seed: int
    baseline: float
    rollout: float


class DesignScore(TypedDict):
    """How one design's estimates compare with the true effect."""

    estimate: float
    bias: MeanInterval
    relative_bias: float | None
    """None unless the true effect's interval excludes zero."""
    rmse: float
    coverage: float
    power: float


class DesignResult(TypedDict):
    """A design has either `error`, or `score` and an estimate for each seed."""

    design: str
    estimates: list[EffectEstimate]
    score: NotRequired[DesignScore]
    error: NotRequired[str]


class TrialResult(TypedDict):
    """`trial.json`. Changing a key needs a new TRIAL_FORMAT and a migration."""

    format: int
    arguments: list[str]
    outcome: str
    washout_minutes: float
    baseline: float
    true_effect: MeanInterval
    seeds: list[SeedTruth]
    designs: list[DesignResult]


def average_with_interval(values: Sequence[float]) -> MeanInterval:
    low, high = get_mean_interval(values)
    return {"mean": fmean(values), "low": low, "high": high}


def score_design(estimates: Sequence[EffectEstimate], true_effects: Sequence[float]) -> DesignScore:
    """Score the `estimates` of two or more seeds against the `true_effects` of the same seeds."""
    truth, values = average_with_interval(true_effects), [item["estimate"] for item in estimates]
    effect = truth["mean"]
    bias = average_with_interval([value - paired for value, paired in zip(values, true_effects, strict=True)])
    return {
        "estimate": fmean(values),
        "bias": bias,
        "relative_bias": bias["mean"] / effect if truth["low"] * truth["high"] > 0 else None,
        "rmse": fmean((value - effect) ** 2 for value in values) ** 0.5,
        "coverage": fmean(item["low"] <= effect <= item["high"] for item in estimates),
        "power": fmean(
            (item["low"] > 0 and effect >= 0) or (item["high"] < 0 and effect <= 0) for item in estimates
        ),
    }


def format_truth(result: TrialResult) -> str:
    """Return a sentence that states the true effect."""
    truth = result["true_effect"]
    text = (
        f"A full roll-out changes {result['outcome']} per listing by {truth['mean']:+.4g} (95% interval "
        f"{truth['low']:.4g} to {truth['high']:.4g}, {len(result['seeds'])} seeds), "
        f"from {result['baseline']:.4g}."
    )
    if truth["low"] <= 0 <= truth["high"]:
        return f"{text} That may be zero, so a design's power may count only false positives."
    return text


def format_score_rows(result: TrialResult) -> list[tuple[str, ...]]:
    """Return the cells under TABLE_HEADINGS for each design that has a score."""
    return [
        (
            design["design"],
            f"{score['estimate']:+.4g}",
            "{mean:+.3g} ({low:.3g} to {high:.3g})".format_map(score["bias"]),
            "" if score["relative_bias"] is None else f"{score['relative_bias']:+.0%}",
            f"{score['rmse']:.3g}",
            f"{score['coverage']:.0%}",
            f"{score['power']:.0%}",
        )
        for design in result["designs"]
        if (score := design.get("score"))
    ]


def write_trial(directory: Directory, result: TrialResult) -> None:
    """Write `estimates.parquet`, `report.html` and, last, `trial.json`."""
    scored = [design for design in result["designs"] if "score" in design]
    rows = [
        {"design": design["design"], **truth, **estimate}
        for design in scored
        for truth, estimate in zip(result["seeds"], design["estimates"], strict=True)
    ]
    directory.write_table("estimates", pa.Table.from_pylist(rows))
    write_report(
        directory,
        TEMPLATE_DIRECTORY / "trial.html",
        title="Experiment designs against a full roll-out",
        result=result,
        truth=format_truth(result),
        headings=TABLE_HEADINGS,
        rows=format_score_rows(result),
        figures={design["design"]: _build_seed_figure(design, result) for design in scored},
    )
    directory.write_json(TRIAL_FILE, result)


def _build_seed_figure(design: DesignResult, result: TrialResult) -> PlotlyJson:
    """Return a figure of each seed's interval, in green if it contains the true effect."""
    effect = result["true_effect"]["mean"]
    plotted = [
        PlottedEstimate(
            f"seed {truth['seed']}",
            item["estimate"],
            item["low"],
            item["high"],
            GAIN_COLOUR if item["low"] <= effect <= item["high"] else LOSS_COLOUR,
        )
        for truth, item in zip(result["seeds"], design["estimates"], strict=True)
    ]
    figure = build_interval_figure(plotted, f"effect on {result['outcome']} per listing", include_zero=True)
    for trace in figure["data"]:
        trace["hoverinfo"] = "x"  # The shared hover text rounds to whole numbers.
    line = {"type": "line", "x0": effect, "x1": effect, "yref": "paper", "y0": 0, "y1": 1}
    figure["layout"]["shapes"] = [line | {"line": {"dash": "dash", "width": 1, "color": "grey"}}]
    return figure
