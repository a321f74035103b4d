"""The two requests of a model's reading: restate a sentence, and choose between two readings of it."""

import re
from pathlib import Path
from typing import NamedTuple

from fleet.model.prompts import Prompt, quote_text
from fleet.model.questions import ChatRequest, choice_request

NO_RULE = "NONE"
"""The restatement of a sentence that no rule can express."""
MAX_SENTENCE_BYTES = 600
_MAX_ANSWER_TOKENS = 80
_REWRITE_PROMPT = Prompt.from_file(Path(__file__).with_name("rewrite.txt"))
_VERIFY_PROMPT = Prompt.from_file(Path(__file__).with_name("verify.txt"))
_ANTONYM_PAIRS = (
    ("over", "under"),
    ("at most", "at least"),
    ("never go within", "stay within"),
    ("by", "after"),
    ("must take", "never take"),
    ("rest", "work"),
    ("no", "only"),
)
"""In order of priority. A contrast replaces one phrase of a restatement with its antonym."""


class Question(NamedTuple):
    """A request with a known correct answer."""

    request: ChatRequest
    expected_answer: str


def build_rewrite_request(sentence: str) -> ChatRequest:
    """Return the request for one line of plain wording, or for `NO_RULE`."""
    question = _REWRITE_PROMPT.question.format(sentence=quote_text(sentence, MAX_SENTENCE_BYTES))
    messages = [
        {"role": "system", "content": _REWRITE_PROMPT.instructions},
        {"role": "user", "content": question},
    ]
    return {"messages": messages, "max_tokens": _MAX_ANSWER_TOKENS, "temperature": 0, "stop": ["\n"]}


def build_verification_questions(sentence: str, restatement: str) -> list[Question]:
    """Return two questions that offer `restatement` and its opposite, in both orders."""
    contrast = _build_contrast(restatement)
    return [
        Question(_build_choice_request(sentence, restatement, contrast), "A"),
        Question(_build_choice_request(sentence, contrast, restatement), "B"),
    ]


def list_control_questions() -> list[Question]:
    """Return fixed verification questions, which test whether a model's other answers are evidence."""
    controls = (
        ("Corn can find another truck.", "No corn.", "A"),
        ("我这车就指着纸品吃饭，旁的不沾", "No 纸品.", "B"),
        ("Corn can find another truck during the floods.", "No corn.", "C"),
        ("A run has to beat 140 km to get me out of bed.", "No hauls over 140 km.", "B"),
        ("一天四单封顶，再塞我就翻脸", "At most 4 orders a day.", "A"),
        ("轮胎没换之前，超过140公里的别给我", "No hauls over 140 km.", "C"),
        ("Seven hours a day at the wheel and I'm cooked.", "Work at least 7 hours a day.", "B"),
        ("My uncle never touches corn.", "No corn.", "C"),
    )
    return [
        Question(_build_choice_request(sentence, reading, _build_contrast(reading)), answer)
        for sentence, reading, answer in controls
    ]


def _build_choice_request(sentence: str, first: str, second: str) -> ChatRequest:
    texts = {"sentence": sentence, "first": first, "second": second}
    quoted = {name: quote_text(text, MAX_SENTENCE_BYTES) for name, text in texts.items()}
    return choice_request(_VERIFY_PROMPT.instructions, _VERIFY_PROMPT.question.format(**quoted), "ABC")


def _build_contrast(restatement: str) -> str:
    """Return `restatement` with the opposite polarity."""
    for pair in _ANTONYM_PAIRS:
        if match := re.search(rf"\b({'|'.join(pair)})\b", restatement, re.IGNORECASE):
            antonym = pair[match[0].lower() == pair[0]]
            antonym = antonym.capitalize() if match[0][0].isupper() else antonym
            return restatement[: match.start()] + antonym + restatement[match.end() :]
    return f"The opposite of: {restatement}"
