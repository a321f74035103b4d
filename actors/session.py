"""Opens a Ray session. A local one uses only loopback, and leaves no process or file behind."""

import contextlib
import json
import logging
import os
import secrets
import signal
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import psutil

from actors import head_process, node_limits
from actors.worker_home import USER_HOME_VARIABLE
from fleet.core.errors import FleetError
from fleet.core.scratch import create_scratch_directory

# Ray reads these variables when it is imported, so this module imports it only after setting them.
_LOCAL_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this selects 127.0.0.1 as the node's address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1/",
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Ray warns repeatedly about more actors than cores, which is how a fleet is meant to run.
    "RAY_DEDUP_LOGS_SKIP_REGEX": "worker processes have been started",
}
LOCAL_SYSTEM_CONFIG = {
    # Nothing reads a local session's events and metrics, and collecting them takes CPU from the run.
    "task_events_report_interval_ms": 0,
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    "worker_niceness": 0,  # a shared market waits for its slowest worker
    "max_direct_call_object_size": 8 << 20,
    "preload_python_modules": ["actors.worker_home"],
}


def is_on_cluster() -> bool:
    """Return whether `$RAY_ADDRESS` names a cluster to join, as it does in a submitted job."""
    return os.environ.get("RAY_ADDRESS", "local") != "local"


def get_scratch_directory() -> Path:
    """Return a temporary directory on this node. A local session deletes it on exit."""
    return Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir())


def bind_ray_to_loopback() -> None:
    """Configure a local Ray, or raise FleetError if Ray was imported without this configuration."""
    if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
        raise FleetError("Ray was imported before fleet bound it to loopback; import sims.api before ray")
    os.environ.update(_LOCAL_ENVIRONMENT)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


def prepare_ray_import() -> None:
    """Configure a local Ray ahead of code that may import it, unless it is imported or a cluster is given."""
    if "ray" not in sys.modules and not is_on_cluster():
        bind_ray_to_loopback()


def prepare_private_home(directory: Path) -> dict[str, str]:
    """Return the environment variables that make `directory` the home and temporary directory of Ray.

    Ray queries cloud metadata addresses at start-up unless its home has a bootstrap file. Its processes
    still find the packages of `pip install --user`, and `actors.worker_home` restores HOME in its workers.
    """
    (directory / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(directory),
        "RAY_TMPDIR": str(directory),
        "PYTHONUSERBASE": site.getuserbase(),
        USER_HOME_VARIABLE: str(Path.home()),
    }


class _LocalHead:
    """Starts `actors.head_process`, and does not wait for it.

    Raises:
        FleetError: Ray cannot be bound to loopback, or the limit on open files is too low.
    """

    prestarted: ClassVar["_LocalHead | None"] = None
    """The instance that the next `open_ray_session` will use."""

    def __init__(self) -> None:
        bind_ray_to_loopback()
        _disable_arrow_serializer()
        node_limits.raise_open_file_limit()
        # Ray starts a worker for each CPU at once.
        max_workers = node_limits.count_actors_within_file_limit(node_limits.get_open_file_limit())
        preloaded_modules = ["actors.worker_home", "actors.driver"]
        init_options = {
            "num_cpus": min(node_limits.count_usable_cores(), max_workers),
            "include_dashboard": False,
            "log_to_driver": False,
            "_system_config": LOCAL_SYSTEM_CONFIG | {"preload_python_modules": preloaded_modules},
        }
        with contextlib.ExitStack() as cleanup:
            directory = cleanup.enter_context(create_scratch_directory())
            self._log_path = directory / "head.log"
            with self._log_path.open("wb") as log_file:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", head_process.__file__, json.dumps(init_options)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log_file,
                    env=os.environ | prepare_private_home(directory),
                )
            cleanup.enter_context(self._process)
            cleanup.callback(self._kill_process_tree)
            self._cleanup = cleanup.pop_all()

    def wait_for_address(self) -> str:
        """Return the address of Ray when it has started, or raise FleetError if it has failed to."""
        assert self._process.stdout
        if address := self._process.stdout.readline().decode().strip():
            return address
        self._process.wait()
        last_line = self._log_path.read_text(errors="replace").strip().rpartition("\n")[2]
        raise FleetError(f"Ray did not start (exit code {self._process.returncode}): {last_line}")

    def close(self) -> None:
        """End Ray's processes and delete its files. Calling this again has no further effect."""
        _LocalHead.prestarted = None
        self._cleanup.close()

    def _kill_process_tree(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                root.suspend()  # it may still be starting processes
                kill_processes([root, *root.children(recursive=True)])


@contextlib.contextmanager
def prestart_local_ray(engine_kind: str) -> Iterator[None]:
    """If `engine_kind` is "ray", start in the background the local Ray that the block will open, if any."""
    if engine_kind != "ray" or is_on_cluster() or _is_ray_initialized() or _LocalHead.prestarted:
        yield
        return
    with contextlib.closing(_LocalHead()) as _LocalHead.prestarted:
        yield


@contextlib.contextmanager
def open_ray_session() -> Iterator[None]:
    """Use the current session if there is one. Otherwise join `$RAY_ADDRESS`, or start Ray on this machine.

    Raises:
        FleetError: The cluster cannot be reached, or a local Ray cannot be bound to loopback, has too
            low a limit on open files or fails to start.
    """
    if _is_ray_initialized():
        yield
        return
    with contextlib.ExitStack() as cleanup:
        head = None
        if not is_on_cluster():
            head = cleanup.enter_context(contextlib.closing(_LocalHead.prestarted or _LocalHead()))
        _disable_arrow_serializer()
        import ray

        cleanup.callback(ray.shutdown)
        address = head.wait_for_address() if head else os.environ["RAY_ADDRESS"]
        try:
            with _preserve_sigterm_handler():
                ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise FleetError(f"cannot join RAY_ADDRESS={address}: {error}") from None
        yield


def _disable_arrow_serializer() -> None:
    """Ray's custom serialiser helps only with slices of tables, and takes a second to import."""
    os.environ.setdefault("RAY_DISABLE_CUSTOM_ARROW_DATA_SERIALIZATION", "1")


def _is_ray_initialized() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextlib.contextmanager
def _preserve_sigterm_handler() -> Iterator[None]:
    """`ray.init` installs a handler that aborts the process, so the journal would not be flushed."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    if callable(handler) and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def kill_processes(processes: list[psutil.Process]) -> None:
    """Kill `processes`, and wait up to 2 seconds for them to end."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    # `psutil.wait_procs` would also wait for orphans to be reaped, which may never happen in a container.
    deadline = time.monotonic() + 2
    for process in processes:
        with contextlib.suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)
            process.wait(0)
