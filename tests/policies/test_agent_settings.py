"""Each agent's prompt, temperature, answer length and thinking."""

import re

import pytest

from fleet.core.errors import FleetError
from fleet.model.capabilities import Capabilities
from fleet.model.codec import encode_request
from fleet.model.questions import choice_request
from fleet.policies.agent_settings import AgentSettings
from fleet.policies.single import SingleSettings
from fleet.policies.team.settings import TeamSettings
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import replay_run
from tests.model.scripted_runs import build_ranking_script, get_instructions, get_question, run_with_script

QUESTION = "{options}\n{now} {cost_per_km} {preferences} {{letter}}"
REQUEST = choice_request("system", "user", ["A", "B"])


def test_default_settings_leave_request_unchanged():
    assert repr(AgentSettings().apply_sampling(REQUEST)) == repr(REQUEST)


def test_settings_reach_server_and_replay_needs_no_prompt_file(tmp_path):
    path = tmp_path / "提示.txt"
    path.write_text(f"You pick loads. {{any}}\n---\n{QUESTION}\n", "utf-8-sig", newline="\r\n")
    options = {"name": "single", "prompt": str(path), "temperature": 0.5, "max_tokens": 3, "days": 1}
    run = run_with_script(build_ranking_script("fare"), tmp_path / "run", **options)
    assert {(request["temperature"], request["max_tokens"]) for request in run.requests} == {(0.5, 3)}
    assert get_instructions(run.requests[0]) == "You pick loads. {any}"
    assert get_question(run.requests[0]).endswith(" none {letter}")
    path.unlink()
    assert run.directory.read_manifest()["policies"]["single"]["prompt"]["question"] == QUESTION
    replay = replay_run(run.directory, RunDirectory(tmp_path / "replay"))
    assert replay.read_summary()["digest"] == run.summary["digest"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (f"Pick.\n---\n{QUESTION} {{fare}}", "the question has the unknown field {fare}; it must have"),
        (f"Pick.\n---\n{{now:d}} {QUESTION}", "the question has the unknown field {now:d}"),
        ("Pick.\n---\n{now} {cost_per_km} {preferences}", "the question lacks the field {options}"),
        (f"Pick.\n---\n{QUESTION} }}", "write {{ and }} for literal braces"),
        ("\n", "prompt.instructions"),
        (None, "cannot read the prompt file"),
    ],
)
def test_invalid_prompt_file_is_rejected(tmp_path, text, expected_message):
    if text:
        (tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(FleetError, match=re.escape(expected_message)):
        SingleSettings.validate_input({"prompt": str(tmp_path / "prompt.txt")})


@pytest.mark.parametrize(
    ("agents", "expected_message"),
    [
        ({"decison": {"temperature": 1}}, "there is no agent 'decison'; did you mean decision"),
        (
            {"search": {"prompt": {"instructions": "Search.", "question": "{options}"}}},
            "search.prompt: .* lacks",
        ),
    ],
)
def test_invalid_team_settings_are_rejected(agents, expected_message):
    with pytest.raises(FleetError, match=expected_message):
        TeamSettings.validate_input({"agents": agents})


def test_thinking_is_translated_for_each_server():
    request = AgentSettings(thinking=True, thinking_tokens=500).apply_sampling(REQUEST)
    payload = encode_request(request, "m", Capabilities(is_vllm=True), {})
    assert (payload["chat_template_kwargs"], payload["max_tokens"]) == ({"enable_thinking": True}, 501)
    assert not payload.keys() & {"thinking_tokens", "logprobs"}
    payload = encode_request(request, "m", Capabilities(reasoning_fields={"reasoning_effort": "none"}), {})
    assert payload["max_tokens"] > 500
    assert not payload.keys() & {"thinking_tokens", "reasoning_effort"}
