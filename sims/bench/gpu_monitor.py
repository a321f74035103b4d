"""Samples the utilisation of this machine's NVIDIA GPUs."""

import contextlib
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

SAMPLE_INTERVAL_SECONDS = 0.5


class GpuSample(NamedTuple):
    monotonic_time: float
    utilisation: float
    """The share of the time in which a kernel ran, as a mean over the GPUs."""


def read_gpu_utilisation() -> float | None:
    """Return the mean utilisation of the GPUs in `$CUDA_VISIBLE_DEVICES`, or None if none reports one."""
    command = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    if devices := os.environ.get("CUDA_VISIBLE_DEVICES"):
        command.append(f"--id={devices}")
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout
        return statistics.mean(map(float, output.split())) / 100
    except (OSError, subprocess.SubprocessError, ValueError):  # a MIG instance reports "[N/A]"
        return None


@contextlib.contextmanager
def sample_gpu_utilisation() -> Iterator[list[GpuSample]]:
    """Yield a list that a background thread appends samples to. It stays empty without a GPU."""
    samples: list[GpuSample] = []
    stop_event = threading.Event()

    def collect_samples() -> None:
        while (utilisation := read_gpu_utilisation()) is not None:
            samples.append(GpuSample(time.monotonic(), utilisation))
            if stop_event.wait(SAMPLE_INTERVAL_SECONDS):
                return

    (thread := threading.Thread(target=collect_samples)).start()
    try:
        yield samples
    finally:
        stop_event.set()
        thread.join()
