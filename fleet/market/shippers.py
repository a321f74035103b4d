"""Shippers' responses: whether they post at a price, how far they raise it, and when they cancel."""

from collections.abc import Sequence

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.clock import NEVER
from fleet.market.listing_draws import draw_uniform, hash_cargo_ids
from fleet.market.settings import ShipperSettings


class Shippers:
    """The shipper of each listing, as arrays by row. Its responses depend on nothing that changes.

    Args:
        settings: The options in each phase of the run.
        phase_indexes: Each listing's phase.
        cargo: The listings.
        seed: The run's seed.

    Attributes:
        max_multipliers: The highest factor on the list price at which the shipper posts.
        last_minutes: The last minute in which the listing is live if it is posted and nobody claims it.
    """

    def __init__(
        self, settings: Sequence[ShipperSettings], phase_indexes: np.ndarray, cargo: Cargo, seed: int
    ) -> None:
        listings = cargo.listings
        self.max_multipliers = np.full(len(listings), np.inf)
        self.last_minutes = listings["removed"].copy()
        self._created, self._max_raises = listings["created"], np.zeros(len(listings))
        last_useful_minutes = np.minimum(listings["removed"], listings["closes"]).clip(max=NEVER)
        self._lifetimes = np.maximum(last_useful_minutes.astype(np.int64) - self._created, 1)
        for phase_index, phase in enumerate(settings):
            if phase.kind == "responsive":
                rows = np.flatnonzero(phase_indexes == phase_index)
                self._draw_responses(phase, rows, hash_cargo_ids(cargo)[rows], seed)

    def raise_multipliers(
        self, rows: np.ndarray, multipliers: np.ndarray, minutes: np.ndarray | int
    ) -> np.ndarray:
        """Return the factors on the list prices at `minutes`, given the `multipliers` at posting.

        An offer rises linearly over the listing's lifetime, but not above what its shipper would post at.
        """
        elapsed_shares = np.minimum((minutes - self._created[rows]) / self._lifetimes[rows], 1)
        return np.minimum(
            multipliers * (1 + self._max_raises[rows] * elapsed_shares), self.max_multipliers[rows]
        )

    def _draw_responses(
        self, settings: ShipperSettings, rows: np.ndarray, id_hashes: np.ndarray, seed: int
    ) -> None:
        # A shipper posts if its draw is at most base_share * multiplier ** -elasticity.
        ratios = settings.base_share / (1 - draw_uniform(id_hashes, seed, "willingness to pay"))
        with np.errstate(over="ignore"):
            self.max_multipliers[rows] = ratios ** (
                1 / settings.elasticity if settings.elasticity else np.inf
            )
        self._max_raises[rows] = settings.max_raise
        cancels = draw_uniform(id_hashes, seed, "cancellation") < settings.cancel_share
        delays = (draw_uniform(id_hashes, seed, "cancellation time") * self._lifetimes[rows]).astype(np.int64)
        last_minutes = self.last_minutes[rows]
        self.last_minutes[rows] = np.where(
            cancels, np.minimum(self._created[rows] + delays, last_minutes), last_minutes
        )
