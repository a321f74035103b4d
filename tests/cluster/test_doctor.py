"""`fleet doctor` without Ray. test_two_nodes.py runs it on a cluster."""

import re
import socket

import pytest

from actors import node_limits
from fleet.model import cuda
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server
from sims.commands import doctor
from sims.workflows.node_checks import check_node
from tests.model.vllm_environment import create_vllm_environment


@pytest.fixture
def run_doctor(monkeypatch, capsys, tmp_path):
    """A function that returns the exit code, and each check's status and message by its name."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))

    def run_command(*arguments):
        exit_code = doctor.main(["engine=inline", *arguments])
        lines = re.findall(r"^  (\w+) +(.+?)  +(.*)", capsys.readouterr().out, re.MULTILINE)
        return exit_code, {name: f"{status}: {message}" for status, name, message in lines}

    return run_command


def test_each_problem_of_a_gpu_node_is_printed_with_its_remedy(run_doctor, tmp_path, monkeypatch):
    monkeypatch.setattr(cuda, "query_driver_version", lambda: cuda.CudaVersion(12, 2))
    monkeypatch.setenv("PATH", str(create_vllm_environment(tmp_path, "13.0").parent))
    for name, value in {"CUDA_VISIBLE_DEVICES": "0", "HF_HUB_OFFLINE": "1", "CC": "absent-cc"}.items():
        monkeypatch.setenv(name, value)
    exit_code, findings = run_doctor("experiment=gpu_fleet", "model.tensor_parallel=2")
    assert exit_code == 1
    remedies = {
        "CUDA": "driver 580",
        "C compiler": "install gcc",
        "weights": "hf download",
        "GPUs": "endpoint",
    }
    assert {name for name, text in findings.items() if text.startswith("FAILED")} == remedies.keys()
    assert all(remedy in findings[name] for name, remedy in remedies.items())

    exit_code, findings = run_doctor()
    assert (exit_code, findings["CUDA"].partition(":")[0]) == (0, "warning")


def test_endpoint_is_checked(run_doctor):
    with run_mock_server() as server:
        exit_code, findings = run_doctor("model=endpoint", f"model.url={server.url}")
    assert (exit_code, findings["endpoint"]) == (0, f"ok: {server.url} answers")
    with run_mock_server(api_key="secret") as server:
        exit_code, findings = run_doctor("model=endpoint", f"model.url={server.url}")
    assert exit_code == 1
    assert "FLEET_MODEL_KEY" in findings["endpoint"]


def test_other_checks_run_when_ray_cannot_start(run_doctor, monkeypatch):
    monkeypatch.setenv("RAY_USE_TLS", "1")
    exit_code, findings = run_doctor("engine=ray")
    assert exit_code == 1
    assert "set RAY_TLS_SERVER_CERT" in findings["Ray"]
    assert findings["packages"].startswith("ok")


def test_node_without_memory_files_or_a_route_to_the_market_fails(monkeypatch):
    monkeypatch.setattr(node_limits, "get_free_bytes", lambda: 1 << 20)
    monkeypatch.setattr(node_limits, "get_open_file_limit", lambda: 64)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        findings = check_node(ModelSettings(), closed_port.getsockname(), has_gpu_nodes=False, gpu_count=0)
    assert [item.name for item in findings if item.status == "FAILED"] == [
        "resources",
        "open files",
        "market port",
    ]
