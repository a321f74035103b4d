"""The `policy.KEY=VALUE` options of `agent`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from fleet.domain.actions import MAX_SEARCH_SIZE
from fleet.model.prompts import Prompt
from fleet.model.tool_calling import ToolMode
from fleet.policies.agent_settings import AgentSettings

DEFAULT_PROMPT = Prompt.from_file(Path(__file__).with_name("agent.txt"))


class ToolAgentSettings(AgentSettings):
    """The options of `policy=agent`."""

    tool_mode: ToolMode | None = None
    """`native` tool calls, or JSON that follows a `schema`. By default, native if the server has them."""
    search_size: int = Field(50, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that a search reads."""
    shown: int = Field(5, ge=1, le=50)
    """The maximum number of loads in a search's result. Only loads that can be hauled are shown."""
    calls_per_step: int = Field(8, ge=2, le=100)
    """The maximum number of model calls for one action."""
    retries: int = Field(2, ge=0, le=10)
    """The number of invalid calls in one step that are answered with an error message."""
    idle_minutes: int = Field(120, ge=1, le=1440)
    """The length of the wait after a step in which the model chose no action."""
    max_reposition_km: float = Field(1000, gt=0)
    """A longer reposition is an invalid call."""

    @model_validator(mode="after")
    def _validate_prompt(self) -> Self:
        self.check_template(DEFAULT_PROMPT)
        return self
