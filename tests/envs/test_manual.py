import re
import subprocess
import sys
from pathlib import Path

import pytest

from fleet.envs.observations import CANDIDATE_FEATURES, DRIVER_FEATURES
from sims.bench import environments
from sims.bench.harness import Harness
from sims.bench.settings import BenchmarkSettings

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/environments.md").read_text("utf-8")


@pytest.mark.slow
def test_python_blocks_run(capsys):
    for block in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(block, {})
    assert re.search(r"(?s), finished\n.*[0-9a-f]{64}\n$", capsys.readouterr().out)


def test_every_feature_is_documented():
    names = [name for name in DRIVER_FEATURES + CANDIDATE_FEATURES if not name.startswith("wait_")]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
    assert f"{len(DRIVER_FEATURES)} features of the driver, and then {len(CANDIDATE_FEATURES)}" in MANUAL


@pytest.mark.slow
def test_ppo_example_trains_and_compares():
    path = ROOT / "examples/ppo.py"
    assert len(path.read_text().splitlines()) < 40
    process = subprocess.run([sys.executable, path, "2000", "2"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    nets = dict(re.findall(r"(?m)^(\w+): mean net (-?\d+)", process.stdout))
    assert list(nets) == ["ppo", "greedy", "hourly", "planner"]
    assert int(nets["planner"]) > int(nets["greedy"]) > 0


@pytest.mark.slow
def test_benchmark_suite_reports_steps_and_resets(tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "CASES", {"small": {"days": 1, "world": "private"}})
    monkeypatch.setattr(environments, "AEC_CASES", {"small fleet": {"days": 1}})
    results = list(environments.measure_environments(Harness(BenchmarkSettings(repeats=1), tmp_path)))
    assert len(results) == 2
    for result in results:
        assert result.medians["steps_per_second"] > result.medians["steps_per_second_with_resets"] > 0
