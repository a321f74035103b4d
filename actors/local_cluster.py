"""A real Ray cluster with all its nodes on loopback, for the `submit` benchmark and for failure tests."""

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from actors import node_limits, session
from fleet.core.scratch import create_scratch_directory
from fleet.model.server import find_free_port

# By default, Ray takes half a minute to declare a killed node dead.
_FAST_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 4,
}


class LocalCluster:
    """Starts with a head node. Nodes are the untyped objects of `ray.cluster_utils`."""

    def __init__(self, scratch_directory: Path, jobs_api: bool, gpus: int, uses_token: bool) -> None:
        from ray.cluster_utils import Cluster  # Ray must be configured before it is imported

        self._scratch_directory, port = scratch_directory, find_free_port()
        self.dashboard_url = f"http://127.0.0.1:{port}"
        self._cluster = Cluster(enable_token_auth=uses_token)
        config = session.LOCAL_SYSTEM_CONFIG | _FAST_HEALTH_CHECKS
        dashboard_options = {"include_dashboard": jobs_api, "dashboard_port": port}
        self.add_node(gpus, no_monitor=True, _system_config=config, **dashboard_options)
        self.address: str = self._cluster.address

    def add_node(self, gpus: int = 0, **options: Any) -> Any:
        """Start and return a node with one core, which declares `gpus` that need not exist."""
        if (
            self._cluster.head_node
        ):  # nodes with one directory would overwrite each other's copy of a job's code
            options["temp_dir"] = tempfile.mkdtemp(prefix="", dir=self._scratch_directory)
        with override_home_directory(self._scratch_directory):
            return self._cluster.add_node(num_cpus=1, num_gpus=gpus, dashboard_agent_listen_port=0, **options)

    def kill_node(self, node: Any) -> None:
        """Kill a node together with its workers, which would otherwise briefly outlive it."""
        roots = [psutil.Process(process.pid) for _, process in node.live_processes()]
        for process in [*roots, *(child for root in roots for child in root.children(recursive=True))]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


@contextlib.contextmanager
def start_local_cluster(
    jobs_api: bool = False, gpus: int = 0, uses_token: bool = True
) -> Iterator[LocalCluster]:
    """Yield a cluster that this process has joined, and that commands started from it will join."""
    session.bind_ray_to_loopback()
    import ray  # Ray must be configured before it is imported

    with _host_local_ray() as scratch_directory:
        cluster = LocalCluster(scratch_directory, jobs_api, gpus, uses_token)
        os.environ["RAY_ADDRESS"] = cluster.address
        try:
            ray.init(cluster.address, logging_level=logging.ERROR)
            yield cluster
        finally:
            os.environ.pop("RAY_ADDRESS", None)


@contextlib.contextmanager
def override_home_directory(directory: Path) -> Iterator[None]:
    """Give the Ray processes that start in the block `directory` as their home and temporary directory."""
    overrides = session.prepare_private_home(directory)
    previous_values = {name: os.environ[name] for name in overrides if name in os.environ}
    os.environ.update(overrides)
    try:
        yield
    finally:
        for name in overrides:
            del os.environ[name]
        os.environ.update(previous_values)


@contextlib.contextmanager
def _host_local_ray() -> Iterator[Path]:
    """Raise the limit on open files, and yield a scratch directory in which to start Ray.

    On exit, delete the directory and end the Ray processes that the block started.
    `ray.shutdown` alone would miss the processes of a start-up that was interrupted.
    """
    node_limits.raise_open_file_limit()
    existing_children = set(psutil.Process().children())
    with create_scratch_directory() as directory:
        try:
            yield directory
        finally:
            new_children = set(psutil.Process().children()) - existing_children
            processes = [process for child in new_children for process in _list_ray_process_tree(child)]
            try:
                # `ray.shutdown` would wait a second for Ray's monitors, which are its Python children.
                session.kill_processes(
                    [child for child in new_children & set(processes) if _is_python(child)]
                )
                sys.modules["ray"].shutdown()
            finally:
                session.kill_processes(processes)


def _list_ray_process_tree(root: psutil.Process) -> list[psutil.Process]:
    """Return `root` and its descendants if it is one of Ray's programs, and otherwise nothing."""
    with contextlib.suppress(psutil.Error):
        if any(argument.startswith(sys.modules["ray"].__path__[0]) for argument in root.cmdline()):
            return [root, *root.children(recursive=True)]
    return []


def _is_python(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.exe() == psutil.Process().exe()
    return False
