"""The options that each agent has: its prompt, temperature, answer length and thinking."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from string import Formatter

from pydantic import Field, field_validator

from fleet.core.errors import suggest_names
from fleet.core.validation import FrozenModel
from fleet.model.prompts import Prompt, split_prompt_text
from fleet.model.questions import ChatRequest


class PromptText(FrozenModel):
    """Stored schema: the content of a user's prompt file."""

    instructions: str = Field(min_length=1)
    """The system message."""
    question: str | None = None
    """The user message, with the same `{fields}` as the built-in one. None keeps the built-in one."""


class AgentSettings(FrozenModel):
    """The options of one agent. The defaults leave its requests unchanged."""

    prompt: PromptText | None = None
    """A file of instructions. A line of --- and a question template may follow. The run stores its text."""
    temperature: float = Field(0, ge=0, le=2)
    """The sampling temperature."""
    max_tokens: int | None = Field(None, ge=1, le=100_000)
    """The maximum length of an answer. By default, each kind of query has its own."""
    thinking: bool = False
    """Whether a reasoning model may think before it answers."""
    thinking_tokens: int = Field(1024, ge=1, le=100_000)
    """With `thinking`, the tokens that are added to the maximum length of an answer."""

    @field_validator("prompt", mode="before")
    @classmethod
    def _load_prompt_file(cls, value: object) -> object:
        if not isinstance(value, str | Path):
            return value
        try:
            instructions, question = split_prompt_text(Path(value).expanduser().read_text("utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise ValueError(f"cannot read the prompt file as UTF-8 text: {error}") from None
        return {"instructions": instructions, "question": question}

    def check_template(self, default: Prompt, option_name: str = "prompt") -> None:
        """Raise ValueError, which names `option_name`, unless the question has the fields of `default`."""
        if self.prompt is None or self.prompt.question is None:
            return
        expected_fields = _list_fields(default.question)
        hint = f"it must have exactly the fields {', '.join(expected_fields) or '(none)'}"
        try:
            fields = _list_fields(self.prompt.question)
        except ValueError as error:
            raise ValueError(f"{option_name}: {error}; write {{{{ and }}}} for literal braces") from None
        for placeholder, name in fields.items():
            is_plain = placeholder == f"{{{name}}}" and name in expected_fields.values()
            if not is_plain and placeholder not in expected_fields:
                raise ValueError(f"{option_name}: the question has the unknown field {placeholder}; {hint}")
        if missing_names := {*expected_fields.values()} - {*fields.values()}:
            raise ValueError(f"{option_name}: the question lacks the field {{{min(missing_names)}}}; {hint}")

    def resolve_prompt(self, default: Prompt) -> Prompt:
        """Return `default` with the parts that the `prompt` option replaces."""
        return replace(default, **self.prompt.model_dump(exclude_none=True)) if self.prompt else default

    def apply_sampling(self, request: ChatRequest) -> ChatRequest:
        """Return a copy of `request` with the options that differ from their defaults."""
        fields = {
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "thinking_tokens": self.thinking and self.thinking_tokens,
        }
        return request | {name: value for name, value in fields.items() if value}


def check_agent_settings(agents: Mapping[str, AgentSettings], template_directory: Path) -> None:
    """Raise ValueError unless each key of `agents` names a template file, whose fields its prompt has."""
    paths = {path.stem: path for path in template_directory.glob("*.txt")} if agents else {}
    for name, settings in agents.items():
        if name not in paths:
            raise ValueError(f"there is no agent {name!r}; {suggest_names(name, paths)}")
        settings.check_template(Prompt.from_file(paths[name]), f"{name}.prompt")


def _list_fields(template: str) -> dict[str, str]:
    """Return the field name of each placeholder, as in {"{cost:g}": "cost"}, or raise ValueError."""
    return {
        "{" + name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "") + "}": name
        for _, name, spec, conversion in Formatter().parse(template)
        if name is not None
    }
