"""The scripts that run a sweep under KubeRay and under SLURM."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from actors.local_cluster import override_home_directory
from fleet.core.cache import get_cache_directory
from fleet.core.directory import Directory
from sims.sweeps.jobs import plan_jobs
from sims.sweeps.search_space import SearchSpace
from tests.cluster.runs import build_arguments

SCRIPTS_DIRECTORY = Path(__file__).parents[2] / "scripts"
MOCK_SLURM_PROGRAMS = {
    "scontrol": "echo localhost",
    # A step starts with a soft limit on open files that is too low for Ray.
    "srun": 'ulimit -Sn 30; while [[ $1 == --* ]]; do shift; done; exec "$@"',
}


def test_rayjob_requires_a_token_and_runs_a_valid_sweep():
    spec = yaml.safe_load((SCRIPTS_DIRECTORY / "rayjob.yaml").read_text())["spec"]
    command = shlex.split(spec["entrypoint"])
    assert command[:3] == ["fleet", "run", "-m"]
    space = SearchSpace.from_arguments([*command[3:], "seed=0"])
    assert {job.error for job in plan_jobs(space, space.expand_grid())} == {None}
    assert spec["rayClusterSpec"]["authOptions"] == {"mode": "token"}


def write_mock_programs(directory, programs):
    """Write `programs` into `directory`, and return the variables of a SLURM job that finds them."""
    for name, body in programs.items():
        (directory / name).write_text(f"#!/bin/bash\n{body}\n")
        (directory / name).chmod(0o755)
    return {
        "SLURM_JOB_NODELIST": "localhost",
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_CPUS_PER_TASK": "1",
        "PATH": f"{directory}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


def test_slurm_script_gives_ray_the_hard_file_limit_and_a_short_directory(tmp_path):
    programs = {
        "ray": f'echo "$(ulimit -Sn) $RAY_TMPDIR" >{tmp_path}/started',
        "python": "",
        "fleet": f"until [[ -s {tmp_path}/started ]]; do sleep 0.05; done",
    }
    environment = write_mock_programs(tmp_path, MOCK_SLURM_PROGRAMS | programs) | {"TMPDIR": str(tmp_path)}
    command = ["bash", "-c", 'ulimit -n 500; exec "$0"', SCRIPTS_DIRECTORY / "sweep.slurm"]
    subprocess.run(command, env=environment, check=True, timeout=60)
    assert (tmp_path / "started").read_text() == "500 /tmp\n"


@pytest.mark.slow
def test_slurm_script_runs_a_sweep_on_one_node_with_mock_slurm(tmp_path):
    slurm_environment = write_mock_programs(tmp_path, MOCK_SLURM_PROGRAMS)
    slurm_environment["FLEET_CACHE"] = str(get_cache_directory(""))
    command = [SCRIPTS_DIRECTORY / "sweep.slurm", *build_arguments("seed=0,1", f"out={tmp_path / 'sweep'}")]
    with tempfile.TemporaryDirectory(dir="/tmp") as home, override_home_directory(Path(home)):
        subprocess.run(command, env=os.environ | slurm_environment, check=True, timeout=240)
    assert Directory(tmp_path / "sweep").read_table("sweep")["error"].to_pylist() == [None, None]
