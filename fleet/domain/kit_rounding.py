"""The contest kit's rounding of positions.

The 0509 kit drives to a reposition's exact target, but logs it with two decimals. Its scorer recomputes each
drive's minutes from the log, and zeroes the driver if they differ.
"""

import numpy as np

from fleet.domain.records import Outcome
from fleet.domain.world_settings import WorldSettings
from fleet.geo.travel import get_leg

LOGGED_DECIMALS = 2
MAX_ROUNDING_ERROR_KM = 1.6
"""The most by which rounding both ends of a drive changes its length."""


def round_target(world: WorldSettings, lat: float, lng: float) -> tuple[float, float]:
    """Return the nearest point to which a truck can safely reposition. Only `world=contest` moves it."""
    if world.kind != "contest":
        return lat, lng
    # NumPy's rounding differs from the kit's built-in `round` at values such as 23.125.
    return round(float(lat), LOGGED_DECIMALS), round(float(lng), LOGGED_DECIMALS)


def find_rounding_mismatches(steps: np.ndarray, world: WorldSettings) -> np.ndarray:
    """Return a mask of the STEP records whose minutes the kit's scorer would compute differently.

    Only the targets of repositions are rounded. The contest's own listings and drivers have two decimals,
    and an agent is not responsible for the precision of other inputs.
    """
    outcomes, listings = steps["outcome"], steps["listing"]
    repositioned, hauled = outcomes == Outcome.REPOSITIONED, outcomes == Outcome.HAULED
    if not repositioned.any():
        return repositioned
    to_lat, to_lng = steps["to_lat"].copy(), steps["to_lng"].copy()
    for index in np.flatnonzero(repositioned):
        to_lat[index], to_lng[index] = round_target(world, to_lat[index], to_lng[index])
    # A wait or a failed claim leaves the truck where the last move ended.
    has_moved = repositioned | hauled | (outcomes == Outcome.MISSED)
    last_move = np.maximum.accumulate(np.append(0, np.arange(1, len(steps) + 1) * has_moved))[:-1]
    from_lat = np.append(steps["from_lat"][0], to_lat)[last_move]
    from_lng = np.append(steps["from_lng"][0], to_lng)[last_move]
    target_lat = np.where(hauled, listings["pickup_lat"], to_lat)
    target_lng = np.where(hauled, listings["pickup_lng"], to_lng)
    _, minutes = get_leg(world.travel, from_lat, from_lng, target_lat, target_lng, steps["acted"])
    arrived = steps["acted"] + np.maximum(minutes, repositioned)
    unloaded = np.maximum(arrived, listings["opens"]) + listings["haul_minutes"]
    is_wrong_haul = (arrived > listings["closes"]) | (unloaded != steps["ended"])
    return (repositioned & (arrived != steps["ended"])) | (hauled & is_wrong_haul)
