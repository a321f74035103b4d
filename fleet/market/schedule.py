"""When the platform acts, and in which minutes drivers search the board or wait for offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleet.domain.clock import NEVER
from fleet.market.plan import MarketPlan
from fleet.market.terms import Terms
from fleet.market.zones import sample_listings

_BATCHES_PER_LIFETIME = 10
_MAX_DEFAULT_BATCH_MINUTES = 5


@dataclass(frozen=True)
class PlatformSchedule:
    """Nothing in it about a minute depends on a later phase, so a fork leaves its prefix unchanged."""

    epoch_minutes: list[int]
    """The ascending minutes at whose start the platform reprices or dispatches, and then NEVER."""
    batch_minutes: np.ndarray
    """Each variant's interval between batches."""
    is_dispatched: np.ndarray
    """By arm and row, whether a listing is offered instead of shown on the board."""
    has_dispatch: np.ndarray
    """By arm and minute, whether a search waits for a batch."""
    has_board: np.ndarray
    """By arm and minute, whether a search shows the board."""
    timeout_minutes: np.ndarray
    """By arm and minute, the time for which a search waits for an offer."""

    @classmethod
    def from_terms(cls, plan: MarketPlan, terms: Terms, listings: np.ndarray, horizon: int) -> Self:
        """Build the schedule of a run that ends at the minute `horizon`."""
        sample, variants = sample_listings(listings), terms.variants
        lifetime = np.median(sample["removed"].astype(float) - sample["created"])
        default_minutes = int(np.clip(lifetime // _BATCHES_PER_LIFETIME, 1, _MAX_DEFAULT_BATCH_MINUTES))
        batch_minutes = np.array([variant.settings.batch_minutes or default_minutes for variant in variants])
        phase_starts = [phase.from_minute for phase in plan.phases]
        base_indexes = 2 * np.searchsorted(phase_starts[1:], np.arange(horizon + 1), "right")

        epochs = set[int]()
        is_live = np.zeros((2, len(variants), horizon + 1), bool)
        for index, variant in enumerate(variants):
            for arm in range(2):
                is_live[arm, index] = _mark_live_minutes(
                    listings, terms.variant_indexes[arm] == index, horizon
                )
            if (variant.pricing or variant.matching) and (index % 2 == 0 or is_live[1, index].any()):
                phase_start, interval = phase_starts[index // 2], int(batch_minutes[index])
                first_live_minute = int(is_live[1, index].argmax()) if index % 2 else phase_start
                grid = range(first_live_minute // interval * interval, horizon, interval)
                epochs |= {min(max(minute, phase_start), horizon) for minute in (*grid, horizon)}
        # In a minute without any listing, drivers search as the phase's own settings say.
        is_live[:, base_indexes, np.arange(horizon + 1)] |= ~is_live.any(axis=1)

        dispatches = np.array([variant.matching is not None for variant in variants])
        has_dispatch, has_board = dispatches @ is_live, ~dispatches @ is_live
        timeouts = np.array([variant.settings.offer_timeout_minutes for variant in variants], np.int16)
        timeout_minutes = np.where(has_board, 1, (is_live * timeouts[:, None]).max(axis=1))
        is_dispatched, epoch_minutes = terms.mark_dispatched(), [*sorted(epochs), NEVER]
        return cls(
            epoch_minutes,
            batch_minutes,
            is_dispatched,
            has_dispatch,
            has_board,
            timeout_minutes,
        )


def _mark_live_minutes(listings: np.ndarray, is_member: np.ndarray, horizon: int) -> np.ndarray:
    """Return, for each minute up to `horizon`, whether it is in the lifetime of any member of `listings`."""
    starts, ends = listings["created"][is_member], listings["removed"][is_member] + 1
    start_counts, end_counts = (
        np.bincount(minutes.clip(0, horizon + 1), minlength=horizon + 2) for minutes in (starts, ends)
    )
    return (start_counts - end_counts).cumsum()[:-1] > 0
