"""What the benchmark consists of. A change to any value here, or to its texts, needs a new version."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

BENCHMARK_VERSION = 1

SizeName = Literal["small", "full"]
Part = Literal["sentences", "notes", "team", "agent"]
Options = Mapping[str, object]
"""Options of `fleet run`, by dotted key."""

STAGES_BY_PART: dict[Part, tuple[str, ...]] = {
    "sentences": ("sentences",),
    "notes": ("notes",),
    "team": ("reader", "team"),
    "agent": ("agent",),
}
MARKET_OPTIONS: Options = {
    "world": "private",
    "engine": "inline",
    "cargo": "guangdong",
    "cargo.per_day": 3000,
    "cargo.notes": 0.8,
    "cargo.phrasings": "test",
    # With the usual preferences, the sleep fines that unforeseen delays cause would be most of the gap.
    "drivers.preferences": "judgement",
}
REFERENCE_OPTIONS: dict[str, Options] = {
    "blind": {"policy": "planner"},
    "keywords": {"policy": "planner", "policy.notes": "keywords"},
    "oracle": {"policy": "planner", "world.notes": "disclosed"},
}
POLICY_OPTIONS: dict[str, Options] = {
    "reader": {"policy": "team", "policy.autonomy": "none"},
    "team": {"policy": "team"},
    "agent": {"policy": "agent"},
}
"""The model's policy in each stage that has runs."""
AGENT_MODEL_DEFAULTS = {"prompt_tokens": 3000, "tokens_per_day": 30_000}
"""The budget bounds the calls of a model that never acts to about 50 a day. One that does needs about 15."""


@dataclass(frozen=True)
class Trial:
    """The size of the runs of one stage."""

    seeds: tuple[int, ...]
    driver_count: int
    days: int


@dataclass(frozen=True)
class BenchmarkSize:
    """The amount of work in each stage."""

    sentence_count: int
    note_count: int
    """The number of distinct notes, which the accuracy stage and all runs share."""
    concurrency: int
    """The default of `model.concurrency`. More calls at once would time out on a slow server."""
    trials: Mapping[str, Trial] = field(default_factory=dict)


SIZES: dict[SizeName, BenchmarkSize] = {
    "small": BenchmarkSize(
        sentence_count=50,
        note_count=120,
        concurrency=8,
        trials={
            "reader": Trial((9001, 9002, 9003, 9004), driver_count=50, days=10),
            "team": Trial((9001,), driver_count=8, days=2),
            "agent": Trial((9001,), driver_count=2, days=1),
        },
    ),
    "full": BenchmarkSize(
        sentence_count=150,
        note_count=1000,
        concurrency=64,
        trials={
            "reader": Trial(tuple(range(9001, 9009)), driver_count=100, days=14),
            "team": Trial((9001, 9002, 9003, 9004), driver_count=25, days=7),
            "agent": Trial((9001, 9002), driver_count=20, days=3),
        },
    ),
}


def hash_inputs(inputs: object) -> str:
    """Return the `inputs_hash` of a stage, given plain Python values that determine its inputs."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
