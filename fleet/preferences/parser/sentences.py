"""Parses single sentences for one market and one calendar, and caches the results."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from fleet.core.limits import MAX_SENTENCE_CHARACTERS
from fleet.domain.clock import Clock
from fleet.preferences.parser.applicability import reject_leading_condition, reject_question
from fleet.preferences.parser.clause_splitting import split_clauses
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.context import ParseContext
from fleet.preferences.parser.fines import StatedCap, extract_fines
from fleet.preferences.parser.lexicon import Lexicon
from fleet.preferences.parser.parser import parse_rules
from fleet.preferences.parser.side_remarks import remove_side_remarks
from fleet.preferences.parser.spans import parse_spans
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.parser.units import MILE_CURRENCIES
from fleet.preferences.parser.values import Point
from fleet.preferences.rules import Rule


@dataclass(frozen=True)
class Sentence:
    """The text of one preference."""

    content: str
    today: date
    """The day on which the driver first sees the sentence, which determines "this month"."""


@dataclass(frozen=True)
class ParsedSentence:
    """What a sentence states, before the preference's own fine, cap and trigger are applied."""

    rules: tuple[Rule, ...] = ()
    """Each rule has the fine that the sentence states for it, if any."""
    caps: dict[str, StatedCap] = field(default_factory=dict)
    """By period: `day`, `week`, `month` or `run`."""
    source: str = "parser"
    refusal_reason: str = ""
    """Why `rules` is empty, if it is."""


class SentenceParser:
    """Parses sentences. One that does not depend on its driver is parsed only once."""

    def __init__(self, lexicon: Lexicon, clock: Clock) -> None:
        self._lexicon, self._last_day = lexicon, clock.to_date(clock.days - 1)
        self._cache: dict[Sentence, ParsedSentence] = {}

    def parse_sentence(
        self, sentence: Sentence, driver_sentences: Sequence[Sentence] = (), start_point: Point | None = None
    ) -> ParsedSentence:
        """Return the sentence's rules, or the reason for refusing it.

        Args:
            sentence: The sentence to parse.
            driver_sentences: All the driver's sentences, which may give a location or a quota that `sentence`
                refers to. Those that become visible after `sentence` are ignored.
            start_point: The driver's initial position, which is the default home.
        """
        if parsed := self._cache.get(sentence):
            return parsed
        visible = [other for other in driver_sentences if other.today <= sentence.today]

        def iter_clauses() -> Iterator[Clause]:
            for other in (sentence, *visible):
                with suppress(ParseError):
                    yield from self.parse_clauses(other)

        def iter_rules() -> Iterator[Rule]:
            other_sentences = (other for other in visible if other != sentence)
            return (rule for other in other_sentences for rule in self.parse_sentence(other).rules)

        contexts: list[ParseContext] = []

        def parse_text(content: str) -> ParsedSentence:
            clauses = self.parse_clauses(replace(sentence, content=content))
            fines, lexicon = extract_fines(clauses), self._lexicon
            uses_km = lexicon.world.currency not in MILE_CURRENCIES and "mile" not in sentence.content.lower()
            context = ParseContext(
                lexicon.gazetteer,
                lexicon.region_names,
                uses_km,
                fines,
                sentence.today,
                start_point,
                iter_clauses,
                iter_rules,
            )
            contexts.append(context)
            return ParsedSentence(tuple(parse_rules(clauses, context)), fines.caps)

        try:
            parsed = parse_text(sentence.content)
        except ParseError as error:
            parsed = ParsedSentence(refusal_reason=str(error))
            if len(sentence.content) <= MAX_SENTENCE_CHARACTERS:
                with suppress(ParseError):
                    parsed = parse_text(remove_side_remarks(sentence.content, self._lexicon))
        if not any(context.is_driver_specific for context in contexts):
            self._cache[sentence] = parsed
        return parsed

    def parse_clauses(self, sentence: Sentence) -> list[Clause]:
        """Return new clauses for the sentence. Raise `ParseError` if it is too long or malformed."""
        text = sentence.content
        if len(text) > MAX_SENTENCE_CHARACTERS:
            raise ParseError(f"it has {len(text)} characters, and the limit is {MAX_SENTENCE_CHARACTERS}")
        clauses = split_clauses(parse_spans(text, self._lexicon, sentence.today, self._last_day))
        reject_question(text, clauses)
        reject_leading_condition(text, clauses)
        return clauses
