"""Verifies that an answer contains no place and no number that the tools did not return.

No list of places could include the invented ones, so the check uses an allowlist. Apart from a short list of
common words, every sequence of words must occur, as a sequence, in a tool's result.
"""

import re
import unicodedata
from functools import cache
from itertools import filterfalse

from fleet.geo.gazetteer.places import load_places_by_name
from fleet.siting.vocabulary import HAN, contains_phrase, load_allowed_words, normalize_text

_NUMBER_PATTERN = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?![a-z\d])")
_CITATION_PATTERN = re.compile(r"\[\d+\]")


def find_unsupported_text(answer: str, evidence: str) -> list[str]:
    """Return the citations, phrases and numbers of `answer` that `evidence` does not support."""
    evidence = normalize_text(evidence)
    unsupported = [citation for citation in _CITATION_PATTERN.findall(answer) if citation not in evidence]
    numbers = _NUMBER_PATTERN.findall(_separate_scripts(_CITATION_PATTERN.sub("", evidence)))
    text = _separate_scripts(unicodedata.normalize("NFKC", _CITATION_PATTERN.sub(",", answer)))
    phrase_tokens, previous_token = list[str](), "."
    for token in [*_compile_token_pattern().findall(text), "."]:
        is_number = _NUMBER_PATTERN.fullmatch(token) is not None
        # A capital letter inside a sentence marks a name, as in "Best Place".
        word = token.lower() if previous_token in ".!?:。" or token == "I" else token
        if is_number or word in load_allowed_words() or unicodedata.category(token[0])[0] in "PS":
            phrase = re.sub(rf"(?<=[{HAN}]) (?=[{HAN}])", "", " ".join(phrase_tokens))
            if phrase_tokens and not contains_phrase(_separate_scripts(evidence), normalize_text(phrase)):
                unsupported.append(phrase)
            phrase_tokens = []
        else:
            phrase_tokens.append(token)
        if is_number and not any(_is_rounding_of(token, float(number)) for number in numbers):
            unsupported.append(token)
        previous_token = token
    # Allowed words can still spell a real place, as 开 and 平 do.
    chinese_names = filterfalse(str.isascii, load_places_by_name())
    return unsupported or [name for name in chinese_names if name in answer and name not in evidence]


def _is_rounding_of(token: str, number: float) -> bool:
    """Return whether `token` is `number` or a rounding of it. A score of 0.6 does not support "1"."""
    decimals = len(token.partition(".")[2])
    may_round = decimals > 0 or abs(number) >= 10
    return float(token) == (round(number, decimals) if may_round else number)


def _separate_scripts(text: str) -> str:
    """Insert a space between a Chinese character and an adjacent Latin letter or digit."""
    return re.sub(rf"(?<=[{HAN}])(?=[A-Za-z\d])|(?<=[A-Za-z\d])(?=[{HAN}])", " ", text)


@cache
def _compile_token_pattern() -> re.Pattern[str]:
    """Match the longest allowed Chinese word, or else a number, a non-Chinese word or one character."""
    chinese_words = sorted(filterfalse(str.isascii, load_allowed_words()), key=len, reverse=True)
    word_pattern = rf"[^\W_{HAN}]+(?:-[^\W_{HAN}]+)*"
    return re.compile("|".join([*chinese_words, _NUMBER_PATTERN.pattern, word_pattern, r"\S"]))
