"""The examples of `fleet train`, and their batches."""

import json
from collections import Counter
from itertools import islice

import pytest

from fleet.generators.notes import load_phrasings
from fleet.policies.team.decision_figures import OptionFigures, describe_figures
from fleet.scenario.composition import compose_scenario
from fleet.training.finetuning.decision_examples import iter_decision_examples
from fleet.training.finetuning.examples import Example, build_batches
from fleet.training.finetuning.text_examples import TEXT_JOBS, iter_note_examples
from sims.workflows.simulation import run_scenario


def run_small_fleet(directory, policy):
    options = {"days": 3, "drivers.count": 12, "cargo.per_day": 2000, "world": "private", "engine": "inline"}
    return run_scenario(compose_scenario(options | {"policy": policy, "out": str(directory)}))


@pytest.mark.parametrize(
    ("figures", "expected_line"),
    [
        (OptionFigures("take", 600, 980, 583.4, 0), "take 06h profit 0583"),
        (OptionFigures("take", 700, 1200, 400, 2000), "later 10h loss 1600"),
        (OptionFigures("wait", 600, 650, 0, 0), "wait 01h profit 0000"),
    ],
)
def test_option_line_has_only_hours_and_profit(figures, expected_line):
    assert describe_figures(figures, 600) == expected_line


def test_decision_answer_is_the_planners_choice_at_any_position(tmp_path):
    run = run_small_fleet(tmp_path / "run", "planner")
    choices = {(row["driver_id"], row["step"]): row for row in run.read_table("decisions").to_pylist()[::-1]}
    minutes = {(row["driver_id"], row["step"]): row["acted"] for row in run.read_table("steps").to_pylist()}
    examples = list(iter_decision_examples(run))
    assert len(examples) > 30
    for driver_id, step, example in examples:
        figures = OptionFigures._make(choices[driver_id, step][name] for name in OptionFigures._fields)
        expected_line = f"{example.answer}: {describe_figures(figures, minutes[driver_id, step])}"
        assert expected_line in example.messages[-1]["content"].splitlines()
        assert max(example.choice_weights.values()) == example.choice_weights[example.answer]
        assert sum(example.choice_weights.values()) == pytest.approx(1)
    assert Counter(example.answer for _, _, example in examples)["A"] < 0.65 * len(examples)


def test_run_without_decisions_has_no_examples(tmp_path):
    assert list(iter_decision_examples(run_small_fleet(tmp_path / "run", "greedy"))) == []


def test_training_notes_are_in_no_other_split():
    examples = islice(iter_note_examples("train", 0), len(load_phrasings("train")))
    texts = {json.loads(example.messages[-1]["content"]) for example in examples}
    assert len(texts) > 1000
    assert not texts & {
        phrasing.text for split in ("validation", "test") for phrasing in load_phrasings(split)
    }


@pytest.mark.parametrize("job", TEXT_JOBS)
def test_text_examples_depend_only_on_the_seed(job):
    first, second, other = (list(islice(TEXT_JOBS[job]("train", seed), 20)) for seed in (1, 1, 2))
    assert first == second != other


def test_batches_hold_each_example_once_and_one_system_message():
    examples = [
        Example(
            "job",
            [{"role": "system", "content": f"{index % 3}"}, {"role": "user", "content": "x" * index}],
            "A",
        )
        for index in range(100)
    ]
    batches = build_batches(examples, 8, seed=0)
    assert (
        sorted((example for batch in batches for example in batch), key=lambda item: item.byte_count)
        == examples
    )
    assert all(len(batch) <= 8 and len({example.instructions for example in batch}) == 1 for batch in batches)


def test_batches_of_choices_have_balanced_answers():
    examples = [
        Example("job", [{"role": "system", "content": ""}], letter, {letter: 1.0}) for letter in "ABC" * 20
    ]
    answers = ["".join(sorted(item.answer for item in batch)) for batch in build_batches(examples, 6, seed=0)]
    assert answers == ["AABBCC"] * 10
