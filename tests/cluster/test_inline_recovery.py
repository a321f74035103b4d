"""Timeouts, resume and replay with the inline engine."""

import errno
import json
import random
import shutil

import pytest

from fleet.core import locks
from fleet.core.errors import FleetError
from fleet.engine.journal import DriverFailure, Journal
from fleet.engine.market_server import MarketServer
from fleet.market.event_keys import build_event_key
from fleet.market.market import Market
from fleet.market.requests import ClaimRequest
from fleet.market.scheduler import LookaheadScheduler
from fleet.model.scripted import Fault
from fleet.model.stand_in import run_mock_server
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.run_directory import RunDirectory
from sims.cli import main
from sims.config.options import parse_options
from sims.workflows.resume import load_stored_inputs, replay_run, resume_run
from tests.builders import HOME, build_cargo, build_driver, build_listing, build_spec
from tests.cluster.runs import (
    POLICY_PATH,
    answer_deterministically,
    build_arguments,
    build_model_arguments,
    run_faulty_fleet,
)

INLINE = "engine=inline"


@pytest.fixture(autouse=True)
def skip_reports(monkeypatch):
    monkeypatch.setattr("sims.workflows.simulation.write_run_report", lambda directory: None)


def make_unfinished(path):
    (path / "summary.json").unlink()
    return RunDirectory(path)


def get_replay_digest(recorded_path, output_path):
    return replay_run(RunDirectory(recorded_path), RunDirectory(output_path)).read_summary()["digest"]


def test_hung_policy_drops_one_driver_and_resumes_without_hanging(tmp_path):
    hangs = ["spins", "spins_in_a_task", "sleeps", "awaits", "looks_up", "raises"]
    driver_ids = [f"D{number:04d}" for number in range(1, 7)]

    def build_fault_option(faults):
        return f"policy.faults={json.dumps(dict(zip(driver_ids, faults, strict=True)), separators=',:')}"

    raising = run_faulty_fleet(tmp_path / "raising", INLINE, build_fault_option(["raises"] * 6))
    hanging = run_faulty_fleet(
        tmp_path / "hanging", INLINE, build_fault_option(hangs), "engine.step_seconds=0.5"
    )
    assert hanging["dropped"] == driver_ids
    assert hanging["digest"] == raising["digest"]
    errors = [driver["error"] for driver in hanging["drivers"][:6]]
    assert [error.split()[0] for error in errors] == [*["hung:"] * 4, "RuntimeError:", "ValueError:"]
    resumed = resume_run(make_unfinished(tmp_path / "hanging"), {"engine": {"step_seconds": 1e6}})
    assert resumed.read_summary()["drivers"] == hanging["drivers"]


def test_step_timeout_excludes_model_latency(tmp_path):
    delays = iter([0.7])
    with run_mock_server(lambda request: Fault("A", delay_seconds=next(delays, 0))) as server:
        options = *build_model_arguments(server.url), "engine.step_seconds=0.4", "days=1"
        assert run_faulty_fleet(tmp_path, INLINE, *options)["dropped"] == []


def test_replay_needs_no_server_and_rejects_a_changed_question(tmp_path):
    with run_mock_server(lambda request: random.sample("AB", 2)) as server:
        recorded = run_faulty_fleet(tmp_path / "recorded", INLINE, *build_model_arguments(server.url))
    assert get_replay_digest(tmp_path / "recorded", tmp_path / "replayed") == recorded["digest"]

    segment = tmp_path / "recorded/journal/00000000.jsonl"
    request_hash = json.loads(segment.read_text().partition("\n")[0])[3]
    segment.write_text(segment.read_text().replace(request_hash, "0" * 32, 1))
    with pytest.raises(FleetError, match="not the one in the journal"):
        get_replay_digest(tmp_path / "recorded", tmp_path / "changed")


def test_resume_after_full_disk_and_truncated_entry_repeats_no_recorded_call(tmp_path, monkeypatch):
    write_bytes = RunDirectory.write_bytes

    def write_until_disk_is_full(self, name, *arguments, **options):
        if name == "00000005.jsonl":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(self, name, *arguments, **options)

    with run_mock_server(answer_deterministically) as server:
        expected = run_faulty_fleet(tmp_path / "expected", INLINE, *build_model_arguments(server.url))
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr("fleet.storage.journal.FLUSH_INTERVAL_SECONDS", 0)
            patch.setattr(RunDirectory, "write_bytes", write_until_disk_is_full)
            run_faulty_fleet(tmp_path / "run", INLINE, *build_model_arguments(server.url))
        segments = sorted((tmp_path / "run/journal").iterdir())
        segments[-1].write_bytes(segments[-1].read_bytes()[:-9])
        recorded_count = sum(segment.read_bytes().count(b"\n") for segment in segments)
        server.calls.clear()
        assert resume_run(RunDirectory(tmp_path / "run")).read_summary()["digest"] == expected["digest"]
    total_count = expected["counters"]["model calls"]
    assert 0 < recorded_count < total_count
    assert len(server.calls) == total_count - recorded_count
    assert get_replay_digest(tmp_path / "run", tmp_path / "replayed") == expected["digest"]


def test_resume_works_from_another_directory_and_rejects_changed_inputs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(POLICY_PATH, "mine.py")
    (tmp_path / "drivers.json").write_text('[{"driver_id": "a", "current_lat": 23, "current_lng": 113.2}]')
    expected = run_faulty_fleet("out", INLINE, "policy=mine.py", "drivers.path=drivers.json")
    run = make_unfinished(tmp_path / "out")
    monkeypatch.chdir("/")
    for path in (tmp_path / "mine.py", tmp_path / "drivers.json"):
        original_text = path.read_text()
        path.write_text(original_text + "\n")
        assert main(["resume", f"run={run}"]) == 2
        assert f"{path} has changed" in capsys.readouterr().err
        path.write_text(original_text)
    with pytest.raises(FleetError, match="cargo is not as it was"):
        load_stored_inputs(run, {"cargo": {"per_day": 1501}})
    with locks.lock_directory(run), pytest.raises(FleetError, match="still running"):
        resume_run(run)
    assert main(["resume", f"run={run}"]) == 0
    assert run.read_summary()["digest"] == expected["digest"]


def test_heartbeat_excludes_a_second_writer_where_flock_is_unavailable(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_try_flock", lambda *_: False)
    directory = RunDirectory(f"file://{tmp_path}")
    with (
        locks.lock_directory(directory),
        pytest.raises(FleetError, match="still running"),
        locks.lock_directory(directory),
    ):
        pass
    directory.write_json(locks.HEARTBEAT_FILE, 0)  # a heartbeat that has expired
    with locks.lock_directory(directory):
        pass
    assert list(tmp_path.iterdir()) == []


def test_fleet_snapshot_round_trips(tmp_path):
    scenario = parse_options(
        Scenario, build_arguments("drivers.count=100", "days=31", "cargo.per_day=100"), None, "run"
    )
    inputs = RunInputs.from_scenario(scenario)
    snapshot = FleetSnapshot(
        inputs.drivers, inputs.policy_names, list(map(tuple, inputs.parse_preferences(scenario)))
    )
    snapshot.write_snapshot(RunDirectory(tmp_path))
    assert FleetSnapshot.from_directory(RunDirectory(tmp_path)) == snapshot


def test_restarted_driver_cannot_fail_before_repeating_its_claims():
    cargo = build_cargo([build_listing()])
    spec = build_spec(cargo, [build_driver()], "greedy")
    scheduler = LookaheadScheduler(Market(cargo.listings, spec.context, spec.vehicles), 1)
    server = MarketServer(spec, cargo, Journal(), scheduler)
    claim = ClaimRequest(0, build_event_key(0, 0, 5, 0, False), *HOME, (0,))
    first_responses = server.handle_batch(0, [claim])
    server.restart_drivers({0})
    with pytest.raises(FleetError, match="driver_id='D0' failed at step_index=0, which succeeded before"):
        server.record_entry(DriverFailure(0, 0, "hung"))
    assert server.handle_batch(0, [claim, DriverFailure(0, 1, "hung")]) == first_responses
