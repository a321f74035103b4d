"""A training example, and the seeded order in which examples are batched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

Message = dict[str, str]
"""A chat message, with the keys `role` and `content`."""


@dataclass(frozen=True)
class Example:
    """A request to the model, and the answer that it should give."""

    job: str
    messages: list[Message]
    answer: str
    choice_weights: dict[str, float] = field(default_factory=dict)
    """For a one-token choice, the target probability of each allowed answer."""

    @property
    def instructions(self) -> str:
        return self.messages[0]["content"]

    @property
    def byte_count(self) -> int:
        return len((self.messages[-1]["content"] + self.answer).encode())


def build_batches(examples: Sequence[Example], batch_size: int, seed: int) -> list[list[Example]]:
    """Return `examples` in shuffled batches.

    A batch has one system message, which the model then reads only once.
    """
    rng, batches = np.random.default_rng(seed), []
    shuffled = [examples[index] for index in rng.permutation(len(examples))]
    shuffled.sort(key=lambda example: example.instructions)
    for _, members in groupby(shuffled, key=lambda example: example.instructions):
        group = list(members)
        ordered = _interleave_answers(group) if group[0].choice_weights else _sort_locally(group, batch_size)
        batches += [ordered[start : start + batch_size] for start in range(0, len(ordered), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _interleave_answers(examples: list[Example]) -> list[Example]:
    """Spread each answer evenly. An unbalanced batch of choices mostly teaches a bias for one letter."""
    totals, counts = Counter(example.answer for example in examples), Counter[str]()

    def get_position(example: Example) -> float:
        counts[example.answer] += 1
        return counts[example.answer] / totals[example.answer]

    return sorted(examples, key=get_position)


def _sort_locally(examples: list[Example], batch_size: int) -> list[Example]:
    """Sort by length within three batches at a time, which saves padding and still mixes kinds of answer."""
    pools = (examples[start : start + 3 * batch_size] for start in range(0, len(examples), 3 * batch_size))
    return [example for pool in pools for example in sorted(pool, key=lambda item: item.byte_count)]
