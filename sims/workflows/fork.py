"""Forks: new runs that have a finished run's past, and other options from some minute on.

A fork recomputes the past with the parent's options and recorded model answers. Each driver takes a new
policy at its first step that begins at or after the fork.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import TypeVar, cast

import pyarrow.compute as pc

from fleet.core.errors import FleetError, suggest_names
from fleet.core.locks import lock_directory
from fleet.domain.clock import DAY_MINUTES, Clock
from fleet.engine.journal import DriverFailure, ModelAnswer
from fleet.model.endpoints import CAPABILITIES_FILE
from fleet.policies.registry import find_policy, split_policy_name
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.scenario.policy_assignment import assign_policies, validate_policy_settings
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.journal import StoredJournal, write_inherited_answers
from fleet.storage.past_digest import PAST_COLUMNS, compute_past_digest
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunManifest, StoredPhase
from sims.config.output_paths import generate_output_path
from sims.workflows.manifest import build_manifest
from sims.workflows.policy_revisions import require_recorded_policies
from sims.workflows.progress import Display
from sims.workflows.resume import load_stored_inputs, resolve_policy_files, use_original_working_directory
from sims.workflows.simulation import SimulationWorkflow

Value = TypeVar("Value")

_FIXED_OPTIONS = (
    "days",
    "start",
    "seed",
    "cargo",
    "drivers",
    "world",
    "model.prompt_tokens",
    "model.tokens_per_day",
)
"""The options on which the past depends, and which have no timeline."""


@dataclass(frozen=True)
class PreparedFork:
    """A fork's validated options and inputs. Nothing has been written yet."""

    parent: RunDirectory
    scenario: Scenario
    inputs: RunInputs
    manifest: RunManifest
    has_same_model: bool

    def create_directory(self, directory: RunDirectory) -> None:
        """Write the fork as an unfinished run, which a `SimulationWorkflow` with no manifest finishes."""
        minute, fleet = self.manifest["fork"]["minute"], FleetSnapshot.from_directory(self.parent)
        entries = StoredJournal(self.parent).entries
        answers = [entry for entry in entries if isinstance(entry, ModelAnswer)]
        if not self.has_same_model:
            counts = self._count_past_rows("model_calls", "minute")
            answers = [answer for answer in answers if answer.question_index < counts[answer.driver_index]]
        directory.ensure_empty()
        with lock_directory(directory):
            directory.ensure_empty()
            replace(fleet, policy_names=self.inputs.policy_names).write_snapshot(directory)
            if self.has_same_model and self.parent.contains_file(CAPABILITIES_FILE):
                directory.write_bytes(CAPABILITIES_FILE, self.parent.read_bytes(CAPABILITIES_FILE))
            write_inherited_answers(directory, answers)
            journal, step_counts = StoredJournal(directory), self._count_past_rows("steps", "ended")
            for entry in entries:
                if (
                    minute
                    and isinstance(entry, DriverFailure)
                    and entry.step_index <= step_counts[entry.driver_index]
                ):
                    journal.add_entry(entry)
            journal.flush_entries()
            directory.write_manifest(self.manifest)

    def _count_past_rows(self, table_name: str, minute_column: str) -> list[int]:
        """Return each driver's number of rows before the fork in one of the parent's tables."""
        table = self.parent.read_table(table_name, ["driver_id", minute_column])
        past_ids = table["driver_id"].filter(pc.less(table[minute_column], self.manifest["fork"]["minute"]))
        counts = {row["values"]: row["counts"] for row in past_ids.value_counts().to_pylist()}
        return [counts.get(driver.driver_id, 0) for driver in self.inputs.drivers]


def run_fork(fork: PreparedFork, display: Display | None = None) -> RunDirectory:
    """Run a fork to the horizon, and return its directory."""
    directory = RunDirectory(fork.scenario.out or generate_output_path("fork"))
    fork.create_directory(directory)
    with use_original_working_directory(directory):
        return SimulationWorkflow(fork.scenario, fork.inputs, directory, None, display or Display()).run()


def prepare_fork(
    parent: RunDirectory, at: str | int, changes: Mapping[str, object], driver_ids: Collection[str] = ()
) -> PreparedFork:
    """Apply `changes` to a finished run's options.

    Args:
        parent: The run.
        at: A local date or time in ISO format, or a minute of the run.
        changes: Options by section. A section with a new `kind` or `name` starts from its defaults.
        driver_ids: The drivers to which a changed policy applies. By default it applies as in `fleet run`.

    Raises:
        FleetError: An option is invalid or would change the past, or an input of `parent` has changed.
    """
    if Path(parent.read_manifest()["directory"]) != Path.cwd():
        changes = _make_paths_absolute(changes)
    with use_original_working_directory(parent):
        return _prepare_fork(parent, at, changes, driver_ids)


def _make_paths_absolute(value: Value) -> Value:
    """Resolve the names of existing files in options, because a fork runs in its parent's directory."""
    if isinstance(value, Mapping):
        return cast(Value, {key: _make_paths_absolute(item) for key, item in value.items()})
    if isinstance(value, str) and Path(split_policy_name(value)[0]).is_file():
        return cast(Value, str(Path(value).absolute()))
    return value


def _prepare_fork(
    parent: RunDirectory, at: str | int, changes: Mapping[str, object], driver_ids: Collection[str]
) -> PreparedFork:
    old_scenario, old_inputs = load_stored_inputs(parent)
    old_inputs = resolve_policy_files(parent, old_inputs)
    require_recorded_policies(parent, old_inputs, "a fork")
    old_manifest, clock = parent.read_manifest(), Clock(old_inputs.cargo.start, old_inputs.days)
    minute = _parse_minute(at, clock)
    if minute < old_manifest.get("fork", {}).get("minute", 0):
        raise FleetError(
            f"at={at} is before {parent} was itself forked; fork {old_manifest['fork']['parent']}"
        )
    scenario = _apply_changes(old_scenario, changes, minute)
    inputs = old_inputs
    if scenario.intervention != old_scenario.intervention:
        _check_intervention_timing(old_scenario, scenario, minute)
        _, changed_inputs = load_stored_inputs(parent, {"intervention": scenario.intervention.model_dump()})
        inputs = replace(inputs, cargo=changed_inputs.cargo)
    if "policy" in changes:
        inputs = _reassign_policies(inputs, scenario, driver_ids)
    elif driver_ids:
        raise FleetError("driver_ids selects the drivers of a new policy, so it needs policy=")
    phase: StoredPhase = {
        "end_minute": minute,
        "options": old_scenario.model_dump(mode="json"),
        "policy_names": list(old_inputs.policy_names),
        "policies": old_inputs.policy_settings,
    }
    inputs = replace(inputs, earlier_phases=(*old_inputs.earlier_phases, phase))
    manifest = build_manifest(scenario, inputs, old_manifest)
    manifest["fork"] = {
        "parent": str(parent.path or parent),
        "minute": minute,
        "past_digest": compute_past_digest(parent.read_table("steps", PAST_COLUMNS), minute),
        "phases": list(inputs.earlier_phases),
    }
    return PreparedFork(parent, scenario, inputs, manifest, scenario.model == old_scenario.model)


def _parse_minute(at: str | int, clock: Clock) -> int:
    try:
        minute = int(at) if str(at).isdecimal() else clock.to_minute(datetime.fromisoformat(str(at)))
    except (TypeError, ValueError):
        raise FleetError(
            f"at={at} is not a local time such as {clock.start}T12:00, or a minute of the run"
        ) from None
    if not 0 <= minute < clock.horizon:
        raise FleetError(f"at={at} is outside the run, which lasts {clock.days} days from {clock.start}")
    return minute


def _apply_changes(scenario: Scenario, changes: Mapping[str, object], minute: int) -> Scenario:
    options = scenario.model_dump(mode="json") | {"out": None}
    for name, values in changes.items():
        if isinstance(values, Mapping) and isinstance(old_values := options.get(name), dict):
            values = {**_select_kept_options(name, old_values, values, minute), **values}
        options[name] = values
    changed = Scenario.validate_input(options, "option ")
    for name in _FIXED_OPTIONS:
        if attrgetter(name)(changed) != attrgetter(name)(scenario):
            raise FleetError(f"a fork cannot change {name}, because the run's past depends on it")
    return changed


def _select_kept_options(
    section: str, old_values: dict[str, object], new_values: Mapping[str, object], minute: int
) -> dict[str, object]:
    """Return the options of a section that apply unless `new_values` has them."""
    key = "name" if section == "policy" else "kind"
    if new_values.get(key, old_values.get(key)) == old_values.get(key):
        return old_values | ({"mix": {}} if section == "policy" and key in new_values else {})
    if section == "intervention":
        return {"from_day": _get_first_whole_day(minute)}
    return {name: value for name, value in old_values.items() if f"{section}.{name}" in _FIXED_OPTIONS}


def _get_first_whole_day(minute: int) -> int:
    return math.ceil(minute / DAY_MINUTES) + 1


def _check_intervention_timing(old_scenario: Scenario, scenario: Scenario, minute: int) -> None:
    first_day = _get_first_whole_day(minute)
    old, new = old_scenario.intervention, scenario.intervention
    if old.model_copy(update={"until_day": new.until_day}) == new:
        days = [last_day + 1 for last_day in (old.until_day, new.until_day) if last_day]
    else:
        days = [min(item.from_day) for item in (old, new) if item.kind != "none"]
    if min(days, default=first_day) < first_day:
        raise FleetError(
            f"the change of intervention affects day {min(days)}, but the first whole day of this fork is"
            f" {first_day}; one that has begun can only be given another until_day"
        )


def _reassign_policies(inputs: RunInputs, scenario: Scenario, driver_ids: Collection[str]) -> RunInputs:
    indexes = {driver.driver_id: index for index, driver in enumerate(inputs.drivers)}
    for driver_id in set(driver_ids) - indexes.keys():
        raise FleetError(
            f"driver_ids: the run has no driver {driver_id!r}; {suggest_names(driver_id, indexes)}"
        )
    overrides = [driver.policy for driver in inputs.drivers]
    if driver_ids:
        overrides = [
            None if name in driver_ids else inputs.policy_names[index] for name, index in indexes.items()
        ]
    names = assign_policies(overrides, scenario.policy)
    kept_names = set(filter(None, overrides)) if driver_ids else set()
    new_names = [
        name for name, override in zip(names, overrides, strict=True) if not (driver_ids and override)
    ]
    settings = validate_policy_settings(new_names, scenario.policy, scenario.model)
    for name in kept_names:
        stored = inputs.policy_settings[name]  # an earlier release did not store every current option
        policy_class = find_policy(inputs.local_policy_names.get(name, name))
        completed = policy_class.Settings.model_validate(stored).model_dump(mode="json")
        if settings.setdefault(name, stored) not in (stored, completed):
            raise FleetError(
                f"all drivers of policy={name} share its options, so driver_ids must list them all"
            )
    return replace(inputs, policy_names=names, policy_settings=settings)
