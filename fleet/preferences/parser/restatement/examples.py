"""Generates seeded training examples for the requests of a model's reading, from phrasings.toml."""

import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple, TypedDict

from fleet.model.questions import ChatRequest
from fleet.preferences.parser.restatement import requests
from fleet.preferences.parser.vocabulary import load_categories

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CHINESE_CITIES = ("广州", "深圳", "佛山", "东莞", "惠州", "珠海", "江门", "肇庆", "汕头", "清远", "杭州")
_ENGLISH_CITIES = ("Guangzhou", "Shenzhen", "Foshan", "Dongguan", "Huizhou", "Zhuhai", "Shantou", "Nanjing")
_EVENING_NUMERALS = {7: "七", 8: "8", 9: "九", 10: "十", 11: "11"}
_NUMBER_RANGES = {
    "km": range(40, 420, 10),
    "near_km": range(5, 60, 5),
    "total_km": range(300, 1500, 50),
    "hours": range(4, 13),
    "minutes": range(20, 60, 5),
    "count": range(2, 8),
    "quota": range(4, 20),
    "fare": range(200, 1500, 50),
    "fine": range(30, 900, 10),
    "cap": range(1000, 6000, 500),
    "percent": range(5, 55, 5),
    "day": range(2, 29),
    "id": range(10_000, 99_999),
}


class _Group(TypedDict):
    plain: str
    phrasings: list[str]


class TrainingExample(NamedTuple):
    """One request, with the answer that a model should learn."""

    request: ChatRequest
    answer: str
    family: str
    """Names the phrasing of the rule. Split by family to test on unseen phrasings."""


class RenderedSentence(NamedTuple):
    """A colloquial sentence and its plain wording."""

    text: str
    restatement: str
    is_checkable: bool
    """False if `text` has a condition that `restatement` omits."""
    family: str


def generate_examples(count: int, seed: int) -> list[TrainingExample]:
    """Return `count` examples, of which half are restatements and half are verification questions."""
    return list(islice(_iter_examples(Random(seed)), count))


def _iter_examples(random: Random) -> Iterator[TrainingExample]:
    while True:
        text, restatement, is_checkable, family = render_sentence(random)
        answer = restatement if is_checkable else requests.NO_RULE
        yield TrainingExample(requests.build_rewrite_request(text), answer, family)
        text, restatement, is_checkable, family = render_sentence(random)
        request, answer = random.choice(requests.build_verification_questions(text, restatement))
        yield TrainingExample(request, answer if is_checkable else "C", family)


def render_sentence(random: Random) -> RenderedSentence:
    """Return a random rule, with an optional weekday, reason, uncheckable condition and fine."""
    tables = _load_phrasings()
    name, group = random.choice(list(tables["rules"].items()))
    index = random.randrange(len(group["phrasings"]))
    text, plain = group["phrasings"][index], group["plain"]
    is_english, is_checkable = text.isascii(), True

    def choose_phrasing(other: _Group) -> str:
        return random.choice([item for item in other["phrasings"] if item.isascii() == is_english])

    if name.startswith("ban") and plain.startswith("No") and random.random() < 0.15:
        text, plain = (
            choose_phrasing(tables["frames"]["weekday"]).replace("@", text),
            plain[:-1] + " on {weekday}.",
        )
    if random.random() < 0.25:
        text, is_checkable = choose_phrasing(tables["frames"]["condition"]).replace("@", text), False
    if random.random() < 0.5:
        text = choose_phrasing(tables["frames"]["reason"]).replace("@", text)
    if random.random() < 0.5:
        fine_names = list(tables["fines"]) if name.startswith("ban") else ["fixed", "fixed", "capped"]
        fine = tables["fines"][random.choice(fine_names)]
        text, plain = choose_phrasing(fine).replace("@", text), f"{plain} {fine['plain']}"
    text_slots, plain_slots = _draw_slots(random, is_english)
    text = text.format(**text_slots)
    return RenderedSentence(
        text[0].upper() + text[1:], plain.format(**text_slots | plain_slots), is_checkable, f"{name}_{index}"
    )


def _draw_slots(random: Random, is_english: bool) -> tuple[dict[str, str], dict[str, str]]:
    """Return the slot values of a sentence, and those that its plain wording spells differently."""
    slots = {name: str(random.choice(values)) for name, values in _NUMBER_RANGES.items()}
    slots["city"], slots["other_city"] = random.sample(_ENGLISH_CITIES if is_english else _CHINESE_CITIES, 2)
    goods = [word for word in load_categories() if word.isascii() == is_english and len(word) > 1]
    slots["goods"] = random.choice(goods)
    slots["point"] = f"({random.uniform(22, 24):.2f}, {random.uniform(112, 115):.2f})"
    weekday, evening, morning = random.randrange(7), random.randint(7, 11), random.randint(4, 10)
    slots["weekday"] = _WEEKDAYS[weekday] if is_english else f"周{'一二三四五六日'[weekday]}"
    slots["evening"] = f"{evening}pm" if is_english else f"晚上{_EVENING_NUMERALS[evening]}点"
    slots["morning"] = f"{morning}am" if is_english else f"早上{morning}点"
    return slots, {
        "weekday": _WEEKDAYS[weekday],
        "evening": f"{evening + 12}:00",
        "morning": f"{morning:02}:00",
    }


@cache
def _load_phrasings() -> dict[str, dict[str, _Group]]:
    return tomllib.loads(Path(__file__).with_name("phrasings.toml").read_text("utf-8"))
