"""Integer cells against pygeohash, and the grid's algorithms against linear scans."""

import numpy as np
import pygeohash
import pytest

from fleet.geo.coordinates import get_haversine_km
from fleet.siting import grid


def test_cell_centres_match_geohash_7_centres():
    rng = np.random.default_rng(0)
    lat = np.r_[rng.uniform(-90, 90, 300), 90, -90, 0]
    lng = np.r_[rng.uniform(-180, 180, 300), 180, -180, 0]
    centres = np.column_stack(grid.get_cell_centres(grid.get_cells(lat, lng)))
    for point, centre in zip(np.c_[lat, lng], centres, strict=True):
        assert tuple(centre) == pytest.approx(pygeohash.decode_exactly(grid.encode_geohash(*point))[:2])


def test_blocks_map_one_to_one_to_geohash_5_cells():
    lat, lng = np.random.default_rng(0).uniform(35, 35.2, (2, 300))
    blocks = grid.get_blocks(grid.get_cells(lat, lng))
    geohashes = [grid.encode_geohash(*point)[:5] for point in np.c_[lat, lng]]
    assert len(set(zip(blocks, geohashes, strict=True))) == len(set(blocks)) == len(set(geohashes))


@pytest.mark.parametrize(("mean_lat", "radius_metres"), [(0, 0), (23, 220), (35, 1000), (-60, 500)])
def test_sum_within_matches_linear_scan(mean_lat, radius_metres):
    rng = np.random.default_rng(1)
    cells = grid.get_cells(rng.normal(mean_lat, 0.006, 400), rng.normal(100, 0.006, 400))
    values, (lat, lng) = rng.random((400, 2)), grid.get_cell_centres(cells)
    is_in_range = get_haversine_km(lat[:, None], lng[:, None], lat, lng) * 1000 <= radius_metres
    sums = grid.CellPrefixSums(cells, values).sum_within(cells, radius_metres)
    np.testing.assert_allclose(sums, is_in_range @ values)


def test_select_spaced_skips_point_near_better_point():
    points = grid.to_cartesian(np.array([0, 0.001, 0.01, 0.02]), np.zeros(4))
    assert grid.select_spaced(points, np.array([3, 4, 1, 2]), max_count=9, spacing_metres=500) == [1, 3, 2]
