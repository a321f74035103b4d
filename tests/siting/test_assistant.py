"""The assistant's loop, its grounding check and its conversation, with a scripted model."""

from contextlib import closing
from typing import NamedTuple

import pytest

from fleet.core.errors import FleetError
from fleet.model.blocking import BlockingClient
from fleet.model.scripted import ScriptedModel
from fleet.model.settings import ModelSettings
from fleet.siting.assistant.call_selection import KeywordCallSelector, ModelCallSelector
from fleet.siting.assistant.conversation import Conversation
from fleet.siting.assistant.grounding import find_unsupported_text
from fleet.siting.assistant.react_loop import AssistantAnswer, SitingAssistant

EVIDENCE = """1. ws0edgz, 广东省广州市天河区 · Amber Gate, score 0.62
2. Maple Row, 深圳市南山区, 357 m
[1] 平均租金不宜超过8%。"""
GEOCODE_CALL = {"tool": "geocode", "place": "Amber Gate"}


class ScriptedExchange(NamedTuple):
    """An answer, the conversation after it, and the requests that the model received."""

    answer: AssistantAnswer
    conversation: Conversation
    requests: list[dict]


@pytest.fixture
def ask_scripted_model(tools, tmp_path):
    """A function that asks a question of a model that makes `calls` in order and then repeats the last."""

    def ask_question(question, *calls, **options):
        remaining_calls, requests = list(calls), []

        def build_reply(request):
            requests.append(request)
            if request["response_format"]["json_schema"]["name"] == "Summary":
                return {"summary": "They like Narnia."}
            call = remaining_calls.pop(0) if len(remaining_calls) > 1 else remaining_calls[0]
            return call if isinstance(call, str) else {"thought": "", "call": call}

        with closing(BlockingClient(ModelSettings(), [ScriptedModel(build_reply)])) as client:
            assistant = SitingAssistant(tools, ModelCallSelector(client), tmp_path, **options)
            return ScriptedExchange(assistant.answer_question(question), assistant.conversation, requests)

    return ask_question


def build_answer_call(text):
    return {"tool": "answer", "text": text}


@pytest.mark.parametrize(
    "answer",
    [
        "I recommend ws0edgz near Amber Gate, with a score of 0.6.",
        "推荐天河区的ws0edgz，得分0.62，距离Maple Row约357米。",
        "根据资料，租金不宜超过8% [1]。",
    ],
)
def test_grounding_accepts_reworded_evidence(answer):
    assert find_unsupported_text(answer, EVIDENCE) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Try Narnia.", "Narnia"),
        ("try narnia", "narnia"),
        ("Try Amber Row.", "Amber Row"),
        ("Try Best Place.", "Best Place"),
        ("Try Amber-Row.", "Amber-Row"),
        ("Try ws0edgy.", "ws0edgy"),
        ("推荐珠江新城", "珠江新城"),
        ("推荐广州市南山区", "广州市南山区"),
        ("推荐开平", "开平"),
        ("Try Москва", "Москва"),
        ("The score is 0.9.", "0.9"),
        ("距离358米", "358"),
        ("距离三百米", "三百"),
        ("It is 9km away", "9km"),
        ("See [2]", "[2]"),
    ],
)
def test_grounding_reports_invented_places_and_numbers(answer, expected):
    assert find_unsupported_text(answer, EVIDENCE) == [expected]


def test_verified_answer_keeps_model_text(ask_scripted_model):
    text = "Amber Gate lies at 23.179712,113.376523."
    answer = ask_scripted_model("Where is Amber Gate?", GEOCODE_CALL, build_answer_call(text)).answer
    assert (answer.text, answer.author) == (text, "model")


@pytest.mark.parametrize("text", ["Amber Gate is at 23.179712, near Narnia.", "Here it is."])
def test_unsupported_or_incomplete_answer_falls_back_to_tool_text(ask_scripted_model, text):
    question = "Where is Amber Gate? Is it near Narnia?"
    answer = ask_scripted_model(question, GEOCODE_CALL, build_answer_call(text)).answer
    assert (answer.text, answer.author) == ("Amber Gate is at 23.179712,113.376523.", "tools")
    assert [step.failed for step in answer.steps] == [False, True, True, True]


def test_retry_includes_error_and_allows_only_recognised_names(ask_scripted_model):
    calls = "{broken", {"tool": "geocode", "place": "amber gate"}
    exchange = ask_scripted_model("Where is Amber Gate?", *calls)
    assert "23.179712" in exchange.answer.text
    assert "Error: malformed" in exchange.requests[1]["messages"][1]["content"]
    is_restricted = ["amber gate" in str(request["response_format"]) for request in exchange.requests[:3]]
    assert is_restricted == [False, True, False]


def test_recommend_restores_region_that_model_omits(ask_scripted_model):
    call = {"tool": "recommend", "trade": "cafe", "place": None}
    answer = ask_scripted_model("天河区哪里适合开咖啡店？", call).answer
    assert answer.results[0].data.region == "广东省广州市天河区"


def test_loop_stops_at_max_steps(ask_scripted_model):
    call = {"tool": "nearby", "place": "Amber Gate", "trade": None}
    calls = [call | {"metres": metres} for metres in range(100, 150)]
    exchange = ask_scripted_model("What is near Amber Gate?", *calls, max_steps=3)
    assert len(exchange.answer.steps) == 3
    assert len(exchange.requests) == 3 + 1  # The last request is for the summary.


@pytest.mark.parametrize(
    "call",
    [
        {"tool": "recommend", "trade": "cafe", "place": "广州市白云区"},
        {"tool": "reverse", "place": "23.2,113.3"},
        {"tool": "recommend", "trade": "bakery", "place": None},
        build_answer_call("白云区"),
    ],
)
def test_assistant_rejects_place_or_trade_that_model_invents(ask_scripted_model, call):
    answer = ask_scripted_model("白云区哪里适合开咖啡店？", call).answer
    assert (answer.kind, answer.results) == ("none", [])


def test_summary_is_in_next_prompt_but_is_not_evidence(ask_scripted_model):
    conversation = ask_scripted_model("Where is Amber Gate?", GEOCODE_CALL).conversation
    calls = {"tool": "geohash", "place": "Amber Gate"}, build_answer_call("ws0eggw is in Narnia")
    exchange = ask_scripted_model("And its geohash?", *calls, conversation=conversation)
    assert "Earlier: They like Narnia." in exchange.requests[0]["messages"][1]["content"]
    assert "ws0eggw" in exchange.answer.text
    assert "Narnia" not in exchange.answer.text


def test_clarification_resolves_ambiguous_name_in_stored_conversation(tools, tmp_path):
    path = tmp_path / "conversation.json"
    assistant = SitingAssistant(tools, KeywordCallSelector(), tmp_path)
    assert assistant.answer_question("白云区哪里适合开咖啡店？").kind == "question"
    assistant.conversation.write_file(path)
    assistant = SitingAssistant(tools, KeywordCallSelector(), tmp_path, Conversation.from_file(path))
    assert assistant.answer_question("广州").text.startswith("咖啡店在广东省广州市白云区的推荐位置")


def test_conversation_rejects_unrelated_json_file(tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    with pytest.raises(FleetError, match="not a conversation"):
        Conversation.from_file(tmp_path / "notes.json")
