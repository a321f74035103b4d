"""Builds the travel model that a world's options describe."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fleet.geo.travel import TravelModel

if TYPE_CHECKING:
    from fleet.geo.roads.network import RoadNetwork

DEFAULT_SPEED_KMH, DEFAULT_DETOUR = 60.0, 1.0


def load_roads(path: str, speed_kmh: float | None) -> "RoadNetwork":
    """Return the network for the options `world.roads` and `world.speed_kmh`, or raise FleetError."""
    from fleet.geo.roads.network import load_road_network  # SciPy and osmium would slow every actor's start

    return load_road_network(path, speed_kmh or DEFAULT_SPEED_KMH)


def build_travel_model(
    speed_kmh: float | None, detour: float | None, roads: str | None, hourly_speeds: Sequence[float] | None
) -> TravelModel:
    """Return the model for the `world` options of these names. Raise FleetError if `roads` is invalid."""
    if not roads:
        return TravelModel(float(speed_kmh or DEFAULT_SPEED_KMH), float(detour or DEFAULT_DETOUR))
    network = load_roads(roads, speed_kmh)
    typical_speed_kmh, typical_detour = network.measure_typical_route()
    mean_speed_kmh = typical_speed_kmh * float(np.mean(hourly_speeds or 1))
    return TravelModel(mean_speed_kmh, typical_detour, network.create_tables(hourly_speeds or ()))
