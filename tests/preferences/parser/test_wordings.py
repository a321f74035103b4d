"""Compares parsed rules with model-labelled ones. A label with no rules means that the sentence is refused.

wordings.jsonl has our own sentences. public_labels.jsonl has the labels of other people's sentences, keyed by
a hash because those sentences are not part of this repository. A wording that is marked `refused` means its
rules, but has a word that the parser cannot show to be harmless.
"""

import hashlib
import json
from datetime import date
from pathlib import Path
from random import Random

import pytest

from fleet.domain.clock import Clock
from fleet.io.drivers import read_drivers
from fleet.preferences.parser import parse_fleet_preferences
from fleet.preferences.parser.vocabulary import load_categories

BATCH_SIZE = 50


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


WORDINGS = read_jsonl(Path(__file__).with_name("wordings.jsonl"))
PUBLIC_ROWS = read_jsonl(Path(__file__).with_name("public_labels.jsonl"))
PUBLIC_LABELS = {row["key"]: row["rules"] for row in PUBLIC_ROWS}


def get_public_label(sentence):
    return PUBLIC_LABELS[hashlib.sha256(sentence.encode()).hexdigest()[:12]]


def to_label(rule_set):
    """Return the rules in the format of the label files."""
    return [
        {"kind": rule.kind, **rule.model_dump(mode="json", exclude_defaults=True)} for rule in rule_set.rules
    ]


def test_project_wordings_match_labels(parse_preferences):
    # A sentence that is marked `alone` gets its own driver, so that it cannot refer to the others.
    sentences = [row["content"] for row in WORDINGS if not row.get("alone")]
    preferences = parse_preferences(*sentences, unreadable="ignore")
    for row in WORDINGS:
        if row.get("alone"):
            preferences += parse_preferences(row["content"], unreadable="ignore")
    actual = {preference.content: to_label(preference.parsed) for preference in preferences}
    assert actual == {row["content"]: [] if row.get("refused") else row["rules"] for row in WORDINGS}


@pytest.mark.parametrize("release", ["first", "0509", "0529", "0608"])
def test_official_sentences_match_labels(shared, release):
    drivers = read_drivers(shared / "contest" / "drivers" / f"{release}.json")
    fleet_preferences = parse_fleet_preferences(drivers, None, Clock(date(2026, 3, 1), 92))
    assert any(fleet_preferences)
    for preferences in fleet_preferences:
        for preference in preferences:
            assert to_label(preference.parsed) == get_public_label(preference.content), preference.content


def test_contestant_sentences_are_mostly_parsed_and_never_misparsed(shared, parse_rule_set):
    rows = [row for row in read_jsonl(shared / "preferences" / "sentences.jsonl") if not row["official"]]
    checkable_rows = [row for row in rows if row["kind"] not in ("not_checkable", "no_rule")]
    correct_count = 0
    for row in rows:
        if rules := to_label(parse_rule_set(row["content"], unreadable="ignore")):
            assert row in checkable_rows and rules == get_public_label(row["content"]), row["content"]
            correct_count += 1
    assert correct_count >= 0.9 * len(checkable_rows)


@pytest.mark.parametrize("template", ["不接{}。", "不拉{}。", "No {}."])
def test_every_category_word_is_recognised_in_ban(parse_preferences, template):
    categories_by_word = load_categories()
    words = [word for word in categories_by_word if word.isascii() == template.isascii()]
    for start in range(0, len(words), BATCH_SIZE):
        batch = words[start : start + BATCH_SIZE]
        preferences = parse_preferences(*map(template.format, batch))
        actual = [preference.parsed.rules[0].orders.categories for preference in preferences]
        assert actual == [(categories_by_word[word],) for word in batch]


def test_spliced_sentences_are_parsed_or_refused_without_crash(parse_preferences):
    random, sentences = Random(0), [row["content"] for row in WORDINGS]
    spliced = []
    for _ in range(1500):
        first, second = random.sample(sentences, 2)
        spliced.append(first[: random.randrange(len(first))] + second[random.randrange(len(second)) :])
    for start in range(0, len(spliced), BATCH_SIZE):
        for preference in parse_preferences(*spliced[start : start + BATCH_SIZE], unreadable="ignore"):
            assert bool(preference.parsed.rules) == (preference.parsed.source == "parser")
