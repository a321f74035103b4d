"""The market's connection: framing, the typed encoding of batches, and TLS."""

import asyncio
import pickle
from datetime import datetime
from types import UnionType
from typing import NamedTuple, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec
import numpy as np
import pytest
import uvloop

from actors import encoding
from actors.connection import TOKEN_BYTES, MarketConnection
from actors.encoding import decode_messages, decode_responses, encode_messages, encode_responses
from actors.tls import create_tls_context
from fleet.core.errors import FleetError, RunAbortedError
from fleet.domain.records import LISTING
from fleet.engine.journal import DriverFailure
from fleet.engine.messages import GroupMessage, LookupRequest, MarketResponse
from fleet.engine.metrics import RunProgress
from fleet.market.requests import LookaheadBound
from tests.builders import build_cargo, build_listing, to_datetime
from tests.cluster.certificates import create_tls_environment

TOKEN = b"p" * TOKEN_BYTES
SCALAR_EXAMPLES = {
    int: 2**62 + 1,
    float: 0.1 + 0.2,
    bool: True,
    str: "货源",
    bytes: b"\x00\xff",
    datetime: datetime(2026, 3, 2, 1, 2, 3),
    type(None): None,
}


class RecordingTransport:
    def __init__(self):
        self.written, self.is_aborted = b"", False

    def writelines(self, chunks):
        self.written += b"".join(chunks)

    def is_closing(self):
        return False

    def abort(self):
        self.is_aborted = True


def append_copy(payloads):
    return lambda payload: payloads.append(bytes(payload))


async def transfer_payloads(token, payloads, chunk_bytes):
    """Return the payloads that a receiver reads from the stream, and whether it aborted."""
    received = []
    sender = MarketConnection(None)
    receiver = MarketConnection(lambda _, peer_token: append_copy(received) if peer_token == TOKEN else None)
    sender.connection_made(RecordingTransport())
    receiver.connection_made(RecordingTransport())
    for payload in payloads:
        sender.send_batch(bytes, payload)
    stream = token + sender.transport.written
    for offset in range(0, len(stream), chunk_bytes):
        if not receiver.transport.is_aborted:
            receiver.data_received(stream[offset : offset + chunk_bytes])
    return received, receiver.transport.is_aborted


@pytest.mark.parametrize("chunk_bytes", [1, 3, 33, 10_000])
def test_payloads_arrive_in_order_for_any_chunk_size(chunk_bytes):
    payloads = [b"\x90", b"12", b"x" * 700, b"\x00"]
    assert asyncio.run(transfer_payloads(TOKEN, payloads, chunk_bytes)) == (payloads, False)


def test_wrong_token_aborts_before_any_payload_is_read():
    assert asyncio.run(transfer_payloads(b"q" * TOKEN_BYTES, [b"1"], 10_000)) == ([], True)


def build_example(annotation):
    """Return a value of any type that a message may contain."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return build_example(arguments[0])
    if origin is tuple:
        return tuple(build_example(argument) for argument in arguments if argument is not ...)
    if origin is dict:
        return {build_example(arguments[0]): build_example(arguments[1])}
    if origin:
        return [build_example(arguments[0])]
    if annotation is np.ndarray:
        return np.ones(2, LISTING)
    if annotation in SCALAR_EXAMPLES:
        return SCALAR_EXAMPLES[annotation]
    fields = {name: build_example(type_) for name, type_ in get_type_hints(annotation).items()}
    return fields if is_typeddict(annotation) else annotation(**fields)


def test_every_message_and_response_type_keeps_its_values_and_types():
    messages = [build_example(type_) for type_ in get_args(GroupMessage)]
    assert repr(decode_messages(encode_messages(messages))) == repr(messages)
    responses = [(7, build_example(type_)) for type_ in get_args(MarketResponse)]
    assert repr(decode_responses(encode_responses(responses))) == repr(responses)


def test_listings_and_records_of_a_cargo_table_arrive_unchanged():
    optional_fields = {"notes": "易碎", "equipment": "", "weight_kg": None, "deadline": to_datetime(900)}
    cargo = build_cargo([build_listing(created=minute, **optional_fields) for minute in range(4)])
    arrays, records = [cargo.listings, cargo.listings[::2], cargo.listings[:0]], cargo.get_records([0, 3])
    *array_responses, record_response = decode_responses(
        encode_responses(list(enumerate([*arrays, records])))
    )
    assert [array.tolist() for _, array in array_responses] == [array.tolist() for array in arrays]
    assert array_responses[0][1].flags.writeable
    assert record_response == (3, records)


def test_new_message_type_with_a_large_payload_needs_no_encoding_code():
    class Snapshot(NamedTuple):
        driver_index: int
        payload: bytes
        listings: np.ndarray

    codec = encoding._BatchCodec(encoding._MessageEnvelope, GroupMessage | Snapshot)
    snapshot, tag = Snapshot(3, bytes(range(256)) * 16_000, np.ones(2, LISTING)), codec.tags[Snapshot]
    [envelope] = codec.decode_batch(codec.encode_batch([(tag, snapshot)]))
    assert envelope.value[:2] == snapshot[:2]
    assert envelope.value.listings.tolist() == snapshot.listings.tolist()


@pytest.mark.parametrize(
    "message",
    [
        LookupRequest(0, 5, rows=(10**30, -(10**30))),
        DriverFailure(0, 1, "half an emoji: \ud83d"),
        RunProgress(np.int32(3), np.int64(4), np.float64("inf")),
    ],
)
def test_values_outside_messagepack_arrive_unchanged(message):
    assert decode_messages(encode_messages([message, LookaheadBound(1, 2)])) == [message, (1, 2)]


@pytest.mark.parametrize(
    "payload",
    [
        pickle.dumps([LookaheadBound(1, 2)]),
        encode_messages([LookaheadBound(1, "2")]),
        msgspec.msgpack.encode([(99, (1, 2))]),
        encode_messages([LookaheadBound(1, 2)])[:-1],
        b"[[",
    ],
    ids=["pickle", "wrong type", "unknown tag", "truncated", "invalid JSON"],
)
def test_payload_that_does_not_match_the_schema_stops_the_run(payload):
    async def decode_payload():
        MarketConnection(None).decode_batch(decode_messages, payload)

    with pytest.raises(RunAbortedError, match="is invalid"):
        asyncio.run(decode_payload())


@pytest.fixture(scope="module")
def tls_environments(tmp_path_factory):
    """The TLS variables of two clusters with different certificate authorities."""
    return [create_tls_environment(tmp_path_factory.mktemp("tls")) for _ in range(2)]


def create_context(environment, is_server):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        return create_tls_context(is_server)


async def send_over_loopback(payload, server_context, client_context):
    """Return the payloads that a server receives before it closes the connection."""
    loop, received = asyncio.get_running_loop(), []
    async with await loop.create_server(
        lambda: MarketConnection(lambda *_: append_copy(received)), "127.0.0.1", ssl=server_context
    ) as server:
        client = MarketConnection(lambda *_: None)
        await loop.create_connection(lambda: client, *server.sockets[0].getsockname(), ssl=client_context)
        client.transport.write(TOKEN)
        client.send_batch(bytes, payload)
        client.end_stream()
        await asyncio.wait_for(client.closed, 30)
    return received


@pytest.mark.parametrize("run_loop", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("uses_tls", [False, True])
def test_last_payload_arrives_before_the_connection_closes(tls_environments, run_loop, uses_tls):
    environment = tls_environments[0] if uses_tls else {"RAY_USE_TLS": "0"}
    contexts, payload = (
        [create_context(environment, is_server) for is_server in (True, False)],
        b"x" * 3_000_000,
    )
    assert all(contexts) == uses_tls
    assert run_loop(send_over_loopback(payload, *contexts)) == [payload]


def test_tls_rejects_plain_text_and_peers_of_another_authority(tls_environments):
    own, other = tls_environments
    server_context = create_context(own, is_server=True)
    assert asyncio.run(send_over_loopback(b"x", server_context, None)) == []
    foreign_client = create_context(other | {"RAY_TLS_CA_CERT": own["RAY_TLS_CA_CERT"]}, is_server=False)
    assert asyncio.run(send_over_loopback(b"x", server_context, foreign_client)) == []
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        asyncio.run(send_over_loopback(b"x", server_context, create_context(other, is_server=False)))


@pytest.mark.parametrize(("path", "expected"), [("", "set RAY_TLS_CA_CERT"), ("/absent", "CA_CERT=/absent")])
def test_tls_error_names_the_variable(tls_environments, path, expected):
    with pytest.raises(FleetError, match=expected):
        create_context(tls_environments[0] | {"RAY_TLS_CA_CERT": path}, is_server=True)
