"""A driver's observation as a vector. It is computed only from the driver's `View` and its search results."""

import numpy as np

from fleet.core.jit import Record, jitable, kernel
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.hauls import get_late_charge, get_loaded_km
from fleet.domain.records import STEP, Outcome
from fleet.domain.regulation import DutyState, Regulation, schedule_take
from fleet.envs.ledger_cache import LedgerCache
from fleet.geo.coordinates import get_haversine_km
from fleet.geo.travel import TravelModel, get_leg
from fleet.policies.view import View
from fleet.preferences.ledger import RULE_STATE, LedgerArrays, price_step, record_step

WAIT_MINUTES = (15, 60, 240, 480)
"""The waits that the discrete action space offers, and whose fines the observation shows."""

DRIVER_FEATURES = (
    *(f"wait_{minutes}_fine" for minutes in WAIT_MINUTES),
    "elapsed_share",
    "time_remaining",
    "hour_sine",
    "hour_cosine",
    "is_weekend",
    "distance_from_start",
    "search_radius",
    "open_share",
    "driven_share",
    "last_take_failed",
)
CANDIDATE_FEATURES = (
    "fine",
    "is_present",
    "net_rate",
    "net",
    "duration",
    "idle_share",
    "deadhead_share",
    "drop_distance",
    "has_note",
)
"""An observation has DRIVER_FEATURES, and then these for each candidate. See docs/environments.md."""

_WAIT_COUNT, _DRIVER_SIZE, _CANDIDATE_SIZE = len(WAIT_MINUTES), len(DRIVER_FEATURES), len(CANDIDATE_FEATURES)
_CANDIDATE_VALUE = np.dtype(
    [
        *((name, "f8") for name in ("net_yuan", "net_rate", "pickup_km", "haul_km")),
        *((name, "i4") for name in ("listing_index", "arrived", "ended")),
    ],
    align=True,
)
_MEMORY = np.dtype(
    [
        *((name, "f8") for name in ("start_lat", "start_lng", "cost_per_km", "late_share_per_hour")),
        *((name, "i8") for name in ("horizon", "start_weekday", "listing_count", "recorded_step_count")),
        # The means over every listing that the driver has seen. The first three are the features' units.
        *((name, "f8") for name in ("fare_yuan", "haul_minutes", "haul_km", "center_lat", "center_lng")),
    ]
)


def get_observation_size(candidate_count: int) -> int:
    return _DRIVER_SIZE + candidate_count * _CANDIDATE_SIZE


class Observer:
    """Builds one driver's observations during one episode.

    A candidate is one of the listings with the highest net per minute among those that the driver can haul.

    Attributes:
        start_position: The latitude and longitude at which the episode began.
        candidate_count: The number of candidates in the latest observation.
    """

    def __init__(self, view: View, max_candidate_count: int, ledgers: LedgerCache) -> None:
        self._view, self._ledgers, self._size = view, ledgers, get_observation_size(max_candidate_count)
        self.start_position, self.candidate_count = (view.lat, view.lng), 0
        # The step that each wait would add, and then that of each candidate.
        self._steps = np.zeros(_WAIT_COUNT + max_candidate_count, STEP)
        self._values, self._memory = np.zeros(max_candidate_count, _CANDIDATE_VALUE), np.zeros(1, _MEMORY)
        self._candidate_rows = self._steps[_WAIT_COUNT:]["listing"]["row"]
        clock, costs = view.context.clock, (view.truck.cost_per_km, view.context.world.late_share_per_hour)
        means = 1, 1, 1, *self.start_position
        self._memory[0] = *self.start_position, *costs, clock.horizon, clock.start.weekday(), 0, 0, *means
        # Numba dispatches much faster on plain tuples than on named ones.
        self._travel, self._regulation = tuple(view.context.travel), tuple(view.context.regulation)
        self._scratch_state = np.empty(1, RULE_STATE)
        self._replace_ledger()

    @property
    def candidate_steps(self) -> np.ndarray:
        """The STEP record that the driver expects from each candidate of the latest observation."""
        return self._steps[_WAIT_COUNT : _WAIT_COUNT + self.candidate_count]

    @property
    def center_position(self) -> tuple[float, float]:
        """The mean pickup of the listings that the driver has seen, or else its start position."""
        return self._memory["center_lat"].item(), self._memory["center_lng"].item()

    def list_candidate_rows(self, padding: int) -> np.ndarray:
        """Return each candidate's row, followed by `padding` for each absent candidate."""
        rows = self._candidate_rows.copy()
        rows[self.candidate_count :] = padding
        return rows

    def get_candidate_row(self, index: int) -> int:
        return self._candidate_rows.item(index)

    def build_observation(self, listings: np.ndarray) -> np.ndarray:
        """Return the features of the driver's state and of its latest search result, `listings`."""
        view, observation = self._view, np.zeros(self._size, np.float32)
        if len(view.known) > self._known_count:
            self._replace_ledger()
        self.candidate_count = _fill_observation(
            observation,
            self._steps,
            self._values,
            self._memory,
            listings,
            view.steps,
            view.truck_mask,
            (view.lat, view.lng, view.step_start_minute, view.minute),
            self._travel,
            self._regulation,
            view.duty[:],
            self._ledger_arrays,
            self._scratch_state,
        )
        return observation

    def _replace_ledger(self) -> None:
        """Start a ledger of the known preferences. Like the scorer's, it is given the log from its start."""
        readings = [preference.reading for preference in self._view.known]
        self._ledger_arrays = self._ledgers.create_ledger(readings).packed_arrays
        self._known_count, self._memory["recorded_step_count"] = len(readings), 0


@jitable
def _squash(ratio: float) -> float:
    """Map any number monotonically into (-1, 1), so that 1 gives 0.5."""
    return ratio / (1 + abs(ratio))


@jitable
def _wrap_longitude(degrees: float) -> float:
    return degrees - 360 * (degrees > 180) + 360 * (degrees < -180)


@jitable
def _update_means(memory: Record, listings: np.ndarray) -> None:
    fare_yuan = haul_minutes = haul_km = north_degrees = east_degrees = 0.0
    for index in range(len(listings)):
        listing = listings[index]
        fare_yuan += listing.price_yuan - memory.fare_yuan
        haul_minutes += listing.haul_minutes - memory.haul_minutes
        haul_km += listing.haul_km - memory.haul_km
        north_degrees += listing.pickup_lat - memory.center_lat
        east_degrees += _wrap_longitude(listing.pickup_lng - memory.center_lng)
    memory.listing_count += len(listings)
    count = max(memory.listing_count, 1)
    memory.fare_yuan = max(memory.fare_yuan + fare_yuan / count, 1e-6)
    memory.haul_minutes = max(memory.haul_minutes + haul_minutes / count, 1.0)
    memory.haul_km = max(memory.haul_km + haul_km / count, 1e-3)
    memory.center_lat += north_degrees / count
    memory.center_lng = _wrap_longitude(memory.center_lng + east_degrees / count)


@jitable
def _fill_waits(steps: np.ndarray, position: tuple[float, float, int, int]) -> None:
    lat, lng, step_start_minute, minute = position
    for index in range(_WAIT_COUNT):
        step = steps[index]
        step.began, step.acted, step.arrived = step_start_minute, minute, minute
        step.ended = minute + WAIT_MINUTES[index]
        step.from_lat, step.from_lng, step.to_lat, step.to_lng = lat, lng, lat, lng


@jitable
def _rank_candidates(
    steps: np.ndarray,
    values: np.ndarray,
    wait: Record,
    memory: Record,
    listings: np.ndarray,
    truck_mask: np.ndarray,
    travel: TravelModel,
    regulation: Regulation,
    duty: DutyState,
) -> tuple[int, int]:
    """Fill `steps` and `values` with the candidates, best first. `wait` is a STEP record that starts now.

    Returns:
        The number of candidates, and the number of listings that fit the truck and can still be claimed.
    """
    minute, count, open_count = wait.acted, 0, 0
    for index in range(len(listings)):
        listing = listings[index]
        if (
            not truck_mask[listing.trucks]
            or listing.removed < minute
            or listing.closes < max(listing.opens, minute)
        ):
            continue
        open_count += 1
        haul_km = get_loaded_km(travel, listing.road_km, listing.haul_km)
        net_yuan = listing.price_yuan - memory.cost_per_km * haul_km
        min_minutes = max(max(listing.opens - minute, 0) + listing.haul_minutes, 1)
        if count == len(steps) and max(net_yuan, 0) <= values[-1].net_rate * min_minutes:
            continue  # it would not be a candidate even with no empty drive
        pickup_km, minutes = get_leg(
            travel, wait.from_lat, wait.from_lng, listing.pickup_lat, listing.pickup_lng, minute
        )
        meets_load_window, arrived, ended, _ = schedule_take(
            regulation, duty, minute, minutes, listing.opens, listing.closes, listing.haul_minutes
        )
        if not meets_load_window or ended > memory.horizon:
            continue
        net_yuan -= memory.cost_per_km * pickup_km
        net_yuan -= get_late_charge(memory.late_share_per_hour, listing.price_yuan, listing.deadline, ended)
        net_rate, rank = net_yuan / max(ended - minute, 1), count
        count = min(count + 1, len(steps))
        while rank > 0 and values[rank - 1].net_rate < net_rate:
            if rank < len(steps):
                values[rank] = values[rank - 1]
            rank -= 1
        if rank < len(steps):
            value = values[rank]
            value.net_yuan, value.net_rate, value.listing_index = net_yuan, net_rate, index
            value.pickup_km, value.haul_km, value.arrived, value.ended = pickup_km, haul_km, arrived, ended
    for rank in range(count):
        steps[rank] = wait
        step, value, listing = steps[rank], values[rank], listings[values[rank].listing_index]
        step.outcome, step.listing = Outcome.HAULED, listing
        step.to_lat, step.to_lng = listing.drop_lat, listing.drop_lng
        step.deadhead_km, step.haul_km = value.pickup_km, value.haul_km
        step.arrived, step.ended = value.arrived, value.ended
    return count, open_count


@jitable
def _get_candidate_features(step: Record, value: Record, memory: Record) -> tuple[float, ...]:
    """Return CANDIDATE_FEATURES, with no fine."""
    duration_minutes = max(step.ended - step.acted, 1)
    drop_km = get_haversine_km(step.to_lat, step.to_lng, memory.center_lat, memory.center_lng)
    return (
        0.0,
        1.0,
        _squash(value.net_rate * memory.haul_minutes / memory.fare_yuan),
        _squash(value.net_yuan / memory.fare_yuan),
        _squash(duration_minutes / memory.haul_minutes),
        max(step.listing.opens - step.arrived, 0) / duration_minutes,
        step.deadhead_km / max(step.deadhead_km + step.haul_km, 1e-9),
        _squash(drop_km / memory.haul_km),
        1.0 * (step.listing.notes != 0),
    )


@kernel
def _fill_observation(
    observation: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    memories: np.ndarray,
    listings: np.ndarray,
    log: np.ndarray,
    truck_mask: np.ndarray,
    position: tuple[float, float, int, int],
    travel_fields: tuple,
    regulation_fields: tuple,
    duty_fields: tuple,
    ledger_arrays: tuple,
    scratch_state: np.ndarray,
) -> int:
    """Fill `observation`, `steps` and `values`, and return the number of candidates."""
    travel, regulation = TravelModel(*travel_fields), Regulation(*regulation_fields)
    duty, ledger = DutyState(*duty_fields), LedgerArrays(*ledger_arrays)
    memory, (lat, lng, _, minute) = memories[0], position
    _update_means(memory, listings)
    _fill_waits(steps, position)
    candidate_count, open_count = _rank_candidates(
        steps[_WAIT_COUNT:], values, steps[0], memory, listings, truck_mask, travel, regulation, duty
    )
    radius_km, angle = 0.0, 2 * np.pi * (minute % DAY_MINUTES) / DAY_MINUTES
    if len(listings):
        radius_km = get_haversine_km(lat, lng, listings[-1].pickup_lat, listings[-1].pickup_lng)
    is_rested = minute - duty.last_drive_end >= regulation.daily_rest_minutes
    driver_features = (
        min(minute / memory.horizon, 1.0),
        _squash(max(memory.horizon - minute, 0) / memory.haul_minutes),
        np.sin(angle),
        np.cos(angle),
        1.0 * ((memory.start_weekday + minute // DAY_MINUTES) % 7 >= 5),
        _squash(get_haversine_km(lat, lng, memory.start_lat, memory.start_lng) / memory.haul_km),
        _squash(radius_km / memory.haul_km),
        open_count / max(len(listings), 1),
        0.0 if is_rested else duty.driven_since_daily_rest / regulation.daily_driving_minutes,
        1.0 * (len(log) > 0 and log[-1].outcome in (Outcome.GONE, Outcome.MISSED, Outcome.CANCELLED)),
    )
    for offset in range(len(driver_features)):
        observation[_WAIT_COUNT + offset] = driver_features[offset]
    for index in range(candidate_count):
        features = _get_candidate_features(steps[_WAIT_COUNT + index], values[index], memory)
        for offset in range(_CANDIDATE_SIZE):
            observation[_DRIVER_SIZE + index * _CANDIDATE_SIZE + offset] = features[offset]
    for index in range(memory.recorded_step_count, len(log)):
        record_step(ledger, log[index])
    memory.recorded_step_count = len(log)
    for index in range(_WAIT_COUNT + candidate_count):
        offset = index if index < _WAIT_COUNT else _DRIVER_SIZE + (index - _WAIT_COUNT) * _CANDIDATE_SIZE
        observation[offset] = _squash(price_step(ledger, steps[index], scratch_state) / memory.fare_yuan)
    return candidate_count
