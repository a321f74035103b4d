"""The stage that reads drivers' preference sentences, with the parser alone and with the model."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from fleet.model.blocking import BlockingClient
from fleet.preferences.parser.grading import Grade, grade_sentences
from fleet.storage.evaluation_schema import Rate, StageResult
from fleet.training.evaluation.benchmark import hash_inputs
from fleet.training.evaluation.statistics import estimate_rates

SENTENCES_PATH = Path(__file__).with_suffix(".jsonl")
"""Model-labelled sentences in random order, each with its typed rules, or with none if it must be refused."""
_CHINESE_CHARACTER = re.compile(r"[\u4e00-\u9fff]")


def score_sentences(sentence_count: int, client: BlockingClient) -> StageResult:
    """Return the accuracy on the first `sentence_count` sentences."""
    rows = [json.loads(line) for line in SENTENCES_PATH.read_bytes().splitlines()[:sentence_count]]
    languages = ["zh" if _CHINESE_CHARACTER.search(row["text"]) else "en" for row in rows]
    accuracy = {
        reader: _estimate_accuracy(grade_sentences(rows, model), languages)
        for reader, model in (("parser", None), ("model", client))
    }
    return StageResult(inputs_hash=hash_inputs(rows), accuracy=accuracy)


def _estimate_accuracy(grades: Sequence[Grade], languages: Sequence[str]) -> dict[str, Rate]:
    checkable = [pair for pair in zip(grades, languages, strict=True) if pair[0].expected.rules]
    outcomes = {
        "right": [grade.outcome == "right" for grade, _ in checkable],
        "misread": [grade.outcome == "misread" for grade in grades],
        **{
            f"right in {name}": [
                grade.outcome == "right" for grade, language in checkable if language == name
            ]
            for name in ("zh", "en")
        },
        "refused as expected": [grade.outcome == "refused" for grade in grades if not grade.expected.rules],
    }
    return estimate_rates(outcomes)
