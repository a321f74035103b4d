"""Examples for the jobs that read text. No family of phrasings is in two splits."""

import zlib
from collections.abc import Callable, Iterator
from itertools import count
from random import Random

from fleet.generators.notes import Split, load_phrasings
from fleet.model.questions import get_choices
from fleet.policies.team.reading import (
    build_note_request,
    build_preference_request,
    format_note_answer,
    format_preference_answer,
)
from fleet.preferences.parser.restatement.examples import generate_examples
from fleet.training.finetuning.examples import Example

_AMOUNTS = (*range(10, 100, 5), *range(100, 620, 20))
_SENTENCE_CHUNK_SIZE, _HELD_OUT_MODULUS = 200, 8


def iter_note_examples(split: Split, seed: int) -> Iterator[Example]:
    """Yield examples of notes and of judgement preferences forever, each phrasing once in every pass."""
    rng, phrasings = Random(seed), list(load_phrasings(split))
    while True:
        rng.shuffle(phrasings)
        for phrasing in phrasings:
            text, effect = phrasing.render_text(rng, _AMOUNTS)
            if phrasing.kind == "note":
                request, answer = build_note_request(text), format_note_answer(text, effect)
            else:
                request, answer = build_preference_request(text), format_preference_answer(effect.properties)
            yield Example("notes", request["messages"], answer)


def iter_sentence_examples(split: Split, seed: int) -> Iterator[Example]:
    """Yield examples of restating a sentence and of verifying a restatement forever.

    An eighth of the families is held out from `train`.
    """
    for chunk_seed in count(seed):
        for request, answer, family in generate_examples(_SENTENCE_CHUNK_SIZE, chunk_seed):
            if (zlib.crc32(family.encode()) % _HELD_OUT_MODULUS > 0) == (split == "train"):
                choice_weights = {choice: float(choice == answer) for choice in get_choices(request)}
                yield Example("sentences", request["messages"], answer, choice_weights)


TEXT_JOBS: dict[str, Callable[[Split, int], Iterator[Example]]] = {
    "notes": iter_note_examples,
    "sentences": iter_sentence_examples,
}
"""For each job, the endless stream of examples for a split and a seed."""
