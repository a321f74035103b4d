"""The planner's state other than its arrays, as plain data that a checkpoint can store."""

from dataclasses import dataclass

from fleet.domain.clock import NEVER
from fleet.policies.planner.errands import ErrandProgress


@dataclass
class PlanProgress:
    """How far the driver is through its current wait, errand or decision."""

    preference_count: int = 0
    """The number of preferences that the plan accounts for."""
    errand: ErrandProgress | None = None
    wait_end_minute: int = 0
    stay_end_minute: int = 0
    """The end of an errand's last stay. Before it, the driver may search but not leave."""
    search_count: int = 0
    """The searches of the current decision."""
    last_search_minute: int = -NEVER
    last_listing_minute: int = 0
    """The end of the last search that returned a listing."""
    idle_start_minute: int = NEVER
    """The minute since which the driver has looked for an order, or NEVER if it is busy."""
    idle_yuan: float = 0.0
    """What repositions have gained since then."""
    claim_step_index: int | None = None
    """The index in the driver's log of the last take's first claim, until its outcome is recorded."""


@dataclass
class EstimateProgress:
    """What a `ValueEstimator` has learnt, and when it has to replan."""

    yuan_per_minute: float = 0.0
    """The mean value of the driver's working time."""
    daily_yuan: float = 0.0
    """The value of a day, given the driver's rules."""
    prior_listing_count: int = 0
    """The number of listings on which the prior is based."""
    total_search_count: int = 0
    grid_search_count: int = 0
    """The `total_search_count` when the grid's estimates were computed, or 0 if they are outdated."""
    sample_count: int = 0
    planned_sample_count: int = 0
    replan_minute: int = 0
    capped_rule_count: int = 0
