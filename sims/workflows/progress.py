"""Terminal output of a run: its progress while it runs, and its summary when it has finished."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Final

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from fleet.core.terminal import escape_control_characters, print_escaped
from fleet.domain.clock import Clock
from fleet.engine.metrics import STALLED_CALL_SECONDS, RunProgress
from fleet.report.units import DisplayUnits
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import EarningsTotals, RunSummary

LOG_INTERVAL_SECONDS = 10
MAX_LISTED_DRIVERS = 12
_MONEY_COLUMNS: Final = ("gross", "cost", "fines", "net")
ProgressCallback = Callable[[RunProgress], None]


class Display:
    """Receives a run's messages and progress. This base class discards them."""

    def log_message(self, text: str) -> None:
        pass

    @contextlib.contextmanager
    def track_progress(self, clock: Clock, driver_count: int) -> Iterator[ProgressCallback]:
        """Yield the function that the engine calls with the fleet's progress."""
        yield lambda progress: None


class TerminalDisplay(Display):
    """Writes to stderr: a progress bar on a terminal, and otherwise a line every LOG_INTERVAL_SECONDS."""

    def log_message(self, text: str) -> None:
        print_escaped(text, file=sys.stderr)

    @contextlib.contextmanager
    def track_progress(self, clock: Clock, driver_count: int) -> Iterator[ProgressCallback]:
        next_log_time, was_stalled = time.monotonic() + LOG_INTERVAL_SECONDS, False

        def format_progress(progress: RunProgress) -> str:
            mean_time = clock.to_datetime(progress.driver_minutes // driver_count)
            stalled = f", {progress.stalled_calls} unanswered for over {STALLED_CALL_SECONDS} s"
            return (
                f"{mean_time:%Y-%m-%d %H:%M}  {progress.order_count:,} orders  "
                f"net {progress.margin_yuan:,.0f} before fines  "
                f"{progress.calls_in_flight} model calls in flight{stalled if progress.stalled_calls else ''}"
            )

        def log_progress(progress: RunProgress) -> None:
            nonlocal next_log_time, was_stalled
            if time.monotonic() > next_log_time or (progress.stalled_calls and not was_stalled):
                next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
                was_stalled = progress.stalled_calls > 0
                self.log_message(format_progress(progress))

        def update_bar(progress: RunProgress) -> None:
            bar.update(task_id, completed=progress.driver_minutes, description=format_progress(progress))

        if not sys.stderr.isatty():
            yield log_progress
            return
        columns = BarColumn(20), TextColumn("{task.description}"), TimeRemainingColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task_id = bar.add_task("starting", total=clock.horizon * driver_count)
            yield update_bar


def print_run_result(run: RunDirectory) -> int:
    """Print a finished run's summary, and return the exit code: 1 if a driver was dropped, and else 0."""
    print_summary(summary := run.read_summary(), run)
    return 1 if summary["dropped"] else 0


def print_summary(summary: RunSummary, location: object) -> None:
    """Print the totals of each driver of a small fleet, of each policy, and of a mixed fleet as a whole.

    The counters, the dropped drivers, the digest and the output `location` follow the table.
    """
    drivers, policies = summary["drivers"], summary["policies"]
    listed_drivers = drivers if len(drivers) <= MAX_LISTED_DRIVERS else []
    rows: list[tuple[str, EarningsTotals]] = [(driver["driver_id"], driver) for driver in listed_drivers]
    rows += [(f"{name} ({totals['drivers']})", totals) for name, totals in policies.items()]
    rows += [("all", summary)] if len(policies) > 1 else []
    units = DisplayUnits.from_summary(summary)
    table = Table("", *(Column(name, justify="right") for name in ("orders", *_MONEY_COLUMNS)), box=None)
    for label, totals in rows:
        amounts = (units.format_amount(totals[name]) for name in _MONEY_COLUMNS)
        table.add_row(Text(escape_control_characters(label)), f"{totals['orders']:,}", *amounts)
    Console().print(table)
    print(f"amounts in {units.currency_name}")
    if counters := summary["counters"]:
        print_escaped(", ".join(f"{name} {amount:,.0f}" for name, amount in counters.items()))
    preferences = [preference for driver in drivers for preference in driver["preferences"]]
    if unparsed_count := sum(not preference["read"] for preference in preferences):
        print(f"{unparsed_count} preferences were not read")
    for driver in [driver for driver in drivers if driver["error"]][:MAX_LISTED_DRIVERS]:
        print_escaped(f"driver {driver['driver_id']} was dropped: {driver['error']}", file=sys.stderr)
    print(f"{summary['days']} days from {summary['start']}, digest {summary['digest'][:16]}")
    print(f"written to {location}")
