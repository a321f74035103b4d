"""Numba decorators that do not import Numba in a process that calls no compiled code."""

import atexit
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

from fleet.core.cache import get_cache_directory, is_writable
from fleet.core.kernel_cache import verify_kernel_files

Function = TypeVar("Function", bound=Callable[..., object])

Record: TypeAlias = Any
"""One element of a structured array. Numba exposes its fields as attributes, which have no static types."""
Numeric: TypeAlias = Any
"""A number or an array of numbers. The result has the shape that NumPy's broadcasting gives."""

# Without reference counting, passing an array costs nothing, but compiled code cannot allocate one.
_NUMBA_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE_DEPENDENCIES = {
    "geo": (),
    "market": ("geo", "domain"),
    "engine": ("geo", "domain"),
    "preferences": ("geo", "domain"),
    "policies": ("geo", "domain", "preferences"),
    "envs": ("geo", "domain", "preferences"),
}
"""For each package that has kernels, the other packages that those kernels may call."""
_UNCOMPILED_PACKAGES = {"gazetteer", "parser", "team", "agent", "contest"}
"""Subpackages that no kernel calls, so that editing them recompiles nothing."""
_unregistered_functions: list[Callable[..., object]] = []
_inlined_functions: set[Callable[..., object]] = set()
_unregistered_overloads: list[tuple[Callable[..., object], Callable[..., object]]] = []


def jitable(function: Function) -> Function:
    """Allow kernels to call `function`, which remains an ordinary Python function."""
    _unregistered_functions.append(function)
    return function


def inlined(function: Function) -> Function:
    """Like `jitable`, but always inline `function`. Use it where a profile shows the cost of the calls."""
    _inlined_functions.add(function)
    return jitable(function)


def compiled_as(implementation: Callable[..., object]) -> Callable[[Function], Function]:
    """In kernels, replace the decorated function with `implementation`, which has the same parameters."""

    def register_overload(function: Function) -> Function:
        _unregistered_overloads.append((function, implementation))
        return function

    return register_overload


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and cache it on disk. It must not allocate arrays."""
    import numba
    from numba.extending import overload, register_jitable

    while _unregistered_functions:
        callee = _unregistered_functions.pop()
        register_jitable(**_NUMBA_OPTIONS, forceinline=callee in _inlined_functions)(callee)
    while _unregistered_overloads:
        original, implementation = _unregistered_overloads.pop()
        overload(original, _NUMBA_OPTIONS, strict=False)(lambda *_, selected=implementation: selected)
    config: Any = numba.config
    previous_directory = config.CACHE_DIR
    directory = _prepare_kernel_directory(function.__module__.split(".")[1])
    config.CACHE_DIR = str(directory)
    try:
        return cast(Function, numba.njit(cache=is_writable(directory), **_NUMBA_OPTIONS)(function))
    finally:
        config.CACHE_DIR = previous_directory


@cache
def _prepare_kernel_directory(package: str) -> Path:
    """Return the cache directory for the kernels of `package`, with any damaged file deleted."""
    # Numba invalidates its cache when a kernel's own file changes, but not when a callee's file does.
    root = Path(__file__).parents[1]
    source_hash = hashlib.sha256(f"{__file__}{sys.version}".encode())
    for name in (*_PACKAGE_DEPENDENCIES[package], package):
        for path in sorted((root / name).rglob("*.py")):
            if not _UNCOMPILED_PACKAGES.intersection(path.relative_to(root).parts):
                source_hash.update(path.read_bytes())
    directory = get_cache_directory(f"kernels/{source_hash.hexdigest()[:16]}")
    verify_kernel_files(directory)
    atexit.register(verify_kernel_files, directory)  # adds checksums to the files that this process writes
    return directory
