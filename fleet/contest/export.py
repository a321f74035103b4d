"""Writes a run as the contest's files: action logs, a run summary, and the inputs needed to score them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import Cargo
from fleet.domain.clock import Clock
from fleet.domain.records import Outcome
from fleet.domain.world_settings import WorldSettings
from fleet.engine.spec import find_named_rows
from fleet.io.writing import open_new_file, write_cargo, write_drivers
from fleet.policies.contest.formats import encode_log_line
from fleet.preferences.drivers import Driver
from fleet.preferences.rule_sets import FleetPreferences, ParsedPreference
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.run_directory import RunDirectory

CONTEST_MONTH = "202603"
"""The contest's file names contain this, whatever the dates of the run."""
RUN_SUMMARY_FILE = f"run_summary_{CONTEST_MONTH}.json"
CARGO_FILE, DRIVERS_FILE = "cargo.jsonl", "drivers.json"


def export_run(
    run: RunDirectory, cargo: Cargo, drivers: Sequence[Driver], world: WorldSettings, output_directory: Path
) -> None:
    """Write the finished `run`, whose inputs were `cargo`, `drivers` and `world`, to `output_directory`."""
    summary, steps = run.read_summary(), run.read_table("steps")
    clock, preferences = Clock(cargo.start, summary["days"]), FleetSnapshot.from_directory(run).preferences
    prompt_tokens = _sum_by_step(run, "prompt_tokens")
    completion_tokens = _sum_by_step(run, "completion_tokens")
    # A claim on a listing that did not exist is logged with this id. It cost only the usual minute, but the
    # scorer would zero a driver who names an unknown id.
    [default_id] = cargo.get_ids([0])
    step_counts, offset = Counter(steps["driver_id"].cast(pa.string()).to_pylist()), 0
    for driver_index, driver_id in enumerate(driver.driver_id for driver in drivers):
        with open_new_file(output_directory / _format_log_name(driver_id, driver_index)) as file:
            for index, step in enumerate(steps.slice(offset, step_counts[driver_id]).to_pylist()):
                step["outcome"] = Outcome[step["outcome"].upper()]
                tokens = prompt_tokens[driver_id, index], completion_tokens[driver_id, index]
                line = encode_log_line(step, index, driver_id, step["cargo_id"] or default_id, clock, *tokens)
                file.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
        offset += step_counts[driver_id]
    write_drivers(list(map(_attach_ground_truth, drivers, preferences)), output_directory / DRIVERS_FILE)
    write_cargo(_select_listings(cargo, steps, preferences), output_directory / CARGO_FILE)
    run_summary = {
        "month": summary["start"][:7],
        "simulation_duration_days": summary["days"],
        "simulate_time_seconds": summary.get("seconds", {}).get("driving", 0),
        "completed_steps": len(steps),
        "fleet": {"format": 1, "world": world.model_dump(), "seed": run.read_manifest()["options"]["seed"]},
    }
    with open_new_file(output_directory / RUN_SUMMARY_FILE) as file:
        file.write(json.dumps(run_summary, indent=1).encode() + b"\n")


def _format_log_name(driver_id: str, driver_index: int) -> str:
    """Return a file name that is unique even if ids differ only in case or in the replaced characters."""
    safe_id = re.sub(r"[^\w-]", "-", driver_id)[:50]
    return f"actions_{CONTEST_MONTH}_{safe_id}_{driver_index + 1}.jsonl"


def _sum_by_step(run: RunDirectory, column_name: str) -> Counter[tuple[str, int]]:
    """Return the sum of a column of `model_calls` by driver id and step index."""
    totals: Counter[tuple[str, int]] = Counter()
    for call in run.read_table("model_calls", ["driver_id", "step", column_name]).to_pylist():
        totals[call["driver_id"], call["step"]] += call[column_name]
    return totals


def _attach_ground_truth(driver: Driver, preferences: Sequence[ParsedPreference]) -> Driver:
    """Return `driver` with the typed rules by which the run fined it.

    Parsing the sentences again could give other rules: there may be no model, and a place that is located
    at the centre of its listings moves when only some listings are exported.
    """
    records = []
    for record, preference in zip(driver.preferences, preferences, strict=True):
        rule_set = preference.ground_truth
        fields = {
            "rule": rule_set.rules,
            "penalty_amount": rule_set.fine_yuan,
            "penalty_cap": rule_set.cap_yuan,
            **{f"penalty_cap_per_{period}": cap for period, cap in rule_set.period_caps._asdict().items()},
        }
        records.append(record.model_copy(update=fields) if rule_set.rules else record)
    return driver.model_copy(update={"preferences": tuple(records)})


def _select_listings(cargo: Cargo, steps: pa.Table, preferences: FleetPreferences) -> pa.Table:
    """Return the listings that a step or a rule names, and one with each category and place name."""
    claimed_rows = cargo.find_rows(steps["cargo_id"].drop_null().unique().to_pylist())
    rows = np.array([*claimed_rows, *find_named_rows(preferences, cargo).values()], int)
    for field in ("category", "origin", "destination"):
        rows = np.union1d(rows, np.unique(cargo.listings[field], return_index=True)[1])
    return cargo.table.take(rows)
