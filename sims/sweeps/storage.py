"""The stored schemas of `sweep.json` and `sweep.parquet`. See docs/sweeps.md.

Keys and column names are part of the format, so changing one needs a new SWEEP_FORMAT and a migration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NotRequired, TypedDict, cast

import pyarrow as pa

from fleet.core.directory import Directory
from fleet.report.sweep_metrics import DEFAULT_CURRENCY, MARKET_METRICS
from fleet.storage.comparison_schema import SWEEP_TABLE
from fleet.storage.run_directory import RunDirectory

SWEEP_FILE = "sweep.json"
_TRAILING_COLUMNS = [
    *((name, pa.int64()) for name in ("seed", "drivers", "orders", "dropped")),
    *((name, pa.float64()) for name in ("gross", "cost", "fines", "net", "seconds")),
    *((name, pa.string()) for name in ("digest", "error", "currency")),
]
"""The columns of `sweep.parquet` that follow `job`, `folder` and the swept options."""


class SweepManifest(TypedDict):
    """`sweep.json`: what a resume needs to repeat the command."""

    format: int
    arguments: list[str]
    directory: str
    """The working directory, against which relative paths in the arguments resolve."""
    attempt: str
    """A random token, by which a node shows that it reads this directory and not a stale copy."""
    command: NotRequired[str]
    """`fork`, or by default `run`."""


class RunMetrics(TypedDict):
    """The columns of `sweep.parquet` that come from a run's summary."""

    drivers: int
    orders: int
    dropped: int
    gross: float
    cost: float
    fines: float
    net: float
    seconds: float
    digest: str
    currency: str
    market: dict[str, float]
    """The run's MARKET_METRICS, each of which is a column of its own."""


@dataclass(frozen=True)
class SweepRow:
    """One job of a sweep, or one compared run."""

    location: str
    """The run's directory: relative to the sweep's for a job, and absolute for a compared run."""
    options: dict[str, str]
    """The options that distinguish the groups."""
    seed: int | None
    metrics: RunMetrics | None
    """None if the job failed."""
    error: str | None = None


def read_run_metrics(run: RunDirectory) -> RunMetrics:
    summary = run.read_summary()
    seconds = summary.get("seconds", {})
    market = cast(dict[str, float | None], dict(summary.get("market", {})))
    if "market" in summary:
        market |= {f"unfilled_{reason}": count for reason, count in summary["market"]["unfilled"].items()}
    return {
        "drivers": len(summary["drivers"]),
        "orders": summary["orders"],
        "dropped": len(summary["dropped"]),
        "gross": summary["gross"],
        "cost": summary["cost"],
        "fines": summary["fines"],
        "net": summary["net"],
        "seconds": sum(seconds.get(phase, 0) for phase in ("loading", "starting", "driving", "finishing")),
        "digest": summary["digest"],
        "currency": summary.get("currency", DEFAULT_CURRENCY),
        "market": {name: value for name in MARKET_METRICS if (value := market.get(name)) is not None},
    }


def average_metric(name: str, runs: Sequence[RunMetrics]) -> float | None:
    """Return the mean of one of METRICS over `runs`, or None if any of them lacks it."""
    values = [
        cast(dict[str, float], run.get("market", {}) if name in MARKET_METRICS else run).get(name)
        for run in runs
    ]
    return None if None in values else fmean(cast(list[float], values))


def score_rows(metric_name: str, rows: Sequence[SweepRow]) -> float | None:
    """Return the mean of a figure, or None if a job failed, dropped a driver or lacks the figure."""
    runs = [row.metrics for row in rows if row.metrics and not row.metrics["dropped"]]
    return average_metric(metric_name, runs) if len(runs) == len(rows) else None


def locate_run(sweep_directory: RunDirectory, location: str) -> RunDirectory:
    """Return the directory of a row of the sweep's table."""
    return (
        RunDirectory(location)
        if "://" in location or Path(location).is_absolute()
        else sweep_directory / location
    )


def write_sweep_table(directory: Directory, rows: Sequence[SweepRow], option_keys: Sequence[str]) -> None:
    """Write `sweep.parquet`, with a text column for each of `option_keys` and any market figures."""
    text_columns = [(name, pa.string()) for name in ("folder", *option_keys)]
    has_market = any(row.metrics and row.metrics["market"] for row in rows)
    market_columns = [(name, pa.float64()) for name in MARKET_METRICS if has_market]
    schema = pa.schema([("job", pa.int64()), *text_columns, *_TRAILING_COLUMNS, *market_columns])
    records = [
        {"job": index, "folder": row.location, "seed": row.seed, "error": row.error, **row.options}
        | ({**row.metrics, **row.metrics["market"]} if row.metrics else {})
        for index, row in enumerate(rows)
    ]
    directory.write_table(SWEEP_TABLE, pa.Table.from_pylist(records, schema))
