"""Builds a `Scenario` from Python values and the config groups in conf/, without Hydra."""

from collections.abc import Iterator, Mapping
from os import PathLike, fspath

import yaml

from fleet.core.errors import FleetError, suggest_names
from fleet.scenario.option_fields import (
    CONFIG_DIRECTORY,
    find_field,
    get_section_class,
    list_fields,
    list_group_choices,
)
from fleet.scenario.options import Scenario

_GLOBAL_PACKAGE_DIRECTIVE = "# @package _global_"


def compose_scenario(options: Mapping[str, object]) -> Scenario:
    """Return the scenario that `fleet run` would compose from `options`.

    Args:
        options: Any mix of group choices (`"cargo": "us"`), dotted keys (`"drivers.count": 3`) and nested
            sections (`"drivers": {"count": 3}`). An explicit value overrides that of a group choice.

    Raises:
        FleetError: An option or a choice is unknown, or a value is invalid.
    """
    chosen_values: dict[str, object] = {}
    explicit_values: dict[str, object] = {}
    for key, value in _flatten_sections(options):
        if _is_section(key):
            chosen_values |= _load_group_choice(key, str(value))
        else:
            explicit_values[key] = value
    tree: dict[str, object] = {}
    for key, value in (chosen_values | explicit_values).items():
        find_field(Scenario, key)
        _set_nested_value(tree, key, value)
    return Scenario.validate_input(tree, "option ")


def _is_section(key: str) -> bool:
    return get_section_class(list_fields(Scenario).get(key)) is not None


def _flatten_sections(options: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield each option with its dotted key. An option whose own value is a mapping stays whole."""
    for name, value in options.items():
        if _is_section(key := prefix + name) and isinstance(value, Mapping):
            yield from _flatten_sections(value, f"{key}.")
        else:
            yield key, fspath(value) if isinstance(value, PathLike) else value


def _load_group_choice(group: str, choice: str) -> dict[str, object]:
    """Return the values that conf/`group`/`choice`.yaml sets, by dotted key."""
    if choice not in (choices := list_group_choices(group)):
        if group == "policy":
            return {"policy.name": choice}
        file_hint = f"; for a file, set {group}.path" if group in ("cargo", "drivers") else ""
        raise FleetError(f"unknown {group}={choice}; {suggest_names(choice, choices)}{file_hint}")
    text = (CONFIG_DIRECTORY / group / f"{choice}.yaml").read_text(encoding="utf-8")
    config, values = yaml.safe_load(text), dict[str, object]()
    for base_choice in config.pop("defaults", ()):
        if base_choice != "_self_":
            values |= _load_group_choice(group, base_choice)
    prefix = "" if text.startswith(_GLOBAL_PACKAGE_DIRECTIVE) else f"{group}."
    return values | dict(_flatten_sections(config, prefix))


def _set_nested_value(tree: dict[str, object], key: str, value: object) -> None:
    name, _, nested_key = key.partition(".")
    if nested_key:
        branch = dict(existing) if isinstance(existing := tree.get(name), Mapping) else {}
        _set_nested_value(branch, nested_key, value)
        value = branch
    tree[name] = value
