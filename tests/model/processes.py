"""The command of the mock server, and checks on the processes that the server tests start."""

import sys
import time

import psutil

MOCK_SERVER_COMMAND = f"{sys.executable} -m fleet.model.stand_in"


def is_alive(process):
    """Return whether `process` still runs. An orphan stays a zombie if no init process reaps it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_all_exit(processes, timeout_seconds=20):
    """Wait until none of `processes` is alive, and fail with the survivors after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while survivors := list(filter(is_alive, processes)):
        assert time.monotonic() < deadline, survivors
        time.sleep(0.05)
