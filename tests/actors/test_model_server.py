"""Model replicas on a real local Ray, with the mock server as their command."""

import asyncio
import importlib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from actors.session import open_ray_session
from fleet.core.errors import FleetError
from fleet.model.client import AsyncClient
from fleet.model.questions import choice_request
from fleet.model.settings import ModelSettings
from fleet.storage.run_directory import RunDirectory
from tests.cluster.runs import pause_at_minute, run_faulty_fleet
from tests.model.processes import MOCK_SERVER_COMMAND, assert_all_exit, is_alive

MOCK_SETTINGS = ModelSettings(kind="vllm", command=MOCK_SERVER_COMMAND)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model_server():
    """The module under test. It imports Ray, which the session must first bind to loopback."""
    with open_ray_session():
        yield importlib.import_module("actors.model_server")


def find_server_processes():
    children = filter(is_alive, psutil.Process().children(recursive=True))
    return [child for child in children if child.cmdline()[1:3] == ["-m", "fleet.model.stand_in"]]


def request_choice(replicas):
    """Return the text of one reply. The mock server gives the first choice, which is B."""

    async def send_request():
        client = AsyncClient(MOCK_SETTINGS, replicas)
        try:
            return (await client.complete_chat(choice_request("Pick.", "B or A", "BA")))["text"]
        finally:
            await client.close()

    return asyncio.run(send_request())


@pytest.mark.parametrize(("fault_target", "is_remote_client"), [("server", True), ("actor", False)])
def test_killed_replica_restarts_and_stops_on_exit(model_server, monkeypatch, fault_target, is_remote_client):
    with model_server.serve_replicas(MOCK_SETTINGS) as replicas, monkeypatch.context() as patch:
        if is_remote_client:
            patch.setattr(model_server, "_get_node_id", lambda: "another node")
            patch.setattr(model_server, "HttpTransport", None)  # requests can only go through the actor
        assert request_choice(replicas) == "B"
        [original_server] = find_server_processes()
        assert {connection.laddr.ip for connection in original_server.net_connections()} == {"127.0.0.1"}
        (original_server if fault_target == "server" else original_server.parent()).kill()
        assert_all_exit([original_server])
        assert request_choice(replicas) == "B"
        [restarted_server] = find_server_processes()
    assert_all_exit([restarted_server])


def test_run_keeps_its_digest_when_model_server_is_killed(model_server, tmp_path):
    breakpoint_file = tmp_path / "breakpoint_file"
    breakpoint_file.write_text("900")
    options = "policy.asks=true", "model=vllm", "model.name=stand-in", f"model.command={MOCK_SERVER_COMMAND}"
    fault_options = "engine.drivers_per_actor=8", f"policy.breakpoint_file={breakpoint_file}"

    def kill_server():
        with pause_at_minute(breakpoint_file):
            [server] = find_server_processes()
            server.kill()

    with ThreadPoolExecutor() as executor:
        kill_future = executor.submit(kill_server)
        summary = run_faulty_fleet(tmp_path / "run", *options, *fault_options)
        kill_future.result()
    assert max(RunDirectory(tmp_path / "run").read_table("model_calls")["resends"].to_pylist()) > 0
    assert summary["digest"] == run_faulty_fleet(tmp_path / "reference", *options, "engine=inline")["digest"]


def test_startup_progress_of_a_replica_is_printed(model_server, monkeypatch, capsys):
    monkeypatch.setattr("fleet.model.startup_progress.REPORT_INTERVAL_SECONDS", 0)
    command = f"sh -c 'echo Loading weights; sleep 2.5; exec {MOCK_SERVER_COMMAND} \"$@\"' sh"
    with model_server.serve_replicas(ModelSettings(kind="vllm", command=command)):
        assert " s: Loading weights\n" in capsys.readouterr().err


def test_serve_replicas_reports_missing_gpu_and_startup_failure(model_server, monkeypatch):
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": 2}}])
    with pytest.raises(FleetError, match="needs 1 GPU"):
        model_server.serve_replicas(ModelSettings(kind="vllm")).__enter__()
    with pytest.raises(FleetError, match="no weights"):
        model_server.serve_replicas(ModelSettings(kind="vllm", command="sh -c 'echo no weights'")).__enter__()
