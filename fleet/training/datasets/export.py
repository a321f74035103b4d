"""Writes a dataset directory. Memory is bounded by one run's tables and one file of conversations."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import version
from typing import TypedDict

import msgspec
import pyarrow as pa

from fleet.core.directory import Directory
from fleet.generators.notes import Split
from fleet.storage.run_directory import RunDirectory
from fleet.training.datasets.cards import write_chat_card, write_steps_card
from fleet.training.datasets.conversations import Conversation, iter_conversations
from fleet.training.datasets.rewards import ScoredSteps
from fleet.training.datasets.splits import SPLITS, FamilyIndex, SourceRun, assign_seed_splits
from fleet.training.datasets.steps import build_step_table, read_planner_decisions

DATASET_FORMAT = 1
DATASET_FILE, CHAT_DIRECTORY = "dataset.json", "chat"
MAX_CHAT_FILE_BYTES = 32 << 20
_STEP_COLUMNS = ("run", "seed", "driver_id", "policy", "step", "currency", "reward", "return")
"""The columns that a conversation copies from its step."""


class StoredSplit(TypedDict):
    seeds: list[int]
    steps: int
    conversations: int
    dropped_conversations: int
    """Those that quote a phrasing family of another split."""


class StoredSource(TypedDict):
    run: str
    digest: str
    seed: int
    phrasings: str | None
    split: str


class DatasetManifest(TypedDict):
    """`dataset.json`, which is written last. A changed key or column needs a new DATASET_FORMAT."""

    format: int
    version: str
    splits: dict[str, StoredSplit]
    runs: list[StoredSource]


def export_dataset(
    runs: Sequence[RunDirectory],
    output_directory: Directory,
    validation_seeds: Collection[int] | None = None,
    test_seeds: Collection[int] | None = None,
) -> DatasetManifest:
    """Write the steps and the conversations of finished `runs`, and return the manifest.

    `assign_seed_splits` describes `validation_seeds` and `test_seeds`.

    Raises:
        FleetError: `output_directory` is not empty, or a seed is invalid.
    """
    output_directory.ensure_empty()
    sources = [SourceRun.from_directory(run) for run in runs]
    seed_splits = assign_seed_splits(sources, validation_seeds, test_seeds)
    writer = _DatasetWriter(output_directory, FamilyIndex(sources, seed_splits))
    stored_sources = [writer.write_run(source, seed_splits[source.seed]) for source in sources]
    write_steps_card(output_directory, sorted(writer.step_counts, key=SPLITS.index))
    write_chat_card(
        output_directory / CHAT_DIRECTORY,
        sorted(writer.conversation_counts, key=SPLITS.index),
        writer.has_tools,
    )
    splits: dict[str, StoredSplit] = {
        split: {
            "seeds": [seed for seed in seed_splits if seed_splits[seed] == split],
            "steps": writer.step_counts[split],
            "conversations": writer.conversation_counts[split],
            "dropped_conversations": writer.dropped_counts[split],
        }
        for split in SPLITS
        if split in seed_splits.values()
    }
    manifest = DatasetManifest(
        format=DATASET_FORMAT, version=version("fleet"), splits=splits, runs=stored_sources
    )
    output_directory.write_json(DATASET_FILE, manifest)
    return manifest


class _DatasetWriter:
    """Writes numbered files, and counts their rows by split."""

    def __init__(self, directory: Directory, families: FamilyIndex) -> None:
        self._directory, self._families = directory, families
        self._file_counts: Counter[str] = Counter()
        self.has_tools = False
        self.step_counts: Counter[Split] = Counter()
        self.conversation_counts: Counter[Split] = Counter()
        self.dropped_counts: Counter[Split] = Counter()

    def write_run(self, source: SourceRun, split: Split) -> StoredSource:
        run = source.directory
        steps, decisions = ScoredSteps(run), read_planner_decisions(run)
        if table := build_step_table(source, steps, decisions, self._families, split):
            self._directory.write_table(self._allocate_name(f"steps/{split}"), table)
            self.step_counts[split] += len(table)
            self._write_conversations(iter_conversations(run, steps, table, bool(decisions)), table, split)
        digest = run.read_summary()["digest"]
        return StoredSource(
            run=str(run), digest=digest, seed=source.seed, phrasings=source.phrasing_set, split=split
        )

    def _write_conversations(
        self, conversations: Iterator[Conversation], steps: pa.Table, split: Split
    ) -> None:
        step_columns, content = steps.select(_STEP_COLUMNS).to_pydict(), bytearray()
        for conversation in conversations:
            texts = (str(item.get("content")) for item in conversation.messages if item["role"] != "system")
            families = self._families.find_quoted_families(texts)
            if any(family.split != split for family in families):
                self.dropped_counts[split] += 1
                continue
            weights = conversation.choice_weights.items()
            row = {name: values[conversation.step_row] for name, values in step_columns.items()} | {
                "source": conversation.source,
                "job": conversation.job,
                "messages": conversation.messages,
                "tools": conversation.tools or None,
                "choices": [{"answer": answer, "weight": weight} for answer, weight in weights],
                "accepted": conversation.is_accepted,
                "regret": conversation.regret,
                "families": sorted(family.name for family in families),
            }
            content += msgspec.json.encode(row) + b"\n"
            self.conversation_counts[split] += 1
            self.has_tools |= bool(conversation.tools)
            if len(content) >= MAX_CHAT_FILE_BYTES:
                self._flush_lines(content, split)
        self._flush_lines(content, split)

    def _flush_lines(self, content: bytearray, split: Split) -> None:
        if content:
            self._directory.write_bytes(f"{self._allocate_name(f'{CHAT_DIRECTORY}/{split}')}.jsonl", content)
            content.clear()

    def _allocate_name(self, prefix: str) -> str:
        self._file_counts[prefix] += 1
        return f"{prefix}-{self._file_counts[prefix] - 1:05}"
