"""The agent's tools: their names, descriptions and arguments.

The docstrings of the tool classes and of their fields are sent to the model, and are hashed into the journal.
"""

from functools import cache
from typing import ClassVar, Literal

from pydantic import Field, ValidationError

from fleet.core.validation import FrozenModel, format_validation_error
from fleet.domain.clock import DAY_MINUTES
from fleet.model.tool_calling import ToolDefinition, build_tool_definition

MAX_NOTE_CHARACTERS = 120


class ToolError(ValueError):
    """A tool call is invalid. The message is short, and is meant for the model."""


class Tool(FrozenModel):
    """The validated arguments of one call."""

    name: ClassVar[str]


class LoadTool(Tool):
    """A call about one of the loads that this step's searches have shown."""

    load: int = Field(ge=1, le=999)
    """Its number."""


class SearchTool(Tool):
    """List loads near the truck, or near lat and lng."""

    name = "search"
    sort: Literal["nearest", "fare"] = "nearest"
    """The order."""
    lat: float | None = Field(None, ge=-90, le=90)
    """Latitude."""
    lng: float | None = Field(None, ge=-180, le=180)
    """Longitude."""


class InspectTool(LoadTool):
    """Show a load's places, times and note."""

    name = "inspect"


class ComputeNetTool(LoadTool):
    """Compute a load's net and fines, without its note."""

    name = "compute_net"


class KeepNotesTool(Tool):
    """Remember a short text for later decisions."""

    name = "keep_notes"
    text: str = Field(min_length=1, max_length=MAX_NOTE_CHARACTERS)
    """The text."""


class TakeTool(LoadTool):
    """Claim a load and haul it."""

    name = "take"


class WaitTool(Tool):
    """Rest where you are."""

    name = "wait"
    minutes: int = Field(ge=1, le=DAY_MINUTES)
    """How long."""


class RepositionTool(Tool):
    """Drive empty to lat and lng."""

    name = "reposition"
    lat: float = Field(ge=-90, le=90)
    """Latitude."""
    lng: float = Field(ge=-180, le=180)
    """Longitude."""


ACTION_TOOLS = (TakeTool, WaitTool, RepositionTool)
"""The tools that end a step."""
TOOL_CLASSES: dict[str, type[Tool]] = {
    tool.name: tool for tool in (SearchTool, InspectTool, ComputeNetTool, KeepNotesTool, *ACTION_TOOLS)
}


@cache
def get_tool_definitions() -> list[ToolDefinition]:
    """Return the `tools` field of every request."""
    return [build_tool_definition(name, tool_class) for name, tool_class in TOOL_CLASSES.items()]


def parse_tool_call(name: str, arguments: str) -> Tool:
    """Return the call of the tool `name` with the JSON object `arguments`, or raise ToolError."""
    if name not in TOOL_CLASSES:
        raise ToolError(f"unknown tool; call one of {', '.join(TOOL_CLASSES)}")
    try:
        return TOOL_CLASSES[name].model_validate_json(arguments)
    except ValidationError as error:
        raise ToolError(f"{name}: {format_validation_error(error):.140}") from None
