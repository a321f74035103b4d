"""The vLLM launcher, with the mock server as its command: GPU assignment, startup errors and cleanup."""

import subprocess
import sys

import psutil
import pytest

from fleet.core.errors import FleetError
from fleet.model.blocking import open_model
from fleet.model.questions import choice_request
from fleet.model.server import build_server_arguments, count_replicas, serve_model
from fleet.model.settings import ModelSettings
from tests.model import server_parent
from tests.model.processes import MOCK_SERVER_COMMAND, assert_all_exit


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    """Hides any real GPU, and keeps the logs of failed servers in `tmp_path`."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_replicas_get_separate_gpus_and_stop_on_interrupt(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    existing_processes = set(psutil.Process().children(recursive=True))
    settings = ModelSettings(kind="vllm", command=MOCK_SERVER_COMMAND, tensor_parallel=2)
    with pytest.raises(KeyboardInterrupt), open_model(settings) as client:
        server_processes = set(psutil.Process().children(recursive=True)) - existing_processes
        gpu_assignments = {process.environ()["CUDA_VISIBLE_DEVICES"] for process in server_processes}
        replies = client.complete([choice_request("Pick.", "A or B", "AB")] * 2)
        raise KeyboardInterrupt
    assert gpu_assignments == {"4,5", "6,7"}
    assert [reply.text for reply in replies] == ["A", "A"]
    assert_all_exit(server_processes)


def test_killing_parent_stops_server_and_child_that_ignores_sigterm():
    server_command = f'sh -c \'(trap "" TERM; sleep 120) & exec {MOCK_SERVER_COMMAND} "$@"\' sh'
    parent_command = [sys.executable, server_parent.__file__, server_command]
    with subprocess.Popen(parent_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "ready\n"
        server_processes = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        parent.wait()  # before its stdin closes, which would let it stop the server itself
    assert len(server_processes) >= 3  # the server, the watchdog and the child
    assert_all_exit(server_processes)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({}, "needs 1 GPU"),
        ({"command": "no-such-program"}, "cannot find the executable"),
        ({"command": "sh -c 'echo ValueError: no weights; echo bye'"}, "during startup: ValueError: no w"),
        ({"command": "sh -c 'sleep 60'", "start_seconds": 0.1}, "not ready within"),
    ],
)
def test_serve_model_reports_startup_failure(settings, expected_message):
    with pytest.raises(FleetError, match=expected_message):
        serve_model(ModelSettings(kind="vllm", **settings)).__enter__()


def test_count_replicas_keeps_tensor_parallel_group_on_one_node():
    assert count_replicas(ModelSettings(tensor_parallel=2), [3, 3, 0]) == 2
    with pytest.raises(FleetError, match="needs 2 GPU"):
        count_replicas(ModelSettings(tensor_parallel=2), [1, 1])


def test_flags_cannot_override_loopback_host():
    arguments = build_server_arguments(ModelSettings(flags="--host example"), port=9)
    assert arguments[-4:] == ["--host", "127.0.0.1", "--port", "9"]
