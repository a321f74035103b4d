"""Hosted endpoints: probing, stored capabilities, `model.extra_body`, proxies and tool calls."""

import json
import pickle
from contextlib import closing

import pytest

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient, open_model
from fleet.model.client import ModelUnavailableError
from fleet.model.codec import decode_response
from fleet.model.endpoints import CAPABILITIES_FILE, settle_capabilities, write_capabilities
from fleet.model.questions import Reply
from fleet.model.scripted import Fault
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server, serve_transport
from fleet.model.transport import Response, find_proxy
from fleet.storage.run_directory import RunDirectory
from sims.cli import main
from tests.model import providers
from tests.model.test_client import CHOICE_REQUEST, JSON_REQUEST, LoadCount, send_requests

OPENAI = {"token_limit_field": "max_completion_tokens", "accepts_sampling_fields": False}
LOW_EFFORT = {"reasoning_fields": {"reasoning_effort": "low"}, "reasoning_tokens": 4096}
MINIMAL_EFFORT = {"reasoning_fields": {"reasoning_effort": "minimal"}, "reasoning_tokens": 4096}
NO_EFFORT = {"reasoning_fields": {"reasoning_effort": "none"}}
JSON_OBJECT = {"json_mode": "json_object"}


def build_settings(url, **options):
    return ModelSettings(kind="endpoint", url=url, name="a", **options)


def build_body(finish_reason="stop", **message):
    return json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]})


@pytest.mark.parametrize(
    ("provider_class", "expected_capabilities"),
    [
        (providers.Provider, {}),
        (providers.OpenAiReasoning, OPENAI | LOW_EFFORT),
        (providers.OpenAiOptionalReasoning, OPENAI | NO_EFFORT | {"reasoning_tokens": 4096}),
        (providers.DeepSeekChat, JSON_OBJECT),
        (providers.DeepSeekThinking, JSON_OBJECT | {"reasoning_fields": {"thinking": {"type": "disabled"}}}),
        (providers.DashScopeQwen3, JSON_OBJECT | {"reasoning_fields": {"enable_thinking": False}}),
        (providers.DashScopeThinkingOnly, MINIMAL_EFFORT | {"json_mode": "prompt"}),
        (providers.Ollama, NO_EFFORT),
        (providers.InlineReasoning, MINIMAL_EFFORT | JSON_OBJECT),
    ],
)
def test_provider_answers_with_only_url_and_name(provider_class, expected_capabilities):
    provider, original_requests = provider_class(), json.dumps([CHOICE_REQUEST, JSON_REQUEST])
    with serve_transport(provider) as server, open_model(build_settings(server.url)) as client:
        probe_count = len(provider.payloads)
        choice_reply, json_reply = client.complete([CHOICE_REQUEST, JSON_REQUEST])
        capabilities = client.probe_endpoints()[server.url]["a"]
    assert (choice_reply.text, choice_reply.error) == ("A", "")
    assert json_reply.parse_answer(LoadCount) == LoadCount(loads=0)
    assert capabilities.model_dump(exclude_defaults=True) == expected_capabilities
    assert len(provider.payloads) == probe_count + 2
    assert json.dumps([CHOICE_REQUEST, JSON_REQUEST]) == original_requests


def test_concurrent_first_requests_probe_once():
    provider = providers.Provider()
    with (
        serve_transport(provider) as server,
        closing(BlockingClient(build_settings(server.url), [server.url])) as client,
    ):
        client.complete([CHOICE_REQUEST] * 10)
    assert len(provider.payloads) == 10 + 2


def test_rate_limit_during_probing_does_not_change_capabilities():
    class RateLimited(providers.OpenAiReasoning):
        is_limited = False

        async def send(self, path, payload, timeout_seconds):
            self.is_limited = payload is not None and not self.is_limited
            return Response(429) if self.is_limited else await super().send(path, payload, timeout_seconds)

    with closing(BlockingClient(ModelSettings(name="a"), [provider := RateLimited()])) as client:
        capabilities = client.probe_endpoints()[str(provider)]["a"]
    assert capabilities.model_dump(exclude_defaults=True) == OPENAI | LOW_EFFORT


def test_endpoint_that_rejects_every_probe_fails_with_its_message():
    provider = providers.Provider()
    provider.find_error = lambda payload: "no such model"
    with serve_transport(provider) as server, pytest.raises(ModelUnavailableError, match="no such model"):
        open_model(build_settings(server.url)).__enter__()


def test_settled_capabilities_serve_other_processes_and_resumes(tmp_path):
    provider, other_provider, directory = providers.Ollama(), providers.DeepSeekChat(), Directory(tmp_path)
    with serve_transport(provider) as server, serve_transport(other_provider) as other_server:
        options = {"name": "a", "others": {"b": other_server.url}}
        settings = ModelSettings(kind="endpoint", url=server.url, **options)
        write_capabilities(settle_capabilities(settings, settings.urls, directory), directory)
        provider.payloads, other_provider.payloads = [], []
        replicas = pickle.loads(pickle.dumps(settle_capabilities(settings, settings.urls, directory)))
        replies = send_requests(replicas, [CHOICE_REQUEST, CHOICE_REQUEST | {"model": "b"}], **options)
    assert [reply.text for reply in replies] == ["A", "A"]
    assert len(provider.payloads) == len(other_provider.payloads) == 1
    assert directory.read_json(CAPABILITIES_FILE)["servers"][other_server.url]["b"] == {
        "is_vllm": False,
        "token_limit_field": "max_tokens",
        "accepts_sampling_fields": True,
        "json_mode": "json_object",
        "reasoning_fields": {},
        "reasoning_tokens": 0,
        "tool_mode": None,
    }


def test_extra_body_overrides_and_removes_fields():
    provider, extra_body = providers.Ollama(), {"reasoning_effort": "high", "temperature": None}
    [reply] = send_requests([provider], [CHOICE_REQUEST], name="a", extra_body=extra_body)
    assert reply.text == "A", "the token limit must allow for the reasoning that extra_body enables"
    assert all(payload["reasoning_effort"] == "high" for payload in provider.payloads)
    assert not any("temperature" in payload for payload in provider.payloads)
    with pytest.raises(FleetError, match="stream cannot be overridden"):
        ModelSettings.validate_input({"extra_body": {"stream": True}})


@pytest.mark.parametrize(
    ("content", "expected_text", "expected_error"),
    [
        ('```JSON\n{"loads": 3}\n```', '{"loads": 3}', ""),
        ('Sure.\n```\n{"loads": 3}\n```\nAnything else?', '{"loads": 3}', ""),
        ('<think>{"loads": 9}?</think> {"loads": 3}', '{"loads": 3}', ""),
        ('{"note": "```1``` </think>"}', '{"note": "```1``` </think>"}', ""),
        ("```json\nthree\n```", "```json\nthree\n```", "malformed"),
    ],
)
def test_json_is_extracted_from_fences_and_reasoning(content, expected_text, expected_error):
    reply = decode_response(JSON_REQUEST, build_body(content=content))
    assert (reply.text, reply.error) == (expected_text, expected_error)


@pytest.fixture
def proxy_environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch


def test_remote_endpoint_is_reached_through_proxy(proxy_environment):
    url = "http://model.invalid/v1"
    with run_mock_server(lambda _: "B") as proxy:
        proxy_environment.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        assert find_proxy(url)
        assert send_requests([url], [CHOICE_REQUEST], patience_seconds=0)[0].text == "B"
        proxy_environment.setenv("HTTPS_PROXY", proxy.url.removesuffix("/v1").replace("//", "//me:s3cret@"))
        with pytest.raises(ModelUnavailableError, match="the proxy responded with 404") as error_info:
            send_requests([url.replace("http", "https")], [CHOICE_REQUEST], patience_seconds=0)
    assert "s3cret" not in str(error_info.value)


@pytest.mark.parametrize(
    ("url", "expected_proxy"),
    [
        ("https://api.example/v1", "http://secure.example:1"),
        ("http://api.example/v1", "http://any.example:2"),
        ("https://gpu.lab.example:8000/v1", None),
        ("http://127.0.0.2:8000/v1", None),
        ("http://localhost:11434/v1", None),
        ("http://[::1]:8000/v1", None),
    ],
)
def test_find_proxy_skips_loopback_and_no_proxy(proxy_environment, url, expected_proxy):
    proxy_environment.setenv("https_proxy", "secure.example:1")
    proxy_environment.setenv("ALL_PROXY", "http://any.example:2")
    proxy_environment.setenv("NO_PROXY", ".lab.example")
    assert find_proxy(url) == expected_proxy


def test_find_proxy_rejects_socks(proxy_environment):
    proxy_environment.setenv("ALL_PROXY", "socks5://127.0.0.1:1080")
    with pytest.raises(FleetError, match=r"socks5 proxy .* set HTTPS_PROXY"):
        find_proxy("https://api.example/v1")


def test_tool_calls_survive_in_reply_record():
    call = {"id": "c1", "type": "function", "function": {"name": "rest", "arguments": '{"hours": 8}'}}
    with run_mock_server(lambda _: Fault(finish_reason="tool_calls", tool_calls=[call])) as server:
        [reply] = send_requests([server.url], [JSON_REQUEST | {"tools": []}])
    assert (reply.tool_calls, reply.error) == ([call], "")
    assert Reply(**json.loads(json.dumps(reply.to_record()))).tool_calls == [call]
    assert "tool_calls" not in Reply("text").to_record()


def test_nonstandard_and_truncated_tool_calls_are_kept():
    calls = [{"function": {"name": "rest", "arguments": {"hours": 8}}}]
    reply = decode_response({}, build_body("length", content=None, tool_calls=calls))
    function = {"name": "rest", "arguments": '{"hours": 8}'}
    assert reply.tool_calls == [{"id": "call_0", "type": "function", "function": function}]
    assert reply.error == "cut off"


def test_run_probes_once_and_replays_without_server(tmp_path):
    provider, run_directory = providers.OpenAiReasoning(), RunDirectory(tmp_path / "run")
    options = ["policy=single", "days=1", "drivers.count=2", "cargo.per_day=500", "engine=inline"]
    with serve_transport(provider) as server:
        options += ["model=endpoint", f"model.url={server.url}", "model.name=a", f"out={run_directory}"]
        assert main(["run", *options]) == 0
    errors = run_directory.read_table("model_calls")["error"].to_pylist()
    assert errors and not any(errors)
    assert sum("max_tokens" in payload for payload in provider.payloads) == 2, "the first two probes"
    stored = run_directory.read_json(CAPABILITIES_FILE)["servers"][server.url]["a"]
    assert stored.items() >= (OPENAI | LOW_EFFORT).items()
    assert main(["replay", f"run={run_directory}", f"out={tmp_path}/replay"]) == 0
