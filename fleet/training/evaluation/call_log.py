"""Stores every model call of an evaluation, so that no request is sent twice, even after a kill."""

import asyncio
import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

from fleet.core.errors import FleetError
from fleet.model.codec import decode_response
from fleet.model.questions import ChatRequest
from fleet.model.transport import TIMED_OUT, Response, Transport
from fleet.storage.evaluation_schema import Usage
from fleet.training.evaluation.statistics import estimate_mean

CALLS_FILE = "calls.jsonl"


class StoredCall(msgspec.Struct, frozen=True):
    """A line of CALLS_FILE, which belongs to the evaluation's format. Each stage that uses a call has one."""

    stage: str
    request_hash: str
    status: int
    body: str
    seconds: float


class CallLog:
    """The calls in the JSON Lines file at `path`, to which new ones are appended.

    Attributes:
        stage: The stage to which the calls from now on belong.

    Raises:
        FleetError: The file is damaged. A truncated last line is removed instead.
    """

    def __init__(self, path: Path, on_call: Callable[[str, int], None] = lambda stage, count: None) -> None:
        self.stage, self._path, self._on_call = "", path, on_call
        self._calls_by_stage: defaultdict[str, dict[str, StoredCall]] = defaultdict(dict)
        self._locks: dict[str, asyncio.Lock] = {}
        path.touch()
        complete_lines = (content := path.read_bytes())[: content.rfind(b"\n") + 1]
        try:
            for call in msgspec.json.Decoder(StoredCall).decode_lines(complete_lines):
                self._calls_by_stage[call.stage][call.request_hash] = call
        except msgspec.DecodeError as error:
            raise FleetError(f"{path} is damaged: {error}") from None
        os.truncate(path, len(complete_lines))

    async def send_once(
        self, server: Transport, path: str, payload: ChatRequest, timeout_seconds: float
    ) -> Response:
        """Return the stored response to `payload`, or that of `server`. Only a final one is used again."""
        request_hash = hashlib.sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest()
        # Many drivers ask about the same note at once.
        async with self._locks.setdefault(request_hash, asyncio.Lock()):
            try:
                if call := self._find_final_call(request_hash):
                    response, seconds = Response(call.status, call.body), call.seconds
                else:
                    start_time = time.monotonic()
                    response = await server.send(path, payload, timeout_seconds)
                    seconds = round(time.monotonic() - start_time, 4)
                if response.status in (200, TIMED_OUT) or response.is_rejection:
                    self._append_call(
                        StoredCall(self.stage, request_hash, response.status, response.body, seconds)
                    )
                return response
            finally:
                self._locks.pop(request_hash, None)  # a lock must not outlive its event loop

    def summarize_usage(self, stage: str) -> Usage | None:
        """Return the tokens and the latency of the calls of `stage`, or None if it has none."""
        if not (calls := list(self._calls_by_stage[stage].values())):
            return None
        replies = [decode_response({}, call.body) for call in calls if call.status == 200]
        seconds = np.array([call.seconds for call in calls])
        return Usage(
            calls=len(calls),
            failed_calls=len(calls) - sum(not reply.error for reply in replies),
            prompt_tokens=sum(reply.prompt_tokens for reply in replies),
            cached_tokens=sum(reply.cached_tokens for reply in replies),
            completion_tokens=sum(reply.completion_tokens for reply in replies),
            mean_seconds=estimate_mean(seconds) if len(calls) > 1 else None,
            median_seconds=np.median(seconds),
            p95_seconds=np.quantile(seconds, 0.95),
        )

    def _find_final_call(self, request_hash: str) -> StoredCall | None:
        calls = (calls.get(request_hash) for calls in self._calls_by_stage.values())
        return next((call for call in calls if call and call.status != TIMED_OUT), None)

    def _append_call(self, call: StoredCall) -> None:
        stage_calls = self._calls_by_stage[call.stage]
        if stage_calls.get(call.request_hash) != call:
            stage_calls[call.request_hash] = call
            with self._path.open("ab") as file:
                file.write(msgspec.json.encode(call) + b"\n")
            self._on_call(call.stage, len(stage_calls))


class LoggedTransport:
    """A `Transport` that sends the chat requests for `server` through `log`."""

    def __init__(self, server: Transport, log: CallLog) -> None:
        self._server, self._log = server, log

    def __str__(self) -> str:
        return str(self._server)

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        if payload is None:
            return await self._server.send(path, payload, timeout_seconds)
        return await self._log.send_once(self._server, path, payload, timeout_seconds)

    async def close(self) -> None:
        await self._server.close()
