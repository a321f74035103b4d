"""NumPy arrays as MessagePack values. `np.savez` is too slow for thousands of small arrays."""

import ast
from collections.abc import Mapping
from functools import cache

import msgspec
import numpy as np


class EncodedArray(msgspec.Struct, array_like=True):
    """An array's type, as in the header of a `.npy` file, with its shape and its bytes."""

    dtype: str
    shape: tuple[int, ...]
    content: bytes


def encode_arrays(arrays: Mapping[str, np.ndarray]) -> dict[str, EncodedArray]:
    """Copy `arrays`, or raise TypeError if one holds Python objects."""
    return {
        name: EncodedArray(_describe_dtype(array.dtype), array.shape, array.tobytes())
        for name, array in arrays.items()
    }


def decode_arrays(encoded: Mapping[str, EncodedArray]) -> dict[str, np.ndarray]:
    """Return writable arrays that share no memory with each other."""
    return {
        name: np.frombuffer(bytearray(array.content), _parse_dtype(array.dtype)).reshape(array.shape)
        for name, array in encoded.items()
    }


@cache
def _describe_dtype(dtype: np.dtype) -> str:
    if dtype.hasobject:
        raise TypeError(f"an array of dtype={dtype} holds Python objects, and cannot be stored")
    return repr(np.lib.format.dtype_to_descr(dtype))


@cache
def _parse_dtype(description: str) -> np.dtype:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description))
