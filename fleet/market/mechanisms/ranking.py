"""`platform.ranking`: which of the nearby listings a search returns, and in what order."""

import numpy as np

from fleet.market.mechanisms.mechanism import Candidates, Mechanism


class Ranking(Mechanism):
    """The base class of rankings."""

    def score_listings(self, candidates: Candidates) -> np.ndarray:
        """Return a score for each of one driver's `candidates`. The highest comes first."""
        raise NotImplementedError


class NetRanking(Ranking):
    """Puts first the listings that the truck can haul with the highest net for each minute of work."""

    def score_listings(self, candidates: Candidates) -> np.ndarray:
        minutes = candidates.loaded + candidates.listings["haul_minutes"] - candidates.minute
        return np.where(candidates.is_feasible, candidates.net_yuan / np.maximum(minutes, 1), -np.inf)


class UrgentRanking(Ranking):
    """Puts first the listings that end soonest, among those that the truck can haul at a profit."""

    def score_listings(self, candidates: Candidates) -> np.ndarray:
        last_minutes = np.minimum(candidates.listings["removed"], candidates.listings["closes"])
        return np.where(candidates.is_feasible & (candidates.net_yuan > 0), -last_minutes, -np.inf)
