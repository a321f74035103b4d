"""The Chinese and English word lists in words/, and the comparison of names that users type."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict

import yaml

Language = Literal["en", "zh"]

WORDS_DIRECTORY = Path(__file__).parent / "words"
HAN = "\u3400-\u9fff"
"""The range of Chinese characters, for a character class in a regular expression."""


class TradeWords(TypedDict):
    """The content of trades.yaml, which describes each key."""

    uninformative: list[str]
    synonyms: list[list[str]]
    column_names: dict[str, list[str]]


class AnswerWords(TypedDict):
    """The content of answers.yaml, which describes each key."""

    name_affix_pattern: str
    place_patterns: list[str]
    allowed_words: str
    tool_keywords: dict[str, list[str]]
    map_keywords: list[str]


@cache
def load_trade_words() -> TradeWords:
    return yaml.safe_load((WORDS_DIRECTORY / "trades.yaml").read_bytes())


@cache
def load_answer_words() -> AnswerWords:
    return yaml.safe_load((WORDS_DIRECTORY / "answers.yaml").read_bytes())


@cache
def load_allowed_words() -> frozenset[str]:
    """Return the common words that name no place, and that a model's answer may therefore use freely."""
    return frozenset(load_answer_words()["allowed_words"].split())


def detect_language(text: str) -> Language:
    """Return the dominant language. English text can name a Chinese place, and Chinese an English brand."""
    return "zh" if len(re.findall(f"[{HAN}]", text)) > 1.5 * len(re.findall(r"\b[a-z]+\b", text)) else "en"


def normalize_text(text: str) -> str:
    """Return `text` in lower case, without accents, full-width forms, underscores or repeated spaces."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " ".join(unicodedata.normalize("NFC", unaccented).casefold().replace("_", " ").split())


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether normalized `text` has normalized `phrase` or its plural, not inside a Latin word."""
    if not phrase or phrase not in text:
        return False
    prefix = "(?<![a-z0-9])" if phrase[0].isascii() else ""
    suffix = "(?:e?s)?(?![a-z0-9])" if phrase[-1].isascii() else ""
    return re.search(prefix + re.escape(phrase) + suffix, text) is not None


def get_synonyms(trade: str) -> list[str]:
    """Return the normalized name of `trade`, followed by every listed word for the same trade."""
    name = normalize_text(trade)
    groups = [list(map(normalize_text, group)) for group in load_trade_words()["synonyms"]]
    forms = {name, name.removesuffix("s")}
    return [name, *(word for group in groups if forms.intersection(group) for word in group)]


def translate_to_chinese(trade: str) -> str:
    """Return the Chinese word for `trade`, or `trade` itself if none is listed."""
    return next((word for word in (trade, *get_synonyms(trade)) if not word.isascii()), trade)


def find_trade(text: str, trades: Iterable[str]) -> str | None:
    """Return the element of `trades` that has the longest synonym in `text`, or None if none occurs."""
    text = normalize_text(text)
    pairs = ((word, trade) for trade in trades for word in get_synonyms(trade))
    matches = [(len(word), trade) for word, trade in pairs if contains_phrase(text, word)]
    return max(matches, key=lambda match: match[0])[1] if matches else None
