"""The checks that `fleet doctor` runs on one node.

Each check returns a description of what it found, or raises FleetError with the problem and its remedy.
"""

import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from actors import node_limits
from actors.tls import create_tls_context
from fleet.core.errors import FleetError
from fleet.core.scratch import find_socket_root
from fleet.model.cuda import check_driver, read_required_version
from fleet.model.server import build_server_environment, resolve_server_command
from fleet.model.settings import DEFAULT_MODEL, ModelSettings
from fleet.model.startup_progress import get_model_cache_directory
from sims.workflows.job_entrypoint import find_unmet_requirements

Status = Literal["ok", "warning", "FAILED"]
CONNECT_TIMEOUT_SECONDS = 10


class Finding(NamedTuple):
    """The outcome of one check. Unless `status` is ok, `message` includes the remedy."""

    status: Status
    name: str
    message: str


def run_check(name: str, check: Callable[[], str], failure_status: Status = "FAILED") -> Finding:
    try:
        return Finding("ok", name, check())
    except (FleetError, OSError) as error:
        return Finding(failure_status, name, str(error))


def check_node(
    model: ModelSettings, market_address: tuple[str, int] | None, has_gpu_nodes: bool, gpu_count: int
) -> list[Finding]:
    """Check the node that runs this process.

    Args:
        model: The run's model. A node with GPUs is checked for vLLM even if the run does not use it, but a
            problem is then only a warning.
        market_address: A listener on the market's node, or None if the run does not use Ray.
        has_gpu_nodes: Whether any node has GPUs. If none has, `model=vllm` is checked on every node.
        gpu_count: The number of this node's GPUs.
    """
    checks = {"packages": _check_packages, "resources": _check_resources}
    if market_address:
        checks |= {
            "open files": _check_open_files,
            "sockets": _check_socket_directory,
            "market port": partial(_check_market_port, market_address),
        }
    findings = [run_check(name, check) for name, check in checks.items()]
    if gpu_count or (model.kind == "vllm" and not has_gpu_nodes):
        findings += _check_vllm(model, "FAILED" if model.kind == "vllm" else "warning")
    return findings


def _check_vllm(model: ModelSettings, failure_status: Status) -> list[Finding]:
    server_finding = run_check("vLLM", lambda: resolve_server_command(model)[0], failure_status)
    if server_finding.status != "ok":
        return [server_finding]
    executable = Path(server_finding.message)
    checks: dict[str, Callable[[], str]] = {"CUDA": partial(check_driver, executable)}
    if read_required_version(executable):
        checks["C compiler"] = partial(_check_compiler, executable)
    if model.kind == "vllm":
        checks["weights"] = partial(_check_weights, model.name or DEFAULT_MODEL)
    if os.environ.get("VLLM_API_KEY"):
        checks["VLLM_API_KEY"] = lambda: "it is set, and is not passed to the run's own servers"
    return [server_finding, *(run_check(name, check, failure_status) for name, check in checks.items())]


def _check_packages() -> str:
    if unmet_requirements := find_unmet_requirements():
        raise FleetError(f"{sys.executable} lacks {'; '.join(unmet_requirements)}: install these with pip")
    return f"{sys.executable} has every dependency"


def _check_resources() -> str:
    free_bytes = node_limits.get_free_bytes()
    description = f"{node_limits.count_usable_cores()} usable core(s), {free_bytes / 2**30:.1f} GB free"
    if node_limits.count_actors_within_memory(free_bytes) < 1:
        raise FleetError(f"{description}: free some memory, or raise the job's or the container's limit")
    return description


def _check_open_files() -> str:
    limit = node_limits.get_open_file_limit()
    if not (actor_count := node_limits.count_actors_within_file_limit(limit)):
        raise FleetError(f"the limit of {limit} allows no actor: run `ulimit -n 65536` before `ray start`")
    return f"the limit of {limit} allows {actor_count} actors"


def _check_socket_directory() -> str:
    root = find_socket_root()
    return f"in {root}" if root == Path(tempfile.gettempdir()) else f"in {root}, because $TMPDIR is too long"


def _check_market_port(address: tuple[str, int]) -> str:
    has_tls = create_tls_context(is_server=False) is not None
    try:
        socket.create_connection(address, CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise FleetError(
            f"cannot connect to {address[0]}:{address[1]} ({error}): allow TCP from this node to the"
            " ephemeral ports of the node that runs the command"
        ) from None
    return f"{address[0]} is reachable, {'with' if has_tls else 'without'} TLS"


def _check_compiler(executable: Path) -> str:
    environment = build_server_environment(executable)
    for name in [environment["CC"]] if environment.get("CC") else ["gcc", "clang"]:
        if path := shutil.which(name, path=environment["PATH"]):
            return path
    raise FleetError("vLLM compiles kernels when it starts: install gcc, or name a C compiler in $CC")


def _check_weights(name: str) -> str:
    if Path(name).exists():
        return f"in {name}"
    if name.startswith(("/", ".", "~")):
        raise FleetError(f"model.name={name} does not exist on this node: copy or mount the weights there")
    directory = get_model_cache_directory(name)
    weight_files = (*directory.glob("snapshots/*/*.safetensors"), *directory.glob("snapshots/*/*.bin"))
    if weight_files:
        return f"in {directory}"
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise FleetError(
            f"HF_HUB_OFFLINE is set, and {directory} has no weights: run `hf download {name}` where the hub"
            " is reachable, or set model.name to a directory"
        )
    return f"the first run downloads {name} to {directory}"
