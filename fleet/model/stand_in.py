"""A mock model server with scripted answers and a fixed latency, over HTTP on loopback.

It is for fault tests and scheduling benchmarks, and says nothing about a model or a GPU.
`python -m fleet.model.stand_in` accepts the arguments of `vllm serve`, so it can be a `model.command`.
"""

import argparse
import asyncio
import math
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from aiohttp import web

from fleet.model.scripted import Script, ScriptedModel, choose_first_allowed
from fleet.model.transport import Transport


class CallInterval(NamedTuple):
    """The values of `time.monotonic` between which the server handled a chat request."""

    start_time: float
    end_time: float


class MockServer:
    """Serves a transport at `url`, and records the interval of each chat request in `calls`."""

    def __init__(self, model: Transport, api_key: str) -> None:
        self.url, self._model, self._api_key = "", model, api_key
        self.calls: list[CallInterval] = []

    async def handle_request(self, request: web.Request) -> web.Response:
        """Handle one HTTP request. A 401 response quotes the wrong key, as some real servers do."""
        authorization, start_time = request.headers.get("Authorization"), time.monotonic()
        if self._api_key and authorization != f"Bearer {self._api_key}":
            return web.Response(status=401, text=f"wrong key: {authorization}")
        payload = await request.json() if request.method == "POST" else None
        response = await self._model.send(request.path, payload, math.inf)
        if payload:
            self.calls.append(CallInterval(start_time, time.monotonic()))
        return web.Response(status=response.status, text=response.body, content_type="application/json")

    def get_mean_in_flight(self) -> float:
        """Return the mean number of concurrent calls, from the first call's start to the last one's end."""
        span_seconds = max(call.end_time for call in self.calls) - min(call.start_time for call in self.calls)
        return sum(call.end_time - call.start_time for call in self.calls) / span_seconds


def run_mock_server(
    script: Script = choose_first_allowed, latency_seconds: float = 0.0, api_key: str = "", port: int = 0
) -> AbstractContextManager[MockServer]:
    """Return a context manager that serves a `ScriptedModel`.

    Args:
        script: Gives the answer to each chat request.
        latency_seconds: The delay before each answer.
        api_key: The key that requests must carry. If it is empty, none is required.
        port: The loopback port. With 0, a free port is chosen.
    """
    return serve_transport(ScriptedModel(script, latency_seconds), api_key, port)


@contextmanager
def serve_transport(model: Transport, api_key: str = "", port: int = 0) -> Iterator[MockServer]:
    """Yield a server that forwards requests to `model`, in a background thread, until the block exits."""
    server, app = MockServer(model, api_key), web.Application()
    app.router.add_get("/v1/models", server.handle_request)
    app.router.add_post("/v1/chat/completions", server.handle_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    loop = asyncio.new_event_loop()
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start())
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds per call")
    options, _ = parser.parse_known_args()
    with run_mock_server(latency_seconds=options.latency, port=options.port) as mock_server:
        print(f"a mock server, not a model, at {mock_server.url}", flush=True)
        threading.Event().wait()
