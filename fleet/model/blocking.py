"""A synchronous model client, for code that has no event loop and does not use Ray."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count

from fleet.model.capabilities import CapabilitiesByServer
from fleet.model.client import AsyncClient
from fleet.model.questions import Answer, ChatRequest, InvalidResponseError, Reply, schema_request
from fleet.model.server import serve_model
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas


class BlockingClient:
    """Runs an `AsyncClient` on a private event loop. Call `close` after the last request."""

    def __init__(self, settings: ModelSettings, replicas: Replicas) -> None:
        self.settings, self.replicas = settings, replicas
        self._client = AsyncClient(settings, replicas)
        self._runner = asyncio.Runner()
        self._affinity_keys = count()

    def check(self) -> None:
        """Raise ModelUnavailableError if a URL, the API key or the model name is wrong."""
        self._runner.run(self._client.check_servers())

    def probe_endpoints(self, with_tools: bool = False) -> CapabilitiesByServer:
        """Return the capabilities of every endpoint. See `AsyncClient.probe_endpoints`."""
        return self._runner.run(self._client.probe_endpoints(with_tools))

    def complete(self, requests: Sequence[ChatRequest]) -> list[Reply]:
        """Send `requests` concurrently, and return their replies in the same order.

        An invalid answer gives a reply with an `error`. Each request has its own affinity key, so invalid
        answers do not add up to `model.failures_in_a_row`.

        Raises:
            ModelUnavailableError: The server is unavailable, or it rejects the settings.
        """

        async def gather_replies() -> list[Reply]:
            calls = (self._client.complete_chat(request, next(self._affinity_keys)) for request in requests)
            return [Reply(**record) for record in await asyncio.gather(*calls)]

        return self._runner.run(gather_replies())

    def ask(self, system: str, user: str, kind: type[Answer], max_tokens: int = 200) -> Answer | None:
        """Return the answer as an instance of `kind`, or None if it is invalid. See `schema_request`."""
        with suppress(InvalidResponseError):
            return self.complete([schema_request(system, user, kind, max_tokens)])[0].parse_answer(kind)
        return None

    def close(self) -> None:
        """Close the connections and the event loop."""
        self._runner.run(self._client.close())
        self._runner.close()


@contextmanager
def open_model(settings: ModelSettings, purpose: str = "this command") -> Iterator[BlockingClient]:
    """Yield a client whose servers have been checked. With `model=vllm`, they run until the block exits.

    Args:
        settings: The `model` options.
        purpose: What needs the model, for the error message of `model=none`.

    Raises:
        FleetError: No model is configured, or its server cannot be started or reached.
    """
    settings.require_model(purpose)
    with serve_model(settings) as urls, closing(BlockingClient(settings, urls)) as client:
        client.check()
        client.probe_endpoints()
        yield client
