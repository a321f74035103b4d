"""The options of an environment, besides those of its scenario."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.domain.actions import DEFAULT_SEARCH_SIZE, MAX_SEARCH_SIZE
from fleet.scenario.composition import compose_scenario
from fleet.scenario.options import Scenario

_SHARED_MARKET_SECTIONS = ("policy", "platform", "shippers", "supply", "intervention")


class EnvSettings(FrozenModel):
    """What the controlled drivers observe and can do, and how episodes differ."""

    actions: Literal["discrete", "full"] = "discrete"
    """`discrete` searches at each step and offers a few actions. `full` offers any search and any action."""
    search_size: int = Field(DEFAULT_SEARCH_SIZE, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that the search of `discrete` requests."""
    candidate_count: int = Field(8, ge=1, le=MAX_SEARCH_SIZE)
    """The number of listings that an observation describes."""
    randomize: bool = True
    """Whether a reset draws the driver and its start position. False keeps those of `fleet run`."""
    driver_ids: tuple[str, ...] | None = Field(None, min_length=1)
    """The drivers that may be controlled. By default they are the whole fleet."""
    render_mode: Literal["ansi", "human"] | None = None
    """`ansi` makes `render` return text, and `human` prints it at each step."""

    @property
    def automatic_search_size(self) -> int | None:
        return self.search_size if self.actions == "discrete" else None


def parse_env_options(options: Mapping[str, object]) -> tuple[EnvSettings, Scenario]:
    """Split `options` into the environment's own and the scenario's, or raise FleetError."""
    own_options = {key: value for key, value in options.items() if key in EnvSettings.model_fields}
    scenario_options = {key: value for key, value in options.items() if key not in own_options}
    return EnvSettings.validate_input(own_options, "option "), compose_scenario(scenario_options)


def apply_single_driver_default(options: Mapping[str, object]) -> Mapping[str, object]:
    """Return `options` with `world=private`, unless they choose a world or need the other drivers."""
    world = options.get("world", {})
    has_world_kind = "world.kind" in options or not isinstance(world, Mapping) or "kind" in world
    if has_world_kind or any(key.partition(".")[0] in _SHARED_MARKET_SECTIONS for key in options):
        return options
    return {**options, "world.kind": "private"}
