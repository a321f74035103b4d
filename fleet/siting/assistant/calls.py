"""The tool calls that a model may make. The server constrains its output to these schemas.

The classes' names, fields and docstrings are sent to the model, so they are prompt text. The fields are also
stored in answer-N.json.
"""

from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, create_model

from fleet.core.validation import FrozenModel

ShortText = Annotated[str, Field(min_length=1, max_length=60)]


class Recommend(FrozenModel):
    """where to open a shop of a category or brand; place is the region, or null for anywhere (在哪里开店)"""

    tool: Literal["recommend"]
    trade: ShortText
    place: ShortText | None


class Scene(FrozenModel):
    """which kinds of shop and brands suit a place (适合开什么店)"""

    tool: Literal["scene"]
    place: ShortText


class Yards(FrozenModel):
    """where to base a fleet of trucks (车场选址)"""

    tool: Literal["yards"]
    count: int = Field(ge=1, le=10)


class Nearby(FrozenModel):
    """existing places near a place; trade is a category, or null for all (附近有什么)"""

    tool: Literal["nearby"]
    place: ShortText
    trade: ShortText | None
    metres: int = Field(500, ge=10, le=20_000)


class Match(FrozenModel):
    """the standard name of a loosely typed place (标准地名)"""

    tool: Literal["match"]
    place: ShortText


class Geocode(FrozenModel):
    """the coordinates of a place (经纬度)"""

    tool: Literal["geocode"]
    place: ShortText


class Reverse(FrozenModel):
    """the address of coordinates or of a geohash (地址)"""

    tool: Literal["reverse"]
    place: ShortText


class Geohash(FrozenModel):
    """the geohash cell of a place (网格)"""

    tool: Literal["geohash"]
    place: ShortText


class Search(FrozenModel):
    """look the question up in the user's documents on rents, rules and markets (查资料)"""

    tool: Literal["search"]
    query: Annotated[str, Field(max_length=120)] | None = None


class Map(FrozenModel):
    """draw the results so far on a map (画地图)"""

    tool: Literal["map"]


class Finish(FrozenModel):
    """give the final answer, in the language of the question"""

    tool: Literal["answer"]
    text: str = Field(max_length=400)


class Summary(FrozenModel):
    summary: str = Field(max_length=240)


DataCall = Recommend | Scene | Yards | Nearby | Match | Geocode | Reverse | Geohash | Search
"""The calls that produce a result of their own. Map and Finish need an earlier result."""
ToolCall = DataCall | Map | Finish
CALL_CLASSES = {get_args(cls.model_fields["tool"].annotation)[0]: cls for cls in get_args(ToolCall)}
"""Each call's class, by the name of its tool."""


class ReasoningStep(FrozenModel):
    """A model's reply in one step. `build_step_schema` restricts both fields."""

    thought: str
    call: ToolCall


def describe_tools() -> str:
    """Return a line for each tool, with its name, its arguments and its docstring, for the prompt."""
    return "\n".join(
        f"{tool}({', '.join(list(call_class.model_fields)[1:])}): {call_class.__doc__}"
        for tool, call_class in CALL_CLASSES.items()
    )


@cache
def build_step_schema(can_finish: bool, **allowed_values: tuple[str, ...]) -> type[ReasoningStep]:
    """Return the schema of a model's next reply.

    Args:
        can_finish: Whether Finish and Map are allowed.
        allowed_values: The only values that an argument, such as `place`, may have.
    """
    call_classes = list(get_args(DataCall))
    if allowed_values:
        call_classes = list(filter(None, (_restrict_arguments(cls, allowed_values) for cls in call_classes)))
    call_type = reduce(or_, [Finish, Map] * can_finish + call_classes)
    return create_model("Step", __base__=ReasoningStep, thought=(str, Field(max_length=100)), call=call_type)


def _restrict_arguments(
    call_class: type[FrozenModel], allowed_values: dict[str, tuple[str, ...]]
) -> type[FrozenModel] | None:
    """Return a subclass that accepts only `allowed_values`, or None if a required argument has no value."""
    fields: dict[str, Any] = {}  # Pydantic types field definitions as Any.
    for name in allowed_values.keys() & call_class.model_fields.keys():
        values = allowed_values[name]
        if not values and type(None) not in get_args(call_class.model_fields[name].annotation):
            return None
        fields[name] = (Literal[values] if values else None, ...)
    return create_model(call_class.__name__, __base__=call_class, **fields)
