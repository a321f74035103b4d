"""The suites `loading` and `searches`: reading a cargo file, and the index beside two simple baselines."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.spatial import cKDTree

from fleet.domain.clock import DAY_MINUTES
from fleet.engine.inline import run_inline
from fleet.geo.coordinates import to_unit_vector
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.market.event_keys import MINUTE_SHIFT
from fleet.market.index import SpatiotemporalIndex
from fleet.market.market import Market
from fleet.market.requests import SearchRequest
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from sims.bench.harness import CaseResult, Harness, Metrics, time_call

DAYS = 31
SAMPLED_MINUTE_COUNT = 600
"""The baselines are slow, so they are timed on this many minutes, spread over the month."""


class _RecordedSearch(NamedTuple):
    minute: int
    lat: float
    lng: float


def measure_loading(harness: Harness) -> Iterator[CaseResult]:
    """Measure the loading of the cargo file with an empty cache, and with a filled one."""

    def time_load(cache_directory: str | None = None) -> Metrics:
        with patch.dict(os.environ, FLEET_CACHE=cache_directory or harness.allocate_path()):
            seconds = time_call(lambda: load_cargo(CargoSettings(path=harness.cargo_path), None, DAYS, 0))
        return {"seconds": seconds, "passes": seconds / harness.pass_seconds}

    time_load(filled_cache := harness.allocate_path())
    yield harness.measure_case("first load", time_load)
    yield harness.measure_case("cached load", partial(time_load, filled_cache))


def measure_searches(harness: Harness) -> Iterator[CaseResult]:
    """Replay the searches of one run on markets of three densities, and for three result counts `k`."""
    file_listings = load_cargo(CargoSettings(path=harness.cargo_path), None, DAYS, 0).listings
    searches = _record_searches(harness)
    for density, k in ((0.1, 100), (1, 10), (1, 100), (1, 600), (10, 100)):
        listings = file_listings
        if density != 1:
            cargo_settings = CargoSettings(per_day=len(file_listings) / DAYS * density)
            listings = load_cargo(cargo_settings, None, DAYS, harness.settings.seed).listings
        case = partial(_time_search_methods, listings, searches, k)
        yield harness.measure_case(f"{len(listings):,} listings, k={k}", case)


def _record_searches(harness: Harness) -> list[_RecordedSearch]:
    """Run the largest fleet inline, and return its searches in order of time."""
    options = {"cargo": {"path": harness.cargo_path}, "drivers": {"count": max(harness.settings.fleets)}}
    scenario = Scenario.validate_input({**options, "seed": harness.settings.seed})
    inputs, searches, search_listings = RunInputs.from_scenario(scenario), [], Market.search_listings

    def record_search(market: Market, request: SearchRequest) -> object:
        searches.append(_RecordedSearch(request.event_key >> MINUTE_SHIFT, request.lat, request.lng))
        return search_listings(market, request)

    with patch.object(Market, "search_listings", record_search):
        run_inline(inputs.build_spec(scenario, inputs.parse_preferences(scenario)), inputs.cargo)
    return sorted(searches, key=lambda search: search.minute)


def _time_search_methods(listings: np.ndarray, searches: list[_RecordedSearch], k: int) -> Metrics:
    """Return the time of one search with the index, with a k-d tree and with a scan.

    The index's time includes building it. The baselines are given each minute's live listings at no cost,
    and the tree answers a minute's searches in one batch.
    """
    points = np.column_stack(to_unit_vector(listings["pickup_lat"], listings["pickup_lng"]))
    created, removed = listings["created"].copy(), listings["removed"].copy()
    batches = [(minute, list(batch)) for minute, batch in groupby(searches, lambda search: search.minute)]
    tree_seconds = scan_seconds = query_count = 0.0
    for minute, batch in batches[:: len(batches) // SAMPLED_MINUTE_COUNT + 1]:
        live_points = points[(created <= minute) & (minute <= removed)]
        if len(live_points) > k:
            queries = np.array([to_unit_vector(search.lat, search.lng) for search in batch])
            tree_seconds += time_call(_search_with_tree, live_points, queries, k)
            scan_seconds += time_call(_search_with_scan, live_points, queries, k)
            query_count += len(queries)
    return {
        "index_microseconds": time_call(_search_with_index, listings, searches, k) / len(searches) * 1e6,
        "ckdtree_microseconds": tree_seconds / max(query_count, 1) * 1e6,
        "scan_microseconds": scan_seconds / max(query_count, 1) * 1e6,
    }


def _search_with_index(listings: np.ndarray, searches: list[_RecordedSearch], k: int) -> None:
    index = SpatiotemporalIndex(listings, (DAYS + 1) * DAY_MINUTES)
    claim_keys = np.zeros(len(listings), np.int64)
    for search in searches:
        index.find_nearest(search.lat, search.lng, k, search.minute, claim_keys, 0)


def _search_with_tree(points: np.ndarray, queries: np.ndarray, k: int) -> None:
    cKDTree(points, balanced_tree=False, compact_nodes=False).query(queries, k)


def _search_with_scan(points: np.ndarray, queries: np.ndarray, k: int) -> None:
    for query in queries:
        negative_cosines = -(points @ query)  # between unit vectors, these sort like distances
        nearest_rows = negative_cosines.argpartition(k)[:k]
        nearest_rows[negative_cosines[nearest_rows].argsort()]
