"""The results of `fleet eval` as tables of text, for the page and the terminal. Each model has a row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fleet.storage.evaluation_schema import Earnings, Estimate, Evaluation, Rate

Evaluations = Mapping[str, Evaluation]
"""Comparable evaluations, by a unique label."""

READER_NAMES = {
    "blind": "blind planner",
    "keywords": "keyword reader",
    "oracle": "oracle",
    "parser": "parser alone",
}
_STAGE_TITLES = {
    "sentences": "Preference sentences",
    "notes": "Notes on listings",
    "reader": "The team as a reader alone",
    "team": "The complete team",
    "agent": "The tool-calling agent",
}
_STAGE_CAPTIONS = {
    "sentences": "Right is the share of the checkable sentences that get their expected rules."
    " Misread is the share of all sentences that get other rules.",
    "notes": "The share of texts whose whole effect is read exactly.",
    "reader": "The model reads the notes and the preferences, and the planner makes every choice.",
    "team": "The model also chooses the searches and the loads, within the validator's allowance.",
    "agent": "The model drives alone, with tools and without the planner's values.",
}


@dataclass(frozen=True)
class Cell:
    """A formatted value, with its interval and its count if it has them."""

    text: str = ""
    interval: str = ""
    count: str = ""


@dataclass(frozen=True)
class ResultTable:
    """A table whose rows are (label, cells), with a cell for each of `headings`."""

    title: str
    caption: str
    headings: list[str]
    rows: list[tuple[str, list[Cell]]]


def format_estimate(estimate: Estimate | None, number_format: str = ".0%") -> Cell:
    """Return the cell of `estimate`, which is empty for None."""
    if estimate is None:
        return Cell()
    count = f"{estimate.count} of {estimate.total}" if isinstance(estimate, Rate) else ""
    interval = f"{estimate.low:{number_format}} to {estimate.high:{number_format}}"
    return Cell(f"{estimate.value:{number_format}}", interval, count)


def get_earnings(evaluations: Evaluations, stage: str) -> dict[str, Earnings]:
    """Return the earnings in `stage` of each model that has run it."""
    results = {label: evaluation.stages.get(stage) for label, evaluation in evaluations.items()}
    return {label: result.earnings for label, result in results.items() if result and result.earnings}


def build_tables(evaluations: Evaluations) -> Iterator[ResultTable]:
    """Yield a table for each stage that any model has run, and then one of tokens and latency."""
    for stage in ("reader", "team", "agent"):
        if earnings := get_earnings(evaluations, stage):
            yield _build_earnings_table(stage, earnings)
    for stage in ("notes", "sentences"):
        if results := {
            label: item.stages[stage].accuracy for label, item in evaluations.items() if stage in item.stages
        }:
            yield _build_accuracy_table(stage, results)
    if (usage_table := _build_usage_table(evaluations)).rows:
        yield usage_table


def _build_earnings_table(stage: str, earnings: Mapping[str, Earnings]) -> ResultTable:
    first = next(iter(earnings.values()))
    caption = (
        f"{_STAGE_CAPTIONS[stage]} Nets are in yuan for a driver and day, over"
        f" {first.drivers * len(first.seeds)} drivers and {first.days} day{'s' * (first.days > 1)}."
        " Differences and shares are paired by driver."
    )
    if not first.gap_shares:
        caption += " So few drivers do not show the gap to be positive, so it has no shares."
    rows = [
        (
            READER_NAMES[arm],
            [
                format_estimate(first.nets[arm], ",.0f"),
                format_estimate(first.gap_shares.get(arm)),
                format_estimate(first.gap if arm == "oracle" else None, "+,.0f"),
                *(Cell(), Cell()),
            ],
        )
        for arm in ("blind", "keywords", "oracle")
    ]
    for label, item in earnings.items():
        cells = [format_estimate(item.nets["model"], ",.0f"), format_estimate(item.gap_shares.get("model"))]
        cells += [format_estimate(item.differences[arm], "+,.0f") for arm in ("blind", "keywords", "oracle")]
        rows.append(
            (f"{label} ({item.dropped_drivers} drivers failed)" if item.dropped_drivers else label, cells)
        )
    headings = ["net", "gap recovered", "against blind", "against keywords", "against oracle"]
    return ResultTable(_STAGE_TITLES[stage], caption, headings, rows)


def _build_accuracy_table(stage: str, results: Mapping[str, Mapping[str, Mapping[str, Rate]]]) -> ResultTable:
    first = next(iter(results.values()))
    rates = [(READER_NAMES[reader], groups) for reader, groups in first.items() if reader != "model"]
    rates += [(label, readers["model"]) for label, readers in results.items()]
    headings = list(first["model"])
    rows = [(label, [format_estimate(groups.get(name)) for name in headings]) for label, groups in rates]
    return ResultTable(_STAGE_TITLES[stage], _STAGE_CAPTIONS[stage], headings, rows)


def _build_usage_table(evaluations: Evaluations) -> ResultTable:
    rows = []
    for label, evaluation in evaluations.items():
        for stage, result in evaluation.stages.items():
            if usage := result.usage:
                counts = (
                    usage.calls,
                    usage.failed_calls,
                    usage.prompt_tokens,
                    usage.cached_tokens,
                    usage.completion_tokens,
                )
                cells = [
                    *(Cell(f"{count:,}") for count in counts),
                    format_estimate(usage.mean_seconds, ".2f"),
                ]
                cells += [Cell(f"{seconds:.2f}") for seconds in (usage.median_seconds, usage.p95_seconds)]
                rows.append((f"{label}: {stage}", cells))
    headings = ["calls", "failed", "prompt", "cached", "answer", "mean s", "median s", "p95 s"]
    caption = (
        "The distinct calls that each stage needs, and their tokens. A call that stages share counts in each."
    )
    return ResultTable("Tokens and latency", caption, headings, rows)
