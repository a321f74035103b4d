"""The hash that identifies a job of a sweep.

It names stored job directories, so any change to it would make finished jobs run again.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator

from pydantic import JsonValue

from fleet.io.input_file import hash_file
from fleet.io.options import DEFAULT_DAYS
from fleet.io.weights import hash_weights
from fleet.policies.registry import find_policy
from fleet.scenario.options import Scenario

_FILE_FORMAT_KEYS = "encoding sheet dates decimal time_zone"
_ALWAYS_HASHED = {
    "cargo": f"{_FILE_FORMAT_KEYS} price_unit path region per_day hot_spots",
    "drivers": f"{_FILE_FORMAT_KEYS} path count unreadable",
    "world": "kind speed_kmh detour refresh_minutes",
    "policy": "name mix",
    "model": "kind name key_variable others command flags replicas tensor_parallel context_tokens concurrency"
    " timeout_seconds patience_seconds failures_in_a_row start_seconds tokens_per_day prompt_tokens",
    "intervention": "kind rate yuan cities from_day until_day",
}
"""The options of release 0.1.0, by section. A later option is hashed only if it differs from its default."""


def hash_scenario(scenario: Scenario) -> str:
    """Hash the options that affect the result, the files that they name, and the user's policy source."""
    options = scenario.model_dump(
        mode="json", exclude_defaults=True, exclude={"engine": True, "model": {"url"}}
    )
    all_options = scenario.model_dump(mode="json")
    later_options = {name: value for name, value in options.items() if name not in ("out", "policy")}
    for section, text in _ALWAYS_HASHED.items():
        changed, keys = options.get(section, {}), text.split()
        later_options[section] = {key: value for key, value in changed.items() if key not in keys}
        options[section] = changed | {key: all_options[section][key] for key in keys}
    options |= {key: all_options[key] for key in ("days", "start", "seed")} | {"out": None}
    options["world"].pop("round_positions", None)
    if scenario.world.round_positions:  # its default is not the behaviour of release 0.1.0
        options["world"]["round_positions"] = True
    if not scenario.cargo.path:  # for a file, None stands for the span that its content determines
        options["days"] = scenario.days or DEFAULT_DAYS
    paths = [path for path in (scenario.cargo.path, scenario.drivers.path) if path]
    paths += filter(os.path.isfile, (scenario.cargo.region, *map(str, scenario.policy.settings.values())))
    paths += filter(os.path.isfile, _iterate_possible_paths(all_options["policy"].get("agents")))
    for policy_name in scenario.policy.mix or [scenario.policy.name]:
        if not (module_name := find_policy(policy_name).__module__).startswith("fleet."):
            paths.append(getattr(sys.modules.get(module_name), "__file__", None) or "")
    del later_options["policy"]
    paths += filter(os.path.isfile, _iterate_possible_paths(later_options))
    file_hashes = [hash_file(path) for path in paths if path]
    file_hashes += filter(None, [hash_weights(scenario.model)])
    return hashlib.sha256(json.dumps([options, file_hashes], sort_keys=True).encode()).hexdigest()[:12]


def _iterate_possible_paths(value: JsonValue) -> Iterator[str]:
    """Yield each text in `value`, and for FILE.py:CLASS the file."""
    if isinstance(value, dict):
        for item in value.values():
            yield from _iterate_possible_paths(item)
    elif isinstance(value, str):
        yield value.rpartition(":")[0] if ".py:" in value else value
