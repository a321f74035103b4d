"""Adds tool calls to a ChatML tokenizer whose chat template has none, such as SmolLM2's."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Transformers is not part of the envs extra
    from transformers import PreTrainedTokenizerBase

_RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open": "<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close": "<|im_end|>", "content": "text"},
    },
}


def add_tool_template(tokenizer: "PreTrainedTokenizerBase") -> None:
    """Set the two templates that TRL needs: one renders tool calls, and one parses them from a completion."""
    tokenizer.chat_template = Path(__file__).with_suffix(".jinja").read_text("utf-8")
    tokenizer.response_template = _RESPONSE_TEMPLATE
