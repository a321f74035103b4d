"""Chooses where to search next, and where to reposition, from the market memory."""

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.policies.planner import market_memory
from fleet.policies.planner.forecast import LatLng
from fleet.policies.planner.market_memory import SEARCH_RADIUS_CELLS

AREA_SIZE = 2 * SEARCH_RADIUS_CELLS + 1
DENSITY, UNSEEN_MASS = range(2)
SUMMED_AREAS = np.zeros((AREA_SIZE + 1, AREA_SIZE + 1, 2))
"""Scratch space that all drivers share: summed-area tables of DENSITY and UNSEEN_MASS."""
DENSE_RADIUS_CELLS = 3
"""Further from the driver, every second row and column is precise enough as the centre of a search."""


@jitable
def _sum_square(sums: np.ndarray, layer: int, i: int, j: int, radius: int) -> float:
    """Return the sum of `layer` over the cells within `radius` rows and columns of cell (`i`, `j`)."""
    south, north = max(i - radius, 0), min(i + radius + 1, AREA_SIZE)
    west, east = max(j - radius, 0), min(j + radius + 1, AREA_SIZE)
    row_band_sum = sums[north, east, layer] - sums[south, east, layer]
    return row_band_sum - sums[north, west, layer] + sums[south, west, layer]


@jitable
def _fill_summed_areas(grid: Record, south: int, west: int, minute: int, sums: np.ndarray) -> float:
    """Fill `sums` for the area whose first cell is (`south`, `west`), and return its total decayed mass."""
    total_mass, (earlier, later, later_share) = 1e-30, market_memory.get_phases(minute)
    for i in range(AREA_SIZE):
        row_density = row_unseen_mass = 0.0
        for j in range(AREA_SIZE):
            row, column = south + i, west + j
            if market_memory.is_on_grid(row, column):
                mass = (1 - later_share) * grid.mass[earlier, row, column]
                mass += later_share * grid.mass[later, row, column]
                mass *= grid.decay[abs(i - SEARCH_RADIUS_CELLS), abs(j - SEARCH_RADIUS_CELLS)]
                total_mass += mass
                row_density += grid.density[row, column]
                row_unseen_mass += mass * market_memory.get_unseen_share(grid, row, column, minute)
            sums[i + 1, j + 1, DENSITY] = sums[i, j + 1, DENSITY] + row_density
            sums[i + 1, j + 1, UNSEEN_MASS] = sums[i, j + 1, UNSEEN_MASS] + row_unseen_mass
    return total_mass


@jitable
def rank_search_locations(
    grid: Record, position: LatLng, minute: int, k: int, sums: np.ndarray, locations: np.ndarray
) -> None:
    """Fill `locations`, best first, with the share of the area's mass that a search there would reveal.

    A search is modelled as the smallest square around its cell that is expected to hold `k` listings, with
    the outermost ring counted in part.

    Args:
        grid: A MARKET_GRID record.
        position: The driver's position.
        minute: The current minute.
        k: The number of listings that the search would request.
        sums: SUMMED_AREAS.
        locations: The SEARCH_PLAN records to fill.
    """
    lat, lng = position
    row, column = market_memory.get_cell(grid, lat, lng)
    south, west = row - SEARCH_RADIUS_CELLS, column - SEARCH_RADIUS_CELLS
    total_mass = _fill_summed_areas(grid, south, west, minute, sums)
    for index in range(len(locations)):
        locations[index].lat, locations[index].lng, locations[index].share = lat, lng, 0.0
    target_count = k / market_memory.get_activity(grid, minute)
    for i in range(AREA_SIZE):
        radius = 0
        for j in range(AREA_SIZE):
            row_offset, column_offset = abs(i - SEARCH_RADIUS_CELLS), abs(j - SEARCH_RADIUS_CELLS)
            if max(row_offset, column_offset) > DENSE_RADIUS_CELLS and (row_offset % 2 or column_offset % 2):
                continue
            radius = max(radius - 2, 0)  # the previous cell is at most 2 columns away
            while radius < SEARCH_RADIUS_CELLS and _sum_square(sums, DENSITY, i, j, radius) < target_count:
                radius += 1
            inner_count = _sum_square(sums, DENSITY, i, j, radius - 1) if radius else 0.0
            inner_mass = _sum_square(sums, UNSEEN_MASS, i, j, radius - 1) if radius else 0.0
            ring_count = _sum_square(sums, DENSITY, i, j, radius) - inner_count
            ring_mass = _sum_square(sums, UNSEEN_MASS, i, j, radius) - inner_mass
            ring_fraction = max(min((target_count - inner_count) / (ring_count + 1e-9), 1.0), 0.0)
            share, index = (inner_mass + ring_fraction * ring_mass) / total_mass, len(locations)
            is_own_cell = i == j == SEARCH_RADIUS_CELLS
            share *= 1 + 0.05 * is_own_cell  # among nearly equal searches, the truck's position is the safest
            while index and share > locations[index - 1].share:
                index -= 1
                if index + 1 < len(locations):
                    locations[index + 1] = locations[index]
            if index < len(locations):
                centre = position if is_own_cell else market_memory.get_cell_centre(grid, south + i, west + j)
                locations[index].lat, locations[index].lng = centre
                locations[index].share = share


@jitable
def find_best_place(grid: Record, position: LatLng, minute: int, yuan_per_km: float) -> LatLng:
    """Return the position, possibly the given one, with the highest place value less driving cost."""
    row, column = market_memory.get_cell(grid, position[0], position[1])
    earlier, later, later_share = market_memory.get_phases(minute)
    values = grid.place_yuan[later if later_share > 0.5 else earlier]
    best_yuan, best_position = -np.inf, position
    for i in range(row - SEARCH_RADIUS_CELLS, row + SEARCH_RADIUS_CELLS + 1):
        for j in range(column - SEARCH_RADIUS_CELLS, column + SEARCH_RADIUS_CELLS + 1):
            if market_memory.is_on_grid(i, j) and values[i, j] > best_yuan:
                km = np.sqrt(
                    ((i - row) * grid.cell_height_km) ** 2 + ((j - column) * grid.cell_width_km) ** 2
                )
                if values[i, j] - yuan_per_km * km > best_yuan:
                    best_yuan = values[i, j] - yuan_per_km * km
                    best_position = market_memory.get_cell_centre(grid, i, j) if km else position
    return best_position
