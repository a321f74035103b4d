"""Learns from a driver's own claims how fast rivals take good listings, and keeps drivers from herding."""

import numpy as np

from fleet.core.jit import Record, jitable

MAX_LOSS_PER_MINUTE = 3.0
"""At this rate 95% of listings are gone within a minute, the shortest delay that a claim can have."""
FAILURE_SMOOTHING = 0.15
"""The weight of the latest claim in `failure_share`, which must follow a rush hour."""
MAX_FAILURES_PER_ORDER = 5

CLAIM_STATISTICS = np.dtype(
    [
        ("claim_count", "i8"),
        ("loss_per_minute", "f8"),  # the rate at which rivals claim a listing that this driver would take
        ("failure_share", "f8"),
        ("jitter_seed", "u8"),
    ]
)
"""Running estimates from the outcomes of a driver's claims in a shared market."""


@jitable
def record_claim(claims: Record, age_minutes: int, has_failed: bool, haul_minutes: float) -> None:
    """Learn from claiming a listing that was seen `age_minutes` ago.

    The loss rate starts at one loss in `haul_minutes`. It follows the error of its prediction by stochastic
    gradient steps on a logarithmic scale, which reach any market's rate in a few claims.
    """
    claims.claim_count += 1
    rate = claims.loss_per_minute if claims.loss_per_minute else 1 / haul_minutes
    step_size, error = max(2 / np.sqrt(claims.claim_count), 0.4), has_failed + np.expm1(-rate * age_minutes)
    claims.loss_per_minute = min(rate * np.exp(step_size * error), MAX_LOSS_PER_MINUTE)
    claims.failure_share += FAILURE_SMOOTHING * (has_failed - claims.failure_share)


@jitable
def estimate_failed_minutes(claims: Record) -> float:
    """Return the time that failed claims waste for each order. Each takes a minute."""
    return min(claims.failure_share / max(1 - claims.failure_share, 1e-9), MAX_FAILURES_PER_ORDER)


@jitable
def get_jitter(claims: Record, row: int) -> float:
    """Return a hash of a listing's `row` and the driver's seed, from -0.5 to 0.5.

    Drivers that agree on the best listing all claim it at once. Scaled jitter makes their rankings differ.
    """
    bits = (np.uint64(row) + claims.jitter_seed) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return float(bits >> np.uint64(40)) / 2**24 - 0.5
