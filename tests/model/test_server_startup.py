"""What happens around a server's start: the driver check, the environment and the progress lines."""

import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fleet.core.errors import FleetError
from fleet.model import cuda, startup_progress
from fleet.model.cuda import CudaVersion
from fleet.model.server import build_server_environment, serve_model
from fleet.model.settings import ModelSettings
from fleet.model.stand_in import run_mock_server
from tests.model.processes import MOCK_SERVER_COMMAND
from tests.model.vllm_environment import create_vllm_environment, write_program


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("VLLM_ENABLE_CUDA_COMPATIBILITY", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def start_server(executable, **settings):
    with serve_model(ModelSettings(kind="vllm", command=str(executable), start_seconds=60, **settings)):
        pass


@pytest.mark.parametrize(
    ("driver", "expected"),
    [
        (CudaVersion(12, 4), "needs CUDA 13.0, and the driver supports 12.4: install NVIDIA driver 580 or"),
        (None, "libcuda.so.1 cannot be loaded: install NVIDIA driver 580"),
    ],
)
def test_old_or_missing_driver_is_reported_before_the_server_starts(tmp_path, monkeypatch, driver, expected):
    monkeypatch.setattr(cuda, "query_driver_version", lambda: driver)
    executable = create_vllm_environment(tmp_path, "13.0", f"touch {tmp_path}/started")
    (link := tmp_path / "local/bin/vllm").parent.mkdir(parents=True)
    link.symlink_to(executable)  # as pipx installs it
    with pytest.raises(FleetError, match=expected):
        start_server(link)
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("required", "compatibility", "expected"),
    [
        ("12.9", "0", "needs CUDA 12.9"),
        ("11.8", "0", "11.8"),
        ("13.0", "1", "13.0"),
        (None, "0", "not a CUDA"),
    ],
)
def test_compatible_driver_is_accepted(tmp_path, monkeypatch, required, compatibility, expected):
    monkeypatch.setattr(cuda, "query_driver_version", lambda: CudaVersion(12, 4))
    monkeypatch.setenv("VLLM_ENABLE_CUDA_COMPATIBILITY", compatibility)
    assert expected in cuda.check_driver(create_vllm_environment(tmp_path, required))


@pytest.mark.skipif(not shutil.which("gcc") or sys.platform != "linux", reason="needs gcc on Linux")
def test_driver_version_is_read_from_the_cuda_library(tmp_path):
    source = "int cuDriverGetVersion(int *version) { *version = 12040; return 0; }"
    compile_command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compile_command, input=source, text=True, check=True)
    program = "from fleet.model.cuda import query_driver_version; print(query_driver_version())"
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"12.4\n"


def test_server_finds_its_environments_programs_and_receives_no_api_key(tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "for another server")
    script = f'[ -z "$VLLM_API_KEY" ] && environment-tool && exec {MOCK_SERVER_COMMAND} "$@"'
    executable = create_vllm_environment(tmp_path, None, script)
    write_program(executable.with_name("environment-tool"), f"touch {tmp_path}/found")
    start_server(executable)
    assert (tmp_path / "found").exists()


def test_server_that_asks_for_a_key_is_reported_at_once(monkeypatch):
    with run_mock_server(api_key="secret") as server, pytest.raises(FleetError, match="remove --api-key"):
        monkeypatch.setattr("fleet.model.server.find_free_port", lambda: urlsplit(server.url).port)
        start_server("sh -c 'sleep 60'")


def test_server_can_bind_a_socket_despite_a_long_temporary_directory(tmp_path, monkeypatch):
    (long_directory := tmp_path / ("x" * 70)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long_directory))
    monkeypatch.setattr("tempfile.tempdir", None)
    path = Path(build_server_environment(Path(sys.executable))["TMPDIR"], str(uuid.uuid4()))
    with socket.socket(socket.AF_UNIX) as unix_socket:
        unix_socket.bind(str(path))
    assert path.is_socket()
    path.unlink()


def test_download_and_log_are_shown_while_the_server_starts(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(startup_progress, "REPORT_INTERVAL_SECONDS", 0)
    (blobs := tmp_path / "hub/models--example--small/blobs").mkdir(parents=True)
    (blobs / "complete").write_bytes(bytes(1_000_000))
    (blobs / "abandoned.incomplete").write_bytes(bytes(5_000_000))
    os.utime(blobs / "abandoned.incomplete", (time.time() - 60,) * 2)
    script = rf"""sleep 0.05; head -c 2000000 /dev/zero > {blobs}/weights.incomplete; sleep 0.6
mv {blobs}/weights.incomplete {blobs}/weights
printf '\033[0;36m(EngineCore pid=7)\033[0;0m INFO 03-02 10:00:00 [loader.py:1] Loading: 0%%\rLoading: 50%%'
sleep 0.6"""
    with pytest.raises(FleetError, match="exited during startup"):
        start_server(create_vllm_environment(tmp_path, None, script), name="example/small")
    stderr = capsys.readouterr().err
    assert " s: downloading example/small, 3 MB so far\n" in stderr
    assert " s: Loading: 50%\n" in stderr
