"""Saves a market memory with one run (`policy.remember`), and loads it in a later one (`policy.history`)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.policies.planner.market_memory import GRID_SIZE, MARKET_GRID, choose_level, position_grid
from fleet.policies.planner.offer_samples import MAX_SAMPLES, get_observed_samples
from fleet.policies.planner.value_estimator import ValueEstimator
from fleet.policies.view import View

MEMORY_FORMAT = 1
_LAYERS_BY_COLUMN = {"exposure": "exposure", "seen": "pickups", "promise": "weight_sum", "drops": "drops"}
_OFFER_COLUMNS = {"gain_yuan": "f4", "minutes": "i4", "lat": "f4", "lng": "f4"}
CELL_ROW = np.dtype(
    [("north", "i4"), ("east", "i4"), *((column, "f4") for column in _LAYERS_BY_COLUMN), ("level", "i4")]
)
"""The stored schema of `memory_cells`. `north` and `east` count cells from the equator and from Greenwich."""
OFFER_ROW = np.dtype([("board", "i4"), ("minute", "i4"), *_OFFER_COLUMNS.items()])
"""The stored schema of `memory_offers`. `board` is a sample index, and `minute` a time of day."""
_RATE_COLUMNS = ("yuan_per_minute", "mean_fare_yuan", "mean_haul_km", "mean_haul_minutes")
RATE_ROW = np.dtype([(column, "f8") for column in _RATE_COLUMNS])
"""The stored schema of `memory_rates`."""
_RELEASE_DEFAULTS = {"level": 0, "mean_haul_km": 100.0, "mean_haul_minutes": 500.0}
"""The columns that release 0.1.0 did not store, with the scales that its planner assumed."""


class StoredMemory(NamedTuple):
    """The memory tables of all drivers of a run, with a row of sums for each cell of the commonest level."""

    cells: np.ndarray
    offers: np.ndarray
    rates: np.ndarray


def save_memory(estimator: ValueEstimator, view: View) -> None:
    """Add one driver's observed cells, offer samples and rates to the run's tables."""
    grid, means = estimator.grid, estimator.statistics
    layers = {column: grid[name] for column, name in _LAYERS_BY_COLUMN.items()}
    rows, columns = (layers["seen"] + layers["drops"] + (layers["exposure"] > 0.5)).nonzero()
    cells = np.zeros(len(rows), CELL_ROW)
    cells["north"], cells["east"], cells["level"] = (
        rows + grid["south"],
        columns + grid["west"],
        grid["level"],
    )
    for column, layer in layers.items():
        cells[column] = layer[rows, columns]
    offers = [
        (index, sample["minute"] % DAY_MINUTES, *offer)
        for index, sample in enumerate(get_observed_samples(estimator.samples))
        # A sample without offers is stored as one that gains nothing in its idle time.
        for offer in sample["offers"][: sample["count"]][list(_OFFER_COLUMNS)].tolist()
        or [(0.0, max(sample["idle_minutes"], 1), view.lat, view.lng)]
    ]
    rates = estimator.progress.yuan_per_minute, means["fare_yuan"], means["haul_km"], means["haul_minutes"]
    view.note("memory_cells", cells)
    view.note("memory_offers", np.array(offers, OFFER_ROW))
    view.note("memory_rates", np.array([rates], RATE_ROW))


def load_memory(location: str, estimator: ValueEstimator, view: View) -> None:
    """Start a driver with the grid of the whole fleet of the run at `location`, and some of its samples.

    The samples fill at most a quarter of the buffer. Nothing is loaded if that run saw no listing nearby.
    """
    memory, grid = read_memory(location), np.zeros(1, MARKET_GRID)[0]
    if not len(memory.cells):
        return
    rate, fare_yuan, haul_km, haul_minutes = (float(memory.rates[name].mean()) for name in _RATE_COLUMNS)
    stored_level = int(memory.cells["level"][0])
    position_grid(grid, max(stored_level, choose_level(grid, max(haul_km, 0.1))), view.lat, view.lng)
    ratio = 2 ** ((stored_level - grid["level"]) / 2)  # of the cell sizes; several stored cells may merge
    rows = np.floor((memory.cells["north"] + 0.5) * ratio).astype(int) - grid["south"]
    columns = np.floor((memory.cells["east"] + 0.5) * ratio).astype(int) - grid["west"]
    is_on_grid = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < GRID_SIZE)
    cells = memory.cells[is_on_grid]
    if not cells["seen"].any():
        return
    for column, name in _LAYERS_BY_COLUMN.items():
        np.add.at(grid[name], (rows[is_on_grid], columns[is_on_grid]), cells[column])
    grid["exposure"] *= ratio**2
    estimator.states["grid"] = grid
    estimator.set_prior(rate, fare_yuan, fare_yuan - haul_km * view.truck.cost_per_km, haul_km, haul_minutes)
    estimator.progress.prior_listing_count = int(cells["seen"].sum())
    estimator.samples["total_count"] = estimator.progress.sample_count = _load_samples(
        memory.offers, estimator.samples["records"]
    )


def _load_samples(offers: np.ndarray, records: np.ndarray) -> int:
    """Copy evenly spaced samples from OFFER_ROW `offers` to the start of `records`, and return how many."""
    starts = np.flatnonzero(np.diff(offers["board"], prepend=-1) | np.diff(offers["minute"], prepend=-1))
    ends, indexes = [*starts[1:], len(offers)], range(0, len(starts), len(starts) // (MAX_SAMPLES // 4) + 1)
    for sample, index in zip(records, indexes, strict=False):
        sample_rows = offers[starts[index] : ends[index]]
        sample["minute"], sample["count"] = sample_rows["minute"][0], len(sample_rows)
        sample["offers"][: len(sample_rows)] = sample_rows[list(_OFFER_COLUMNS)]
    return len(indexes)


@cache
def read_memory(location: str) -> StoredMemory:
    """Read the memory of the run at `location`, or raise FleetError if it has none or a newer format."""
    # Imported here because PyArrow adds to the start-up time and the memory of each planner actor.
    from fleet.core.currency_columns import to_internal_name
    from fleet.core.directory import Directory

    directory = Directory(location)
    if not (directory.contains_file("summary.json") and directory.contains_file("memory_cells.parquet")):
        raise FleetError(f"policy.history: {location} holds no memory; make it with policy.remember=true")
    currency = directory.read_versioned_json("summary.json", MEMORY_FORMAT).get("currency", "CNY")

    def read_rows(name: str, dtype: np.dtype) -> np.ndarray:
        table = directory.read_table(name)
        table = table.rename_columns([to_internal_name(column, currency) for column in table.column_names])
        rows = np.empty(len(table), dtype)
        for column in dtype.names or ():
            is_stored = column in table.column_names
            rows[column] = table[column].to_numpy() if is_stored else _RELEASE_DEFAULTS[column]
        return rows

    driver_cells = read_rows("memory_cells", CELL_ROW)
    levels, cell_counts = np.unique(driver_cells["level"], return_counts=True)
    if len(levels) > 1:
        driver_cells = driver_cells[driver_cells["level"] == levels[cell_counts.argmax()]]
    cell_keys = (driver_cells["north"].astype(np.int64) << 32) | driver_cells["east"].astype(np.uint32)
    _, first_indexes, cell_indexes = np.unique(cell_keys, return_index=True, return_inverse=True)
    cells = driver_cells[first_indexes]
    for column in _LAYERS_BY_COLUMN:
        cells[column] = np.bincount(cell_indexes, driver_cells[column])
    return StoredMemory(cells, read_rows("memory_offers", OFFER_ROW), read_rows("memory_rates", RATE_ROW))
