"""An upper bound on a driver's net: perfect foresight, a private market and no preferences.

Driving-hour law, lateness charges and cancellations are ignored too, as they only lower a net. The minutes
and the costs of notes count.

This is a backward labelling algorithm. A label is a listing, the latest minute to load it, and the net
of that haul and the best sequence of hauls after it. A label is dominated, and discarded, if a driver
could drive from its pickup to that of a better label in time.

Each label tracks which of its listings could also have been hauled earlier, so that none is counted
twice. Beyond MAX_TRACKED_LOADS of those, or beyond MAX_EXACT_LABELS labels, tracking stops, which can
only raise the bound.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fleet.core.errors import FleetError
from fleet.core.jit import Record, jitable, kernel
from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.hauls import get_loaded_km
from fleet.domain.world_settings import WorldSettings
from fleet.engine.stop_points import list_stop_points
from fleet.geo.coordinates import to_unit_vector
from fleet.geo.travel import TravelModel, get_leg, is_beyond_reach
from fleet.geo.travel_builder import load_roads
from fleet.geo.travel_relaxation import relax_travel_model
from fleet.preferences.drivers import Driver

MAX_TRACKED_LOADS = 6
MAX_EXACT_LABELS, MAX_LABELS = 100_000, 2_000_000
MAX_DISTINCT_COSTS = 4
_CACHE_CELLS, _CACHE_CELL_DEGREES = 64, 0.1

_LOAD = np.dtype(
    [
        *((name, "f8") for name in ("lat", "lng", "drop_lat", "drop_lng", "net_yuan")),
        *((name, "i8") for name in ("first_minute", "last_minute", "removed", "haul_minutes")),
    ]
)
"""A listing that the truck can haul, with the first and the last minute at which it can be loaded."""
_LABEL = np.dtype(
    [
        *((name, "f8") for name in ("lat", "lng", "x", "y", "z", "net_yuan")),
        ("max_net_yuan", "f8"),  # of this label and all before it in the array
        *((name, "i8") for name in ("latest_minute", "removed", "tracked_count")),
        ("tracked_loads", "i8", MAX_TRACKED_LOADS),
    ]
)


class _Problem(NamedTuple):
    travel: TravelModel
    """The model of empty drives, which obeys the triangle inequality."""
    cost_per_km: float
    max_tracked_loads: int
    dominator_cache: np.ndarray
    """For each cell of the map, the index of the label that last dominated another there."""


def compute_upper_bounds(
    cargo: Cargo, drivers: Sequence[Driver], world: WorldSettings, horizon: int
) -> list[float]:
    """Return each driver's bound in yuan for a run that ends at the minute `horizon`.

    If the fleet has more than MAX_DISTINCT_COSTS costs per kilometre, each is rounded down to one of them.

    Raises:
        FleetError: The market needs more than MAX_LABELS labels.
    """
    costs = np.unique([driver.cost_per_km for driver in drivers])
    costs = costs[:: -(-len(costs) // MAX_DISTINCT_COSTS)]
    labels_by_truck: dict[tuple[float, bytes], np.ndarray] = {}
    travel, listings, bounds = world.travel, cargo.listings, []
    if cargo.has_note_effects:
        listings, effects = listings.copy(), cargo.read_note_effects()
        listings["haul_minutes"] += effects["minutes"]
        listings["price_yuan"] -= effects["cost_yuan"]
    loaded_km = get_loaded_km(travel, cargo.listings["road_km"], cargo.listings["haul_km"])
    if world.roads and travel.roads:
        network = load_roads(world.roads, world.speed_kmh)
        travel = relax_travel_model(network, travel.roads, *list_stop_points(cargo, drivers))
    for driver in drivers:
        cost_per_km = float(costs[costs <= driver.cost_per_km][-1])
        truck_mask = cargo.vocabulary.get_truck_mask(world.get_checked_vehicle(driver.vehicle))
        if (key := (cost_per_km, truck_mask.tobytes())) not in labels_by_truck:
            cache = np.zeros((_CACHE_CELLS, _CACHE_CELLS), np.int64)
            problem = _Problem(travel, cost_per_km, MAX_TRACKED_LOADS, cache)
            loads = _select_loads(listings, truck_mask, loaded_km * cost_per_km, horizon)
            labels_by_truck[key] = _compute_labels(loads, problem, horizon)
        labels = labels_by_truck[key]
        start = driver.current_lat, driver.current_lng
        km, minutes = get_leg(travel, *start, labels["lat"], labels["lng"])
        nets = labels["net_yuan"] - km * cost_per_km
        best_yuan = float(nets.max(where=minutes <= labels["latest_minute"], initial=0.0))
        bounds.append(best_yuan - driver.cost_per_day * (horizon // DAY_MINUTES))
    return bounds


def _select_loads(
    listings: np.ndarray, truck_mask: np.ndarray, haul_cost_yuan: np.ndarray, horizon: int
) -> np.ndarray:
    first_minute = np.maximum(np.maximum(listings["opens"], listings["created"]), 0)
    last_minute = np.minimum(listings["closes"], horizon - listings["haul_minutes"])
    is_feasible = truck_mask[listings["trucks"]] & (first_minute <= last_minute)
    is_feasible &= listings["removed"] >= listings["created"].clip(0)
    columns = {
        "lat": listings["pickup_lat"],
        "lng": listings["pickup_lng"],
        "net_yuan": listings["price_yuan"] - haul_cost_yuan,
        "first_minute": first_minute,
        "last_minute": last_minute,
        **{name: listings[name] for name in ("drop_lat", "drop_lng", "removed", "haul_minutes")},
    }
    loads = np.empty(np.count_nonzero(is_feasible), _LOAD)
    for name, column in columns.items():
        loads[name] = column[is_feasible]
    return loads


def _compute_labels(loads: np.ndarray, problem: _Problem, horizon: int) -> np.ndarray:
    """Return the undominated labels, latest first.

    Time is processed backwards in buckets no longer than the shortest haul, so a bucket's labels extend
    only those of later buckets.
    """
    bucket_minutes = max(1, int(loads["haul_minutes"].min(initial=120)))
    labels, candidates, label_count = np.empty(MAX_LABELS, _LABEL), np.empty(MAX_LABELS, _LABEL), 0
    load_order = np.argsort(-loads["last_minute"], kind="stable")
    sort_keys, first_minutes = -loads["last_minute"][load_order], loads["first_minute"].copy()
    active_loads, activated_count = load_order[:0], 0
    for start in range(horizon // bucket_minutes * bucket_minutes, -1, -bucket_minutes):
        end = start + bucket_minutes - 1
        new_loads = load_order[activated_count : np.searchsorted(sort_keys, -start, "right")]
        activated_count += len(new_loads)
        active_loads = np.concatenate([active_loads[first_minutes[active_loads] <= end], new_loads])
        count = _extend_labels(loads, active_loads, start, end, labels[:label_count], problem, candidates)
        if label_count + count >= MAX_LABELS:
            raise FleetError(f"the bound needs more than {MAX_LABELS:,} labels; use fewer days")
        order = np.lexsort((-candidates["net_yuan"][:count], -candidates["latest_minute"][:count]))
        label_count = _append_undominated(candidates, order, labels, label_count, problem)
        if label_count >= MAX_EXACT_LABELS:
            problem = problem._replace(max_tracked_loads=0)
    return labels[:label_count].copy()


@jitable
def _tracks_load(label: Record, load_index: int) -> bool:
    is_tracked = False
    for index in range(label.tracked_count):
        is_tracked |= label.tracked_loads[index] == load_index
    return is_tracked


@jitable
def _is_too_far(
    problem: _Problem, vector: tuple[float, float, float], label: Record, yuan: float, minutes: int
) -> bool:
    """Return whether the drive from `vector` to `label` certainly exceeds `yuan` or `minutes`."""
    label_vector = label.x, label.y, label.z
    return is_beyond_reach(problem.travel, vector, label_vector, problem.cost_per_km, yuan, minutes)


@jitable
def _dominates_label(other: Record, label: Record, problem: _Problem) -> bool:
    spare_yuan, spare_minutes = other.net_yuan - label.net_yuan, other.latest_minute - label.latest_minute
    if _is_too_far(problem, (label.x, label.y, label.z), other, spare_yuan, spare_minutes):
        return False
    if other.removed < min(label.removed, label.latest_minute):
        return False
    for index in range(min(other.tracked_count, problem.max_tracked_loads)):
        if not _tracks_load(label, other.tracked_loads[index]):
            return False
    km, minutes = get_leg(problem.travel, label.lat, label.lng, other.lat, other.lng)
    return other.net_yuan - km * problem.cost_per_km >= label.net_yuan and minutes <= spare_minutes


@jitable
def _is_dominated(label: Record, labels: np.ndarray, label_count: int, problem: _Problem) -> bool:
    north, east = int(label.lat / _CACHE_CELL_DEGREES), int(label.lng / _CACHE_CELL_DEGREES)
    cell = north % _CACHE_CELLS, east % _CACHE_CELLS
    if label_count and _dominates_label(labels[problem.dominator_cache[cell]], label, problem):
        return True
    for index in range(label_count - 1, -1, -1):
        if labels[index].max_net_yuan < label.net_yuan:
            break
        if _dominates_label(labels[index], label, problem):
            problem.dominator_cache[cell] = index
            return True
    return label.net_yuan <= 0


@jitable
def _count_labels_from(labels: np.ndarray, minute: int) -> int:
    """Return how many labels can be loaded at `minute` or later, by binary search."""
    low, high = 0, len(labels)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if labels[middle].latest_minute >= minute else (low, middle)
    return high


@jitable
def _set_label(
    label: Record, load: Record, pickup: tuple[float, float, float], net_yuan: float, minute: int
) -> None:
    label.lat, label.lng, label.removed = load.lat, load.lng, load.removed
    label.x, label.y, label.z = pickup
    label.net_yuan, label.latest_minute, label.tracked_count = net_yuan, minute, 0


@kernel
def _extend_labels(
    loads: np.ndarray,
    load_indexes: np.ndarray,
    start: int,
    end: int,
    labels: np.ndarray,
    problem: _Problem,
    candidates: np.ndarray,
) -> int:
    """Prepend each load, loaded between `start` and `end`, to each label that can follow it.

    The undominated results are written to `candidates`, and their count is returned.
    """
    count = 0
    for load_index in load_indexes:
        load = loads[load_index]
        first_minute, last_minute = max(load.first_minute, start), min(load.last_minute, end)
        successor_count = _count_labels_from(labels, first_minute + load.haul_minutes)
        # Most loads are dominated even if the best of all labels follows at no cost.
        pickup = to_unit_vector(load.lat, load.lng)
        max_future_yuan = labels[successor_count - 1].max_net_yuan if successor_count else 0.0
        _set_label(candidates[count], load, pickup, load.net_yuan + max_future_yuan, last_minute)
        if _is_dominated(candidates[count], labels, len(labels), problem):
            continue
        # The best future that restricts neither the loading time nor earlier hauls. Worse ones are skipped.
        unrestricted_yuan, drop = -np.inf, to_unit_vector(load.drop_lat, load.drop_lng)
        for index in range(successor_count - 1, -2, -1):  # -1 stands for no successor
            future_yuan, latest_minute = 0.0, last_minute
            if index >= 0:
                successor = labels[index]
                if successor.max_net_yuan <= unrestricted_yuan:
                    break
                spare_yuan = successor.net_yuan - unrestricted_yuan
                spare_minutes = successor.latest_minute - first_minute - load.haul_minutes
                if _is_too_far(problem, drop, successor, spare_yuan, spare_minutes) or _tracks_load(
                    successor, load_index
                ):
                    continue
                km, minutes = get_leg(
                    problem.travel, load.drop_lat, load.drop_lng, successor.lat, successor.lng
                )
                future_yuan = successor.net_yuan - km * problem.cost_per_km
                latest_drop = min(successor.latest_minute - minutes, successor.removed)
                latest_minute = min(last_minute, latest_drop - load.haul_minutes)
            if (
                latest_minute < first_minute
                or future_yuan <= unrestricted_yuan
                or count + 1 == len(candidates)
            ):
                continue
            label = candidates[count]
            _set_label(label, load, pickup, load.net_yuan + future_yuan, latest_minute)
            inherited_count = labels[index].tracked_count if index >= 0 else 0
            for position in range(inherited_count + 1):
                tracked = labels[index].tracked_loads[position] if position < inherited_count else load_index
                earliest_drop = loads[tracked].first_minute + loads[tracked].haul_minutes
                if label.tracked_count < problem.max_tracked_loads and earliest_drop <= min(
                    latest_minute, load.removed
                ):
                    label.tracked_loads[label.tracked_count] = tracked
                    label.tracked_count += 1
            if latest_minute == last_minute and label.tracked_count == _tracks_load(label, load_index):
                unrestricted_yuan = future_yuan
            count += not _is_dominated(label, labels, len(labels), problem)
    return count


@kernel
def _append_undominated(
    candidates: np.ndarray, order: np.ndarray, labels: np.ndarray, count: int, problem: _Problem
) -> int:
    """Append the undominated `candidates`, in `order`, to `labels[:count]`, and return the new count."""
    for index in order:
        if not _is_dominated(candidates[index], labels, count, problem):
            labels[count] = candidates[index]
            previous_max_yuan = labels[count - 1].max_net_yuan if count else 0.0
            labels[count].max_net_yuan = max(labels[count].net_yuan, previous_max_yuan)
            count += 1
    return count
