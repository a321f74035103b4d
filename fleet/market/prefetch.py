"""A cache prefetch for kernels, which Numba does not provide."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fleet.core.jit import compiled_as

_CACHE_LINE_BYTES = 64
_READ, _ALL_CACHE_LEVELS, _DATA_CACHE = 0, 3, 1


@intrinsic
def _emit_prefetch(_typing_context: Any, array: Any, index: Any) -> tuple[Any, Callable[..., None]]:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        byte_pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        data = context.make_array(array)(context, builder, arguments[0]).data
        element = builder.bitcast(builder.gep(data, [arguments[1]]), byte_pointer)
        last_offset = context.get_abi_sizeof(context.get_data_type(array.dtype)) - 1
        for offset in (*range(0, last_offset, _CACHE_LINE_BYTES), last_offset):
            address = builder.gep(element, [int32(offset)])
            builder.call(function, [address, int32(_READ), int32(_ALL_CACHE_LEVELS), int32(_DATA_CACHE)])

    return types.void(array, types.intp), generate_code


@compiled_as(lambda array, index: _emit_prefetch(array, index))  # type: ignore[call-arg]
def prefetch_element(array: np.ndarray, index: int) -> None:
    """Start loading element `index` of a contiguous `array` into the CPU's cache. Any `index` is safe."""
