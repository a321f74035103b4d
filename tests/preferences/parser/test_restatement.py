"""The checks on a model's restatements. The answers are scripted, so they say nothing about a real model."""

from contextlib import closing
from random import Random

import pytest

from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient
from fleet.model.questions import get_choices
from fleet.model.scripted import ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.preferences.parser.restatement import examples, requests

REFUSED_SENTENCE = "Beyond 170 km my knees give out."
CONTROL_ANSWERS = {
    question.request["messages"][-1]["content"]: question.expected_answer
    for question in requests.list_control_questions()
}


@pytest.fixture
def model_requests():
    """The requests that the scripted model has received."""
    return []


@pytest.fixture
def parse_with_model(parse_preferences, model_requests, tmp_path, monkeypatch):
    """A function that parses a preference with a model that restates it as `restatement`.

    By default, the model passes the control questions and confirms its restatement.
    """
    monkeypatch.setenv("FLEET_CACHE", str(tmp_path))

    def parse_with_answers(preference, restatement, choice=None, control_answers=CONTROL_ANSWERS):
        def answer_request(request):
            model_requests.append(request)
            question = request["messages"][-1]["content"]
            if not get_choices(request):
                return restatement
            return control_answers.get(question) or choice or "BA"[f'A. "{restatement}"' in question]

        with closing(BlockingClient(ModelSettings(), [ScriptedModel(answer_request)])) as model:
            return parse_preferences(preference, model=model)[0].parsed

    return parse_with_answers


def test_verified_restatement_becomes_rule_and_is_cached(parse_with_model, model_requests):
    for fine_yuan in (100, 200):
        preference = {"content": REFUSED_SENTENCE, "penalty_amount": fine_yuan}
        rule_set = parse_with_model(preference, "No hauls over 170 km.")
        assert (rule_set.source, rule_set.fine_yuan) == ("model", fine_yuan)
        assert rule_set.rules[0].orders.haul_km.over == 170
    assert len(model_requests) == len(CONTROL_ANSWERS) + 3


@pytest.mark.parametrize("choice", "ABC")
def test_constant_choice_confirms_nothing(parse_with_model, choice):
    with pytest.raises(FleetError, match="did not confirm"):
        parse_with_model(REFUSED_SENTENCE, "No hauls under 170 km.", choice)


def test_model_that_fails_control_questions_gets_no_sentence(parse_with_model, model_requests):
    with pytest.raises(FleetError, match="failed 6 of 8 control questions"):
        parse_with_model(REFUSED_SENTENCE, "No hauls over 170 km.", "A", control_answers={})
    assert len(model_requests) == len(CONTROL_ANSWERS)


@pytest.mark.parametrize(
    ("sentence", "restatement"),
    [
        (REFUSED_SENTENCE, "No hauls over 17 km."),
        (REFUSED_SENTENCE, "No fares under 170 yuan."),
        (REFUSED_SENTENCE, "No hauls over 170 km on Sunday."),
        (REFUSED_SENTENCE, "Drive at most 170 km a month."),
        (REFUSED_SENTENCE, "NONE"),
        (REFUSED_SENTENCE, REFUSED_SENTENCE),
        ("Beyond 170 km my knees give out, 90 km in Foshan.", "No hauls over 170 km."),
        ("No fruit on my first trip.", "No fruit."),
        ("Unloading in Foshan is a mug's game.", "No loads to Dongguan."),
        ("From 9pm to 11pm I am a pumpkin.", "No work from 09:00 to 11:00."),
        ("Coal can whistle. Fine 50 yuan per day.", "No coal. Fine 50 yuan per order."),
    ],
)
def test_ungrounded_restatement_is_rejected(parse_with_model, sentence, restatement):
    with pytest.raises(FleetError, match="the model's restatement is invalid"):
        parse_with_model(sentence, restatement)


@pytest.mark.parametrize(
    "sentence",
    ["No coal when it rains.", "No wet coal.", "My wife hates coal.", "No coal?", "Nothing that reeks."],
)
def test_parsed_and_unverifiable_sentences_are_not_sent(parse_with_model, model_requests, sentence):
    assert parse_with_model("No coal.", "NONE").source == "parser"
    with pytest.raises(FleetError):
        parse_with_model(sentence, "No coal.")
    assert not model_requests


def test_plain_wordings_of_training_examples_are_parsed(parse_preferences):
    random = Random(0)
    restatements = {examples.render_sentence(random).restatement for _ in range(300)}
    preferences = parse_preferences(*restatements, unreadable="ignore")
    assert [preference.content for preference in preferences if not preference.parsed.rules] == []


def test_training_examples_are_seeded_and_have_every_answer():
    generated = examples.generate_examples(200, seed=1)
    assert generated == examples.generate_examples(200, seed=1) != examples.generate_examples(200, seed=2)
    assert {"A", "B", "C", "NONE"} <= {example.answer for example in generated}
