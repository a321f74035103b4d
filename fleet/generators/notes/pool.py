"""The bounded set of texts from which a market's notes are drawn. A model reads each at most once."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import NamedTuple

from fleet.domain.notes import NoteEffect
from fleet.generators.notes.phrasings import Phrasing

TEXTS_PER_PHRASING = 3
"""The number of draws of a slot's value."""
AMOUNT_FARE_SHARES = (0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3)
"""The amounts that fill a slot, as shares of the mean fare."""
MAX_COST_FARE_SHARE = 0.6
"""A phrasing that spells out a higher cost does not suit the market, and is not used."""


class GeneratedNote(NamedTuple):
    phrasing: Phrasing
    text: str
    effect: NoteEffect

    @property
    def group(self) -> tuple[str, bool]:
        """The language, and whether the note is harmless. Each group is equally frequent in a market."""
        return self.phrasing.language, self.phrasing.is_harmless


def build_note_pool(
    phrasings: Sequence[Phrasing], mean_fare: float, max_text_count: int | None = None
) -> list[GeneratedNote]:
    """Return distinct texts of the `note` phrasings, spread evenly over groups and then over families.

    The result depends on no seed, so that one reading of a text serves every run on the same market.
    """
    amounts = [_round_amount(mean_fare * share) for share in AMOUNT_FARE_SHARES]
    notes_by_text: dict[str, GeneratedNote] = {}
    for phrasing in phrasings:
        is_plausible = phrasing.cost == "slot" or phrasing.cost <= MAX_COST_FARE_SHARE * mean_fare
        if phrasing.kind == "note" and is_plausible:
            rng = Random(phrasing.text)
            for _ in range(TEXTS_PER_PHRASING):
                note = GeneratedNote(phrasing, *phrasing.render_text(rng, amounts))
                notes_by_text[note.text] = note
    notes = sorted(notes_by_text.values(), key=lambda note: Random(note.text).random())
    notes = _interleave_notes(notes, lambda note: note.phrasing.family)
    return _interleave_notes(notes, lambda note: note.group)[:max_text_count]


def compute_note_weights(pool: Sequence[GeneratedNote]) -> list[float]:
    """Return relative frequencies that are equal among the groups, and among the phrasings of a group."""
    text_counts = Counter(note.phrasing for note in pool)
    phrasing_counts = Counter({note.phrasing: note.group for note in pool}.values())
    return [1 / (text_counts[note.phrasing] * phrasing_counts[note.group]) for note in pool]


def _interleave_notes(
    notes: Sequence[GeneratedNote], get_key: Callable[[GeneratedNote], Hashable]
) -> list[GeneratedNote]:
    """Return the first note of each key, then the second of each, and so on."""
    counts: Counter[Hashable] = Counter()

    def count_occurrence(note: GeneratedNote) -> int:
        counts[get_key(note)] += 1
        return counts[get_key(note)]

    return sorted(notes, key=count_occurrence)


def _round_amount(amount: float) -> int:
    """Return a positive whole number with two significant digits, or with one if it is below 100."""
    return max(round(float(f"{amount:.{1 if amount < 100 else 2}g}")), 1)
