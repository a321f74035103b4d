"""The `single` policy against scripted models, and against a real vLLM server."""

import re

import pytest

from fleet.core.errors import FleetError
from fleet.model.prompts import get_token_bound
from fleet.model.scripted import Fault
from fleet.scenario.options import Scenario
from sims.workflows.simulation import run_scenario
from tests.model.scripted_runs import build_ranking_script, get_instructions, get_question, run_with_script

choose_highest_fare = build_ranking_script("fare")
choose_lowest_fare = build_ranking_script("fare", highest_first=False)


def test_model_ranking_determines_earnings(tmp_path):
    highest_summary = run_with_script(choose_highest_fare, tmp_path / "highest", name="single").summary
    lowest_summary = run_with_script(choose_lowest_fare, tmp_path / "lowest", name="single").summary
    assert highest_summary["net"] > 1.2 * lowest_summary["net"]
    assert highest_summary["missed_windows"] == lowest_summary["missed_windows"] == 0


def test_model_that_always_waits_hauls_only_fallbacks(tmp_path):
    def choose_wait(request):
        return re.search(r"(?m)^(\w): wait", get_question(request))[1]

    summary = run_with_script(choose_wait, tmp_path, name="single").summary
    assert summary["orders"] == summary["counters"].get("fallbacks", 0)


def test_invalid_answer_is_counted_as_fallback(tmp_path):
    faults = [Fault(finish_reason="content_filter")]

    def fail_once(request):
        return faults.pop() if faults else choose_highest_fare(request)

    counters = run_with_script(fail_once, tmp_path, name="single", retries=0).summary["counters"]
    assert counters["fallbacks"] == counters["model errors"] == 1


def test_long_preferences_are_truncated_to_prompt_limit(tmp_path):
    run = run_with_script(
        choose_highest_fare, tmp_path, name="single", preferences=["随缘" * 200] * 12, days=1
    )
    assert run.requests
    for request in run.requests:
        assert get_token_bound(get_instructions(request) + get_question(request)) < 1500


def test_single_rejects_run_without_model(tmp_path):
    with pytest.raises(FleetError, match=r"policy=single needs a model: .*model=endpoint"):
        run_scenario(Scenario.validate_input({"policy": {"name": "single"}, "out": str(tmp_path)}))


@pytest.mark.vllm
def test_single_runs_on_ray_against_vllm(tmp_path, vllm_url):
    options = {
        "policy": {"name": "single"},
        "model": {"kind": "endpoint", "url": vllm_url},
        "days": 2,
        "drivers": {"count": 8},
        "engine": {"kind": "ray", "drivers_per_actor": 1},
        "out": str(tmp_path),
    }
    summary = run_scenario(Scenario.validate_input(options)).read_summary()
    assert not summary["dropped"]
    assert all(driver["counters"]["model calls"] >= 2 for driver in summary["drivers"])
    assert summary["counters"]["model errors"] == 0
    assert summary["orders"] >= 8
