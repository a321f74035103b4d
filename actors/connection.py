"""The TCP connection between a driver actor and the market actor.

A run in a shared market is a long chain of dependent requests, and a Ray call costs far more than the
searches in it. Ray therefore places, starts and monitors the actors, but their batches use a socket.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, cast

from fleet.core.errors import RunAbortedError
from fleet.engine.journal import JournalEntry

Batch = TypeVar("Batch")
PayloadHandler = Callable[[memoryview], None]
"""Receives a payload, which is valid only during the call."""

TOKEN_BYTES, _LENGTH_PREFIX_BYTES = 32, 4


class MarketConnectionLost(Exception):
    """The market actor has died, or has accepted another actor for this driver group."""


@dataclass(frozen=True)
class ConnectionGrant:
    """One driver actor's address and one-time tokens. Ray delivers it, so only this job knows them."""

    host: str
    port: int
    journal_entries: list[JournalEntry]
    """The entries that the actor's drivers must replay."""
    client_token: bytes = field(default_factory=lambda: secrets.token_bytes(TOKEN_BYTES))
    server_token: bytes = field(default_factory=lambda: secrets.token_bytes(TOKEN_BYTES))


class MarketConnection(asyncio.Protocol):
    """Exchanges length-prefixed payloads, after each peer has sent its token. An empty one ends the stream.

    Args:
        authenticate_peer: Takes this connection and the peer's token. It returns the function that will
            receive each payload, or None to close the connection.

    Attributes:
        closed: A future that completes when the connection closes.
        serialization_seconds: The total time spent encoding, sending and decoding.
    """

    def __init__(
        self, authenticate_peer: Callable[["MarketConnection", bytes], PayloadHandler | None]
    ) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.serialization_seconds = 0.0
        self._authenticate_peer = authenticate_peer
        self._on_payload: PayloadHandler | None = None
        self._buffer = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.closed.done():
            self.closed.set_result(None)

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        if not self._on_payload:
            if len(buffer) < TOKEN_BYTES:
                return
            self._on_payload = self._authenticate_peer(self, bytes(buffer[:TOKEN_BYTES]))
            del buffer[:TOKEN_BYTES]
            if not self._on_payload:
                self.transport.abort()
                return
        while len(buffer) >= (end := _LENGTH_PREFIX_BYTES + int.from_bytes(buffer[:_LENGTH_PREFIX_BYTES])):
            if end == _LENGTH_PREFIX_BYTES:
                self.transport.close()
                return
            with memoryview(buffer)[_LENGTH_PREFIX_BYTES:end] as payload:
                self._on_payload(payload)
            del buffer[:end]

    def decode_batch(self, decode: Callable[[memoryview], Batch], payload: memoryview) -> Batch:
        """Return `decode(payload)`, or raise RunAbortedError if the payload does not match its schema."""
        start_time = time.perf_counter()
        try:
            return decode(payload)
        except ValueError as error:
            raise RunAbortedError(f"a message on the market's connection is invalid: {error}") from None
        finally:
            self.serialization_seconds += time.perf_counter() - start_time

    def send_batch(self, encode: Callable[[Batch], bytes], batch: Batch) -> None:
        if not self.transport.is_closing():
            start_time = time.perf_counter()
            payload = encode(batch)
            self.transport.writelines([len(payload).to_bytes(_LENGTH_PREFIX_BYTES), payload])
            self.serialization_seconds += time.perf_counter() - start_time

    def end_stream(self) -> None:
        """Make the peer close the connection after it has read every batch. TLS has no half-close."""
        if not self.transport.is_closing():
            self.transport.write(bytes(_LENGTH_PREFIX_BYTES))
