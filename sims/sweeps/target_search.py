"""Finds the least value of an option at which a figure reaches a target, such as a fleet for a fill rate."""

import contextlib
from collections.abc import Generator

from fleet.core.errors import FleetError
from fleet.storage.comparison_schema import TargetResult, get_estimate
from sims.sweeps.comparison import compare_groups
from sims.sweeps.search_space import GridRunner, SearchSpace, TuningRange
from sims.sweeps.storage import score_rows

FLOAT_RESOLUTION = 0.01
"""The precision of a float option's result, as a share of its range."""


def find_searched_key(space: SearchSpace) -> str:
    """Return the one option that has a range, or raise FleetError."""
    keys = [key for key, axis in space.axes.items() if isinstance(axis, TuningRange)]
    if len(keys) != 1:
        example = "as in 'drivers.count=interval(10,2000)'"
        raise FleetError(
            f"sweep.target needs exactly one option with a range, {example}, but got {len(keys)}"
        )
    return keys[0]


def search_targets(space: SearchSpace, run_grid: GridRunner) -> list[TargetResult]:
    """Search once for each combination of the listed options, with the mean over the listed seeds.

    The figure is assumed to improve as the option grows. The searches advance together, so that their jobs
    run concurrently. One whose job fails, drops a driver or lacks the figure ends without a value.
    """
    key, settings = find_searched_key(space), space.settings
    axis, other_keys = space.axes[key], [name for name in space.swept_keys if name != key]
    assert isinstance(axis, TuningRange) and settings.target is not None
    combinations = space.expand_grid({name: None for name in space.axes if name not in other_keys})
    results: list[TargetResult] = [
        {
            "options": options,
            "key": key,
            "target": settings.target,
            "value": None,
            "mean": None,
            "interval": None,
        }
        for options in combinations
    ]
    searches = {index: _propose_values(axis) for index in range(len(results))}
    values = {index: next(search) for index, search in searches.items()}
    while values:
        grids = {
            index: space.expand_grid(combinations[index] | {key: f"{value:.10g}"})
            for index, value in values.items()
        }
        rows = run_grid([options for grid in grids.values() for options in grid])
        for index, grid in grids.items():
            own_rows, rows, value = rows[: len(grid)], rows[len(grid) :], values.pop(index)
            if (mean := score_rows(settings.metric, own_rows)) is None:
                results[index].update({"value": None, "mean": None, "interval": None, "failed": True})
                continue
            if is_reached := mean <= settings.target if settings.is_minimized else mean >= settings.target:
                estimate = get_estimate(compare_groups(own_rows)[0], settings.metric)
                assert estimate
                results[index].update({"value": value, "mean": mean, "interval": estimate["interval"]})
            with contextlib.suppress(StopIteration):
                values[index] = searches[index].send(is_reached)
    return results


def _propose_values(axis: TuningRange) -> Generator[float, bool, None]:
    """Yield each value to try, and receive whether it reached the target. The last that did is the least.

    Values double from the lower end before the bisection, because a large fleet takes long to simulate.
    """
    below, above = axis.low, axis.low
    while not (yield above):
        if above == axis.high:
            return
        below, above = above, min(2 * above, axis.high) if above > 0 else axis.high
    resolution = 1 if axis.is_integer else (axis.high - axis.low) * FLOAT_RESOLUTION
    while above - below > resolution:
        middle = (below + above) // 2 if axis.is_integer else float(f"{(below + above) / 2:.10g}")
        below, above = (below, middle) if (yield middle) else (middle, above)
