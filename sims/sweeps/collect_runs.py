"""`fleet compare`: collects any finished runs, and groups them by the options in which they differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from fleet.core.errors import FleetError
from fleet.domain.clock import Clock
from fleet.scenario.options import Scenario
from fleet.storage.comparison_schema import SWEEP_TABLE, get_estimate
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunManifest
from sims.sweeps.comparison import build_comparison, write_comparison
from sims.sweeps.divergence import find_parent
from sims.sweeps.storage import SWEEP_FILE, SweepRow, locate_run, read_run_metrics

IGNORED_OPTIONS = ("out", "seed", "engine", "model.url")
"""Runs that differ only in these options belong to one group."""
_DEFAULT_OPTIONS = Scenario().model_dump(mode="json")


def compare_stored_runs(
    locations: Sequence[str], output_directory: RunDirectory, metric: str = "net"
) -> None:
    """Write the comparison of the runs at `locations`, which leads with the figure `metric`.

    A sweep stands for its finished jobs, and a single fork for its parent and itself.

    Raises:
        FleetError: `output_directory` is not empty, a run is unfinished, there are fewer than two runs, or
            none has `metric`.
    """
    output_directory.ensure_empty()
    runs = [run for location in locations for run in open_runs(location)]
    if len(runs) == 1 and (parent := find_parent(runs[0])):
        runs.insert(0, parent)
    rows, keys = build_rows(runs)
    if len(rows) < 2:
        raise FleetError("give at least two runs to compare, as in: fleet compare runs=[A,B]")
    comparison = build_comparison(output_directory, rows, keys, metric)
    if not any(get_estimate(group, metric) for group in comparison["groups"]):
        raise FleetError(f"metric={metric} is not in the summaries of these runs")
    write_comparison(output_directory, rows, comparison)


def build_rows(runs: Sequence[RunDirectory]) -> tuple[list[SweepRow], list[str]]:
    """Return a row for each distinct run, and the keys of the options in which the runs differ."""
    distinct_runs = {str(run.path.resolve() if run.path else run): run for run in runs}
    manifests = [run.read_manifest() for run in distinct_runs.values()]
    run_options = [
        _get_comparable_options(*pair) for pair in zip(distinct_runs.values(), manifests, strict=True)
    ]
    keys, rows = _find_distinguishing_keys(run_options), []
    for (location, run), manifest, options in zip(distinct_runs.items(), manifests, run_options, strict=True):
        group_options = {key: options[key] for key in keys if key in options}
        rows.append(SweepRow(location, group_options, manifest["options"]["seed"], read_run_metrics(run)))
    return rows, keys


def open_runs(location: str) -> list[RunDirectory]:
    """Return the run at `location`, or the successful jobs of the sweep there."""
    directory = RunDirectory(location)
    if not directory.contains_file(SWEEP_FILE):
        return [RunDirectory.open(location)]
    if not directory.contains_file(f"{SWEEP_TABLE}.parquet"):
        raise FleetError(f"{directory} is unfinished; continue it with: fleet resume run={directory}")
    jobs = directory.read_table(SWEEP_TABLE).to_pylist()
    return [locate_run(directory, job["folder"]) for job in jobs if not job["error"]]


def read_complete_runs(sweep: RunDirectory, keys: Sequence[str] = ()) -> list[dict[int, RunDirectory]]:
    """Return the runs of a finished `sweep` by seed, in one mapping for each combination of swept `keys`.

    Raises:
        FleetError: A job failed or dropped a driver.
    """
    groups: dict[tuple[object, ...], dict[int, RunDirectory]] = {}
    for job in sweep.read_table(SWEEP_TABLE).to_pylist():
        run = locate_run(sweep, job["folder"])
        if job["error"] or job["dropped"]:
            reason = job["error"] or f"it dropped {job['dropped']} drivers"
            raise FleetError(f"the job {run} failed: {reason}")
        groups.setdefault(tuple(map(job.get, keys)), {})[job["seed"]] = run
    return list(groups.values())


def _find_distinguishing_keys(run_options: Sequence[dict[str, str]]) -> list[str]:
    """Return the keys whose value differs between runs.

    A file's hash is included only if one path has had several contents, as the path suffices otherwise.
    """

    def count_distinct(*keys: str) -> int:
        return len({tuple(map(options.get, keys)) for options in run_options})

    def is_distinguishing(key: str) -> bool:
        if not key.endswith(".sha256"):
            return count_distinct(key) > 1
        path_key = "policy" if key == "policy.sha256" else key.replace(".sha256", ".path")
        return count_distinct(path_key, key) > count_distinct(path_key)

    return list(filter(is_distinguishing, dict.fromkeys(key for options in run_options for key in options)))


def _get_comparable_options(run: RunDirectory, manifest: RunManifest) -> dict[str, str]:
    """Return a run's options as text by dotted key, with the hashes of its input and policy files."""
    if "seed" not in manifest.get("options", {}):
        raise FleetError("only runs that `fleet run` wrote can be compared")
    # A run of an earlier release lacks the later options, which must not set it apart.
    stored = manifest["options"] | {"start": manifest["start"]}
    options = dict(_flatten_options(_fill_defaults(stored, _DEFAULT_OPTIONS)))
    options.pop("world.roads", None)  # `inputs` has its absolute path
    if fork := manifest.get("fork"):
        clock = Clock(date.fromisoformat(manifest["start"]), manifest["options"]["days"])
        times = (clock.to_datetime(phase["end_minute"]) for phase in fork["phases"])
        options["at"] = " ".join(time.isoformat(timespec="minutes") for time in times)
        drivers = zip(run.read_summary()["drivers"], fork["phases"][-1]["policy_names"], strict=True)
        changes = {driver["driver_id"]: driver["policy"] != old_name for driver, old_name in drivers}
        if len(set(changes.values())) > 1:
            options["driver_ids"] = f"[{','.join(filter(changes.get, changes))}]"
    for name, input_file in manifest["inputs"].items():
        options |= {f"{name}.path": input_file["path"], f"{name}.sha256": input_file["sha256"][:8]}
    if policy_hashes := manifest.get("policy_files"):
        options["policy.sha256"] = " ".join(sha256[:8] for sha256 in policy_hashes.values())
    return options


def _fill_defaults(options: Mapping[str, object], defaults: Mapping[str, object]) -> dict[str, object]:
    filled = {**defaults, **options}
    for name, section in options.items():
        if isinstance(section, dict) and isinstance(default := defaults.get(name), dict):
            filled[name] = default | section
    return filled


def _flatten_options(tree: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each option's key and value as they are typed: `world`, for example, and not `world.kind`."""
    for name, value in tree.items():
        if (key := prefix + name) in IGNORED_OPTIONS or value is None:
            continue
        if isinstance(value, dict):
            yield from _flatten_options(value, f"{key}.")
        else:
            key = "policy" if key == "policy.name" else key.removesuffix(".kind")
            yield key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
