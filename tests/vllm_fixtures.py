"""The real vLLM server that all tests marked `vllm` share."""

import os

import pytest

from fleet.model.server import serve_model
from fleet.model.settings import ModelSettings

TEST_MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def vllm_url():
    """The base URL in FLEET_TEST_MODEL_URL, or that of a CPU server that runs for the whole test session."""
    if url := os.environ.get("FLEET_TEST_MODEL_URL"):
        yield url
        return
    settings = ModelSettings(
        kind="vllm", name=TEST_MODEL_NAME, command="scripts/test-model serve", replicas=1
    )
    with serve_model(settings) as urls:
        yield urls[0]
