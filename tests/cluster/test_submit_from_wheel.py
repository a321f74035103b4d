"""`fleet submit` from an installed wheel, to a cluster that has no token and where fleet is not installed."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from fleet.core.cache import get_cache_directory

ROOT = Path(__file__).parents[2]
UV_PATH = Path(sys.executable).with_name("uv")


def create_environment(directory):
    """Return the interpreter of a new environment that has this one's libraries, but not fleet."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    [site_packages] = directory.glob("lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return directory / "bin/python"


@pytest.mark.slow
def test_installed_wheel_submits_to_a_cluster_without_a_token(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("FLEET_CACHE", str(get_cache_directory("")))  # reuse the compiled kernels
    client_python, cluster_python = (create_environment(tmp_path / name) for name in ("client", "cluster"))
    subprocess.run(
        [UV_PATH, "pip", "install", "-q", "--python", client_python, "--no-deps", ROOT], check=True
    )
    (tmp_path / "mine.py").write_text("from fleet.policies.greedy import Greedy\nclass Mine(Greedy): pass")
    # Ray reads its authentication mode once in a process, so the cluster gets a process of its own.
    program = (
        "import sys; from actors.local_cluster import start_local_cluster\n"
        "with start_local_cluster(jobs_api=True, uses_token=False) as cluster:\n"
        "    print(cluster.dashboard_url, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [cluster_python, "-c", program], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as cluster:
        address = cluster.stdout.readline().strip()
        options = "policy=mine.py", "days=1", "drivers.count=1", "cargo.per_day=500", "out=run"
        job = subprocess.run(
            [
                client_python.with_name("fleet"),
                "submit",
                f"address={address}",
                f"python={cluster_python}",
                *options,
            ],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            timeout=400,
        )
    assert job.returncode == 0, job.stdout + job.stderr
    assert json.loads((tmp_path / "run/summary.json").read_bytes())["engine"]["driver_actors"] == 1
