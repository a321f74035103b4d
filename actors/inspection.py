"""Runs a function on every node of the open Ray session, for `fleet doctor`."""

import socket
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import ray
from ray.exceptions import GetTimeoutError, RayError

from actors.placement import PROBE_TIMEOUT_SECONDS, start_task
from fleet.core.errors import FleetError

Result = TypeVar("Result")


class ClusterNode(NamedTuple):
    """A live node, which may have no CPUs."""

    id: str
    address: str
    gpu_count: int


def list_cluster_nodes() -> list[ClusterNode]:
    return [
        ClusterNode(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"].get("GPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    ]


def open_market_listener() -> socket.socket:
    """Return a socket that listens where a market actor would: on a free port of this node's address."""
    host = ray.util.get_node_ip_address()
    return socket.create_server(
        (host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=4096
    )


def run_on_nodes(
    nodes: list[ClusterNode], function: Callable[..., Result], *arguments: object
) -> list[Result | FleetError]:
    """Call `function` on each node with `arguments` and its GPU count. Return each result or error."""
    tasks = [start_task(node.id, function, *arguments, node.gpu_count) for node in nodes]
    ray.wait(tasks, num_returns=len(tasks), timeout=PROBE_TIMEOUT_SECONDS)
    results: list[Result | FleetError] = []
    for task in tasks:
        try:
            results.append(ray.get(task, timeout=0))
        except GetTimeoutError:
            problem = f"no worker answered within {PROBE_TIMEOUT_SECONDS} s"
            results.append(FleetError(f"{problem}; read the node's raylet.err in Ray's log directory"))
        except RayError as error:
            problem = str(error).strip().splitlines()[-1][:300]
            results.append(FleetError(f"{problem}; install the head's Python, Ray and fleet on this node"))
    return results
