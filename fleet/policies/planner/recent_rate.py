"""The rate that a driver's last few orders paid. Where orders are short, it detects a rush hour early."""

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES
from fleet.policies.planner.forecast import SLOT_MINUTES

PRIOR_MINUTES = SLOT_MINUTES / 10
"""The time at the forecast's rate that the estimate starts from."""
RECENT_RATE = np.dtype([("gain_yuan", "f8"), ("minutes", "f8"), ("last_minute", "i8")])
"""Sums over orders, whose weights fall with their age and duration. One of several slots counts as 0."""


@jitable
def record_order(recent: Record, minute: int, gain_yuan: float, minutes: int) -> None:
    """Add an order that was taken at `minute`, and needs `minutes` including the time to find it."""
    decay, weight = np.exp((recent.last_minute - minute) / SLOT_MINUTES), np.exp(-minutes / SLOT_MINUTES)
    recent.gain_yuan = decay * recent.gain_yuan + weight * gain_yuan
    recent.minutes, recent.last_minute = decay * recent.minutes + weight * minutes, minute


@jitable
def estimate_excess_rate(recent: Record, forecast: Record, minute: int) -> float:
    """Return the yuan a minute by which the slot after `minute` is expected to exceed the forecast's rate."""
    forecast_yuan = forecast.hourly_rates[minute % DAY_MINUTES // 60] * recent.minutes
    return (forecast.strategy.rush * recent.gain_yuan - forecast_yuan) / (recent.minutes + PRIOR_MINUTES)
