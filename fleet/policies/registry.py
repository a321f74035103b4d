"""Finds a policy class by the name that the options give it."""

import atexit
import gc
import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

from fleet.core.errors import FleetError, suggest_names
from fleet.policies.policy import Policy
from fleet.policies.view import View

_SUPPORT_MODULES = {
    "agent_session", "agent_settings", "agent_trace", "driver_memory", "note_keywords", "note_quantities",
    "offers", "policy", "policy_files", "registry", "regulated_offers", "view",
}  # fmt: skip


@dataclass(frozen=True)
class PolicySpec:
    """A policy's name and options, as plain data that can be sent to another process."""

    name: str
    settings: Mapping[str, object] = field(default_factory=dict)

    def prepare_policy(self) -> None:
        """Call the class's `prepare`."""
        policy_class = find_policy(self.name)
        policy_class.prepare(policy_class.Settings.model_validate(self.settings))

    def create_policy(self, view: View) -> Policy:
        """Return a new instance for the driver that has `view`."""
        policy_class = find_policy(self.name)
        return policy_class(policy_class.Settings.model_validate(self.settings), view)


def list_built_in_policies() -> list[str]:
    """Return the names of the modules in this package that define a policy."""
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [module.name for module in modules if module.name not in _SUPPORT_MODULES]


def split_policy_name(name: str) -> tuple[str, str]:
    """Split `SOURCE:CLASS` into its two parts. The class name is empty if there is no colon."""
    source, separator, class_name = name.rpartition(":")
    return (source, class_name) if separator else (name, "")


@cache
def find_policy(name: str) -> type[Policy]:
    """Import and return a policy class.

    Args:
        name: A built-in policy, a `.py` file or an importable module. Append `:CLASS` if it has several
            policy classes.

    Raises:
        FleetError: `name` does not identify exactly one Policy subclass with an async `decide`.
    """
    source, class_name = split_policy_name(name)
    module = _import_source(source)
    members = vars(module)
    candidates = [members.get(class_name)] if class_name else members.values()
    classes = [value for value in candidates if isinstance(value, type) and issubclass(value, Policy)]
    if not class_name:  # leave out base classes that the module only imports
        classes = [value for value in classes if value.__module__.startswith(module.__name__)]
    if len(classes) != 1:
        raise FleetError(
            f"policy {name!r} must name one Policy subclass, but names {len(classes)}; write {source}:CLASS"
        )
    [policy_class] = classes
    if policy_class.decide is Policy.decide or not inspect.iscoroutinefunction(policy_class.decide):
        raise FleetError(f"policy {name!r} needs a method `async def decide(self)`")
    return policy_class


def _import_source(source: str) -> ModuleType:
    if source in list_built_in_policies():
        return importlib.import_module(f"fleet.policies.{source}")
    atexit.register(gc.unfreeze)  # a user's module may hold files that only the last collection closes
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise FleetError(f"policy file {source} does not exist")
        spec = importlib.util.spec_from_file_location(f"fleet_policy_{Path(source).stem}", source)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        if not source.startswith(error.name or ""):
            raise
        raise FleetError(
            f"unknown policy {source!r}; {suggest_names(source, list_built_in_policies())}"
        ) from None
