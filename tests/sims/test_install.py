"""The product as users install it, outside the checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV_PATH = Path(sys.executable).with_name("uv")


def run_program(*command):
    subprocess.run(list(map(str, command)), check=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_on_ray_and_ignores_a_local_conf_directory(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_program(UV_PATH, "build", "--quiet", "--wheel", "--python", sys.executable, "-o", "dist", ROOT)
        [package] = tmp_path.glob("dist/*.whl")
    run_program(sys.executable, "-m", "venv", "--without-pip", "env")
    run_program(UV_PATH, "pip", "install", "--quiet", "--python", "env/bin/python", "--no-deps", package)
    # A path in a .pth file exposes this environment's libraries, but not its editable install of fleet.
    [site_packages] = tmp_path.glob("env/lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    Path("conf").mkdir()
    Path("conf/run.yaml").write_text("days: invalid")

    monkeypatch.setenv("FLEET_CACHE", str(tmp_path / "cache"))
    options = "days=2", "drivers.count=2", "cargo.per_day=2000", "policy=greedy"
    run_program("env/bin/fleet", "run", *options, "out=run")
    summary = json.loads(Path("run/summary.json").read_bytes())
    assert summary["orders"] > 0
    assert summary["engine"]["driver_actors"] == 2
    assert Path("run/report.html").exists()
