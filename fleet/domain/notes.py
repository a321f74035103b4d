"""What the free-text note on a listing means for the driver who takes the load. See docs/notes.md."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

import numpy as np

Property = Literal["fragile", "smelly", "dirty", "hazardous"]
PROPERTIES: tuple[Property, ...] = get_args(Property)
"""The properties that a load can have. Bit `i` of a stored property mask is `PROPERTIES[i]`."""
LIKELY_PROBABILITY = 0.5
"""Where a mask has to stand for probabilities, it has the properties that are at least this probable."""

NOTE_EFFECT = np.dtype([("minutes", "i8"), ("cost_yuan", "f8"), ("cancellation", "f8"), ("properties", "i8")])
"""A `NoteEffect` as a record, with its properties as a mask."""


@dataclass(frozen=True)
class NoteEffect:
    """The true effect of a note. The default is that of a harmless note."""

    minutes: int = 0
    """The time that the haul takes beyond its `haul_minutes`."""
    cost: float = 0.0
    """What the driver pays and does not get back, in the run's currency."""
    cancellation: float = 0.0
    """The probability, from 0 to 1, that the load is cancelled when the truck arrives."""
    properties: tuple[Property, ...] = ()
    """In the order of PROPERTIES."""


@dataclass(frozen=True)
class NoteEstimate:
    """The expected values of a `NoteEffect`, as a policy believes them.

    Raises:
        ValueError: An amount is negative or not finite, or a probability is not between 0 and 1.
    """

    minutes: float = 0.0
    cost: float = 0.0
    cancellation: float = 0.0
    properties: Mapping[Property, float] = field(default_factory=dict)
    """The probability of each property. An absent one has 0."""

    def __post_init__(self) -> None:
        if not all(0 <= amount < 1e9 for amount in (self.minutes, self.cost)):
            raise ValueError(f"minutes={self.minutes} and cost={self.cost} must be from 0 to 1e9")
        if not all(0 <= probability <= 1 for probability in (self.cancellation, *self.properties.values())):
            raise ValueError(
                f"cancellation={self.cancellation} and properties={self.properties} must be from 0 to 1"
            )

    @classmethod
    def from_effect(cls, effect: NoteEffect, weight: float = 1.0) -> Self:
        """Return the estimate that a note has `effect` with the probability `weight`, and otherwise none."""
        amounts = effect.minutes * weight, effect.cost * weight, effect.cancellation * weight
        return cls(*amounts, dict.fromkeys(effect.properties, weight))


def encode_properties(properties: Iterable[Property]) -> int:
    """Return the bit mask of `properties`."""
    return sum(1 << PROPERTIES.index(name) for name in set(properties))


def decode_properties(mask: int) -> tuple[Property, ...]:
    """Invert `encode_properties`."""
    return tuple(name for bit, name in enumerate(PROPERTIES) if mask >> bit & 1)
