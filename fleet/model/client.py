"""The asynchronous client through which every model request is sent."""

import asyncio
import json
import os
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pydantic import JsonValue

from fleet.core.errors import RunAbortedError, suggest_names
from fleet.model.capabilities import Capabilities, CapabilitiesByServer, SettledReplicas
from fleet.model.codec import decode_response, encode_request
from fleet.model.probing import probe_capabilities, probe_tool_mode
from fleet.model.questions import SHARED_FIELD, ChatRequest, Reply, ReplyRecord
from fleet.model.settings import ModelSettings
from fleet.model.shared_replies import SharedReplies
from fleet.model.tool_calling import needs_tool_probe
from fleet.model.transport import TIMED_OUT, UNREACHABLE, HttpTransport, Replicas, Response, Transport

ResultT = TypeVar("ResultT")
_VLLM_CAPABILITIES = Capabilities(is_vllm=True)


class ModelUnavailableError(RunAbortedError):
    """The model cannot be used. The run stops, and can be resumed."""


class _TransientError(Exception):
    """A failure after which the same request may succeed."""

    def __init__(self, response: Response) -> None:
        self.response = response


def build_transports(settings: ModelSettings, replicas: Replicas) -> list[Transport]:
    """Return `replicas` with a transport in place of each URL. Only an endpoint receives the API key."""
    api_key = os.environ.get(settings.key_variable, "").strip() if settings.kind == "endpoint" else ""
    return [HttpTransport(url, api_key) if isinstance(url, str) else url for url in replicas]


class AsyncClient:
    """A client of OpenAI-compatible servers, with retries, failover and a limit on concurrent requests.

    An instance must be used on a single event loop.
    """

    def __init__(self, settings: ModelSettings, replicas: Replicas) -> None:
        self.settings = settings
        self.in_flight_count = 0
        self._replicas = build_transports(settings, replicas)
        self._other_servers = {name: HttpTransport(url) for name, url in settings.others.items()}
        self._served_models: dict[Transport, dict[str, bool]] = {}
        """For each server, its model names and whether vLLM serves each of them."""
        settled = replicas.capabilities if isinstance(replicas, SettledReplicas) else {}
        self._capabilities = {server: dict(models) for server, models in settled.items()}
        self._probe_lock = asyncio.Lock()
        self._semaphore = asyncio.Semaphore(settings.concurrency)
        self._failure_streaks: Counter[tuple[int, str]] = Counter()
        self._shared_replies = SharedReplies()

    async def complete_chat(self, request: ChatRequest, affinity_key: int = 0) -> ReplyRecord:
        """Send a chat request, and return its reply. An invalid answer gives a reply with an `error`.

        Args:
            request: The request. Its optional `model` key may name one of `model.others`. With
                SHARED_FIELD, the reply to an equal request is reused.
            affinity_key: Requests with the same key go to the same replica while it is available, which
                keeps its prefix cache warm. Consecutive invalid answers are counted for each key.

        Raises:
            ModelUnavailableError: The server is unavailable for `model.patience_seconds`, rejects the
                settings, or has given `model.failures_in_a_row` consecutive invalid answers.
        """
        body = {key: value for key, value in request.items() if key != SHARED_FIELD}
        send_chat = partial(self._send_within_limit, body, affinity_key)
        is_shared = request.get(SHARED_FIELD)
        reply = await (self._shared_replies.fetch_reply(body, send_chat) if is_shared else send_chat())
        streak_key, max_streak = (affinity_key, request.get("model", "")), self.settings.failures_in_a_row
        self._failure_streaks[streak_key] = self._failure_streaks[streak_key] + 1 if reply.error else 0
        if self._failure_streaks[streak_key] >= max_streak:
            limit = f"model.failures_in_a_row={max_streak}"
            raise ModelUnavailableError(f"the model gave {limit} invalid answers; last error: {reply.error}")
        return reply.to_record()

    async def check_servers(self) -> None:
        """Raise ModelUnavailableError, without retrying, if a URL, the API key or a model name is wrong."""
        for model_name, server in self._list_targets():
            if failure := await self._fetch_served_models(server):
                raise ModelUnavailableError(f"model server {server} is unavailable: {failure.summary}")
            self._resolve_model_name(server, model_name)

    async def probe_endpoints(self, with_tools: bool = False) -> CapabilitiesByServer:
        """Return the capabilities of every server, and probe those that are not yet known.

        `with_tools` includes their `tool_mode`.

        Raises:
            ModelUnavailableError: A server is unavailable, or it rejects every variant of a request.
        """
        for model_name, server in self._list_targets():
            resolve_model = partial(self._resolve_model, model_name, with_tools=with_tools)
            await self._call_with_retries(resolve_model, [server])
        return self._capabilities

    async def close(self) -> None:
        """Close the connections to every server."""
        for server in [*self._replicas, *self._other_servers.values()]:
            await server.close()

    def _list_targets(self) -> list[tuple[str | None, Transport]]:
        return [*((self.settings.name, replica) for replica in self._replicas), *self._other_servers.items()]

    async def _send_within_limit(self, request: ChatRequest, affinity_key: int) -> Reply:
        async with self._semaphore:
            self.in_flight_count += 1
            try:
                return await self._send_chat(request, affinity_key)
            finally:
                self.in_flight_count -= 1

    async def _send_chat(self, request: ChatRequest, affinity_key: int) -> Reply:
        model_name, start_time = request.get("model", self.settings.name), time.monotonic()
        servers = [self._other_servers[model_name]] if model_name in self._other_servers else self._replicas
        post_chat = partial(self._post_chat, request, model_name)
        reply, resend_count = await self._call_with_retries(post_chat, servers, affinity_key)
        return replace(reply, seconds=round(time.monotonic() - start_time, 4), resends=resend_count)

    async def _call_with_retries(
        self,
        call: Callable[[Transport], Awaitable[ResultT]],
        servers: Sequence[Transport],
        affinity_key: int = 0,
    ) -> tuple[ResultT, int]:
        """Return the result of `call` and its number of transient failures.

        Each server is tried in turn, with exponential backoff after each full pass.
        """
        deadline, resend_count = 0.0, 0
        while True:
            server = servers[(affinity_key + resend_count) % len(servers)]
            try:
                return await call(server), resend_count
            except _TransientError as error:
                response = error.response
            deadline = deadline or time.monotonic() + self.settings.patience_seconds
            resend_count += 1
            if resend_count % len(servers):
                continue
            if (remaining_seconds := deadline - time.monotonic()) <= 0:
                limit = f"model.patience_seconds={self.settings.patience_seconds:g}"
                raise ModelUnavailableError(
                    f"model server {server} was unavailable for {limit}; last response: {response.summary}"
                )
            pass_count = resend_count // len(servers)
            backoff_seconds = min(0.1 * 2 ** min(pass_count, 10), 10) * random.uniform(0.5, 1)
            await asyncio.sleep(min(max(backoff_seconds, response.retry_after_seconds), remaining_seconds))

    async def _post_chat(self, request: ChatRequest, model_name: str | None, server: Transport) -> Reply:
        """Return the reply of `server`, or raise _TransientError if the request should be sent again."""
        model_name, capabilities = await self._resolve_model(model_name, server, needs_tool_probe(request))
        response = await self._post_encoded(server, model_name, request, capabilities)
        if response.status == 200:
            return decode_response(request, response.body)
        if response.is_rejection:
            return Reply(error=f"rejected: {response.summary}")
        # One slow answer causes a fallback, but a server that cannot even list its models is down.
        if response.status == TIMED_OUT and not await self._fetch_served_models(server, refresh=True):
            return Reply(error="timeout")
        raise self._build_response_error(server, response)

    async def _post_encoded(
        self, server: Transport, model_name: str, request: ChatRequest, capabilities: Capabilities
    ) -> Response:
        payload = encode_request(request, model_name, capabilities, self._get_extra_body(server))
        return await server.send("/chat/completions", payload, self.settings.timeout_seconds)

    def _get_extra_body(self, server: Transport) -> dict[str, JsonValue]:
        return self.settings.extra_body if server in self._replicas else {}

    async def _resolve_model(
        self, model_name: str | None, server: Transport, with_tools: bool
    ) -> tuple[str, Capabilities]:
        """Return the model's name on `server` and its capabilities, which are probed on first use."""
        if failure := await self._fetch_served_models(server):
            raise _TransientError(failure)
        model_name = self._resolve_model_name(server, model_name)
        known = self._capabilities.setdefault(str(server), {})
        if self._served_models[server].get(model_name) and not (
            model_name in known and known[model_name].is_vllm
        ):
            known[model_name] = _VLLM_CAPABILITIES
        if model_name not in known:
            async with self._probe_lock:
                known[model_name] = known.get(model_name) or await self._probe_model(server, model_name)
        if with_tools and not known[model_name].tool_mode:
            async with self._probe_lock:
                if not known[model_name].tool_mode:
                    known[model_name] = await self._probe_model(server, model_name, known[model_name])
        return model_name, known[model_name]

    async def _probe_model(
        self, server: Transport, model_name: str, base: Capabilities | None = None
    ) -> Capabilities:
        """Probe the basic capabilities, or only the `tool_mode` if they are given as `base`."""
        is_serving = base is not None

        async def post_probe(
            request: ChatRequest, capabilities: Capabilities, _server: Transport
        ) -> Response:
            nonlocal is_serving
            response = await self._post_encoded(server, model_name, request, capabilities)
            is_serving |= response.status == 200
            # Some servers report an unsupported field as an internal error.
            if response.status == 200 or response.is_rejection or (is_serving and response.status == 500):
                return response
            raise self._build_response_error(server, response)

        async def send_probe(request: ChatRequest, capabilities: Capabilities) -> Response:
            response, _ = await self._call_with_retries(partial(post_probe, request, capabilities), [server])
            return response

        if base:
            return await probe_tool_mode(send_probe, base)
        result = await probe_capabilities(send_probe, self._get_extra_body(server))
        if isinstance(result, Response):
            raise ModelUnavailableError(
                f"model server {server} rejects every form of request for {model_name!r}: {result.summary};"
                " check model.name and model.extra_body"
            )
        return result

    async def _fetch_served_models(self, server: Transport, refresh: bool = False) -> Response | None:
        """Cache the model names of `server`. Return the response if it is a transient failure."""
        if server in self._served_models and not refresh:
            return None
        response = await server.send("/models", None, max(self.settings.timeout_seconds, 5))
        if response.is_transient:
            return replace(response, status=UNREACHABLE) if response.status == TIMED_OUT else response
        if response.status == 401:
            raise self._build_response_error(server, response)
        try:
            models = json.loads(response.body)["data"]
            self._served_models[server] = {model["id"]: model.get("owned_by") == "vllm" for model in models}
        except (ValueError, LookupError, TypeError):
            self._served_models[server] = {}  # not every endpoint lists its models
        return None

    def _resolve_model_name(self, server: Transport, model_name: str | None) -> str:
        """Return `model_name`, or the server's only model if it is None. Only vLLM's list is enforced."""
        models = self._served_models[server]
        if model_name is None and len(models) != 1:
            hint = suggest_names("", models) if models else "it lists no models, so check model.url too"
            raise ModelUnavailableError(f"set model.name for model server {server}; {hint}")
        model_name = model_name or next(iter(models))
        if model_name not in models and any(models.values()):
            hint = suggest_names(model_name, models)
            raise ModelUnavailableError(f"model server {server} has no model {model_name!r}; {hint}")
        return model_name

    def _build_response_error(self, server: Transport, response: Response) -> Exception:
        if response.is_transient:
            return _TransientError(response)
        key_hint = f"put its API key in ${self.settings.key_variable}"
        hint = key_hint if response.status in (401, 403) else "check model.url and model.name"
        return ModelUnavailableError(f"model server {server} responded with {response.summary}; {hint}")
