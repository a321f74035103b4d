"""Divides a fleet into driver groups, each of which runs in one actor."""

import math
import sys

from actors.node_limits import ACTOR_BYTES, OPEN_FILES_REMEDY, count_actors_within_memory
from fleet.core.errors import FleetError
from fleet.engine.spec import SimulationSpec
from fleet.scenario.engine_settings import EngineSettings

SMALL_FLEET_SIZE = 12


def partition_drivers(
    spec: SimulationSpec,
    settings: EngineSettings,
    core_count: int,
    free_bytes: float,
    max_actors_by_files: int = sys.maxsize,
) -> list[list[int]]:
    """Return each group's driver indexes. They are assigned in rotation, which balances the load.

    Raises:
        FleetError: The actors would need more than 80% of `free_bytes`, or exceed `max_actors_by_files`.
    """
    driver_count = len(spec.drivers)
    max_actors = min(count_actors_within_memory(free_bytes), max_actors_by_files)
    if settings.drivers_per_actor != "auto":
        actor_count = math.ceil(driver_count / settings.drivers_per_actor)
    elif (spec.uses_model or driver_count <= SMALL_FLEET_SIZE) and driver_count <= max_actors:
        actor_count = driver_count
    else:
        actor_count = max(1, min(driver_count, core_count, max_actors))
    if actor_count > max_actors_by_files:
        raise FleetError(
            f"{actor_count} driver actors exceed the {max_actors_by_files} that the limit on open files"
            f" allows; raise engine.drivers_per_actor, or {OPEN_FILES_REMEDY}"
        )
    if actor_count > max_actors:
        raise FleetError(
            f"{actor_count} driver actors need about {actor_count * ACTOR_BYTES / 2**30:.1f} GB, but"
            f" {free_bytes / 2**30:.1f} GB are free; raise engine.drivers_per_actor, or use engine=inline"
        )
    return [list(range(first_index, driver_count, actor_count)) for first_index in range(actor_count)]
