"""Small runs of FaultyPolicy, and ways to kill parts of them."""

import contextlib
import random
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from fleet.domain.clock import DAY_MINUTES
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.config.options import parse_options
from sims.workflows.manifest import build_manifest
from sims.workflows.resume import resume_run
from sims.workflows.simulation import SimulationWorkflow

POLICY_PATH = str(Path(__file__).with_name("policies.py"))
DAYS = 3
FLEET_COMMAND = [sys.executable, "-m", "sims.cli"]


def build_arguments(*options):
    return [f"policy={POLICY_PATH}", f"days={DAYS}", "cargo.per_day=1500", "drivers.count=16", *options]


def build_model_arguments(url):
    return "policy.asks=true", "model=endpoint", f"model.url={url}"


def run_faulty_fleet(output_directory, *options):
    """Run without writing a report, and return the summary."""
    scenario = parse_options(Scenario, build_arguments(f"out={output_directory}", *options), None, "run")
    inputs = RunInputs.from_scenario(scenario)
    manifest = build_manifest(scenario, inputs)
    return (
        SimulationWorkflow(scenario, inputs, RunDirectory(output_directory), manifest, write_report=False)
        .run()
        .read_summary()
    )


def answer_deterministically(request):
    """Give each question one fixed answer, so that repeating a call does not change the run."""
    return ["B", "A"] if zlib.crc32(request["messages"][-1]["content"].encode()) % 4 == 0 else ["A", "B"]


def wait_until(condition, timeout_seconds=150):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def pause_at_minute(breakpoint_file):
    """Wait for a driver to reach the minute in the file, and yield its process while it stays paused."""
    pid_file, *_ = wait_until(lambda: list(breakpoint_file.parent.glob(f"{breakpoint_file.stem}.[0-9]*")))
    try:
        yield psutil.Process(int(pid_file.suffix[1:]))
    finally:
        breakpoint_file.with_suffix(".paused").unlink()


def find_actor_processes(class_name):
    processes = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "".join(process.cmdline()).startswith(f"ray::{class_name}"):
                processes.append(process)
    return processes


def run_with_fault(fault_target, seed, directory, cluster, *options):
    """Kill a "driver" actor, the "market", a "node" or the whole "run" at a seeded minute."""
    breakpoint_file, output_directory = directory / "breakpoint", directory / "run"
    breakpoint_file.write_text(
        str(random.Random(f"{fault_target} {seed}").randrange(DAYS * DAY_MINUTES * 3 // 4))
    )
    engine_options = "engine.drivers_per_actor=8", "engine.checkpoint_days=1"
    options = (*options, f"policy.breakpoint_file={breakpoint_file}", *engine_options)
    if fault_target == "run":
        with subprocess.Popen(
            [*FLEET_COMMAND, "run", *build_arguments(f"out={output_directory}", *options)]
        ) as command:
            try:
                with pause_at_minute(breakpoint_file):
                    command.kill()
                    command.wait()
            finally:
                command.kill()
        wait_until(lambda: not find_actor_processes("MarketActor"))
        return resume_run(RunDirectory(output_directory)).read_summary()

    def inject_fault():
        with pause_at_minute(breakpoint_file) as driver_process:
            if fault_target == "node":
                cluster.kill_node(cluster.worker)
            else:
                for process in (
                    [driver_process] if fault_target == "driver" else find_actor_processes("MarketActor")
                ):
                    process.kill()

    with ThreadPoolExecutor() as executor:
        injection = executor.submit(inject_fault)
        summary = run_faulty_fleet(output_directory, *options)
        injection.result()
    if fault_target == "node":
        cluster.worker = cluster.add_node()
    return summary
