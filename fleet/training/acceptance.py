"""The test that a lesson or a trained model must pass to be kept: a gain in paired runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.core.confidence import get_mean_interval


@dataclass(frozen=True)
class PairedGain:
    """The mean gain of a candidate over the incumbent, for the same drivers on the same seeds."""

    mean_yuan: float
    lower_bound_yuan: float
    """The one-sided 95% bound."""

    @classmethod
    def from_nets(cls, candidate_nets: Sequence[float], incumbent_nets: Sequence[float]) -> Self:
        gains = np.subtract(candidate_nets, incumbent_nets)
        return cls(float(gains.mean()), get_mean_interval(gains, confidence=0.9)[0])

    @property
    def is_accepted(self) -> bool:
        return self.lower_bound_yuan > 0
