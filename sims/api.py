"""The Python API: run a scenario or open a finished run, and read its tables. See docs/api.md."""

import warnings
from collections.abc import Callable, Collection, Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from actors.session import prepare_ray_import
from fleet.core.errors import FleetError, suggest_names
from fleet.domain.actions import Reposition, Take, Wait
from fleet.policies.offers import Offers
from fleet.policies.policy import Policy, Settings
from fleet.policies.registry import find_policy
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunSummary
from sims.config.command_line import CommandLine
from sims.config.composer import Composer
from sims.config.fork_options import OPTIONS_BY_COMMAND
from sims.config.output_paths import to_absolute_location
from sims.workflows.blocking_calls import call_outside_event_loop
from sims.workflows.fork import prepare_fork, run_fork
from sims.workflows.policy_serialization import write_policy_file
from sims.workflows.progress import Display, TerminalDisplay
from sims.workflows.simulation import run_scenario

__all__ = [
    "FleetError",
    "Offers",
    "Policy",
    "Reposition",
    "Run",
    "Settings",
    "Take",
    "Wait",
    "fork",
    "open_run",
    "run",
]

# Ray chooses its network interfaces when it is imported, which a notebook may do at any time after this.
prepare_ray_import()

_STRUCTURED_TYPES = (type, Mapping, list, tuple)
_TEXT, _NUMBER = pa.string(), pa.float64()
_PREFERENCES_SCHEMA = pa.schema(
    {"driver_id": _TEXT, "content": _TEXT, "read": pa.bool_(), "understood": pa.list_(_TEXT)}
    | {"violations": _NUMBER, "fine": _NUMBER}
)


class Run:
    """A finished run, as `run` and `open_run` return it.

    Attributes:
        location: The run's directory or URI, which also holds `report.html`.
    """

    def __init__(self, directory: RunDirectory) -> None:
        self._directory = directory
        self.location = directory.location

    @cached_property
    def summary(self) -> RunSummary:
        """The content of `summary.json`, as a dict."""
        return self._directory.read_summary()

    @property
    def tables(self) -> list[str]:
        """The names that `table` accepts."""
        paths = map(Path, self._directory.list_files())
        return sorted({"drivers", "preferences", *(path.stem for path in paths if path.suffix == ".parquet")})

    def table(self, name: str) -> pa.Table:
        """Read one of the run's tables.

        Args:
            name: One of `tables`. `drivers` and `preferences` are built from the summary.

        Returns:
            A `pyarrow.Table` with the columns that docs/reports.md describes.

        Raises:
            FleetError: The run has no table of that name.
        """
        if name not in self.tables:
            raise FleetError(f"{self.location} has no table {name!r}; {suggest_names(name, self.tables)}")
        if self._directory.contains_file(f"{name}.parquet"):
            return self._directory.read_stored_table(name)
        drivers = self.summary["drivers"]
        if name == "preferences":
            pairs = ((driver["driver_id"], row) for driver in drivers for row in driver["preferences"])
            rows = [{**row, "driver_id": driver_id} for driver_id, row in pairs]
            return pa.Table.from_pylist(rows, _PREFERENCES_SCHEMA)
        nested_keys = ("counters", "preferences")
        rows = [{key: value for key, value in driver.items() if key not in nested_keys} for driver in drivers]
        return pa.Table.from_pylist(rows)

    def __repr__(self) -> str:
        summary = self.summary
        size = f"{len(summary['drivers'])} drivers, {summary['days']} days"
        return f"<Run {self.location}: {size}, net {summary['net']:,.0f}>"


def run(
    options: Mapping[str, object] | None = None, /, *, progress: bool = False, **keyword_options: object
) -> Run:
    """Run a scenario, and block until it has finished.

    Args:
        options: The options of `fleet run`, with dotted keys such as `"drivers.count"`. The value of
            `policy`, and the keys of `policy.mix`, may be Policy subclasses.
        progress: Whether to show progress on standard error.
        **keyword_options: Further options. A section is a mapping, as in `drivers={"count": 4}`.

    Returns:
        The finished run. If any driver was dropped, a RuntimeWarning is issued as well.

    Raises:
        FleetError: An option or an input is invalid, or the run was aborted.
    """
    tree = _build_option_tree("run", {**(options or {}), **keyword_options}, "ray")
    scenario = Scenario.validate_input(tree, "option ")
    return _wait_for_run(lambda display: run_scenario(scenario, display=display), progress)


def fork(
    run: Run | str | Path,
    at: str | int | date,
    options: Mapping[str, object] | None = None,
    /,
    *,
    driver_ids: Collection[str] = (),
    progress: bool = False,
    **keyword_options: object,
) -> Run:
    """Continue a finished run from the time `at` with other options, and block until it has finished.

    Args:
        run: The parent, or its directory or URI. It is not changed.
        at: A simulated local date or time, as an object or in ISO format, or a minute of the run.
        options: The options that change, as `run` takes them. Every other option keeps the parent's value.
        driver_ids: The drivers that take a new `policy`. By default all do.
        progress: Whether to show progress on standard error.
        **keyword_options: Further options.

    Returns:
        The finished fork, which has the parent's steps before `at`.

    Raises:
        FleetError: An option is invalid or would change the past, or the run was aborted.
    """
    parent = run._directory if isinstance(run, Run) else open_run(run)._directory
    engine_kind = parent.read_manifest()["options"]["engine"]["kind"]
    changes = _build_option_tree("fork", {**(options or {}), **keyword_options}, engine_kind)
    time_text = at.isoformat() if isinstance(at, date) else at
    return _wait_for_run(
        lambda display: run_fork(prepare_fork(parent, time_text, changes, driver_ids), display), progress
    )


def open_run(location: str | Path) -> Run:
    """Open a finished run.

    Args:
        location: The run's directory or URI.

    Raises:
        FleetError: `location` holds no run, an unfinished run, or a run from a newer release.
    """
    return Run(RunDirectory.open(to_absolute_location(str(location))))


def _wait_for_run(start_run: Callable[[Display], RunDirectory], progress: bool) -> Run:
    find_policy.cache_clear()  # the caller may have edited a policy file since the last run
    display = TerminalDisplay() if progress else Display()
    result = open_run(call_outside_event_loop(lambda: start_run(display)).location)
    if dropped := [driver for driver in result.summary["drivers"] if driver["error"]]:
        first_error = f"{dropped[0]['driver_id']}: {dropped[0]['error']}"
        warnings.warn(f"drivers dropped: {len(dropped)}, first {first_error}", RuntimeWarning, stacklevel=3)
    return result


def _build_option_tree(command: str, options: dict[str, object], default_engine_kind: str) -> dict[str, Any]:
    """Return the given options of `command`, nested by section and not yet validated."""
    for section, values in list(options.items()):
        if isinstance(values, Mapping) and "." not in section:
            del options[section]
            options |= {f"{section}.{key}": value for key, value in values.items()}
    # Scalars are parsed as command-line arguments, so that config groups and error messages are the same.
    structured = {key: value for key, value in options.items() if isinstance(value, _STRUCTURED_TYPES)}
    scalars = {key: "null" if value is None else value for key, value in options.items()}
    arguments = [f"{key}={value}" for key, value in scalars.items() if key not in structured]
    composer = Composer(OPTIONS_BY_COMMAND[command], command, CommandLine.from_arguments(arguments))
    config: dict[str, Any] = composer.build_tree(composer.compose_config(composer.command_line.overrides))

    def get_policy_name(policy: object) -> str:
        is_remote = config.get("engine", {}).get("kind", default_engine_kind) == "ray"
        return write_policy_file(policy, serialize=is_remote) if isinstance(policy, type) else str(policy)

    for key, original in structured.items():
        value: object = original
        if isinstance(original, type) and key in ("policy", "policy.name"):
            key, value = "policy.name", get_policy_name(original)
        elif key == "policy.mix" and isinstance(original, Mapping):
            value = {get_policy_name(policy): share for policy, share in original.items()}
        section, _, name = key.partition(".")
        if name and section in Scenario.model_fields:
            config.setdefault(section, {})[name] = value
        else:
            config[key] = value
    return config
