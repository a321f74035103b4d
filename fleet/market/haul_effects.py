"""What each listing's note does to the driver who claims it. Only the market and the scorer know this."""

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.records import HAUL_EFFECT
from fleet.market.listing_draws import draw_uniform, hash_cargo_ids


def draw_haul_effects(cargo: Cargo, seed: int) -> np.ndarray | None:
    """Return a HAUL_EFFECT record for each listing, or None if `cargo` has no column of effects.

    A cancellation depends only on `seed` and the listing's id, so every driver and policy meets the same.
    """
    if not cargo.has_note_effects:
        return None
    notes = cargo.read_note_effects()
    effects = np.zeros(len(notes), HAUL_EFFECT)
    effects["extra_minutes"], effects["extra_cost_yuan"] = notes["minutes"], notes["cost_yuan"]
    effects["properties"] = notes["properties"]
    if notes["cancellation"].any():
        draws = draw_uniform(hash_cargo_ids(cargo), seed, "note cancellation")
        effects["is_cancelled"] = draws < notes["cancellation"]
    return effects
