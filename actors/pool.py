"""Runs the jobs of a sweep as Ray tasks, on the nodes that can read the sweep's directory."""

from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import ray
from ray import ObjectRef
from ray.exceptions import RayError

from actors.node_limits import USABLE_MEMORY_SHARE, count_actors_within_file_limit
from actors.placement import get_current_node_id, list_nodes, measure_nodes, start_task
from fleet.core.directory import Directory
from fleet.core.errors import FleetError

KeyT = TypeVar("KeyT")
ResultT = TypeVar("ResultT")


class TaskPool(Generic[KeyT, ResultT]):
    """Starts each task on the least loaded node. The caller identifies a task by a key of its own.

    Tasks write to `directory`, so a node is used only if it reads the same JSON value from the file
    `marker_name` there as this process does. The constructor raises FleetError if no node does.

    Attributes:
        nodes: The live nodes that can read `directory`.
        excluded_node_count: The number of nodes that cannot.
    """

    def __init__(self, directory: Directory, marker_name: str) -> None:
        nodes, marker = measure_nodes(), directory.read_json(marker_name)
        probes = {
            node: start_task(node.id, _read_marker, directory, marker_name)
            for node in nodes
            if node.id != get_current_node_id()
        }
        self.nodes = [node for node in nodes if node not in probes or ray.get(probes[node]) == marker]
        self.excluded_node_count = len(nodes) - len(self.nodes)
        if not self.nodes:
            hint = "use a shared filesystem or an object-store URI"
            raise FleetError(f"out={directory} is not readable from any of {len(nodes)} worker nodes; {hint}")
        self._keys: dict[ObjectRef, KeyT] = {}
        self._node_ids: dict[ObjectRef, str] = {}

    @property
    def task_count(self) -> int:
        """The number of tasks that have been submitted and not yet returned by `wait_for_task`."""
        return len(self._keys)

    def count_slots(self, task_bytes: float, tasks_per_core: int) -> int:
        """Return how many tasks the nodes' cores, memory and open files allow at once, and at least 1."""
        slot_count = sum(
            min(
                node.core_count * tasks_per_core,
                int(node.free_bytes * USABLE_MEMORY_SHARE // task_bytes),
                count_actors_within_file_limit(node.open_file_limit),
            )
            for node in self.nodes
        )
        return max(slot_count, 1)

    def share_object(self, value: object) -> object:
        """Return a task argument that stands for `value`. A node's workers all map one copy of it."""
        return ray.put(value)

    def submit_task(self, key: KeyT, function: Callable[..., ResultT], *arguments: object) -> None:
        task_counts = Counter(self._node_ids.values())
        node = min(self.nodes, key=lambda node: task_counts[node.id] / node.core_count)
        task = start_task(node.id, function, *arguments)
        self._keys[task], self._node_ids[task] = key, node.id

    def wait_for_task(self) -> tuple[KeyT, ResultT | RayError]:
        """Return the key of the next task that ends, and its result or, if its worker died, Ray's error.

        Raises:
            FleetError: Every usable node has died.
        """
        [task], _ = ray.wait(list(self._keys))
        key = self._keys.pop(task)
        del self._node_ids[task]
        try:
            return key, ray.get(task)
        except RayError as error:
            live_node_ids = {node.id for node in list_nodes()}
            self.nodes = [node for node in self.nodes if node.id in live_node_ids]
            if not self.nodes:
                raise FleetError("every node that can read the sweep's directory has died") from None
            return key, error

    def cancel_tasks(self) -> None:
        """Interrupt the running tasks, and give them 2 seconds to flush their journals."""
        for task in self._keys:
            ray.cancel(task, recursive=False)
        if self._keys:
            ray.wait(list(self._keys), num_returns=self.task_count, timeout=2)


def _read_marker(directory: Directory, name: str) -> object:
    return directory.read_json(name) if directory.contains_file(name) else None
