"""The market memory: a grid of where and when cargo is listed, filled from the driver's own searches.

A listing has the weight exp(surplus / spread), where its surplus is its value to a driver at its pickup.
`place_values` turns the weights into the value of each place, and `search_selection` into that of a search.
"""

import math

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.domain.clock import DAY_MINUTES
from fleet.geo.coordinates import KM_PER_DEGREE

GRID_SIZE = 40
CELLS_PER_HAUL = 7
"""The mean haul in grid cells, so that the grid contains nearly every drop."""
MARGIN_CELLS = 4
"""The grid moves to keep the driver at least this far from its edge."""
SEARCH_RADIUS_CELLS = 9
"""The area in which the driver may search extends this many cells to each side of it."""
BASE_LAT_DEGREES, BASE_LNG_DEGREES = 0.09, 0.1
"""The size of a cell at level 0, about 10 km. Each level doubles its area."""
PHASE_COUNT = 4
"""Values that depend on the time of day are held for this many times, and interpolated between them."""
ACTIVITY_PRIOR_SEARCHES = 3
"""The pseudo-count that keeps an hour's activity near 1 until it has been observed."""
_CELLS = (GRID_SIZE, GRID_SIZE)

MARKET_GRID = np.dtype(
    [
        ("level", "i8"),
        ("south", "i8"),  # the position of cell [0, 0], in cells from the equator and from Greenwich
        ("west", "i8"),
        ("cell_lat_degrees", "f8"),  # 0 until the grid is first positioned
        ("cell_lng_degrees", "f8"),
        ("cell_height_km", "f8"),
        ("cell_width_km", "f8"),
        ("turnover_minutes", "f8"),  # see `MarketScales`
        ("activity_sum", "f8", 24),  # by hour: the sum over searches of listings found / listings expected
        ("activity_count", "f8", 24),
        # Observations. A search adds its hour's activity to the `exposure` of each cell that it covers.
        ("exposure", "f4", _CELLS),
        ("drops", "f4", _CELLS),
        ("pickups", "f4", _CELLS),
        ("weight_sum", "f4", _CELLS),  # of the listings counted in `pickups`
        ("fare_count", "f4", (PHASE_COUNT, *_CELLS)),  # the listings that were seen for the first time
        ("premium_sum", "f4", (PHASE_COUNT, *_CELLS)),  # of `get_fare_premium` for those listings
        ("search_stamp", "f4", _CELLS),  # the minute of the last search plus STAMP_OFFSET_MINUTES
        # Estimates, which `update_place_values` computes.
        ("density", "f4", _CELLS),  # the number of listings that a typical search finds in the cell
        ("mass", "f4", (PHASE_COUNT, *_CELLS)),  # their total weight, relative to a mean listing's
        ("place_yuan", "f4", (PHASE_COUNT, *_CELLS)),  # the value of being there, relative to a mean drop
        ("decay", "f4", (SEARCH_RADIUS_CELLS + 1,) * 2),  # the factor on a mass that many cells away
    ]
)
ESTIMATE_BYTES = sum(MARKET_GRID[name].itemsize for name in ("density", "mass", "place_yuan", "decay"))
_COUNT_LAYERS = ("drops", "pickups", "weight_sum", "fare_count", "premium_sum")
OBSERVED_LAYERS = ("exposure", "search_stamp", *_COUNT_LAYERS)
STAMP_OFFSET_MINUTES = 100 * DAY_MINUTES
"""It makes a stamp of 0 mean a search long before the run."""


def choose_level(grid: np.void, haul_km: float) -> int:
    """Return the level that suits a mean haul of `haul_km`, or the grid's own if it is within a factor 2."""
    level = 2 * math.log2(haul_km / CELLS_PER_HAUL / (BASE_LAT_DEGREES * KM_PER_DEGREE))
    is_close = grid["cell_lat_degrees"] and abs(level - grid["level"]) < 2
    return int(grid["level"]) if is_close else round(level)


def position_grid(grid: np.void, level: int, lat: float, lng: float) -> bool:
    """Give `grid` the cells of `level`, and move it as little as possible to contain a position.

    Each cell takes the observations of the old cell that contains its centre, in proportion to its area.

    Returns:
        Whether the cells have changed, which outdates the grid's estimates.
    """
    cell_degrees = BASE_LAT_DEGREES * 2 ** (level / 2), BASE_LNG_DEGREES * 2 ** (level / 2)
    driver_cell = math.floor(lat / cell_degrees[0]), math.floor(lng / cell_degrees[1])
    is_new, old_corner = not grid["cell_lat_degrees"], [int(grid["south"]), int(grid["west"])]
    corner = [index - GRID_SIZE // 2 for index in driver_cell]
    if level == grid["level"] and not is_new:
        corner = [
            min(max(edge, index - GRID_SIZE + 1 + MARGIN_CELLS), index - MARGIN_CELLS)
            for edge, index in zip(old_corner, driver_cell, strict=True)
        ]
        if corner == old_corner:
            return False
    ratio = 2 ** ((level - grid["level"]) / 2)
    centres = np.add.outer(corner, np.arange(GRID_SIZE)) + 0.5
    sources = np.floor(centres * ratio).astype(int) - np.array(old_corner)[:, None]
    rows, columns = clipped = sources.clip(0, GRID_SIZE - 1)
    is_retained = np.outer(*(sources == clipped)) & (not is_new)
    for name in OBSERVED_LAYERS if grid["exposure"].any() else ():
        factor = np.float32(ratio**2 if name in _COUNT_LAYERS else 1)
        grid[name] = np.where(is_retained, grid[name].take(rows, -2).take(columns, -1) * factor, 0)
    grid["level"], grid["south"], grid["west"] = level, corner[0], corner[1]
    grid["cell_lat_degrees"], grid["cell_lng_degrees"] = cell_degrees
    lng_scale = max(math.cos(math.radians(lat)), 0.1)
    grid["cell_height_km"], grid["cell_width_km"] = np.multiply(cell_degrees, KM_PER_DEGREE) * (1, lng_scale)
    return True


@jitable
def get_cell(grid: Record, lat: float, lng: float) -> tuple[int, int]:
    """Return the row and the column of a position. They may be outside the grid."""
    north, east = int(np.floor(lat / grid.cell_lat_degrees)), int(np.floor(lng / grid.cell_lng_degrees))
    return north - grid.south, east - grid.west


@jitable
def get_cell_centre(grid: Record, row: int, column: int) -> tuple[float, float]:
    """Return the centre of a cell as a valid latitude and longitude."""
    lat = (grid.south + row + 0.5) * grid.cell_lat_degrees
    lng = (grid.west + column + 0.5) * grid.cell_lng_degrees
    return min(max(lat, -90.0), 90.0), (lng + 180) % 360 - 180


@jitable
def is_on_grid(row: int, column: int) -> bool:
    return 0 <= row < GRID_SIZE and 0 <= column < GRID_SIZE


@jitable
def get_phases(minute: int) -> tuple[int, int, float]:
    """Return the phases before and after `minute`, and the later one's share in an interpolation."""
    phase, remainder = divmod(minute * PHASE_COUNT, DAY_MINUTES)
    return phase % PHASE_COUNT, (phase + 1) % PHASE_COUNT, remainder / DAY_MINUTES


@jitable
def get_place_value(grid: Record, lat: float, lng: float, minute: int) -> float:
    """Return a position's `place_yuan` at `minute`. Outside the grid, it is that of the nearest cell."""
    row, column = get_cell(grid, lat, lng)
    row, column = min(max(row, 0), GRID_SIZE - 1), min(max(column, 0), GRID_SIZE - 1)
    earlier, later, share = get_phases(minute)
    return (1 - share) * grid.place_yuan[earlier, row, column] + share * grid.place_yuan[later, row, column]


@jitable
def get_activity(grid: Record, minute: int) -> float:
    """Return the number of live listings at this hour of the day, relative to a typical hour."""
    hour, prior = minute % DAY_MINUTES // 60, ACTIVITY_PRIOR_SEARCHES
    return (grid.activity_sum[hour] + prior) / (grid.activity_count[hour] + prior)


@jitable
def get_unseen_share(grid: Record, row: int, column: int, minute: int) -> float:
    """Return the share of a cell's listings that have appeared since the driver last searched it."""
    age_minutes = max(minute + STAMP_OFFSET_MINUTES - grid.search_stamp[row, column], 0.0)
    return age_minutes / (age_minutes + grid.turnover_minutes)


@jitable
def record_coverage(grid: Record, lat: float, lng: float, radius_km: float, minute: int, count: int) -> None:
    """Record that a search returned all listings within `radius_km`, and that there were `count` of them."""
    row, column = get_cell(grid, lat, lng)
    row_radius = int(min(radius_km / grid.cell_height_km, GRID_SIZE)) + 1
    column_radius = int(min(radius_km / grid.cell_width_km, GRID_SIZE)) + 1
    activity, expected_count = get_activity(grid, minute), 0.0
    for i in range(max(row - row_radius, 0), min(row + row_radius + 1, GRID_SIZE)):
        north_km = ((grid.south + i + 0.5) - lat / grid.cell_lat_degrees) * grid.cell_height_km
        for j in range(max(column - column_radius, 0), min(column + column_radius + 1, GRID_SIZE)):
            east_km = ((grid.west + j + 0.5) - lng / grid.cell_lng_degrees) * grid.cell_width_km
            distance_km = np.sqrt(north_km * north_km + east_km * east_km)
            coverage = min((radius_km - distance_km) / grid.cell_height_km + 0.5, 1.0)
            if coverage > 0:
                grid.exposure[i, j] += coverage * activity
                expected_count += coverage * grid.density[i, j]
                # A partly covered cell gets the stamp of a full search that leaves the same share unseen.
                unseen = get_unseen_share(grid, i, j, minute) * (1 - coverage)
                grid.search_stamp[i, j] = (
                    minute + STAMP_OFFSET_MINUTES - grid.turnover_minutes * unseen / (1 - unseen)
                )
    if expected_count:
        # The limit keeps one search of an unexplored area from distorting its hour.
        ratio = min(max((count + 1) / (expected_count + 1), 1 / 3), 3.0)
        grid.activity_sum[minute % DAY_MINUTES // 60] += 1
        grid.activity_count[minute % DAY_MINUTES // 60] += 1 / ratio
