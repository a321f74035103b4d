"""Converts a planner's state to and from the arrays of a checkpoint."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from fleet.policies.planner.array_packing import compress_array, expand_array, get_high_halves
from fleet.policies.planner.arrays import split_state_bytes
from fleet.policies.planner.forecast_builder import NoWorkWindow, ScheduledErrand
from fleet.policies.planner.market_scales import MarketScales
from fleet.policies.planner.note_beliefs import NoteBeliefs
from fleet.policies.planner.progress import EstimateProgress, PlanProgress
from fleet.policies.planner.value_estimator import ValueEstimator
from fleet.policies.policy import PolicyState
from fleet.policies.view import View


@dataclass
class _StoredFields:
    """All state that is not in an array. It is stored as JSON, which keeps floating-point numbers exact."""

    plan: PlanProgress
    estimate: EstimateProgress
    scales: MarketScales
    windows: list[NoWorkWindow]
    errands: list[ScheduledErrand]
    progress_rules: set[int]
    waived_preferences: set[int]
    planning_options: str
    """The options that the forecast depends on, which a fork may change."""


@cache
def _get_adapter() -> TypeAdapter[_StoredFields]:
    return TypeAdapter(_StoredFields)


def _describe_options(estimator: ValueEstimator) -> str:
    return estimator.settings.model_dump_json(exclude={"history", "remember"})


def export_state(plan: PlanProgress, estimator: ValueEstimator, beliefs: NoteBeliefs) -> PolicyState:
    """Return a planner's state."""
    if not estimator.progress.replan_minute:  # the driver has not made its first decision
        return {}
    builder, (state_bytes, grid_estimates) = estimator.builder, split_state_bytes(estimator.states)
    fields = _StoredFields(
        plan,
        estimator.progress,
        estimator.scales,
        builder.windows,
        builder.errands,
        builder.progress_rules,
        estimator.memory.waived_preferences,
        _describe_options(estimator),
    )
    return {
        "fields": np.frombuffer(_get_adapter().dump_json(fields), np.uint8),
        "state": compress_array(state_bytes),
        "grid_estimates": get_high_halves(grid_estimates).copy(),
        "cache": estimator.cache.copy(),
        "note_beliefs": beliefs.export_state(),
        "weights": estimator.weights.copy(),
        "targets": estimator.targets.copy(),
    }


def import_state(
    state: PolicyState, estimator: ValueEstimator, beliefs: NoteBeliefs, view: View
) -> PlanProgress:
    """Restore a new `estimator` and `beliefs` from `export_state`, and return the plan's progress."""
    if not state:
        return PlanProgress()
    fields = _get_adapter().validate_json(state["fields"].tobytes())
    estimator.progress, estimator.scales = fields.estimate, fields.scales
    beliefs.import_state(state["note_beliefs"])
    estimator.memory.record_new_steps()
    if not estimator.memory.is_strict:
        estimator.memory.waived_preferences = fields.waived_preferences
    has_new_preference = len(state["weights"]) != len(estimator.memory.ledger.rules)
    has_new_preference |= len(view.known) > fields.plan.preference_count
    has_new_options = fields.planning_options != _describe_options(estimator)
    if has_new_preference or has_new_options:
        estimator.progress.replan_minute = 1
    if has_new_options:
        estimator.progress.grid_search_count = 0

    state_bytes, grid_estimates = split_state_bytes(estimator.states)
    get_high_halves(grid_estimates)[:] = state["grid_estimates"]
    estimator.cache[: len(state["cache"])] = state["cache"][: len(estimator.cache)]
    weights = state["weights"].copy()
    builder = estimator.create_builder(weights)  # it clears the forecast, so it precedes `expand_array`
    builder.windows, builder.errands = fields.windows, fields.errands
    builder.progress_rules = fields.progress_rules
    expand_array(state["state"], state_bytes)
    estimator.update_search_limits()
    estimator.set_rule_arrays(weights, state["targets"].copy())
    return fields.plan
