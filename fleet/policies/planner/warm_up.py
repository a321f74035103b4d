"""Compiles the planner's kernels, or loads them from the cache, before any driver needs them."""

import numpy as np

from fleet.domain.records import LISTING, STEP
from fleet.domain.regulation import RESTED, Regulation
from fleet.geo.travel import TravelModel
from fleet.policies.planner.array_packing import compress_array
from fleet.policies.planner.arrays import PLANNER_STATE, RULE_WEIGHT, allocate_cache, allocate_notes
from fleet.policies.planner.cargo_memory import update_from_search
from fleet.policies.planner.follow_on import rank_options
from fleet.policies.planner.market_memory import position_grid
from fleet.policies.planner.options import SearchPlan
from fleet.policies.planner.outcomes import record_claims, record_offers
from fleet.policies.planner.search_planning import plan_searches
from fleet.policies.planner.search_selection import SUMMED_AREAS
from fleet.policies.planner.step_values import DecisionContext
from fleet.policies.planner.value_table import solve_mean_rate, solve_value_table
from fleet.preferences.ledger import compile_ledger


def compile_kernels(travel: TravelModel) -> None:
    """Call each kernel on an empty market, with the argument types of a real run that uses `travel`."""
    states, weights, cache = np.zeros(1, PLANNER_STATE), np.zeros(0, RULE_WEIGHT), allocate_cache(1)
    ledger, origin, steps = tuple(compile_ledger().arrays), (0.0, 0.0), np.zeros(0, STEP)
    packed_arrays = tuple(travel), ledger, weights, np.zeros((0, 2)), cache, allocate_notes(1), states
    search, context = SearchPlan(*origin, 1, 0.0), DecisionContext(origin, 0, 0, 0, 0, 0, 0)
    law = tuple(Regulation()), tuple(RESTED)
    position_grid(states[0]["grid"], 0, *origin)
    solve_mean_rate(states, np.arange(0))
    solve_value_table(packed_arrays, np.zeros((24, 0), int))
    update_from_search(packed_arrays, tuple(search), np.zeros(0, LISTING), 0, origin, np.zeros(0, bool))
    plan_searches(packed_arrays, tuple(context), law, steps, (0, 1, 1), SUMMED_AREAS)
    rank_options(packed_arrays, 0, False)
    record_claims(states, cache, steps, False)
    record_offers(states, weights, 0, 0, 0, 0.0)
    compress_array(cache)
