"""A graph of typed nodes. Each node reads earlier outputs and adds its own, and cannot change any."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Generic, TypeVar

from fleet.review.approvals import ApprovalPending
from fleet.review.checkpoints import CheckpointStore, NodeProgress, NodeStatus
from fleet.review.stored_schema import get_adapter

_THREAD_COUNT = 4

Output = TypeVar("Output")


@dataclass
class WorkflowNode(Generic[Output]):
    """One step of a workflow. The annotations of its function give the types of its inputs and output.

    Attributes:
        name: The node's key in progress.json, and the name of its file in nodes/.
        function: Computes the output. A final `*args` parameter takes all of the remaining inputs.
        inputs: The names of the nodes or graph inputs whose values are passed to `function`, in order.
        summarise: Describes the output in one line, for the progress display.
    """

    name: str
    function: Callable[..., Output]
    inputs: tuple[str, ...]
    summarise: Callable[[Output], str]

    def __post_init__(self) -> None:
        self.output_type = signature(self.function).return_annotation
        parameters = signature(self.function).parameters.values()
        self.input_types = [parameter.annotation for parameter in parameters]
        if any(parameter.kind == Parameter.VAR_POSITIONAL for parameter in parameters):
            self.input_types += self.input_types[-1:] * (len(self.inputs) - len(self.input_types))

    def parse_output(self, content: bytes) -> Output:
        return get_adapter(self.output_type).validate_json(content)

    def run_and_save(self, state: dict[str, object], store: CheckpointStore) -> None:
        """Compute the output from `state`, save it in `store`, and add it to `state`."""
        store.set_progress(self.name, NodeProgress("running"))
        start_time = time.perf_counter()
        try:
            output = self.function(*(state[name] for name in self.inputs))
            content = get_adapter(self.output_type).dump_json(output, by_alias=True)
        except BaseException as error:
            status: NodeStatus = "failed" if isinstance(error, Exception) else "pending"
            status = "waiting" if isinstance(error, ApprovalPending) else status
            store.set_progress(self.name, NodeProgress(status, time.perf_counter() - start_time, str(error)))
            raise
        # Later nodes get what was saved, so that a resumed review equals one that never stopped.
        output = self.parse_output(content)
        store.save_output(self.name, content, time.perf_counter() - start_time, self.summarise(output))
        state[self.name] = output


class WorkflowGraph:
    """Runs nodes in dependency order, and in parallel where several are ready."""

    def __init__(self, input_types: Mapping[str, object], nodes: Sequence[WorkflowNode]) -> None:
        """Raise TypeError unless each node has a new name and follows its inputs, whose types must match."""
        self._nodes, types = {node.name: node for node in nodes}, dict(input_types)
        for node in nodes:
            if node.name in types or [types.get(name) for name in node.inputs] != node.input_types:
                raise TypeError(f"node {node.name!r} repeats a name, or has inputs of the wrong types")
            types[node.name] = node.output_type

    def run_nodes(self, inputs: Mapping[str, object], store: CheckpointStore) -> dict[str, object]:
        """Return `inputs` and every node's output by name. Outputs that `store` holds are not recomputed."""
        state, running = dict(inputs), dict[Future[None], WorkflowNode]()
        for name, content in store.restore_outputs(list(self._nodes)).items():
            state[name] = self._nodes[name].parse_output(content)
        pool = ThreadPoolExecutor(_THREAD_COUNT)
        try:
            while running or not state.keys() >= self._nodes.keys():
                started = {*state, *(node.name for node in running.values())}
                pending = [node for name, node in self._nodes.items() if name not in started]
                ready = [node for node in pending if all(name in state for name in node.inputs)]
                if len(ready) == 1 and not running:  # Only the calling thread can prompt or be interrupted.
                    ready[0].run_and_save(state, store)
                    continue
                running |= {pool.submit(node.run_and_save, state, store): node for node in ready}
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[future]
                    future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return state
