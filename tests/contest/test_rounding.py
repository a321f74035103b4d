"""`world=contest` and `fleet score` treat rounded positions as the 0509 kit does."""

import asyncio
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from fleet.contest.adapter.manifest import PackedVocabulary, PackManifest
from fleet.contest.adapter.service import DriverAdapter
from fleet.domain.actions import Reposition
from fleet.domain.kit_rounding import find_rounding_mismatches
from fleet.domain.records import STEP, Outcome
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import get_haversine_km
from fleet.policies.registry import PolicySpec
from tests.contest.test_logs import run_command

CONTEST_WORLD = WorldSettings(kind="contest")


def get_minutes(start, end):
    return math.ceil(get_haversine_km(*start, *end))


def build_random_steps(rng, step_count):
    """Return STEP records, and for each whether its minutes differ when computed from rounded positions."""
    steps, mismatches, position, minute = np.zeros(step_count, STEP), [], (23.0, 113.0), 0
    for step in steps:
        outcome = rng.choice([Outcome.WAITED, Outcome.GONE, Outcome.REPOSITIONED, Outcome.HAULED])
        target, pickup = (rng.uniform((23, 113), (23.3, 113.3)).round(digits).tolist() for digits in (3, 2))
        opens, closes = minute + rng.integers(30), minute + 999
        durations_by_precision = []
        for digits in (9, 2):
            start, end = ([round(value, digits) for value in point] for point in (position, target))
            durations = {
                Outcome.REPOSITIONED: max(get_minutes(start, end), 1),
                Outcome.HAULED: max(get_minutes(start, pickup), opens - minute) + 60,
            }
            durations_by_precision.append(durations.get(outcome, 1))
        duration, logged_duration = durations_by_precision
        mismatches.append(duration != logged_duration)
        step["from_lat"], step["from_lng"] = position
        position = {Outcome.REPOSITIONED: target, Outcome.HAULED: (23.1, 113.1)}.get(outcome, position)
        step["to_lat"], step["to_lng"] = position
        step["outcome"], step["acted"], step["ended"] = outcome, minute, minute + duration
        listing, minute = step["listing"], minute + duration
        listing["pickup_lat"], listing["pickup_lng"] = pickup
        listing["opens"], listing["closes"], listing["haul_minutes"] = opens, closes, 60
    return steps, mismatches


def test_rounding_mismatches_equal_stepwise_reference():
    steps, expected = build_random_steps(np.random.default_rng(0), 600)
    assert find_rounding_mismatches(steps, CONTEST_WORLD).tolist() == expected
    assert set(steps["outcome"][expected]) == {Outcome.REPOSITIONED, Outcome.HAULED}


def test_packed_agent_rounds_any_policy_target(monkeypatch):
    policy = SimpleNamespace(decide=lambda: asyncio.sleep(0, Reposition(np.float64(23.195), 113.30499)))
    monkeypatch.setattr(PolicySpec, "create_policy", lambda self, view: policy)
    names = PackedVocabulary(categories=("steel",), places={"Aton": (23.0, 113.0)})
    manifest = PackManifest(policy="greedy", settings={}, days=1, cost_per_km=1, seed=0, names=names)
    api = SimpleNamespace(query_decision_history=lambda driver_id, step: {"total_steps": 0})
    status = {"driver_id": "D1", "current_lat": 23.1, "current_lng": 113.3}
    status |= {"simulation_progress_minutes": 0, "simulation_wall_time": "2026-03-01 00:00:00"}
    action = DriverAdapter(api, manifest, status).decide_action(status)
    assert action["params"] == {"latitude": round(23.195, 2), "longitude": 113.3}


def write_kit_logs(directory, summary_fields):
    """Write a 31-day log with one reposition on the first day and one on the last, and its inputs."""
    moves = [("Reposition", 12, 23.2, 11.56), ("wait", 43_200, 23.2, None), ("reposition", 23, 23.4, 22.24)]
    lines, minute, lat = [], 0, 23.1
    for name, duration, to_lat, distance_km in moves:
        minute += duration
        wall_time = str(np.datetime64("2026-03-01T00:00") + minute)
        result = {"simulation_progress_minutes": minute, "simulation_wall_time": wall_time}
        line = {"driver_id": "D1", "step_elapsed_minutes": duration, "query_scan_cost_minutes": 0}
        line |= {
            "position_before": {"lat": lat, "lng": 113.3},
            "position_after": {"lat": to_lat, "lng": 113.3},
        }
        line |= {"action": {"action": name, "params": {"duration_minutes": duration}}}
        lines.append(json.dumps(line | {"result": result | {"distance_km": distance_km}}))
        lat = to_lat
    (directory / "actions_202603_D1_1.jsonl").write_text("\n".join(lines))
    summary = {"simulation_duration_days": 31, "driver_result_files": {}, **summary_fields}
    (directory / "run_summary_202603.json").write_text(json.dumps(summary))
    (directory / "drivers.json").write_text(json.dumps([{"driver_id": "D1", "lat": 23.1, "lng": 113.3}]))
    listing = {"id": 1, "created": "2026-03-01 00:00:00", "removed": "2026-03-31 12:00:00", "price_yuan": 9}
    listing |= {"pickup_lat": 23, "pickup_lng": 113, "drop_lat": 24, "drop_lng": 113, "haul_minutes": 60}
    listing |= {"category": "steel", "origin": "Aton", "destination": "Beton"}
    (directory / "cargo.jsonl").write_text(json.dumps(listing))


@pytest.mark.parametrize(
    ("summary_fields", "expected_days"), [({}, 30), ({"driver_max_total_tokens": 9}, 31)]
)
def test_score_charges_logged_kilometres_and_caps_0509_days(tmp_path, summary_fields, expected_days):
    write_kit_logs(tmp_path, summary_fields)
    summary = run_command("score", tmp_path / "out", f"logs={tmp_path}")
    [driver] = summary["drivers"]
    assert (summary["days"], driver["error"]) == (expected_days, None)
    assert driver["distance_km"] == pytest.approx(11.56 + 22.24)
