"""The `policy.KEY=VALUE` options of `workflow` and `team`, in addition to the planner's."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from fleet.core.validation import ONE_OR_MANY
from fleet.policies.agent_settings import AgentSettings, check_agent_settings
from fleet.policies.planner import PlannerSettings
from fleet.policies.team.lessons import AgentName, LessonFile, Lessons

_NAMED_AUTONOMY_SHARES = {"none": 0.0, "unlimited": math.inf}


class WorkflowSettings(PlannerSettings):
    """The options of `policy=workflow`, all of which `policy=team` has too."""

    autonomy: Literal["none", "unlimited"] | Annotated[float, Field(ge=0, le=1)] = 0.08
    """The expected value that the model may give up against the planner, as a share of expected earnings."""
    trust: Literal["earned", "full"] = "earned"
    """With `full`, the model has its whole `autonomy`, however badly it chooses."""
    shortlist: int = Field(3, ge=2, le=6)
    """The maximum number of options that the decision agent chooses among."""
    retries: int = Field(1, ge=0, le=5)
    """The number of retries after an invalid or rejected answer, before the planner decides."""
    values: Literal["shown", "hidden"] = "shown"
    """With `hidden`, no prompt shows a planner value: the decision agent chooses from profit and hours."""
    reasons: Literal["figures", "model"] = "figures"
    """The source of each decision's reason. `model` costs one more call."""
    models: dict[Literal[AgentName, "note_reader", "preference_reader"], str] = Field(default_factory=dict)
    """Model names by agent. The endpoint or `model.others` must serve each of them."""
    lessons: Lessons = Field(default_factory=dict)
    """A file from `fleet learn`. The run stores its own copy of the lessons."""
    agents: dict[str, AgentSettings] = Field(default_factory=dict)
    """The prompt, temperature, max_tokens and thinking by agent, as in agents.decision.temperature=1."""

    @field_validator("agents")
    @classmethod
    def _validate_agents(cls, agents: dict[str, AgentSettings]) -> dict[str, AgentSettings]:
        check_agent_settings(agents, Path(__file__).parent)
        return agents

    @field_validator("lessons", mode="before")
    @classmethod
    def _load_lessons_file(cls, value: object) -> object:
        is_path = isinstance(value, str | Path)
        return LessonFile.from_file(Path(str(value)).expanduser()).lessons if is_path else value

    @field_validator("autonomy", mode="wrap")
    @classmethod
    def _validate_autonomy(cls, value: object, handler: ValidatorFunctionWrapHandler) -> object:
        """Replace Pydantic's error for each member of the union with one message."""
        try:
            return handler(value)
        except ValidationError:
            raise ValueError("expected none, unlimited, or a share from 0 to 1") from None

    @property
    def autonomy_share(self) -> float:
        """`autonomy` as a number."""
        return _NAMED_AUTONOMY_SHARES[self.autonomy] if isinstance(self.autonomy, str) else self.autonomy

    @property
    def disabled_agents(self) -> tuple[str, ...]:
        """The agents that are replaced by fixed steps."""
        return "preference", "search", "analyst"


class TeamSettings(WorkflowSettings):
    """The options of `policy=team`."""

    off: Annotated[tuple[Literal["memory", "validator"] | AgentName, ...], ONE_OR_MANY] = ()
    """The agents to disable, as in [search,analyst]."""

    @property
    def disabled_agents(self) -> tuple[str, ...]:
        return self.off
