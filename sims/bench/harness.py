"""What every suite shares: the market file, the baseline pass, and the timing of a call or a process."""

import contextlib
import itertools
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from fleet.core.errors import FleetError
from fleet.storage.run_directory import RunDirectory
from sims.bench.settings import BenchmarkSettings

MAX_SAMPLE_GAP_SECONDS = 3.0
_TIMED_PARTS = ("driving", "market", "policy", "messaging", "model_wait")
Metrics = dict[str, float]
"""Measured values by name. A name ends in its unit, and is stored in `bench.json`."""
BenchmarkCase = Callable[[], Metrics]
"""Runs a case once."""


@dataclass(frozen=True)
class CaseResult:
    """The measurements of one benchmark case."""

    name: str
    samples: dict[str, list[float]]
    """Each metric's value in every repeat."""

    @property
    def medians(self) -> Metrics:
        return {metric: statistics.median(values) for metric, values in self.samples.items()}

    def __str__(self) -> str:
        return f"{self.name}: " + ", ".join(f"{metric} {value:.4g}" for metric, value in self.medians.items())


class Harness:
    """Gives a suite its `settings`, its inputs, and paths in `scratch_directory`, and repeats its cases."""

    def __init__(self, settings: BenchmarkSettings, scratch_directory: Path) -> None:
        self.settings, self._scratch_directory = settings, scratch_directory
        self._path_indexes = itertools.count()

    @cached_property
    def cargo_path(self) -> str:
        """The option `market`, or else a generated month of cargo as JSON Lines."""
        if self.settings.market:
            return self.settings.market
        path = self.allocate_path(".jsonl")
        run_command("generate", f"seed={self.settings.seed}", f"cargo_out={path}")
        return path

    @cached_property
    def pass_seconds(self) -> float:
        """The time of one `json.loads` pass over the cargo file. The contest's kit takes 8 a driver-month."""

        def parse_lines() -> None:
            with Path(self.cargo_path).open(encoding="utf-8") as file:
                for line in file:
                    json.loads(line)

        try:
            return statistics.median(time_call(parse_lines) for _ in range(3))
        except ValueError:
            raise FleetError(f"market={self.cargo_path} must be a JSON Lines file in UTF-8") from None

    def allocate_path(self, suffix: str = "") -> str:
        """Return an unused path in the scratch directory."""
        return str(self._scratch_directory / f"{next(self._path_indexes)}{suffix}")

    def measure_case(self, name: str, case: BenchmarkCase, repeats: int = 0) -> CaseResult:
        """Run `case` `repeats` times, or by default as often as the option `repeats` says."""
        return self.measure_interleaved({name: case}, repeats)[0]

    def measure_interleaved(self, cases: dict[str, BenchmarkCase], repeats: int = 0) -> list[CaseResult]:
        """Alternate between `cases` that will be compared, so that a drift in speed affects all equally."""
        results = [CaseResult(name, {}) for name in cases]
        for _ in range(repeats or self.settings.repeats):
            for result in results:
                for metric, value in cases[result.name]().items():
                    result.samples.setdefault(metric, []).append(value)
        return results

    def run_simulation(self, *arguments: str) -> Metrics:
        """Measure `fleet run` as a whole process, and add the breakdown of time from the run's summary."""
        out = self.allocate_path()
        metrics = run_command("run", f"seed={self.settings.seed}", *arguments, f"out={out}")
        summary = RunDirectory(out).read_summary()
        seconds, driver_months = summary["seconds"], len(summary["drivers"]) * summary["days"] / 31
        return metrics | {
            "passes": metrics["seconds"] / self.pass_seconds,
            "driver_months_per_second": driver_months / metrics["seconds"],
            "start_and_end_seconds": metrics["seconds"] - seconds["driving"],
            **{f"{part}_seconds": seconds[part] for part in _TIMED_PARTS},
            "largest_actor_mb": summary["engine"]["largest_actor_mb"],
        }


def time_call(function: Callable[..., object], *arguments: object) -> float:
    """Return the wall time of `function(*arguments)` in seconds."""
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def run_command(*arguments: str) -> Metrics:
    """Run `fleet` with `arguments` in a new process, and return the metrics of `run_python`."""
    return run_python("-m", "sims.cli", *arguments)


def run_python(*arguments: str) -> Metrics:
    """Run a Python process, and return its wall time, CPU time and the sampled peak memory of its tree.

    The CPU time includes only descendants that were waited for, so not Ray's workers.

    Raises:
        FleetError: The process exits with a code other than 0.
    """
    start_cpu_seconds = _get_child_cpu_seconds()
    with tempfile.TemporaryFile() as stderr:
        command, start_time, peak_bytes = [sys.executable, *arguments], time.perf_counter(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as child:
            while child.returncode is None:
                # Sampling takes CPU time from the child, so the interval grows with the elapsed time.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(min(0.05 + (time.perf_counter() - start_time) / 8, MAX_SAMPLE_GAP_SECONDS))
                    break
                peak_bytes = max(peak_bytes, sum(_sample_resident_bytes(child.pid)))
        elapsed_seconds = time.perf_counter() - start_time
        if child.returncode:
            stderr.seek(0)
            message = stderr.read().decode(errors="replace")[-400:]
            raise FleetError(f"{' '.join(arguments[2:])} failed: {message}")
    cpu_seconds = _get_child_cpu_seconds() - start_cpu_seconds
    return {"seconds": elapsed_seconds, "cpu_seconds": cpu_seconds, "peak_mb": peak_bytes / 1e6}


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample_resident_bytes(pid: int) -> Iterator[int]:
    """Yield the memory of a process and of each descendant, so that the sum counts a shared page once."""
    with contextlib.suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                memory = process.memory_full_info()
                yield getattr(memory, "pss", memory.uss)
