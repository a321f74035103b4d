"""An episode as text and tools, for TRL's `GRPOTrainer(environment_factory=...)`. See docs/agent.md.

TRL offers the model every public method of the class but `reset` and `get_reward`, so it has no other.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, Signature
from typing import TypedDict

from fleet.domain.actions import Wait
from fleet.envs.controlled_driver import ControlledDriver
from fleet.envs.episode import EpisodeRunner
from fleet.model.tool_calling import ChatMessage
from fleet.policies.agent.briefing import Briefing
from fleet.policies.agent.settings import DEFAULT_PROMPT, ToolAgentSettings
from fleet.policies.agent.toolbox import Toolbox
from fleet.policies.agent.tools import TOOL_CLASSES, Tool, ToolError, parse_tool_call
from fleet.scenario.composition import compose_scenario

_MAX_QUESTION_TOKENS = 1000


class EpisodeRow(TypedDict):
    """A row of a training dataset. TRL passes its keys to `TextEnv.reset`."""

    prompt: list[ChatMessage]
    seed: int


def build_episode_rows(seeds: Iterable[int], agent: Mapping[str, object] | None = None) -> list[EpisodeRow]:
    """Return a row for each of `seeds`, with the instructions of the `agent` options of a `TextEnv`."""
    instructions = _parse_settings(agent).resolve_prompt(DEFAULT_PROMPT).instructions
    prompt = [ChatMessage(role="system", content=instructions), ChatMessage(role="user", content="")]
    return [{"prompt": prompt, "seed": seed} for seed in seeds]


class TextEnv:
    """One driver's episode, whose methods are the tools of `policy=agent`.

    A tool returns text, and raises ToolError for an invalid call, which TRL shows to the model.

    Args:
        options: The options of `fleet run`, as in {"days": 1, "drivers.count": 3}. `policy` is the other
            drivers'.
        agent: The options of `policy=agent` that concern the tools and the prompt, as in {"shown": 3}.

    Attributes:
        runner: The episode's runner. `runner.close()` releases the model of the other drivers, if any.

    Raises:
        FleetError: An option or an input is invalid.
    """

    def __init__(
        self, options: Mapping[str, object] | None = None, agent: Mapping[str, object] | None = None
    ) -> None:
        self._settings = _parse_settings(agent)
        self.runner = EpisodeRunner(compose_scenario(options or {}))
        self._driver: ControlledDriver | None = None

    def reset(self, seed: int | None = None, driver_id: str | None = None, **_other_columns: object) -> str:
        """Start an episode, and return its first question. See `EpisodeRunner.start_episode`."""
        self._driver = self.runner.start_episode(seed, driver_id)
        view, prompt = self._driver.view, self._settings.resolve_prompt(DEFAULT_PROMPT)
        self._toolbox = Toolbox(view, self._settings)
        self._briefing = Briefing(view, prompt, _MAX_QUESTION_TOKENS)
        return self._briefing.build_question(())

    def get_reward(self) -> float:
        """Return the scorer's net. A driver that has not finished first waits until the end of the run."""
        driver = self._get_driver()
        while not driver.is_finished:
            driver.act(Wait(driver.view.context.clock.horizon))
        return float(driver.score.net)

    def _call_tool(self, name: str, arguments: Mapping[str, object]) -> str:
        driver = self._get_driver()
        if driver.is_finished:
            raise ToolError("the run has ended")
        result = driver.run(self._toolbox.run_tool(parse_tool_call(name, json.dumps(arguments))))
        if isinstance(result, str):
            return result
        known_count = len(driver.view.known)
        driver.act(result)
        if driver.is_finished:
            return "The run has ended."
        self._toolbox.start_step()
        # The transcript keeps the earlier text, so the preferences are repeated only if there is a new one.
        if len(driver.view.known) > known_count:
            return self._briefing.build_question(self._toolbox.kept_notes)
        return self._briefing.describe_status(self._toolbox.kept_notes)

    def _get_driver(self) -> ControlledDriver:
        if self._driver is None:
            raise RuntimeError("there is no episode; call reset() first")
        return self._driver


def _parse_settings(agent: Mapping[str, object] | None) -> ToolAgentSettings:
    return ToolAgentSettings.validate_input(agent or {}, "agent option ")


def _build_tool_method(tool_class: type[Tool]) -> Callable[..., str]:
    """Return a method with the signature and the docstring from which Transformers derives the schema."""

    def call_tool(self: TextEnv, **arguments: object) -> str:
        return self._call_tool(tool_class.name, arguments)

    fields, parameters = tool_class.model_fields, [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
    for name, field in fields.items():
        default = Parameter.empty if field.is_required() else field.default
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=field.annotation)
        )
    argument_lines = (f"    {name}: {field.description}" for name, field in fields.items())
    call_tool.__name__, call_tool.__qualname__ = tool_class.name, f"TextEnv.{tool_class.name}"
    call_tool.__doc__ = "\n".join([f"{tool_class.__doc__}\n\nArgs:", *argument_lines])
    call_tool.__annotations__ = {name: field.annotation for name, field in fields.items()}
    call_tool.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return call_tool


for _tool_class in TOOL_CLASSES.values():
    setattr(TextEnv, _tool_class.name, _build_tool_method(_tool_class))
