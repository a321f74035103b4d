"""The part of a market that changes during a run: claims, and the platform's prices and offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fleet.domain.clock import NEVER
from fleet.market.event_keys import MAX_EVENT_KEY

LAST_REQUEST = np.dtype(
    [
        ("event_key", "i8"),
        ("lat", "f8"),  # the truck's position
        ("lng", "f8"),
        ("k", "i4"),  # the size of a search, or 0 for a claim
        ("timeout_minute", "i4"),  # when a search stops waiting for an offer, or -1 if it is not waiting
    ]
)
"""The latest request of one driver that the platform has served."""


class PrivateClaim(NamedTuple):
    event_key: int
    removed: int
    """The last minute in which the listing would otherwise be live."""


class Offer(NamedTuple):
    """A listing that dispatch offered to a driver. No other driver can claim it until after `held_until`."""

    minute: int
    driver_index: int
    row: int
    held_until: int


@dataclass
class MarketState:
    """Plain data, which can be copied and given to a new `Market` over the same listings."""

    claim_keys: np.ndarray
    """By row, the event key at which a listing left a shared market, or MAX_EVENT_KEY."""
    first_seen_minutes: np.ndarray
    """By row, the first minute in which a search of a shared market returned the listing, or NEVER."""
    private_claims: dict[int, dict[int, PrivateClaim]] = field(default_factory=dict)
    """In a private market, each driver's claims by row, oldest first."""
    max_remaining_minutes: int = 0
    """The longest time for which any private claim's listing remained live. Older claims hide nothing."""
    last_epoch_minute: int = -1
    """The minute in which the platform last repriced or dispatched."""
    price_multipliers: np.ndarray = field(default_factory=lambda: np.empty(0))
    """By row, the factor that `platform.pricing` set. It is empty in a market without a `Platform`."""
    last_requests: np.ndarray = field(default_factory=lambda: np.empty(0, LAST_REQUEST))
    """By driver index. It is empty in a market without a `Platform`."""
    offers: list[Offer] = field(default_factory=list)
    """Oldest first."""

    @classmethod
    def from_listing_count(cls, listing_count: int) -> Self:
        """Return the state before any request."""
        return cls(np.full(listing_count, MAX_EVENT_KEY), np.full(listing_count, NEVER, np.int32))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return a copy of the state. Checkpoints store these keys, so they are part of the run format."""
        private_claims = [
            (driver_index, row, *claim)
            for driver_index, claims in self.private_claims.items()
            for row, claim in claims.items()
        ]
        return {
            "claim_keys": self.claim_keys.copy(),
            "first_seen_minutes": self.first_seen_minutes.copy(),
            "private_claims": np.array(private_claims, np.int64).reshape(-1, 4),
            "max_remaining_minutes": np.array([self.max_remaining_minutes]),
            "last_epoch_minute": np.array([self.last_epoch_minute]),
            "price_multipliers": self.price_multipliers.copy(),
            "last_requests": self.last_requests.copy(),
            "offers": np.array(self.offers, np.int32).reshape(-1, len(Offer._fields)),
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Replace the state by a copy of the result of `to_arrays`."""
        self.claim_keys = arrays["claim_keys"].copy()
        self.first_seen_minutes = arrays["first_seen_minutes"].copy()
        self.private_claims = {}
        for driver_index, row, event_key, removed in arrays["private_claims"].tolist():
            self.private_claims.setdefault(driver_index, {})[row] = PrivateClaim(event_key, removed)
        self.max_remaining_minutes = arrays["max_remaining_minutes"].item()
        self.last_epoch_minute = arrays["last_epoch_minute"].item()
        self.price_multipliers = arrays["price_multipliers"].copy()
        self.last_requests = arrays["last_requests"].copy()
        self.offers = list(map(Offer._make, arrays["offers"].tolist()))
