"""Reports what a vLLM server is doing while it starts, which can take many minutes."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from fleet.core.terminal import print_escaped

REPORT_INTERVAL_SECONDS = 10
_LOG_TAIL_BYTES, _MAX_LINE_LENGTH = 8192, 160
_LOG_DECORATION = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\(\w+ pid=\d+\) |INFO [\d:. -]+\[[^]]*\] ")
"""Colours, and the process, time and source line that vLLM puts before each message."""


class ProgressReporter:
    """Prints a line to stderr every REPORT_INTERVAL_SECONDS, so a quick start prints nothing."""

    def __init__(self) -> None:
        self._start_time = self._report_time = time.monotonic()

    def report_if_due(self, describe_progress: Callable[[], str]) -> None:
        if (now := time.monotonic()) - self._report_time >= REPORT_INTERVAL_SECONDS:
            self._report_time = now
            line = f"starting the model server, {now - self._start_time:.0f} s: {describe_progress()}"
            print_escaped(line, file=sys.stderr)


def get_model_cache_directory(model_name: str) -> Path:
    """Return the directory into which Hugging Face's client downloads `model_name`. It may not exist."""
    cache_home = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    hugging_face_home = os.environ.get("HF_HOME", f"{cache_home}/huggingface")
    hub_directory = Path(os.environ.get("HF_HUB_CACHE", f"{hugging_face_home}/hub")).expanduser()
    return hub_directory / f"models--{model_name.replace('/', '--')}"


def describe_download(model_name: str, start_timestamp: float) -> str | None:
    """Return the size of a download that has been active since `start_timestamp`, or None if there is none.

    vLLM turns off the progress bars of its downloads, so the size is read from the cache.
    """
    byte_count, is_active = 0, False
    for path in get_model_cache_directory(model_name).glob("blobs/*"):
        with contextlib.suppress(OSError):  # a file is renamed when it is complete
            status, is_partial = path.stat(), path.suffix == ".incomplete"
            if not is_partial or status.st_mtime >= start_timestamp:  # killed downloads leave partial files
                byte_count, is_active = byte_count + status.st_size, is_active or is_partial
    return f"downloading {model_name}, {byte_count / 1e6:,.0f} MB so far" if is_active else None


def read_last_log_line(file_descriptor: int) -> str:
    """Return the last message of a server's log, which may be the last state of a progress bar."""
    offset = max(os.fstat(file_descriptor).st_size - _LOG_TAIL_BYTES, 0)
    tail = os.pread(file_descriptor, _LOG_TAIL_BYTES, offset).decode(errors="replace")
    lines = _LOG_DECORATION.sub("", tail).strip().splitlines()
    return lines[-1].strip()[:_MAX_LINE_LENGTH] if lines else "no output yet"
