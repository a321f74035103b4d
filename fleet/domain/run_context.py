"""The facts about a run that every driver may know."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fleet.domain.clock import Clock
from fleet.domain.records import Vehicle, Vocabulary
from fleet.domain.regulation import Regulation, load_regulation
from fleet.domain.world_settings import WorldSettings
from fleet.geo.travel import TravelModel


@dataclass(frozen=True)
class ModelAccess:
    """The limits within which a driver may use the run's language model."""

    prompt_tokens: int
    """The maximum length of a prompt."""
    tokens_per_day: int
    """Each driver's budget for a simulated day."""
    key_variable: str
    """The environment variable of the API key, which must not be passed to third-party agents."""
    is_available: bool = True
    """False with `model=none`."""
    is_concurrent: bool = True
    """Whether a driver may await several calls at once, which needs an asyncio event loop."""


@dataclass(frozen=True)
class RunContext:
    """A run's constants. It holds no listing and no preference."""

    clock: Clock
    world: WorldSettings
    vocabulary: Vocabulary
    seed: int = 0
    rows_by_cargo_id: dict[str, int] = field(default_factory=dict)
    """The rows of the listings that the drivers' rules name by id."""
    model: ModelAccess = ModelAccess(0, 0, "", is_available=False)
    disclosed_notes: np.ndarray | None = field(default=None, compare=False)
    """With `world.notes=disclosed`, the true NOTE_EFFECT of each note number."""

    def __getstate__(self) -> dict[str, object]:
        """Include the travel model, because a worker on another node may not have the road file."""
        return self.__dict__ | {"travel": self.travel}

    @cached_property
    def travel(self) -> TravelModel:
        return self.world.travel

    @cached_property
    def regulation(self) -> Regulation:
        return load_regulation(self.world.regulation, self.clock.start)

    def get_truck_mask(self, vehicle: Vehicle) -> np.ndarray:
        """Return whether this world lets a truck carry a listing, indexed by the listing's `trucks`."""
        return self.vocabulary.get_truck_mask(self.world.get_checked_vehicle(vehicle))
