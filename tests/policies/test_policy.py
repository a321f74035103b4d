import subprocess
import sys
from pathlib import Path

import pytest

from fleet.core.errors import FleetError
from fleet.policies.registry import find_policy, list_built_in_policies
from tests.builders import build_cargo, build_listing, run_and_score


def write_policy(directory, body):
    path = directory / "mine.py"
    path.write_text(f"from sims.api import Policy, Wait\nclass Mine(Policy):\n{body}")
    return str(path)


def test_built_in_policies_have_a_class_and_a_config():
    config_names = {path.stem for path in (Path(__file__).parents[2] / "conf/policy").iterdir()}
    assert set(list_built_in_policies()) == {*config_names, "contest"}
    assert len({find_policy(name) for name in list_built_in_policies()}) == len(config_names) + 1


@pytest.mark.parametrize("body", ["    pass", "    def decide(self): return Wait(60)"])
def test_find_policy_rejects_class_without_async_decide(tmp_path, body):
    with pytest.raises(FleetError, match="async def decide"):
        find_policy(write_policy(tmp_path, body))


def test_driver_error_names_the_line_in_the_policy_file(tmp_path):
    body = (
        "    async def decide(self):\n        return self.rest()\n    def rest(self):\n        return Wait(0)"
    )
    [(log, _)] = run_and_score(build_cargo([build_listing()]), write_policy(tmp_path, body))
    assert log.error.endswith("not 0 (in rest, line 6)")


def test_file_that_a_policy_leaves_open_is_flushed_at_exit(tmp_path):
    body = "    async def decide(self): return LOG.write('decided') and Wait(2000)\nLOG = open('log', 'w')"
    write_policy(tmp_path, body)
    options = "policy=mine.py", "engine=inline", "days=1", "drivers.count=1", "cargo.per_day=100"
    subprocess.run([sys.executable, "-m", "sims.cli", "run", *options], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "decided"
