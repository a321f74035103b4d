"""A run's market settings over time, as small picklable data."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fleet.core.errors import FleetError
from fleet.domain.world_settings import WorldSettings
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.settings import MECHANISM_OPTIONS, MarketPhase, PlatformSettings, is_mechanism_file


@dataclass(frozen=True)
class MarketPlan:
    """The default is a load board at list prices, with fixed shippers."""

    phases: tuple[MarketPhase, ...] = field(default_factory=lambda: (MarketPhase(),))
    """In ascending order of `from_minute`, from 0. A listing keeps the phase in which it was created."""
    intervention: InterventionSettings = field(default_factory=InterventionSettings)
    sources: Mapping[str, bytes] = field(default_factory=dict)
    """The content of users' mechanism files, by path, so that a market on any node can load them."""

    @classmethod
    def from_settings(
        cls, phases: Sequence[MarketPhase], intervention: InterventionSettings, world: WorldSettings
    ) -> Self:
        """Check the settings against each other, and read the mechanism files that they name.

        Raises:
            FleetError: A file does not exist, or the settings need a shared market and `world` has none.
        """
        sources: dict[str, bytes] = {}
        plan = cls(tuple(phases), intervention, sources)
        if plan.needs_platform and not world.is_shared:
            raise FleetError(
                "platform options, shippers=responsive and intervention.unit=driver need world=shared,"
                f" not world={world.kind}"
            )
        for settings in plan.variants:
            for option in MECHANISM_OPTIONS:
                if is_mechanism_file(name := getattr(settings, option)):
                    path, _ = split_mechanism_name(name)
                    if not Path(path).is_file():
                        raise FleetError(f"platform.{option}: the file {path} does not exist")
                    sources[path] = Path(path).read_bytes()
        return plan

    @property
    def variants(self) -> list[PlatformSettings]:
        """For each phase, the settings of the control arm and then those of the treated arm."""
        return [
            PlatformSettings.validate_input(dict(phase.platform) | overrides, "intervention.platform.")
            for phase in self.phases
            for overrides in ({}, self.intervention.platform)
        ]

    @property
    def needs_platform(self) -> bool:
        """Whether searches and claims depend on anything but the cargo table and earlier claims."""
        return (
            any(settings != PlatformSettings() for settings in self.variants)
            or any(phase.shippers.kind != "fixed" for phase in self.phases)
            or self.intervention.unit == "driver"
        )

    @property
    def supply_phases(self) -> tuple[MarketPhase, ...]:
        """`phases`, or nothing if no driver ever has a reservation income."""
        return self.phases if any(phase.supply.reservation_income for phase in self.phases) else ()

    @property
    def file_hashes(self) -> dict[str, str]:
        """The SHA-256 of each of `sources`."""
        return {path: hashlib.sha256(source).hexdigest() for path, source in self.sources.items()}


def split_mechanism_name(name: str) -> tuple[str, str]:
    """Split FILE.py:CLASS into the path and the class name, which is empty for FILE.py."""
    path, _, class_name = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    return path, class_name
