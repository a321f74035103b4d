"""`fleet score` and `fleet export` agree with the contest's logs and scorer, and with the exported run."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from fleet.contest.logs import decode_logs, find_start_date, read_logs
from fleet.domain.clock import Clock
from fleet.domain.world_settings import WorldSettings
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.policies.contest.formats import encode_log_line
from sims.cli import main

REPLAY_NAMES = ["careful-0509", "careless-0509", "careful-0529", "careless-0529"]
SAMPLE_AGENT = Path(__file__).with_name("agent")


def run_command(command, output_directory, *options):
    """Run `fleet run` or `fleet score`, and return the summary that it wrote."""
    assert main([command, f"out={output_directory}", *options]) == 0
    return json.loads((output_directory / "summary.json").read_bytes())


def read_contest_scores(log_directory):
    return json.loads((log_directory / "expected.json").read_bytes())


def score_replay(shared, log_directory, output_directory):
    """Score logs that the contest's kit wrote, and return the summary."""
    expected = read_contest_scores(log_directory)
    drivers_file = shared / "contest/drivers" / expected["drivers_file"]
    inputs = (
        f"logs={log_directory}",
        f"cargo.path={log_directory}/cargo.jsonl",
        f"drivers.path={drivers_file}",
    )
    return run_command("score", output_directory, *inputs, f"days={expected['days']}", "world=contest")


@pytest.mark.parametrize("replay_name", REPLAY_NAMES)
def test_score_reproduces_contest_scores(shared, tmp_path, replay_name):
    log_directory = shared / "contest/replays" / replay_name
    summary = score_replay(shared, log_directory, tmp_path / "out")
    for actual, expected in zip(
        summary["drivers"], read_contest_scores(log_directory)["drivers"], strict=True
    ):
        assert (actual["driver_id"], actual["error"]) == (expected["driver_id"], None)
        for key in ("gross", "distance_km", "cost"):
            assert actual[key] == pytest.approx(expected[key], abs=0.05)
        for preference, expected_preference in zip(
            actual["preferences"], expected["preferences"], strict=True
        ):
            if expected_preference["exact"]:
                assert preference["fine"] == pytest.approx(expected_preference["fine"], abs=0.05), preference


@pytest.mark.parametrize("replay_name", REPLAY_NAMES)
def test_decoding_and_encoding_reproduces_contest_log_lines(shared, replay_name):
    log_directory = shared / "contest/replays" / replay_name
    logs = read_logs(log_directory)
    cargo = load_cargo(CargoSettings(path=str(log_directory / "cargo.jsonl")), find_start_date(logs), 31, 0)
    clock = Clock(cargo.start, read_contest_scores(log_directory)["days"])
    step_logs = decode_logs(list(logs.values()), cargo, WorldSettings().travel, clock.horizon)
    for driver_id, steps in zip(logs, step_logs, strict=True):
        lines = (log_directory / f"actions_202603_{driver_id}_1.jsonl").read_text("utf-8").splitlines()
        for step_index, (step, expected) in enumerate(zip(steps, map(json.loads, lines), strict=True)):
            cargo_id = expected["action"]["params"].get("cargo_id")
            assert encode_log_line(step, step_index, driver_id, cargo_id, clock) == expected


@pytest.mark.parametrize(
    ("original", "replacement", "expected_error"),
    [
        ('"cargo_id": "517"', '"cargo_id": "absent"', "step 2 names a listing that is not in the cargo"),
        ('"lat": 22.66, "lng": 114.38', '"lat": 22.0, "lng": 114.38', "step 2 ends in the wrong place"),
        (
            '"duration_minutes": 480',
            '"duration_minutes": 400',
            "step 2 does not begin when the last one ended",
        ),
    ],
)
def test_invalid_log_zeroes_only_its_own_driver(shared, tmp_path, original, replacement, expected_error):
    log_directory = tmp_path / "logs"
    shutil.copytree(shared / "contest/replays/careful-0509", log_directory, copy_function=shutil.copyfile)
    log_file = log_directory / "actions_202603_D001_1.jsonl"
    log_file.write_text(log_file.read_text("utf-8").replace(original, replacement, 1), "utf-8")
    invalid_driver, valid_driver, *_ = score_replay(shared, log_directory, tmp_path / "out")["drivers"]
    assert (invalid_driver["error"], invalid_driver["net"]) == (expected_error, 0)
    assert valid_driver["gross"] > 0


@pytest.mark.parametrize(
    "options",
    [
        ["policy=greedy", "world=shared", "world.detour=1.3", "start=2027-01-30", "cargo=yangtze"],
        ["policy=greedy", "world=private", "world.regulation=eu", "world.currency=EUR"],
        ["policy=contest", f"policy.path={SAMPLE_AGENT}", "world=contest"],
    ],
)
def test_exported_logs_score_same_as_run(tmp_path, options):
    driver_ids = ["../../escape", "司机 1", "a", "A"]
    preferences = [
        {"content": "每天至少连续休息8小时", "penalty_amount": 300},
        "不接建材，每次罚100元",
        "开心就好",
    ]
    lat, lng = (31.3, 120.9) if "cargo=yangtze" in options else (23.1, 113.3)
    drivers = [
        {"driver_id": driver_id, "lat": lat, "lng": lng, "preferences": preferences}
        for driver_id in driver_ids
    ]
    (tmp_path / "drivers.json").write_text(json.dumps(drivers))
    driver_options = "drivers.unreadable=ignore", f"drivers.path={tmp_path}/drivers.json"
    run_options = "days=4", "cargo.per_day=2000", "engine=inline", *driver_options, *options
    run_summary = run_command("run", tmp_path / "run", *run_options)
    log_directory = tmp_path / "nested/logs"
    export_arguments = ["export", f"run={tmp_path}/run", f"out={log_directory}"]
    assert main(export_arguments) == 0
    assert len(list(tmp_path.rglob("actions_*"))) == len(list(log_directory.glob("actions_*"))) == 4
    score_summary = run_command("score", tmp_path / "scored", f"logs={log_directory}")
    assert run_summary["fines"] > 0 and run_summary["orders"] > 8
    for key in ("digest", "gross", "cost", "fines", "net"):
        assert score_summary[key] == run_summary[key]
    run_columns = pq.read_schema(tmp_path / "run/steps.parquet").names
    assert pq.read_schema(tmp_path / "scored/steps.parquet").names == run_columns
    assert ("fare_eur" in run_columns) == ("world.currency=EUR" in options)
    assert main(export_arguments) == 2  # the directory is no longer empty


def test_score_names_invalid_log_line(tmp_path, capsys):
    (tmp_path / "actions_202603_D1_1.jsonl").write_text('\n{"driver_id": "D1"}\n')
    assert main(["score", f"logs={tmp_path}", "days=1"]) == 2
    assert "line 2: step_elapsed_minutes is required" in capsys.readouterr().err


def test_export_keeps_location_of_place_derived_from_cargo(tmp_path):
    listing = {"category": "beer", "origin": "Nordhafen", "destination": "Westtor", "haul_minutes": 600}
    listing |= {"created": "2026-03-01 00:00:00", "removed": "2026-03-03 00:00:00", "price_yuan": 900}
    listing |= {"pickup_lng": 13.3, "drop_lat": 52.5, "drop_lng": 13.4}
    listings = [listing | {"id": index, "pickup_lat": 52.5 + index / 50} for index in range(100)]
    preference = {"content": "Never go within 30 km of Nordhafen.", "fine": 50}
    driver = {"id": 1, "lat": 52.5, "lng": 13.3, "preferences": [preference]}
    (tmp_path / "cargo.json").write_text(json.dumps(listings))
    (tmp_path / "drivers.json").write_text(json.dumps([driver]))
    inputs = f"cargo.path={tmp_path}/cargo.json", f"drivers.path={tmp_path}/drivers.json"
    run_summary = run_command("run", tmp_path / "run", *inputs, "days=1", "policy=greedy", "engine=inline")
    assert main(["export", f"run={tmp_path}/run", f"out={tmp_path}/logs"]) == 0
    score_summary = run_command("score", tmp_path / "scored", f"logs={tmp_path}/logs")
    assert run_summary["orders"] and (score_summary["net"], score_summary["fines"]) == (run_summary["net"], 0)


@pytest.mark.parametrize("time_suffix", ["", ":00", ":00:00", ":00:00:00"])
def test_start_date_is_read_from_wall_time_with_any_number_of_fields(tmp_path, time_suffix):
    position = {"lat": 23.1, "lng": 113.3}
    line = {"driver_id": "D1", "step_elapsed_minutes": 1475, "query_scan_cost_minutes": 0}
    line |= {"position_before": position, "position_after": position}
    line["action"] = {"action": "wait", "params": {"duration_minutes": 1475}}
    wall_time = f"2027-06-09 00:35{time_suffix}"
    line["result"] = {"simulation_progress_minutes": 1475, "simulation_wall_time": wall_time}
    (tmp_path / "actions_202706_D1_1.jsonl").write_text(json.dumps(line))
    assert str(find_start_date(read_logs(tmp_path))) == "2027-06-08"
