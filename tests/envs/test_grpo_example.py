"""examples/grpo.py with the installed TRL, on a tiny model that is randomly initialised."""

import runpy
from pathlib import Path

import pytest

from fleet.envs.text_env import TextEnv
from fleet.envs.tool_template import add_tool_template
from fleet.policies.agent.tools import TOOL_CLASSES, get_tool_definitions

pytestmark = pytest.mark.slow
EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "grpo.py"


def write_tiny_model(example, directory):
    """Save a two-layer model with a tokenizer that is trained on a few transcripts."""
    from tokenizers import ByteLevelBPETokenizer  # these imports take seconds, even if the test is deselected
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed

    def convert_tokenizer():
        return PreTrainedTokenizerFast(tokenizer_object=byte_pairs, eos_token="<|im_end|>", pad_token="<pad>")

    byte_pairs, special_tokens = ByteLevelBPETokenizer(), ["<pad>", "<|im_start|>", "<|im_end|>"]
    byte_pairs.train_from_iterator([], special_tokens=special_tokens, show_progress=False)
    add_tool_template(tokenizer := convert_tokenizer())
    env = TextEnv(example["OPTIONS"], example["AGENT"])
    transcripts = [example["record_demonstration"](env, seed)["messages"] for seed in range(20)]
    texts = tokenizer.apply_chat_template(transcripts, tools=get_tool_definitions(), tokenize=False)
    byte_pairs.train_from_iterator(texts, 600, special_tokens=special_tokens, show_progress=False)
    tokenizer = convert_tokenizer()
    tokenizer.save_pretrained(directory)
    set_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = LlamaConfig(vocab_size=len(tokenizer), pad_token_id=0, bos_token_id=1, eos_token_id=2, **sizes)
    LlamaForCausalLM(config).save_pretrained(directory)


def test_grpo_calls_tools_and_has_nonzero_gradient(tmp_path, monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    example = runpy.run_path(str(EXAMPLE_PATH))
    write_tiny_model(example, tmp_path / "tiny")
    trainer = example["train_model"](str(tmp_path / "tiny"), str(tmp_path / "trained"), 200, 5e-3, 3)
    steps = [record for record in trainer.state.log_history if "reward" in record]
    assert len(steps) == 3
    assert all(step["tools/call_frequency"] >= 1 for step in steps)
    assert any(step["reward_std"] > 0 and step["grad_norm"] > 0 for step in steps)
    assert {tool.__name__ for tool in trainer.tools} == set(TOOL_CLASSES)
    assert (tmp_path / "trained" / "model.safetensors").exists()
