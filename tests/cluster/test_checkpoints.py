"""A run continues from its latest intact checkpoint, with the result of an undisturbed run."""

import shutil
from pathlib import Path

import pytest

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.engine.driver_process import DriverProcess
from fleet.engine.journal import DriverCheckpoint
from fleet.model.stand_in import run_mock_server
from fleet.storage.checkpoints import CheckpointStore
from fleet.storage.run_directory import RunDirectory
from sims import api
from sims.workflows import simulation
from sims.workflows.resume import resume_run

OPTIONS = {
    "days": 7,
    "cargo.per_day": 500,
    "drivers.count": 5,
    "engine": "inline",
    "engine.checkpoint_days": 2,
}

WANDERER = '''
import numpy as np
from sims.api import Offers, Policy, Reposition, Wait

class Wanderer(Policy):
    """Depends on its own state, a random stream and the model, and notes rows of both kinds."""

    def __init__(self, settings, view):
        super().__init__(settings, view)
        self.rng, self.count = view.rng("wander"), np.zeros((), int)
        self.period = self.rng.integers(3, 6)

    async def decide(self):
        self.count += 1
        view = self.view
        view.note("counts", {"count": int(self.count), "draw": self.rng.random(), "text": "货"})
        view.note("positions", np.array([(view.lat, 1), (view.lng, 2)], [("value", "f8"), ("axis", "i2")]))
        view.tally("steps")
        await view.ask({"messages": [{"role": "user", "content": f"step {self.count}"}], "max_tokens": 4})
        if self.count % self.period == 0:
            return Reposition(view.lat + self.rng.normal(0, 0.1), view.lng)
        offers = Offers.of(view, await view.search())
        return offers.best(offers.net_yuan) or Wait(90)

    def get_state(self):
        return {"count": self.count}

    def set_state(self, state):
        self.count = state["count"]
'''


def run_keeping_checkpoints(output_path, monkeypatch, **options):
    """Finish a run, and return it with a copy that is as if it had stopped just before its end."""
    with monkeypatch.context() as patch:
        patch.setattr(simulation, "remove_checkpoints", lambda directory: None)
        finished = api.run(OPTIONS | options, out=output_path / "finished")
    ignored = shutil.ignore_patterns("summary.json", "*.parquet")
    return finished, Path(shutil.copytree(finished.location, output_path / "stopped", ignore=ignored))


def resume_and_get_start_day(path, monkeypatch):
    """Resume the run, and return the earliest day from which any of its drivers continued."""
    minutes, run_driver = [], DriverProcess.run

    def record_start(process, checkpoint=None):
        minutes.append(checkpoint.minute if checkpoint else 0)
        return run_driver(process, checkpoint)

    monkeypatch.setattr(DriverProcess, "run", record_start)
    resume_run(RunDirectory(path))
    return min(minutes) // DAY_MINUTES


def assert_same_results(path, expected):
    actual = api.open_run(path)
    assert actual.tables == expected.tables
    for name in expected.tables:
        assert actual.table(name).equals(expected.table(name)), name
    assert actual.summary["drivers"] == expected.summary["drivers"]
    assert actual.summary.get("market") == expected.summary.get("market")
    assert not (path / "checkpoints").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"policy": "rules", "world.regulation": "eu"},
        {"policy": "greedy", "world": "private"},
    ],
)
def test_resume_continues_from_the_checkpoint(tmp_path, monkeypatch, options):
    finished, stopped = run_keeping_checkpoints(tmp_path, monkeypatch, **options)

    assert resume_and_get_start_day(stopped, monkeypatch) >= 4
    assert_same_results(stopped, finished)


def test_nearly_finished_ray_run_resumes_inline(tmp_path, monkeypatch):
    finished, stopped = run_keeping_checkpoints(tmp_path, monkeypatch, policy="greedy")
    manifest = (directory := RunDirectory(stopped)).read_manifest()
    manifest["options"]["engine"]["kind"] = "ray"
    directory.write_json("run.json", manifest)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)

    assert resume_and_get_start_day(stopped, monkeypatch) >= 4
    assert directory.read_summary()["engine"]["kind"] == "inline"
    assert_same_results(stopped, finished)


def test_users_policy_state_streams_notes_and_model_calls_are_restored(tmp_path, monkeypatch):
    (policy_path := tmp_path / "wanderer.py").write_text(WANDERER, encoding="utf-8")
    with run_mock_server() as server:
        options = {"policy": str(policy_path), "model": "endpoint", "model.url": server.url}
        finished, stopped = run_keeping_checkpoints(tmp_path, monkeypatch, **options)
        call_count = len(server.calls)

        assert resume_and_get_start_day(stopped, monkeypatch) >= 4
    assert len(server.calls) == call_count
    assert_same_results(stopped, finished)


@pytest.mark.parametrize(
    ("names", "expected_days"),
    [(["3.states"], (2, 4)), (["3.logs"], (2, 4)), (["3.2.part"], (2, 4)), (["1.logs"], (0, 0))],
)
def test_damaged_checkpoint_falls_back_on_an_earlier_one(tmp_path, monkeypatch, names, expected_days):
    finished, stopped = run_keeping_checkpoints(tmp_path, monkeypatch, policy="greedy")
    for name in names:
        content = bytearray((path := stopped / "checkpoints" / f"00000{name}").read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)

    assert expected_days[0] <= resume_and_get_start_day(stopped, monkeypatch) <= expected_days[1]
    assert_same_results(stopped, finished)


def test_store_keeps_only_the_parts_of_two_checkpoints_and_reads_states_back(tmp_path, monkeypatch):
    monkeypatch.setattr("fleet.storage.checkpoints.PART_BYTES", 1)
    store = CheckpointStore(directory := RunDirectory(tmp_path), driver_count=2, interval_minutes=10)
    store.add_checkpoint(idle_driver := DriverCheckpoint(1, 10, b"idle", (b"log",)))
    for minute in (10, 20, 30, 40):
        store.add_checkpoint(DriverCheckpoint(0, minute, b"state %d" % minute, (b"%d" % minute,)))
        store.write_checkpoint({})
    expected = [DriverCheckpoint(0, 40, b"state 40", (b"10", b"20", b"30", b"40")), idle_driver]

    assert store.get_checkpoints([0, 1]) == expected
    assert CheckpointStore(directory, 2, 10).get_checkpoints([0, 1]) == expected
    parts = sorted((tmp_path / "checkpoints").glob("*.part"))
    assert len(parts) == 3
    parts[0].unlink()
    with pytest.raises(FleetError, match="missing or damaged"):
        store.get_checkpoints([1])


def test_subclass_that_only_inherits_get_state_is_replayed(tmp_path, monkeypatch):
    (policy_path := tmp_path / "child.py").write_text(
        "from fleet.policies import greedy\nclass Child(greedy.Greedy):\n    pass\n"
    )
    finished, stopped = run_keeping_checkpoints(tmp_path, monkeypatch, policy=str(policy_path))

    assert resume_and_get_start_day(stopped, monkeypatch) == 0
    assert_same_results(stopped, finished)
