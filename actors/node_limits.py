"""The cores, memory and open files that this process may use. Importing this module does not import Ray.

Ray ignores CPU affinity and reads only the root cgroup, so it misses the limits of SLURM and of systemd.
"""

import contextlib
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

from fleet.core.errors import FleetError

ACTOR_BYTES, USABLE_MEMORY_SHARE = 130 << 20, 0.8
RESERVED_FILE_COUNT = 64
"""The files that Ray's processes hold open with no driver actor."""
NODE_FILES_PER_ACTOR, HEAD_FILES_PER_ACTOR = 6, 3
"""An actor takes about 5 files in its node's raylet and 2 in the head's control service. Each has 1 spare."""
OPEN_FILES_REMEDY = "raise `ulimit -Hn` (nofile in limits.conf, or docker run --ulimit nofile=65536)"

_TARGET_OPEN_FILE_LIMIT = 65536
_CGROUP_ROOT, _CGROUP_MEMBERSHIP_FILE = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
"""For cgroup v2 and v1: the limit's file, the usage's file, and the prefix of the keys in memory.stat."""


def count_usable_cores() -> int:
    """Return the number of cores in this process's affinity mask, or its cgroups' CPU quota if lower."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for directory in _iterate_cgroups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # no limit is "max" in v2, and -1 in v1
                quota, period = (
                    int(word) for name in names for word in (directory / name).read_text().split()
                )
                if quota > 0:
                    counts.append(math.ceil(quota / period))
    return min(counts)


def get_free_bytes() -> int:
    """Return the memory that is available on this machine, or within this process's cgroups if less."""
    free_byte_counts = [psutil.virtual_memory().available]
    for directory in _iterate_cgroups("memory"):
        for limit_name, usage_name, prefix in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):
                limit, usage = (int((directory / name).read_text()) for name in (limit_name, usage_name))
                statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
                # The usage includes the page cache, which the kernel reclaims on demand.
                cache = sum(int(statistics.get(prefix + key, 0)) for key in ("active_file", "inactive_file"))
                free_byte_counts.append(max(limit - usage + cache, 0))
    return min(free_byte_counts)


def get_open_file_limit() -> int:
    """Return this process's soft limit. A Ray worker inherits that of its node's raylet."""
    soft_limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _TARGET_OPEN_FILE_LIMIT if soft_limit == resource.RLIM_INFINITY else soft_limit


def raise_open_file_limit() -> None:
    """Raise the soft limit towards the hard limit, for this process and those that it starts.

    Raises:
        FleetError: The limit is still too low for Ray and one actor.
    """
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    target = _TARGET_OPEN_FILE_LIMIT
    if hard_limit != resource.RLIM_INFINITY:
        target = min(target, hard_limit)
    if get_open_file_limit() < target:
        with contextlib.suppress(ValueError, OSError):  # macOS has a further limit of its own
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard_limit))
    if count_actors_within_file_limit(limit := get_open_file_limit()) < 1:
        raise FleetError(
            f"Ray needs {RESERVED_FILE_COUNT + NODE_FILES_PER_ACTOR} open files, but the limit is {limit};"
            f" {OPEN_FILES_REMEDY}, or use engine=inline"
        )


def count_actors_within_file_limit(open_file_limit: int, files_per_actor: int = NODE_FILES_PER_ACTOR) -> int:
    return max(open_file_limit - RESERVED_FILE_COUNT, 0) // files_per_actor


def count_actors_within_memory(free_bytes: float) -> int:
    return int(free_bytes * USABLE_MEMORY_SHARE // ACTOR_BYTES)


def _iterate_cgroups(controller: str) -> Iterator[Path]:
    """Yield the directory of each of this process's cgroups for `controller`, and those of its ancestors."""
    lines = _CGROUP_MEMBERSHIP_FILE.read_text().splitlines() if _CGROUP_MEMBERSHIP_FILE.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):  # the v2 hierarchy lists no controllers
            mount, cgroup = _CGROUP_ROOT / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / ancestor for ancestor in (cgroup, *cgroup.parents))
