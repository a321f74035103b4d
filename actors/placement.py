"""Measures the nodes, chooses one for each actor, and starts actors and tasks there."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors import node_limits
from actors.session import is_on_cluster

ActorHandle: TypeAlias = Any
"""Ray creates a handle's methods at run time, so they have no static types."""
PROBE_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Node:
    """A Ray node that can run drivers."""

    id: str
    core_count: int
    free_bytes: float
    open_file_limit: int = 1024
    """The usual limit stands for one that has not been measured."""

    @property
    def max_actors(self) -> int:
        return min(
            node_limits.count_actors_within_memory(self.free_bytes),
            node_limits.count_actors_within_file_limit(self.open_file_limit),
        )


def list_nodes() -> list[Node]:
    """Return the live nodes that have CPUs, with the current node last because it hosts the market actor.

    The resources are those that the nodes declare. If none has CPUs, return all with `core_count=1`.
    """
    live_nodes = [
        Node(node["NodeID"], int(node["Resources"].get("CPU", 0)), node["Resources"].get("memory", 0))
        for node in ray.nodes()
        if node["Alive"]
    ]
    nodes = [node for node in live_nodes if node.core_count]
    nodes = nodes or [Node(node.id, 1, node.free_bytes) for node in live_nodes]
    return sorted(nodes, key=lambda node: node.id == get_current_node_id())


def measure_nodes() -> list[Node]:
    """Return `list_nodes`, with each node's resources lowered to the limits that its processes have.

    A node that does not answer within PROBE_TIMEOUT_SECONDS keeps what it declares.
    """
    nodes = list_nodes()
    if len(nodes) == 1 and not is_on_cluster():
        return [Node(nodes[0].id, *_measure_limits())]
    probes = [start_task(node.id, _measure_limits) for node in nodes]
    ray.wait(probes, num_returns=len(probes), timeout=PROBE_TIMEOUT_SECONDS)
    for index, (node, probe) in enumerate(zip(nodes, probes, strict=True)):
        with contextlib.suppress(RayError):
            core_count, free_bytes, open_file_limit = ray.get(probe, timeout=0)
            nodes[index] = Node(
                node.id, min(node.core_count, core_count), min(node.free_bytes, free_bytes), open_file_limit
            )
    return nodes


def count_actors_within_file_limits(nodes: list[Node]) -> int:
    """Return how many actors `nodes` can hold. The head, which runs this process, connects to them all."""
    head_limit, count_actors = node_limits.get_open_file_limit(), node_limits.count_actors_within_file_limit
    head_count = count_actors(head_limit, node_limits.HEAD_FILES_PER_ACTOR)
    return min(head_count, sum(count_actors(node.open_file_limit) for node in nodes))


def assign_nodes(actor_count: int, nodes: list[Node]) -> list[str]:
    """Return a node id for each actor, in proportion to the cores of the nodes that are not yet full."""
    actor_counts = dict.fromkeys(nodes, 0)
    node_ids = []
    for _ in range(actor_count):
        available_nodes = [node for node in nodes if actor_counts[node] < node.max_actors] or nodes
        node = min(available_nodes, key=lambda node: actor_counts[node] / node.core_count)
        actor_counts[node] += 1
        node_ids.append(node.id)
    return node_ids


def get_current_node_id() -> str:
    return ray.get_runtime_context().get_node_id()


def start_actor(actor_class: type, node_id: str) -> ActorHandle:
    """Start an actor that reserves no CPU, because Ray never schedules more one-CPU actors than cores."""
    # Ray places an actor that reserves nothing at random, unless its affinity is hard.
    affinity = NodeAffinitySchedulingStrategy(node_id, soft=False)
    remote_class: Any = ray.remote(actor_class)
    return remote_class.options(scheduling_strategy=affinity, num_cpus=0, enable_task_events=False).remote()


def start_task(node_id: str, function: Callable[..., object], *arguments: object) -> ray.ObjectRef:
    """Start a task that reserves no CPU and is never retried, because the caller decides both."""
    affinity = NodeAffinitySchedulingStrategy(node_id, soft=False)
    remote_function = ray.remote(function).options(
        num_cpus=0, max_retries=0, enable_task_events=False, scheduling_strategy=affinity
    )
    return remote_function.remote(*arguments)


def _measure_limits() -> tuple[int, int, int]:
    return node_limits.count_usable_cores(), node_limits.get_free_bytes(), node_limits.get_open_file_limit()
