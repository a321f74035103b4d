"""Failures of a local run whose actors serve their own requests from a mapped market."""

import subprocess

import pytest

from actors.session import open_ray_session
from fleet.domain.clock import DAY_MINUTES
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import resume_run
from tests.cluster.runs import FLEET_COMMAND, build_arguments, pause_at_minute, run_faulty_fleet

pytestmark = pytest.mark.slow


def test_run_recovers_from_a_killed_actor_and_then_from_a_killed_command(tmp_path):
    (breakpoint_file := tmp_path / "breakpoint").write_text(str(DAY_MINUTES * 3 // 2))
    options = (
        f"out={tmp_path / 'run'}",
        f"policy.breakpoint_file={breakpoint_file}",
        "engine.checkpoint_days=1",
    )
    with subprocess.Popen([*FLEET_COMMAND, "run", *build_arguments(*options)]) as command:
        try:
            with pause_at_minute(breakpoint_file) as actor:
                actor.kill()
            breakpoint_file.with_suffix(f".{actor.pid}").unlink()
            breakpoint_file.write_text(str(DAY_MINUTES * 5 // 2))
            with pause_at_minute(breakpoint_file):
                command.kill()
                command.wait()
        finally:
            command.kill()

    assert list((tmp_path / "run/checkpoints").glob("*.states"))
    actual = resume_run(RunDirectory(tmp_path / "run"), {"engine": {"kind": "ray"}}).read_summary()
    expected = run_faulty_fleet(tmp_path / "expected", "engine=inline")
    assert (actual["digest"], actual["market"]) == (expected["digest"], expected["market"])


def test_policy_that_exits_or_raises_drops_only_its_driver(tmp_path):
    faults = "policy.faults={D0001:exits,D0002:raises}"
    expected = run_faulty_fleet(tmp_path / "expected", faults.replace("exits", "raises"), "engine=inline")
    with open_ray_session():
        actual = run_faulty_fleet(tmp_path / "actual", faults)
    assert actual["dropped"] == expected["dropped"] != []
    assert actual["digest"] == expected["digest"]
