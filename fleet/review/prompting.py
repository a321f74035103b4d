"""Asks the model with one of the prompt files in prompts/."""

from pathlib import Path

from fleet.model.blocking import BlockingClient
from fleet.model.prompts import Prompt
from fleet.model.questions import Answer

PROMPT_DIRECTORY = Path(__file__).with_name("prompts")


def ask_model(
    model: BlockingClient, prompt_name: str, answer_class: type[Answer], max_tokens: int, **fields: object
) -> Answer | None:
    """Fill `fields` into the prompt, and return the model's answer, or None if the answer is invalid."""
    prompt = Prompt.from_file(PROMPT_DIRECTORY / f"{prompt_name}.txt")
    instructions, question = prompt.instructions.format(**fields), prompt.question.format(**fields)
    return model.ask(instructions, question, answer_class, max_tokens)
