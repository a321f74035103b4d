"""Asks a model to restate the sentences that the parser refused, and accepts only verified restatements."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fleet.core.atomic_write import write_atomically
from fleet.core.cache import get_cache_directory
from fleet.model.questions import ChatRequest
from fleet.preferences.parser.restatement import requests
from fleet.preferences.parser.restatement.grounding import check_grounding, check_restatable
from fleet.preferences.parser.sentences import ParsedSentence, Sentence, SentenceParser
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.parser.values import Point

if TYPE_CHECKING:  # Importing this loads the HTTP client.
    from fleet.model.blocking import BlockingClient

_MAX_CONTROL_ERRORS = 1


@dataclass(eq=False)
class SentenceTask:
    """The arguments of one call to `SentenceParser.parse_sentence`, and its result."""

    sentence: Sentence
    driver_sentences: Sequence[Sentence]
    start_point: Point
    parsed: ParsedSentence

    def extend_refusal(self, reason: str) -> None:
        """Append `reason`, which says why the model did not help, to the parser's reason."""
        self.parsed = replace(self.parsed, refusal_reason=f"{self.parsed.refusal_reason}, and {reason}")


@dataclass(frozen=True)
class _Answerer:
    """A model, with an optional disk cache of its answers.

    The cache holds answers, not rules, because an answer is checked against each driver's context.
    """

    model: "BlockingClient"
    use_cache: bool

    def fetch_answers(self, chat_requests: list[ChatRequest]) -> list[str]:
        """Return the answer to each request, or "" if it failed. Identical requests are sent only once."""
        model_id = (self.model.settings.name, self.model.settings.url)
        keys = [hashlib.sha256(repr((model_id, request)).encode()).hexdigest() for request in chat_requests]
        paths = {key: get_cache_directory("readings") / key for key in keys if self.use_cache}
        answers = {key: path.read_text("utf-8") for key, path in paths.items() if path.exists()}
        missing = {
            key: request for key, request in zip(keys, chat_requests, strict=True) if key not in answers
        }
        for key, reply in zip(missing, self.model.complete(list(missing.values())), strict=True):
            answers[key] = "" if reply.error else reply.text.strip()
            if self.use_cache and not reply.error:
                write_atomically(paths[key], answers[key].encode())
        return [answers[key] for key in keys]

    def count_errors(self, question_groups: list[list[requests.Question]]) -> list[int]:
        """Ask all the questions concurrently, and return the number of wrong answers in each group."""
        answers = iter(self.fetch_answers([item.request for group in question_groups for item in group]))
        return [sum(next(answers) != item.expected_answer for item in group) for group in question_groups]


def restate_refusals(
    tasks: list[SentenceTask], parser: SentenceParser, model: "BlockingClient", use_cache: bool
) -> None:
    """Replace `parsed` in each refused task whose restatement is grounded in its sentence and verified."""
    if not (tasks := [task for task in tasks if not task.parsed.rules and _is_restatable(task, parser)]):
        return
    answerer, controls = _Answerer(model, use_cache), requests.list_control_questions()
    if (error_count := answerer.count_errors([controls])[0]) > _MAX_CONTROL_ERRORS:
        for task in tasks:
            task.extend_refusal(f"the model failed {error_count} of {len(controls)} control questions")
        return
    answers = answerer.fetch_answers(
        [requests.build_rewrite_request(task.sentence.content) for task in tasks]
    )
    candidates, question_groups = [], []
    for task, answer in zip(tasks, answers, strict=True):
        try:
            candidates.append((task, _parse_restatement(answer, task, parser)))
            question_groups.append(requests.build_verification_questions(task.sentence.content, answer))
        except ParseError as error:
            task.extend_refusal(f"the model's restatement is invalid: {error}")
    for (task, parsed), error_count in zip(candidates, answerer.count_errors(question_groups), strict=True):
        if error_count:
            task.extend_refusal("the model did not confirm its restatement")
        else:
            task.parsed = parsed


def _is_restatable(task: SentenceTask, parser: SentenceParser) -> bool:
    try:
        check_restatable(parser.parse_clauses(task.sentence))
    except ParseError:
        return False
    return len(task.sentence.content.encode()) <= requests.MAX_SENTENCE_BYTES


def _parse_restatement(answer: str, task: SentenceTask, parser: SentenceParser) -> ParsedSentence:
    """Return the rules of `answer`. Raise `ParseError` if it departs from the task's sentence."""
    if answer in ("", requests.NO_RULE):
        raise ParseError("it gives no rule")
    restatement = replace(task.sentence, content=answer)
    check_grounding(parser.parse_clauses(task.sentence), parser.parse_clauses(restatement))
    parsed = parser.parse_sentence(restatement, task.driver_sentences, task.start_point)
    if not parsed.rules:
        raise ParseError(parsed.refusal_reason)
    return replace(parsed, source="model")
