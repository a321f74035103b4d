"""Examples for the decision agent, from the options that a run recorded with the planner's values."""

import zlib
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from string import ascii_uppercase

import numpy as np

from fleet.policies.team.decision_figures import FIGURES_PROMPT, OptionFigures, describe_figures
from fleet.storage.run_directory import RunDirectory
from fleet.training.finetuning.examples import Example

SOFTNESS_SHARE = 0.12
"""The temperature of the target probabilities, as a share of the mean net of a load. Options whose values are
this close are both good answers, and the raw figures could not tell them apart."""


def iter_decision_examples(run: RunDirectory) -> Iterator[tuple[str, int, Example]]:
    """Yield the driver id, the step and the example of each decision of `run` that offered a load.

    The answer is the option with the highest planner value, whichever the driver chose. So a student's own
    run gives examples in the states that the student reaches.
    """
    if not run.contains_file("decisions.parquet"):
        return
    keys = ["driver_id", "step"]
    options = run.read_table("decisions", [*keys, "value_yuan", *OptionFigures._fields])
    steps = run.read_table("steps", [*keys, "acted"]).to_pydict()
    minutes = dict(zip(zip(steps["driver_id"], steps["step"], strict=True), steps["acted"], strict=True))
    nets_yuan = np.abs(options["net_yuan"].to_numpy())
    temperature_yuan = SOFTNESS_SHARE * float(nets_yuan[nets_yuan > 0].mean()) if nets_yuan.any() else 1.0
    rows = (row for batch in options.to_batches(4096) for row in batch.to_pylist())
    for key, group in groupby(rows, key=itemgetter(*keys)):
        if (minute := minutes.get(key)) is None:
            continue
        lines: dict[str, float] = {}
        for row in sorted(group, key=itemgetter("value_yuan"), reverse=True):
            figures = OptionFigures._make(itemgetter(*OptionFigures._fields)(row))
            lines.setdefault(describe_figures(figures, minute), row["value_yuan"])
        if len(lines) > 1 and any(line.startswith("take") for line in lines):
            rng = np.random.default_rng(zlib.crc32("".join(lines).encode()))
            yield key[0], key[1], _build_example(lines, temperature_yuan, rng)


def _build_example(
    values_by_line: dict[str, float], temperature_yuan: float, rng: np.random.Generator
) -> Example:
    """Shuffle the options, as the decision agent does, so that their order reveals no value."""
    lines = dict(zip(ascii_uppercase, rng.permutation(list(values_by_line)).tolist(), strict=False))
    values_yuan = np.array([values_by_line[line] for line in lines.values()])
    weights = np.exp((values_yuan - values_yuan.max()) / temperature_yuan)
    question = FIGURES_PROMPT.question.format(options="\n".join(map(": ".join, lines.items())))
    messages = [
        {"role": "system", "content": FIGURES_PROMPT.instructions},
        {"role": "user", "content": question},
    ]
    choice_weights = dict(zip(lines, (weights / weights.sum()).tolist(), strict=True))
    return Example("decisions", messages, ascii_uppercase[values_yuan.argmax()], choice_weights)
