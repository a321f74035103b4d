"""Lossless compact forms of the planner's arrays, which keep checkpoints small."""

import numpy as np

from fleet.core.jit import inlined, kernel


@inlined
def _combine_words(group: np.ndarray) -> int:
    return group[0] | group[1] | group[2] | group[3] | group[4] | group[5] | group[6] | group[7]


@kernel
def _pack_words(words: np.ndarray, mask: np.ndarray, packed_words: np.ndarray) -> int:
    """Fill `mask` as `np.packbits` would, copy the words that are not 0, and return their number."""
    count = np.uint64(0)
    for byte_index in range(len(mask)):
        group, bits = words[8 * byte_index : 8 * byte_index + 8], 0
        is_empty = len(group) == 8 and not _combine_words(group)  # as most groups are
        for index in range(0 if is_empty else len(group)):
            packed_words[count] = group[index]  # writing it unconditionally avoids a branch
            count += np.uint64(group[index] != 0)
            bits |= (group[index] != 0) << 7 - index
        mask[byte_index] = bits
    return int(count)


def compress_array(array: np.ndarray) -> np.ndarray:
    """Return a contiguous `array` that is mostly zeros as the bytes of a bit mask and its other words."""
    words = np.frombuffer(array, np.uint32)
    mask, packed_words = np.empty((len(words) + 7) // 8, np.uint8), np.empty_like(words)
    count = _pack_words(words, mask, packed_words)
    return np.concatenate([mask, packed_words[:count].view(np.uint8)])


def expand_array(compressed: np.ndarray, array: np.ndarray) -> None:
    """Overwrite `array` with one of the same size that `compress_array` was given."""
    words = array.view(np.uint32)
    mask_size = (len(words) + 7) // 8
    words[:] = 0
    words[np.unpackbits(compressed[:mask_size], count=len(words)).view(bool)] = compressed[mask_size:].view(
        np.uint32
    )


def truncate_floats(array: np.ndarray) -> None:
    """Reduce a float32 `array` to the precision of bfloat16, so that `get_high_halves` determines it."""
    words = array.view(np.uint32)
    words &= 0xFFFF0000


def get_high_halves(array: np.ndarray) -> np.ndarray:
    """Return a view of the upper 16 bits of each number in a little-endian float32 `array`."""
    return array.view(np.uint16)[1::2]
