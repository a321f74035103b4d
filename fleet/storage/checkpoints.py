"""A run's `checkpoints` directory, from which a stopped run or a restarted actor continues.

Drivers' states are written as they arrive, in `.part` files, so that a large fleet's are never all in memory.
Two more files complete checkpoint N. `N.logs` has what the drivers have logged since checkpoint N - 1, and
`N.states` has the market's state and names the part with each driver's latest state.

Drivers are cut at different minutes. That is consistent, because the market's state is newer than all of
them and answers each request as of its event key.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import msgspec
import numpy as np

from fleet.core.array_codec import EncodedArray, decode_arrays, encode_arrays
from fleet.core.cache import compute_checksum, verify_checksum
from fleet.core.directory import Directory
from fleet.core.errors import RunAbortedError
from fleet.engine.journal import DriverCheckpoint

CHECKPOINT_DIRECTORY = "checkpoints"
CHECKPOINT_FORMAT = 2
PART_BYTES = 2 << 20
_PART_KIND = "part"
_MAX_PENDING_WRITES = 32


class _LogFile(msgspec.Struct):
    format: int
    logs: list[tuple[int, bytes]]
    """Pairs of driver index and log segment, oldest first."""


class _PartFile(msgspec.Struct):
    format: int
    states: dict[int, bytes]
    """By driver index."""


class _StateFile(msgspec.Struct):
    format: int
    drivers: dict[int, tuple[int, str]]
    """By driver index, the minute of its state and the name of the part that holds it."""
    market: dict[str, EncodedArray]


File = TypeVar("File", _LogFile, _PartFile, _StateFile)


class CheckpointStore:
    """Continues from the latest intact checkpoint in `run_directory`, and deletes any later one.

    A thread writes the files, because every driver of a shared market would otherwise wait.

    Args:
        run_directory: The run.
        driver_count: The size of the fleet.
        interval_minutes: A checkpoint is due each time the fleet has advanced by this much on average.

    Attributes:
        market_arrays: The market's state at the checkpoint that was loaded. It is empty if there is none.
    """

    def __init__(self, run_directory: Directory, driver_count: int, interval_minutes: int) -> None:
        self._directory = run_directory / CHECKPOINT_DIRECTORY
        self._driver_count, self._interval_minutes = driver_count, interval_minutes
        self._file_count, state_file, self._loaded_states, self._logs = self._read_latest_checkpoint()
        self._locations, self.market_arrays = state_file.drivers, decode_arrays(state_file.market)
        self._previous_part_names = _list_part_names(state_file)
        self._unwritten_logs: list[tuple[int, bytes]] = []
        self._unwritten_states: dict[int, bytes] = {}
        self._unwritten_bytes = self._part_count = 0
        self._executor, self._pending_writes = ThreadPoolExecutor(1), deque[Future[None]]()
        self._elapsed_intervals = sum(minute // interval_minutes for minute, _ in self._locations.values())
        self._written_round = self._elapsed_intervals // driver_count
        for name in self._directory.list_files():
            if int(name.partition(".")[0]) > self._file_count:
                self._directory.remove_file(name)

    @property
    def is_due(self) -> bool:
        return self._elapsed_intervals // self._driver_count > self._written_round

    def add_checkpoint(self, checkpoint: DriverCheckpoint) -> None:
        """Store a driver's newest state, which a resume uses after the next `write_checkpoint`."""
        driver_index, interval = checkpoint.driver_index, self._interval_minutes
        previous_minute, _ = self._locations.get(driver_index, (0, ""))
        self._elapsed_intervals += checkpoint.minute // interval - previous_minute // interval
        self._locations[driver_index] = checkpoint.minute, self._next_part_name
        self._unwritten_logs += ((driver_index, log) for log in checkpoint.logs)
        self._logs.setdefault(driver_index, []).extend(checkpoint.logs)
        self._loaded_states.pop(driver_index, None)
        self._unwritten_states[driver_index] = checkpoint.state
        self._unwritten_bytes += len(checkpoint.state)
        if self._unwritten_bytes >= PART_BYTES:
            self._write_part()

    def get_checkpoints(self, driver_indexes: Collection[int]) -> list[DriverCheckpoint]:
        """Return the newest checkpoint, with the whole log, of each of these drivers that has one.

        Raises:
            RunAbortedError: A file that this run wrote has been damaged since.
        """
        locations = {index: self._locations[index] for index in driver_indexes if index in self._locations}
        states = {index: self._loaded_states.pop(index) for index in locations.keys() & self._loaded_states}
        if len(states) < len(locations):
            self._write_part()
            self.wait_for_writes()
            if (stored_states := self._read_states(locations)) is None:
                raise RunAbortedError(f"a file in {self._directory} is missing or damaged")
            states = stored_states
        return [
            DriverCheckpoint(index, minute, states[index], tuple(self._logs[index]))
            for index, (minute, _) in locations.items()
        ]

    def write_checkpoint(self, market_arrays: Mapping[str, np.ndarray]) -> None:
        """Start to write the drivers' newest states. The journal must have been flushed."""
        self._write_part()
        self._file_count += 1
        self._written_round = self._elapsed_intervals // self._driver_count
        log_file, self._unwritten_logs = _LogFile(CHECKPOINT_FORMAT, self._unwritten_logs), []
        state_file = _StateFile(CHECKPOINT_FORMAT, dict(self._locations), encode_arrays(market_arrays))
        self._submit_write(partial(self._write_checkpoint_files, self._file_count, log_file, state_file))

    def wait_for_writes(self, max_pending_count: int = 0) -> None:
        """Block until at most `max_pending_count` writes remain, or raise the error of one that failed."""
        writes = self._pending_writes
        while len(writes) > max_pending_count or (writes and writes[0].done()):
            writes.popleft().result()

    @property
    def _next_part_name(self) -> str:
        return _get_file_name(self._file_count + 1, f"{self._part_count}.{_PART_KIND}")

    def _write_part(self) -> None:
        if self._unwritten_states:
            part = _PartFile(CHECKPOINT_FORMAT, self._unwritten_states)
            write_part = partial(self._write_file, self._next_part_name, part)
            self._unwritten_states, self._unwritten_bytes = {}, 0
            self._part_count += 1
            self._submit_write(write_part)

    def _submit_write(self, write: Callable[[], None]) -> None:
        self._pending_writes.append(self._executor.submit(write))
        self.wait_for_writes(_MAX_PENDING_WRITES)

    def _write_checkpoint_files(self, number: int, log_file: _LogFile, state_file: _StateFile) -> None:
        """Complete checkpoint `number`, and delete what neither it nor the one before needs."""
        self._write_file(_get_file_name(number, "logs"), log_file)
        self._write_file(_get_file_name(number, "states"), state_file)
        part_names = _list_part_names(state_file)
        kept_names, self._previous_part_names = part_names | self._previous_part_names, part_names
        old_state_name = _get_file_name(number - 2, "states")
        for name in self._directory.list_files():
            if name == old_state_name or (name.endswith(_PART_KIND) and name not in kept_names):
                self._directory.remove_file(name)

    def _write_file(self, name: str, file: _LogFile | _PartFile | _StateFile) -> None:
        content = bytearray()
        msgspec.msgpack.Encoder().encode_into(file, content)
        content += compute_checksum(memoryview(content))
        self._directory.write_bytes(name, content)

    def _read_latest_checkpoint(self) -> tuple[int, _StateFile, dict[int, bytes], dict[int, list[bytes]]]:
        """Return its number, its file, and each driver's state and log segments."""
        log_files: list[_LogFile] = []
        while log_file := self._read_file(_get_file_name(len(log_files) + 1, "logs"), _LogFile):
            log_files.append(log_file)
        for number in range(len(log_files), 0, -1):
            state_file = self._read_file(_get_file_name(number, "states"), _StateFile)
            if state_file and (states := self._read_states(state_file.drivers)) is not None:
                logs: dict[int, list[bytes]] = {}
                for driver_index, log in (pair for file in log_files[:number] for pair in file.logs):
                    logs.setdefault(driver_index, []).append(log)
                return number, state_file, states, logs
        return 0, _StateFile(CHECKPOINT_FORMAT, {}, {}), {}, {}

    def _read_states(self, locations: Mapping[int, tuple[int, str]]) -> dict[int, bytes] | None:
        """Return the state of each driver in `locations`, or None if one of their parts is unreadable."""
        states: dict[int, bytes] = {}
        part_names = {index: name for index, (_, name) in locations.items()}
        for name in set(part_names.values()):
            if not (part := self._read_file(name, _PartFile)):
                return None
            states |= {index: state for index, state in part.states.items() if part_names.get(index) == name}
        return states

    def _read_file(self, name: str, file_type: type[File]) -> File | None:
        """Return a file's content, or None if it is missing, damaged or in another format."""
        if not self._directory.contains_file(name):
            return None
        content = verify_checksum(self._directory.read_bytes(name))
        try:
            file = msgspec.msgpack.decode(content or b"", type=file_type)
        except msgspec.DecodeError:
            return None
        return file if file.format == CHECKPOINT_FORMAT else None


def remove_checkpoints(run_directory: Directory) -> None:
    """Delete a run's checkpoints, which only save time: the journal determines the result."""
    run_directory.remove_directory(CHECKPOINT_DIRECTORY)


def _get_file_name(number: int, kind: str) -> str:
    return f"{number:06d}.{kind}"


def _list_part_names(state_file: _StateFile) -> set[str]:
    return {name for _, name in state_file.drivers.values()}
