"""The location and the integrity of data that is kept between runs and can be rebuilt."""

import atexit
import os
import shutil
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

_MIN_FREE_BYTES = 32 << 20  # enough for every compiled kernel
_CHECKSUM_BYTES = 4


def get_cache_directory(name: str) -> Path:
    """Create and return the directory `name` under `$FLEET_CACHE`, or under the user's cache directory.

    If that directory is read-only, is full or cannot be created, one in the temporary directory is returned.
    """
    directory = Path(os.environ.get("FLEET_CACHE") or user_cache_path("fleet")) / name
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        if is_writable(directory):
            return directory
    directory = _get_fallback_root(tempfile.gettempdir()) / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def is_writable(directory: Path) -> bool:
    """Return whether this process may write to `directory`, and its filesystem has free space."""
    return os.access(directory, os.W_OK | os.X_OK) and shutil.disk_usage(directory).free >= _MIN_FREE_BYTES


def compute_checksum(content: bytes | memoryview) -> bytes:
    """Return the bytes to append to a cache file's `content`, which `verify_checksum` later verifies."""
    # With the initial value 0, four zero bytes would be a valid file.
    return zlib.crc32(content, 1).to_bytes(_CHECKSUM_BYTES)


def verify_checksum(stored: bytes | memoryview) -> memoryview | None:
    """Return a cache file's content without its checksum, or None if the file is damaged."""
    content = memoryview(stored)[:-_CHECKSUM_BYTES]
    return content if compute_checksum(content) == bytes(stored[-_CHECKSUM_BYTES:]) else None


@cache
def _get_fallback_root(temporary_directory: str) -> Path:
    """Return a directory that only this user can write to, because cached kernels are executed."""
    # A fixed name lets worker processes and later runs reuse the compiled kernels.
    root = Path(temporary_directory, f"fleet-cache-{os.getuid()}")
    with suppress(OSError):
        root.mkdir(mode=0o700, exist_ok=True)
        if (status := root.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
            return root
    root = Path(tempfile.mkdtemp(prefix="fleet-cache-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root
