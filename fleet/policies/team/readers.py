"""The reading of notes for the analyst, and of sentences for the preference agent."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from fleet.domain.notes import NoteEffect, decode_properties
from fleet.domain.records import Outcome
from fleet.model.prompts import Prompt, quote_text
from fleet.model.questions import Answer
from fleet.policies.agent_session import AgentSession, QueryResult
from fleet.policies.planner import Planner
from fleet.policies.team import reading
from fleet.policies.team.reading_quiz import NOTE_QUIZ, PREFERENCE_QUIZ
from fleet.policies.team.reading_skill import ReadingSkill, convert_to_weight, measure_informedness
from fleet.policies.view import View


@dataclass
class ReadingProgress:
    """All that a `TextReader` remembers. It is stored in checkpoints."""

    note_readings: dict[int, NoteEffect] = field(default_factory=dict)
    """The model's unweighted readings, by note number."""
    note_skill: ReadingSkill = field(default_factory=ReadingSkill)
    preference_weight: float | None = None
    """None before the quiz."""
    reviewed_step_count: int = 0


class TextReader:
    """Has the model read each text once, and gives the planner the readings, weighted by measured skill."""

    def __init__(self, view: View, session: AgentSession, planner: Planner) -> None:
        self._view, self._session, self._planner = view, session, planner
        self.progress = ReadingProgress()

    async def read_notes(self) -> None:
        """Read notes until none of the planner's best options has an unread one."""
        skill, vocabulary = self.progress.note_skill, self._view.context.vocabulary
        if not skill.scores:
            if not self._planner.list_unread_notes():
                return
            quiz_readings = await self._query_notes(NOTE_QUIZ, "quiz: ")
            skill.record_quiz(list(zip(quiz_readings, NOTE_QUIZ.values(), strict=True)))
            self._session.record_trace("note_reader", "quiz", f"weights {skill.get_weights()}")
        self._review_hauls()
        while any(skill.get_weights()) and (notes := self._planner.list_unread_notes()):
            effects = await self._query_notes([vocabulary.notes[note] for note in notes])
            self._view.tally("notes read", len(notes))
            for note, effect in zip(notes, effects, strict=True):
                self.progress.note_readings[note] = effect
                self._planner.set_note_estimate(note, skill.weight_reading(effect))

    async def read_preferences(self) -> None:
        """Read each new preference that has no parsed rule as a refusal of properties, or of none."""
        has_notes = len(self._view.context.vocabulary.notes) > 1  # only a note gives a load a property
        if not (has_notes and (indexes := self._planner.list_unread_preferences())):
            return
        if (weight := self.progress.preference_weight) is None:
            quiz_readings = await self._query_preferences(PREFERENCE_QUIZ, "quiz: ")
            expected = (NoteEffect(properties=properties) for properties in PREFERENCE_QUIZ.values())
            score = measure_informedness(zip(quiz_readings, expected, strict=True), "properties")
            weight = self.progress.preference_weight = convert_to_weight(score)
            self._session.record_trace("preference_reader", "quiz", f"weight {weight}")
        sentences = [self._view.known[index].content for index in indexes]
        refusals = await self._query_preferences(sentences) if weight else [NoteEffect()] * len(indexes)
        for index, refusal in zip(indexes, refusals, strict=True):
            self._planner.set_property_rule(index, refusal.properties, weight=weight)

    def _review_hauls(self) -> None:
        """Compare new hauls with their readings, and price every reading again if a weight changes."""
        progress, steps, skill = self.progress, self._view.steps, self.progress.note_skill
        previous_weights = skill.get_weights()
        for step in steps[progress.reviewed_step_count :]:
            effect = progress.note_readings.get(int(step["listing"]["notes"]))
            if effect and step["outcome"] == Outcome.HAULED:
                minutes, cost = int(step["extra_minutes"]), float(step["extra_cost_yuan"])
                skill.record_haul(
                    effect, NoteEffect(minutes, cost, 0.0, decode_properties(step["properties"]))
                )
        progress.reviewed_step_count = len(steps)
        if skill.get_weights() != previous_weights:
            for note, effect in progress.note_readings.items():
                self._planner.set_note_estimate(note, skill.weight_reading(effect))

    async def _query_notes(self, texts: Collection[str], trace_prefix: str = "") -> list[NoteEffect]:
        """Return the model's reading of each text. A note with no valid answer counts as harmless."""
        results = await self._query_texts("note_reader", reading.NOTE_PROMPT, reading.NoteAnswer, texts)
        effects = []
        for text, result in zip(texts, results, strict=True):
            effect = reading.convert_note_answer(result.answer, text) if result.answer else NoteEffect()
            self._session.record_trace("note_reader", result, f"{trace_prefix}{effect}")
            effects.append(effect)
        return effects

    async def _query_preferences(self, texts: Collection[str], trace_prefix: str = "") -> list[NoteEffect]:
        """Return, for each text, an effect that has the properties that the model says it refuses."""
        agent, refusals = "preference_reader", []
        results = await self._query_texts(agent, reading.PREFERENCE_PROMPT, reading.PreferenceAnswer, texts)
        for result in results:
            properties = reading.sort_properties(result.answer.refuses if result.answer else [])
            description = f"refuses {', '.join(properties) or 'nothing'}"
            self._session.record_trace(agent, result, trace_prefix + description)
            refusals.append(NoteEffect(properties=properties))
        return refusals

    async def _query_texts(
        self, agent: str, prompt: Prompt, answer_class: type[Answer], texts: Collection[str]
    ) -> list[QueryResult[Answer]]:
        build_query = partial(
            self._session.build_schema_query, agent, prompt, answer_class, reading.MAX_ANSWER_TOKENS
        )
        queries = [build_query(text=quote_text(text, reading.MAX_TEXT_BYTES)) for text in texts]
        return await self._session.run_shared_queries(queries)
