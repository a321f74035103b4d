"""Finds where a fork's actions first differ from its parent's, and how their earnings differ afterwards."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.domain.clock import Clock
from fleet.storage.comparison_schema import ForkDivergence
from fleet.storage.past_digest import PAST_COLUMNS, compute_past_digest
from fleet.storage.run_directory import RunDirectory

MAX_CURVE_POINTS = 200
_KEY_COLUMNS = ["driver_id", "step"]
_COMPARED_COLUMNS = ["outcome", "cargo_id", "acted", "ended", "to_lat", "to_lng", "fare", "cost"]


def find_parent(fork: RunDirectory, other_runs: Sequence[RunDirectory] = ()) -> RunDirectory | None:
    """Return the run that `fork` continues, or None if `fork` is not a fork or its parent is gone.

    A parent that has moved is found among `other_runs`, by its actions before the fork.
    """
    if not (record := fork.read_manifest().get("fork")):
        return None
    for run in (RunDirectory(record["parent"]), *other_runs):
        if (
            run.is_finished
            and (manifest := run.read_manifest())["options"]["seed"]
            == record["phases"][-1]["options"]["seed"]
            and manifest.get("fork", {}).get("phases", []) == record["phases"][:-1]
            and compute_past_digest(run.read_table("steps", PAST_COLUMNS), record["minute"])
            == record["past_digest"]
        ):
            return run
    return None


def measure_divergence(fork: RunDirectory, parent: RunDirectory, label: str) -> ForkDivergence:
    """Compare each driver's steps in `fork` with those of the same index in `parent`."""
    manifest = fork.read_manifest()
    clock = Clock(date.fromisoformat(manifest["start"]), manifest["options"]["days"])
    fork_steps, parent_steps = _read_steps(fork), _read_steps(parent)
    pairs = fork_steps.join(parent_steps, _KEY_COLUMNS, join_type="full outer", right_suffix="_parent")
    differs = pc.scalar(False)
    for name in _COMPARED_COLUMNS:  # a step that only one run has gives nulls
        differs |= pc.coalesce(pc.field(name) != pc.field(f"{name}_parent"), pc.scalar(True))
    pairs = pairs.filter(differs)
    pairs = pairs.append_column("minute", pc.min_element_wise(pairs["acted"], pairs["acted_parent"]))
    interval_minutes = 60 * math.ceil(clock.horizon / 60 / MAX_CURVE_POINTS)
    minutes = np.append(np.arange(0, clock.horizon, interval_minutes), clock.horizon)
    differences = _accumulate_net(fork, fork_steps, minutes) - _accumulate_net(parent, parent_steps, minutes)
    divergence: ForkDivergence = {
        "label": label,
        "run": str(fork.path or fork),
        "parent": str(parent.path or parent),
        "fork_time": _format_time(clock, manifest["fork"]["minute"]),
        "drivers": len(fork.read_summary()["drivers"]),
        "diverged_drivers": pc.count_distinct(pairs["driver_id"]).as_py(),
        "first_difference": None,
        "times": [_format_time(clock, minute) for minute in minutes],
        "net_differences": (differences.round(2) + 0.0).tolist(),
    }
    for row in pairs.sort_by([(name, "ascending") for name in ("minute", *_KEY_COLUMNS)])[:1].to_pylist():
        actions = [_describe_step(clock, row, suffix) for suffix in ("_parent", "")]
        divergence["first_difference"] = {
            "time": _format_time(clock, row["minute"]),
            "driver_id": row["driver_id"],
            "step": row["step"],
            "parent_action": actions[0],
            "fork_action": actions[1],
        }
    return divergence


def _read_steps(run: RunDirectory) -> pa.Table:
    """Return the compared columns without nulls or dictionaries, and without a currency in their names."""
    steps = _read_amounts(run, "steps").select([*_KEY_COLUMNS, *_COMPARED_COLUMNS])
    text_columns = ("driver_id", "outcome", "cargo_id")
    columns = {name: steps[name].cast(pa.string()).fill_null("") for name in text_columns}
    return pa.table({name: columns.get(name, steps[name]) for name in steps.column_names})


def _read_amounts(run: RunDirectory, name: str) -> pa.Table:
    table, amounts = run.read_table(name), ("fare_", "cost_", "fine_")
    return table.rename_columns([key[:4] if key.startswith(amounts) else key for key in table.column_names])


def _accumulate_net(run: RunDirectory, steps: pa.Table, minutes: np.ndarray) -> np.ndarray:
    """Return the fleet's net up to each of `minutes`. A step counts at its end, or at the horizon."""
    fines = _read_amounts(run, "fines")
    times = np.concatenate([steps["ended"].to_numpy(), fines["minute"].to_numpy()])
    amounts = np.concatenate([steps["fare"].to_numpy() - steps["cost"].to_numpy(), -fines["fine"].to_numpy()])
    indexes = np.searchsorted(minutes, np.minimum(times, minutes[-1]))
    return np.bincount(indexes, amounts, len(minutes)).cumsum()


def _describe_step(clock: Clock, row: dict[str, object], suffix: str) -> str:
    outcome, cargo_id, ended, fare = (row[name + suffix] for name in ("outcome", "cargo_id", "ended", "fare"))
    if not isinstance(ended, int):
        return "had stopped"
    action = {
        "hauled": f"hauled listing {cargo_id} for {fare:,.2f}",
        "missed": f"missed the load window of listing {cargo_id}",
        "cancelled": f"found listing {cargo_id} cancelled at its pickup",
        "gone": f"lost its claim on listing {cargo_id}",
        "repositioned": f"drove to {row['to_lat' + suffix]:.2f}, {row['to_lng' + suffix]:.2f}",
    }.get(str(outcome), outcome)
    return f"{action} until {_format_time(clock, ended)}"


def _format_time(clock: Clock, minute: int) -> str:
    return clock.to_datetime(minute).isoformat(timespec="minutes")
