"""The stored journal: numbered JSON Lines segments in a run's `journal` directory.

A line is `[driver index, "answer", question index, request hash, reply]` or
`[driver index, "drop", step index, last search key or "", error]`.
`inherited.jsonl` has answers from another history.
"""

import json
import time
from collections.abc import Collection, Iterable

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.engine.journal import (
    DriverCheckpoint,
    DriverFailure,
    Journal,
    JournalEntry,
    ModelAnswer,
    RestorableMarket,
)
from fleet.storage.checkpoints import CheckpointStore

JOURNAL_DIRECTORY = "journal"
INHERITED_ANSWERS_FILE = "inherited.jsonl"
FLUSH_INTERVAL_SECONDS = 1.0


class StoredJournal(Journal):
    """Reads the journal in `run_directory`, if it has one, and appends a segment at each flush.

    Raises:
        FleetError: A segment is missing or damaged. A truncated last line is ignored.
    """

    def __init__(self, run_directory: Directory) -> None:
        super().__init__()
        self._run_directory, self._directory = run_directory, run_directory / JOURNAL_DIRECTORY
        self._checkpoints: CheckpointStore | None = None
        if run_directory.contains_file(INHERITED_ANSWERS_FILE):
            self._read_lines(
                run_directory.read_bytes(INHERITED_ANSWERS_FILE).splitlines(), INHERITED_ANSWERS_FILE
            )
        # The next flush rewrites the last segment, which removes a truncated last line.
        self._segment_index, self._segment_start = 0, len(self.entries)
        names = self._directory.list_files()
        for self._segment_index, name in enumerate(names):
            *lines, truncated_line = self._directory.read_bytes(name).split(b"\n")
            if name != self._segment_name or (truncated_line and name != names[-1]):
                raise FleetError(f"{self._directory}/{self._segment_name} is missing or truncated")
            self._segment_start = len(self.entries)
            self._read_lines(lines, f"journal segment {name}")
        self._stored_count, self._last_flush_time = len(self.entries), time.monotonic()

    def open_checkpoints(
        self, driver_count: int, interval_minutes: int, market: RestorableMarket | None
    ) -> None:
        self._market = market
        self._checkpoints = CheckpointStore(self._run_directory, driver_count, interval_minutes)
        if market and self._checkpoints.market_arrays:
            market.restore_state(self._checkpoints.market_arrays)

    def add_entry(self, entry: JournalEntry) -> None:
        super().add_entry(entry)
        if self._checkpoints and isinstance(entry, DriverCheckpoint):
            self._checkpoints.add_checkpoint(entry)
            if self._checkpoints.is_due:
                self._write_segment()
                self._checkpoints.write_checkpoint(self._market.state.to_arrays() if self._market else {})

    def get_entries(self, driver_indexes: Collection[int]) -> list[JournalEntry]:
        checkpoints = self._checkpoints.get_checkpoints(driver_indexes) if self._checkpoints else []
        return [*super().get_entries(driver_indexes), *checkpoints]

    def flush_entries(self, only_if_due: bool = False) -> None:
        is_due = not only_if_due or time.monotonic() - self._last_flush_time > FLUSH_INTERVAL_SECONDS
        if is_due:
            self._write_segment()
        if self._checkpoints and not only_if_due:
            self._checkpoints.wait_for_writes()

    def _write_segment(self) -> None:
        if len(self.entries) == self._stored_count:
            return
        content = "".join(map(_encode_entry, self.entries[self._segment_start :]))
        self._directory.write_bytes(self._segment_name, content.encode(), durable=True)
        self._segment_index += 1
        self._stored_count = self._segment_start = len(self.entries)
        self._last_flush_time = time.monotonic()

    def _read_lines(self, lines: list[bytes], source: str) -> None:
        try:
            self.entries += map(_decode_entry, lines)
        except (ValueError, TypeError):
            raise FleetError(f"{self._run_directory}: {source} is damaged") from None

    @property
    def _segment_name(self) -> str:
        return f"{self._segment_index:08d}.jsonl"


def write_inherited_answers(run_directory: Directory, answers: Iterable[ModelAnswer]) -> None:
    """Store `answers`, each of which the run reuses only if it asks the same question."""
    if lines := [_encode_entry(answer._replace(is_inherited=True)) for answer in answers]:
        run_directory.write_bytes(INHERITED_ANSWERS_FILE, "".join(lines).encode(), durable=True)


def _encode_entry(entry: ModelAnswer | DriverFailure) -> str:
    if isinstance(entry, DriverFailure):
        search_key = str(entry.last_search_key) if entry.last_search_key >= 0 else ""
        return json.dumps([entry.driver_index, "drop", entry.step_index, search_key, entry.error]) + "\n"
    kind = "inherited" if entry.is_inherited else "answer"
    fields = [entry.driver_index, kind, entry.question_index, entry.request_hash, entry.reply]
    return json.dumps(fields) + "\n"


def _decode_entry(line: bytes) -> ModelAnswer | DriverFailure:
    driver_index, kind, index, request_hash, outcome = json.loads(line)
    if kind == "drop":
        return DriverFailure(driver_index, index, outcome, int(request_hash or -1))
    return ModelAnswer(driver_index, index, request_hash, outcome, kind == "inherited")
