"""The state of one question: the names that it mentions, and the steps that were taken for it."""

import re
from dataclasses import dataclass, field
from typing import Self

from fleet.siting.assistant.calls import ToolCall
from fleet.siting.assistant.mentions import find_place_mentions
from fleet.siting.geocoder import Geocoder
from fleet.siting.tool_result import SitingResult
from fleet.siting.vocabulary import contains_phrase, find_trade, load_answer_words, normalize_text


@dataclass(frozen=True)
class AssistantStep:
    """One completed step. This is a stored schema: the field names are keys of answer-N.json."""

    thought: str
    call: ToolCall | None
    """None if the model's reply could not be parsed."""
    observation: str
    """The text of the tool's result or, if the step failed, the error."""
    failed: bool


@dataclass
class QuestionState:
    """Everything that the selection of the next call depends on."""

    question: str
    summary: str
    """The summary of the conversation before this question."""
    places: tuple[str, ...]
    """The place names that code recognised in the question."""
    trades: tuple[str, ...]
    """The brand and the category that code recognised in the question."""
    steps: list[AssistantStep] = field(default_factory=list)
    results: list[SitingResult] = field(default_factory=list)

    @classmethod
    def from_question(cls, question: str, summary: str, geocoder: Geocoder) -> Self:
        """Recognise the names in `question`. If it has no known place, guess one from its phrasing."""
        text, table = normalize_text(question), geocoder.places
        brand_names = (name for name in table.brands if len(name) > 1)
        brands = [name for name in brand_names if contains_phrase(text, normalize_text(name))]
        trades = filter(None, [max(brands, key=len, default=None), find_trade(text, table.categories)])
        mentions = find_place_mentions(question, geocoder)
        places = [name for name in mentions if name not in map(normalize_text, brands)]
        matches = (re.search(pattern, question) for pattern in load_answer_words()["place_patterns"])
        guesses = [match[1] for match in matches if match and match[1] not in brands]
        return cls(question, summary, tuple(places or guesses[:1]), tuple(trades))
