"""Encodes a driver between two steps as a `DriverCheckpoint`, and restores it from one."""

import json
from collections.abc import Sequence

import msgspec
import numpy as np

from fleet.core.array_codec import EncodedArray, decode_arrays, encode_arrays
from fleet.domain.records import concatenate_records
from fleet.domain.regulation import DutyState
from fleet.engine.driver_state import DriverState, TableRows
from fleet.engine.journal import DriverCheckpoint
from fleet.policies.policy import PolicyState


class _StoredLog(msgspec.Struct):
    """What a driver has logged since its previous checkpoint."""

    steps: dict[str, EncodedArray]
    array_tables: dict[str, dict[str, EncodedArray]]
    row_tables: dict[str, list[tuple[int, object]]]


class _StoredState(msgspec.Struct):
    lat: float
    lng: float
    duty: DutyState
    requests_this_minute: int
    steps_this_minute: int
    question_count: int
    order_count: int
    margin_yuan: float
    shift_start_minute: int
    shift_start_margin_yuan: float
    known_preference_indexes: tuple[int, ...]
    counters: dict[str, int | float]
    random_streams: dict[str, str]
    """Each generator's state as JSON, because MessagePack has no 128-bit integers."""
    policy: dict[str, EncodedArray]


_ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's scalars and arrays


def build_checkpoint(state: DriverState, policy_state: PolicyState) -> DriverCheckpoint:
    """Encode `state`, and mark its log as stored. The next checkpoint holds only what is logged later."""
    log = _StoredLog(encode_arrays({"steps": state.steps[state.stored_step_count :]}), {}, {})
    for name, notes in state.notes.items():
        new_notes = notes[state.stored_note_counts.get(name, 0) :]
        if new_notes and isinstance(new_notes[0][1], np.ndarray):
            step_indexes, rows = TableRows.from_notes(new_notes)
            log.array_tables[name] = encode_arrays({"step_indexes": step_indexes, "rows": np.asarray(rows)})
        else:
            log.row_tables[name] = [(int(step_index), row) for step_index, row in new_notes]
    _mark_log_stored(state)
    stored = _StoredState(
        state.lat,
        state.lng,
        state.duty,
        state.requests_this_minute,
        state.steps_this_minute,
        state.question_count,
        state.order_count,
        state.margin_yuan,
        state.shift_start_minute,
        state.shift_start_margin_yuan,
        state.known_preference_indexes,
        state.counters,
        {purpose: json.dumps(stream.bit_generator.state) for purpose, stream in state.random_streams.items()},
        encode_arrays(policy_state),
    )
    return DriverCheckpoint(
        state.driver_index, state.minute, _ENCODER.encode(stored), (_ENCODER.encode(log),)
    )


def restore_checkpoint(state: DriverState, checkpoint: DriverCheckpoint) -> PolicyState:
    """Overwrite `state` in place, and return the policy's state. `checkpoint` must hold the whole log."""
    stored = msgspec.msgpack.decode(checkpoint.state, type=_StoredState)
    state.minute = state.step_start_minute = checkpoint.minute
    state.lat, state.lng, state.duty = stored.lat, stored.lng, stored.duty
    state.requests_this_minute, state.steps_this_minute = (
        stored.requests_this_minute,
        stored.steps_this_minute,
    )
    state.question_count, state.order_count = stored.question_count, stored.order_count
    state.margin_yuan, state.counters = stored.margin_yuan, stored.counters
    state.shift_start_minute = stored.shift_start_minute
    state.shift_start_margin_yuan = stored.shift_start_margin_yuan
    state.known_preference_indexes = stored.known_preference_indexes
    for purpose, text in stored.random_streams.items():
        # The policy's constructor may have kept a reference to the generator.
        state.random_streams.setdefault(purpose, np.random.default_rng()).bit_generator.state = json.loads(
            text
        )
    _restore_log(state, [msgspec.msgpack.decode(log, type=_StoredLog) for log in checkpoint.logs])
    return decode_arrays(stored.policy)


def _restore_log(state: DriverState, logs: Sequence[_StoredLog]) -> None:
    state.step_buffer = concatenate_records([decode_arrays(log.steps)["steps"] for log in logs])
    state.step_count, state.notes = len(state.step_buffer), {}
    for log in logs:
        for name, encoded in log.array_tables.items():
            arrays = decode_arrays(encoded)
            state.notes.setdefault(name, []).append((arrays["step_indexes"], arrays["rows"]))
        for name, notes in log.row_tables.items():
            state.notes.setdefault(name, []).extend(notes)
    _mark_log_stored(state)


def _mark_log_stored(state: DriverState) -> None:
    state.stored_step_count = state.step_count
    state.stored_note_counts = {name: len(notes) for name, notes in state.notes.items()}
