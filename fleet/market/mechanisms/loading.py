"""Creates the mechanisms that the `platform` options name, and checks what they return."""

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Self, TypeVar

import numpy as np

from fleet.core.errors import FleetError, RunAbortedError
from fleet.domain.run_context import RunContext
from fleet.market.mechanisms.commission import Commission, ProportionalCommission
from fleet.market.mechanisms.matching import FillMatching, Matching, NetMatching, PickupMatching
from fleet.market.mechanisms.mechanism import Mechanism
from fleet.market.mechanisms.pricing import Pricing, SurgePricing
from fleet.market.mechanisms.ranking import NetRanking, Ranking, UrgentRanking
from fleet.market.plan import split_mechanism_name
from fleet.market.settings import PlatformSettings, is_mechanism_file

MechanismT = TypeVar("MechanismT", bound=Mechanism)

_RANKINGS: dict[str, type[Ranking]] = {"net": NetRanking, "urgent": UrgentRanking}
_MATCHINGS: dict[str, type[Matching]] = {"fill": FillMatching, "pickup": PickupMatching, "net": NetMatching}


@dataclass(frozen=True)
class MechanismClasses:
    """The classes that one `PlatformSettings` names."""

    commission: type[Commission] | None
    pricing: type[Pricing] | None
    ranking: type[Ranking] | None
    matching: type[Matching] | None

    @classmethod
    def from_settings(cls, settings: PlatformSettings, sources: Mapping[str, bytes]) -> Self:
        """Find the classes. Raise FleetError if a file in `sources` does not define the one it must."""

        def choose_class(
            base_class: type[MechanismT], name: str | float, built_in: type[MechanismT] | None
        ) -> type[MechanismT] | None:
            return _find_class(base_class, str(name), sources) if is_mechanism_file(name) else built_in

        return cls(
            choose_class(
                Commission, settings.commission, ProportionalCommission if settings.commission else None
            ),
            choose_class(Pricing, settings.pricing, SurgePricing if settings.pricing == "surge" else None),
            choose_class(Ranking, settings.ranking, _RANKINGS.get(settings.ranking)),
            choose_class(Matching, settings.matching, _MATCHINGS.get(settings.matching)),
        )


@dataclass(frozen=True)
class Mechanisms:
    """The mechanisms of one `PlatformSettings`. None means no commission, fixed prices or nearest first."""

    settings: PlatformSettings
    commission: Commission | None
    pricing: Pricing | None
    ranking: Ranking | None
    matching: Matching | None
    """None unless `settings.kind` is dispatch."""

    @classmethod
    def from_settings(
        cls, settings: PlatformSettings, sources: Mapping[str, bytes], context: RunContext
    ) -> Self:
        """Create the mechanisms, with the content of users' files from `sources`."""

        def create_mechanism(mechanism_class: type[MechanismT] | None) -> MechanismT | None:
            return mechanism_class(settings, context) if mechanism_class else None

        classes = MechanismClasses.from_settings(settings, sources)
        return cls(
            settings,
            create_mechanism(classes.commission),
            create_mechanism(classes.pricing),
            create_mechanism(classes.ranking),
            create_mechanism(classes.matching if settings.kind == "dispatch" else None),
        )


def call_mechanism(
    method: Callable[..., np.ndarray], count: int, *arguments: object, minimum: float = -sys.float_info.max
) -> np.ndarray:
    """Return the `count` numbers that `method` gives for `arguments`. One number stands for all.

    Raises:
        RunAbortedError: `method` raised, or a number is missing, NaN, +inf or below `minimum`.
    """
    try:
        values = np.asarray(method(*arguments), float)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        location = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        raise RunAbortedError(f"{method.__qualname__} failed: {error!r}{location}") from error
    if values.shape not in ((), (count,)):
        raise RunAbortedError(f"{method.__qualname__} must return {count} numbers, not shape {values.shape}")
    if not (is_valid := (values >= minimum) & (values < np.inf)).all():
        raise RunAbortedError(f"{method.__qualname__} returned the invalid value {values[~is_valid][0]}")
    return values if values.shape else np.full(count, values)


def _find_class(base_class: type[MechanismT], name: str, sources: Mapping[str, bytes]) -> type[MechanismT]:
    path, class_name = split_mechanism_name(name)
    module, option = _import_source(path, sources[path]), f"platform.{base_class.__name__.lower()}={name}"
    classes = [
        value
        for member_name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base_class)
        if (member_name == class_name if class_name else value.__module__ == module.__name__)
    ]
    if len(classes) != 1:
        hint = f"; write {path}:CLASS" if classes else ""
        raise FleetError(
            f"{option} must name one {base_class.__name__} subclass, but names {len(classes)}{hint}"
        )
    for method_name, method in vars(base_class).items():
        if (
            callable(method)
            and not method_name.startswith("_")
            and getattr(classes[0], method_name) is method
        ):
            raise FleetError(f"{option} needs a method {method_name}")
    return classes[0]


@cache
def _import_source(path: str, source: bytes) -> ModuleType:
    """Execute `source`, as the file at `path` need not exist on this node."""
    module = ModuleType(f"fleet_mechanism_{Path(path).stem}")
    module.__file__, sys.modules[module.__name__] = path, module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise FleetError(f"cannot load the mechanism file {path}: {error!r}") from error
    return module
