"""Step rewards: a driver's net, divided among the steps of its log as that grows."""

from typing import NamedTuple

import numpy as np

from fleet.core.jit import kernel
from fleet.domain.hauls import get_late_charge
from fleet.domain.records import Outcome
from fleet.domain.run_context import RunContext
from fleet.preferences.drivers import Driver
from fleet.preferences.ledger import Ledger, LedgerArrays, record_step


class Earnings(NamedTuple):
    """The totals of a finished driver, as `DriverScore` defines them."""

    net: float
    gross: float
    cost: float
    fines: float


class RewardMeter:
    """Computes each step's fare less its costs and fines. `ledger` is new, and has the ground-truth rules.

    Attributes:
        total: The sum of the rewards so far.
    """

    def __init__(self, driver: Driver, ledger: Ledger, context: RunContext) -> None:
        world = context.world
        self._terms = driver.cost_per_km, world.late_share_per_hour, context.clock.horizon, world.is_lenient
        self._ledger, self._gross_and_cost = ledger, np.array([0.0, driver.cost_per_day * context.clock.days])
        self._start = 0, driver.current_lat, driver.current_lng
        self._step_count, self.total = 0, 0.0

    def record_steps(self, steps: np.ndarray) -> float:
        """Return the reward for the records of the log `steps` that are new since the last call."""
        start, self._step_count = self._step_count, len(steps)
        reward = _sum_rewards(steps, start, self._terms, self._ledger.packed_arrays, self._gross_and_cost)
        self.total += reward
        return reward

    def close_log(self, steps: np.ndarray) -> Earnings:
        """Return the totals of the finished log `steps`. Call this once."""
        _sum_rewards(steps, self._step_count, self._terms, self._ledger.packed_arrays, self._gross_and_cost)
        end = steps[["ended", "to_lat", "to_lng"]].item(-1) if len(steps) else self._start
        self._ledger.close_history(*end)
        (gross, cost), fines = self._gross_and_cost.tolist(), float(self._ledger.fines.sum())
        return Earnings(gross - cost - fines, gross, cost, fines)

    def settle_net(self, net: float) -> float:
        """Return the last reward, which brings `total` to `net`.

        Besides the last steps, it includes the fixed cost and the fines that are due at the end of the run.
        """
        reward, self.total = net - self.total, net
        return reward


@kernel
def _sum_rewards(
    steps: np.ndarray,
    start: int,
    terms: tuple[float, float, int, bool],
    ledger_arrays: tuple,
    gross_and_cost: np.ndarray,
) -> float:
    """Add `steps` from index `start` to the ledger and to `gross_and_cost`, and return their net."""
    cost_per_km, late_share_per_hour, horizon, is_lenient = terms
    ledger, reward = LedgerArrays(*ledger_arrays), 0.0
    for index in range(start, len(steps)):
        step = steps[index]
        fare = step.listing.price_yuan * (step.outcome == Outcome.HAULED and step.ended <= horizon)
        cost = step.extra_cost_yuan
        cost += get_late_charge(late_share_per_hour, fare, step.listing.deadline, step.ended)
        if not (is_lenient and step.outcome == Outcome.MISSED):
            cost += (np.round(step.deadhead_km, 2) + np.round(step.haul_km, 2)) * cost_per_km
        gross_and_cost[0] += fare
        gross_and_cost[1] += cost
        reward += fare - cost - record_step(ledger, step)
    return reward
