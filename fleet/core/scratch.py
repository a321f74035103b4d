"""Temporary directories whose paths are short enough for Unix sockets, and that a killed run cannot leak."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fleet.core.errors import FleetError

MAX_SOCKET_PATH_BYTES = 103
"""The limit on macOS. Linux allows 107."""
_PREFIX, _MARKER_FILE = "fleet-", ".fleet-scratch"
_RAY_SUFFIX_BYTES = 92
"""The scratch directory's name, a node's subdirectory, and the path of Ray's longest socket in it."""


def find_socket_root(suffix_bytes: int = _RAY_SUFFIX_BYTES) -> Path:
    """Return `$TMPDIR` if a socket's path can be `suffix_bytes` longer than it, and else a shorter directory.

    Raises:
        FleetError: No such directory is writable.
    """
    max_bytes = MAX_SOCKET_PATH_BYTES - suffix_bytes
    for root in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"):
        if len(os.fsencode(root)) <= max_bytes and os.access(root, os.W_OK | os.X_OK):
            return Path(root)
    raise FleetError(
        f"/tmp is not writable; set TMPDIR to a directory whose path has at most {max_bytes} bytes"
    )


@contextlib.contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield a new directory, and delete it on exit. First delete those of this user's killed processes."""
    root = find_socket_root()
    _remove_stale_directories(root)
    with contextlib.ExitStack() as stack:
        directory = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        # Only a directory with a marker counts as stale, so the marker is written after the lock is held.
        with contextlib.suppress(OSError):
            stack.enter_context(_hold_lock(directory, fcntl.LOCK_EX))
            (directory / _MARKER_FILE).touch()
        yield directory


def _remove_stale_directories(root: Path) -> None:
    for directory in root.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if directory.lstat().st_uid == os.getuid() and (directory / _MARKER_FILE).exists():
                with _hold_lock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(directory)


@contextlib.contextmanager
def _hold_lock(directory: Path, operation: int) -> Iterator[None]:
    """Hold a `flock`, which the kernel also releases when the process is killed."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
