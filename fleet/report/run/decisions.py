"""Links each step of a run to the decision that produced it, and to the option that it carried out."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from fleet.domain.records import Outcome
from fleet.preferences.ledger import CONSTRAINT_PRICE_YUAN
from fleet.report.run.stored_run import StoredRun

VALUE_COLUMNS = ("value_yuan", "net_yuan", "fine_yuan", "time_yuan", "place_yuan", "duty_yuan")
NOT_RECORDED = -1
_PLANNER_COLUMNS = {"kind", "cargo_id", "starts", "ends", "lat", "lng", *VALUE_COLUMNS}


class StepDecisions(NamedTuple):
    """Each array has one element for each row of the `steps` table."""

    decision_offsets: np.ndarray
    """The number of steps since the one in which the action was decided."""
    chosen_ranks: np.ndarray
    """The rank of the planner's option that the step carried out, or NOT_RECORDED."""
    estimated_fines_yuan: np.ndarray
    """That option's `fine_yuan`, or NaN."""


def has_planner_options(run: StoredRun) -> bool:
    """Return whether `decisions` has the planner's columns. Another policy may note its own."""
    return run.has_table("decisions") and _PLANNER_COLUMNS.issubset(run.read_table("decisions").column_names)


def violates_constraint(fine_yuan: np.ndarray | float) -> np.ndarray:
    """Return whether an option's estimated fine includes the price of a preference that has no fine."""
    return np.asarray(fine_yuan) >= CONSTRAINT_PRICE_YUAN


def list_explanation_tables(run: StoredRun) -> list[str]:
    """Return the names of the run's tables that give the reasons for steps."""
    table_names = [name for name in ("decisions", "agent_io") if run.has_table(name)]
    if "agent_io" not in table_names and len(run.read_table("model_calls")):
        table_names.append("model_calls")
    return table_names


def find_step_decisions(run: StoredRun) -> StepDecisions:
    """Link all steps. One decision can produce several: fallback claims, or parts of a rest or an errand."""
    step_indexes, searches = run.get_columns("steps", "step", "searches")
    rows = np.arange(len(step_indexes))
    is_explained = np.zeros(len(rows), bool)
    for table_name in list_explanation_tables(run):
        is_explained |= np.isin(rows, run.find_step_rows(table_name))
    is_continuation = np.roll(run.outcomes == Outcome.GONE, 1)
    if run.has_table("decisions"):
        is_continuation |= searches == 0
    first_rows = np.maximum.accumulate(rows * (is_explained | ~is_continuation | (step_indexes == 0)))
    decision_rows = np.where(is_explained[first_rows], first_rows, rows)
    ranks, fines_yuan = np.full(len(rows), NOT_RECORDED), np.full(len(rows), np.nan)
    if has_planner_options(run):
        chosen_rows, option_rows, option_ranks = _match_options(run, decision_rows)
        ranks[chosen_rows] = option_ranks
        fines_yuan[chosen_rows] = run.get_column("decisions", "fine_yuan")[option_rows]
    return StepDecisions(rows - decision_rows, ranks, fines_yuan)


def _match_options(run: StoredRun, decision_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows of `steps` that carried out a recorded option, and each option's row and rank.

    A claim matches the option with its listing, and a wait also matches a best option that starts later.
    """
    options, owner_rows = run.read_table("decisions"), run.find_step_rows("decisions")
    recorded_rows = np.flatnonzero(owner_rows >= 0)
    starts, stops = (np.searchsorted(owner_rows[recorded_rows], decision_rows + end) for end in (0, 1))
    # Each step is paired with every option of its decision.
    step_rows = np.repeat(np.arange(len(decision_rows)), stops - starts)
    ranks = np.arange(len(step_rows)) - np.searchsorted(step_rows, step_rows)
    option_rows = recorded_rows[starts[step_rows] + ranks]

    kinds, outcomes = options["kind"].cast("string").take(option_rows), run.outcomes[step_rows]
    is_wait, is_reposition, is_errand = (
        pc.equal(kinds, kind).to_numpy() for kind in ("wait", "reposition", "errand")
    )
    acted = run.get_column("steps", "acted")[decision_rows[step_rows]]
    is_delayed = run.get_column("decisions", "starts")[option_rows] > acted
    is_same_action = is_errand | (is_reposition & (outcomes == Outcome.REPOSITIONED))
    is_same_action |= (is_wait | is_delayed) & (outcomes == Outcome.WAITED)
    claimed_ids = run.read_table("steps")["cargo_id"].take(step_rows)
    is_same_listing = pc.equal(options["cargo_id"].take(option_rows), claimed_ids).fill_null(False).to_numpy()
    is_match = is_same_listing | (is_same_action & (ranks == 0))
    return step_rows[is_match], option_rows[is_match], ranks[is_match]
