"""Classifies each minute of each driver into a state, for display only."""

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import Outcome
from fleet.report.page import PlotlyJson
from fleet.report.run.stored_run import StoredRun

STATE_COLOURS = {
    "hauling": "#1f5fa8",
    "empty": "#e8963a",
    "searching": "#7654a8",
    "waiting": "#c9ced6",
    "resting": "#8fcbb3",
    "required stop": "#2e6b57",
}
MIN_REST_MINUTES = 120
"""Consecutive waits that last at least this long together are shown as a rest."""


def get_haul_start_minutes(run: StoredRun) -> np.ndarray:
    """Return the minute at which each step's haul began, or at which the step ended if it has no haul."""
    minutes = run.get_column("steps", "ended").copy()
    minutes[run.outcomes == Outcome.HAULED] = run.get_column("orders", "loaded")
    return minutes


def get_rest_mask(run: StoredRun) -> np.ndarray:
    """Return whether each step is part of a rest. A search ends a sequence of consecutive waits."""
    began, ended, searches, step_indexes = run.get_columns("steps", "began", "ended", "searches", "step")
    is_wait = run.outcomes == Outcome.WAITED
    continues_wait = is_wait & np.roll(is_wait, 1) & (searches == 0) & (step_indexes > 0)
    sequence_indexes = np.cumsum(~continues_wait)
    return is_wait & (np.bincount(sequence_indexes, ended - began)[sequence_indexes] >= MIN_REST_MINUTES)


def count_state_minutes_by_hour(run: StoredRun) -> dict[str, np.ndarray]:
    """Return, for each state, the fleet's total minutes in each of the 24 hours of the day."""
    began, acted, arrived, ended = run.get_columns("steps", "began", "acted", "arrived", "ended")
    loaded, is_rest, horizon = get_haul_start_minutes(run), get_rest_mask(run), run.days * DAY_MINUTES

    def sum_intervals_by_hour(start_minutes: np.ndarray, end_minutes: np.ndarray) -> np.ndarray:
        start_counts = np.bincount(start_minutes.clip(0, horizon), minlength=horizon + 1)
        end_counts = np.bincount(end_minutes.clip(0, horizon), minlength=horizon + 1)
        return (start_counts - end_counts)[:horizon].cumsum().reshape(-1, 24, 60).sum((0, 2))

    minutes = {
        "hauling": sum_intervals_by_hour(loaded, ended),
        "empty": sum_intervals_by_hour(acted, arrived),
        "searching": sum_intervals_by_hour(began, acted),
        "waiting": sum_intervals_by_hour(arrived[~is_rest], loaded[~is_rest]),
        "resting": sum_intervals_by_hour(arrived[is_rest], loaded[is_rest]),
    }
    if run.has_table("stops"):
        stop_began, stop_ended = run.get_columns("stops", "began", "ended")
        is_empty = stop_began < arrived[run.find_step_rows("stops")]
        for state, mask in (("empty", is_empty), ("hauling", ~is_empty)):
            minutes[state] -= sum_intervals_by_hour(stop_began[mask], stop_ended[mask])
        minutes["required stop"] = sum_intervals_by_hour(stop_began, stop_ended)
    return minutes


def get_hourly_state_shares(run: StoredRun) -> dict[str, np.ndarray]:
    """Return, for each state, its share of the fleet's time in each hour of the day."""
    total_minutes = 60 * run.days * len(run.drivers)
    return {state: minutes / total_minutes for state, minutes in count_state_minutes_by_hour(run).items()}


def build_activity_figure(hourly_state_shares: dict[str, np.ndarray]) -> PlotlyJson:
    """Return a figure with one stacked bar for each hour of the day."""
    bars = [
        {
            "type": "bar",
            "x": np.arange(24) + 0.5,
            "y": shares.round(4),
            "marker": {"color": STATE_COLOURS[state]},
            "hovertemplate": f"%{{y:.0%}} {state}<extra></extra>",
        }
        for state, shares in hourly_state_shares.items()
    ]
    x_axis = {"dtick": 3, "ticksuffix": ":00", "range": [0, 24], "ticks": "outside"}
    y_axis = {"tickformat": ".0%", "range": [0, 1]}
    layout = {"barmode": "stack", "bargap": 0.06, "showlegend": False, "margin": {"t": 8}}
    return {"data": bars, "layout": layout | {"xaxis": x_axis, "yaxis": y_axis}}
