"""Trains SmolLM2-135M with GRPO on the tools of `policy=agent`. It needs the envs extra and TRL.

The model has never seen a tool call, so a supervised warm-up on random calls first teaches it the format.
"""

import argparse
import json
import random
import re
from functools import partial

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from fleet.envs.text_env import TextEnv, build_episode_rows
from fleet.envs.tool_template import add_tool_template
from fleet.policies.agent.tools import get_tool_definitions

OPTIONS = {"days": 1, "world": "private", "drivers.preferences": False, "cargo.per_day": 8000}
AGENT = {"shown": 3, "prompt": {"instructions": "You drive a truck. Call tools to earn the most."}}


def record_demonstration(env: TextEnv, seed: int) -> dict[str, object]:
    """Return a transcript that waits for the morning, searches, and takes a random load."""
    rng, [row] = random.Random(seed), build_episode_rows([seed], AGENT)
    messages = [row["prompt"][0], {"role": "user", "content": env.reset(seed)}]

    def call_tool(name: str, **arguments: object) -> str:
        call = {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        result = getattr(env, name)(**arguments)
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "content": result})
        return result

    call_tool("wait", minutes=rng.choice([420, 480]))
    if load_numbers := re.findall(r"(?m)^(\d+):", call_tool("search", sort="fare")):
        call_tool("take", load=int(rng.choice(load_numbers)))
    messages.append({"role": "assistant", "content": "Done."})
    return {"messages": messages, "tools": json.dumps(get_tool_definitions())}


def train_model(
    model_name: str, output_directory: str, warm_up_steps: int, warm_up_rate: float, grpo_steps: int
) -> GRPOTrainer:
    """Warm up, run `grpo_steps` optimisation steps of four episodes each, and save the model."""
    model = AutoModelForCausalLM.from_pretrained(model_name, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    add_tool_template(tokenizer)
    common = {"output_dir": output_directory, "save_strategy": "no", "logging_steps": 1, "report_to": "none"}
    common |= {"use_cpu": not torch.cuda.is_available(), "bf16": False, "activation_checkpointing": False}

    env = TextEnv(OPTIONS, AGENT)
    demonstrations = Dataset.from_list([record_demonstration(env, seed) for seed in range(warm_up_steps)])
    warm_up_config = SFTConfig(
        max_steps=warm_up_steps,
        learning_rate=warm_up_rate,
        per_device_train_batch_size=1,
        assistant_only_loss=True,
        **common,
    )
    SFTTrainer(model, warm_up_config, train_dataset=demonstrations, processing_class=tokenizer).train()

    config = GRPOConfig(
        max_steps=grpo_steps,
        learning_rate=1e-5,
        num_generations=4,
        per_device_train_batch_size=4,
        temperature=0.7,
        max_tool_calling_iterations=3,
        max_completion_length=512,
        **common,
    )
    trainer = GRPOTrainer(
        model,
        args=config,
        train_dataset=Dataset.from_list(build_episode_rows(range(10_000, 11_000), AGENT)),
        processing_class=tokenizer,
        environment_factory=partial(TextEnv, OPTIONS, AGENT),
    )
    trainer.train()
    trainer.save_model()
    return trainer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model-name", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--output-directory", default="outputs/grpo")
    parser.add_argument("--warm-up-steps", type=int, default=20)
    parser.add_argument("--warm-up-rate", type=float, default=3e-4, help="the warm-up's learning rate")
    parser.add_argument("--grpo-steps", type=int, default=3)
    train_model(**vars(parser.parse_args()))
