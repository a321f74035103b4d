"""The limits of a node, from cgroup files of the test's own, and its scratch directories."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from actors import node_limits
from fleet.core import scratch

MEBIBYTE = 1 << 20
CGROUP_LAYOUTS = {
    "v2, limits on a parent, as under SLURM": {
        "membership": "0::/slurm/job_7/step_0\n",
        "slurm/job_7/step_0/cpu.max": "max 100000\n",
        "slurm/job_7/step_0/memory.max": "max\n",
        "slurm/job_7/cpu.max": "250000 100000\n",
        "slurm/job_7/memory.max": 100 * MEBIBYTE,
        "slurm/job_7/memory.current": 90 * MEBIBYTE,
        "slurm/job_7/memory.stat": f"anon 1\nactive_file {10 * MEBIBYTE}\ninactive_file {20 * MEBIBYTE}\n",
    },
    "v1, the container's cgroup mounted as the root": {
        "membership": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
        "cpu/cpu.cfs_quota_us": 300000,
        "cpu/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 100 * MEBIBYTE,
        "memory/memory.usage_in_bytes": 90 * MEBIBYTE,
        "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MEBIBYTE}\n",
    },
}


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """A function that writes the cgroup files of a process whose affinity mask has 8 cores."""
    monkeypatch.setattr(node_limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(node_limits, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(content))

    return write_files


@pytest.mark.parametrize("layout", CGROUP_LAYOUTS)
def test_cgroups_limit_cores_and_memory(write_cgroups, layout):
    write_cgroups(CGROUP_LAYOUTS[layout])
    assert (node_limits.count_usable_cores(), node_limits.get_free_bytes()) == (3, 40 * MEBIBYTE)


@pytest.mark.parametrize(
    "files", [{}, {"membership": "1:cpu:/\n", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}]
)
def test_affinity_mask_decides_without_a_quota(write_cgroups, files):
    write_cgroups(files)
    assert node_limits.count_usable_cores() == 8
    assert node_limits.get_free_bytes() > 100 * MEBIBYTE


@pytest.mark.parametrize(
    ("ulimit", "expected"),
    [("ulimit -n 500; ulimit -Sn 40", "500"), ("ulimit -n 40", "needs 70 open files, but the limit is 40")],
)
def test_open_file_limit_is_raised_or_refused(ulimit, expected):
    program = "from actors.node_limits import *; raise_open_file_limit(); print(get_open_file_limit())"
    command = ["bash", "-c", f'{ulimit}; exec "$@"', "bash", sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True)
    assert expected in (result.stdout + result.stderr).splitlines()[-1]


def test_long_temporary_directory_is_not_used_for_sockets(tmp_path, monkeypatch):
    (long_directory := tmp_path / ("x" * 100)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long_directory))
    with scratch.create_scratch_directory() as directory:
        assert directory.parent == Path("/tmp")
    assert not directory.exists()


def test_only_scratch_directories_of_dead_processes_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "find_socket_root", lambda: tmp_path)
    program = f"""
import os, pathlib
from fleet.core import scratch
scratch.find_socket_root = lambda: pathlib.Path({str(tmp_path)!r})
with scratch.create_scratch_directory() as directory:
    (directory / "log").touch()
    os.kill(os.getpid(), 9)
"""
    (user_directory := tmp_path / "fleet-results").mkdir()
    with scratch.create_scratch_directory() as live_directory:
        subprocess.run([sys.executable, "-c", program])
        assert len(list(tmp_path.glob("*/log"))) == 1
        with scratch.create_scratch_directory() as new_directory:
            assert set(tmp_path.iterdir()) == {user_directory, live_directory, new_directory}
