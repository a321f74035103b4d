"""An exclusive lock on a directory, so that only one process writes to it."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from fleet.core.directory import Directory
from fleet.core.errors import FleetError

HEARTBEAT_FILE = ".running"
HEARTBEAT_INTERVAL_SECONDS, HEARTBEAT_TIMEOUT_SECONDS = 5, 30


@contextlib.contextmanager
def lock_directory(directory: Directory) -> Iterator[None]:
    """Create `directory` if necessary, and lock it until the block or the process ends.

    Object stores and some network filesystems have no `flock`, so a heartbeat file is used there.

    Raises:
        FleetError: Another process holds the lock.
    """
    with contextlib.ExitStack() as stack:
        if not (directory.path and _try_flock(directory.path, stack)):
            stack.enter_context(_write_heartbeats(directory))
        yield


def _try_flock(path: Path, stack: contextlib.ExitStack) -> bool:
    path.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FleetError(f"{path} is still running in another process") from None
    except OSError:  # NFS, and Lustre without locks
        return False
    return True


@contextlib.contextmanager
def _write_heartbeats(directory: Directory) -> Iterator[None]:
    if directory.contains_file(HEARTBEAT_FILE):
        age_seconds = time.time() - directory.read_json(HEARTBEAT_FILE)
        if age_seconds < HEARTBEAT_TIMEOUT_SECONDS:
            raise FleetError(
                f"{directory} was still running {age_seconds:.0f} s ago; if that run has been killed, try"
                f" again in {HEARTBEAT_TIMEOUT_SECONDS - age_seconds:.0f} s"
            )
    released = threading.Event()

    def refresh_heartbeat() -> None:
        while not released.wait(HEARTBEAT_INTERVAL_SECONDS):
            with contextlib.suppress(OSError):
                directory.write_json(HEARTBEAT_FILE, time.time())

    directory.write_json(HEARTBEAT_FILE, time.time())
    thread = threading.Thread(target=refresh_heartbeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        released.set()
        thread.join()
        with contextlib.suppress(OSError):
            directory.remove_file(HEARTBEAT_FILE)
