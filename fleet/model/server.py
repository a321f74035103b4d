"""Launches vLLM servers on loopback. A server never outlives the process that started it."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from fleet.core.errors import FleetError
from fleet.core.scratch import find_socket_root
from fleet.model.cuda import check_driver
from fleet.model.settings import DEFAULT_MODEL, ModelSettings
from fleet.model.startup_progress import ProgressReporter, describe_download, read_last_log_line

# Starts a watchdog in the server's process group, which reads a pipe that only the parent holds open. When
# the parent exits, even by SIGKILL, the watchdog kills the group, including the engine that holds the GPU.
_WATCHDOG_SCRIPT = """exec 3<&0
(trap '' TERM; read _ <&3; kill -TERM 0; sleep 3; kill -KILL 0) &
exec "$@" 3<&- </dev/null"""
_LOOPBACK_ENVIRONMENT = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
_SOCKET_NAME_BYTES = 37
"""vLLM puts its sockets in the temporary directory, each named by a UUID."""


class VllmServer:
    """One server process group on the GPUs `gpu_ids`, or on the inherited GPUs if there are none."""

    def __init__(self, settings: ModelSettings, gpu_ids: Sequence[str] = ()) -> None:
        self.settings, self.port = settings, find_free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._gpu_environment = {"CUDA_VISIBLE_DEVICES": ",".join(gpu_ids)} if gpu_ids else {}
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start_process(self) -> None:
        """Start the server, or restart it on the same port, without waiting for it to be ready.

        Raises:
            FleetError: The executable is missing, or the NVIDIA driver is too old for it.
        """
        self.stop_process()
        command = [*resolve_server_command(self.settings), *build_server_arguments(self.settings, self.port)]
        check_driver(executable := Path(command[0]))
        self._start_timestamp = time.time()
        self._log_file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            ["sh", "-c", _WATCHDOG_SCRIPT, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=self._log_file,
            stderr=self._log_file,
            env=build_server_environment(executable) | self._gpu_environment,
            start_new_session=True,
        )

    def wait_until_ready(self, reporter: ProgressReporter | None = None) -> None:
        """Block until the server responds. Raise FleetError if it exits or exceeds `model.start_seconds`."""
        deadline = time.monotonic() + self.settings.start_seconds
        while not self._is_healthy():
            if not self.is_running:
                raise self._build_startup_error("exited during startup")
            if time.monotonic() > deadline:
                limit = f"model.start_seconds={self.settings.start_seconds:g}"
                raise self._build_startup_error(f"was not ready within {limit}")
            if reporter:
                reporter.report_if_due(self.describe_progress)
            time.sleep(0.1)

    def describe_progress(self) -> str:
        """Return the size of the model's download while it lasts, and otherwise the log's last line."""
        if not self.is_running:
            return "its process is not running"
        download = describe_download(self.settings.name or DEFAULT_MODEL, self._start_timestamp)
        return download or read_last_log_line(self._log_file.fileno())

    def stop_process(self) -> None:
        """Send SIGTERM to the process group, and then SIGKILL once the server exits or 10 seconds pass."""
        process, self._process = self._process, None
        if process is None:
            return
        try:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(10)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            self._log_file.close()

    def _is_healthy(self) -> bool:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            try:
                connection.request("GET", "/v1/models")
                status = connection.getresponse().status
            except (OSError, HTTPException):
                return False
        if status == 401:
            raise FleetError("the model server asks for an API key; remove --api-key from model.flags")
        return status == 200

    def _build_startup_error(self, problem: str) -> FleetError:
        """Save the log to a file, and quote its first error, as vLLM's later errors only refer to it."""
        self._log_file.seek(0)
        log_text = self._log_file.read().decode(errors="replace")
        with tempfile.NamedTemporaryFile("w", prefix="fleet-vllm-", suffix=".log", delete=False) as saved_log:
            saved_log.write(log_text)
        lines = log_text.strip().splitlines() or ["it printed nothing"]
        cause = next((line for line in lines if "Error: " in line), lines[-1]).strip()[-300:]
        return FleetError(f"the model server {problem}: {cause} (its log is {saved_log.name})")


def resolve_server_command(settings: ModelSettings) -> list[str]:
    """Return `model.command`, or else `vllm serve`, as arguments that start with an absolute path.

    Raises:
        FleetError: The executable is not on PATH, beside the Python interpreter or in the checkout.
    """
    executable, *arguments = _split_option("command", settings.command or "") or ["vllm", "serve"]
    python_directory, checkout_directory = Path(sys.executable).parent, Path(__file__).parents[2]
    for candidate in (executable, str(python_directory / executable), str(checkout_directory / executable)):
        if path := shutil.which(candidate):
            return [str(Path(path).absolute()), *arguments]
    if settings.command:
        raise FleetError(f"model.command: cannot find the executable {executable!r}")
    raise FleetError("model=vllm needs the vllm extra: in the project's directory, run pip install '.[vllm]'")


def build_server_environment(executable: Path) -> dict[str, str]:
    """Return this process's environment variables, adapted for a server that `executable` starts."""
    # vLLM compiles kernels with its environment's programs, such as ninja, even if that is not activated.
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    directories = (executable.parent, executable.resolve().parent, Path(sys.executable).parent)
    new_directories = [name for name in dict.fromkeys(map(str, directories)) if name not in path]
    environment = os.environ | _LOOPBACK_ENVIRONMENT
    environment["PATH"] = os.pathsep.join([*new_directories, *path])
    environment["TMPDIR"] = str(find_socket_root(_SOCKET_NAME_BYTES))
    # vLLM would require this key, which is meant for another server, from the run's own clients.
    environment.pop("VLLM_API_KEY", None)
    return environment


def build_server_arguments(settings: ModelSettings, port: int) -> list[str]:
    """Return the arguments of `vllm serve`. The host comes last, so that `model.flags` cannot override it."""
    # Without this, JSON answers run on in whitespace until they reach max_tokens.
    structured_outputs = {"backend": "xgrammar", "disable_any_whitespace": True}
    return [
        settings.name or DEFAULT_MODEL,
        *("--max-model-len", str(settings.context_tokens)),
        *("--tensor-parallel-size", str(settings.tensor_parallel)),
        # By default, vLLM might ask Ray for the GPUs that the replica's actor already holds.
        *(("--distributed-executor-backend", "mp") if settings.tensor_parallel > 1 else ()),
        *("--structured-outputs-config", json.dumps(structured_outputs)),
        *("--enable-prefix-caching", "--enable-prompt-tokens-details"),
        *_split_option("flags", settings.flags),
        *("--host", "127.0.0.1", "--port", str(port)),
    ]


def count_replicas(settings: ModelSettings, gpu_counts: Sequence[int]) -> int:
    """Return the number of servers to start, given each node's GPU count. No server spans two nodes.

    Raises:
        FleetError: There are too few GPUs. A custom `model.command` may run without any.
    """
    min_replicas = settings.replicas or 1
    max_replicas = sum(gpu_count // settings.tensor_parallel for gpu_count in gpu_counts)
    if settings.command and not any(gpu_counts):
        return min_replicas
    if max_replicas < min_replicas:
        raise FleetError(
            f"model=vllm needs {min_replicas * settings.tensor_parallel} GPU(s) and finds {sum(gpu_counts)}:"
            " use model=endpoint model.url=URL, or set model.command to a CPU build (model=cpu in a checkout)"
        )
    return settings.replicas or max_replicas


def list_local_gpus() -> list[str]:
    """Return the ids of this machine's GPUs, from CUDA_VISIBLE_DEVICES or else from nvidia-smi."""
    if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu_id for gpu_id in visible_devices.split(",") if gpu_id not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout.split() if result.returncode == 0 else []


@contextlib.contextmanager
def serve_model(settings: ModelSettings) -> Iterator[list[str]]:
    """Yield the replicas' base URLs, without Ray. With `model=vllm`, servers run until the block exits.

    Raises:
        FleetError: There are too few GPUs, or a server fails to start.
    """
    if settings.kind != "vllm":
        yield settings.urls
        return
    gpu_ids, gpus_per_server = list_local_gpus(), settings.tensor_parallel
    offsets = range(0, count_replicas(settings, [len(gpu_ids)]) * gpus_per_server, gpus_per_server)
    servers = [VllmServer(settings, gpu_ids[offset : offset + gpus_per_server]) for offset in offsets]
    with contextlib.ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop_process)
            server.start_process()
        reporter = ProgressReporter()
        for server in servers:
            server.wait_until_ready(reporter)
        yield [server.url for server in servers]


def find_free_port() -> int:
    """Return a loopback TCP port that is unused at this moment."""
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        return int(probe_socket.getsockname()[1])


def _split_option(option_name: str, value: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        raise FleetError(f"model.{option_name} is not a valid command line: {error}") from None
