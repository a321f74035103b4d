"""`platform.matching`: the objective of `platform=dispatch`."""

import numpy as np

from fleet.market.mechanisms.mechanism import Candidates, Mechanism


class Matching(Mechanism):
    """The base class of dispatch objectives."""

    def score_pairs(self, candidates: Candidates) -> np.ndarray:
        """Return a score for each pair. A batch maximises the sum of the scores of its offers.

        A pair is never offered if it is not feasible, or if its score is not positive.
        """
        raise NotImplementedError


class PickupMatching(Matching):
    """Prefers many matches, and then the least time until loading. It offers no haul at a loss."""

    def score_pairs(self, candidates: Candidates) -> np.ndarray:
        # Times are whole minutes, so distance breaks their ties.
        costs = self.get_minutes(candidates) + candidates.pickup_km / 100
        return np.where(candidates.net_yuan > 0, self.context.clock.horizon * 2 - costs, 0)

    def get_minutes(self, candidates: Candidates) -> np.ndarray:
        return candidates.loaded - candidates.minute


class FillMatching(PickupMatching):
    """Minimises the time until the trucks are free again, so a scarce fleet serves the most listings."""

    def get_minutes(self, candidates: Candidates) -> np.ndarray:
        return super().get_minutes(candidates) + candidates.listings["haul_minutes"]


class NetMatching(Matching):
    """Maximises the sum of the drivers' net."""

    def score_pairs(self, candidates: Candidates) -> np.ndarray:
        return candidates.net_yuan
