"""vLLM servers in Ray actors that hold the GPUs, and the transport by which drivers reach them."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import ray
from ray.exceptions import GetTimeoutError, RayActorError

from actors.placement import ActorHandle
from fleet.core.errors import FleetError
from fleet.model.cuda import check_driver
from fleet.model.questions import ChatRequest
from fleet.model.server import VllmServer, count_replicas, list_local_gpus, resolve_server_command
from fleet.model.settings import ModelSettings
from fleet.model.startup_progress import ProgressReporter
from fleet.model.transport import TIMED_OUT, UNREACHABLE, HttpTransport, Replicas, Response

PLACEMENT_TIMEOUT_SECONDS = 120


class ReplicaActor:
    """Owns one server, which inherits the CUDA_VISIBLE_DEVICES that Ray sets for this process."""

    def __init__(self, settings: ModelSettings) -> None:
        self._server = VllmServer(settings)
        self._transport = HttpTransport(self._server.url)
        self._startup_task: asyncio.Task[None] | None = None
        self._is_shut_down = False

    async def get_address(self) -> tuple[str, str]:
        """Return the node id and the server's loopback URL, and restart the server if it has died."""
        self._start_if_stopped()
        return _get_node_id(), self._server.url

    async def wait_until_ready(self) -> str:
        """Wait for the server to start. Return the error message if it fails, or else an empty string."""
        try:
            self._start_if_stopped()
            await asyncio.shield(self._startup_task or asyncio.sleep(0))
        except FleetError as error:
            return str(error)
        return ""

    async def describe_progress(self) -> str:
        return self._server.describe_progress()

    async def relay_request(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        """Send a request for a driver on another node, which cannot reach the server's loopback port."""
        return await self._transport.send(path, payload, timeout_seconds)

    async def stop_server(self) -> None:
        """Stop the server, and prevent any restart."""
        self._is_shut_down = True
        await self._transport.close()
        self._server.stop_process()

    def _start_if_stopped(self) -> None:
        is_starting = self._startup_task is not None and not self._startup_task.done()
        if not (self._is_shut_down or self._server.is_running or is_starting):
            self._startup_task = asyncio.create_task(self._start_server())

    async def _start_server(self) -> None:
        self._server.start_process()
        await asyncio.to_thread(self._server.wait_until_ready)


class ReplicaTransport:
    """A `Transport` to one replica: direct HTTP on the replica's node, and through its actor elsewhere."""

    def __init__(self, actor: ActorHandle, replica_index: int) -> None:
        self._actor, self._replica_index = actor, replica_index
        self._local_url: str | None = None
        """None until the replica has been located, and empty if it is on another node."""
        self._transports_by_url: dict[str, HttpTransport] = {}

    def __str__(self) -> str:
        return f"replica {self._replica_index}"

    def __reduce__(self) -> tuple[type[Self], tuple[ActorHandle, int]]:
        """Pickle without the location and the connections, which are valid only in this process."""
        return type(self), (self._actor, self._replica_index)

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        try:
            async with asyncio.timeout(timeout_seconds + 10):
                response = await self._send_request(path, payload, timeout_seconds)
        except RayActorError:
            response = Response(UNREACHABLE, "its actor died")
        except TimeoutError:
            response = Response(TIMED_OUT, "its actor does not respond")
        if response.status == UNREACHABLE:
            self._local_url = None  # locating the replica again also restarts its server
        return response

    async def close(self) -> None:
        for transport in self._transports_by_url.values():
            await transport.close()

    async def _send_request(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        if self._local_url is None:
            node_id, url = await self._actor.get_address.remote()
            self._local_url = url if node_id == _get_node_id() else ""
        if not self._local_url:
            return await self._actor.relay_request.remote(path, payload, timeout_seconds)
        if self._local_url not in self._transports_by_url:
            self._transports_by_url[self._local_url] = HttpTransport(self._local_url)
        return await self._transports_by_url[self._local_url].send(path, payload, timeout_seconds)


def check_local_server(settings: ModelSettings) -> None:
    """Raise FleetError if this machine lacks the GPUs, executable or driver. Call it before starting Ray."""
    if settings.kind == "vllm":
        count_replicas(settings, [len(list_local_gpus())])
        check_driver(Path(resolve_server_command(settings)[0]))


@contextlib.contextmanager
def serve_replicas(settings: ModelSettings) -> Iterator[Replicas]:
    """Yield replicas that any actor can use. With `model=vllm`, servers run until the block exits.

    Raises:
        FleetError: The cluster has too few free GPUs, or a server fails to start.
    """
    if settings.kind != "vllm":
        yield settings.urls
        return
    gpu_counts = [int(node["Resources"].get("GPU", 0)) for node in ray.nodes() if node["Alive"]]
    replica_count = count_replicas(settings, gpu_counts)
    gpus_per_actor = settings.tensor_parallel if any(gpu_counts) else 0
    actor_class: ActorHandle = ray.remote(ReplicaActor).options(
        num_cpus=0, num_gpus=gpus_per_actor, max_restarts=-1, max_concurrency=100_000
    )
    actors = [actor_class.remote(settings) for _ in range(replica_count)]
    try:
        _wait_for_startup(actors)
        yield [ReplicaTransport(actor, index) for index, actor in enumerate(actors)]
    finally:
        try:
            ray.wait([actor.stop_server.remote() for actor in actors], num_returns=len(actors), timeout=15)
        finally:
            for actor in actors:
                ray.kill(actor)


def _wait_for_startup(actors: list[ActorHandle]) -> None:
    """Block until every server is ready, or raise FleetError at the first failure."""
    pending_actors = {actor.wait_until_ready.remote(): actor for actor in actors}
    reporter = ProgressReporter()

    def describe_progress() -> str:
        return ray.get(next(iter(pending_actors.values())).describe_progress.remote())

    try:
        ray.get([actor.get_address.remote() for actor in actors], timeout=PLACEMENT_TIMEOUT_SECONDS)
        while pending_actors:
            reporter.report_if_due(describe_progress)
            for finished_ref in ray.wait(list(pending_actors), timeout=1)[0]:
                del pending_actors[finished_ref]
                if error_message := ray.get(finished_ref):
                    raise FleetError(error_message)
    except GetTimeoutError:
        problem = f"no GPU became free for a model server within {PLACEMENT_TIMEOUT_SECONDS} s"
        raise FleetError(f"{problem}; lower model.replicas, or wait") from None
    except RayActorError:
        raise FleetError("a model server's actor died during startup; the node may lack memory") from None


def _get_node_id() -> str:
    return ray.get_runtime_context().get_node_id()
