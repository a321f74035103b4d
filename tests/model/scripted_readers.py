"""Scripted readers of notes and preferences, and small runs with notes against them."""

import json
import random
from functools import cache

from fleet.domain.notes import NoteEffect
from fleet.generators.notes import load_phrasings
from fleet.io.sources import load_note_pool
from fleet.model.prompts import quote_text
from fleet.model.scripted import choose_first_allowed
from fleet.model.stand_in import run_mock_server
from fleet.policies.team.reading import MAX_TEXT_BYTES, format_note_answer, format_preference_answer
from fleet.policies.team.reading_quiz import NOTE_QUIZ, PREFERENCE_QUIZ
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.simulation import run_scenario
from tests.model.scripted_runs import ScriptedRun, get_question

CARGO_OPTIONS = {"per_day": 3000, "notes": 0.6, "phrasings": "train"}


def get_schema_name(request):
    return request.get("response_format", {}).get("json_schema", {}).get("name")


@cache
def build_answer_keys():
    """Return the correct answer to each question, by schema name."""
    pool = load_note_pool(Scenario.validate_input({"cargo": CARGO_OPTIONS}).cargo)
    effects = {note.text: note.effect for note in pool} | NOTE_QUIZ
    preferences = [item for item in load_phrasings("train") if item.kind == "preference"]
    refusals = {item.text: item.properties for item in preferences} | PREFERENCE_QUIZ
    return {
        "NoteAnswer": {
            quote_text(text, MAX_TEXT_BYTES): format_note_answer(text, effect)
            for text, effect in effects.items()
        },
        "PreferenceAnswer": {
            quote_text(text, MAX_TEXT_BYTES): format_preference_answer(names)
            for text, names in refusals.items()
        },
    }


def read_correctly(request):
    return build_answer_keys()[get_schema_name(request)][get_question(request).splitlines()[0]]


def read_randomly(request):
    """Return the correct answer to another question."""
    answers = list(build_answer_keys()[get_schema_name(request)].values())
    return random.Random(get_question(request)).choice(answers)


def read_only_quiz_correctly(request):
    """Pass the quiz, and then claim that every note means a delay of an hour."""
    text = json.loads(get_question(request))
    if get_schema_name(request) == "NoteAnswer" and text not in NOTE_QUIZ:
        return format_note_answer(text, NoteEffect(minutes=60))
    return read_correctly(request)


def combine_scripts(reader, chooser=choose_first_allowed):
    """Return a script that reads with `reader` and chooses with `chooser`. It parses no sentence."""

    def answer_request(request):
        if get_schema_name(request) in ("NoteAnswer", "PreferenceAnswer"):
            return reader(request)
        return chooser(request) if "structured_outputs" in request else choose_first_allowed(request)

    return answer_request


def run_with_notes(script, output_directory, policy=None, **options):
    """Run `team` in a market with notes, against a mock server that follows `script`."""
    requests = []

    def record_and_answer(request):
        requests.append(request)
        return script(request)

    with run_mock_server(record_and_answer) as server:
        defaults = {
            "days": 4,
            "out": str(output_directory),
            "policy": {"name": "team"} | (policy or {}),
            "model": {"kind": "endpoint", "url": server.url, "patience_seconds": 0},
            "engine": {"kind": "inline", "checkpoint_days": 1},
            "drivers": {"count": 6, "unreadable": "ignore"},
            "cargo": CARGO_OPTIONS,
        }
        run_scenario(Scenario.validate_input(defaults | options))
    directory = RunDirectory(output_directory)
    summary = directory.read_summary()
    assert [driver["error"] for driver in summary["drivers"] if driver["error"]] == []
    return ScriptedRun(directory, summary, requests)
