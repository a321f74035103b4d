"""The stage that reads notes and the preferences that need judgement, with the team's own requests."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from fleet.domain.notes import NoteEffect
from fleet.generators.notes import load_phrasings
from fleet.generators.notes.pool import GeneratedNote
from fleet.io.options import CargoSettings
from fleet.io.sources import load_note_pool
from fleet.model.blocking import BlockingClient
from fleet.model.prompts import quote_text
from fleet.model.questions import ChatRequest, InvalidResponseError, Reply, schema_request
from fleet.policies import note_keywords
from fleet.policies.agent_settings import AgentSettings
from fleet.policies.team import reading
from fleet.storage.evaluation_schema import StageResult
from fleet.training.evaluation.benchmark import hash_inputs
from fleet.training.evaluation.statistics import estimate_rates

_NOTES_PER_PREFERENCE = 4
_GROUP_FILTERS: dict[str, Callable[[GeneratedNote], object]] = {
    "all": lambda note: True,
    "zh": lambda note: note.phrasing.language == "zh",
    "en": lambda note: note.phrasing.language == "en",
    "harmless": lambda note: note.phrasing.is_harmless,
    "minutes": lambda note: note.effect.minutes,
    "cost": lambda note: note.effect.cost,
    "cancellation": lambda note: note.effect.cancellation,
    "properties": lambda note: note.effect.properties,
}


def score_notes(
    cargo: CargoSettings, agents: Mapping[str, AgentSettings], client: BlockingClient
) -> StageResult:
    """Return the accuracy on the notes of the market `cargo`, and on a sample of the preferences.

    `agents` are the team's settings. With them the requests equal the team's, whose runs reuse the replies.
    """
    notes = load_note_pool(cargo)
    preferences = [item for item in load_phrasings(cargo.phrasings) if item.kind == "preference"]
    preferences = Random(0).sample(preferences, min(len(preferences), len(notes) // _NOTES_PER_PREFERENCE))
    items = [*notes, *(GeneratedNote(item, *item.render_text(Random(0))) for item in preferences)]
    replies = client.complete([_build_request(item, agents) for item in items])
    readings: dict[str, Sequence[NoteEffect | None]] = {
        "blind": [NoteEffect()] * len(items),
        "keywords": [_read_keywords(item) for item in items],
        "model": [_parse_reply(item, reply) for item, reply in zip(items, replies, strict=True)],
    }
    accuracy = {
        reader: estimate_rates(_group_outcomes(items, effects)) for reader, effects in readings.items()
    }
    return StageResult(
        inputs_hash=hash_inputs([(item.text, item.effect) for item in items]), accuracy=accuracy
    )


def _group_outcomes(
    items: Sequence[GeneratedNote], effects: Sequence[NoteEffect | None]
) -> dict[str, list[bool]]:
    outcomes: dict[str, list[bool]] = {group: [] for group in (*_GROUP_FILTERS, "preferences")}
    for item, effect in zip(items, effects, strict=True):
        note_groups = [group for group, is_member in _GROUP_FILTERS.items() if is_member(item)]
        for group in note_groups if item.phrasing.kind == "note" else ["preferences"]:
            outcomes[group].append(effect == item.effect)
    return outcomes


def _build_request(item: GeneratedNote, agents: Mapping[str, AgentSettings]) -> ChatRequest:
    is_note = item.phrasing.kind == "note"
    settings = agents.get(f"{item.phrasing.kind}_reader", AgentSettings())
    prompt = settings.resolve_prompt(reading.NOTE_PROMPT if is_note else reading.PREFERENCE_PROMPT)
    question = prompt.question.format(text=quote_text(item.text, reading.MAX_TEXT_BYTES))
    answer_class = reading.NoteAnswer if is_note else reading.PreferenceAnswer
    return settings.apply_sampling(
        schema_request(prompt.instructions, question, answer_class, reading.MAX_ANSWER_TOKENS)
    )


def _read_keywords(item: GeneratedNote) -> NoteEffect:
    if item.phrasing.kind == "note":
        return note_keywords.read_note(item.text)
    return NoteEffect(properties=note_keywords.read_preference(item.text))


def _parse_reply(item: GeneratedNote, reply: Reply) -> NoteEffect | None:
    """Return None for an invalid answer, which is wrong even for a harmless note."""
    try:
        if item.phrasing.kind == "note":
            return reading.parse_note_reply(reply, item.text)
        return NoteEffect(properties=reading.parse_preference_reply(reply))
    except InvalidResponseError:
        return None
