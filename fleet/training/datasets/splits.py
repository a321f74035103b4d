"""Assigns seeds and phrasing families to splits, so that neither occurs in two of them."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.core.errors import FleetError
from fleet.generators.notes import Split, load_phrasings
from fleet.model.prompts import quote_text
from fleet.storage.run_directory import RunDirectory

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
HELD_OUT_SHARE = 0.1
"""The default share of the seeds in `validation`, and that in `test`."""
_MAX_NOTE_BYTES = 10_000
_NUMBER_OR_SLOT = re.compile(r"\d+|\{(?:hours|minutes|amount)\}")
_QUOTED_TEXT = re.compile(r'"([^"\n]*)"')


@dataclass(frozen=True)
class SourceRun:
    """A run, with the options that decide its split."""

    directory: RunDirectory
    seed: int
    phrasing_set: Split | None
    """The value of `cargo.phrasings`, or None if the run has no generated notes."""

    @classmethod
    def from_directory(cls, directory: RunDirectory) -> Self:
        options = directory.read_manifest()["options"]
        cargo = options.get("cargo", {})
        phrasing_set = cargo.get("phrasings", "test") if cargo.get("notes") else None
        return cls(directory, options.get("seed", 0), phrasing_set)


def assign_seed_splits(
    runs: Sequence[SourceRun], validation_seeds: Collection[int] | None, test_seeds: Collection[int] | None
) -> dict[int, Split]:
    """Return the split of each seed of `runs`.

    A split whose seeds are None gets the highest HELD_OUT_SHARE of them, or at least one, unless `train`
    would be left with none. If the runs differ in `cargo.phrasings`, it gets those with its own phrasings.

    Raises:
        FleetError: A given seed is in both splits, or no run has it.
    """
    seeds = sorted({run.seed for run in runs})
    requested_seeds: dict[Split, Collection[int] | None] = {
        "test": test_seeds,
        "validation": validation_seeds,
    }
    splits: dict[int, Split] = {}
    for split, split_seeds in requested_seeds.items():
        for seed in split_seeds or ():
            if seed not in seeds:
                raise FleetError(f"{split}_seeds has {seed}, but the runs have the seeds {seeds}")
            if splits.setdefault(seed, split) != split:
                raise FleetError(f"seed {seed} is in both validation_seeds and test_seeds")
    held_out_count = max(round(HELD_OUT_SHARE * len(seeds)), 1)
    has_several_sets = len({run.phrasing_set for run in runs} - {None}) > 1
    for split, split_seeds in requested_seeds.items():
        if split_seeds is None and has_several_sets:
            splits = {run.seed: split for run in runs if run.phrasing_set == split} | splits
        elif split_seeds is None:
            available_seeds = [seed for seed in seeds if seed not in splits][1:]
            splits |= dict.fromkeys(available_seeds[-held_out_count:], split)
    return {seed: splits.get(seed, "train") for seed in seeds}


class Family(NamedTuple):
    """A phrasing family, and the only split whose rows may contain its texts."""

    name: str
    split: Split


class FamilyIndex:
    """Finds the family of a note or a preference sentence, whatever numbers it has.

    Each family goes to one of the splits whose runs can contain it, with a probability in proportion to
    their seeds. In a user's cargo file, the notes that differ only in their numbers form a family.
    """

    def __init__(self, runs: Sequence[SourceRun], seed_splits: Mapping[int, Split]) -> None:
        self._families: dict[str, Family] = {}
        self._families_by_prefix: dict[str, set[Family]] = {}
        seeds_by_set: defaultdict[Split | None, set[int]] = defaultdict(set)
        for run in runs:
            seeds_by_set[run.phrasing_set].add(run.seed)
        for phrasing_set, seeds in seeds_by_set.items():
            if phrasing_set:
                names_by_text = {phrasing.text: phrasing.family for phrasing in load_phrasings(phrasing_set)}
            else:
                texts = {text for run in runs if not run.phrasing_set for text in _read_notes(run.directory)}
                names_by_text = {text: _normalize_text(text) for text in texts}
            splits = [seed_splits[seed] for seed in sorted(seeds)]
            for text, name in names_by_text.items():
                family = Family(name, splits[zlib.crc32(name.encode()) % len(splits)])
                self._families.setdefault(_normalize_text(text), family)

    def find_family(self, text: str) -> Family | None:
        return self._families.get(_normalize_text(text))

    def find_quoted_families(self, messages: Iterable[str]) -> set[Family]:
        """Return the families of the texts that `messages` have in double quotes, whole or truncated."""
        families: set[Family] = set()
        for message in messages if self._families else ():
            for text in _QUOTED_TEXT.findall(message):
                if family := self.find_family(text):
                    families.add(family)
                elif text.endswith("..."):
                    families |= self._find_by_prefix(_normalize_text(text.removesuffix("...")))
        return families

    def _find_by_prefix(self, prefix: str) -> set[Family]:
        if prefix not in self._families_by_prefix:
            matches = {family for text, family in self._families.items() if text.startswith(prefix)}
            self._families_by_prefix[prefix] = matches
        return self._families_by_prefix[prefix]


def _normalize_text(text: str) -> str:
    """Return `text` as a prompt quotes it, with `#` for each number."""
    return _NUMBER_OR_SLOT.sub("#", quote_text(text, _MAX_NOTE_BYTES)[1:-1])


def _read_notes(run: RunDirectory) -> set[str]:
    """Return the notes on the loads that the drivers of `run` hauled or considered."""
    texts: set[str] = set()
    for name in ("orders", "decisions"):
        if run.contains_file(f"{name}.parquet") and (table := run.read_table(name, ["notes"])).num_columns:
            texts.update(filter(None, table["notes"].unique().to_pylist()))
    return texts
