"""`policy=agent` against scripted models, and against a real vLLM server."""

import json
from itertools import count

import pytest

from fleet.core.errors import RunAbortedError
from fleet.model.endpoints import settle_capabilities
from fleet.model.prompts import get_token_bound
from fleet.model.scripted import Fault
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server
from fleet.model.tool_calling import estimate_tool_tokens
from fleet.policies.agent import ToolAgent
from fleet.policies.agent_trace import format_trace
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import replay_run
from sims.workflows.simulation import run_scenario
from tests.model.scripted_runs import get_question
from tests.policies.agent_runs import NO_PARSER_FAULT, haul_first_load, run_agent


def get_replay_digest(run, tmp_path):
    return replay_run(run, RunDirectory(tmp_path / "replay")).read_summary()["digest"]


def test_native_and_schema_forms_give_same_run_and_replay(tmp_path):
    native = run_agent(haul_first_load, tmp_path / "native", is_native=True)
    schema = run_agent(haul_first_load, tmp_path / "schema", is_native=False)
    assert 0 < native.summary["orders"] <= native.summary["counters"]["tool calls: take"]
    assert native.summary["counters"]["fallbacks"] == 0
    assert all(request["tool_choice"] == "required" for request in native.requests)
    assert not any("tools" in request or "tool_options" in request for request in schema.requests)
    roles = {message["role"] for request in schema.requests for message in request["messages"]}
    assert roles == {"system", "user", "assistant"}
    assert len({request["messages"][0]["content"] for request in schema.requests}) == 1
    request = next(request for request in schema.requests if request["messages"][-1]["content"][:2] == "1:")
    [_, inspect_schema, *_] = request["response_format"]["json_schema"]["schema"]["anyOf"]
    load_schema = inspect_schema["properties"]["arguments"]["properties"]["load"]
    assert load_schema["maximum"] == len(request["messages"][-1]["content"].splitlines())
    assert schema.summary["digest"] == native.summary["digest"]
    assert get_replay_digest(native.directory, tmp_path) == native.summary["digest"]
    assert not native.directory.contains_file("decisions.parquet")

    rows = native.read_trace("agent")
    assert 'compute_net({"load": 1})' in format_trace(rows)
    take_row = next(row for row in rows if row["output"].startswith("Take("))
    messages = json.loads(take_row["messages"])
    names = [message["tool_calls"][0]["function"]["name"] for message in messages[2::2]]
    assert names == ["search", "inspect", "compute_net", "take"]
    assert json.loads(take_row["tools"]) == native.requests[0]["tools"]


def test_tool_mode_is_settled_only_on_request(tmp_path):
    with run_mock_server(lambda _: NO_PARSER_FAULT) as server:
        settings = ModelSettings(kind="endpoint", url=server.url)
        for with_tools, expected_mode in ((False, None), (True, "schema")):
            settled = settle_capabilities(settings, [server.url], RunDirectory(tmp_path), with_tools)
            [models] = settled.capabilities.values()
            assert (models["stand-in"].tool_mode, len(server.calls)) == (expected_mode, with_tools)


def test_tool_mode_overrides_probe(tmp_path):
    run = run_agent(lambda _: ("wait", {"minutes": 1440}), tmp_path, is_native=True, tool_mode="schema")
    [call_schemas] = {
        json.dumps(request["response_format"]["json_schema"]["schema"]) for request in run.requests
    }
    names = [call["properties"]["name"]["enum"][0] for call in json.loads(call_schemas)["anyOf"]]
    assert names == ["search", "keep_notes", "wait", "reposition"]  # no load has been shown yet


@pytest.mark.parametrize(
    ("answer", "expected_error"),
    [
        (("fly", {}), "unknown tool; call one of search,"),
        (("take", {"load": 1}), "there is no load 1; search first"),
        (("wait", {"minutes": 0}), "wait: minutes: Input should be greater than or equal to 1"),
        (("wait", [3]), "wait: Input should be an object"),
        ('{"name": "keep_notes", "arguments": {"text": "\\ud83d"}}', "no tool call"),
        ("I would rather talk. <|im_end|>", "no tool call; call one tool"),
    ],
)
def test_invalid_calls_get_error_and_bounded_retries(tmp_path, answer, expected_error):
    run = run_agent(lambda _: answer, tmp_path, is_native=True, idle_minutes=1440)
    counters = run.summary["counters"]
    assert (counters["invalid tool calls"], counters["fallbacks: no usable answer"]) == (6, 2)
    assert run.requests[-1]["messages"][-1]["content"].startswith(f"Error: {expected_error}")
    assert "<|" not in json.dumps(run.requests)
    assert run.summary["orders"] == 0


def test_truncated_answer_is_retried(tmp_path):
    def fail_first_call(messages):
        return Fault(finish_reason="length") if len(messages) == 2 else ("wait", {"minutes": 1440})

    run = run_agent(fail_first_call, tmp_path)
    assert run.requests[-1]["messages"][-1]["content"] == "Error: cut off; call one tool."
    assert run.summary["counters"]["fallbacks"] == 0


def test_model_that_never_acts_waits_within_prompt_limit(tmp_path):
    numbers = count()

    def search_and_take_notes(messages):
        return (
            ("search", {}) if len(messages) == 2 else ("keep_notes", {"text": f"{next(numbers)}{'货' * 60}"})
        )

    options = {"preferences": ["随缘" * 200] * 12, "model": {"prompt_tokens": 2000}, "idle_minutes": 600}
    run = run_agent(search_and_take_notes, tmp_path, is_native=True, **options)
    assert run.summary["counters"]["fallbacks: no action chosen"] == 2 * 3
    assert (len(run.requests), run.summary["orders"]) == (2 * 3 * 8, 0)
    assert "You noted" in get_question(run.requests[-1])
    for request in run.requests:
        calls = [
            call["function"]["arguments"]
            for item in request["messages"]
            for call in item.get("tool_calls", ())
        ]
        text = "\n".join([*calls, *(message["content"] for message in request["messages"])])
        assert get_token_bound(text) + estimate_tool_tokens(request["tools"]) <= 2000


def test_token_budget_bounds_model_that_waits_one_minute(tmp_path):
    run = run_agent(lambda _: ("wait", {"minutes": 1}), tmp_path, model={"tokens_per_day": 4000})
    counters = run.summary["counters"]
    assert counters["fallbacks: token budget spent"] == 2
    assert 0 < counters["prompt tokens"] + counters["completion tokens"] <= 2 * 4000


def test_restored_policy_sends_same_requests(tmp_path, monkeypatch):
    def note_time_and_haul(messages):
        if messages[-1]["content"].startswith("no load"):
            return "keep_notes", {"text": f"没有货 {len(messages[1]['content'])}"}
        return haul_first_load(messages)

    options = {"days": 2, "model": {"tokens_per_day": 4000}}
    expected = run_agent(note_time_and_haul, tmp_path / "expected", **options)
    assert expected.summary["counters"]["fallbacks: token budget spent"]
    assert any("You noted" in get_question(request) for request in expected.requests)
    decide = ToolAgent.decide

    async def decide_after_restore(self):
        state = self.get_state()
        self.__init__(self.settings, self.view)
        self.set_state(state)
        return await decide(self)

    monkeypatch.setattr(ToolAgent, "decide", decide_after_restore)
    restored = run_agent(note_time_and_haul, tmp_path / "restored", **options)
    assert sorted(map(str, restored.requests)) == sorted(map(str, expected.requests))


def test_prompt_limit_below_size_of_tools_is_rejected(tmp_path):
    with pytest.raises(RunAbortedError, match=r"model.prompt_tokens=800 is too small .* at least \d+"):
        run_agent(haul_first_load, tmp_path, model={"prompt_tokens": 800})


@pytest.mark.vllm
def test_agent_completes_two_days_on_vllm_and_replays(tmp_path, vllm_url):
    options = {
        "policy": {"name": "agent", "calls_per_step": 3, "temperature": 0.7, "idle_minutes": 360},
        "model": {"kind": "endpoint", "url": vllm_url, "tokens_per_day": 2400, "prompt_tokens": 2000},
        "days": 2,
        "drivers": {"count": 3},
        "engine": {"kind": "inline"},
        "out": str(tmp_path / "run"),
    }
    run = run_scenario(Scenario.validate_input(options))
    summary = run.read_summary()
    assert not summary["dropped"]
    assert all(driver["counters"]["tool calls"] >= 2 for driver in summary["drivers"])
    assert get_replay_digest(run, tmp_path) == summary["digest"]
