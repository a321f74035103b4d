"""An index that finds the nearest live listings to a point at any minute.

A k-d tree over unit vectors partitions space, and time is cut into equal buckets. Each (time bucket,
leaf) cell lists the listings that are live at some minute of that bucket. Claims do not change it, so
searches may arrive in any order of time, which private markets, lagged searches and replay rely on.
"""

from typing import NamedTuple

import numpy as np

from fleet.core.jit import jitable, kernel
from fleet.domain.actions import MAX_SEARCH_SIZE
from fleet.domain.records import LISTING
from fleet.geo.coordinates import to_unit_vector
from fleet.market.event_keys import MAX_EVENT_KEY
from fleet.market.prefetch import prefetch_element

NO_ROWS = np.empty(0, np.int64)
_NO_MASK, _NO_MINUTES = np.empty(0, bool), np.empty(0, np.int32)

_POINT = np.dtype([("vector", "f8", 3), ("created", "i4"), ("removed", "i4")])
_SAMPLE_SIZE = 20_000
_LIVE_LISTINGS_PER_LEAF = 24
_BUCKETS_PER_LIFETIME = 3
_ROW_BITS = 25
_KEYS_PER_BUCKET = 3
_MIN_EXTRA_CANDIDATES = 24
"""A search discards all but its `k` best candidates whenever it has this many more than three times `k`."""
_MIN_HISTOGRAM_BINS = 16
_KEYS, _BUFFER, _OFFSETS, _STACK, _HISTOGRAM = _SCRATCH_ROWS = range(5)


class _IndexArrays(NamedTuple):
    """The leading arguments of `_search_tree`. Numba dispatches faster on arrays than on a tuple of them."""

    listings: np.ndarray
    points: np.ndarray
    boxes: np.ndarray  # [node, min or max, axis]; node 1 is the root, and n has the children 2n and 2n + 1
    cell_starts: np.ndarray  # offsets into `cell_rows`, by time bucket and leaf
    cell_rows: np.ndarray
    bucket_minutes: int


class SpatiotemporalIndex:
    """Indexes the pickups of `listings`. A search at `end_minute` or later finds nothing.

    Its arrays are read-only, so processes can search one copy in Ray's object store with the same kernel.
    """

    def __init__(self, listings: np.ndarray, end_minute: int) -> None:
        listings = _get_read_only_view(listings)
        points = np.empty(len(listings), _POINT)
        _fill_points(listings, points)
        sample = points[:: len(points) // _SAMPLE_SIZE + 1]
        lifetimes = (sample["removed"].clip(0, end_minute) - sample["created"].clip(0, end_minute)).clip(0)
        mean_lifetime = lifetimes.sum() / max(np.count_nonzero(lifetimes), 1)
        bucket_minutes = max(30, int(mean_lifetime / _BUCKETS_PER_LIFETIME))
        live_count = len(points) * (lifetimes.sum() / max(len(lifetimes), 1) + bucket_minutes) / end_minute
        depth = int(np.clip(np.ceil(np.log2(live_count / _LIVE_LISTINGS_PER_LEAF + 1)), 1, 13))

        boxes = np.tile([[np.inf] * 3, [-np.inf] * 3], (2 << depth, 1, 1))
        leaves = np.empty(len(points), np.int32)
        _assign_leaves(points, *_compute_splits(sample["vector"], depth), leaves, boxes)
        cell_sizes = np.zeros(((end_minute + bucket_minutes - 1) // bucket_minutes << depth) + 1, np.int64)
        _fill_cells(points, leaves, depth, bucket_minutes, end_minute, cell_sizes, leaves[:0])
        cell_starts = cell_sizes.cumsum()
        cell_rows = np.empty(cell_starts[-1], np.int32)
        _fill_cells(points, leaves, depth, bucket_minutes, end_minute, cell_starts, cell_rows)

        self._end_minute = end_minute
        self._scratch = np.empty((len(_SCRATCH_ROWS), 4 * MAX_SEARCH_SIZE), np.int64)
        arrays = map(_get_read_only_view, (points, boxes, cell_starts, cell_rows))
        self._arrays = _IndexArrays._make((listings, *arrays, bucket_minutes))

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._scratch = self._scratch.copy()

    @property
    def listings(self) -> np.ndarray:
        return self._arrays.listings

    def find_nearest(
        self,
        lat: float,
        lng: float,
        k: int,
        minute: int,
        claim_keys: np.ndarray,
        as_of_key: int,
        excluded_rows: np.ndarray = NO_ROWS,
        first_seen_minutes: np.ndarray = _NO_MINUTES,
        row_mask: np.ndarray = _NO_MASK,
    ) -> np.ndarray:
        """Return up to `k` listings that are live at `minute`, sorted by distance and then by row.

        `excluded_rows` are left out. So are listings whose element of `claim_keys` is below `as_of_key`, and
        those that `row_mask` does not select, unless that array is empty. If `first_seen_minutes` is given,
        the results' elements of it are lowered to `minute`.
        """
        results = np.empty(k if minute < self._end_minute else 0, LISTING)
        if not len(results):
            return results
        count = _search_tree(
            *self._arrays,
            self._scratch,
            lat,
            lng,
            minute,
            claim_keys,
            as_of_key,
            excluded_rows,
            row_mask,
            first_seen_minutes,
            results,
        )
        return results if count == k else results[:count]

    def set_last_minutes(self, rows: np.ndarray, minutes: np.ndarray) -> None:
        """Hide each of `rows` after its element of `minutes`, which must not be later than its `removed`."""
        points = self._arrays.points.view()
        points.flags.writeable = True
        points["removed"][rows] = minutes


def _get_read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _compute_splits(vectors: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each inner node's split axis, which is its widest, and the median along that axis."""
    axes, medians = np.zeros(1 << depth, np.int64), np.zeros(1 << depth)
    vectors_by_node = {1: vectors}
    for node in range(1, 1 << depth):
        subset = vectors_by_node.pop(node)
        middle = len(subset) // 2
        if middle:
            axes[node] = axis = np.ptp(subset[:: middle // 50 + 1], axis=0).argmax()
            subset = subset[subset[:, axis].argpartition(middle)]
            medians[node] = subset[middle, axis]
        vectors_by_node[2 * node], vectors_by_node[2 * node + 1] = subset[:middle], subset[middle:]
    return axes, medians


@kernel
def _fill_points(listings: np.ndarray, points: np.ndarray) -> None:
    for row in range(len(listings)):
        listing, point = listings[row], points[row]
        vector = point.vector
        vector[0], vector[1], vector[2] = to_unit_vector(listing.pickup_lat, listing.pickup_lng)
        point.created, point.removed = listing.created, listing.removed


@kernel
def _assign_leaves(
    points: np.ndarray, axes: np.ndarray, medians: np.ndarray, leaves: np.ndarray, boxes: np.ndarray
) -> None:
    """Write each point's leaf to `leaves`, and each node's bounding box to `boxes`."""
    leaf_count = len(axes)
    for row in range(len(points)):
        vector, node = points[row].vector, 1
        while node < leaf_count:
            node = 2 * node + (vector[axes[node]] >= medians[node])
        leaves[row] = node - leaf_count
        for axis in range(3):
            boxes[node, 0, axis] = min(boxes[node, 0, axis], vector[axis])
            boxes[node, 1, axis] = max(boxes[node, 1, axis], vector[axis])
    for node in range(leaf_count - 1, 0, -1):
        for axis in range(3):
            boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
            boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])


@kernel
def _fill_cells(
    points: np.ndarray,
    leaves: np.ndarray,
    depth: int,
    bucket_minutes: int,
    end_minute: int,
    offsets: np.ndarray,
    cell_rows: np.ndarray,
) -> None:
    """Run one pass of a counting sort.

    If `cell_rows` is empty, count each cell's rows into `offsets`. Otherwise fill `cell_rows` backwards,
    which turns each cell's end offset into its start offset.
    """
    for row in range(len(points)):
        first_minute, last_minute = max(points[row].created, 0), min(points[row].removed, end_minute - 1)
        for bucket in range(first_minute // bucket_minutes, last_minute // bucket_minutes + 1):
            cell = (bucket << depth) + leaves[row]
            if len(cell_rows):
                offsets[cell] -= 1
                cell_rows[offsets[cell]] = row
            else:
                offsets[cell] += 1


@jitable
def _to_sort_key(x: float, y: float, z: float) -> int:
    """Return a chord's length in units of 0.1 mm, shifted so that a row in the low bits breaks ties."""
    return int(np.sqrt(x * x + y * y + z * z) * 2.0**36) << _ROW_BITS


@jitable
def _get_box_key(boxes: np.ndarray, node: int, vector: tuple[float, float, float]) -> int:
    """Return a lower bound on the sort key of any point under `node`."""
    x = min(max(boxes[node, 0, 0] - vector[0], vector[0] - boxes[node, 1, 0], 0.0), 2.0)
    y = min(max(boxes[node, 0, 1] - vector[1], vector[1] - boxes[node, 1, 1], 0.0), 2.0)
    z = min(max(boxes[node, 0, 2] - vector[2], vector[2] - boxes[node, 1, 2], 0.0), 2.0)
    return _to_sort_key(x, y, z)


@jitable
def _keep_smallest_keys(scratch: np.ndarray, count: int, k: int, sorts_all: bool) -> int:
    """Move the `k` smallest of the first `count` keys in `scratch` to the front, and return their number.

    This is a bucket sort. Unless `sorts_all` is true, it sorts only the bucket of the `k`th key.
    """
    keys, buffer, offsets = scratch[_KEYS], scratch[_BUFFER], scratch[_OFFSETS]
    max_key, bucket_count = 1, count // _KEYS_PER_BUCKET + 1
    for index in range(count):
        max_key = max(max_key, keys[index])
    scale = (bucket_count - 0.01) / max_key
    for bucket in range(bucket_count + 1):
        offsets[bucket] = 0
    for index in range(count):
        offsets[int(keys[index] * scale) + 1] += 1
    for bucket in range(bucket_count):
        offsets[bucket + 1] += offsets[bucket]
    for index in range(count):  # this turns each bucket's start offset into its end offset
        bucket = int(keys[index] * scale)
        buffer[offsets[bucket]] = keys[index]
        offsets[bucket] += 1
    start = bucket = 0
    while start < min(count, k):
        bucket_keys, is_sorted = buffer[start : offsets[bucket]], sorts_all or offsets[bucket] >= k
        for index in range(len(bucket_keys)):
            key, rank = bucket_keys[index], 0 if is_sorted else index
            # A key's rank is the number of smaller keys. Counting those vectorises and has no branches.
            for other_index in range(len(bucket_keys) * is_sorted):
                rank += bucket_keys[other_index] < key
            keys[start + rank] = key
        start, bucket = offsets[bucket], bucket + 1
    return min(count, k)


@jitable
def _reset_histogram(scratch: np.ndarray, count: int, last_bin: int) -> float:
    """Empty the histogram, and return the scale that maps the first `count` keys to bins up to `last_bin`."""
    max_key = 1
    for index in range(count):
        max_key = max(max_key, scratch[_KEYS, index])
    for bin_index in range(last_bin + 1):
        scratch[_HISTOGRAM, bin_index] = 0
    return last_bin / max_key


@jitable
def _update_histogram(
    scratch: np.ndarray, start: int, stop: int, scale: float, last_bin: int, surplus: int
) -> tuple[int, int]:
    """Count the keys from `start` to `stop`, and drop the last bins while the others hold at least `k` keys.

    `surplus` is the number of keys in the bins up to `last_bin`, less `k`. Returns both of these, updated.
    """
    keys, histogram = scratch[_KEYS], scratch[_HISTOGRAM]
    for index in range(start, stop):
        bin_index = int(keys[index] * scale)
        if bin_index <= last_bin:
            histogram[bin_index] += 1
            surplus += 1
    while histogram[last_bin] <= surplus:
        surplus -= histogram[last_bin]
        last_bin -= 1
    return last_bin, surplus


@jitable
def _discard_keys_above(keys: np.ndarray, count: int, max_key: int) -> int:
    """Keep only those of the first `count` keys that are at most `max_key`, and return their number."""
    kept_count = 0
    for index in range(count):
        key = keys[index]
        keys[kept_count] = key
        kept_count += key <= max_key
    return kept_count


@kernel
def _search_tree(
    listings: np.ndarray,
    points: np.ndarray,
    boxes: np.ndarray,
    cell_starts: np.ndarray,
    cell_rows: np.ndarray,
    bucket_minutes: int,
    scratch: np.ndarray,
    lat: float,
    lng: float,
    minute: int,
    claim_keys: np.ndarray,
    as_of_key: int,
    excluded_rows: np.ndarray,
    row_mask: np.ndarray,
    first_seen_minutes: np.ndarray,
    results: np.ndarray,
) -> int:
    """Fill `results` by a depth-first search that visits the nearer child first, and return their count.

    `max_key` is an upper bound on the `k`th key. A histogram of the candidates lowers it after each leaf,
    which is much cheaper than selecting the `k` best each time.
    """
    query, leaf_count, k = to_unit_vector(lat, lng), len(boxes) // 2, len(results)
    keys, stack, max_count = scratch[_KEYS], scratch[_STACK], 3 * k + _MIN_EXTRA_CANDIDATES
    stack[0], stack_size, count, max_key = 1, 1, 0, MAX_EVENT_KEY
    scale, last_bin, surplus, binned_count = 0.0, k // 4 + _MIN_HISTOGRAM_BINS, -k, 0
    cell_offset = (minute // bucket_minutes - 1) * leaf_count  # a leaf's cell is its node plus this
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        if _get_box_key(boxes, node, query) > max_key:
            continue
        if node < leaf_count:
            is_right_nearer = _get_box_key(boxes, 2 * node + 1, query) < _get_box_key(boxes, 2 * node, query)
            stack[stack_size] = 2 * node + 1 - is_right_nearer
            stack[stack_size + 1] = 2 * node + is_right_nearer
            stack_size += 2
            if 2 * node >= leaf_count:  # cache misses dominate a search, so those of both leaves overlap
                cell = cell_offset + 2 * node
                for offset in range(cell_starts[cell], cell_starts[cell + 2]):
                    prefetch_element(points, cell_rows[offset])
                    if len(claim_keys):
                        prefetch_element(claim_keys, cell_rows[offset])
            continue
        cell = cell_offset + node
        for offset in range(cell_starts[cell], cell_starts[cell + 1]):
            row = cell_rows[offset]
            point = points[row]
            vector = point.vector
            key = _to_sort_key(vector[0] - query[0], vector[1] - query[1], vector[2] - query[2]) | row
            is_visible = (point.created <= minute) & (minute <= point.removed)
            if len(claim_keys):
                is_visible &= claim_keys[row] >= as_of_key
            for excluded_row in excluded_rows:
                is_visible &= excluded_row != row
            if len(row_mask):
                is_visible &= row_mask[row]
            keys[count] = key  # writing it unconditionally avoids a branch
            count += is_visible & (key < max_key)
            if count == max_count:
                count = _keep_smallest_keys(scratch, count, k, False)
                max_key, binned_count = keys[k - 1], count if scale else 0
        if count >= k:
            scale = scale or _reset_histogram(scratch, count, last_bin)
            last_bin, surplus = _update_histogram(scratch, binned_count, count, scale, last_bin, surplus)
            # The margin of 0.001 bins covers the rounding of keys to floats.
            max_key, binned_count = min(max_key, int((last_bin + 1.001) / scale)), count
    count = _discard_keys_above(keys, count, max_key)
    for index in range(count):
        prefetch_element(listings, keys[index] & (1 << _ROW_BITS) - 1)
    count = _keep_smallest_keys(scratch, count, k, True)
    for index in range(count):
        row = keys[index] & (1 << _ROW_BITS) - 1
        results[index] = listings[row]
        if len(first_seen_minutes) and minute < first_seen_minutes[row]:
            first_seen_minutes[row] = minute
    return count
