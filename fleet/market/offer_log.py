"""Looks up the offers that dispatch has made, as of any minute."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from fleet.market.state import Offer


class OfferLog:
    """Indexes `offers`, which is the list in a `MarketState`, and appends to it."""

    def __init__(self, offers: list[Offer], listing_count: int) -> None:
        self.held_until = np.full(listing_count, -1, np.int32)
        """By row, the end of the latest offer."""
        self._offers = offers
        self._by_driver, self._by_row = (
            defaultdict[int, list[Offer]](list),
            defaultdict[int, list[Offer]](list),
        )
        for offer in offers:
            self._index_offer(offer)

    def add_offer(self, offer: Offer) -> None:
        self._offers.append(offer)
        self._index_offer(offer)

    def find_next_offer(self, driver_index: int, minute: int) -> Offer | None:
        """Return the driver's first offer after `minute`, if one has been made."""
        offers = self._by_driver[driver_index]
        index = bisect_right(offers, minute, key=lambda offer: offer.minute)
        return offers[index] if index < len(offers) else None

    def was_offered(self, driver_index: int, row: int, minute: int) -> bool:
        """Return whether the driver had been offered the listing by `minute`."""
        offers = self._by_row.get(row, ())
        return any(offer.driver_index == driver_index and offer.minute <= minute for offer in offers)

    def is_held_for_other(self, driver_index: int, row: int, minute: int) -> bool:
        """Return whether another driver's offer of the listing stands at `minute`."""
        offers = self._by_row.get(row, ())
        return any(
            offer.driver_index != driver_index and offer.minute <= minute <= offer.held_until
            for offer in offers
        )

    def _index_offer(self, offer: Offer) -> None:
        self._by_driver[offer.driver_index].append(offer)
        self._by_row[offer.row].append(offer)
        self.held_until[offer.row] = offer.held_until
