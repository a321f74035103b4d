"""`fleet bench`, on an input too small for its times to mean anything."""

import json
import os

import pytest

from fleet.market.event_keys import MAX_EVENT_KEY, build_event_key
from fleet.market.market import Market
from fleet.market.requests import LookaheadBound, SearchRequest
from fleet.market.scheduler import LookaheadScheduler
from fleet.model.stand_in import run_mock_server
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from sims.bench.critical_path import TracedMessage, measure_critical_path, replay_traces
from sims.cli import main


@pytest.fixture(scope="module")
def spec_and_cargo():
    options = {"days": 1, "cargo": {"per_day": 500}, "drivers": {"count": 2}, "policy": {"name": "greedy"}}
    inputs = RunInputs.from_scenario(scenario := Scenario.validate_input(options))
    return inputs.build_spec(scenario, inputs.parse_preferences(scenario)), inputs.cargo


@pytest.mark.parametrize(("group_count", "expected_seconds"), [(1, 1220), (2, 1120)])
def test_replay_overlaps_only_independent_work(spec_and_cargo, group_count, expected_seconds):
    # Driver 1's search at minute 900 must wait until driver 0, which searches at minute 0, has finished.
    traces = [
        [
            TracedMessage(
                before, SearchRequest(index, build_event_key(0, index, minute, 0, True), 23.0, 113.0, 1)
            ),
            TracedMessage(after, LookaheadBound(index, MAX_EVENT_KEY)),
        ]
        for index, (minute, before, after) in enumerate([(0, 100, 1000), (900, 110, 10)])
    ]
    spec, cargo = spec_and_cargo
    scheduler = LookaheadScheduler(Market(cargo.listings, spec.context, spec.vehicles), 2)
    elapsed_seconds, market_seconds = replay_traces(traces, scheduler, group_count)
    assert elapsed_seconds - market_seconds == pytest.approx(expected_seconds, abs=0.5)


def test_critical_path_is_between_the_serial_work_and_all_work(spec_and_cargo):
    metrics = measure_critical_path(*spec_and_cargo)
    assert 0 < metrics["serial_share"] < 1
    assert 1 <= metrics["speedup_unlimited"] <= 1 / metrics["serial_share"]


@pytest.mark.slow
def test_server_suite_measures_both_worlds_and_the_gpus(tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 40\necho 80\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("sims.bench.gpu_monitor.SAMPLE_INTERVAL_SECONDS", 0.05)
    options = "suites=[server]", "fleets=[2]", "server_days=1", "repeats=1", f"out={tmp_path / 'bench'}"
    with run_mock_server(latency_seconds=0.05) as server:
        assert main(["bench", *options, "model=endpoint", f"model.url={server.url}"]) == 0
    cases = json.loads((tmp_path / "bench/bench.json").read_bytes())["suites"]["server"]
    assert [case["case"].rpartition("=")[2] for case in cases] == ["private", "shared"]
    for metrics in (case["median"] for case in cases):
        assert metrics["gpu_utilisation"] == pytest.approx(0.6)
        assert metrics["share_of_bare"] == pytest.approx(
            metrics["calls_per_second"] / metrics["bare_calls_per_second"]
        )


def test_bench_stores_the_hardware_and_every_repeat(tmp_path):
    cargo_path, output_directory = tmp_path / "market.jsonl", tmp_path / "bench"
    assert main(["generate", "cargo.per_day=100", f"cargo_out={cargo_path}"]) == 0
    options = "suites=[loading,searches]", "fleets=[1]", "repeats=2", f"market={cargo_path}"
    assert main(["bench", *options, f"out={output_directory}"]) == 0
    results = json.loads((output_directory / "bench.json").read_bytes())
    assert list(results) == ["format", "hardware", "options", "suites"]
    assert results["hardware"]["cores"] >= 1
    assert [len(case["repeats"]["seconds"]) for case in results["suites"]["loading"]] == [2, 2]
    assert all(case["median"]["index_microseconds"] > 0 for case in results["suites"]["searches"])
    assert "<td>cached load</td>" in (output_directory / "report.html").read_text("utf-8")


def test_commands_suite_runs_only_the_named_cases(tmp_path, capsys):
    options = "bench", "suites=[commands]", "repeats=1"
    assert main([*options, "commands=[frok]", f"out={tmp_path}"]) == 2
    assert "fork" in capsys.readouterr().err
    assert main([*options, "commands=[help]", f"out={tmp_path}"]) == 0
    cases = json.loads((tmp_path / "bench.json").read_bytes())["suites"]["commands"]
    assert [case["case"] for case in cases] == ["--help", "run --help"]
    assert all(case["median"]["cpu_seconds"] > 0 for case in cases)


@pytest.mark.slow
def test_markets_suite_reports_ratios_to_baseline_and_bound(tmp_path):
    options = (
        "market_seeds=[102]",
        "scenarios=['cargo.per_day=500 drivers.preferences=false days=3 world=private']",
    )
    assert main(["bench", "suites=[markets]", *options, f"out={tmp_path}"]) == 0
    *markets, mean = (
        case["median"] for case in json.loads((tmp_path / "bench.json").read_bytes())["suites"]["markets"]
    )
    assert len(markets) == 2
    assert all(0 < market["bound_share"] < 1 for market in markets)
    ratios = [market["net"] / market["baseline_net"] for market in markets]
    assert mean["baseline_ratio"] == pytest.approx((ratios[0] * ratios[1]) ** 0.5)
