"""The model client: decoding, retries, failover, API keys and settings."""

import asyncio
import json
import socket
import time
from contextlib import closing

import pytest

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.model.blocking import BlockingClient, open_model
from fleet.model.capabilities import Capabilities
from fleet.model.client import AsyncClient, ModelUnavailableError
from fleet.model.codec import decode_response, encode_request
from fleet.model.questions import InvalidResponseError, Reply, choice_request, schema_request
from fleet.model.scripted import Fault, ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server
from fleet.model.transport import TIMED_OUT, Response


class LoadCount(FrozenModel):
    loads: int


CHOICE_REQUEST = choice_request("Pick the largest.", "A 3, B 9, C 1", "ABC")
JSON_REQUEST = schema_request("Count the loads.", "Three loads.", LoadCount)


def send_requests(replicas, requests, affinity_key=0, **settings):
    """Send `requests` one at a time through a new client, and return the replies."""

    async def send_sequentially():
        client = AsyncClient(ModelSettings(**settings), replicas)
        try:
            return [Reply(**await client.complete_chat(request, affinity_key)) for request in requests]
        finally:
            await client.close()

    return asyncio.run(send_sequentially())


def build_script(*answers):
    """Return a script that gives `answers` in order."""
    remaining_answers = iter(answers)
    return lambda request: next(remaining_answers)


def test_ranking_contains_only_allowed_choices():
    with run_mock_server(build_script(["B", "Hello", "C", "A"])) as server:
        [reply] = send_requests([server.url], [CHOICE_REQUEST])
    assert (reply.text, reply.ranking, reply.error) == ("B", ["B", "C", "A"], "")
    assert Reply(**json.loads(json.dumps(reply.to_record()))) == reply


@pytest.mark.parametrize(
    ("chat_request", "answer", "expected_error"),
    [
        (CHOICE_REQUEST, "Z", "malformed"),
        (CHOICE_REQUEST, "7", "malformed"),
        (CHOICE_REQUEST, "", "malformed"),
        (JSON_REQUEST, "three", "malformed"),
        (JSON_REQUEST, Fault('{"loads": ', finish_reason="length"), "cut off"),
        (JSON_REQUEST, Fault(finish_reason="content_filter"), "refused"),
        (JSON_REQUEST, Fault('{"loads": 3}', delay_seconds=5), "timeout"),
        (JSON_REQUEST, Fault("too long", status=400), "rejected: 400 too long"),
    ],
)
def test_invalid_answer_sets_reply_error(chat_request, answer, expected_error):
    with run_mock_server(build_script(answer)) as server:
        [reply] = send_requests([server.url], [chat_request], timeout_seconds=0.5)
    assert reply.error == expected_error


@pytest.mark.parametrize("body", ["<html>", "[]", "{}", '{"choices": []}', '{"choices": [{"message": 1}]}'])
def test_decode_response_reports_invalid_body_as_malformed(body):
    assert decode_response(CHOICE_REQUEST, body).error.startswith("malformed")


def test_parse_answer_validates_json_against_class():
    assert Reply('{"loads": 3}').parse_answer(LoadCount) == LoadCount(loads=3)
    with pytest.raises(InvalidResponseError, match="loads"):
        Reply('{"loads": "many"}').parse_answer(LoadCount)


def test_client_retries_overloaded_server_with_backoff():
    with run_mock_server(build_script(Fault(status=429), Fault(status=503), "A")) as server:
        [reply] = send_requests([server.url], [CHOICE_REQUEST])
    assert (reply.text, reply.resends) == ("A", 2)
    assert reply.seconds >= 0.3


def test_client_raises_when_server_stays_unreachable():
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        with pytest.raises(ModelUnavailableError, match=r"unavailable for model\.patience_seconds=0\.1"):
            send_requests([url], [CHOICE_REQUEST], patience_seconds=0.1)


def test_client_treats_hung_server_as_unavailable():
    class HangingModel(ScriptedModel):
        """Lists its models, and then times out on every request from the first chat request on."""

        is_hung = False

        async def send(self, path, payload, timeout_seconds):
            self.is_hung = self.is_hung or payload is not None
            return Response(TIMED_OUT) if self.is_hung else await super().send(path, payload, timeout_seconds)

    with pytest.raises(ModelUnavailableError, match=r"unavailable for model\.patience_seconds=0"):
        send_requests([HangingModel()], [CHOICE_REQUEST], patience_seconds=0)


def test_client_raises_only_after_consecutive_invalid_answers():
    recovering_model = ScriptedModel(build_script(*"??A??A"))
    assert len(send_requests([recovering_model], [CHOICE_REQUEST] * 6, failures_in_a_row=3)) == 6
    with pytest.raises(ModelUnavailableError, match="failures_in_a_row=3 invalid answers"):
        send_requests([ScriptedModel(build_script(*"???"))], [CHOICE_REQUEST] * 3, failures_in_a_row=3)


def test_affinity_key_selects_one_replica_until_it_fails():
    replicas = [ScriptedModel(lambda _: "A"), ScriptedModel(build_script("B", "B", Fault(status=500)))]
    replies = send_requests(replicas, [CHOICE_REQUEST] * 3, affinity_key=7)
    assert [reply.text for reply in replies] == ["B", "B", "A"]


def test_concurrency_limits_calls_in_flight():
    with (
        run_mock_server(latency_seconds=0.05) as server,
        closing(BlockingClient(ModelSettings(concurrency=4), [server.url])) as client,
    ):
        client.complete([CHOICE_REQUEST] * 20)
    in_flight_counts = [
        sum(other.start_time <= call.start_time < other.end_time for other in server.calls)
        for call in server.calls
    ]
    assert max(in_flight_counts) == 4


def test_api_key_is_read_from_environment_and_redacted_from_errors(monkeypatch):
    with run_mock_server(api_key="correct") as server:
        monkeypatch.setenv("FLEET_MODEL_KEY", "correct")
        assert send_requests([server.url], [CHOICE_REQUEST], kind="endpoint", url=server.url)[0].text == "A"
        monkeypatch.setenv("FLEET_MODEL_KEY", "s3cret")
        start_time = time.monotonic()
        with pytest.raises(ModelUnavailableError, match="FLEET_MODEL_KEY") as error_info:
            send_requests([server.url], [CHOICE_REQUEST], kind="endpoint", url=server.url)
    assert "s3cret" not in str(error_info.value)
    assert time.monotonic() - start_time < 30, "a wrong key must not be retried"


def test_request_for_other_model_goes_to_its_server():
    requests = [CHOICE_REQUEST, CHOICE_REQUEST | {"model": "stand-in"}]
    with run_mock_server(lambda _: "C") as other_server:
        replies = send_requests([ScriptedModel()], requests, others={"stand-in": other_server.url})
    assert [reply.text for reply in replies] == ["A", "C"]


def test_non_vllm_server_receives_only_standard_fields():
    payload = encode_request(CHOICE_REQUEST, "any", Capabilities(), {})
    assert set(payload) == {"model", "messages", "max_tokens", "temperature", "response_format"}
    body = json.dumps({"choices": [{"message": {"content": '{"choice": "B"}'}}]})
    assert decode_response(CHOICE_REQUEST, body).ranking == ["B"]


def test_open_model_rejects_unknown_model_name():
    with run_mock_server() as server, pytest.raises(ModelUnavailableError, match="did you mean stand-in"):
        open_model(ModelSettings(kind="endpoint", url=server.url, name="standin")).__enter__()


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"kind": "endpoint"}, "needs model.url"),
        ({"url": "http://127.0.0.1:1"}, "needs model=endpoint"),
        ({"kind": "endpoint", "url": "127.0.0.1:1"}, "is not a URL"),
        ({"kind": "endpoint", "url": "http://me:s3cret@127.0.0.1:1"}, "FLEET_MODEL_KEY"),
    ],
)
def test_model_settings_reject_invalid_urls(settings, expected_message):
    with pytest.raises(FleetError, match=expected_message) as error_info:
        ModelSettings.validate_input(settings)
    assert "s3cret" not in str(error_info.value)


@pytest.mark.vllm
def test_vllm_enforces_choices_schemas_and_token_limits(vllm_url):
    truncated_request = schema_request("Count the loads.", "Three loads.", LoadCount, max_tokens=2)
    oversized_request = choice_request("Pick.", "load " * 9000, "AB")
    requests = [CHOICE_REQUEST, JSON_REQUEST, truncated_request, oversized_request]
    choice_reply, json_reply, truncated_reply, oversized_reply = send_requests([vllm_url], requests)
    assert sorted(choice_reply.ranking) == ["A", "B", "C"]
    assert choice_reply.completion_tokens == 1
    assert isinstance(json_reply.parse_answer(LoadCount).loads, int)
    assert truncated_reply.error == "cut off"
    assert oversized_reply.error.startswith("rejected: 400")
