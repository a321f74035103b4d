"""Reloads a stored run's options and inputs, to resume, replay or export it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from actors.session import is_on_cluster, prestart_local_ray
from fleet.core.errors import FleetError
from fleet.core.locks import lock_directory
from fleet.io.input_file import hash_file
from fleet.io.sources import load_cargo
from fleet.io.weights import hash_weights
from fleet.market.interventions import apply_intervention
from fleet.policies.policy_files import read_policy_files, resolve_local_names
from fleet.policies.registry import list_built_in_policies
from fleet.report.page import REPORT_FILE
from fleet.report.run import write_run_report
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.scenario.travel_inputs import resolve_travel
from fleet.storage.checkpoints import CHECKPOINT_DIRECTORY
from fleet.storage.fleet_snapshot import SNAPSHOT_FILE, FleetSnapshot
from fleet.storage.journal import INHERITED_ANSWERS_FILE, JOURNAL_DIRECTORY
from fleet.storage.run_directory import RunDirectory
from sims.workflows.manifest import is_legacy_manifest, is_recorded_cargo
from sims.workflows.policy_revisions import require_recorded_policies
from sims.workflows.policy_serialization import migrate_policy_file
from sims.workflows.progress import Display
from sims.workflows.simulation import SimulationWorkflow

MAX_INLINE_LOG_BYTES = 6 << 20
"""The planner logs this much in about 1.5 times the time that Ray takes to start and stop."""

OptionOverrides = Mapping[str, Mapping[str, object]]
"""Options by section that do not affect the result, such as the new path of a cargo file."""


def resume_run(
    run: RunDirectory, overrides: OptionOverrides | None = None, display: Display | None = None
) -> RunDirectory:
    """Finish a stopped run from its checkpoint and its recorded model answers, and return its directory.

    A run that stopped after its summary only gets its missing report.

    Raises:
        FleetError: The run is still in progress, or one of its inputs has changed.
    """
    if run.is_finished:
        if not run.contains_file(REPORT_FILE):
            write_run_report(run)
        return run
    with lock_directory(run):  # fail before any slow loading if the run is in progress
        pass
    with use_original_working_directory(run):
        scenario, inputs = load_stored_inputs(run, overrides)
        inputs = resolve_policy_files(run, inputs)
        recorded_hash = run.read_manifest().get("model_weights_sha256")
        if recorded_hash and hash_weights(scenario.model) != recorded_hash:
            raise FleetError(
                f"the weights in {scenario.model.name} have changed since {run} began; restore them, or start"
                " a new run"
            )
        display = display or Display()
        if "kind" not in (overrides or {}).get("engine", {}) and _is_faster_inline(run, scenario, inputs):
            display.log_message("finishing with engine=inline, which takes less time than starting Ray")
            engine = scenario.engine.model_copy(update={"kind": "inline", "checkpoint_days": 0})
            scenario = scenario.model_copy(update={"engine": engine})
        with prestart_local_ray(scenario.engine.kind):
            return SimulationWorkflow(scenario, inputs, run, None, display).run()


def _is_faster_inline(run: RunDirectory, scenario: Scenario, inputs: RunInputs) -> bool:
    """Return whether little work remains of a local run on Ray, judging by its latest checkpoint's log.

    A user's policy stays on Ray, which survives one that ends its process.
    """
    if scenario.engine.kind == "inline" or scenario.model.kind != "none" or is_on_cluster():
        return False
    names = [name for name in run.list_files(CHECKPOINT_DIRECTORY) if name.endswith(".logs")]
    if not names or not set(inputs.all_policy_names) <= set(list_built_in_policies()):
        return False
    remaining_intervals = inputs.days / max(scenario.engine.checkpoint_days, 1) - len(names)
    log_bytes = len(run.read_bytes(f"{CHECKPOINT_DIRECTORY}/{names[-1]}"))
    return remaining_intervals * log_bytes <= MAX_INLINE_LOG_BYTES


def replay_run(
    recorded: RunDirectory,
    output: RunDirectory,
    overrides: OptionOverrides | None = None,
    display: Display | None = None,
) -> RunDirectory:
    """Repeat the run `recorded` inline, with every model answer from its journal, and return `output`."""
    output.ensure_empty()
    with use_original_working_directory(recorded):
        scenario, inputs = load_stored_inputs(recorded, {**(overrides or {}), "engine": {"kind": "inline"}})
        inputs = resolve_policy_files(recorded, inputs)
        require_recorded_policies(recorded, inputs, "a replay")
        with lock_directory(output):
            output.create_run({**recorded.read_manifest(), "replay_of": str(recorded.path or recorded)})
            segments = (f"{JOURNAL_DIRECTORY}/{name}" for name in recorded.list_files(JOURNAL_DIRECTORY))
            for name in filter(recorded.contains_file, (SNAPSHOT_FILE, INHERITED_ANSWERS_FILE, *segments)):
                output.write_bytes(name, recorded.read_bytes(name))
        return SimulationWorkflow(scenario, inputs, output, None, display or Display(), replicas=()).run()


def load_stored_inputs(
    run: RunDirectory, overrides: OptionOverrides | None = None
) -> tuple[Scenario, RunInputs]:
    """Return a stored run's options and inputs, or raise FleetError if an input has changed."""
    manifest, overrides = run.read_manifest(), overrides or {}
    options, has_snapshot = manifest["options"], run.contains_file(SNAPSHOT_FILE)
    with use_original_working_directory(run):
        for name, stored in manifest["inputs"].items():
            section, key = ("world", "roads") if name == "roads" else (name, "path")
            new_path = overrides.get(section, {}).get(key)
            path = str(new_path or _locate_input(stored["path"], options[section][key]))
            # The snapshot holds the drivers, so their file need not exist any more.
            if name == "drivers" and has_snapshot and "://" not in path and not Path(path).exists():
                continue
            if hash_file(path) != stored["sha256"]:
                raise FleetError(f"{path} has changed since {run} began; restore it, or start a new run")
            options[section][key] = path
        options["world"].setdefault("round_positions", False)  # release 0.1.0 did not have this rule
        options |= {name: options[name] | values for name, values in overrides.items()}
        scenario = Scenario.validate_input(options | {"start": manifest["start"]})
        days, legacy = options["days"], is_legacy_manifest(manifest)
        cargo = load_cargo(scenario.cargo, scenario.start, days, scenario.seed, legacy)
        if has_snapshot:
            fleet = FleetSnapshot.from_directory(run)
            cargo, world = resolve_travel(cargo, scenario.world)
            cargo = apply_intervention(cargo, scenario.intervention, days, scenario.seed)
            inputs = RunInputs(cargo, days, world, fleet.drivers, fleet.policy_names, manifest["policies"])
        else:
            inputs = replace(RunInputs.from_scenario(scenario, cargo), policy_settings=manifest["policies"])
    if "intervention" not in overrides and not is_recorded_cargo(run, inputs.cargo):
        raise FleetError(
            f"the cargo is not as it was when {run} began: its region file or fleet's version has changed,"
            " or the run was given its cargo from Python"
        )
    return scenario, replace(
        inputs, earlier_phases=tuple(manifest["fork"]["phases"] if "fork" in manifest else ())
    )


def resolve_policy_files(run: RunDirectory, inputs: RunInputs) -> RunInputs:
    """Return `inputs` with the run's policy files, or raise FleetError if one has changed."""
    files = read_policy_files(inputs.all_policy_names)
    for name, sha256 in run.read_manifest()["policy_files"].items():
        if files[name].sha256 != sha256:
            raise FleetError(
                f"{files[name].path} has changed since {run} began; restore it, or start a new run"
            )
    migrated_files = {name: migrate_policy_file(file) for name, file in files.items()}
    return replace(inputs, local_policy_names=resolve_local_names(migrated_files))


def _locate_input(absolute_path: str, given_path: str) -> str:
    """Prefer the stored absolute path. A project that has moved has its files at the same relative paths."""
    return given_path if not Path(absolute_path).exists() and Path(given_path).exists() else absolute_path


@contextlib.contextmanager
def use_original_working_directory(run: RunDirectory) -> Iterator[None]:
    """Options, including a policy's, may name files by relative paths."""
    directory = Path(run.read_manifest()["directory"])
    with contextlib.chdir(directory if directory.is_dir() else "."):
        yield
