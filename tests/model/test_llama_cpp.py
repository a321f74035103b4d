"""The client against a real llama.cpp server."""

import shutil

import pytest

from fleet.model.blocking import open_model
from fleet.model.capabilities import Capabilities
from fleet.model.questions import choice_request, schema_request
from fleet.model.settings import ModelSettings
from tests.model.test_client import CHOICE_REQUEST, JSON_REQUEST, LoadCount
from tests.vllm_fixtures import TEST_MODEL_NAME


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp's llama-server is not on PATH")
def test_llama_cpp_works_with_only_its_url(tmp_path):
    from tests.model.llama_server import run_llama_server, write_gguf  # the quick tests do not need PyTorch

    write_gguf(TEST_MODEL_NAME, model_file := tmp_path / "model.gguf")
    question = {"role": "user", "content": "What is the capital of France?"}
    requests = [
        {"messages": [question], "max_tokens": 12, "temperature": 0},
        CHOICE_REQUEST,
        JSON_REQUEST,
        schema_request("Count the loads.", "Three loads.", LoadCount, max_tokens=2),
        choice_request("Pick.", "load " * 9000, "AB"),
    ]
    with run_llama_server(model_file) as url, open_model(ModelSettings(kind="endpoint", url=url)) as client:
        text_reply, choice_reply, json_reply, truncated_reply, oversized_reply = client.complete(requests)
        assert list(client.probe_endpoints()[url].values()) == [Capabilities()]
    model_file.unlink()
    assert "Paris" in text_reply.text
    assert choice_reply.text in ("A", "B", "C") and choice_reply.prompt_tokens > 0
    assert isinstance(json_reply.parse_answer(LoadCount).loads, int)
    assert truncated_reply.error == "cut off"
    assert oversized_reply.error.startswith("rejected: 400")
