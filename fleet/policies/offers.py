"""The times and earnings of the listings in a search result, if each were claimed now."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.domain.actions import Take
from fleet.domain.hauls import get_late_charge, get_loaded_km
from fleet.domain.records import STEP, Outcome
from fleet.geo.travel import get_leg
from fleet.policies.view import View

MAX_FALLBACKS = 4


@dataclass(frozen=True)
class Offers:
    """Arrays with one element for each listing."""

    listings: np.ndarray
    pickup_km: np.ndarray
    """The road distance to the pickup."""
    arrived: np.ndarray
    """The minute of arrival at the pickup."""
    ended: np.ndarray
    """The minute at which the haul would end."""
    net_yuan: np.ndarray
    """The fare less the cost of both legs and any lateness charge, before fines."""
    spare_minutes: np.ndarray
    """The delay after which a claim would still succeed. It is negative if the listing cannot be hauled."""

    @classmethod
    def of(cls, view: View, listings: np.ndarray) -> Self:
        """Evaluate `listings`, the result of `view.search`, from the driver's current minute and position."""
        travel, horizon = view.context.travel, view.context.clock.horizon
        pickup = listings["pickup_lat"], listings["pickup_lng"]
        pickup_km, minutes = get_leg(travel, view.lat, view.lng, *pickup, view.minute)
        arrived, ended = _schedule_takes(view, listings, minutes)
        haul_km = get_loaded_km(travel, listings["road_km"], listings["haul_km"])
        late_share, deadlines = view.context.world.late_share_per_hour, listings["deadline"]
        cost_yuan = view.truck.cost_per_km * (pickup_km + haul_km)
        if np.count_nonzero(ended > deadlines):
            cost_yuan += get_late_charge(late_share, listings["price_yuan"], deadlines, ended)
        claim_slack = np.minimum(listings["closes"] - arrived, listings["removed"] - view.minute)
        spare_minutes = np.minimum(claim_slack, horizon - ended)
        is_feasible = view.truck_mask[listings["trucks"]] & (listings["opens"] <= listings["closes"])
        net_yuan = listings["price_yuan"] - cost_yuan
        return cls(listings, pickup_km, arrived, ended, net_yuan, np.where(is_feasible, spare_minutes, -1))

    def best(self, scores: np.ndarray) -> Take | None:
        """Choose the listing with the highest positive score among those that can be hauled.

        Args:
            scores: One number for each listing.

        Returns:
            A take whose fallbacks are the next best listings, or None if no listing qualifies.
        """
        scores, listing_rows = np.where(self.spare_minutes >= 0, scores, 0), self.listings["row"]
        rows: list[int] = []
        for index in (-scores).argsort(kind="stable")[: MAX_FALLBACKS + 1].tolist():
            # Each earlier claim delays this one by a minute.
            if scores.item(index) > 0 and self.spare_minutes.item(index) >= len(rows):
                rows.append(listing_rows.item(index))
        return Take(rows[0], tuple(rows[1:])) if rows else None

    def to_steps(self, view: View) -> np.ndarray:
        """Return each haul as a STEP record, which a ledger can price."""
        steps = np.zeros(len(self.listings), STEP)
        steps["outcome"], steps["listing"] = Outcome.HAULED, self.listings
        steps["began"], steps["acted"] = view.step_start_minute, view.minute
        steps["arrived"], steps["ended"] = self.arrived, self.ended
        steps["from_lat"], steps["from_lng"] = view.lat, view.lng
        steps["to_lat"], steps["to_lng"] = self.listings["drop_lat"], self.listings["drop_lng"]
        steps["deadhead_km"] = self.pickup_km
        steps["haul_km"] = get_loaded_km(
            view.context.travel, self.listings["road_km"], self.listings["haul_km"]
        )
        return steps


def _schedule_takes(
    view: View, listings: np.ndarray, deadhead_minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrival at each pickup, and the end of each haul."""
    arrived = view.minute + deadhead_minutes
    ended = np.maximum(arrived, listings["opens"]) + listings["haul_minutes"]
    if (regulation := view.context.regulation).is_active:
        from fleet.policies.regulated_offers import schedule_takes  # importing Numba is slow

        opens, haul_minutes = listings["opens"].astype(int), listings["haul_minutes"].astype(int)
        schedule_takes(
            regulation, view.duty, view.minute, deadhead_minutes, opens, haul_minutes, arrived, ended
        )
    return arrived, ended
