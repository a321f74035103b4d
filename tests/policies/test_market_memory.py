"""The market memory's grid follows the driver, and changes its cell size with the market."""

import numpy as np
import pytest

from fleet.policies.planner.market_memory import (
    CELLS_PER_HAUL,
    GRID_SIZE,
    MARGIN_CELLS,
    MARKET_GRID,
    OBSERVED_LAYERS,
    choose_level,
    get_cell,
    position_grid,
)

START_LAT, START_LNG = 23.1, 113.33


@pytest.fixture
def grid():
    grid = np.zeros(1, MARKET_GRID).view(np.recarray)[0]
    position_grid(grid, 0, START_LAT, START_LNG)
    return grid


def get_pickups_by_global_cell(grid):
    cells = np.ndenumerate(grid.pickups)
    return {(grid.south + row, grid.west + column): count for (row, column), count in cells}


@pytest.mark.parametrize("north_degrees", [-12, -5, 0, 5, 12])
@pytest.mark.parametrize("east_degrees", [-12, -6, 6])
def test_moving_grid_keeps_each_cell_at_its_coordinates(grid, north_degrees, east_degrees):
    for name in OBSERVED_LAYERS:
        grid[name] = np.random.default_rng(0).uniform(1, 2, (GRID_SIZE, GRID_SIZE))
    old_pickups = get_pickups_by_global_cell(grid)
    lat, lng = START_LAT + north_degrees, START_LNG + east_degrees

    position_grid(grid, 0, lat, lng)

    new_pickups = get_pickups_by_global_cell(grid)
    assert all(MARGIN_CELLS <= index < GRID_SIZE - MARGIN_CELLS for index in get_cell(grid, lat, lng))
    assert new_pickups == {cell: old_pickups.get(cell, 0) for cell in new_pickups}
    assert all((grid[name] == grid.pickups).all() for name in OBSERVED_LAYERS)


@pytest.mark.parametrize("level", [-3, -2, 2, 3])
def test_changing_level_keeps_listings_per_area_and_exposure(grid, level):
    grid["pickups"], grid["exposure"] = 8, 3
    old_area = grid.cell_height_km * grid.cell_width_km

    position_grid(grid, level, START_LAT, START_LNG)

    cell = get_cell(grid, START_LAT, START_LNG)
    assert grid.pickups[cell] / (grid.cell_height_km * grid.cell_width_km) == pytest.approx(8 / old_area)
    assert grid.exposure[cell] == 3


@pytest.mark.parametrize(("cell_km", "expected_level"), [(6, 0), (18, 0), (40, 4), (0.3125, -10)])
def test_level_changes_only_beyond_factor_of_two(grid, cell_km, expected_level):
    assert choose_level(grid, cell_km * CELLS_PER_HAUL) == expected_level
