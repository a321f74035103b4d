"""The state that the planner shares with its kernels, which cannot allocate arrays."""

from typing import NamedTuple, TypeAlias

import numpy as np

from fleet.core.jit import jitable
from fleet.domain.records import LISTING, STEP
from fleet.geo.travel import TravelModel
from fleet.policies.planner.competition import CLAIM_STATISTICS
from fleet.policies.planner.forecast import FORECAST
from fleet.policies.planner.market_memory import ESTIMATE_BYTES, MARKET_GRID
from fleet.policies.planner.market_scales import MARKET_STATISTICS
from fleet.policies.planner.note_beliefs import PRICED_NOTE
from fleet.policies.planner.offer_samples import OFFER_SAMPLE, SAMPLE_BUFFER
from fleet.policies.planner.options import MAX_OPTIONS, OPTION, SEARCH_PLAN
from fleet.policies.planner.recent_rate import RECENT_RATE
from fleet.preferences.ledger import RULE_STATE, LedgerArrays

CACHED_LISTING = np.dtype(
    [("listing", LISTING), ("seen_minute", "i8"), ("gain_yuan", "f8"), ("score_yuan", "f8")]
)
"""An entry of the cargo memory. Its `row` is -1 if it is free, and its `removed` is -1 if it is unusable.

`gain_yuan` is the value of the haul without its time and its PRICED_NOTE.
The lowest `score_yuan` is replaced first.
"""

RULE_WEIGHT = np.dtype(
    [
        ("fine_yuan", "f8"),  # 0 if the fine is waived, or if the forecast charges it instead
        ("remaining_cap_yuan", "f8"),
        ("progress_yuan", "f8"),  # for a unit of `progress`: positive for a quota, negative for an allowance
        ("is_time_independent", "i8"),  # the fine depends on the order and not on the time of day
        ("checks_end", "i8"),  # a step is judged again at the position and minute at which it ends
        ("last_charge_yuan", "f8"),  # the fine less the bonus, in the last call of `compute_step_penalty`
        ("best_take_yuan", "f8"),  # the value that the best take would have without this rule
        ("forgone_yuan", "f8"),  # the total by which that has exceeded the best option, in the whole run
    ]
)
"""How the planner weighs one rule of the ledger."""

EVALUATION = np.dtype(
    [
        ("day_flags", "i8"),
        ("work_end_minute", "i8"),  # the end of the driver's last step that was not a wait
        ("baseline_yuan", "f8"),  # the value of the current state; the other values are relative to it
        ("place_yuan", "f8"),  # the value of the current position
        ("damping_yuan", "f8"),  # the charge for waiting or repositioning in the hope of a better listing
        ("jitter_yuan", "f8"),  # the range of a take's random term
        ("excess_rate", "f8"),  # see `estimate_excess_rate`
        ("best_take_yuan", "f8"),
        ("errand_yuan", "f8"),  # the value of leaving now for the next appointment
        ("errand_spare_minutes", "i8"),  # the delay after which that would still be in time, or NEVER
        ("rule_wait_yuan", "f8"),  # the best wait that a rule gives a reason for
        ("rule_wait_end", "i8"),  # the end of that wait, or the current minute if there is none
    ]
)
"""The results of `evaluate_options` other than the options."""

SEARCH_LIMITS = np.dtype(
    [
        ("max_searches", "i8"),  # this field and the next are those of `EffortLimits`
        ("idle_searches", "i8"),
        ("idle_search_minutes", "i8"),  # the time at the end of a long wait that is reserved for searches
        ("can_scout", "i8"),  # whether the driver may search elsewhere than at its own position
        ("curiosity", "f8"),
    ]
)

PLANNER_STATE = np.dtype(
    [
        ("evaluation", EVALUATION),
        ("options", OPTION, MAX_OPTIONS + 1),  # best first; the last one is the candidate being evaluated
        ("ranked_options", OPTION, MAX_OPTIONS),  # the same, adjusted for follow-on orders
        ("search_plans", SEARCH_PLAN, MAX_OPTIONS),
        ("search_limits", SEARCH_LIMITS),
        ("offer_sample", OFFER_SAMPLE),  # from the latest evaluation
        ("scratch_steps", STEP, 3),  # the steps that `compute_step_penalty` prices
        ("scratch_state", RULE_STATE, (1,)),  # with it, pricing a step leaves the ledger unchanged
        ("claims", CLAIM_STATISTICS),
        ("recent_rate", RECENT_RATE),
        ("statistics", MARKET_STATISTICS),
        ("forecast", FORECAST),
        ("samples", SAMPLE_BUFFER),
        ("grid", MARKET_GRID),
    ]
)
"""All of one driver's kernel state whose size is fixed. Each further array would slow every kernel call."""
_STATES_PER_BLOCK = 64
_unused_states: list[np.ndarray] = []

PackedArrays: TypeAlias = tuple
"""A `PlannerArrays` in plain tuples. Numba takes a microsecond to inspect a named tuple, on each call."""


class PlannerArrays(NamedTuple):
    """One driver's kernel state, with the world's travel model."""

    travel: TravelModel
    ledger: LedgerArrays
    weights: np.ndarray
    """A RULE_WEIGHT record for each rule of the ledger."""
    targets: np.ndarray
    """The (lat, lng) of each location that a rule proposes as the target of a reposition."""
    cache: np.ndarray
    """The cargo memory, as CACHED_LISTING records."""
    notes: np.ndarray
    """A PRICED_NOTE record for each note number."""
    states: np.ndarray
    """One PLANNER_STATE record."""


@jitable
def unpack_arrays(packed_arrays: PackedArrays) -> PlannerArrays:
    travel, ledger = packed_arrays[:2]
    return PlannerArrays(TravelModel(*travel), LedgerArrays(*ledger), *packed_arrays[2:])


def allocate_state() -> np.ndarray:
    """Return an array of one zeroed PLANNER_STATE record, as a view of a block of several.

    NumPy requests huge pages only for a large array. They save most of the page faults and TLB misses.
    """
    if not _unused_states:
        _unused_states.extend(np.zeros((_STATES_PER_BLOCK, 1), PLANNER_STATE))
    return _unused_states.pop()


def allocate_cache(size: int) -> np.ndarray:
    """Return an empty cargo memory."""
    cache = np.zeros(size, CACHED_LISTING)
    cache["listing"]["removed"] = cache["listing"]["row"] = -1
    return cache


def allocate_notes(count: int) -> np.ndarray:
    return np.zeros(count, PRICED_NOTE)


def split_state_bytes(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return views of one PLANNER_STATE record: its bytes up to the grid's estimates, and those as floats."""
    state_bytes = np.frombuffer(states, np.uint8)
    return state_bytes[:-ESTIMATE_BYTES], state_bytes[-ESTIMATE_BYTES:].view(np.float32)
