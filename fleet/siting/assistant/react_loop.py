"""The ReAct loop: think, call a tool, read its result, and answer within a bounded number of steps.

The messages of the errors that a step raises are sent to the model, so they are prompt text.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleet.core.errors import FleetError
from fleet.model.questions import InvalidResponseError
from fleet.siting import vocabulary
from fleet.siting.assistant import calls
from fleet.siting.assistant.call_selection import CallSelector
from fleet.siting.assistant.conversation import Conversation
from fleet.siting.assistant.grounding import find_unsupported_text
from fleet.siting.assistant.mentions import find_place_mentions
from fleet.siting.assistant.question_state import AssistantStep, QuestionState
from fleet.siting.geocoder import AmbiguousPlaceError
from fleet.siting.maps import render_map_page
from fleet.siting.results import GeocodedLocation
from fleet.siting.tool_result import SitingResult
from fleet.siting.tools import SitingTools
from fleet.siting.vocabulary import Language, contains_phrase, get_synonyms, normalize_text

TOP_COUNT = 3
"""The number of items that each tool lists."""
MAX_STORED_MESSAGES = 8
LOOKUP_TOOLS = ("match", "geocode", "reverse", "geohash")


@dataclass(frozen=True)
class AssistantAnswer:
    """The reply to one question, with the steps and the tool results that led to it."""

    text: str
    kind: Literal["answer", "question", "none"]
    """The kind "question" asks which place the user meant. "none" means that no tool gave a result."""
    author: Literal["model", "tools"]
    """Whether the text is the model's, or comes from the tools' templates."""
    steps: list[AssistantStep]
    results: list[SitingResult]

    def to_record(self, question: str) -> dict[str, object]:
        """Return the content of answer-N.json, with its stored keys."""
        return {
            "question": question,
            "text": self.text,
            "kind": self.kind,
            "worded_by": self.author,
            "steps": self.steps,
            "findings": [{"tool": result.tool, "data": result.data} for result in self.results],
        }


@dataclass
class SitingAssistant:
    """Answers questions with the siting tools, and keeps the conversation between them."""

    tools: SitingTools
    selector: CallSelector
    output_directory: Path
    """The directory for maps, which is created when the first is drawn."""
    conversation: Conversation = field(default_factory=Conversation)
    max_steps: int = 6
    max_retries: int = 2
    """The number of consecutive failed steps that are retried."""

    def answer_question(self, question: str, update_conversation: bool = True) -> AssistantAnswer:
        """Answer `question`. If it only says which place was meant, answer the pending question with it.

        Raises:
            FleetError: The model server is unavailable.
        """
        previous = self.conversation
        if previous.pending_question and self._is_clarification(question):
            question = f"{previous.pending_question} ({question})"
        answer = self._run_steps(QuestionState.from_question(question, previous.summary, self.tools.geocoder))
        if update_conversation:
            self.conversation = Conversation(
                summary=self.selector.update_summary(previous.summary, question, answer.text),
                messages=(*previous.messages, question, answer.text)[-MAX_STORED_MESSAGES:],
                pending_question=question if answer.kind == "question" else "",
            )
        return answer

    def _is_clarification(self, text: str) -> bool:
        """Return whether `text` is short, and names only places that the last answer offered."""
        last_answer = normalize_text(self.conversation.messages[-1])
        names = find_place_mentions(text, self.tools.geocoder)
        return len(text) <= 40 and bool(names) and all(contains_phrase(last_answer, name) for name in names)

    def _run_steps(self, state: QuestionState) -> AssistantAnswer:
        """Call tools until the selector answers or repeats a call, or until a limit is reached."""
        steps, results = state.steps, state.results
        language, failure_count = vocabulary.detect_language(state.question), 0
        while len(steps) < self.max_steps and failure_count <= self.max_retries:
            thought, call = "", None
            try:
                thought, call = self.selector.select_call(state)
                if isinstance(call, calls.Finish) and call.text:
                    text = _verify_answer(call.text, results, language)
                    return AssistantAnswer(text, "answer", "model", steps, results)
                completed_calls = [step.call.model_dump() for step in steps if step.call and not step.failed]
                if isinstance(call, calls.Finish) or call.model_dump() in completed_calls:
                    break
                results.append(self._execute_call(call, state, language))
                steps.append(AssistantStep(thought, call, results[-1].format_text(language), failed=False))
                failure_count = 0
            except AmbiguousPlaceError as error:
                results.append(SitingResult("ambiguous", error.candidates))
                steps.append(AssistantStep(thought, call, results[-1].format_text(language), failed=False))
                return AssistantAnswer(steps[-1].observation, "question", "tools", steps, results)
            except (FleetError, InvalidResponseError) as error:
                if call is None and isinstance(error, FleetError):
                    raise  # The model server is unavailable, which a retry here cannot fix.
                steps.append(AssistantStep(thought, call, str(error), failed=True))
                failure_count += 1
        main_results = _select_main_results(results) or [SitingResult("unanswered", None)]
        text = "\n".join(result.format_text(language) for result in main_results)
        return AssistantAnswer(text, "answer" if results else "none", "tools", steps, results)

    def _execute_call(self, call: calls.ToolCall, state: QuestionState, language: Language) -> SitingResult:
        tools = self.tools
        match call:
            case calls.Recommend():
                # Small models omit the region, which would answer a different question.
                mentions = find_place_mentions(state.question, tools.geocoder)
                regions = [name for name in state.places if name in mentions]
                place = call.place or (regions[0] if len(regions) == 1 else None)
                self._check_trade(call.trade, state)
                location = self._resolve_place(place, state) if place else None
                return tools.recommend_sites(tools.get_site_model(call.trade), location, max_count=TOP_COUNT)
            case calls.Scene():
                return tools.recommend_trades(self._resolve_place(call.place, state), TOP_COUNT)
            case calls.Nearby():
                self._check_trade(call.trade, state)
                location = self._resolve_place(call.place, state)
                return tools.find_nearby(location, call.trade, call.metres, TOP_COUNT)
            case calls.Yards():
                return tools.recommend_yards(call.count)
            case calls.Search():
                industry = tools.retriever.find_industry(state.question)
                return tools.search_documents(call.query or state.question, industry, TOP_COUNT)
            case calls.Match():
                return tools.describe_matches([self._resolve_place(call.place, state)])
            case calls.Geocode() | calls.Reverse() | calls.Geohash():
                return tools.describe_location(call.tool, self._resolve_place(call.place, state))
        self.output_directory.mkdir(parents=True, exist_ok=True)
        path = self.output_directory / f"map-{len(list(self.output_directory.glob('map-*.html'))) + 1}.html"
        path.write_text(render_map_page(state.results, tools.places, language), "utf-8")
        return SitingResult("map", str(path), path.name)

    def _resolve_place(self, place: str, state: QuestionState) -> GeocodedLocation:
        """Geocode a place that the user or a tool wrote. Only the user's text can resolve an ambiguity."""
        text, name = self._get_trusted_text(state), normalize_text(place)
        if not (contains_phrase(text, name) or contains_phrase(text.replace(" ", ""), name.replace(" ", ""))):
            raise FleetError(f"neither the user nor a tool wrote {place!r}; copy the place exactly")
        return self.tools.geocoder.resolve_location(place, context=state.question)

    def _check_trade(self, trade: str | None, state: QuestionState) -> None:
        """Raise FleetError if the question names a trade, and `trade` is another that nobody mentioned."""
        if trade and state.trades:
            allowed = {word for name in state.trades for word in get_synonyms(name)}
            text = self._get_trusted_text(state)
            if not any(word in allowed or contains_phrase(text, word) for word in get_synonyms(trade)):
                raise FleetError(f"the question is about {' or '.join(state.trades)}, not {trade!r}")

    def _get_trusted_text(self, state: QuestionState) -> str:
        """Return the normalized text of the question, the earlier messages and the tools' results."""
        result_texts = [result.format_text() for result in state.results]
        return normalize_text("\n".join([state.question, *self.conversation.messages, *result_texts]))


def _verify_answer(text: str, results: list[SitingResult], language: Language) -> str:
    """Return a model's answer, with the passages that it cites and any notice that nothing was found.

    Raises:
        InvalidResponseError: `text` has content that no result supports, or omits a result's key fact.
    """
    evidence = "\n".join(f"{result.format_text('en')}\n{result.format_text('zh')}" for result in results)
    if unsupported := ", ".join(find_unsupported_text(text, evidence)[:5]):
        raise InvalidResponseError(f"no tool returned: {unsupported}; use only the results' words")
    for result in _select_main_results(results):
        result_text = result.format_text(language)
        facts = result.key_fact, vocabulary.translate_to_chinese(result.key_fact)
        if not result.key_fact:
            text = f"{result_text}\n{text}" if len(results) > 1 else result_text
        elif result.tool == "search" and "[" in text:
            text += "".join(f"\n{line}" for line in result_text.splitlines()[1:] if line[:3] in text)
        elif not any(contains_phrase(normalize_text(text), normalize_text(fact)) for fact in facts):
            raise InvalidResponseError(f"the answer must include {result.key_fact}")
    return text


def _select_main_results(results: list[SitingResult]) -> list[SitingResult]:
    """Return `results` without the look-ups that only prepared a later call."""
    is_main = [result.tool not in (*LOOKUP_TOOLS, "map") for result in results]
    end = max((index for index in range(len(results)) if is_main[index]), default=0)
    return [result for result in results[:end] if result.tool not in LOOKUP_TOOLS] + results[end:]
