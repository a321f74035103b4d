"""Runs the benchmark suites by name."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from sims.bench import (
    commands,
    critical_path,
    earnings,
    environments,
    fleets,
    market,
    results,
    scheduling,
    server,
    sweep,
)
from sims.bench.harness import CaseResult, Harness
from sims.bench.settings import BenchmarkSettings, SuiteName
from sims.config.output_paths import choose_output_directory

SUITES: dict[SuiteName, Callable[[Harness], Iterator[CaseResult]]] = {
    "loading": market.measure_loading,
    "searches": market.measure_searches,
    "headline": fleets.measure_headline_runs,
    "fleets": fleets.measure_fleet_sizes,
    "growth": fleets.measure_growth,
    "parallelism": critical_path.measure_parallelism,
    "commands": commands.measure_commands,
    "server": server.measure_server,
    "latency": scheduling.measure_latency,
    "scheduling": scheduling.measure_scheduling,
    "sweep": sweep.measure_sweep,
    "markets": earnings.measure_markets,
    "environments": environments.measure_environments,
}


def run_suites(settings: BenchmarkSettings) -> None:
    """Print each case's medians, and rewrite the output files after each, so that an interrupt loses little.

    Raises:
        FleetError: `settings.out` is not empty, the suite `server` has no model, or a command fails.
    """
    output_directory = choose_output_directory(settings.out, "bench")
    if "server" in settings.suites:
        settings.model.require_model("suites=[server]")
    hardware = results.describe_hardware()
    print(", ".join(f"{name} {value}" for name, value in hardware.items()))
    suite_results: dict[str, list[CaseResult]] = {}
    with tempfile.TemporaryDirectory(prefix="fleet-bench-") as scratch_directory:
        harness = Harness(settings, Path(scratch_directory))
        for suite_name in settings.suites:
            print(suite_name)
            for result in SUITES[suite_name](harness):
                print(f"  {result}", flush=True)
                suite_results.setdefault(suite_name, []).append(result)
                results.write_results(output_directory, hardware, settings, suite_results)
    print(f"written to {output_directory}")
