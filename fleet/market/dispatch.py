"""`platform=dispatch`: matches waiting drivers to open listings, one batch at a time."""

import numpy as np

from fleet.domain.actions import get_scan_minutes
from fleet.market.board import Board
from fleet.market.event_keys import get_minute_start_key
from fleet.market.mechanisms.loading import call_mechanism
from fleet.market.offer_log import OfferLog
from fleet.market.schedule import PlatformSchedule
from fleet.market.state import Offer

MAX_BATCH_DRIVERS = 500
"""More drivers are matched in successive strips from south to north, which bounds the solver's matrix."""


class Dispatcher:
    """Makes offers. It never offers a listing to the same driver twice."""

    def __init__(self, board: Board, schedule: PlatformSchedule, offer_log: OfferLog) -> None:
        self._board, self._schedule, self._offer_log = board, schedule, offer_log
        self._driver_count = len(board.terms.driver_arms)
        pair_keys = [offer.row * self._driver_count + offer.driver_index for offer in board.state.offers]
        self._offered_pair_keys = np.array(pair_keys, np.int64)
        """The pairs that have been offered, without most of those whose listing has since closed."""
        self._pool_sizes = np.array([variant.settings.candidates for variant in board.terms.variants])

    def make_offers(self, minute: int, driver_indexes: np.ndarray, open_rows: np.ndarray) -> list[Offer]:
        """Match the waiting `driver_indexes` to `open_rows`, and log and return the offers."""
        board, requests = self._board, self._board.state.last_requests
        offered_rows = self._offered_pair_keys // self._driver_count
        is_unclaimed = board.state.claim_keys[offered_rows] >= get_minute_start_key(minute)
        self._offered_pair_keys = self._offered_pair_keys[
            is_unclaimed & (board.last_minutes[offered_rows] >= minute)
        ]
        driver_indexes = driver_indexes[np.argsort(requests["lat"][driver_indexes], kind="stable")]
        offer_count = len(board.state.offers)
        for start in range(0, len(driver_indexes), MAX_BATCH_DRIVERS):
            drivers, rows = self._list_pairs(
                minute, driver_indexes[start : start + MAX_BATCH_DRIVERS], open_rows
            )
            scores = self._score_pairs(minute, drivers, rows)
            drivers, rows = _solve_assignment(drivers[scores > 0], rows[scores > 0], scores[scores > 0])
            # A driver that also gets the board can claim only after it has read that.
            scan_minutes = get_scan_minutes(requests["k"][drivers], board.context.world.scan_rate)
            held_until = (
                minute + scan_minutes * self._schedule.has_board[board.terms.driver_arms[drivers], minute]
            )
            for fields in zip(drivers.tolist(), rows.tolist(), held_until.tolist(), strict=True):
                self._offer_log.add_offer(Offer(minute, *fields))
            self._offered_pair_keys = np.append(self._offered_pair_keys, rows * self._driver_count + drivers)
        return board.state.offers[offer_count:]

    def _list_pairs(
        self, minute: int, driver_indexes: np.ndarray, open_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the drivers and the rows of the pairs that may be offered."""
        board, schedule, terms = self._board, self._schedule, self._board.terms
        if len(open_rows) <= self._pool_sizes.min():  # every listing is among the nearest
            drivers, rows = driver_indexes.repeat(len(open_rows)), np.tile(open_rows, len(driver_indexes))
            ranks = np.zeros(1)
        else:
            query = int(self._pool_sizes.max()), minute, board.state.claim_keys, get_minute_start_key(minute)
            positions = board.state.last_requests[["lat", "lng"]][driver_indexes].tolist()
            pools = [
                board.index.find_nearest(lat, lng, *query, row_mask=schedule.is_dispatched[arm])["row"]
                for (lat, lng), arm in zip(positions, terms.driver_arms[driver_indexes].tolist(), strict=True)
            ]
            drivers, rows = (
                driver_indexes.repeat(list(map(len, pools))),
                np.concatenate(pools, dtype=np.int64),
            )
            ranks = np.concatenate([np.arange(len(pool)) for pool in pools])
        arms = terms.driver_arms[drivers]
        variant_indexes = terms.variant_indexes[arms, rows]
        is_eligible = (minute % schedule.batch_minutes == 0)[variant_indexes] & schedule.is_dispatched[
            arms, rows
        ]
        is_eligible &= (ranks < self._pool_sizes[variant_indexes]) & (
            self._offer_log.held_until[rows] < minute
        )
        if len(self._offered_pair_keys):
            pair_keys, offered_keys = rows * self._driver_count + drivers, np.sort(self._offered_pair_keys)
            is_eligible &= offered_keys.take(offered_keys.searchsorted(pair_keys), mode="clip") != pair_keys
        return drivers[is_eligible], rows[is_eligible]

    def _score_pairs(self, minute: int, drivers: np.ndarray, rows: np.ndarray) -> np.ndarray:
        board, terms, scores = self._board, self._board.terms, np.zeros(len(rows))
        for variant, is_member in terms.group_by_variant(
            terms.variant_indexes[terms.driver_arms[drivers], rows]
        ):
            assert variant.matching
            members = drivers[is_member]
            lat, lng = (board.state.last_requests[name][members] for name in ("lat", "lng"))
            candidates = board.build_candidates(members, lat, lng, rows[is_member], minute)
            is_near = candidates.pickup_km <= (variant.settings.max_pickup_km or np.inf)
            values = call_mechanism(variant.matching.score_pairs, len(members), candidates, minimum=-np.inf)
            scores[is_member] = np.where(candidates.is_feasible & is_near, values, 0)
        return scores


def _solve_assignment(
    drivers: np.ndarray, rows: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the drivers and rows of the disjoint pairs whose positive `scores` have the highest sum."""
    from scipy.optimize import linear_sum_assignment  # the import takes 0.3 s, which other runs are spared

    distinct_drivers, driver_codes = np.unique(drivers, return_inverse=True)
    distinct_rows, row_codes = np.unique(rows, return_inverse=True)
    matrix = np.zeros((len(distinct_drivers), len(distinct_rows)))
    matrix[driver_codes, row_codes] = scores
    driver_codes, row_codes = linear_sum_assignment(matrix, maximize=True)
    is_pair = matrix[driver_codes, row_codes] > 0
    return distinct_drivers[driver_codes[is_pair]], distinct_rows[row_codes[is_pair]]
