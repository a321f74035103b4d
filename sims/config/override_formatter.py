"""Rewrites `key=value` as it was typed into an override that Hydra accepts."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel

from fleet.core.errors import FleetError, suggest_names
from fleet.scenario.option_fields import (
    find_field,
    get_section_class,
    list_fields,
    list_group_choices,
)
from sims.config.command_line import CommandLine
from sims.config.option_values import is_json_option, parse_value
from sims.config.quoting import is_lossless_scalar, quote_value
from sims.config.sweep_syntax import is_swept

_OVERRIDE_KEY = re.compile(r"\w+(\.([a-z_][\w-]*|0|[1-9]\d*))*", re.ASCII | re.IGNORECASE)


class OverrideFormatter:
    """Adds the prefixes and quotes that Hydra needs, and checks keys and group choices on the way.

    Attributes:
        unaddressable_keys: The command line's keys that no override can set.
    """

    def __init__(
        self,
        options_class: type[BaseModel],
        command_line: CommandLine,
        loader: ConfigLoader,
        config_name: str,
    ) -> None:
        self._options_class, self._command_line = options_class, command_line
        self._loader, self._config_name = loader, config_name
        self._group_choices: dict[str, list[str]] = {}
        self.unaddressable_keys = set(filter(self._is_unaddressable, command_line.overrides))

    def format_overrides(self, overrides: Mapping[str, str]) -> list[str]:
        """Return Hydra's overrides for the text of each key, except for the `unaddressable_keys`."""
        keys = (key for key in overrides if key not in self.unaddressable_keys)
        return [self._format_override(key, overrides[key]) for key in keys]

    def list_group_choices(self, group: str) -> list[str]:
        """Return the choices of `group` on the search path, or nothing if it is not a config group."""
        if group not in self._group_choices:
            self._group_choices[group] = self._loader.get_group_options(group, config_name=self._config_name)
        return self._group_choices[group]

    def build_choice_error(self, group: str, choice: str) -> FleetError:
        """Return the error for a `choice` that `group` does not have."""
        hint = suggest_names(choice, self.list_group_choices(group))
        if group in ("cargo", "drivers"):
            hint += f"; for a file, write {group}.path={choice}"
        elif group == "experiment":
            hint += "; or name a .yaml file"
        elif choice.startswith("submitit"):
            hint = "install it with: pip install hydra-submitit-launcher"
        return FleetError(f"unknown {group}={choice}; {hint}")

    def _is_unaddressable(self, key: str) -> bool:
        """Return whether no override can set the option `key`, whose value then goes beside the defaults.

        Hydra takes a plain option for the config group of the same name, and accepts only ASCII keys.
        """
        fields = list_fields(self._options_class)
        if key in fields:
            return not get_section_class(fields[key]) and bool(list_group_choices(key))
        is_entry = key.partition(".")[0] in fields and not _OVERRIDE_KEY.fullmatch(key)
        return is_entry and not is_swept(key, self._command_line.overrides[key])

    def _format_override(self, key: str, text: str) -> str:
        """Write one override with the prefix and the quotes that Hydra needs."""
        fields, prefix = list_fields(self._options_class), self._command_line.prefixes.get(key, "")
        is_builtin_group = key == "experiment" or bool(get_section_class(fields.get(key)))
        if key == "hydra/env":
            raise FleetError("hydra/env holds fleet's defaults; put your settings in a file of --config-dir")
        if key == "experiment" and text.endswith((".yaml", ".yml")):
            return f"experiment={_store_experiment(Path(text).expanduser())}"
        if is_builtin_group and text[:1] != "{":
            if not self._is_group_choice(key, text):  # Hydra ignores that in an optional group
                if key != "policy" or not text:
                    raise self.build_choice_error(key, text)
                return f"policy.name={quote_value(parse_value(self._options_class, 'policy.name', text))}"
            return f"{prefix if self._command_line.config_name else ''}{key}={quote_value(text)}"
        if (
            "/" in key
            or "@" in key
            or ("." not in key and key not in fields and self.list_group_choices(key))
        ):
            return f"{prefix}{key}={text}"
        if key.partition(".")[0] in fields:
            has_default = not find_field(self._options_class, key).is_required() and key in fields
            prefix = "" if has_default and text[:1] != "{" else "++"
        is_in_mapping = key not in fields and self._is_in_mapping(key)
        if (is_lossless_scalar(text) and not is_in_mapping) or (text[:1] in "[{" and "${" in text):
            return f"{prefix}{key}={text}"
        return f"{prefix}{key}={quote_value(parse_value(self._options_class, key, text))}"

    def _is_group_choice(self, group: str, text: str) -> bool:
        """Look in conf/ first, as Hydra takes 15 ms to list a group."""
        return text in list_group_choices(group) or text in self.list_group_choices(group)

    def _is_in_mapping(self, key: str) -> bool:
        """Return whether the undeclared `key` is an entry of a mapping of text, as opposed to an option."""
        fields, parent_key = list_fields(self._options_class), key.rpartition(".")[0]
        if key.partition(".")[0] not in fields or is_json_option(self._options_class, key):
            return False
        return not get_section_class(fields.get(parent_key))


def _store_experiment(path: Path) -> str:
    """Add the user's file to the group `experiment`, and return its name there."""
    if not path.is_file():
        raise FleetError(f"unknown experiment={path}; there is no such file")
    if not isinstance(node := OmegaConf.load(path), DictConfig):
        raise FleetError(f"{path}: expected a YAML mapping of options")
    if OmegaConf.select(node, "hydra.sweeper.params"):
        # As text, so that `0.10` names the same job here as on the command line.
        node.hydra.sweeper.params = yaml.load(path.read_bytes(), yaml.BaseLoader)["hydra"]["sweeper"][
            "params"
        ]
    name = f"file_{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
    ConfigStore.instance().store(name, node, "experiment", package="_global_")
    return name
