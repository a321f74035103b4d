"""Decides whether a place lies in a region: by its name if that shows it, or else by its coordinates."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.geo.gazetteer import Gazetteer, Place
from fleet.geo.gazetteer.extent import contains_points, get_bounds

GRID_SIZE = 192
"""The number of rows, and of columns, in a grid."""
_MARGIN_DEGREES = 0.5  # a region extends beyond its outermost towns


class Bounds(NamedTuple):
    """The edges of a grid, in degrees."""

    south: float
    north: float
    west: float
    east: float


@cache
def _load_gazetteer() -> Gazetteer:
    return Gazetteer()


def get_region_bounds(region_name: str) -> Bounds | None:
    """Return a box around a region of the gazetteer, or None if the gazetteer has no point in it."""
    if not (bounds := get_bounds(_load_gazetteer().get_place(region_name))):
        return None
    return Bounds(*np.add(bounds, np.array([-1, 1, -1, 1]) * _MARGIN_DEGREES).tolist())


@cache
def get_grid_bounds(region_names: tuple[str, ...]) -> Bounds:
    """Return the smallest box around all the regions. At least one must have bounds."""
    souths, norths, wests, easts = zip(*filter(None, map(get_region_bounds, region_names)), strict=True)
    return Bounds(min(souths), max(norths), min(wests), max(easts))


@lru_cache(maxsize=256)
def build_region_grid(region_name: str, bounds: Bounds) -> np.ndarray:
    """Return whether the centre of each grid cell, in the order of `get_cell_index`, lies in the region."""
    fractions = (np.arange(GRID_SIZE) + 0.5) / GRID_SIZE
    lats = np.repeat(bounds.south + fractions * (bounds.north - bounds.south), GRID_SIZE)
    lngs = np.tile(bounds.west + fractions * (bounds.east - bounds.west), GRID_SIZE)
    return contains_points(_load_gazetteer().get_place(region_name), lats, lngs)


@lru_cache(maxsize=256)
def classify_place_names(region_name: str, place_names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each name shows that its place is in the region, and whether it leaves that undecided.

    A name is undecided if it is unknown, is ambiguous, or names an area that only overlaps the region.
    """
    region = _load_gazetteer().get_place(region_name)
    is_inside, is_undecided = np.zeros((2, len(place_names)), bool)
    for index, places in enumerate(_find_enclosing_places(place_names)):
        is_inside[index] = bool(places) and all(map(region.contains_place, places))
        may_overlap = (region.contains_place(place) or place.contains_place(region) for place in places)
        is_undecided[index] = not is_inside[index] and (not places or any(may_overlap))
    return is_inside, is_undecided


@lru_cache(maxsize=2)
def _find_enclosing_places(place_names: tuple[str, ...]) -> list[tuple[Place, ...]]:
    """Return the candidates for each name's place. A street such as 北京路 has none."""
    gazetteer, results = _load_gazetteer(), []
    for name in place_names:
        places = gazetteer.find_enclosing_places(name)
        is_certain = (
            name.isascii() or any(place.name in name for place in places) or gazetteer.find_places(name)
        )
        results.append(places if is_certain else ())
    return results


@jitable
def get_cell_index(bounds: Record, lat: float, lng: float) -> int:
    """Return the index of the cell that contains a point, or -1 if the point is outside `bounds`."""
    row = (lat - bounds.south) / (bounds.north - bounds.south) * GRID_SIZE
    column = (lng - bounds.west) / (bounds.east - bounds.west) * GRID_SIZE
    return int(row) * GRID_SIZE + int(column) if 0 <= row < GRID_SIZE and 0 <= column < GRID_SIZE else -1
