"""A causal language model with a LoRA adapter: its loss, its answers and its export."""

import copy
import tempfile
import warnings
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

from fleet.core.errors import FleetError
from fleet.training.finetuning.examples import Example, Message, build_batches

_IGNORED_LABEL = -100
_INFERENCE_BATCH_SIZE = 32

# Transformers 5.27 prefers another name for this argument, which the older versions that vLLM requires lack.
warnings.filterwarnings("ignore", "`past_key_values` is deprecated", FutureWarning)
logging.set_verbosity_error()


class Student:
    """The model that `fleet train` fine-tunes. It runs on the GPU if there is one.

    The prompts of a batch start with the same instructions, which are several times as long as the rest.
    Their common prefix is therefore computed once, and its keys and values are shared among the batch.

    Args:
        name: A Hugging Face model name or a directory.
        rank: The rank of the adapter on each linear layer.
        seed: Seeds the adapter's initial weights.

    Raises:
        FleetError: The model cannot be loaded, or has no chat template.
    """

    def __init__(self, name: str, rank: int, seed: int) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        dtype = torch.bfloat16 if self.device == "cuda" and torch.cuda.is_bf16_supported() else torch.float32
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
            base_model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
        except (OSError, ValueError) as error:
            raise FleetError(f"cannot load model.name={name}: {str(error).splitlines()[0]}") from None
        if not self.tokenizer.chat_template:
            raise FleetError(f"model.name={name} has no chat template; choose an instruction-tuned model")
        torch.manual_seed(seed)
        adapter = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM")
        self.model: Any = get_peft_model(base_model, adapter).to(self.device).eval()

    @property
    def adapter_parameters(self) -> dict[str, torch.nn.Parameter]:
        return {name: tensor for name, tensor in self.model.named_parameters() if tensor.requires_grad}

    def compute_loss(self, batch: Sequence[Example]) -> torch.Tensor:
        """Return the mean cross-entropy of the answers of `batch`, which are all choices or all text."""
        prompts = [self.encode_prompt(example.messages) for example in batch]
        if batch[0].choice_weights:
            losses = []
            for logits, example in zip(self._compute_logits(prompts, 1)[:, 0], batch, strict=True):
                choices, weights = zip(*example.choice_weights.items(), strict=True)
                # A server constrains a choice to these tokens, so no others need to be suppressed.
                losses.append(cross_entropy(logits[self._get_token_ids(choices)], logits.new_tensor(weights)))
            return torch.stack(losses).mean()
        answers = [[*self._encode_text(example.answer), self.tokenizer.eos_token_id] for example in batch]
        sequences = [prompt + answer[:-1] for prompt, answer in zip(prompts, answers, strict=True)]
        labels = self._pad_left(answers, _IGNORED_LABEL)
        logits = self._compute_logits(sequences, labels.shape[1])
        return cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=_IGNORED_LABEL)

    @torch.inference_mode()
    def rank_choices(self, prompts: list[list[int]], choices: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the one-token `choices` of each of `prompts`, most probable first."""
        logits = self._compute_logits(prompts, 1)[:, 0]
        return [
            [allowed[index] for index in row[self._get_token_ids(allowed)].argsort(descending=True).tolist()]
            for row, allowed in zip(logits, choices, strict=True)
        ]

    @torch.inference_mode()
    def generate_answers(self, prompts: list[list[int]], max_tokens: int) -> list[str]:
        """Return the most probable continuation of each of `prompts`, without any constraint."""
        prefix, suffixes, attention_mask, cache = self._read_prefix(prompts, 1)
        output = self.model.generate(
            input_ids=torch.cat([prefix.expand(len(prompts), -1), suffixes], dim=1),
            attention_mask=attention_mask,
            past_key_values=cache,
            max_new_tokens=max_tokens,
            do_sample=False,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        return self.tokenizer.batch_decode(output[:, attention_mask.shape[1] :], skip_special_tokens=True)

    def measure_accuracy(self, examples: Sequence[Example]) -> float:
        """Return the share of `examples` whose answer the model gives exactly."""
        right_count = 0
        for batch in build_batches(examples, _INFERENCE_BATCH_SIZE, seed=0):
            prompts = [self.encode_prompt(example.messages) for example in batch]
            if batch[0].choice_weights:
                rankings = self.rank_choices(prompts, [list(example.choice_weights) for example in batch])
                answers = [ranking[0] for ranking in rankings]
            else:
                max_tokens = max(len(self._encode_text(example.answer)) for example in batch) + 1
                answers = self.generate_answers(prompts, max_tokens)
            right_count += sum(text.strip() == item.answer for text, item in zip(answers, batch, strict=True))
        return right_count / len(examples)

    def encode_prompt(self, messages: list[Message]) -> list[int]:
        """Return the tokens that a server gives the model for `messages`, with thinking off."""
        options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": False}
        return self.tokenizer.apply_chat_template(messages, **options)

    def export_model(self, directory: Path) -> None:
        """Write the tokenizer, and the weights with the adapter merged in, in the form that vLLM loads.

        Files are replaced one by one, so that a kill leaves no partly written one.
        """
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=directory) as temporary_directory:
            copy.deepcopy(self.model).merge_and_unload().save_pretrained(temporary_directory)
            self.tokenizer.save_pretrained(temporary_directory)
            for path in Path(temporary_directory).iterdir():
                path.replace(directory / path.name)

    def _compute_logits(self, sequences: list[list[int]], count: int) -> torch.Tensor:
        """Return the logits after each of the last `count` tokens of each of `sequences`."""
        prefix, suffixes, attention_mask, cache = self._read_prefix(sequences, count)
        output = self.model(
            input_ids=suffixes,
            attention_mask=attention_mask,
            position_ids=(attention_mask.cumsum(dim=1) - 1)[:, prefix.shape[1] :],
            past_key_values=cache,
            logits_to_keep=count,
        )
        return output.logits.float()

    def _read_prefix(
        self, sequences: list[list[int]], min_suffix_tokens: int
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, Any]:
        """Return the common prefix, the left-padded suffixes, the mask of both, and the prefix's cache."""
        columns = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*sequences, strict=False))
        length = min(len(list(columns)), min(map(len, sequences)) - min_suffix_tokens)
        prefix = torch.tensor([sequences[0][:length]], device=self.device)
        cache = self.model(input_ids=prefix, use_cache=True, logits_to_keep=1).past_key_values
        cache.batch_repeat_interleave(len(sequences))
        suffixes = self._pad_left([sequence[prefix.shape[1] :] for sequence in sequences], -1)
        attention_mask = torch.cat([torch.ones_like(prefix).expand(len(sequences), -1), suffixes >= 0], dim=1)
        return prefix, suffixes.clamp(min=0), attention_mask, cache

    def _pad_left(self, sequences: list[list[int]], padding: int) -> torch.Tensor:
        width = max(map(len, sequences))
        return torch.tensor([[padding] * (width - len(row)) + row for row in sequences], device=self.device)

    def _encode_text(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _get_token_ids(self, choices: Sequence[str]) -> list[int]:
        return [self._encode_text(choice)[0] for choice in choices]
