"""A k-d tree of unit vectors that kernels can search, which SciPy's does not allow.

The tree is implicit: box 1 is the root, box `i` has the children `2i` and `2i + 1`, and the leaves divide the
sorted nodes evenly.
"""

import numpy as np

from fleet.core.jit import jitable

Vector = tuple[float, float, float]
_LEAF_SIZE = 8


def build_node_index(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order in which to store the rows of `vectors`, and each box's lower and upper corner."""
    node_count, depth = len(vectors), (len(vectors) // _LEAF_SIZE).bit_length()
    order, boxes = np.arange(node_count), np.zeros((2 << depth, 2, 3))
    for level in range(depth + 1):
        box_count, sorted_vectors = 1 << level, vectors[order]
        bounds = np.arange(box_count + 1) * node_count // box_count
        lower, upper = (ufunc.reduceat(sorted_vectors, bounds[:-1]) for ufunc in (np.minimum, np.maximum))
        boxes[box_count : 2 * box_count] = np.stack([lower, upper], axis=1)
        box_indexes = np.repeat(np.arange(box_count), np.diff(bounds))
        widest_axes = (upper - lower).argmax(axis=1)[box_indexes]
        order = order[np.lexsort((sorted_vectors[np.arange(node_count), widest_axes], box_indexes))]
    return order, boxes


@jitable
def get_squared_chord(vectors: np.ndarray, node: int, vector: Vector) -> float:
    x, y, z = vectors[node, 0] - vector[0], vectors[node, 1] - vector[1], vectors[node, 2] - vector[2]
    return x * x + y * y + z * z


@jitable
def _get_squared_box_distance(boxes: np.ndarray, box: int, vector: Vector) -> float:
    total = 0.0
    for axis in range(3):
        total += max(boxes[box, 0, axis] - vector[axis], vector[axis] - boxes[box, 1, axis], 0.0) ** 2
    return total


@jitable
def find_nearest_node(vectors: np.ndarray, boxes: np.ndarray, vector: Vector) -> tuple[int, float]:
    """Return the row of `vectors` that is nearest to `vector`, and its squared chord."""
    leaf_count, box = len(boxes) // 2, 1
    while box < leaf_count:  # a greedy descent gives a bound that prunes most of the full search
        left_distance = _get_squared_box_distance(boxes, 2 * box, vector)
        box = 2 * box + (_get_squared_box_distance(boxes, 2 * box + 1, vector) < left_distance)
    nearest = (box - leaf_count) * len(vectors) // leaf_count
    min_distance, box = get_squared_chord(vectors, nearest, vector), 1
    while box:
        if _get_squared_box_distance(boxes, box, vector) < min_distance:
            if box < leaf_count:
                box *= 2
                continue
            leaf = box - leaf_count
            for node in range(leaf * len(vectors) // leaf_count, (leaf + 1) * len(vectors) // leaf_count):
                distance = get_squared_chord(vectors, node, vector)
                if distance < min_distance:
                    nearest, min_distance = node, distance
        while box & 1:  # ascend from right children, which reaches 0 after the last leaf
            box >>= 1
        box += box > 0
    return nearest, min_distance
