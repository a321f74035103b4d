"""The requests that have a model read a note or a preference, and the conversion of their typed answers.

A request depends only on its text, so one reply serves every driver. The schemas are hashed into the journal
and are what a trained reader has learned, so the answer classes have no docstrings and keep their names.
"""

from pathlib import Path
from typing import Literal

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.notes import PROPERTIES, NoteEffect, Property, decode_properties, encode_properties
from fleet.model.prompts import Prompt, quote_text
from fleet.model.questions import ChatRequest, Reply, schema_request
from fleet.policies.note_quantities import DURATION, find_numbers, get_duration_minutes, normalize_note

NOTE_PROMPT = Prompt.from_file(Path(__file__).with_name("note_reader.txt"))
PREFERENCE_PROMPT = Prompt.from_file(Path(__file__).with_name("preference_reader.txt"))
MAX_ANSWER_TOKENS = 64
MAX_TEXT_BYTES = 400

_Cancellation = Literal["no", "maybe", "likely"]
_CANCELLATION_PROBABILITIES: dict[_Cancellation, float] = {"no": 0.0, "maybe": 0.3, "likely": 0.6}
_DELAY_MINUTES = {"none": 0, "stop or tarp": 60, "labor": 120, "slow": 180, "half day": 300, "overnight": 600}
"""The minutes that are assumed for each kind of delay whose length a note does not state."""
_DELAY_PATTERN = rf"^({'|'.join(_DELAY_MINUTES)}|[0-9]{{1,3}}(\.[0-9])? (h|min))$"


class NoteAnswer(FrozenModel):
    delay: str = Field(pattern=_DELAY_PATTERN)
    fee: int = Field(ge=0, le=99999)
    cancel: _Cancellation
    cargo: list[Property] = Field(max_length=len(PROPERTIES))


class PreferenceAnswer(FrozenModel):
    refuses: list[Property] = Field(max_length=len(PROPERTIES))


def build_note_request(text: str) -> ChatRequest:
    """Return the request that reads the note `text`, under the default agent settings."""
    question = quote_text(text, MAX_TEXT_BYTES)
    return schema_request(NOTE_PROMPT.instructions, question, NoteAnswer, MAX_ANSWER_TOKENS)


def build_preference_request(text: str) -> ChatRequest:
    """Return the request that reads the preference `text`, under the default agent settings."""
    question = quote_text(text, MAX_TEXT_BYTES)
    return schema_request(PREFERENCE_PROMPT.instructions, question, PreferenceAnswer, MAX_ANSWER_TOKENS)


def format_note_answer(text: str, effect: NoteEffect) -> str:
    """Return the correct answer for the note `text`, as a server's constrained decoding writes it."""
    delays = {minutes: name for name, minutes in _DELAY_MINUTES.items()}
    for duration in DURATION.finditer(normalize_note(text)):
        if minutes := get_duration_minutes(duration):
            delays[minutes] = f"{float(duration[1]):g} {'h' if duration['hours'] else 'min'}"
    errors = {name: abs(value - effect.cancellation) for name, value in _CANCELLATION_PROBABILITIES.items()}
    return NoteAnswer(
        delay=delays.get(effect.minutes, f"{effect.minutes} min"),
        fee=round(effect.cost),
        cancel=min(errors, key=errors.__getitem__),
        cargo=list(effect.properties),
    ).model_dump_json()


def format_preference_answer(properties: tuple[Property, ...]) -> str:
    """Return the correct answer for a preference that refuses `properties`."""
    return PreferenceAnswer(refuses=list(properties)).model_dump_json()


def parse_note_reply(reply: Reply, text: str) -> NoteEffect:
    """Return the effect that `reply` gives the note `text`, or raise InvalidResponseError."""
    return convert_note_answer(reply.parse_answer(NoteAnswer), text)


def parse_preference_reply(reply: Reply) -> tuple[Property, ...]:
    """Return the properties that `reply` says are refused, or raise InvalidResponseError."""
    return sort_properties(reply.parse_answer(PreferenceAnswer).refuses)


def convert_note_answer(answer: NoteAnswer, text: str) -> NoteEffect:
    """Return the effect of `answer`. A fee that `text` does not state is dropped."""
    numbers = find_numbers(text)
    return NoteEffect(
        minutes=_get_delay_minutes(answer.delay, numbers, text),
        cost=next((number for number in numbers if answer.fee and abs(number - answer.fee) < 1), 0.0),
        cancellation=_CANCELLATION_PROBABILITIES[answer.cancel],
        properties=sort_properties(answer.cargo),
    )


def sort_properties(properties: list[Property]) -> tuple[Property, ...]:
    """Return the distinct `properties` in the order of PROPERTIES."""
    return decode_properties(encode_properties(properties))


def _get_delay_minutes(delay: str, numbers: list[float], text: str) -> int:
    """Convert `delay`. A length that `text` does not state counts as a delay of unknown length."""
    if delay in _DELAY_MINUTES:
        return _DELAY_MINUTES[delay]
    count, unit = delay.split()
    minutes = round(float(count) * (60 if unit == "h" else 1))
    durations = {
        float(match[1]): get_duration_minutes(match) for match in DURATION.finditer(normalize_note(text))
    }
    if float(count) in durations:
        return durations[float(count)]  # the text's unit overrides the model's
    # A number with no known unit may be a fee or a weight, so it must give a plausible delay.
    is_plausible = float(count) in numbers and minutes <= DAY_MINUTES
    is_stated = not minutes or minutes in durations.values() or is_plausible
    return minutes if is_stated else _DELAY_MINUTES["slow"]
