"""Encodes batches as MessagePack, and validates them against the annotations of their types when decoding.

The schema is derived from the unions `GroupMessage` and `MarketResponse`, so a new type or field needs no
code here. A value is sent after a tag, which is the index of its type in the union. An `np.ndarray` must
hold LISTING records.
"""

import json
from collections.abc import Iterable
from typing import Generic, TypeVar, Union, get_args, get_origin

import msgspec
import numpy as np

from fleet.domain.records import LISTING
from fleet.engine.messages import GroupMessage, MarketResponse, ResponseBatch

Envelope = TypeVar("Envelope", bound=msgspec.Struct)


class _MessageEnvelope(msgspec.Struct, array_like=True, gc=False):
    value: GroupMessage


class _ResponseEnvelope(msgspec.Struct, array_like=True, gc=False):
    driver_index: int
    value: MarketResponse


class _BatchCodec(Generic[Envelope]):
    """Encodes tuples of a tag and an envelope's fields, and decodes them as envelopes.

    msgspec tells a union's members apart only if they are tagged structs, so each member of `union` gets a
    tagged subclass of `envelope_class`, whose `value` has that type.
    """

    def __init__(self, envelope_class: type[Envelope], union: object) -> None:
        self.tags = {get_origin(type_) or type_: tag for tag, type_ in enumerate(get_args(union))}
        envelope_classes = tuple(
            msgspec.defstruct(
                f"Envelope{tag}",
                [("value", type_)],
                bases=(envelope_class,),
                tag=tag,
            )
            for tag, type_ in enumerate(get_args(union))
        )
        self._batch_type = list[Union[envelope_classes]]  # type: ignore[valid-type]  # noqa: UP007
        self._encoder = msgspec.msgpack.Encoder(enc_hook=_convert_numpy_value)
        self._decoder = msgspec.msgpack.Decoder(self._batch_type, dec_hook=_decode_listings)

    def encode_batch(self, batch: Iterable[tuple[object, ...]]) -> bytes:
        try:
            return self._encoder.encode(batch)
        except (OverflowError, UnicodeEncodeError):
            # MessagePack has no integers over 64 bits or lone surrogates, which a policy or a model may send.
            return json.dumps(msgspec.to_builtins(batch, enc_hook=_convert_numpy_value)).encode()

    def decode_batch(self, payload: bytes | memoryview) -> list[Envelope]:
        if payload[:1] == b"[":  # no MessagePack array starts with this byte
            return msgspec.convert(json.loads(bytes(payload)), self._batch_type)
        return self._decoder.decode(payload)


def _convert_numpy_value(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype == LISTING:
        return value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot encode a value of type {type(value).__name__} in a market message")


def _decode_listings(type_: type, content: bytes) -> np.ndarray:
    if type_ is not np.ndarray:
        raise NotImplementedError(f"cannot decode a value of type {type_.__name__} in a market message")
    return np.frombuffer(bytearray(content), LISTING)  # a policy may write to its search results


_MESSAGE_CODEC = _BatchCodec(_MessageEnvelope, GroupMessage)
_RESPONSE_CODEC = _BatchCodec(_ResponseEnvelope, MarketResponse)


def encode_messages(messages: list[GroupMessage]) -> bytes:
    tags = _MESSAGE_CODEC.tags
    return _MESSAGE_CODEC.encode_batch([(tags[type(message)], message) for message in messages])


def decode_messages(payload: bytes | memoryview) -> list[GroupMessage]:
    """Return the messages in `payload`, or raise ValueError if it does not match their annotations."""
    return [envelope.value for envelope in _MESSAGE_CODEC.decode_batch(payload)]


def encode_responses(responses: ResponseBatch) -> bytes:
    tags = _RESPONSE_CODEC.tags
    return _RESPONSE_CODEC.encode_batch([(tags[type(value)], index, value) for index, value in responses])


def decode_responses(payload: bytes | memoryview) -> ResponseBatch:
    """Return the responses in `payload`, or raise ValueError if it does not match their annotations."""
    return [(item.driver_index, item.value) for item in _RESPONSE_CODEC.decode_batch(payload)]
