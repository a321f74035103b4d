"""The assistant on the cases of questions.yaml, with the real tools and the real encoder."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from fleet.geo.gazetteer import Gazetteer
from fleet.model.blocking import BlockingClient, open_model
from fleet.model.questions import schema_request
from fleet.model.scripted import ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.siting.assistant.call_selection import KeywordCallSelector, ModelCallSelector
from fleet.siting.assistant.calls import Finish
from fleet.siting.assistant.grounding import find_unsupported_text
from fleet.siting.assistant.react_loop import SitingAssistant
from fleet.siting.vocabulary import contains_phrase, detect_language, normalize_text, translate_to_chinese

CASES = yaml.safe_load((Path(__file__).parent / "questions.yaml").read_bytes())


def answer_with_script(case, tools, output_directory):
    """Return the answer of a model that makes the case's calls, and then repeats the results that it got."""
    calls = iter(case["calls"])

    def build_reply(request):
        sections = request["messages"][1]["content"].split("\nResult: ")[1:]
        results = [re.split("\nCall: |\n\n", section)[0] for section in sections]
        text = "\n".join("\n".join(result.splitlines()[:2]) for result in results)
        return {"thought": "", "call": next(calls, {"tool": "answer", "text": text})}

    with closing(BlockingClient(ModelSettings(), [ScriptedModel(build_reply)])) as client:
        assistant = SitingAssistant(tools, ModelCallSelector(client), output_directory)
        return assistant.answer_question(case["question"], update_conversation=False)


def is_correct(case, answer, reference_answer):
    """Return whether `answer` asks, declines or gives the reference's first result, as `case` requires."""
    if "expected_candidates" in case:
        return answer.kind == "question" and all(name in answer.text for name in case["expected_candidates"])
    if "declines" in case:
        return answer.kind == "none"
    expected = reference_answer.results[0]
    has_result = any(
        (result.tool, result.data) == (expected.tool, expected.data) for result in answer.results
    )
    return (
        (has_result or expected.tool == "search")
        and any(fact in answer.text for fact in (expected.key_fact, translate_to_chinese(expected.key_fact)))
        and all(text in answer.text for text in case.get("expected_text", ()))
    )


def find_unsupported_places(answer, tools):
    """Search `answer` for every known name that no tool returned. This is independent of grounding.py."""
    texts = [result.format_text(language) for result in answer.results for language in ("en", "zh")]
    table_names = map(normalize_text, tools.places.table["name"].to_pylist())
    known_names = {*Gazetteer().places_by_name, *table_names, "atlantis"}
    text, evidence = normalize_text(answer.text), normalize_text(" ".join(texts))
    return [name for name in known_names if contains_phrase(text, name) and name not in evidence]


def report_accuracy(answers, tools, output_directory):
    """Print each case's outcome and calls, and return the number of correct answers."""
    correct_count = 0
    for case, answer in zip(CASES, answers, strict=True):
        correct = is_correct(case, answer, answer_with_script(case, tools, output_directory))
        correct_count += correct
        calls = [("!" * step.failed, step.call and step.call.model_dump()) for step in answer.steps]
        print(correct, case["question"], answer.author, json.dumps(calls, ensure_ascii=False))
    model_count = sum(answer.author == "model" for answer in answers)
    print(f"{correct_count} of {len(CASES)} correct; {model_count} written by the model")
    return correct_count


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_scripted_calls_give_correct_answer(case, tools, tmp_path):
    answer = answer_with_script(case, tools, tmp_path)
    assert is_correct(case, answer, answer), answer.text
    assert answer.kind != "answer" or answer.author == "model", answer.steps
    assert not find_unsupported_places(answer, tools)


@pytest.mark.slow
def test_keywords_answer_most_questions_correctly(tools, tmp_path):
    selector = KeywordCallSelector()
    answers = [SitingAssistant(tools, selector, tmp_path).answer_question(case["question"]) for case in CASES]
    assert report_accuracy(answers, tools, tmp_path) > len(CASES) / 2


@pytest.mark.vllm
def test_real_model_answers_contain_no_unsupported_place(vllm_url, tools, tmp_path):
    """With -s, this also prints the share of questions that the model answers correctly."""

    def answer_case(index, case):
        with closing(BlockingClient(ModelSettings(kind="endpoint", url=vllm_url), [vllm_url])) as client:
            client.check()
            assistant = SitingAssistant(tools, ModelCallSelector(client), tmp_path / str(index))
            return assistant.answer_question(case["question"], update_conversation=False)

    # The scripted answers also load the tools' data before the threads share them.
    reference_answers = [answer_with_script(case, tools, tmp_path) for case in CASES]
    assert all(answer.steps for answer in reference_answers)
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(answer_case, range(len(CASES)), CASES))
    report_accuracy(answers, tools, tmp_path)
    assert any(answer.results for answer in answers)
    assert [find_unsupported_places(answer, tools) for answer in answers] == [[]] * len(CASES)


@pytest.mark.vllm
def test_grounding_accepts_no_real_model_text_with_unsupported_place(vllm_url, tools, tmp_path):
    """Small models seldom choose to write an answer, so this test's schema forces them to."""
    answers, evidence_texts, requests = [], [], []
    for case in CASES:
        answers.append(answer_with_script(case, tools, tmp_path))
        language = detect_language(case["question"])
        evidence_texts.append(" ".join(result.format_text(language) for result in answers[-1].results))
        question = f"{case['question']}\nResult: {evidence_texts[-1]}"
        requests.append(schema_request("Answer the question in one sentence.", question, Finish, 400))
    with open_model(ModelSettings(kind="endpoint", url=vllm_url)) as client:
        replies = client.complete(requests)
    written, accepted = [], []
    for answer, reply, evidence in zip(answers, replies, evidence_texts, strict=True):
        if not reply.error and (text := reply.parse_answer(Finish).text):
            written.append(replace(answer, text=text))
            if not find_unsupported_text(text, evidence):
                accepted.append(written[-1])
    unsupported_count = sum(bool(find_unsupported_places(answer, tools)) for answer in written)
    print(f"{len(written)} written, {unsupported_count} with an unsupported place, {len(accepted)} accepted")
    assert 0 < len(accepted) < len(written)
    assert not any(find_unsupported_places(answer, tools) for answer in accepted)
