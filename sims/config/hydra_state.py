"""Sets up Hydra's process-wide state, and restores it, as the calling program may itself use Hydra."""

import contextlib
import copy
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fleet.core.errors import FleetError


class _ExtraDirectories(SearchPathPlugin):
    """Appends directories to the search path, for which the Compose API has no parameter."""

    paths: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for path in self.paths:
            search_path.append("fleet", f"file://{path}")


@contextlib.contextmanager
def isolate_hydra(extra_directories: list[Path]) -> Iterator[None]:
    """Let the block initialise Hydra, which then also searches `extra_directories` for configs."""
    Plugins.instance().register(_ExtraDirectories)
    previous = GlobalHydra.instance()
    GlobalHydra.set_instance(copy.copy(previous))
    GlobalHydra.instance().clear()
    _ExtraDirectories.paths = extra_directories
    try:
        yield
    finally:
        _ExtraDirectories.paths = []
        GlobalHydra.set_instance(previous)


@contextlib.contextmanager
def use_hydra_config(config: DictConfig) -> Iterator[None]:
    """Resolve `${hydra:KEY}` from `config` in the block. A running job's config has no `hydra` node."""
    if "hydra" not in config:
        yield
        return
    previous = HydraConfig.instance().cfg
    HydraConfig.instance().set_config(config)
    try:
        yield
    finally:
        HydraConfig.instance().cfg = previous
        OmegaConf.set_readonly(config.hydra, False)


@contextlib.contextmanager
def convert_hydra_errors() -> Iterator[None]:
    """Raise the errors of Hydra, OmegaConf and PyYAML as a FleetError of one line."""
    try:
        yield
    except OmegaConfBaseException as error:
        raise FleetError(f"option {error.full_key}: {str(error).splitlines()[0]}") from None
    except (HydraException, yaml.YAMLError) as error:
        cause = str(error.__cause__ or "").partition("\n")[0]
        message = str(error).partition("\nSee https")[0].partition("Config search path")[0]
        subject = f"cannot parse {override}" if (override := getattr(error, "override", None)) else ""
        parts = subject, " ".join(message.split()), cause * (cause not in message)
        raise FleetError(": ".join(filter(None, parts))) from None
