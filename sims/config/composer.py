"""Has Hydra compose a command's config from its defaults, config files and overrides, and validates it."""

import sys
from collections.abc import Mapping
from typing import Generic, TypeVar, cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime, env_override
from hydra.errors import ConfigCompositionException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.scenario.option_fields import (
    CONFIG_DIRECTORY,
    find_field,
    get_section_class,
    list_fields,
)
from sims.config import hydra_state
from sims.config.command_line import CommandLine
from sims.config.option_values import is_text_type, parse_value
from sims.config.override_formatter import OverrideFormatter
from sims.config.quoting import format_scalar
from sims.config.sweep_syntax import HYDRA_PREFIXES, is_swept

OptionsT = TypeVar("OptionsT", bound=FrozenModel)
OptionTree = dict[str, JsonValue]
"""Option values that have not been validated yet, nested by section."""

_VERSION_BASE = "1.3"


class Composer(Generic[OptionsT]):
    """Composes the configs of one command line. Every method raises FleetError for an invalid option.

    Args:
        options_class: Declares the options. Its defaults are the lowest layer of each config.
        default_config_name: The command's file in conf/, which `--config-name` replaces.
        command_line: Gives the flags, the deletions and the prefixes of keys.

    Attributes:
        loader: Hydra's config loader, which searches conf/ and the command line's directories.
        formatter: Writes overrides for that loader.
    """

    def __init__(self, options_class: type[OptionsT], default_config_name: str, command_line: CommandLine):
        self.options_class, self.command_line = options_class, command_line
        self._config_name = command_line.config_name or default_config_name
        directories = command_line.config_path, CONFIG_DIRECTORY, command_line.config_directory
        self._main_directory, *self._extra_directories = filter(None, directories)
        with hydra_state.isolate_hydra(self._extra_directories):
            hydra.initialize_config_dir(str(self._main_directory), JobRuntime().get("name"), _VERSION_BASE)
            self.loader = GlobalHydra.instance().config_loader()
        # Hydra merges `hydra/env` before the primary config, so a user's primary config also has defaults.
        environment_name = f"{default_config_name}_{options_class.__name__}"
        node = OmegaConf.create(_get_defaults(options_class) | {"defaults": ["fleet", "_self_"]})
        node.hydra = {"job": {"name": default_config_name}}
        self.formatter = OverrideFormatter(options_class, command_line, self.loader, self._config_name)
        for key in self.formatter.unaddressable_keys:
            OmegaConf.update(node, key, parse_value(options_class, key, command_line.overrides[key]))
        ConfigStore.instance().store(environment_name, node, "hydra/env", package="_global_")
        self._environment_override = f"hydra/env={environment_name}"

    def compose_config(
        self, overrides: Mapping[str, str], sweep_config: DictConfig | None = None
    ) -> DictConfig:
        """Return the config, with its `hydra` node, for the text of each of `overrides`.

        Args:
            overrides: Values as they were typed.
            sweep_config: For a job of a sweep, the sweep's config, whose `hydra` overrides the job inherits.
        """
        with hydra_state.convert_hydra_errors():
            try:
                if sweep_config is not None:
                    return self.loader.load_sweep_config(sweep_config, self.format_job_overrides(overrides))
                return self.loader.load_configuration(
                    self._config_name, self._format_all(overrides), RunMode.RUN
                )
            except MissingConfigException as error:
                group, _, choice = (error.missing_cfg_file or "").rpartition("/")
                if overrides.get(group) != choice:
                    raise
                raise self.formatter.build_choice_error(group, choice) from None
            except ConfigCompositionException as error:
                for key in overrides:
                    if f"override '{key}'" in str(error) and not key.startswith(HYDRA_PREFIXES):
                        find_field(self.options_class, key)  # its error suggests the right name
                raise

    def compose_fixed_config(self) -> DictConfig:
        """Return the config of the command line without its swept options and its `sweep.*` settings."""
        return self.compose_config(_select_fixed_overrides(self.command_line.overrides))

    def compose_single_run(self) -> DictConfig | None:
        """Return the config of the command line, or None if that or a config file asks for a sweep."""
        if self.command_line.is_multirun:
            return None
        config, overrides = self.compose_fixed_config(), self.command_line.overrides
        is_experiment = config.hydra.runtime.choices.get("experiment") and config.hydra.sweeper.get("params")
        if is_experiment or config.hydra.mode == RunMode.MULTIRUN:
            return None
        if not (other_keys := overrides.keys() - _select_fixed_overrides(overrides).keys()):
            return config
        for key in sorted(other_keys):  # a comma may be a part of any text
            field = list_fields(self.options_class).get(key)
            if key.startswith("sweep.") or (field and not is_text_type(field.annotation)):
                raise FleetError(f"{key}={overrides[key]} is for a sweep; add -m")
        return self.compose_config(overrides)

    def build_options(self, config: DictConfig) -> OptionsT:
        """Resolve the interpolations of `config`, and validate it."""
        return self.options_class.validate_input(self.build_tree(config), "option ")

    def build_tree(self, config: DictConfig) -> OptionTree:
        """Return the resolved options that were typed, or that differ from their defaults."""
        job_config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        with hydra_state.convert_hydra_errors(), hydra_state.use_hydra_config(config):
            tree = cast(OptionTree, OmegaConf.to_container(job_config, resolve=True, throw_on_missing=True))
            arguments = cast(list[str], OmegaConf.to_container(HydraConfig.get().overrides.task))
        typed_keys = self.formatter.unaddressable_keys | {
            text.lstrip("+").partition("=")[0] for text in arguments
        }
        typed_keys |= {f"{group}.{name}" for group in typed_keys for name in ("kind", "name")}
        for key in tree.keys() - self.options_class.model_fields.keys():
            if f"${{{key}" in str(OmegaConf.to_container(config)):  # the user's own variable
                del tree[key]
        return self._select_options(tree, _get_defaults(self.options_class), typed_keys)

    def format_job_overrides(self, overrides: Mapping[str, str]) -> list[str]:
        """Return `overrides`, and the command line's deletions of options, in Hydra's grammar."""
        deletions = [text for text in self.command_line.deletions if not text[1:].startswith(HYDRA_PREFIXES)]
        return [*self.formatter.format_overrides(overrides), *deletions]

    def print_requested_config(self) -> None:
        """If the command line has a flag such as `--cfg`, let Hydra answer it, and raise SystemExit."""
        if not self.command_line.display_flags:
            return
        self.compose_config(overrides := self.command_line.overrides)  # this gives the clearer errors
        original_arguments = sys.argv
        sys.argv = ["fleet", *self._format_all(overrides), *self.command_line.display_flags]
        try:
            with (
                hydra_state.isolate_hydra(self._extra_directories),
                hydra_state.convert_hydra_errors(),
                env_override({"HYDRA_FULL_ERROR": "1"}),
            ):
                hydra.main(str(self._main_directory), self._config_name, _VERSION_BASE)(lambda _: None)()
        finally:
            sys.argv = original_arguments
        raise SystemExit(0)

    def _format_all(self, overrides: Mapping[str, str]) -> list[str]:
        return [
            self._environment_override,
            *self.formatter.format_overrides(overrides),
            *self.command_line.deletions,
        ]

    def _select_options(
        self, tree: OptionTree, defaults: OptionTree, typed_keys: set[str], prefix: str = ""
    ) -> OptionTree:
        """Check each key, drop untouched defaults, and turn a number into text where Pydantic needs that."""
        selected: OptionTree = {}
        for name, value in tree.items():
            field = find_field(self.options_class, key := f"{prefix}{name}")
            is_declared = key in list_fields(self.options_class)
            if is_declared and get_section_class(field) and isinstance(value, dict):
                section = self._select_options(value, cast(OptionTree, defaults[name]), typed_keys, f"{key}.")
                if section or field.is_required():
                    selected[name] = section
            elif name not in defaults or value != defaults[name] or key in typed_keys:
                needs_text = not is_declared or is_text_type(field.annotation)
                selected[name] = (
                    format_scalar(value) if needs_text and isinstance(value, int | float) else value
                )
        return selected


def _select_fixed_overrides(overrides: Mapping[str, str]) -> dict[str, str]:
    return {
        key: text for key, text in overrides.items() if not (key.startswith("sweep.") or is_swept(key, text))
    }


def _get_defaults(options_class: type[BaseModel]) -> OptionTree:
    defaults: OptionTree = {}
    for name, field in options_class.model_fields.items():
        if section_class := get_section_class(field):
            defaults[name] = _get_defaults(section_class)
        elif not field.is_required():
            defaults[name] = to_jsonable_python(field.get_default(call_default_factory=True))
    return defaults
